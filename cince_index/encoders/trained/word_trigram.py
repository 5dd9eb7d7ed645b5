"""Implements word + trigram averaging (Wieting and Gimpel, 2018) in NumPy."""

import unicodedata
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import regex

from cince_index.arrays import Floats, unit

_WORD = regex.compile(r"\w+|[^\w\s]")
_ROWS_AT_ONCE = 4096  # This bounds the memory that a very long text needs.


def split_words(text: str) -> list[str]:
    """Return the text's words and single punctuation marks."""
    return list(_WORD.findall(unicodedata.normalize("NFKC", text)))


def split_trigrams(words: list[str]) -> list[str]:
    """Return every run of three characters, across words too."""
    padded = f" {' '.join(words)} "
    return [padded[start : start + 3] for start in range(len(padded) - 2)]


# A model has one or both of these parts. Each turns a text's words into its own tokens.
SPLITTERS: dict[str, Callable[[list[str]], list[str]]] = {"words": list, "trigrams": split_trigrams}


class Vocabulary(dict[str, int]):
    """Maps tokens to rows. An unseen token is hashed to a spare, untrained row, so that it matches itself."""

    SPARE_ROWS = 4096

    @classmethod
    def from_tokens(cls, tokens: list[str]) -> Self:
        return cls({token: row for row, token in enumerate(tokens)})

    def __missing__(self, token: str) -> int:
        spare_row = zlib.crc32(token.encode(errors="surrogatepass")) % self.SPARE_ROWS
        return len(self) + spare_row


@dataclass(frozen=True, eq=False, repr=False)
class WordTrigram:
    """Encodes a text as the mean of its word vectors, joined to the mean of its trigram vectors.

    Attributes:
        vocabularies: The vocabulary of each part, by its name in `SPLITTERS`.
        tables: The vectors of each part, as (tokens + spare rows, width).
    """

    KIND: ClassVar[str] = "word-trigram"

    vocabularies: dict[str, Vocabulary]
    tables: dict[str, Floats]

    def encode(self, texts: list[str]) -> Floats:
        """Return (len(texts), sum of the tables' widths) unit vectors. A blank text gets zeros."""
        words_by_text = [split_words(text.lower()) for text in texts]
        means = [self._mean_vectors(part, words_by_text) for part in self.vocabularies]
        return unit(np.hstack(means))

    def _mean_vectors(self, part: str, words_by_text: list[list[str]]) -> Floats:
        """Return each text's mean token vector in one part, as (texts, width)."""
        split = SPLITTERS[part]
        vocabulary = self.vocabularies[part]
        table = self.tables[part]
        means = np.zeros((len(words_by_text), table.shape[1]), dtype=np.float32)
        for mean, words in zip(means, words_by_text, strict=True):
            rows = [vocabulary[token] for token in split(words)]
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                vectors = table.take(rows[start : start + _ROWS_AT_ONCE], axis=0)
                mean += vectors.sum(axis=0) / len(rows)
        return means

    def to_saved(self) -> tuple[dict[str, Any], Mapping[str, Any]]:
        """Return what a trained folder stores: each part's tokens, and each part's table."""
        tokens = {part: list(vocabulary) for part, vocabulary in self.vocabularies.items()}
        return tokens, self.tables

    @classmethod
    def from_saved(cls, tokens: dict[str, Any], arrays: Mapping[str, Any]) -> Self:
        """Rebuild a model from what `to_saved` returned."""
        vocabularies = {part: Vocabulary.from_tokens(tokens[part]) for part in tokens}
        return cls(vocabularies, dict(arrays))
