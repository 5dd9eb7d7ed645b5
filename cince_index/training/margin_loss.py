"""Computes the margin loss that pulls paraphrases together, and finds the negatives that it pushes apart."""

import numpy as np

from cince_index.arrays import Floats, Ints, unit

MARGIN = 0.4
_SIMILARITIES_AT_ONCE = 2**26
_EPSILON = 1e-9


def hardest_negatives(vectors: Floats, groups: Ints) -> Ints:
    """Return, for each of the (n, width) unit vectors, the row of the closest one in another group."""
    closest = np.empty(len(vectors), dtype=np.int64)
    block_size = max(1, _SIMILARITIES_AT_ONCE // len(vectors))
    for start in range(0, len(vectors), block_size):
        rows = slice(start, start + block_size)
        cosines = vectors[rows] @ vectors.T
        same_group = groups[rows, None] == groups
        cosines[same_group] = -np.inf
        closest[rows] = cosines.argmax(axis=1)
    return closest


def margin_gradients(vectors: Floats) -> Floats:
    """Return the gradient of the summed margin loss, in the shape of `vectors`.

    `vectors` is (examples, 4, width): two paraphrases, and then the negative of each. Each paraphrase is the
    anchor once, with the other as its positive, and has the loss
    `max(0, MARGIN - cos(anchor, positive) + cos(anchor, negative))`.
    """
    directions = unit(vectors)
    anchors = directions[:, :2]
    positives = anchors[:, ::-1]
    negatives = directions[:, 2:]
    losses = MARGIN + (anchors * (negatives - positives)).sum(axis=2, keepdims=True)
    is_active = losses > 0

    as_anchor = is_active * (negatives - positives)
    as_negative = is_active * anchors
    as_positive = -as_negative[:, ::-1]
    gradients = np.concatenate([as_anchor + as_positive, as_negative], axis=1)

    # Go back through the scaling to unit length, which ignores any change along a vector's own direction.
    tangential = gradients - directions * (gradients * directions).sum(axis=2, keepdims=True)
    lengths = np.linalg.norm(vectors, axis=2, keepdims=True)
    return np.asarray(tangential / (lengths + _EPSILON), dtype=np.float32)
