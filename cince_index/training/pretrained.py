"""Loads the transformers that training starts from."""

from typing import Any

from transformers import AutoModel, AutoTokenizer

from cince_index.errors import EncoderError
from cince_index.files import PathLike
from cince_index.progress import report
from cince_index.runtime.hub import first_line
from cince_index.runtime.quiet import no_progress_bars, no_warnings


def pretrained_tokenizer(name: PathLike) -> Any:
    """Return the tokenizer of a Hugging Face name or a folder."""
    return _from_pretrained(AutoTokenizer, name)


def pretrained_model(
    name: PathLike, auto_class: Any = AutoModel, *, advice: str = "Pass a whole model."
) -> Any:
    """Return the model of a Hugging Face name or a folder, in float32.

    transformers would fill any missing weights with random ones, so such a model is refused with `advice`.
    """
    model, loading_info = _from_pretrained(auto_class, name, dtype="float32", output_loading_info=True)
    # Masked language models are saved without the pooler, which training doesn't use.
    missing = [key for key in loading_info["missing_keys"] if not key.startswith("pooler.")]
    if missing:
        raise EncoderError(f"{name} has no trained weights for {min(missing)}. {advice}")
    return model


def _from_pretrained(auto_class: Any, name: PathLike, **options: Any) -> Any:
    report(f"Loading {name}", 0)
    try:
        with no_warnings(), no_progress_bars():
            return auto_class.from_pretrained(str(name), **options)
    except Exception as error:  # The hub client, tokenizers and safetensors share no narrower base.
        raise EncoderError(
            f"Can't load the model {name} ({first_line(error)}). Check the name or path, and your connection."
        ) from error
