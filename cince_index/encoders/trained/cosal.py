"""Contextual salience (Zelikman and Socher, 2018): weigh a word by how far it lies from its corpus."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from tokenizers import Tokenizer

from cince_index.arrays import Floats, Ints, unit
from cince_index.encoders.trained.cosal_search import closest_mix
from cince_index.encoders.trained.word_trigram import split_words
from cince_index.errors import InputError

_STOP_WORD_SHARE = 0.2
_MAX_WORDS = 16
_RADIUS = 1e-4


@dataclass(frozen=True, eq=False, repr=False)
class Lexicon:
    """Words and their unit vectors, (words, width). With a tokenizer, its tokens are the words."""

    words: list[str]
    vectors: Floats
    tokenizer: Tokenizer | None = None

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def rows(self, text: str) -> Ints:
        """The row of each word of the text that has a vector, as written or else in lower case."""
        if self.tokenizer:
            valid = text.encode(errors="ignore").decode()  # tokenizers refuses lone surrogates
            tokens = self.tokenizer.encode(valid, add_special_tokens=False).ids
            # Special tokens, the unknown one among them, have no spelling.
            return np.array([row for row in tokens if self.words[row]], dtype=np.int64)
        found = (self._row_of.get(word, self._row_of.get(word.lower())) for word in split_words(text))
        return np.array([row for row in found if row is not None], dtype=np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class CoSal:
    """Word vectors seen from a context: the mean and covariance of a corpus's words."""

    KIND: ClassVar[str] = "cosal"

    lexicon: Lexicon
    counts: Ints  # (words,): how often the corpus holds each
    mean: Floats  # (width,)
    whitening: Floats  # (width, width): after this map, Euclidean distance is Mahalanobis distance
    saliences: Floats  # (words,): the Mahalanobis distance of each from the mean

    def encode(self, texts: list[str]) -> Floats:
        """(n, width), unit length. A text without a known word gets zeros."""
        return unit(self._sums(texts))

    def _sums(self, texts: list[str]) -> Floats:
        sums = np.zeros((len(texts), len(self.mean)), dtype=np.float32)
        for total, text in zip(sums, texts, strict=True):
            rows, weights = self._weighted_words(text)
            total += weights @ self.lexicon.vectors[rows]
        return sums

    def _weighted_words(self, text: str) -> tuple[Ints, Floats]:
        """The rows of the text's distinct words, and the weight of each in its vector."""
        rows, repeats = np.unique(self.lexicon.rows(text), return_counts=True)
        saliences = self.saliences[rows]
        mean_salience = saliences @ repeats / max(repeats.sum(), 1)
        relative = saliences / (2 * mean_salience or 1)
        weights = 0.5 + (1 / (1 + np.exp(-9.2 * (relative - 0.5))) - 0.5) / 1.275
        return rows, (weights * repeats).astype(np.float32)

    def salience(self, text: str) -> dict[str, float]:
        """Each known word of the text, with its Mahalanobis distance from the context's mean."""
        return {self.lexicon.words[row]: float(self.saliences[row]) for row in self.lexicon.rows(text)}

    def stop_words(self) -> list[str]:
        """The least salient fifth of the corpus's distinct words, least salient first."""
        rows = np.flatnonzero(self.counts)
        ranked = rows[np.argsort(self.saliences[rows], kind="stable")]
        return [self.lexicon.words[row] for row in ranked[: round(_STOP_WORD_SHARE * len(rows))]]

    def cosine(self, a: str, b: str) -> float:
        """The context-aware cosine of two words or texts: their Mahalanobis angle at the mean."""
        left, right = unit((np.stack([self._vector(a), self._vector(b)]) - self.mean) @ self.whitening)
        return float(np.clip(left @ right, -1, 1))

    def subtract(self, meaning: str | ArrayLike, words: str) -> Floats:
        """What is left of a text or vector once `words` are taken out: (width,), unit length or zeros."""
        target, unwanted = self._vector(meaning), self._known_rows(words)
        if isinstance(meaning, str):
            rows, weights = self._weighted_words(meaning)
            weights /= np.linalg.norm(weights @ self.lexicon.vectors[rows])
        else:  # A vector doesn't say what weight its words had, so find its words and fit their weights.
            rows = np.union1d(unwanted, self._unembedded(target, _MAX_WORDS, _RADIUS)).astype(np.int64)
            whitened = self.lexicon.vectors[rows] @ self.whitening
            weights = np.linalg.lstsq(whitened.T, target @ self.whitening)[0]
        rest = target - (weights * np.isin(rows, unwanted)) @ self.lexicon.vectors[rows]
        return unit(rest) if np.linalg.norm(rest) > 1e-4 else np.zeros_like(target)

    def unembed(
        self, meaning: str | ArrayLike, *, max_words: int = _MAX_WORDS, radius: float = _RADIUS
    ) -> list[str]:
        """Words that add up to a text's vector, or to any (width,) vector; the weightiest first.

        The search ends at `max_words`, or within a cosine distance of `radius` from the target.
        """
        return [self.lexicon.words[row] for row in self._unembedded(self._vector(meaning), max_words, radius)]

    def _unembedded(self, vector: Floats, most: int, radius: float) -> list[int]:
        return closest_mix(vector @ self.whitening, self._whitened_words, most=most, radius=radius)

    def summarise(self, sentences: list[str], *, max_sentences: int = 3) -> list[str]:
        """The few sentences that together come closest to the meaning of all, in their own order."""
        if isinstance(sentences, str):
            raise InputError("Pass a list of sentences to summarise, not one string.")
        parts = self._sums(sentences) @ self.whitening
        if not parts.any():
            raise InputError("No word of these sentences has a vector. Train with other word vectors.")
        rows = closest_mix(parts.sum(axis=0), unit(parts), most=max_sentences, radius=_RADIUS)
        return [sentences[row] for row in sorted(rows)]

    @cached_property
    def _whitened_words(self) -> Floats:
        return unit(self.lexicon.vectors @ self.whitening)

    def _known_rows(self, text: str) -> Ints:
        rows = self.lexicon.rows(text)
        if not len(rows):
            raise InputError(f"No word of {text[:60]!r} has a vector. Train with word vectors that cover it.")
        return rows

    def _vector(self, meaning: str | ArrayLike) -> Floats:
        if isinstance(meaning, str):
            self._known_rows(meaning)
            return unit(self._sums([meaning])[0])
        with suppress(TypeError, ValueError):
            vector = np.asarray(meaning, dtype=np.float32)
            if vector.shape == self.mean.shape and np.isfinite(vector).all():
                return unit(vector)
        raise InputError(f"Pass a text, or a vector of {len(self.mean)} finite numbers.")

    def to_saved(self) -> tuple[dict[str, Any], Mapping[str, Any]]:
        tokenizer = self.lexicon.tokenizer and self.lexicon.tokenizer.to_str()
        context = {name: getattr(self, name) for name in ("counts", "mean", "whitening", "saliences")}
        tokens = {"words": self.lexicon.words, "tokenizer": tokenizer}
        return tokens, {"vectors": self.lexicon.vectors, **context}

    @classmethod
    def from_saved(cls, tokens: dict[str, Any], arrays: Mapping[str, Any]) -> Self:
        tokenizer = tokens["tokenizer"] and Tokenizer.from_str(tokens["tokenizer"])
        context = dict(arrays)
        return cls(Lexicon(tokens["words"], context.pop("vectors"), tokenizer), **context)
