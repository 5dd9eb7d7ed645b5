"""Word + trigram averaging (Wieting and Gimpel, 2018), in NumPy."""

import unicodedata
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import regex

from cince_index.arrays import Floats, unit

_WORD = regex.compile(r"\w+|[^\w\s]")
_ROWS_AT_ONCE = 4096


def split_words(text: str) -> list[str]:
    """Words and single punctuation marks."""
    return list(_WORD.findall(unicodedata.normalize("NFKC", text)))


def split_trigrams(words: list[str]) -> list[str]:
    """Every three characters in a row, across words too."""
    padded = f" {' '.join(words)} "
    return [padded[start : start + 3] for start in range(len(padded) - 2)]


SPLITTERS: dict[str, Callable[[list[str]], list[str]]] = {"words": list, "trigrams": split_trigrams}


class Vocabulary(dict[str, int]):
    """Token to row. An unseen token is hashed to a spare, untrained row, so that it still matches itself."""

    SPARE_ROWS = 4096

    @classmethod
    def of(cls, tokens: list[str]) -> Self:
        return cls({token: row for row, token in enumerate(tokens)})

    def __missing__(self, token: str) -> int:
        return len(self) + zlib.crc32(token.encode(errors="surrogatepass")) % self.SPARE_ROWS


@dataclass(frozen=True, eq=False, repr=False)
class WordTrigram:
    """A text is the mean of its word vectors, joined to the mean of its trigram vectors."""

    KIND: ClassVar[str] = "word-trigram"

    # Both by the names in SPLITTERS. A table is (tokens + spare rows, width).
    vocabularies: dict[str, Vocabulary]
    tables: dict[str, Floats]

    def encode(self, texts: list[str]) -> Floats:
        """(n, width of all tables), unit length. A blank text gets zeros."""
        words = [split_words(text.lower()) for text in texts]
        return unit(np.hstack([self._means(part, words) for part in self.vocabularies]))

    def _means(self, part: str, texts: list[list[str]]) -> Floats:
        split, row_of, table = SPLITTERS[part], self.vocabularies[part].__getitem__, self.tables[part]
        means = np.zeros((len(texts), table.shape[1]), dtype=np.float32)
        for mean, words in zip(means, texts, strict=True):
            rows = list(map(row_of, split(words)))
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                mean += table.take(rows[start : start + _ROWS_AT_ONCE], axis=0).sum(axis=0) / len(rows)
        return means

    def to_saved(self) -> tuple[dict[str, Any], Mapping[str, Any]]:
        return {part: list(vocabulary) for part, vocabulary in self.vocabularies.items()}, self.tables

    @classmethod
    def from_saved(cls, tokens: dict[str, Any], arrays: Mapping[str, Any]) -> Self:
        return cls({part: Vocabulary.of(tokens[part]) for part in tokens}, dict(arrays))
