"""Gives each term of a fit one slot of the sketch, away from the terms that it could be mistaken for.

There are far more terms than slots, so each slot is shared. That harms a search only if a document has a
term in the slot of a query's term, and also comes close to the query in meaning. So terms that occur in
texts on one subject get different slots, much as neighbours get different colours on a map.
"""

import numpy as np

from cince_index.arrays import Floats, Ints, edges_of, nearest_neighbours

_NEIGHBOURS = 20
_OWN_TEXT = 0.3  # The cost of sharing a slot within a text. Sharing it with all its neighbours costs 1.
_ANY_TEXT = 3.0  # The cost of sharing it with all texts, since a query may be about anything.
_OPPOSITE_SIGN = 0.4  # A term in the same column with the other sign lowers a score, which does less harm.


def assign_slots(owners: Ints, terms: Ints, term_count: int, meanings: Floats, width: int) -> Ints:
    """Return a signed slot for each term, or -1 for one that no text has. The most common terms choose first.

    Args:
        owners: For each occurrence of a term in a text, the position of the text.
        terms: For each occurrence, the number of the term.
        term_count: The number of terms.
        meanings: Each text's meaning, by which its neighbours are found.
        width: The number of columns.
    """
    text_count = len(meanings)
    neighbours = nearest_neighbours(meanings, _NEIGHBOURS)
    affected = np.column_stack([np.arange(text_count), neighbours])
    harm = np.array([_OWN_TEXT, *[1 / _NEIGHBOURS] * neighbours.shape[1]], dtype=np.float32)
    harms = np.tile(harm, text_count)  # `np.add.at` reads past the end of values that it must broadcast.

    frequencies = np.bincount(terms, minlength=term_count)
    edges = edges_of(frequencies).tolist()
    owners_by_term = owners[np.argsort(terms, kind="stable")]
    by_frequency = np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]

    # What each signed slot would cost a term for each text that has it.
    costs_by_text = np.zeros((text_count, 2 * width), dtype=np.float32)
    costs_anywhere = np.zeros(2 * width, dtype=np.float32)
    slots = np.full(term_count, -1)
    for term in by_frequency.tolist():
        texts = owners_by_term[edges[term] : edges[term + 1]]
        costs = costs_by_text[texts].sum(axis=0) + len(texts) * costs_anywhere
        slot = slots[term] = costs.argmin()
        near_texts = affected[texts].ravel()
        for taken, share in ((slot, 1.0), (slot ^ 1, _OPPOSITE_SIGN)):
            np.add.at(costs_by_text[:, taken], near_texts, share * harms[: len(near_texts)])
            costs_anywhere[taken] += share * _ANY_TEXT * len(texts) / text_count
    return slots
