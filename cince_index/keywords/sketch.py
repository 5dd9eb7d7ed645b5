"""Writes a text's terms into a short dense vector, the sketch, whose dot products estimate BM25."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints, Mask, unit
from cince_index.keywords import bm25
from cince_index.keywords.frequencies import PRIOR_TEXTS, Frequencies
from cince_index.keywords.hashing import SHARE_PER_SLOT, SLOTS_PER_TERM, hashed_slots
from cince_index.keywords.slots import assign_slots
from cince_index.keywords.terms import Terms, flatten, term_counts

SMALLEST_WIDTH = SLOTS_PER_TERM + 1
USUAL_WIDTH = 768

_DOCUMENT_IDF_POWER = 0.3  # The query side has the rest, so that a product holds the IDF once.
_LONGEST = 1.0  # A sketch's greatest length in a document's vector, where the meaning has length 1.
_FULL_LENGTH = math.hypot(1, _LONGEST)
_COVERED_SHARE = 0.999  # of the fitted texts. A longer sketch is scaled down.
_COLUMNS_PER_FILLER = 24
_TERMS_PER_COLUMN = 0.75  # A text with more would fill so many slots that it matched any query.
_TINY_WIDTH = 128
_LEAST_SHARE_TO_SET_ASIDE = 0.25
_DOUBT_WITHOUT_TEXTS = 0.3
_HASHED_QUERY_TERM = 0.7  # Such a term is often in no document, and then only adds noise.
_MATCH_PER_WEIGHT = 6.5  # What matching all of a query's terms is worth, as a multiple of `Weights.sketch`.


@dataclass(frozen=True)
class Sketch:
    """A term that the fit saw has one learned slot. Any other is hashed to four.

    All documents' sketches are divided by the same number, so a term counts as much in a long text as BM25
    says. The last columns, in which queries are zero, hold a filler that brings each vector to unit length.
    """

    width: int
    hashed_start: int  # The hashed terms' first column. At 0, they share all columns with the learned ones.
    frequencies: Frequencies
    slots: NDArray[np.int32]  # The signed slot of each of the frequencies' terms, or -1 if it is hashed.
    longest_norm: float  # The length that documents' sketches are divided by.
    reliability: float  # From 0 to 1, how far a query may trust the sketch.

    @classmethod
    def fit(cls, texts: Sequence[Terms], meanings: Floats, width: int, prior: Self | None) -> Self:
        """Learn from the texts' terms and meanings. Statistics are shrunk towards the `prior`'s."""
        frequencies = Frequencies.fit(texts, prior.frequencies if prior else None)
        owners, terms = flatten(texts)
        positions = frequencies.positions(terms)
        hashed_start = _hashed_start(np.bincount(positions), _keyword_width(width))
        learned_width = hashed_start or _keyword_width(width)
        slots = assign_slots(owners, positions, len(frequencies.hashes), meanings, learned_width)
        reliability = _reliability(width, len(texts))
        sketch = cls(width, hashed_start, frequencies, slots.astype(np.int32), 1.0, reliability)

        norms = np.linalg.norm(sketch._documents(texts), axis=1)
        longest_norm = float(np.quantile(norms, _COVERED_SHARE)) if len(texts) else 0.0
        if prior:  # Longer texts may follow, and the fewer there are so far, the more likely that is.
            shrunk = np.average([longest_norm, prior.longest_norm], weights=[len(terms), 10 * PRIOR_TEXTS])
            longest_norm = max(longest_norm, float(shrunk))
        return replace(sketch, longest_norm=longest_norm)

    @property
    def keyword_width(self) -> int:
        """Return the number of columns before the filler."""
        return _keyword_width(self.width)

    def document_vectors(self, meanings: Floats, texts: Sequence[Terms]) -> Floats:
        """Return unit vectors that hold each text's meaning, its sketch and a filler."""
        sketches = self._documents(texts)
        norms = np.sqrt(np.vecdot(sketches, sketches))
        sketches *= (_LONGEST / np.maximum(norms, self.longest_norm))[:, None]
        content = np.hstack([meanings, sketches]) / np.float32(_FULL_LENGTH)
        return np.hstack([content, _fillers(content, self.width - self.keyword_width)])

    def queries(self, texts: Sequence[Terms], weight: float) -> Floats:
        """Return (n, width) sketches to put after the queries' unit meanings."""
        owners, terms = flatten(texts)
        positions = self.frequencies.positions(terms)
        idfs = self.frequencies.idfs(positions)
        weights = idfs ** (1 - _DOCUMENT_IDF_POWER) / np.bincount(owners, idfs)[owners]
        weights[self._slots(positions) < 0] *= _HASHED_QUERY_TERM
        cells, values = self._cells(owners, terms, positions, weights)
        by_sign = np.bincount(cells, values, 2 * len(texts) * self.width)
        scale = weight * _MATCH_PER_WEIGHT * self.reliability * self.longest_norm / _LONGEST
        return self._signed(scale * by_sign)

    def _documents(self, texts: Sequence[Terms]) -> Floats:
        owners, terms = flatten(texts)
        positions = self.frequencies.positions(terms)
        counts = term_counts(terms)
        idfs = self.frequencies.idfs(positions)
        strengths = bm25.strength(counts, self.frequencies.relative_lengths(owners, terms))
        weights = strengths * idfs ** np.float32(_DOCUMENT_IDF_POWER)
        weights *= _are_foremost(owners, np.sqrt(counts) * idfs, math.ceil(_TERMS_PER_COLUMN * self.width))
        # Terms that share a slot don't add up, or a long text would seem to match every query twice over.
        by_sign = np.zeros(2 * len(texts) * self.width, dtype=np.float32)
        np.maximum.at(by_sign, *self._cells(owners, terms, positions, weights))
        return self._signed(by_sign)[:, : self.keyword_width]

    def _cells(self, owners: Ints, terms: Terms, positions: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """Return where the terms go in a flat table of texts by signed slots, and their values there."""
        starts = 2 * self.width * owners
        slots = self._slots(positions)
        is_hashed = slots < 0
        hashed_cells = hashed_slots(terms[is_hashed], self.keyword_width - self.hashed_start)
        hashed_cells += starts[is_hashed, None] + 2 * self.hashed_start
        hashed_values = np.repeat(SHARE_PER_SLOT * weights[is_hashed], SLOTS_PER_TERM)
        cells = np.append((starts + slots)[~is_hashed], hashed_cells)
        return cells, np.append(weights[~is_hashed], hashed_values)

    def _slots(self, positions: Ints) -> Ints:
        return np.where(positions >= 0, self.slots[positions], -1)

    def _signed(self, by_sign: NDArray[np.floating]) -> Floats:
        return (by_sign[1::2] - by_sign[::2]).astype(np.float32).reshape(-1, self.width)


def _keyword_width(width: int) -> int:
    return width - max(width // _COLUMNS_PER_FILLER, 1)


def _reliability(width: int, text_count: int) -> float:
    """A narrow sketch is noisy, and a tiny one little else. Few texts give rough IDFs."""
    by_width = math.pow(min(width / USUAL_WIDTH, 1), 0.25) * min(width / _TINY_WIDTH, 1)
    return by_width * (1 - _DOUBT_WITHOUT_TEXTS * PRIOR_TEXTS / (text_count + PRIOR_TEXTS))


def _hashed_start(frequencies: Ints, keyword_width: int) -> int:
    """Set columns aside for the hashed terms if the fit is so small that many later terms will be new to it.

    Many words of queries will be too. In columns of their own, they can't be mistaken for fitted terms.
    """
    # This is the Good-Turing estimate: terms are new about as often as the fit saw one only once.
    new_share = np.count_nonzero(frequencies == 1) / max(frequencies.sum(), 1)
    if new_share < _LEAST_SHARE_TO_SET_ASIDE or keyword_width < _TINY_WIDTH:
        return 0
    return min(round(keyword_width * max(1 - new_share, 0.5)), int(np.count_nonzero(frequencies)))


def _are_foremost(owners: Ints, importance: Floats, most: int) -> Mask:
    """Say which of some flattened terms are among the `most` important ones of their text."""
    are_foremost = np.ones(len(owners), dtype=bool)
    sizes = np.bincount(owners)
    stops = np.cumsum(sizes)
    for text in np.flatnonzero(sizes > most):
        start = stops[text] - sizes[text]
        ranking = np.argsort(-importance[start : stops[text]], kind="stable")
        are_foremost[start + ranking[most:]] = False
    return are_foremost


def _fillers(content: Floats, width: int) -> Floats:
    """Return the (n, width) columns that bring each row of `content` to unit length.

    A filler is its row folded up. If all fillers pointed one way, any two documents would look alike.
    """
    padded = np.pad(content, [(0, 0), (0, -content.shape[1] % width)])
    folded = padded.reshape(len(content), padded.shape[1] // width, width).sum(axis=1)
    folded[:, -1] += ~folded.any(axis=1)
    missing = np.sqrt(np.maximum(1 - np.vecdot(content, content), 0))
    return np.asarray(unit(folded) * missing[:, None])
