"""Cuts a text into sentences and tokens, and says which texts are equal but for their form."""

import unicodedata
from functools import lru_cache

import regex

from cince_index.keywords.rules import LATEST_RULES
from cince_index.keywords.terms import term_set, terms
from cince_index.keywords.words import LANGUAGE_SIGN, LETTER
from cince_index.model.general import is_english_word, prior_sketch

_EMOTICON = r"(?<!\S)[:;]-?[()DP/](?!\S)"
_SIGN = rf"(?<!{LETTER}|-)[-−]?\.?(?=\d)"  # as in -5 and .5
_WORD = rf"(?:{_SIGN})?{LETTER}+(?:(?:[_./:'’@]|(?<=\d)[,-](?=\d)){LETTER}+)*(?:{LANGUAGE_SIGN})?"
_TOKEN = regex.compile(rf"(?V1){_EMOTICON}|{_WORD}|\S")
_IS_WORD = regex.compile(r"[-−.]*[\p{L}\p{N}]")
_ABBREVIATION = r"\b(?:\p{L}|Mr|Mrs|Ms|Dr|Prof|St|No|no|vs|Inc|Corp|Co|Jr|Sen|Gov|Rep)\."
_SENTENCE_END = regex.compile(rf"(?<=[.!?])(?<!{_ABBREVIATION})\s|[\n\r]|(?<=[。！？])")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_MANY_MARKS = regex.compile(r"\p{M}{32}")  # Normalising them takes time with the square of their number.
_FINAL_MARKS = frozenset(".!?。！？")


def plain(text: str) -> str:
    """Return the text in lower case, with single spaces."""
    return " ".join(_composed(text).casefold().split())


def sentences(text: str) -> list[str]:
    """Return the sentences and lines, each with single spaces."""
    pieces = (" ".join(piece.split()) for piece in _SENTENCE_END.split(text))
    return [piece for piece in pieces if piece]


def tokens(text: str) -> list[str]:
    """Return the words, numbers and single signs. A code such as "a.txt" or "2025-03-04" is one token."""
    return list(_TOKEN.findall(_composed(text).replace("’", "'")))


def is_word(token: str) -> bool:
    """Say whether a token has letters or digits."""
    return bool(_IS_WORD.match(token))


def wording(text: str) -> tuple[str, ...]:
    """Return what remains of a text without its case, its spacing and the marks that end it."""
    found = tokens(text.casefold())
    if any(map(is_word, found)):
        while found[-1] in _FINAL_MARKS:
            found.pop()
    return tuple(found)


@lru_cache(maxsize=50_000)
def is_english(word: str) -> bool:
    """Say whether a word in lower case has the stem of an English one. A stop word passes."""
    return all(map(is_english_word, term_set(word)))


def is_rare(word: str) -> bool:
    """Say whether a word is missing from the 8,000 or so whose frequencies the general fit has."""
    return bool((prior_sketch(LATEST_RULES).frequencies.positions(terms(word)) < 0).any())


def replace_tokens(text: str, replacements: dict[str, str]) -> str:
    """Replace the tokens whose lower case is a key."""
    return str(_TOKEN.sub(lambda token: replacements.get(token[0].casefold(), token[0]), text))


def _composed(text: str) -> str:
    """Return the text with accents in one spelling, and without invisible characters."""
    if text.isascii():
        return text
    visible: str = _INVISIBLE.sub("", text)
    return visible if _MANY_MARKS.search(visible) else unicodedata.normalize("NFC", visible)
