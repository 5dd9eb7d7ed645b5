"""Detects texts in a writing system that an encoder can't read.

To an English model, every Thai text is the same unknown word.
"""

import json

import regex

_LATIN_LETTER = regex.compile(r"\p{Latin}")
_NON_LATIN_LETTER = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")
# Even an English vocabulary holds some single letters of other writing systems.
_MAX_NON_LATIN_SHARE = 0.1


def is_mostly_non_latin(text: str) -> bool:
    """Return whether a text has fewer Latin letters than other letters."""
    if text.isascii():
        return False
    return len(_NON_LATIN_LETTER.findall(text)) > len(_LATIN_LETTER.findall(text))


def knows_only_latin(tokenizer_json: str | bytes) -> bool:
    """Return whether a tokenizer's vocabulary has next to nothing in other writing systems."""
    model = json.loads(tokenizer_json)["model"]
    if model.get("type") == "BPE" or "merges" in model:
        return False  # A byte-level vocabulary doesn't show which letters it covers.
    # WordPiece lists its tokens, and Unigram lists (token, score) pairs.
    tokens = [entry if isinstance(entry, str) else entry[0] for entry in model["vocab"]]
    non_latin_tokens = [token for token in tokens if _NON_LATIN_LETTER.search(token)]
    return bool(tokens) and len(non_latin_tokens) / len(tokens) < _MAX_NON_LATIN_SHARE
