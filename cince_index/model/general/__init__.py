"""Holds the fit on general English that ships with the package. scripts/fit_general.py makes its files."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.keywords.sketch import Sketch
from cince_index.model.manifest import FILE, SavedModel
from cince_index.model.moments import Moments
from cince_index.model.views import view_columns

FOLDER = Path(__file__).parent
COVARIANCE = FOLDER / "covariance.safetensors"


def prior_sketch() -> Sketch | None:
    """Return the general word frequencies, which a fit on few texts is shrunk towards."""
    return _general().fusion.sketch


def prior_moments(encoders: EncoderSet) -> Moments | None:
    """Return the general means and covariance, if the general fit has all of these encoders."""
    combiner = _general().fusion.combiner
    assert combiner
    general_keys = [_key(encoder["identity"]) for encoder in _general().encoders["dense"]]
    columns_by_key = dict(zip(general_keys, view_columns(combiner.widths), strict=True))
    keys = [_key(encoder.identity or {}) for encoder in encoders.dense]
    if not keys or not all(key in columns_by_key for key in keys):
        return None
    columns = np.concatenate([columns_by_key[key] for key in keys])
    cholesky = safetensors.numpy.load_file(COVARIANCE)["factor"][columns].astype(np.float32)
    return Moments(combiner.mean[columns], combiner.query_mean[columns], cholesky @ cholesky.T)


@cache
def _general() -> SavedModel:
    return SavedModel.from_bytes((FOLDER / FILE).read_bytes(), str(FOLDER))


def _key(identity: dict[str, str]) -> tuple[str | None, ...]:
    return tuple(identity.get(name) for name in ("digest", "query_prompt", "document_prompt"))
