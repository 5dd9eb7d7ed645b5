"""Presets, and the encoder that a spec string stands for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cince_index.encoders.protocol import SpecEncoder
from cince_index.encoders.transformer import TransformerEncoder
from cince_index.errors import InputError

KEYWORDS = "keywords"
_MINILM, _E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
_DISTILUSE = "sentence-transformers/distiluse-base-multilingual-cased-v2"

PRESETS = {
    "default": [_MINILM, _E5, KEYWORDS],
    "fast": [_MINILM, KEYWORDS],
    "multilingual": ["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", _DISTILUSE, KEYWORDS],
    "paper": [_DISTILUSE, "use", "laser"],
}

Encoders = str | Iterable[Any]  # A preset's name, or specs and encoder objects.


def expand(encoders: Encoders) -> list[Any]:
    """The encoders as a flat list of spec strings and objects, with each preset replaced by its members."""
    is_one = isinstance(encoders, str) or hasattr(encoders, "encode") or hasattr(encoders, "embed_query")
    listed = list(encoders) if isinstance(encoders, Iterable) and not is_one else [encoders]
    listed = [os.path.abspath(item) if isinstance(item, os.PathLike) else item for item in listed]  # noqa: PTH100
    if not listed or any(isinstance(item, str) and not item.strip() for item in listed):
        raise InputError(f"Name at least one encoder, or a preset: {', '.join(PRESETS)}.")
    return [
        member
        for item in listed
        for member in (PRESETS.get(item, [item]) if isinstance(item, str) else [item])
    ]


def load_encoder(spec: str, *, device: str | None = None, like: dict[str, str] | None = None) -> SpecEncoder:
    """`like` is the identity that a saved model recorded: its prompts and its revision are used again."""
    kind, _, source = spec.partition(":")
    if kind == "use":
        from cince_index.encoders.paper.use import UseEncoder

        return UseEncoder(source or None)
    if kind == "laser":
        from cince_index.encoders.paper.laser import LaserEncoder

        return LaserEncoder(source or None, device=device)
    if (Path(spec).expanduser() / "cince_encoder.json").is_file():
        from cince_index.encoders.trained.folder import load_trained

        return load_trained(Path(spec).expanduser())
    like = like or {}
    options: dict[str, Any] = {name: like.get(name) for name in ("query_prompt", "document_prompt")}
    encoder = TransformerEncoder(spec, device=device, **options)
    if "revision" in like and encoder.identity["digest"] != like["digest"]:
        return TransformerEncoder(spec, device=device, revision=like["revision"], **options)
    return encoder
