"""Cuts a text in any script into tokens, and a token into the words that are its terms."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex
import Stemmer

# Pieces of patterns. The first holds the scripts that are written without spaces between words.
UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = r"[\p{L}\p{N}\p{M}]"
JOINER = r"[-_./:'’]"
# Soft hyphens, emoji selectors and the like; and signs that NFKC would join to a name as letters.
IGNORED = r"[\p{Default_Ignorable_Code_Point}™℠--\N{ZERO WIDTH SPACE}]"

_WORD = rf"[{LETTER}--{UNSPACED}]+"
_TOKEN = regex.compile(rf"(?V1){_WORD}(?:{JOINER}{_WORD})*|[{LETTER}&&{UNSPACED}]+")
_UNSPACED = regex.compile(UNSPACED)
_JOINER = regex.compile(JOINER)
_IGNORED = regex.compile(rf"(?V1){IGNORED}")
_CONTRACTION = regex.compile(r"^\p{L}+n['’]t$|['’](s|d|m|ll|re|ve)$")  # Or "won't" would meet "won".
_SIGN_OF_A_CODE = regex.compile(r"[\d_./:]")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")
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


def tokens(text: str) -> list[str]:
    """Return the runs of letters and digits in lower case. A token such as "err-4012" may have joiners."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _IGNORED.sub("", text)).replace("\N{HYPHEN}", "-")
    return _TOKEN.findall(text.casefold())  # type: ignore[no-any-return]


def words(token: str) -> Iterator[Word]:
    """Yield the words of one token, without stop words."""
    if _UNSPACED.match(token):
        # Without spaces to find words by, every character and every pair of neighbours is a term.
        bigrams = [token[start : start + 2] for start in range(len(token) - 1)]
        for gram in [*token, *bigrams]:
            yield Word(gram, gram)
        return
    token = _CONTRACTION.sub("", token)
    if not token:
        return
    parts = _JOINER.split(token)
    if len(parts) > 1 and _SIGN_OF_A_CODE.search(token):  # "ERR-4012" is a term too, and meets "err4012".
        is_number = token.replace(".", "").isdecimal()
        yield Word(token, token if is_number else "".join(parts))
    stemmer = Stemmer.Stemmer("english", 0)  # Cheap to make, and not safe to share between threads.
    for part in parts:
        if part not in _STOP_WORDS:
            yield Word(part, stemmer.stemWord(_without_accents(part)))


def _without_accents(word: str) -> str:
    return word if word.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", word))
