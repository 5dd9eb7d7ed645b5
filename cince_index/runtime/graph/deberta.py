"""Reads DeBERTa-v3, which is BERT with relative positions in its attention (arXiv 2006.03654)."""

from dataclasses import dataclass, replace

import numpy as np

from cince_index.arrays import Floats, Ints
from cince_index.runtime.graph.bert import BertFamily
from cince_index.runtime.graph.checkpoint import Checkpoint, Settings, require
from cince_index.runtime.graph.network import Body, Layer, Norm
from cince_index.runtime.refusal import UnsupportedModelError

# Without these settings, transformers builds the attention of older DeBERTa models.
_VERSION_3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
}


@dataclass(frozen=True, kw_only=True)
class DebertaFamily(BertFamily):
    def body(self, config: Settings, weights: Checkpoint) -> Body:
        _require_version_3(config)
        epsilon = config.get("layer_norm_eps", 1e-7)
        heads = config[self.head_count_key]
        max_tokens = config["max_position_embeddings"]
        offsets = _normed(weights.table("encoder.rel_embeddings"), weights.norm("encoder.LayerNorm", epsilon))
        layers = [self._layer(weights, number, epsilon) for number in range(config[self.layer_count_key])]
        return Body(
            words=weights.table("embeddings.word_embeddings"),
            embedding_norm=weights.norm("embeddings.LayerNorm", epsilon),
            layers=[_with_offsets(layer, offsets, heads) for layer in layers],
            heads=heads,
            activation=config[self.activation_key],
            max_tokens=max_tokens,
            offset_buckets=_offset_buckets(config["position_buckets"], max_tokens),
        )


DEBERTA = DebertaFamily(
    prefix="deberta.",
    attention_in=("attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"),
    classifier_activation="gelu",
)


def _require_version_3(config: Settings) -> None:
    require(config, {"max_relative_positions": -1, "pooler_hidden_act": "gelu", "type_vocab_size": 0})
    kinds = config.get("pos_att_type") or []
    has_both_kinds = "c2p" in kinds and "p2c" in kinds
    has_buckets = config.get("position_buckets", -1) > 0
    if not (has_both_kinds and has_buckets and _VERSION_3.items() <= config.items()):
        raise UnsupportedModelError("its attention is not that of DeBERTa-v3")


def _normed(table: np.ndarray, norm: Norm) -> Floats:
    rows = table.astype(np.float32)
    centred = rows - rows.mean(axis=1, keepdims=True)
    deviations = np.sqrt(rows.var(axis=1, keepdims=True) + norm.epsilon)
    return np.asarray(centred / deviations * norm.scale + norm.bias, np.float32)


def _with_offsets(layer: Layer, offsets: Floats, heads: int) -> Layer:
    """Project the offsets' embeddings now, as they are the same for every text."""
    projected = offsets @ layer.attention_in.weight + layer.attention_in.bias
    queries, keys, _values = projected.reshape(len(offsets), 3, heads, -1).transpose(1, 2, 0, 3)
    return replace(layer, offset_queries=queries, offset_keys=keys)


def _offset_buckets(per_side: int, max_tokens: int) -> Ints:
    """Near offsets have a bucket each, and far ones share buckets on a logarithmic scale."""
    offsets = np.arange(1 - max_tokens, max_tokens)
    distances = np.abs(offsets)
    near = per_side // 2
    growth = np.log(np.maximum(distances, near) / near) / np.log((max_tokens - 1) / near)
    far_buckets = near + np.ceil(growth * (near - 1)).astype(np.int64)
    buckets = np.sign(offsets) * np.where(distances <= near, distances, far_buckets)
    return np.asarray(np.clip(buckets + per_side, 0, 2 * per_side - 1), np.int64)
