"""Cheap encoders, a filter in plain Python, and other processes, for the store's tests."""

import operator
import os
import subprocess
import sys
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from cince_index import CinceModel, Index


@cache
def _word_vector(word, width, seed):
    return np.random.default_rng([zlib.crc32(word.encode()), seed]).standard_normal(width)


class Words:
    """A text is the sum of its words' random vectors. It records its calls, and fails on the word "boom"."""

    def __init__(self, width=32, seed=0):
        self.width, self.seed, self.documents, self.query_calls = width, seed, [], []

    def encode_documents(self, texts):
        if any("boom" in text for text in texts):
            raise RuntimeError("boom")
        self.documents += texts
        return self._vectors(texts)

    def encode_queries(self, texts):
        self.query_calls.append(texts)
        return self._vectors(texts)

    def _vectors(self, texts):
        vectors = ([_word_vector(word, self.width, self.seed) for word in text.split()] for text in texts)
        return [sum(words, np.zeros(self.width)) for words in vectors]


class Angles:
    """The text "90" is the unit vector at 90 degrees."""

    def encode_documents(self, texts):
        radians = np.radians([float(text) if text.isdecimal() else 0 for text in texts])
        return np.stack([np.cos(radians), np.sin(radians)], axis=1)

    encode_queries = encode_documents


def plain_index(path=None, encoder=None):
    return Index.create(CinceModel.passthrough(encoder or Words()), path)


def notes(count, start=0):
    return [f"note{at} topic{at % 7}" for at in range(start, start + count)]


def ids(records):
    return [record.id for record in records]


def segment_files(folder):
    return sorted(folder.glob("faiss-cache/*.segment"))


def run_python(code, *arguments):
    """What `code` prints in a new process, where the names of this module are at hand."""
    command = [sys.executable, "-c", f"from store.kit import *\n{code}", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


_CHECKS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$neq": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
    "$in": lambda value, operand: value in operand,
    "$nin": lambda value, operand: value not in operand,
    "$contains": lambda value, operand: _contains(value, operand),
    "$not_contains": lambda value, operand: not _contains(value, operand),
}


def passes(metadata, filter):
    """For `$id`, put the id into the metadata under that key."""
    return all(_holds(metadata, key, wanted) for key, wanted in (filter or {}).items())


def _holds(metadata, key, wanted):
    if key == "$not":
        return not passes(metadata, wanted)
    if key in ("$and", "$or"):
        return (all if key == "$and" else any)(passes(metadata, branch) for branch in wanted)
    if not isinstance(wanted, dict):
        wanted = {"$in" if isinstance(wanted, list) else "$eq": wanted}
    try:
        return all(
            (key in metadata) == operand if name == "$exists" else _CHECKS[name](metadata[key], operand)
            for name, operand in wanted.items()
        )
    except (KeyError, TypeError):
        return False


def _contains(value, operand):
    searchable = isinstance(value, list) or (isinstance(value, str) and isinstance(operand, str))
    return searchable and operand in value
