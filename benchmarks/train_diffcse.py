"""Scores a small masked language model on STS-B: untrained, after DiffCSE, and without its detection loss.

python benchmarks/train_diffcse.py FOLDER    # the encoder is FOLDER/diffcse
"""

import time
from pathlib import Path

from common import (
    DIFFCSE_RECIPE,
    STSB_COLUMNS,
    Timer,
    argument_parser,
    print_row,
    stsb_cells,
    training_sentences,
)
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

from cince_index.training import train_diffcse

SENTENCES = 48_000
RUNS = {"diffcse": {}, "diffcse-no-detection": {"detection_weight": 0}}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    print_row(DIFFCSE_RECIPE["base"], *STSB_COLUMNS, "CPU seconds")
    base = Transformer(DIFFCSE_RECIPE["base"])
    for pooling in ("cls", "mean"):
        untrained = SentenceTransformer(modules=[base, Pooling(base.get_embedding_dimension(), pooling)])
        print_row(f"untrained, {pooling} pooling", *stsb_cells(untrained.encode), "")

    sentences = training_sentences()[:SENTENCES]
    for name, options in RUNS.items():
        with Timer(time.process_time) as timer:
            saved = train_diffcse(sentences, folder / name, overwrite=True, **DIFFCSE_RECIPE, **options)
        trained = SentenceTransformer(str(saved))
        print_row(name, *stsb_cells(trained.encode), f"{timer.seconds:.0f}")


if __name__ == "__main__":
    main()
