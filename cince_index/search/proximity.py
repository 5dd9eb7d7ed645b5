"""Finds the query's terms that stand close to another of them in a record."""

import numpy as np
from numpy.typing import NDArray

from cince_index.keywords.terms import Terms
from cince_index.store.cache.mentions import short_hashes
from cince_index.store.cache.vectors import RowVectors

_REACH = 3  # Two terms are close if they are at most this many terms apart. Stop words don't count.


def close_pairs(query_terms: Terms, records: RowVectors) -> NDArray[np.int64]:
    """Return a row for each two of the query's distinct terms that are close somewhere in a record.

    A row holds the position of the record, and those of the two terms among the query's.
    """
    owners, hashes = records.mentions()
    query_hashes = short_hashes(query_terms)
    order = np.argsort(query_hashes)
    candidates = order[np.searchsorted(query_hashes, hashes, sorter=order) % len(order)]
    places = np.flatnonzero(query_hashes[candidates] == hashes)
    owners = owners[places]
    terms = candidates[places]

    shape = (len(records.rows), len(query_hashes), len(query_hashes))
    codes = []
    for step in range(1, _REACH + 1):
        left = slice(None, -step)
        right = slice(step, None)
        is_close = (places[right] - places[left] <= _REACH) & (owners[left] == owners[right])
        is_pair = is_close & (terms[left] != terms[right])
        pair = np.sort([terms[left][is_pair], terms[right][is_pair]], axis=0)
        codes.append(np.ravel_multi_index((owners[left][is_pair], *pair), shape))
    return np.column_stack(np.unravel_index(np.unique(np.concatenate(codes)), shape))
