"""Reads a model's folder as a `Network`, the way that sentence-transformers and transformers would."""

from dataclasses import replace
from pathlib import Path

from cince_index.runtime.graph import bert
from cince_index.runtime.graph.checkpoint import (
    Checkpoint,
    Settings,
    read_settings,
    require,
    require_only,
    sentence_settings,
)
from cince_index.runtime.graph.deberta import DEBERTA
from cince_index.runtime.graph.modernbert import MODERNBERT, ModernBertFamily
from cince_index.runtime.graph.network import Body, Dense, HeadStep, Network, Normalize
from cince_index.runtime.refusal import UnsupportedModelError

Family = bert.BertFamily | ModernBertFamily

_FAMILIES: dict[str, Family] = {
    "bert": bert.BERT,
    "roberta": bert.ROBERTA,
    "xlm-roberta": bert.ROBERTA,
    "distilbert": bert.DISTILBERT,
    "mpnet": bert.MPNET,
    "modernbert": MODERNBERT,
}
# An encoder's graph may skim, which would upset DeBERTa's offsets.
_CLASSIFIER_FAMILIES: dict[str, Family] = {**_FAMILIES, "deberta-v2": DEBERTA}
_PLAIN_ENCODER = {
    "is_decoder": False,
    "is_causal": False,
    "add_cross_attention": False,
    "pruned_heads": {},
    "auto_map": None,
    "quantization_config": None,
}
# Heads for other tasks, and buffers that older releases of transformers saved.
_UNUSED_WEIGHTS = (
    *("pooler.", "cls.", "lm_head.", "vocab_", "head.", "decoder.", "classifier.", "pre_classifier."),
    *("embeddings.position_ids", "embeddings.token_type_ids"),
)
_PLAIN_TRANSFORMER = {
    "transformer_task": "feature-extraction",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "module_output_name": "token_embeddings",
    "model_args": {},
    "processing_kwargs": {},
}
_ON_THE_POOLED_VECTOR = {
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
    "use_residual": False,
}
_POOLING_FLAGS = {  # In the order in which their results are joined.
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_POOLING_KEYS = {"pooling_mode", "include_prompt", "embedding_dimension", "word_embedding_dimension"}


def body_folder(folder: Path) -> Path:
    """Return the folder that holds the transformer and its tokenizer."""
    modules = read_settings(folder / "modules.json")
    return folder / modules[0]["path"] if modules else folder


def read_encoder(folder: Path, pooling: str) -> Network:
    """Read an embedding model. `pooling` is "cls" for the first token, or "own" for what it declares."""
    require(read_settings(folder / "config_sentence_transformers.json"), {"truncate_dim": None})
    modules = read_settings(folder / "modules.json")
    if not modules:
        return Network(_sentence_body(folder), ["cls" if pooling == "cls" else "mean"], [])

    kinds = [_module_kind(module["type"]) for module in modules]
    folders = [folder / module["path"] for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"]:
        raise UnsupportedModelError(f"its modules are {', '.join(kinds)}")
    pooler = read_settings(folders[1] / "config.json")
    head = [_head_step(kind, place) for kind, place in zip(kinds[2:], folders[2:], strict=True)]
    pools_prompt = pooler.get("include_prompt", True)
    return Network(_sentence_body(folders[0]), _pooling_modes(pooler), head, pools_prompt)


def read_classifier(folder: Path) -> Network:
    """Read a model for sequence classification, such as a cross-encoder. Its head gives logits."""
    config, family, weights = _open(folder, _CLASSIFIER_FAMILIES)
    body = family.body(config, weights)
    pooling, head = family.classifier(config, weights)
    weights.require_all_used(_UNUSED_WEIGHTS)
    return Network(_within_tokenizer_limit(body, folder), [pooling], head)


def _open(folder: Path, families: dict[str, Family]) -> tuple[Settings, Family, Checkpoint]:
    config = read_settings(folder / "config.json")
    family = families.get(config.get("model_type"))
    if family is None:
        raise UnsupportedModelError(f"its architecture is {config.get('model_type')}")
    require(config, _PLAIN_ENCODER)
    return config, family, Checkpoint(folder, family.prefix)


def _sentence_body(folder: Path) -> Body:
    settings = sentence_settings(folder)
    require_only(settings, {"max_seq_length", "do_lower_case", "unpad_inputs"}, _PLAIN_TRANSFORMER)
    config, family, weights = _open(folder, _FAMILIES)
    body = family.body(config, weights)
    weights.require_all_used(_UNUSED_WEIGHTS)
    if settings.get("max_seq_length"):
        return replace(body, max_tokens=min(body.max_tokens, settings["max_seq_length"]))
    return _within_tokenizer_limit(body, folder)


def _within_tokenizer_limit(body: Body, folder: Path) -> Body:
    limit = read_settings(folder / "tokenizer_config.json").get("model_max_length") or body.max_tokens
    return replace(body, max_tokens=int(min(body.max_tokens, limit)))


def _module_kind(class_path: str) -> str:
    """Return the name of one of sentence-transformers' own classes, or the whole path of any other."""
    return class_path.rpartition(".")[2] if class_path.startswith("sentence_transformers.") else class_path


def _pooling_modes(settings: Settings) -> list[str]:
    require_only(settings, _POOLING_KEYS | _POOLING_FLAGS.keys(), {})
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if settings.get(flag)]
    modes = settings.get("pooling_mode") or flagged or "mean"
    return [modes] if isinstance(modes, str) else list(modes)


def _head_step(kind: str, folder: Path) -> HeadStep:
    settings = read_settings(folder / "config.json")
    if kind == "Normalize":
        require_only(settings, set(), _ON_THE_POOLED_VECTOR)
        return Normalize()
    if kind != "Dense":
        raise UnsupportedModelError(f"it has a {kind} module")
    known = {"in_features", "out_features", "bias", "activation_function"}
    require_only(settings, known, _ON_THE_POOLED_VECTOR)
    activation = settings["activation_function"]
    if activation.startswith("torch.nn."):
        activation = activation.rpartition(".")[2].lower()
    weights = Checkpoint(folder)
    linear = weights.linear("linear")
    weights.require_all_used()
    return Dense(linear, activation)
