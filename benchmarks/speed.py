"""Times encoding, queries, start-up and fitting, beside stock sentence-transformers in the same run.

python benchmarks/speed.py [throughput] [query] [start] [fit]

Run it on an idle machine. Every figure is a median, with the contestants taking turns.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import faiss
import numpy as np
from common import E5, MINILM, K, argument_parser, document_texts, query_texts, retrieval_set, time_each
from sentence_transformers import SentenceTransformer

from cince_index import CinceModel, Index

MPNET = "sentence-transformers/all-mpnet-base-v2"
PARTS = ["throughput", "query", "start", "fit"]

REPEATS = 3
MINILM_WINDOW = 254  # tokens, without the two special ones
ABSTRACTS_PER_BATCH = 48
QUESTIONS_PER_BATCH = 256
INDEXED_DOCUMENTS = 5000
QUERY_TURNS = 8
QUERIES_PER_TURN = 40
PAUSE_SECONDS = 0.05  # Lets the previous contestant's threads stop spinning.


def race(contestants, turns):
    """Return each contestant's median milliseconds a call. A turn is a list of inputs; the first warms up."""
    times = {name: [] for name in contestants}
    for inputs in turns:
        for name, function in contestants.items():
            time.sleep(PAUSE_SECONDS)
            milliseconds, _ = time_each(function, inputs)
            times[name].append(milliseconds)
    return {name: median(times[name][1:]) for name in contestants}


def first_batches(texts, size, count):
    return [texts[start : start + size] for start in range(0, count * size, size)]


def throughput(questions):
    minilm = SentenceTransformer(MINILM)
    e5 = SentenceTransformer(E5)

    def minilm_and_e5(texts):
        return minilm.encode(texts), e5.encode(texts, prompt="passage: ")

    fitted_on = questions[-300:]  # None of these is timed: a model keeps the vectors of its fit.
    contestants = {
        "stock MiniLM": minilm.encode,
        "stock MiniLM + E5": minilm_and_e5,
        "stock mpnet": SentenceTransformer(MPNET).encode,
        "default": CinceModel.fit(fitted_on).encode_documents,
        "fast": CinceModel.fit(fitted_on, "fast").encode_documents,
    }
    # Stock models cut a longer text short, and would do less work than ours.
    abstracts = document_texts(retrieval_set("scifact"))[:600]
    abstracts = [text for text in abstracts if len(minilm.tokenizer.tokenize(text)) <= MINILM_WINDOW]
    print_rates("abstracts", contestants, abstracts, ABSTRACTS_PER_BATCH)
    print_rates("questions", contestants, questions, QUESTIONS_PER_BATCH)


def print_rates(kind, contestants, texts, batch_size):
    warm_up = texts[:4]
    batches = [warm_up, *first_batches(texts, batch_size, REPEATS)]
    times = race(contestants, [[batch] for batch in batches])
    rates = {name: 1000 * batch_size / milliseconds for name, milliseconds in times.items()}
    stock = [name for name in rates if name.startswith("stock")]
    for name, rate in rates.items():
        ratios = ", ".join(f"{rate / rates[peer]:.2f} x {peer}" for peer in stock)
        print(f"{kind}: {name}: {rate:.1f} a second ({ratios})")


def query(default_index, fast_index, documents, queries):
    minilm = SentenceTransformer(MINILM)
    minilm_vectors = fast_index.model.encode_parts(documents).views
    flat = faiss.IndexFlatIP(minilm_vectors.shape[1])
    flat.add(np.ascontiguousarray(minilm_vectors))

    def stock_search(text):
        _, [rows] = flat.search(minilm.encode([text]), K)
        return [documents[row] for row in rows]

    stock = "stock MiniLM + flat FAISS"
    contestants = {
        stock: stock_search,
        "default": default_index.search,
        "default, encoders alone": lambda text: default_index.model.encoders.encode([text], "query"),
        "default, E5 skipped": partial(default_index.search, query_encoders="fast"),
        "fast": fast_index.search,
    }
    times = race(contestants, first_batches(queries, QUERIES_PER_TURN, QUERY_TURNS))
    for name, milliseconds in times.items():
        print(f"query: {name}: {milliseconds:.2f} ms ({milliseconds / times[stock]:.2f} x stock)")


def start(folder):
    def runner(*command):
        return lambda _: subprocess.run(command, check=True, capture_output=True)

    cince = Path(sys.executable).with_name("cince")
    contestants = {
        "import": runner(sys.executable, "-c", "import sentence_transformers"),
        "search": runner(cince, "search", folder, "how do I learn to cook"),
    }
    times = race(contestants, [[None] for _ in range(1 + REPEATS)])
    ours = times["search"] / 1000
    theirs = times["import"] / 1000
    print(f"start: search {ours:.2f} s, import sentence_transformers {theirs:.2f} s ({ours / theirs:.2f} x)")


def fit(model, documents):
    encoded = model.encode_parts(documents)
    milliseconds, _ = time_each(
        lambda _: CinceModel.fit_encoded(documents, encoded, model.encoders), range(REPEATS)
    )
    print(f"fit: {milliseconds / 1000:.1f} s for {len(documents):,} encoded documents")


def build_index(documents, preset, folder):
    index = Index.create(CinceModel.fit(documents, preset), folder / preset)
    index.add(documents)
    return index


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help="by default all")
    parts = set(parser.parse_args().parts)
    if not parts <= set(PARTS):
        parser.error(f"choose from {', '.join(PARTS)}")

    quora = retrieval_set("quora-mini")
    if "throughput" in parts:
        throughput(document_texts(quora))
    if parts == {"throughput"}:
        return

    documents = document_texts(quora)[:INDEXED_DOCUMENTS]
    with (
        tempfile.TemporaryDirectory() as scratch,
        build_index(documents, "default", Path(scratch)) as default_index,
        build_index(documents, "fast", Path(scratch)) as fast_index,
    ):
        if "query" in parts:
            query(default_index, fast_index, documents, query_texts(quora))
        if "start" in parts:
            start(Path(scratch, "default"))
        if "fit" in parts:
            fit(default_index.model, documents)


if __name__ == "__main__":
    main()
