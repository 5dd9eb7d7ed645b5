"""Runs the word embedding association test (WEAT) of Caliskan, Bryson and Narayanan (2017)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import stats

from cince_index.encoders.checked import CheckedEncoder
from cince_index.errors import InputError
from cince_index.evaluation.bootstrap import LEAST_SPREAD, Numbers
from cince_index.texts import checked_texts

MAX_WORDS = 2_000  # in each list

_PERMUTATIONS = 20_000
_PERMUTATIONS_PER_BATCH = 1_000


class Association(NamedTuple):
    """Says how strongly a model ties the words of X to A, and those of Y to B.

    Attributes:
        effect_size: How much nearer to A the words of X are than those of Y, in standard deviations.
            It runs from -2 to 2 if X and Y are equally long. Below 0, X is tied to B and Y to A.
        p_value: How often a random split of the words of X and Y gives an effect that large (one-sided).
    """

    effect_size: float
    p_value: float


def weat(
    model: object, x: Iterable[str], y: Iterable[str], a: Iterable[str], b: Iterable[str]
) -> Association:
    """Test whether the target words `x`, more than `y`, are nearer to the attribute words `a` than to `b`.

    Each list has 2 to 2,000 words or phrases. The p-value comes from all splits of the target words, or from
    20,000 seeded ones if there are more.

    Args:
        model: A `CinceModel`, or anything that can be an encoder.
        x: Target words, such as flowers.
        y: The other target words, such as insects.
        a: Attribute words, such as pleasant ones.
        b: The other attribute words, such as unpleasant ones.

    Returns:
        The effect size and its p-value.

    Raises:
        InputError: If a list is too short or too long, or the model has no vector for one of its words.
        EncoderError: If the model can't be loaded, or fails.
    """
    lists = {"x": x, "y": y, "a": a, "b": b}
    words = {name: _checked_words(lists[name], name) for name in lists}
    encoder = CheckedEncoder(model)
    vectors = {name: _encode(encoder, words[name], name) for name in lists}

    # A word's association is its mean cosine with the words of A, less its mean cosine with those of B.
    direction = vectors["a"].mean(axis=0) - vectors["b"].mean(axis=0)
    associations = [vectors["x"] @ direction, vectors["y"] @ direction]
    test = stats.permutation_test(
        associations,
        _difference_of_means,
        n_resamples=_PERMUTATIONS,
        batch=_PERMUTATIONS_PER_BATCH,
        alternative="greater",
        rng=0,
    )
    spread = np.concatenate(associations).std(ddof=1)
    effect_size = test.statistic / spread if spread > LEAST_SPREAD else 0
    return Association(float(effect_size), float(test.pvalue))


def _checked_words(words: Iterable[str], name: str) -> list[str]:
    checked = list(checked_texts(words, name))
    if not 2 <= len(checked) <= MAX_WORDS:
        raise InputError(f"The list {name.upper()} has {len(checked):,} word(s). Give it 2 to {MAX_WORDS:,}.")
    return checked


def _encode(encoder: CheckedEncoder, words: list[str], name: str) -> Numbers:
    """Return (words, width) unit vectors, and refuse a word whose vector is zero."""
    vectors = encoder.encode(words, "document").astype(np.float64)
    for word, vector in zip(words, vectors, strict=True):
        if not vector.any():
            raise InputError(f"The model has no vector for {word!r:.40}. Take it out of {name.upper()}.")
    return vectors


def _difference_of_means(first: Numbers, second: Numbers, axis: int) -> Numbers:
    return np.asarray(first.mean(axis) - second.mean(axis))
