"""Recognises a file that was both moved and edited, by the texts that it shares with an indexed one."""

import os
from collections.abc import Iterable
from itertools import islice, pairwise
from pathlib import Path

import regex

from cince_index.errors import InputError
from cince_index.ingest.catalogue import IndexedFile
from cince_index.ingest.entry import Reading
from cince_index.ingest.options import ReadingOptions
from cince_index.ingest.ownership import Ownership
from cince_index.ingest.readers import applicable, read
from cince_index.keywords.words import UNSPACED
from cince_index.store.tables import Tables

_SAMPLE_SIZE = 200  # records of a file
_WORD = regex.compile(rf"(?V1){UNSPACED}|[\w--{UNSPACED}]+")  # In Chinese, each character counts as one.


def inherit_options(
    new_files: list[IndexedFile], known: Iterable[IndexedFile], ownership: Ownership, tables: Tables
) -> None:
    """Give each new file the options of files that are gone, if with those it gives mostly their texts."""
    gone_texts: dict[str, tuple[ReadingOptions, set[str]]] = {}
    for file in known if new_files else []:
        if file.options and not os.path.lexists(file.path):
            _, texts = gone_texts.setdefault(repr(file.options), (file.options, set()))
            texts.update(_stored_texts(file, ownership, tables))
    for file in new_files:
        for options, texts in gone_texts.values():
            if applicable(options, file.path) == options and _mostly_same(_texts(file.path, options), texts):
                file.options = options
                break


def is_like(path: str, file: IndexedFile, ownership: Ownership, tables: Tables) -> bool:
    """Say whether a file has mostly the words of an indexed one, however it is cut into passages."""
    words = word_pairs(_texts(path, file.options))
    stored_words = word_pairs(_stored_texts(file, ownership, tables))
    return _mostly_same(words, stored_words)


def _texts(path: str, options: ReadingOptions) -> set[str]:
    try:
        entries = read(Path(path), Reading(**options)).entries
    except InputError:
        return set()
    return set(islice((text for entry in entries for text in entry.texts), _SAMPLE_SIZE))


def _stored_texts(file: IndexedFile, ownership: Ownership, tables: Tables) -> set[str]:
    first_rows = sorted(row for _, row in ownership.rows(tables, file))[:_SAMPLE_SIZE]
    return {record.text for record in tables.records(first_rows)}


def word_pairs(texts: Iterable[str]) -> set[str]:
    return {" ".join(pair) for text in texts for pair in pairwise(["", *_WORD.findall(text)])}


def _mostly_same(these: set[str], those: set[str]) -> bool:
    return len(these & those) > min(len(these), len(those)) / 2
