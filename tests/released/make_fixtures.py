"""Record what the installed release stores and answers, for every later release to be held to.

    python tests/released/make_fixtures.py tests/released/VERSION

Run it once for each release, with that release's code. Never make an existing folder again.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np

import cince_index
from cince_index import CinceModel, Index, TransformerEncoder, Weights
from langchain_cince import CinceEmbeddings

ROOT = Path(cince_index.__file__).parents[1]
QUERIES = ["someone took my bike", "what does E21 mean", "can I get my money back", "battery in winter"]
TEXTS = [
    "Error E-21: the café's sensors in 東京 failed twice, and failed again.",
    "Refunds take five days.",
    "电池在冬天的续航里程会减少",
    "Who are you?",
    "",
    " ".join(f"On day {day} the committee checked brake number {7 * day}." for day in range(90)),
]
PAIRS = [
    ("My brakes squeal.", "The brakes make a squealing noise.", True),
    ("How do I get a refund?", "How can I get my money refunded?", True),
    ("My brakes squeal.", "How do I get a refund?", False),
    *((f"Brake {number} squeals.", f"Brake {number} is squealing.", True) for number in range(10)),
    *((f"Brake {number} squeals.", "How do I get a refund?", False) for number in range(10)),
]


def in_float32(model):
    """Return the model's encoders without int8, whose rounding differs between processors."""
    return [
        name if name == "keywords" else TransformerEncoder(name, runtime="float32")
        for name in model.encoders.names
    ]


def vectors_of(model):
    exact = CinceModel.from_bytes(model.to_bytes(), in_float32(model))
    return {
        "documents": model.encode_documents(TEXTS),
        "queries": model.encode_queries(TEXTS),
        "float32_documents": exact.encode_documents(TEXTS),
        "float32_queries": exact.encode_queries(TEXTS),
    }


def make_index(folder, articles):
    texts = [f"{article['title']}\n{article['text']}" for article in articles]
    ids = [article["id"] for article in articles]
    metadatas = [{"number": number, "tags": ["help", id]} for number, id in enumerate(ids)]
    with Index.build(texts, ids, metadatas) as index:
        index.add(TEXTS, [f"added-{number}" for number in range(len(TEXTS))])
        index.delete(["added-1"])
        index.calibrate(PAIRS)
        index.save(folder / "index")
        np.savez_compressed(folder / "index-vectors.npz", **index.get_vectors(one.id for one in index))
        encoders = in_float32(index.model)
    with Index.open(folder / "index", encoders) as index:
        facts = {
            "fingerprint": index.model.fingerprint,
            "threshold": index.threshold,
            "records": [[record.id, record.text, record.metadata] for record in index],
            "hits": {query: [[hit.id, hit.score] for hit in index.search(query, 5)] for query in QUERIES},
        }
    (folder / "index" / ".lock").unlink()
    shutil.rmtree(folder / "index" / "faiss-cache", ignore_errors=True)
    return facts


def make_model(folder, articles):
    model = CinceModel.fit([article["text"] for article in articles], "fast", 128)
    tuned = model.with_weights(Weights((2.0,), sketch=0.36, keywords=0.45, feedback=0.0))
    tuned.save(folder / "model")
    np.savez_compressed(folder / "model-vectors.npz", **vectors_of(tuned))
    return tuned.fingerprint


def main(folder):
    folder.mkdir()
    lines = (ROOT / "examples" / "help-centre.jsonl").read_text("utf-8").splitlines()
    articles = [json.loads(line) for line in lines]
    general = CinceEmbeddings().model
    np.savez_compressed(folder / "general-vectors.npz", **vectors_of(general))
    facts = {
        "texts": TEXTS,
        "index": make_index(folder, articles),
        "model_fingerprint": make_model(folder, articles),
        "general_fingerprint": general.fingerprint,
        "passthrough_fingerprint": CinceModel.passthrough("all-MiniLM-L6-v2").fingerprint,
    }
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
    code = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (folder / "readme-code.txt").write_text("".join(code), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
