"""Defines a hit, and reads the records of a search's matches."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from functools import cached_property

from cince_index.search.highlights import Snippet, Span, highlights, snippet
from cince_index.search.ranking import Match
from cince_index.store.records import Record
from cince_index.store.store import Reader


@dataclass(frozen=True)
class Hit(Record):
    """A hit is a `Record` that a search found.

    Attributes:
        id: The record's id.
        text: The record's text.
        metadata: The record's metadata.
        score: From 0 to 1, where higher is closer. An unrelated text scores about 0.5.
    """

    score: float
    query: InitVar[str] = ""  # What to highlight. As it is no field, `asdict` and `==` leave it out.

    def __post_init__(self, query: str) -> None:
        self._query: str
        object.__setattr__(self, "_query", query)

    @property
    def searched_for(self) -> str:
        """Return the query as it was searched for: with its typos corrected, and without operators."""
        return self._query

    @cached_property
    def highlights(self) -> list[Span]:
        """Return the (start, stop) positions in `text` of the words that match the query's."""
        return highlights(self.text, self._query)

    def snippet(self, length: int = 280) -> Snippet:
        """Return the stretch of the text that has the most matching words, on one line.

        Args:
            length: The most characters to take. "..." is added where the text was cut.

        Raises:
            InputError: `length` is not a positive whole number.
        """
        return snippet(self.text, self._query, length)


def read_hits(reader: Reader, matches: Sequence[Match], query: str) -> list[Hit]:
    records = reader.records(match.row for match in matches)
    return [
        Hit(record.id, record.text, record.metadata, match.score, query)
        for record, match in zip(records, matches, strict=True)
    ]
