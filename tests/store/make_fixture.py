"""Makes format-N/, an index that every later release must still open. Run it only for a new format."""

from pathlib import Path

import numpy as np

from cince_index import Index
from cince_index.store.schema import FORMAT_VERSION


def folder_of(version):
    return Path(__file__).with_name(f"format-{version}")


class Letters:
    def encode_documents(self, texts):
        return np.array([[text.count(letter) for letter in "aeiourst"] for text in texts])

    encode_queries = encode_documents


if __name__ == "__main__":
    texts = ["Rye bread rises slowly.", "Error E21: no signal.", "Größe 索引", "To be deleted."]
    metadatas = [{"tags": ["food"], "year": 2020}, {"year": 2024.5}, {"note": None}, {}]
    index = Index.build(
        texts, ["bread", "error", "size", "gone"], metadatas, encoders=[Letters(), "keywords"], dim=40
    )
    index.delete(["gone"])
    index.save(folder_of(FORMAT_VERSION))
    for lock in folder_of(FORMAT_VERSION).glob(".*lock"):
        lock.unlink()
