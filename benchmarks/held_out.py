"""How much of the defaults' quality comes from choosing them on the six sets, and a threshold for nonsense.

    CINCE_DATA=... python benchmarks/held_out.py [settings] [nonsense]

`settings` scores each set with the settings that were best on the other five.
`nonsense` gives the share of made-up and of real queries whose best hit passes each threshold.
"""

import random
import string
import sys
from dataclasses import replace
from itertools import product

import numpy as np
from quality_common import SIX, cached, retrieval_sets

from cince_index import CinceModel, Combiner, EncoderSet, Index, Weights, fit_sample
from cince_index.evaluation.scoring import score_rankings
from cince_index.keywords.sketch import Sketch
from cince_index.model import general
from cince_index.model.fusion import Fusion
from cince_index.texts import query_like_spans

THRESHOLDS = [0.55, 0.56, 0.57, 0.58, 0.59, 0.60]


def ndcg(data, rankings):
    return score_rankings(data.name, data.queries, rankings).metrics["ndcg@10"]


def portable_scores(data, encoders):
    """By (width of the meaning, ridge, sharpening, sketch weight)."""
    ids, texts = np.array(list(data.documents)), list(data.documents.values())
    documents, queries = (
        encoders.encode(texts, "document"),
        encoders.encode([q.text for q in data.queries], "query"),
    )
    sample = fit_sample(texts)
    fitted, spans = encoders.encode(sample, "document"), encoders.encode(query_like_spans(sample), "query")
    moments, frequencies = general.priors(encoders)
    scores = {}
    for width, ridge in product([256, 384], [3, 7, 20]):
        views, query_views = encoders.split(fitted.views), encoders.split(spans.views)
        plain = Combiner.fit(views, width, ridge=ridge, query_views=query_views, prior=moments)
        sketch = Sketch.fit(fitted.terms, 1024 - width, frequencies)
        for strength in [0, 1.2, 2.4]:
            fusion = Fusion(1024, plain.sharpened(fitted.views, strength), sketch, Weights((1, 1)))
            stored = fusion.vectors(documents, "document")
            for weight in [0.06, 0.09, 0.13]:
                cosines = (
                    replace(fusion, weights=Weights((1, 1), weight)).vectors(queries, "query") @ stored.T
                )
                best = np.argpartition(-cosines, 10)[:, :10]
                best = np.take_along_axis(best, np.argsort(-np.take_along_axis(cosines, best, 1)), 1)
                scores[width, ridge, strength, weight] = ndcg(data, ids[best].tolist())
    return scores


def search_scores(data, index):
    """By (keyword weight, feedback weight)."""
    scores = {}
    for keywords, feedback in product([0.6, 0.9, 1.3], [0.4, 0.8]):
        index.set_weights(Weights((1, 1), keywords=keywords, feedback=feedback))
        found = index.search_many([query.text for query in data.queries])
        scores[keywords, feedback] = ndcg(data, [[hit.id for hit in hits] for hits in found])
    return scores


def print_held_out(name, by_set, default):
    table = np.array([list(scores.values()) for scores in by_set])
    chosen = (table.sum(axis=0) - table).argmax(axis=1)
    held_out, settings = table[np.arange(len(table)), chosen], list(by_set[0])
    print(
        f"{name}: default {table[:, settings.index(default)].mean():.2f}, held out {held_out.mean():.2f}",
        end="",
    )
    print(f", range of {len(settings)} settings {table.mean(0).min():.2f} to {table.mean(0).max():.2f}")
    print("  chosen:", [settings[at] for at in chosen])


def nonsense_queries(count):
    """One to four made-up words: random letters, letters and digits, or syllables."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    kinds = [
        (string.ascii_lowercase, 5, 9),
        (string.ascii_lowercase + string.digits, 5, 9),
        (syllables, 3, 4),
    ]
    for at in range(count):
        parts, least, most = kinds[at % 3]
        yield " ".join(
            "".join(chance.choices(parts, k=chance.randint(least, most))) for _ in range(1 + at % 4)
        )


def print_passing(name, index, queries):
    best = np.array([hits[0].score for hits in index.search_many(queries, k=1)])
    print(f"{name:22}", *(f"{threshold}: {(best >= threshold).mean():6.1%}" for threshold in THRESHOLDS))


def main(parts):
    encoders = EncoderSet.load(cached("default"))
    portable, search = [], []
    for name, data in zip(SIX, retrieval_sets(SIX), strict=True):
        index = Index.create(CinceModel.fit(data.documents.values(), encoders))
        index.add(data.documents.values(), list(data.documents))
        if "nonsense" in parts:
            print_passing(f"{name}, nonsense", index, nonsense_queries(300))
            print_passing(f"{name}, real", index, [query.text for query in data.queries])
        if "settings" in parts:
            portable.append(portable_scores(data, encoders))
            search.append(search_scores(data, index))
    if "settings" in parts:
        print_held_out("portable vector", portable, (256, 7, 1.2, 0.09))
        print_held_out("Index.search", search, (0.9, 0.8))


if __name__ == "__main__":
    main(set(sys.argv[1:]) or {"settings", "nonsense"})
