"""Fit CoSal: the mean and covariance of a corpus's word vectors."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats, Ints
from cince_index.encoders.trained.cosal import CoSal, Lexicon
from cince_index.encoders.trained.folder import save_trained
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.progress import report
from cince_index.training.checks import training_texts
from cince_index.training.output import output_folder
from cince_index.training.word_vectors import load_lexicon

_ROWS_AT_ONCE = 16_384


def train_cosal(texts: Iterable[str], out: PathLike, *, vectors: PathLike, overwrite: bool = False) -> Path:
    """Take the texts as the context, and write the encoder to the folder `out`. Nothing in it is random.

    `vectors` is a GloVe or fastText text file, or the hub name or folder of a transformer.
    """
    texts = training_texts(texts)
    with output_folder(out, overwrite=overwrite) as draft:
        save_trained(_fit(texts, load_lexicon(vectors)), draft)
    return Path(out)


def _fit(texts: list[str], lexicon: Lexicon) -> CoSal:
    n_words, width = lexicon.vectors.shape
    counts = np.zeros(n_words, dtype=np.int64)
    for done, text in enumerate(texts, 1):
        np.add.at(counts, lexicon.rows(text), 1)
        report("Counting words", done, len(texts))
    seen = np.flatnonzero(counts)
    if len(seen) < 2:
        raise InputError("Fewer than two words of the texts have a vector. Pass vectors for their language.")

    mean, own = _moments(lexicon.vectors[seen], counts[seen])
    _, general = _moments(lexicon.vectors, np.ones_like(counts))
    # A few sentences can't fix a covariance, so shrink it towards that of the whole lexicon.
    trust = len(seen) / (len(seen) + width)
    covariance = trust * own + (1 - trust) * general
    variances, axes = np.linalg.eigh(covariance)
    whitening = (axes / np.sqrt(np.maximum(variances, 1e-4 * variances.mean() + 1e-12))).astype(np.float32)
    distances = [
        np.linalg.norm((lexicon.vectors[rows] - mean) @ whitening, axis=1) for rows in _blocks(n_words)
    ]
    return CoSal(lexicon, counts, mean, whitening, np.concatenate(distances))


def _moments(vectors: Floats, counts: Ints) -> tuple[Floats, NDArray[np.float64]]:
    """The mean and covariance of rows that occur `counts` times."""
    shares = (counts / counts.sum()).astype(np.float32)
    mean = shares @ vectors
    covariance = np.zeros((len(mean), len(mean)))
    for rows in _blocks(len(vectors)):
        centred = vectors[rows] - mean
        covariance += (centred.T * shares[rows]) @ centred
    return mean, covariance


def _blocks(n_rows: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, n_rows, _ROWS_AT_ONCE))
