"""Trains all three encoders on a retrieval set's documents alone: no query or judgement is read.

python benchmarks/train_on_corpus.py cranfield FOLDER    # writes FOLDER/cosal-cranfield and so on
"""

import json
import random
import re
import time
from functools import partial
from itertools import chain
from pathlib import Path

from common import DIFFCSE_RECIPE, MINILM, Timer, argument_parser, data_path, print_row

from cince_index.training import train_cosal, train_diffcse, train_word_trigram

SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
LEAST_WORDS = 3


def read_documents(name):
    """Return each document as a list of sentences, with its title first."""
    documents = []
    with data_path(f"retrieval/{name}/corpus.jsonl").open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            sentences = [record.get("title", ""), *SENTENCE_END.split(record["text"])]
            sentences = [sentence for sentence in sentences if len(sentence.split()) >= LEAST_WORDS]
            if sentences:
                documents.append(sentences)
    return documents


def pairs_within_documents(documents):
    """Pair each sentence with its document's title and with another of its sentences, as if paraphrases."""
    rng = random.Random(0)
    for title, *body in documents:
        for position, sentence in enumerate(body):
            yield title, sentence
            others = body[:position] + body[position + 1 :]
            if others:
                yield sentence, rng.choice(others)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("set")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    documents = read_documents(arguments.set)
    sentences = list(chain.from_iterable(documents))
    pairs = list(pairs_within_documents(documents))
    trainers = {
        "word-trigram": partial(train_word_trigram, pairs),
        "cosal": partial(train_cosal, sentences, vectors=MINILM),
        "diffcse": partial(train_diffcse, sentences, **DIFFCSE_RECIPE),
    }
    print_row(f"{len(sentences)} sentences, {len(pairs)} pairs", "CPU seconds")
    for kind, train in trainers.items():
        with Timer(time.process_time) as timer:
            saved = train(arguments.folder / f"{kind}-{arguments.set}", overwrite=True)
        print_row(saved, f"{timer.seconds:.0f}")


if __name__ == "__main__":
    main()
