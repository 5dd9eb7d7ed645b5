"""Encodes texts that are longer than a transformer's window, by cutting them into pieces that fit."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
from tokenizers import Tokenizer

from cince_index.arrays import Floats, unit

_MIN_PIECE_TOKENS = 8


def without_truncation(tokenizer: Tokenizer) -> Tokenizer:
    """Return a copy of a tokenizer that neither truncates nor pads."""
    copy = Tokenizer.from_str(tokenizer.to_str())
    copy.no_truncation()
    copy.no_padding()
    return copy


def encode_windows(
    texts: list[str],
    tokenizer: Tokenizer,
    window: int,
    prompt: str,
    encode: Callable[[Iterable[str]], Floats],
) -> Floats:
    """Return one unit vector per text: the mean of its pieces' unit vectors, weighted by their tokens.

    Args:
        texts: The texts, of any length.
        tokenizer: The model's tokenizer, which must neither truncate nor pad.
        window: The most tokens that the model takes, counting the prompt and the special tokens.
        prompt: What `encode` will put before each piece.
        encode: Returns a vector for each piece. It gets them lazily, so it can work while texts are cut.
    """
    prompt_tokens = len(tokenizer.encode(prompt.strip()))
    max_tokens = max(window - prompt_tokens, _MIN_PIECE_TOKENS)
    first_pieces: list[int] = []  # For each text, the position of its first piece among all pieces.
    token_counts: list[int] = []

    def pieces() -> Iterator[str]:
        for text in texts:
            first_pieces.append(len(token_counts))
            for piece, token_count in _split(text.strip(), tokenizer, max_tokens):
                token_counts.append(max(token_count, 1))
                yield piece

    vectors = unit(encode(pieces()))
    weights = np.array(token_counts, dtype=np.float32)
    return unit(np.add.reduceat(vectors * weights[:, None], first_pieces))


def _split(text: str, tokenizer: Tokenizer, max_tokens: int) -> Iterator[tuple[str, int]]:
    """Yield the pieces of a text, each with its number of tokens."""
    encoding = tokenizer.encode(text, add_special_tokens=False)
    if len(encoding) <= max_tokens:
        yield text, len(encoding)
        return

    cuts = _cut_positions(encoding.word_ids, max_tokens)
    offsets = encoding.offsets
    character_cuts = [offsets[cut][0] for cut in cuts]
    character_spans = pairwise([0, *character_cuts, len(text)])
    token_spans = pairwise([0, *cuts, len(encoding)])
    for (start, stop), (first_token, stop_token) in zip(character_spans, token_spans, strict=True):
        yield text[start:stop].strip(), stop_token - first_token


def _cut_positions(word_ids: list[int | None], max_tokens: int) -> list[int]:
    """Return the tokens at which the second and later pieces start, given each token's word."""
    cuts = []
    start = 0
    while start + max_tokens < len(word_ids):
        start = _cut_before(word_ids, start + max_tokens, max_tokens)
        cuts.append(start)
    return cuts


def _cut_before(word_ids: list[int | None], limit: int, max_tokens: int) -> int:
    """Return where to end a piece that can't pass `limit`: between words, if its last quarter allows."""
    for position in range(limit, limit - max_tokens // 4, -1):
        if word_ids[position] != word_ids[position - 1]:
            return position
    # A word that is cut in two may need more tokens than it had, so leave some to spare.
    return limit - max_tokens // 8
