"""Describes a transformer encoder in terms that all the families share."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cince_index.arrays import Floats, Ints


class Linear(NamedTuple):
    name: str
    weight: Floats  # (inputs, outputs)
    bias: Floats


class Norm(NamedTuple):
    scale: Floats
    bias: Floats
    epsilon: float


class Dense(NamedTuple):
    linear: Linear
    activation: str


class Normalize:
    """Scales a vector to unit length."""


HeadStep = Dense | Norm | Normalize


@dataclass(frozen=True, kw_only=True)
class Layer:
    """Holds self-attention and a feed-forward block. Each is added to the stream that passes through."""

    attention_in: Linear  # The queries, keys and values, side by side.
    attention_out: Linear
    attention_norm: Norm | None
    expand: Linear  # In a gated block, the gates make up the second half of its outputs.
    contract: Linear
    feed_forward_norm: Norm
    rotary_base: float | None = None  # The theta of rotary positions.
    reach: int | None = None  # How many tokens to each side a token attends to. None means all.
    # (heads, buckets, head width) each: DeBERTa's query and key for each of the body's `offset_buckets`.
    offset_queries: Floats | None = None
    offset_keys: Floats | None = None

    @property
    def is_gated(self) -> bool:
        return len(self.expand.bias) != len(self.contract.weight)

    @property
    def linears(self) -> list[Linear]:
        return [self.attention_in, self.attention_out, self.expand, self.contract]


@dataclass(frozen=True, kw_only=True)
class Body:
    """Maps tokens to one vector each."""

    words: np.ndarray  # (vocabulary, width)
    positions: np.ndarray | None = None  # (max_tokens, width)
    token_types: np.ndarray | None = None  # (types, width)
    embedding_norm: Norm
    layers: list[Layer]
    heads: int
    activation: str
    max_tokens: int
    # Without it, a norm follows each block. With it, a norm precedes each block, and this one ends the body.
    final_norm: Norm | None = None
    # (heads, 2 * max_tokens - 1): what to add to an attention score, by the key's offset from the query.
    distance_bias: Floats | None = None
    offset_buckets: Ints | None = None  # (2 * max_tokens - 1,): by the query's offset from the key.


@dataclass(frozen=True)
class Network:
    """Maps a text's tokens to one vector: the body's vectors are pooled, and then pass through the head."""

    body: Body
    pooling: list[str]  # Modes as sentence-transformers names them. Their results stand side by side.
    head: list[HeadStep]
    pools_prompt: bool = True
