"""Mends the words that typesetting has broken: at the end of a line, or with a ligature."""

import re

from cince_index.ingest.documents.pdf_words import HYPHEN, UNKNOWN
from cince_index.keywords.terms import term_set
from cince_index.model.general import is_english_word

_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN_WORD = re.compile(rf"(?<!\w)(\w++)[{HYPHEN}\N{{SOFT HYPHEN}}-]\n(\w+)")
_CONJUNCTIONS = ("and", "or", "und", "oder")  # as in "pre- and post-war"
# Some TeX fonts give an arrow for "ff".
_WORD_WITH_LIGATURE = re.compile(rf"(?<!\w)([A-Za-z]*+)[{UNKNOWN}↵]([a-z]*)")


class Speller:
    """Knows the words of English, and those of one document."""

    def __init__(self, document: str) -> None:
        self._words = set(_WORD.findall(document.casefold()))

    def joined(self, lines: list[str]) -> str:
        """Return the lines of a paragraph as one."""
        text = _BROKEN_WORD.sub(self._mended, "\n".join(lines)).replace(HYPHEN, "-").replace("\n", " ")
        return _WORD_WITH_LIGATURE.sub(_with_ligature, text)

    def _mended(self, broken: re.Match[str]) -> str:
        """Join "reim-bursement". The hyphen stays unless the word is known without it, as in "apt-get"."""
        start, end = broken.groups()
        whole = start + end
        hyphenated = f"{start}-{end}"
        if hyphenated.casefold() in self._words or not whole.isalpha():
            return hyphenated
        is_one_word = end.islower() or whole.isupper()
        if whole.casefold() in self._words or (is_one_word and _is_english(whole)):
            return whole
        return f"{start}- {end}" if end in _CONJUNCTIONS else hyphenated


def _with_ligature(word: re.Match[str]) -> str:
    """A glyph without letters is most often a ligature. Take one that makes an English word."""
    start, end = word.groups()
    spellings = (start + ligature + end for ligature in ("fi", "ff", "fl", "ffi", "ffl"))
    return next(filter(_is_english, spellings), word[0]) if start or end else word[0]


def _is_english(word: str) -> bool:
    return all(map(is_english_word, term_set(word)))
