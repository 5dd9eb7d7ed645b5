"""Word + trigram averaging on STS-B, by parts and mega-batch size; or its speed beside stock MiniLM.

python benchmarks/train_word_trigram.py quality FOLDER    # trains; the default encoder is FOLDER/word-trigram
python benchmarks/train_word_trigram.py speed FOLDER
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

from train_common import MINILM, STSB_COLUMNS, columns, row, stsb, training_pairs

from cince_index.encoders.trained.folder import load_trained
from cince_index.training import train_word_trigram

RUNS = {
    "word-trigram": {},
    "word-trigram-mega-batch-1": {"mega_batch": 1},
    "words": {"parts": "words"},
    "trigrams": {"parts": "trigrams"},
}


def quality(folder):
    pairs = training_pairs()
    row(f"{len(pairs)} pairs", *STSB_COLUMNS, "CPU seconds")
    for name, options in RUNS.items():
        start = time.process_time()
        out = train_word_trigram(pairs, folder / name, overwrite=True, **options)
        seconds = time.process_time() - start
        row(name, *stsb(load_trained(out).encode_documents), f"{seconds:.0f}")


def speed(folder):
    from sentence_transformers import SentenceTransformer

    sentences = columns("sts/stsb-test.tsv")[0]
    encoders = load_trained(folder / "word-trigram").encode_documents, SentenceTransformer(MINILM).encode
    ours, stock = (min(timeit.repeat(partial(encode, sentences), number=1, repeat=3)) for encode in encoders)
    row("sentences a second", "stock MiniLM", "ratio")
    row(f"{len(sentences) / ours:.0f}", f"{len(sentences) / stock:.0f}", f"{stock / ours:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["quality", "speed"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    {"quality": quality, "speed": speed}[arguments.measure](arguments.folder)
