"""Prepares queries for scoring: reads their operators, encodes them, and corrects their typos."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cince_index.arrays import Floats
from cince_index.encoders.encoded import Encoded
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.writing_systems import WritingSystems
from cince_index.keywords.rules import FIRST_RULES
from cince_index.keywords.terms import term_hashes
from cince_index.search.operators import meeting, split_off_conditions
from cince_index.search.options import QueryOptions
from cince_index.search.typos import corrected, is_gibberish
from cince_index.store.cache.snapshot import Snapshot
from cince_index.store.store import Reader

_TRUST_IN_GIBBERISH = 0.5


class Query(NamedTuple):
    """Holds a query as it is searched for."""

    text: str
    encoded: Encoded
    meaning: Floats
    pool: Snapshot  # The rows that may be hits.
    trust: float  # What its similarities are multiplied by.


class Queries:
    """Encodes some queries at once. That is the slow part, so make one before a transaction begins."""

    def __init__(self, texts: Iterable[str], encoders: EncoderSet, options: QueryOptions) -> None:
        self._options = options
        self._rules = encoders.rules
        self._only = None if options.query_encoders is None else encoders.select(options.query_encoders)
        self._parsed = [split_off_conditions(text) if options.operators else (text, []) for text in texts]
        self._encoded = encoders.encode([text for text, _ in self._parsed], "query", only=self._only)

    def against(self, reader: Reader) -> Iterator[Query]:
        """Yield each query, fitted to the records that the reader sees."""
        encoders = reader.model.encoders
        corrects = self._options.typos and encoders.keywords and not self._options.vector_only
        for position, (typed, conditions) in enumerate(self._parsed):
            text = corrected(typed, reader.snapshot) if corrects else typed
            encoded = self._encoded.take(slice(position, position + 1))
            if encoders.rules != self._rules:  # Another process has refitted.
                encoded = encoders.encode([typed], "query", only=self._only)
            if text != typed:  # The correction may be wrong, so the meaning is halfway between the two.
                correction = encoders.encode([text], "query", only=self._only)
                encoded = correction._replace(views=(encoded.views + correction.views) / 2)
            pool = meeting(conditions, reader)
            was_read = encoded.views.any()
            if encoders.keywords and not was_read:
                pool = _with_a_term(encoded, pool)
            # Only the hybrid score is scaled by trust, so a search by vector needn't work it out.
            trust = _trust(text, reader) if was_read and not self._options.vector_only else 1.0
            [meaning] = reader.model.fusion.query_meanings(encoded, reader.model.weights)
            yield Query(text, encoded, meaning, pool, trust)


def _trust(text: str, reader: Reader) -> float:
    """Doubt gibberish, which English encoders find close to any record with codes or foreign names."""
    encoders = reader.model.encoders
    if encoders.rules == FIRST_RULES or not encoders.keywords or not is_gibberish(text, reader.snapshot):
        return 1.0
    could_be_a_language = any(encoder.writing_systems is WritingSystems.ANY for encoder in encoders.dense)
    return 1.0 if could_be_a_language else _TRUST_IN_GIBBERISH


def _with_a_term(query: Encoded, pool: Snapshot) -> Snapshot:
    """Keep the rows that share a term with the query. If no encoder read it, no other can match."""
    has_a_term = np.zeros_like(pool.visible)
    has_a_term[pool.occurrences(np.unique(term_hashes(query.terms[0]))).rows] = True
    return pool.narrowed(has_a_term)
