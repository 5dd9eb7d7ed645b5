"""Reorders matches by maximal marginal relevance (MMR), so that the first ones differ from each other."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, cosine_of_score, row_dots
from cince_index.search.ranking import Match
from cince_index.store.store import Reader


def diversified(matches: Iterator[Match], reader: Reader, diversity: float, fetch_k: int) -> Iterator[Match]:
    """Reorder the first `fetch_k` matches, then the next `fetch_k`, and so on."""
    while pool := list(islice(matches, fetch_k)):
        rows = np.array([match.row for match in pool])
        sorted_rows = np.sort(rows)
        vectors = reader.snapshot.vectors(sorted_rows).array(reader.model.dim)
        vectors = vectors[np.searchsorted(sorted_rows, rows)]
        # The search's own score is the relevance, so exact keywords still count.
        relevance = cosine_of_score([match.score for match in pool])
        for position in mmr_order(relevance, vectors, diversity):
            yield pool[position]


def mmr_order(relevance: NDArray[np.float64], vectors: Floats, diversity: float) -> Iterator[int]:
    """Yield every position: the most relevant first, then always the one with the best marginal relevance."""
    redundancy = np.full(len(vectors), -1.0)  # Each vector's highest cosine with a chosen one.
    is_chosen = np.zeros(len(vectors), dtype=bool)
    marginal_relevance = relevance
    for _ in range(len(vectors)):
        position = int(np.where(is_chosen, -np.inf, marginal_relevance).argmax())
        yield position
        is_chosen[position] = True
        redundancy = np.maximum(redundancy, row_dots(vectors, vectors[position]))
        marginal_relevance = (1 - diversity) * relevance - diversity * redundancy
