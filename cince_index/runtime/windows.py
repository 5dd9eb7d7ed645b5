"""Texts longer than a transformer's window: cut into pieces that fit, and pooled again."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
from tokenizers import Tokenizer

from cince_index.arrays import Floats, unit


def encode_windows(
    texts: list[str],
    tokenizer: Tokenizer,
    window: int,
    prompt: str,
    encode: Callable[[Iterable[str]], Floats],
) -> Floats:
    """One vector per text: the mean of its pieces' unit vectors, each weighted by its tokens.

    `tokenizer` must neither truncate nor pad. `encode` gets the pieces as they are cut, without the prompt.
    """
    room = max(window - len(tokenizer.encode(prompt.strip())), 8)
    starts: list[int] = []
    weights: list[int] = []

    def pieces() -> Iterator[str]:
        for text in texts:
            starts.append(len(weights))
            for piece, tokens in _cut(text.strip(), tokenizer, room):
                weights.append(max(tokens, 1))
                yield piece

    vectors = unit(encode(pieces()))
    return unit(np.add.reduceat(vectors * np.array(weights, dtype=np.float32)[:, None], starts))


def _cut(text: str, tokenizer: Tokenizer, room: int) -> Iterator[tuple[str, int]]:
    encoding = tokenizer.encode(text, add_special_tokens=False)
    if len(encoding) <= room:
        yield text, len(encoding)
        return
    offsets, words = encoding.offsets, encoding.word_ids
    cuts = [0]
    while (end := cuts[-1] + room) < len(offsets):
        word_starts = (at for at in range(end, end - room // 4, -1) if words[at] != words[at - 1])
        cuts.append(next(word_starts, end - room // 8))  # A cut word may need more tokens than it had.
    edges = [0, *(offsets[cut][0] for cut in cuts[1:]), len(text)]
    for (start, stop), (first, last) in zip(pairwise(edges), pairwise([*cuts, len(offsets)]), strict=True):
        yield text[start:stop].strip(), last - first
