"""Names models and data sets for mteb, whose cache takes equal names to mean equal results."""

import json
from typing import Any

import xxhash
from mteb.models import ModelMeta
from mteb.models.model_meta import ScoringFunction

from cince_index import EncoderSet, __version__


def digest(values: object) -> str:
    """Return a short hash of JSON values that is the same in every process."""
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True).encode())


def model_meta(name: str, encoders: EncoderSet, settings: dict[str, Any], *, dim: int | None) -> ModelMeta:
    """Describe a model under a revision that changes with its encoders, their runtimes and its `settings`.

    `dim` is the width of the vectors that mteb gets, or None if it gets only rankings.
    """
    runtimes = [encoder.runtime for encoder in encoders.dense]
    prompts = [(encoder.identity or {}).get("query_prompt") for encoder in encoders.dense]
    fields = {
        "name": f"cince-index/{name}",
        "revision": f"{__version__}-{digest([encoders.record, runtimes, settings])}",
        "embed_dim": dim,
        "framework": ["NumPy"],
        "model_type": ["hybrid" if encoders.keywords else "dense"],
        "similarity_fn_name": ScoringFunction.COSINE if dim else ScoringFunction.CUSTOM,
        "use_instructions": any(prompts),
    }
    if dim is None:
        fields["output_dtypes"] = None
    return ModelMeta.create_empty(fields)
