"""nDCG@10 on the six retrieval sets, or on those named.

quality_search.py main | cold-start | float32 | tuning | cut [SET...]
"""

import sys
from dataclasses import replace

import numpy as np
from quality_common import DATA, SIX, cached, retrieval_sets, row, show
from tokenizers import Tokenizer

from cince_index import CinceModel, Index, TransformerEncoder, fit_sample
from cince_index.encoders.specs import PRESETS
from cince_index.evaluation import evaluate, tuning
from cince_index.evaluation.bootstrap import gain
from cince_index.evaluation.methods import score_index
from cince_index.model import general


def main(sets):
    report = evaluate(*sets, dims=[384])
    show(report)
    for method in ("cince", "cince-search"):
        for rival in ("rrf-first", "rrf-all"):
            print(f"{method} over {rival} {report.kinds[0].gain(method, rival)}")
    show(evaluate(DATA / "retrieval" / "limit-small", dims=[384]))


def cold_start(sets):
    encoders = cached("default")
    row("Model", *(data.name for data in sets), "Mean")
    fits = {"general": lambda _: CinceModel.load(general.FOLDER, encoders)}
    for size in (20, 200):
        fits[f"{size} documents"] = lambda texts, size=size: CinceModel.fit(fit_sample(texts, size), encoders)
    for name, fit in fits.items():
        scores = []
        for data in sets:
            with Index.create(fit(data.documents.values())) as index:
                index.add(data.documents.values(), list(data.documents))
                scores.append(score_index(data, index, vector_only=True).score)
        row(name, *scores, float(np.mean(scores)))


def float32(sets):
    found = {}
    row("Runtime", "Method", *(data.name for data in sets), "Mean")
    for runtime in ("int8", "float32"):
        dense = [TransformerEncoder(name, runtime=runtime) for name in PRESETS["default"][:-1]]
        results = evaluate(*sets, encoders=[*dense, "keywords"], methods=["cince-search"]).kinds[0]
        found[runtime] = results.outcomes
        for method, _, *scores, _ in results.table()[1:]:
            row(runtime, method, *scores)
    for method in ("cince", "cince-search"):
        print(f"{method}, int8 over float32 {gain(found['int8'][method], found['float32'][method])}")


def tune(sets):
    """Every candidate's score on every query is found once; `tuning.choose` then sees only a part of them."""
    encoders, chance = cached("default"), np.random.default_rng(0)
    row("Data set", "Tuning", "Queries", "Kept", "Mean gain", "Worst gain", "Cost over 0.5")
    for data in map(_with_400_queries, sets):
        with Index.build(data.documents.values(), list(data.documents), encoders=encoders) as index:
            for name, vector_only in (("Index.search", False), ("portable vector", True)):
                options = tuning.candidates(index, vector_only=vector_only)
                scores = tuning.score_weights(index, data.queries, options, vector_only=vector_only)
                for size in (len(data.queries) // 2, 40):
                    chosen, gains = np.array([_try(scores, size, chance) for _ in range(100)]).T
                    kept, costly = f"{np.mean(chosen > 0):.0%}", f"{np.mean(gains < -0.5):.0%}"
                    row(data.name, name, size, kept, gains.mean(), gains.min(), costly)


def _try(scores, size, chance):
    """Tune on `size` random queries: the choice, and its gain on all the others."""
    seen, unseen = np.split(chance.permutation(scores.shape[1]), [size])
    chosen, _ = tuning.choose(scores[:, seen])
    return chosen, (scores[chosen, unseen] - scores[0, unseen]).mean()


def cut(sets):
    """MiniLM as it is usually run, on texts cut at its window, and BM25; on 400 evenly spaced queries."""
    minilm = PRESETS["default"][0]
    tokenizer = Tokenizer.from_pretrained(minilm)
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    for data in map(_with_400_queries, sets):
        starts = {}
        for id, text in data.documents.items():
            tokens = tokenizer.encode(text)
            starts[id] = text[: tokens.offsets[-2][1]] if tokens.overflowing else text
        dense = evaluate(replace(data, documents=starts), encoders=minilm, methods=[]).kinds[0]
        words = evaluate(data, encoders="keywords", methods=["bm25"]).kinds[0]
        row(data.name, dense.mean(minilm), words.mean("bm25"))


def _with_400_queries(data):
    spaced = np.linspace(0, len(data.queries) - 1, min(400, len(data.queries))).astype(int)
    return replace(data, queries=[data.queries[at] for at in spaced])


if __name__ == "__main__":
    parts = {"main": main, "cold-start": cold_start, "float32": float32, "tuning": tune, "cut": cut}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](retrieval_sets(sys.argv[2:] or SIX))
