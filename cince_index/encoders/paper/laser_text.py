"""The steps that turn a text into the subwords that LASER was trained on."""

import io
import threading
from collections.abc import Callable
from pathlib import Path

import regex

from cince_index.encoders.paper.download import require

Step = Callable[[str], str]

# LASER's network is told no language, but these scripts reach it only through steps of their own.
_GREEK = regex.compile(r"\p{Greek}")
_HANGUL = regex.compile(r"\p{Hangul}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HAN = regex.compile(r"\p{Han}")
_LETTER = regex.compile(r"\p{L}")
_LETTERS_PER_SYLLABLE = 3
_REMEMBERED_WORDS = 50_000


def language_of(text: str) -> str:
    """Whose rules suit the script that most of the text is in: "el", "ko", "ja", "zh", or else "en"."""
    if text.isascii():
        return "en"
    greek, hangul, kana, han, letters = (
        len(script.findall(text)) for script in (_GREEK, _HANGUL, _KANA, _HAN, _LETTER)
    )
    syllables = hangul + kana + han
    if syllables * _LETTERS_PER_SYLLABLE > letters - syllables:
        return "ko" if hangul > kana else "ja" if kana else "zh"
    return "el" if 2 * greek > letters else "en"


class Subwords:
    """Moses punctuation and tokens, the script's own step, lower case, then byte-pair encoding."""

    def __init__(self, codes: Path, vocabulary: Path) -> None:
        merges = "".join(f"{left} {right}\n" for left, right in _counted_rows(codes, fields=2))
        self._bpe = require("subword_nmt.apply_bpe", extra="laser").BPE(
            io.StringIO(f"#version: 0.2\n{merges}"),
            vocab={subword for (subword,) in _counted_rows(vocabulary, fields=1)},
        )
        self._tokenisers: dict[str, Step] = {}
        self._lock = threading.Lock()  # MeCab and the word cache take one thread at a time

    def split(self, text: str) -> list[str]:
        language = language_of(text)
        with self._lock:
            if language not in self._tokenisers:
                self._tokenisers[language] = _tokeniser(language)
            if len(self._bpe.cache) > _REMEMBERED_WORDS:
                self._bpe.cache.clear()
            subwords: list[str] = self._bpe.segment(self._tokenisers[language](text).lower()).split()
        return subwords


def _counted_rows(path: Path, *, fields: int) -> list[list[str]]:
    """The rows of a fastBPE file without their counts. Only a plain space separates: others are symbols."""
    with path.open(encoding="utf-8-sig") as file:
        rows = [line.strip("\n ").split(" ") for line in file]
    for number, row in enumerate(rows, 1):
        if row != [""] and (len(row) != fields + 1 or not row[-1].isdigit()):
            raise ValueError(f"line {number} of {path.name} should be {fields} subword(s) and a count")
    filled = [row[:-1] for row in rows if row != [""]]
    if not filled:
        raise ValueError(f"{path.name} is empty")
    return filled


def _tokeniser(language: str) -> Step:
    moses = require("sacremoses", extra="laser")
    normalise = moses.MosesPunctNormalizer(lang=language).normalize
    tokenise = moses.MosesTokenizer(lang=language).tokenize
    finish = _script_step(language)
    return lambda text: finish(tokenise(normalise(text), return_str=True, escape=False))


def _script_step(language: str) -> Step:
    """Greek is put into Latin letters; Chinese and Japanese are cut into words."""
    if language == "el":
        transliterate = require("transliterate", extra="laser").translit
        return lambda text: transliterate(text, "el", reversed=True)
    if language == "ja":
        dictionary = require("ipadic", extra="laser").MECAB_ARGS
        tagger = require("MeCab", extra="laser").Tagger(f"{dictionary} -Owakati")
        return lambda text: tagger.parse(text)
    if language == "zh":
        cutter = require("jieba", extra="laser").Tokenizer()
        # Its own `initialize` prints, and trusts a cache file in the temp folder that all users share.
        cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
        cutter.initialized = True
        return lambda text: " ".join(cutter.cut(text))
    return lambda text: text
