"""Fits CoSal's context: the mean and covariance of a corpus's word vectors."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.encoders.trained.cosal import CoSal
from cince_index.encoders.trained.folder import save_trained
from cince_index.encoders.trained.lexicon import Lexicon
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.progress import report
from cince_index.training.checks import training_texts
from cince_index.training.output import output_folder
from cince_index.training.word_vectors import load_lexicon

_ROWS_AT_ONCE = 16_384
# Whitening divides by the variances' roots, so they get a floor: a share of their mean, and a tiny constant.
_MIN_RELATIVE_VARIANCE = 1e-4
_MIN_VARIANCE = 1e-12


def train_cosal(texts: Iterable[str], out: PathLike, *, vectors: PathLike, overwrite: bool = False) -> Path:
    """Make an encoder that weighs existing word vectors by their salience in your texts.

    Nothing in this is random.

    Args:
        texts: The context, against which words count as usual or unusual. Ten sentences can be enough.
        out: The folder to write. It appears whole or not at all, and holds a copy of all the word vectors.
        vectors: A GloVe or fastText text file, or the Hugging Face name or the folder of a transformer, whose
            input embeddings are then used.
        overwrite: Whether to replace an encoder that is already in `out`. No other folder is ever replaced.

    Returns:
        The path `out`.

    Raises:
        InputError: If there are no texts, the vectors' file is malformed, fewer than two of the texts' words
            have a vector, or `out` is taken.
        EncoderError: If the transformer can't be loaded.
        StorageError: If `out` can't be written.
    """
    texts = training_texts(texts)
    with output_folder(out, overwrite=overwrite) as draft:
        model = _fit(texts, load_lexicon(vectors))
        save_trained(model, draft)
    return Path(out)


def _fit(texts: list[str], lexicon: Lexicon) -> CoSal:
    counts = _count_words(texts, lexicon)
    seen_rows = np.flatnonzero(counts)
    if len(seen_rows) < 2:
        raise InputError("Fewer than two words of the texts have a vector. Pass vectors for their language.")

    mean, corpus_covariance = _mean_and_covariance(lexicon.vectors[seen_rows], counts[seen_rows])
    _, lexicon_covariance = _mean_and_covariance(lexicon.vectors, np.ones_like(counts))
    # A few sentences can't fix a covariance, so shrink it towards that of the whole lexicon.
    width = len(mean)
    corpus_weight = len(seen_rows) / (len(seen_rows) + width)
    covariance = corpus_weight * corpus_covariance + (1 - corpus_weight) * lexicon_covariance

    whitening = _whitening_matrix(covariance)
    saliences = _mahalanobis_distances(lexicon.vectors, mean, whitening)
    return CoSal(lexicon, counts, mean, whitening, saliences)


def _count_words(texts: list[str], lexicon: Lexicon) -> Ints:
    """Return how often the texts hold each word of the lexicon."""
    counts = np.zeros(len(lexicon.vectors), dtype=np.int64)
    for done, text in enumerate(texts, 1):
        np.add.at(counts, lexicon.rows(text), 1)
        report("Counting words", done, len(texts))
    return counts


def _mean_and_covariance(vectors: Floats, counts: Ints) -> tuple[Floats, NDArray[np.float64]]:
    """Return the (width,) mean and (width, width) covariance of vectors that occur `counts` times."""
    frequencies = (counts / counts.sum()).astype(np.float32)
    mean = frequencies @ vectors
    covariance = np.zeros((len(mean), len(mean)))
    for rows in _blocks(len(vectors)):
        centred = vectors[rows] - mean
        covariance += (centred.T * frequencies[rows]) @ centred
    return mean, covariance


def _whitening_matrix(covariance: NDArray[np.float64]) -> Floats:
    """Return the matrix that gives vectors of this covariance the identity as theirs."""
    variances, axes = np.linalg.eigh(covariance)
    floor = _MIN_RELATIVE_VARIANCE * variances.mean() + _MIN_VARIANCE
    deviations = np.sqrt(np.maximum(variances, floor))
    return np.asarray(axes / deviations, dtype=np.float32)


def _mahalanobis_distances(vectors: Floats, mean: Floats, whitening: Floats) -> Floats:
    distances = []
    for rows in _blocks(len(vectors)):
        whitened = (vectors[rows] - mean) @ whitening
        distances.append(np.linalg.norm(whitened, axis=1))
    return np.concatenate(distances)


def _blocks(row_count: int) -> Iterator[slice]:
    """Yield slices that cover the rows, so that a large lexicon is never copied whole."""
    for start in range(0, row_count, _ROWS_AT_ONCE):
        yield slice(start, start + _ROWS_AT_ONCE)
