"""Cuts a text in any script into tokens, and a token into the words that are its terms."""

import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import regex
import Stemmer

from cince_index.keywords.rules import FIRST_RULES

# Pieces of patterns. The first holds the scripts that are written without spaces between words.
UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = r"[\p{L}\p{N}\p{M}]"
JOINER = r"[-_./:'’]"
# Soft hyphens, emoji selectors and the like; and signs that NFKC would join to a name as letters.
IGNORED = r"[\p{Default_Ignorable_Code_Point}™℠--\N{ZERO WIDTH SPACE}]"
GROUPED_NUMBER = r"(?<![\d.,])\d{1,3}(?:,\d{3})++(?![\d]|,\d)"  # as in 25,000
LANGUAGE_SIGN = r"(?<=[A-Za-z])(?:\+\+|#(?!\d))(?![\p{L}+#])"  # as in C++17 and C#, but not issue#12

_WORD = rf"[{LETTER}--{UNSPACED}]+"
_JOINED_WORDS = rf"{_WORD}(?:{JOINER}{_WORD})*"
_UNSPACED_RUN = rf"[{LETTER}&&{UNSPACED}]+"
_FIRST_TOKEN = regex.compile(rf"(?V1){_JOINED_WORDS}|{_UNSPACED_RUN}")
_TOKEN = regex.compile(rf"(?V1){_JOINED_WORDS}(?:{LANGUAGE_SIGN})?|{_UNSPACED_RUN}")
_UNSPACED = regex.compile(UNSPACED)
_JOINER = regex.compile(JOINER)
_IGNORED = regex.compile(rf"(?V1){IGNORED}")
_GROUPED_NUMBER = regex.compile(GROUPED_NUMBER)
_THOUSANDS = regex.compile(r",\d\d\d")  # Much quicker to look for than a grouped number.
_SURPLUS_MARKS = regex.compile(r"(\p{M}{30})\p{M}+")  # No script needs them.
_MANY_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{32,}")  # NFKC makes marks of the last two.
# Without this, "won't" would meet "won".
_CONTRACTION = regex.compile(r"^\p{L}+n['’]t$|['’](s|d|m|ll|re|ve)$", regex.IGNORECASE)
_SIGN_OF_A_CODE = regex.compile(r"[\d_./:]")
# The seams of get|User, HTML|Parser and 16|GB. An acronym's plural, as in "URLs", has none.
_SEAM = regex.compile(
    r"(?V1)(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\d)(?=\p{L})|(?<=\p{L})(?=\d)"
)
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
# What writers may leave out: vowel marks, Arabic's stretching line, Russian stress marks, and the dots of ё.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{scx=Arabic}\p{scx=Hebrew}])\p{Mn}+|\u0640|(?<=[аеиоуыэюя])\u0301|(?<=е)\u0308"
)
_MOST_PIECES = 8  # A token with more seams is a hash or the like, whose pieces mean nothing.
_FEWEST_WORDS_TO_SHOUT = 3
_STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been before being between both but by can could did
    do does doing during each for from had has have having he her here him his how i if in into is it its me
    my of on or our she should so some such than that the their them then there these they this those
    through to was we were what when where which while who whom whose why will with would you your""".split()  # noqa: SIM905
)


class Word(NamedTuple):
    """A word is matched by its stem, and shown by its spelling."""

    spelling: str
    stem: str


def normalised(text: str) -> str:
    """Return the text with one spelling for characters that have several, and without invisible ones."""
    if text.isascii():
        return text
    visible = _MANY_MARKS.sub(lambda marks: _in_canonical_order(marks[0]), _IGNORED.sub("", text))
    return unicodedata.normalize("NFKC", visible).replace("\N{HYPHEN}", "-")


def ungrouped(text: str) -> str:
    """Return the text with numbers such as 25,000 written as 25000."""
    if not _THOUSANDS.search(text):
        return text
    return str(_GROUPED_NUMBER.sub(lambda number: number[0].replace(",", ""), text))


def tokens(text: str, rules: int) -> list[str]:
    """Return the runs of letters and digits. A token such as "ERR-4012" may have joiners."""
    if rules == FIRST_RULES:
        return list(_FIRST_TOKEN.findall(normalised(text).casefold()))
    if not text.isascii():
        text = normalised(_SURPLUS_MARKS.sub(r"\1", text))
    found: list[str] = _TOKEN.findall(ungrouped(text))
    if text.isupper() and len(found) >= _FEWEST_WORDS_TO_SHOUT:  # Then "IT" is probably just "it".
        return [token.casefold() for token in found]
    return found


def words(token: str, rules: int) -> Iterator[Word]:
    """Yield the words of one token in lower case, without stop words."""
    if _UNSPACED.match(token):
        # Without spaces to find words by, every character and every pair of neighbours is a term.
        bigrams = [token[start : start + 2] for start in range(len(token) - 1)]
        for gram in [*token, *bigrams]:
            yield Word(gram, gram)
    elif token := _CONTRACTION.sub("", token):
        yield from _first_words(token) if rules == FIRST_RULES else _words(token)


def stem(spelling: str) -> str:
    """Return the stem of a word in lower case."""
    return str(_stemmer().stemWord(unmarked(spelling)))


def unmarked(text: str) -> str:
    """Return a text in lower case without its accents and other marks that writers may leave out."""
    return text if text.isascii() else str(_OPTIONAL_MARKS.sub("", _without_accents(text)))


def _in_canonical_order(marks: str) -> str:
    """Sort marks as normalising would, which in Python takes time with the square of their number."""
    decomposed = "".join([unicodedata.normalize("NFKD", mark) for mark in marks])
    runs = groupby(decomposed, key=lambda mark: unicodedata.combining(mark) > 0)
    return "".join([mark for _, run in runs for mark in sorted(run, key=unicodedata.combining)])


def _stemmer() -> Stemmer.Stemmer:
    """Return a new stemmer, since one is cheap to make and not safe to share between threads."""
    return Stemmer.Stemmer("english", 0)


def _words(token: str) -> Iterator[Word]:
    parts = _JOINER.split(token)
    if len(parts) > 1 and _SIGN_OF_A_CODE.search(token):  # "ERR-4012" is a term too, and meets "err4012".
        code = token.casefold()
        yield Word(code, code if _is_number(code) else stem("".join(parts).casefold()))
    for part in parts:
        for piece in [part, *_pieces(part)]:
            spelling = piece.casefold()
            is_acronym = len(piece) > 1 and piece.isupper()
            if is_acronym or spelling not in _STOP_WORDS:
                yield Word(spelling, stem(spelling))


def _pieces(word: str) -> list[str]:
    """Return the words that one such as "getUserById", "16GB" or "Notepad++" is made of, if any."""
    name = word.rstrip("+#")
    if name != word:
        return [name] if len(name) > 1 else []
    pieces: list[str] = _SEAM.split(word, maxsplit=_MOST_PIECES)
    return pieces if 1 < len(pieces) <= _MOST_PIECES else []


def _first_words(token: str) -> Iterator[Word]:
    parts = _JOINER.split(token)
    if len(parts) > 1 and _SIGN_OF_A_CODE.search(token):
        yield Word(token, token if _is_number(token) else "".join(parts))
    for part in parts:
        if part not in _STOP_WORDS:
            yield Word(part, _stemmer().stemWord(_without_accents(part)))


def _is_number(token: str) -> bool:
    return token.replace(".", "").isdecimal()


def _without_accents(word: str) -> str:
    return word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))
