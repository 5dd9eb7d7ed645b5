"""Works out what one call asks of a pair: its least score, and what counts as boilerplate."""

from collections.abc import Iterator
from itertools import chain
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np

from cince_index.arrays import Floats, Ints, angular_score, cosine_of_score
from cince_index.errors import InputError
from cince_index.model.calibration import CANDIDATE_THRESHOLD, DEFAULT_THRESHOLD
from cince_index.model.model import CinceModel
from cince_index.search.verifier.boilerplate import Boilerplate
from cince_index.store.filters.selection import Filtered, Selection
from cince_index.store.store import paraphrase_threshold
from cince_index.store.tables import Tables

_ROUNDING = 1e-6  # of a float32 cosine. Without it, equal texts could miss a threshold of 1.
_SAMPLE_SIZE = 2_000
_ROWS_PER_READ = 64

_boilerplates: WeakKeyDictionary[Selection, Boilerplate] = WeakKeyDictionary()


def least_score(threshold: float | None, tables: Tables | None, *, verify: bool) -> float:
    """Return the threshold that applies, less what rounding may take from a score."""
    if threshold is None:
        threshold = _default_threshold(tables, verify)
    if not isinstance(threshold, Real) or not 0.5 < threshold <= 1:
        raise InputError(f"A threshold is a score above 0.5 (unrelated) and at most 1, not {threshold!r}.")
    return float(angular_score(cosine_of_score(threshold) - _ROUNDING))


def boilerplate_of(filtered: Filtered) -> Boilerplate:
    """Learn from a sample of the records that pass the filter, once for each state of the index."""
    selection = filtered.selection
    if selection not in _boilerplates:
        _boilerplates[selection] = Boilerplate(_sample_texts(filtered))
    return _boilerplates[selection]


def boilerplate_with(filtered: Filtered, new_texts: list[str]) -> Boilerplate:
    """Learn from a sample of the records that pass the filter, and one of some texts that aren't stored."""
    sample = [new_texts[position] for position in _sample(np.arange(len(new_texts)))]
    return Boilerplate(chain(_sample_texts(filtered), sample))


def similarity_vectors(model: CinceModel, texts: list[str]) -> Floats:
    """Return vectors whose cosines give `model.similarity`."""
    return model.fusion.for_similarity(model.encode_documents(texts))


def _sample_texts(filtered: Filtered) -> Iterator[str]:
    rows = _sample(np.flatnonzero(filtered.selection.mask))
    batches = np.split(rows, range(_ROWS_PER_READ, len(rows), _ROWS_PER_READ))
    return (record.text for batch in batches for record in filtered.records(batch.tolist()))


def _sample(positions: Ints) -> Ints:
    if len(positions) <= _SAMPLE_SIZE:
        return positions
    return np.sort(np.random.default_rng(0).choice(positions, _SAMPLE_SIZE, replace=False))


def _default_threshold(tables: Tables | None, verify: bool) -> float:
    if tables is None or not tables.setting("threshold"):
        return CANDIDATE_THRESHOLD if verify else DEFAULT_THRESHOLD
    if tables.setting("calibration_is_verified") and not verify:  # That threshold counts on the verifier.
        return max(paraphrase_threshold(tables), DEFAULT_THRESHOLD)
    return paraphrase_threshold(tables)
