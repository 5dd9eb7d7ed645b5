"""Names a model's independent components, from the records that are there now. The model holds no word."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np

from cince_index.keywords.terms import distinct, spellings, term_hashes, terms
from cince_index.store.filters.selection import Selection
from cince_index.store.store import Reader

_SAMPLE_SIZE = 5000
_WORDS_PER_TOPIC = 6
_MOST_RECORDS_PER_TOPIC = 30
_FEWEST_RECORDS_PER_TOPIC = 3


@dataclass(frozen=True)
class Topic:
    """A topic is one of an encoder's independent components.

    Attributes:
        encoder: The encoder's name.
        words: The words that mark out the records that have most of the component.
    """

    encoder: str
    words: tuple[str, ...]


_topics: WeakKeyDictionary[Selection, list[Topic]] = WeakKeyDictionary()


def name_topics(reader: Reader) -> list[Topic]:
    """Return a topic for each component, in the combiner's order, named from the visible records."""
    selection = reader.filtered.selection  # A write or a refit gives another.
    if selection not in _topics:
        _topics[selection] = _named_topics(reader)
    return list(_topics[selection])


def _named_topics(reader: Reader) -> list[Topic]:
    combiner = reader.model.fusion.combiner
    if not combiner:
        return []
    sample = _Sample(reader)
    strengths = combiner.centred(sample.views) @ combiner.unmixing
    # Each component is made from one encoder's columns.
    strongest_columns = np.abs(combiner.unmixing).argmax(axis=0)
    owners = np.searchsorted(np.cumsum(combiner.widths), strongest_columns, side="right")
    count = min(_MOST_RECORDS_PER_TOPIC, max(len(sample.texts) // 20, _FEWEST_RECORDS_PER_TOPIC))

    topics = []
    for owner, strength in zip(owners, strengths.T, strict=True):
        leading = np.argsort(-strength)[:count].tolist()
        topics.append(Topic(reader.model.encoders.dense[owner].name, sample.distinctive_words(leading)))
    return topics


class _Sample:
    """Holds a seeded sample of the visible records, and how many of them have each term."""

    def __init__(self, reader: Reader) -> None:
        encoders = reader.model.encoders
        live_rows = reader.snapshot.rows()
        rng = np.random.default_rng(0)
        rows = rng.choice(live_rows, min(len(live_rows), _SAMPLE_SIZE), replace=False).tolist()
        encoded = reader.tables.encoded(rows)
        self.texts = [record.text for record in reader.records(rows)]
        self.views = encoded.views.reshape(len(rows), sum(encoders.widths))
        all_terms = encoded.terms if encoders.keywords else map(terms, self.texts)
        self._rules = encoders.rules
        self._hashes = [term_hashes(distinct(text_terms)).tolist() for text_terms in all_terms]
        self._frequencies = self._count(range(len(rows)))

    def distinctive_words(self, positions: list[int]) -> tuple[str, ...]:
        """Return the words that are most over-represented in some of the sample's texts."""
        distinctiveness = {}
        for hash, count in self._count(positions).items():
            lift = count / len(positions) * len(self.texts) / self._frequencies[hash]
            distinctiveness[hash] = count * math.log(lift)
        chosen = sorted(distinctiveness, key=lambda hash: -distinctiveness[hash])[:_WORDS_PER_TOPIC]
        words: dict[int, str] = {}
        for position in positions:
            if any(hash not in words and hash in self._hashes[position] for hash in chosen):
                words = spellings(self.texts[position], self._rules) | words
        return tuple(words[hash] for hash in chosen)

    def _count(self, positions: Iterable[int]) -> Counter[int]:
        return Counter(chain.from_iterable(self._hashes[position] for position in positions))
