"""Holds the word or trigram vectors under training, with their optimiser."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cince_index.arrays import Floats, Ints
from cince_index.encoders.trained.word_trigram import SPLITTERS, Vocabulary

WIDTH = 300
_MAX_VOCABULARY_SIZE = 200_000
_INITIAL_DEVIATION = 0.03

_LEARNING_RATE = 0.001
_ADAM_BETA1 = 0.9
_ADAM_BETA2 = 0.999
_ADAM_EPSILON = 1e-8
_ROWS_PER_UPDATE = 128  # These are few enough to stay in the processor's cache.


class EmbeddingTable:
    """Trains the token vectors of one part, with a sparse Adam that visits only the rows in a batch.

    A text's id is its position in `words_by_text`, which holds the words of every training text.
    """

    def __init__(self, part: str, words_by_text: list[list[str]], rng: np.random.Generator) -> None:
        counts = Counter(_all_tokens(part, words_by_text))
        commonest = [token for token, _ in counts.most_common(_MAX_VOCABULARY_SIZE)]
        self.vocabulary = Vocabulary.from_tokens(commonest)
        self._averaging = _averaging_matrix(part, words_by_text, self.vocabulary)

        shape = (self._averaging.shape[1], WIDTH)
        self._vectors = rng.standard_normal(shape, dtype=np.float32) * _INITIAL_DEVIATION
        self._first_moments = np.zeros(shape, dtype=np.float32)
        self._second_moments = np.zeros(shape, dtype=np.float32)
        self._steps = 0

    def means(self, text_ids: Ints) -> Floats:
        """Return each text's mean token vector, as (len(text_ids), WIDTH)."""
        means: Floats = self._averaging[text_ids] @ self._vectors
        return means

    def step(self, text_ids: Ints, gradients: Floats) -> None:
        """Take one Adam step, given the (len(text_ids), WIDTH) gradients of these texts' means."""
        texts_by_row = self._averaging[text_ids].T.tocsr()
        used_rows = np.flatnonzero(np.diff(texts_by_row.indptr))
        row_gradients = texts_by_row[used_rows] @ gradients

        self._steps += 1
        # This folds Adam's bias corrections into the learning rate.
        rate = _LEARNING_RATE * math.sqrt(1 - _ADAM_BETA2**self._steps) / (1 - _ADAM_BETA1**self._steps)
        for start in range(0, len(used_rows), _ROWS_PER_UPDATE):
            block = slice(start, start + _ROWS_PER_UPDATE)
            self._update(used_rows[block], row_gradients[block], rate)

    def centred_vectors(self) -> Floats:
        """Return the vectors, shifted so that the texts' means lie around zero, as the loss saw them."""
        overall_mean = self._averaging.mean(axis=0) @ self._vectors
        return np.asarray(self._vectors - overall_mean, dtype=np.float32)

    def _update(self, rows: Ints, gradients: Floats, rate: float) -> None:
        first = _ADAM_BETA1 * self._first_moments[rows] + (1 - _ADAM_BETA1) * gradients
        second = _ADAM_BETA2 * self._second_moments[rows] + (1 - _ADAM_BETA2) * gradients * gradients
        self._first_moments[rows] = first
        self._second_moments[rows] = second
        self._vectors[rows] -= rate * first / (np.sqrt(second) + _ADAM_EPSILON)


def _all_tokens(part: str, words_by_text: list[list[str]]) -> Iterator[str]:
    """Yield the tokens of all texts in order. A list of every trigram would take too much memory."""
    for words in words_by_text:
        yield from SPLITTERS[part](words)


def _averaging_matrix(part: str, words_by_text: list[list[str]], vocabulary: Vocabulary) -> sparse.csr_array:
    """Return the sparse (texts, table rows) matrix whose product with the table is each text's mean."""
    token_counts = np.array([len(SPLITTERS[part](words)) for words in words_by_text])
    weights = np.repeat((1 / token_counts).astype(np.float32), token_counts)
    table_rows = np.fromiter((vocabulary[token] for token in _all_tokens(part, words_by_text)), np.int32)
    text_starts = np.concatenate([[0], token_counts.cumsum()])
    shape = (len(words_by_text), len(vocabulary) + Vocabulary.SPARE_ROWS)
    return sparse.csr_array((weights, table_rows, text_starts), shape)
