"""Draws and encodes short spans of a fit's texts. They stand in for queries, which a fit never sees."""

import random
from collections.abc import Sequence

from cince_index.encoders.encoded import Encoded
from cince_index.encoders.encoder_set import EncoderSet

_MOST_SPANS = 200
_SPANS_PER_TEXT = 4
_LONGEST_SPAN = 200  # characters
_TEXTS_PER_PAID_SPAN = 10
_FEWEST_PAID_SPANS = 20  # The mean of fewer is mostly noise.


def encode_stand_ins(encoders: EncoderSet, sample: Sequence[str]) -> Encoded:
    texts = [text for text in sample if text.strip()]
    count = _SPANS_PER_TEXT * len(texts)
    if any(encoder.takes_queries_singly for encoder in encoders.dense):  # A service may charge for each call.
        count = len(texts) // _TEXTS_PER_PAID_SPAN
        if count < _FEWEST_PAID_SPANS:
            count = 0
    return encoders.encode(_query_like_spans(texts, min(count, _MOST_SPANS)), "query")


def _query_like_spans(texts: Sequence[str], count: int) -> list[str]:
    """Draw seeded runs of 3 to 12 words."""
    rng = random.Random(0)
    spans = []
    for _ in range(count):
        words = rng.choice(texts).split()
        length = rng.randint(3, 12)
        start = rng.randint(0, max(len(words) - length, 0))
        span = " ".join(words[start : start + length])
        spans.append(span[:_LONGEST_SPAN])
    return spans
