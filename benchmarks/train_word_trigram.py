"""Scores word + trigram averaging on STS-B, by parts and mega-batch size, or times it beside stock MiniLM.

python benchmarks/train_word_trigram.py quality FOLDER    # trains; the default encoder is FOLDER/word-trigram
python benchmarks/train_word_trigram.py speed FOLDER
"""

import time
import timeit
from pathlib import Path

from common import (
    MINILM,
    STSB_COLUMNS,
    Timer,
    argument_parser,
    print_row,
    read_columns,
    stsb_cells,
    training_files,
)

from cince_index.encoders.trained.folder import load_trained
from cince_index.training import read_pairs, train_word_trigram

RUNS = {
    "word-trigram": {},
    "word-trigram-mega-batch-1": {"mega_batch": 1},
    "words": {"parts": "words"},
    "trigrams": {"parts": "trigrams"},
}


def quality(folder):
    pairs = read_pairs(*training_files())
    print_row(f"{len(pairs)} pairs", *STSB_COLUMNS, "CPU seconds")
    for name, options in RUNS.items():
        with Timer(time.process_time) as timer:
            saved = train_word_trigram(pairs, folder / name, overwrite=True, **options)
        print_row(name, *stsb_cells(load_trained(saved).encode_documents), f"{timer.seconds:.0f}")


def speed(folder):
    from sentence_transformers import SentenceTransformer

    sentences, _, _ = read_columns("sts/stsb-test.tsv")
    ours = best_rate(load_trained(folder / "word-trigram").encode_documents, sentences)
    stock = best_rate(SentenceTransformer(MINILM).encode, sentences)
    print_row("sentences a second", "stock MiniLM", "ratio")
    print_row(f"{ours:.0f}", f"{stock:.0f}", f"{ours / stock:.1f}")


def best_rate(encode, sentences):
    """Return the sentences a second of the quickest of three runs."""
    seconds = timeit.repeat(lambda: encode(sentences), number=1, repeat=3)
    return len(sentences) / min(seconds)


MEASUREMENTS = {"quality": quality, "speed": speed}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("measurement", choices=MEASUREMENTS)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    MEASUREMENTS[arguments.measurement](arguments.folder)
