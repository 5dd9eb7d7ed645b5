"""Indexes 100,000 sentences with the default preset, for the peak memory and the time that isn't encoding.

python benchmarks/bulk.py FOLDER [COUNT]

Writing overlaps encoding, so the rest is timed by a second build whose encoders only look their vectors up.
The index stays in FOLDER, for store_recall.py.
"""

import resource
import sys
import tempfile

from common import Timer, argument_parser, read_columns

from cince_index import EncoderSet, Index

PAIR_FILES = [
    "train/quora-duplicates.tsv",
    "train/flickr30k-captions.tsv",
    "train/parasci-acl.tsv",
    "paraphrase/mrpc-train.tsv",
]


class LookupEncoder:
    """Gives back vectors that were made earlier. Any other text gets an arbitrary one of them."""

    def __init__(self, texts, vectors):
        self.rows = {text: row for row, text in enumerate(texts)}
        self.vectors = vectors

    def encode_documents(self, texts):
        return self.vectors[[self.rows.get(text, len(text)) for text in texts]]

    encode_queries = encode_documents


def distinct_sentences():
    sentences = []
    for name in PAIR_FILES:
        for pair in zip(*read_columns(name)[:2], strict=True):
            sentences.extend(pair)
    return list(dict.fromkeys(sentences))


def build_seconds(texts, folder, encoders):
    with Timer() as timer:
        Index.build(texts, path=folder, encoders=encoders).close()
    return timer.seconds


def peak_gigabytes():
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder")
    parser.add_argument("count", nargs="?", type=int, default=100_000)
    arguments = parser.parse_args()
    texts = distinct_sentences()[: arguments.count]

    seconds = build_seconds(texts, arguments.folder, "default")
    rate = len(texts) / seconds
    print(
        f"{len(texts):,} sentences in {seconds:.0f} s ({rate:.0f} a second), peak {peak_gigabytes():.2f} GB"
    )

    encoders = EncoderSet.load("default")
    views = encoders.split(encoders.encode_views(texts, "document"))
    lookups = [LookupEncoder(texts, view) for view in views]
    with tempfile.TemporaryDirectory() as scratch:
        other_seconds = build_seconds(texts, scratch, [*lookups, "keywords"])
    print(f"everything but the encoders: {other_seconds:.1f} s ({other_seconds / seconds:.1%})")


if __name__ == "__main__":
    main()
