"""Scores CoSal beside the plain and tf-idf means of the same word vectors; tests stop words and unembedding.

python benchmarks/train_cosal.py FOLDER    # writes FOLDER/cosal-glove and FOLDER/cosal (MiniLM's table)
"""

from pathlib import Path

import numpy as np
from common import (
    MINILM,
    STSB_COLUMNS,
    argument_parser,
    data_path,
    print_row,
    read_columns,
    stsb_cells,
    training_sentences,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cince_index.arrays import unit
from cince_index.training import load_cosal, train_cosal

STOP_WORDS_SHOWN = 12
UNEMBEDDED_SENTENCES = 100
UNEMBEDDED_LENGTHS = [(3, 6), (7, 10), (11, 15)]  # The fewest and the most distinct known words.


def plain_mean_encoder(lexicon):
    def encode(texts):
        return unit([lexicon.vectors[lexicon.rows(text)].sum(axis=0) for text in texts])

    return encode


def tf_idf_encoder(lexicon, corpus):
    tf_idf = TfidfVectorizer(analyzer=lexicon.rows, vocabulary=range(len(lexicon.words)), lowercase=False)
    tf_idf.fit(corpus)

    def encode(texts):
        return unit(tf_idf.transform(texts) @ lexicon.vectors)

    return encode


def accuracy_cells(encode):
    """Score a logistic regression by 5-fold cross-validation on CR, MPQA and SUBJ, then on TREC's test."""
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    accuracies = []
    for name in ("cr", "mpqa", "subj"):
        labels, texts = read_columns(f"classification/{name}/all.tsv")
        accuracies.append(cross_val_score(classifier, encode(texts), labels, cv=folds).mean())

    train_labels, train_texts = read_columns("classification/trec/train.tsv")
    test_labels, test_texts = read_columns("classification/trec/test.tsv")
    classifier.fit(encode(train_texts), train_labels)
    accuracies.append(classifier.score(encode(test_texts), test_labels))
    return [f"{100 * accuracy:.1f}" for accuracy in accuracies]


def unembedding_cells(model, fewest, most):
    """Score the words that come back from the vectors of STS-B test sentences with so many known words."""
    first_sentences, _, _ = read_columns("sts/stsb-test.tsv")
    eligible = [
        text for text in dict.fromkeys(first_sentences) if fewest <= len(model.salience(text)) <= most
    ]
    sentences = np.random.default_rng(0).permutation(eligible)[:UNEMBEDDED_SENTENCES].tolist()
    truths = [set(model.salience(text)) for text in sentences]
    guesses = [set(model.unembed(vector)) for vector in model.encode(sentences)]
    right = sum(len(truth & guess) for truth, guess in zip(truths, guesses, strict=True))
    recall = right / sum(map(len, truths))
    precision = right / sum(map(len, guesses))
    return f"{len(sentences)} sentences", f"{recall:.1%} of words found", f"{precision:.1%} of guesses right"


def measure(folder, name, vectors, corpus):
    """Train on the corpus, and on ten of its sentences, with these word vectors. Print how both do."""
    ten_sentences = corpus[:10]
    model = load_cosal(train_cosal(corpus, folder / name, vectors=vectors, overwrite=True))
    small = load_cosal(train_cosal(ten_sentences, folder / f"{name}-10", vectors=vectors, overwrite=True))

    encoders = {
        "plain mean": plain_mean_encoder(model.lexicon),
        "tf-idf": tf_idf_encoder(model.lexicon, corpus),
        "CoSal": model.encode,
    }
    print_row(name, *STSB_COLUMNS, "CR", "MPQA", "SUBJ", "TREC")
    for weighting, encode in encoders.items():
        print_row(weighting, *stsb_cells(encode), *accuracy_cells(encode))
    print_row("tf-idf from ten sentences", *stsb_cells(tf_idf_encoder(model.lexicon, ten_sentences)))
    print_row("CoSal from ten sentences", *stsb_cells(small.encode))

    print("Stop words:", *model.stop_words()[:STOP_WORDS_SHOWN])
    print("From ten sentences:", *small.stop_words()[:STOP_WORDS_SHOWN])
    for fewest, most in UNEMBEDDED_LENGTHS:
        print_row(f"unembedding {fewest} to {most} words", *unembedding_cells(model, fewest, most))


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    corpus = training_sentences()
    measure(folder, "cosal-glove", data_path("train/glove.6B.50d-subset.txt"), corpus)
    measure(folder, "cosal", MINILM, corpus)


if __name__ == "__main__":
    main()
