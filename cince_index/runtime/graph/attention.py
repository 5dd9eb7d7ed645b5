"""Writes self-attention over one text, which has no padding to mask."""

from functools import cached_property

import numpy as np

from cince_index.arrays import Floats
from cince_index.runtime.graph.network import Body, Layer
from cince_index.runtime.graph.writer import GraphWriter, Value

_MASKED = np.array(-1e30, np.float32)
_UNMASKED = np.array(0, np.float32)


class Attention:
    """Holds what all layers share: the tables and masks that depend only on the number of tokens."""

    def __init__(self, graph: GraphWriter, body: Body, token_count: Value) -> None:
        self._graph = graph
        self._body = body
        self._token_count = token_count
        self._rotary_tables: dict[float, list[Value]] = {}
        self._blocks: dict[int, tuple[Value, Value, Value]] = {}

    def attend(self, layer: Layer, queries: Value, keys: Value, values: Value, *, first_only: bool) -> Value:
        """Mix (1, tokens, width) values. With `first_only`, return just the first token's row."""
        if layer.rotary_base:
            queries = self._rotated(queries, layer.rotary_base)
            keys = self._rotated(keys, layer.rotary_base)
        if layer.reach:
            mixed = self._attend_nearby(queries, keys, values, layer.reach)
        elif self._body.offset_buckets is not None:
            mixed = self._attend_with_offsets(layer, queries, keys, values)
        elif self._body.distance_bias is not None:
            mixed = self._multi_head(queries, keys, values, self._distance_bias)
        else:
            return self._multi_head(first_row(self._graph, queries) if first_only else queries, keys, values)
        return first_row(self._graph, mixed) if first_only else mixed

    def _multi_head(self, queries: Value, keys: Value, values: Value, bias: Value = "") -> Value:
        operands = [queries, keys, values, "", "", bias]
        return self._graph.contrib_op("MultiHeadAttention", *operands, num_heads=self._body.heads)

    def _rotated(self, vectors: Value, base: float) -> Value:
        if base not in self._rotary_tables:
            head_width = self._body.words.shape[1] // self._body.heads
            frequencies = base ** (-np.arange(0, head_width, 2) / head_width)
            angles = np.outer(np.arange(self._body.max_tokens), frequencies)
            tables = [np.cos(angles), np.sin(angles)]
            self._rotary_tables[base] = [self._graph.constant(table.astype(np.float32)) for table in tables]
        first_position = [0]
        return self._graph.contrib_op("RotaryEmbedding", vectors, first_position, *self._rotary_tables[base])

    @cached_property
    def _distance_bias(self) -> Value:
        """Return (1, heads, tokens, tokens) biases."""
        op = self._graph.op
        table = self._body.distance_bias
        assert table is not None
        positions = op("Range", 0, self._token_count, 1)
        offsets = op("Sub", positions, op("Unsqueeze", positions, [1]))
        return op("Gather", table[None], op("Add", offsets, table.shape[1] // 2), axis=2)

    def _attend_with_offsets(self, layer: Layer, queries: Value, keys: Value, values: Value) -> Value:
        """Add DeBERTa's two further scores: a query's for the key's offset, and the reverse."""
        assert layer.offset_keys is not None and layer.offset_queries is not None
        graph = self._graph
        heads, _, head_width = layer.offset_keys.shape
        scale = (3 * head_width) ** -0.5
        ascending, descending = self._offset_buckets

        def scores(vectors: Value, table: Floats, buckets: Value) -> Value:
            by_head = graph.op("Reshape", vectors, [-1, heads, head_width])
            by_head = graph.op("Transpose", by_head, perm=[1, 0, 2])
            offsets = graph.op("Gather", table, buckets, axis=1)
            return self._skewed(graph.contrib_op("FusedMatMul", by_head, offsets, transB=1, alpha=scale))

        of_queries = scores(queries, layer.offset_keys, descending)
        of_keys = graph.op("Transpose", scores(keys, layer.offset_queries, ascending), perm=[0, 1, 3, 2])
        operands = [queries, keys, values, "", "", graph.op("Add", of_queries, of_keys)]
        return graph.contrib_op("MultiHeadAttention", *operands, num_heads=heads, scale=scale)

    @cached_property
    def _offset_buckets(self) -> tuple[Value, Value]:
        """Return the buckets of this text's 2 * tokens - 1 offsets, in ascending and descending order."""
        op = self._graph.op
        table = self._body.offset_buckets
        assert table is not None
        middle = len(table) // 2
        offsets = op("Range", op("Sub", 1, self._token_count), self._token_count, 1)
        return op("Gather", table, op("Add", middle, offsets)), op(
            "Gather", table, op("Sub", middle, offsets)
        )

    def _skewed(self, by_offset: Value) -> Value:
        """Turn (heads, tokens, offsets) scores into (1, heads, tokens, tokens) ones.

        Each row's wanted columns begin one earlier, so they line up if the rows are read one shorter.
        """
        op = self._graph.op
        start, shape, count = self._skew_layout
        flat = op("Reshape", by_offset, [self._body.heads, -1])
        rows = op("Reshape", op("Slice", flat, start, [-1], [1]), shape)
        return op("Slice", rows, [0], count, [3])

    @cached_property
    def _skew_layout(self) -> tuple[Value, Value, Value]:
        op = self._graph.op
        count = op("Unsqueeze", self._token_count, [0])
        return op("Sub", count, 1), op("Concat", [1, self._body.heads], count, [-1], axis=0), count

    def _attend_nearby(self, queries: Value, keys: Value, values: Value, reach: int) -> Value:
        """Attend block by block, so that time and memory grow with the tokens and not with their square."""
        op = self._graph.op
        if reach not in self._blocks:
            self._blocks[reach] = self._block_layout(reach)
        query_positions, key_positions, mask = self._blocks[reach]

        def blocks(vectors: Value, positions: Value) -> Value:
            return op("Gather", op("Squeeze", vectors, [0]), positions)

        mixed = self._multi_head(
            blocks(queries, query_positions), blocks(keys, key_positions), blocks(values, key_positions), mask
        )
        rows = op("Reshape", mixed, [1, -1, self._body.words.shape[1]])
        return op("Slice", rows, [0], op("Unsqueeze", self._token_count, [0]), [1])

    def _block_layout(self, reach: int) -> tuple[Value, Value, Value]:
        """Return the positions of each block's queries, those of its keys, and the mask between the two."""
        op = self._graph.op
        count = self._token_count
        query_count = op("Min", count, reach)
        key_count = op("Min", count, 3 * reach)
        query_starts = op("Unsqueeze", op("Range", 0, count, reach), [1])
        key_starts = op("Clip", op("Sub", query_starts, reach), 0, op("Sub", count, key_count))
        # The last block is filled up with repeats of the last token.
        queries = op("Min", op("Add", query_starts, op("Range", 0, query_count, 1)), op("Sub", count, 1))
        keys = op("Add", key_starts, op("Range", 0, key_count, 1))
        distances = op("Abs", op("Sub", op("Unsqueeze", queries, [1, 3]), op("Unsqueeze", keys, [1, 2])))
        return queries, keys, op("Where", op("Greater", distances, reach), _MASKED, _UNMASKED)


def first_row(graph: GraphWriter, vectors: Value) -> Value:
    return graph.op("Slice", vectors, [0], [1], [1])
