"""The fit on general English that ships with the package. scripts/fit_general.py makes its files."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.keywords.sketch import Sketch
from cince_index.model.combiner import Moments
from cince_index.model.manifest import FILE, Saved

FOLDER = Path(__file__).parent
COVARIANCE = FOLDER / "covariance.safetensors"


@cache
def _general() -> Saved:
    return Saved.from_bytes((FOLDER / FILE).read_bytes(), str(FOLDER))


def priors(encoders: EncoderSet) -> tuple[Moments | None, Sketch | None]:
    """What a fit on few texts leans on: word frequencies, and moments for the general fit's encoders."""
    general = _general()
    combiner, sketch = general.fusion.combiner, general.fusion.sketch
    assert combiner
    spans = np.split(np.arange(combiner.widths.sum()), np.cumsum(combiner.widths)[:-1])
    known = {_key(one["identity"]): span for one, span in zip(general.encoders["dense"], spans, strict=True)}
    keys = [_key(encoder.identity or {}) for encoder in encoders.dense]
    if not keys or not all(key in known for key in keys):
        return None, sketch
    columns = np.concatenate([known[key] for key in keys])
    factor = safetensors.numpy.load_file(COVARIANCE)["factor"][columns].astype(np.float32)
    return Moments(combiner.mean[columns], combiner.query_mean[columns], factor @ factor.T), sketch


def _key(identity: dict[str, str]) -> tuple[str | None, ...]:
    return tuple(identity.get(name) for name in ("digest", "query_prompt", "document_prompt"))
