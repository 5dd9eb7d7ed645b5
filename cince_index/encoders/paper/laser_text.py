"""Turns a text into the subwords that LASER was trained on."""

import io
import threading
from collections.abc import Callable
from pathlib import Path

import regex

from cince_index.encoders.paper.extras import require

Step = Callable[[str], str]

# LASER's network is told no language, but these writing systems reach it only through steps of their own.
_GREEK = regex.compile(r"\p{Greek}")
_HANGUL = regex.compile(r"\p{Hangul}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HAN = regex.compile(r"\p{Han}")
_LETTER = regex.compile(r"\p{L}")
_LETTERS_PER_SYLLABLE = 3
_MAX_CACHED_WORDS = 50_000


def language_of(text: str) -> str:
    """Return the language whose rules suit most of the text's letters: "el", "ko", "ja", "zh" or "en"."""
    if text.isascii():
        return "en"
    letters = len(_LETTER.findall(text))
    hangul = len(_HANGUL.findall(text))
    kana = len(_KANA.findall(text))
    han = len(_HAN.findall(text))

    # Each of these characters is a whole syllable, so it counts for several letters of an alphabet.
    syllables = hangul + kana + han
    if syllables * _LETTERS_PER_SYLLABLE > letters - syllables:
        if hangul > kana:
            return "ko"
        return "ja" if kana else "zh"
    greek = len(_GREEK.findall(text))
    return "el" if greek > letters / 2 else "en"


class SubwordTokenizer:
    """Applies Moses' rules, then the language's own step, lower case, and byte-pair encoding (BPE)."""

    def __init__(self, codes: Path, vocabulary: Path) -> None:
        merges = "".join(f"{left} {right}\n" for left, right in _read_fastbpe_file(codes, subwords_per_row=2))
        subwords = {subword for (subword,) in _read_fastbpe_file(vocabulary, subwords_per_row=1)}
        apply_bpe = require("subword_nmt.apply_bpe", extra="laser")
        self._bpe = apply_bpe.BPE(io.StringIO(f"#version: 0.2\n{merges}"), vocab=subwords)
        self._word_tokenizers: dict[str, Step] = {}
        self._lock = threading.Lock()  # MeCab and the word cache take one thread at a time.

    def split(self, text: str) -> list[str]:
        """Return the text's subwords."""
        language = language_of(text)
        with self._lock:
            if language not in self._word_tokenizers:
                self._word_tokenizers[language] = _word_tokenizer(language)
            if len(self._bpe.cache) > _MAX_CACHED_WORDS:
                self._bpe.cache.clear()
            words = self._word_tokenizers[language](text)
            subwords: str = self._bpe.segment(words.lower())
        return subwords.split()


def _read_fastbpe_file(path: Path, *, subwords_per_row: int) -> list[list[str]]:
    """Return the subwords on each line, without the count that follows them."""
    with path.open(encoding="utf-8-sig") as file:
        lines = [line.strip("\n ") for line in file]
    rows = []
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        *subwords, count = line.split(" ")  # Only a plain space separates; other spaces are symbols.
        if len(subwords) != subwords_per_row or not count.isdigit():
            raise ValueError(
                f"line {number} of {path.name} should be {subwords_per_row} subword(s) and a count"
            )
        rows.append(subwords)
    if not rows:
        raise ValueError(f"{path.name} is empty")
    return rows


def _word_tokenizer(language: str) -> Step:
    """Return a function that normalises a text's punctuation and puts spaces between its words."""
    moses = require("sacremoses", extra="laser")
    normalizer = moses.MosesPunctNormalizer(lang=language)
    tokenizer = moses.MosesTokenizer(lang=language)
    language_step = _language_step(language)

    def tokenize(text: str) -> str:
        normalized = normalizer.normalize(text)
        return language_step(tokenizer.tokenize(normalized, return_str=True, escape=False))

    return tokenize


def _language_step(language: str) -> Step:
    """Return the step that puts Greek into Latin letters, or cuts Chinese or Japanese into words."""
    if language == "el":
        transliterate = require("transliterate", extra="laser")
        return lambda text: transliterate.translit(text, "el", reversed=True)
    if language == "ja":
        dictionary = require("ipadic", extra="laser").MECAB_ARGS
        tagger = require("MeCab", extra="laser").Tagger(f"{dictionary} -Owakati")
        return lambda text: tagger.parse(text)
    if language == "zh":
        segmenter = require("jieba", extra="laser").Tokenizer()
        # Its own `initialize` prints, and trusts a cache file in the temp folder that all users share.
        segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
        segmenter.initialized = True
        return lambda text: " ".join(segmenter.cut(text))
    return lambda text: text
