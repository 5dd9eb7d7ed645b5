"""Texts that say the same thing, by the measure of `CinceModel.similarity`, and the threshold for that."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from cince_index.arrays import Floats, angular_similarity, unit
from cince_index.encoders.encoder_set import Encoded
from cince_index.errors import InputError
from cince_index.model.model import CinceModel
from cince_index.search.ranking import best_hits
from cince_index.store.filters import Mask
from cince_index.store.records import Hit
from cince_index.store.snapshot import Snapshot
from cince_index.store.tables import Tables
from cince_index.texts import checked_text, items

DEFAULT_THRESHOLD = 0.77
_ROUNDING = 1e-6  # of a float32 cosine. Without it, equal texts could miss a threshold of 1.


def least_cosine(threshold: float) -> float:
    if not isinstance(threshold, int | float | np.floating) or not 0.5 < threshold <= 1:
        raise InputError(f"A threshold is a score above 0.5 (unrelated) and at most 1, not {threshold!r}.")
    return math.cos(math.pi * (1 - threshold)) - _ROUNDING


def paraphrases(
    snapshot: Snapshot, tables: Tables, text: Encoded, least: float, allowed: Mask | None
) -> list[Hit]:
    fusion = snapshot.model.fusion
    document = fusion.vectors(text, "document")
    wanted = fusion.for_similarity(document)[0]
    # Stored vectors rank only roughly by similarity, so look well past the last one that passes.
    guide = unit(document[0] * np.where(np.arange(fusion.dim) < fusion.meaning_width, 1, 0.2))
    k = 64
    while True:
        rows = snapshot.candidates(guide, k, allowed)
        cosines = fusion.for_similarity(snapshot.vectors(tables, rows)) @ wanted
        passing = int((cosines >= least).sum())
        if passing <= k // 4 or len(rows) < k:
            return best_hits(tables, rows, cosines, passing)
        k *= 4


def duplicates(model: CinceModel, tables: Tables, least: float, allowed: Mask | None) -> list[list[str]]:
    from cince_index.search.pairs import close_pairs, tight_groups

    copies = [[row for row in rows if allowed is None or allowed[row]] for rows in tables.rows_by_text()]
    copies = [rows for rows in copies if rows]
    if not copies:
        return []
    vectors = similarity_vectors(model, tables, [rows[0] for rows in copies])
    pairs = close_pairs(vectors, least, guide_width=model.fusion.meaning_width or model.dim)
    groups = [
        sorted(row for member in group for row in copies[member])
        for group in tight_groups(vectors, pairs, least)
    ]
    groups = sorted((group for group in groups if len(group) > 1), key=lambda group: (-len(group), group[0]))
    return [[record.id for record in tables.records(group)] for group in groups]


def similarity_vectors(model: CinceModel, tables: Tables, rows: list[int]) -> Floats:
    vectors = np.empty((len(rows), model.dim), dtype=np.float32)
    for start in range(0, len(rows), 2048):
        documents = model.fusion.vectors(tables.encoded(rows[start : start + 2048]), "document")
        vectors[start : start + 2048] = model.fusion.for_similarity(documents)
    return vectors


class Calibration(NamedTuple):
    """Labelled pairs as the encoders saw them, kept so that a refit can calibrate again."""

    texts: Encoded  # The two texts of each pair in turn.
    labels: NDArray[np.bool_]
    precision: float  # The wanted one, or 0 for the best F1.

    @classmethod
    def of(cls, model: CinceModel, pairs: Iterable[tuple[str, str, bool]], precision: float | None) -> Self:
        if precision is not None and not (
            isinstance(precision, int | float | np.floating) and 0 < precision <= 1
        ):
            raise InputError(f"precision must be above 0 and at most 1, not {precision!r}.")
        texts, labels = [], []
        for at, pair in enumerate(items(pairs, "pairs")):
            cells = list(pair) if isinstance(pair, Iterable) else []
            if len(cells) != 3 or cells[2] not in (0, 1):
                raise InputError(f"pairs[{at}] must be (text, text, True or False), not {pair!r:.80}.")
            texts += [checked_text(text, f"A text of pairs[{at}]") for text in cells[:2]]
            labels.append(bool(cells[2]))
        if len(set(labels)) < 2:
            raise InputError("Calibration needs both pairs that mean the same and pairs that don't.")
        return cls(model.encode_parts(texts), np.array(labels), precision or 0.0)

    def threshold(self, model: CinceModel) -> tuple[float, bool]:
        """The threshold, and whether it reaches the wanted precision. If not, it is the nearest to that."""
        vectors = model.fusion.for_similarity(model.fusion.vectors(self.texts, "document"))
        scores = angular_similarity(vectors[::2], vectors[1::2])
        thresholds = np.unique(scores[self.labels].clip(0.501))
        passing, right = (
            len(s) - np.searchsorted(np.sort(s), thresholds) for s in (scores, scores[self.labels])
        )
        if not self.precision:
            return float(thresholds[(right / (passing + self.labels.sum())).argmax()]), True
        precisions = np.minimum(right / np.maximum(passing, 1), self.precision)
        return float(thresholds[precisions.argmax()]), bool(precisions.max() >= self.precision)

    def to_bytes(self) -> bytes:
        views, terms = self.texts
        ends, precision = np.cumsum(list(map(len, terms))), np.array([self.precision])
        texts: dict[str, np.ndarray] = {"views": views, "terms": np.concatenate(terms), "ends": ends}
        return safetensors.numpy.save({**texts, "labels": self.labels, "precision": precision})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        texts = Encoded(arrays["views"], np.split(arrays["terms"], arrays["ends"][:-1]))
        return cls(texts, arrays["labels"], float(arrays["precision"][0]))
