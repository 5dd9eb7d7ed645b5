"""An encoder that keeps its vectors on disk, so that no text is encoded twice."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import xxhash

from cince_index.arrays import Floats
from cince_index.encoders.checked import CheckedEncoder
from cince_index.errors import StorageError
from cince_index.texts import Role, to_bytes

_TEXTS_PER_COMMIT = 512


class CachedEncoder:
    """Has the wrapped encoder's identity, so a fit treats the two alike. It stores no text, only digests."""

    def __init__(self, encoder: CheckedEncoder, spec: str, folder: Path) -> None:
        self._encoder, self.spec = encoder, spec
        self.identity, self.runtime = encoder.identity or {}, encoder.runtime
        key = json.dumps([self.identity or spec, self.runtime], sort_keys=True)
        self._file = folder / f"{xxhash.xxh3_128_hexdigest(key.encode())}.sqlite"

    @property
    def reads_only_latin(self) -> bool:
        return self._encoder.reads_only_latin

    def encode_documents(self, texts: list[str]) -> Floats:
        return self.encode(texts, "document")

    def encode_queries(self, texts: list[str]) -> Floats:
        return self.encode(texts, "query")

    def encode(self, texts: Sequence[str], role: Role) -> Floats:
        """(len(texts), width) unit vectors."""
        if not texts:
            return self._encoder.encode([], role)
        return np.array([np.frombuffer(vector, "<f4") for vector, _ in self._rows(texts, role)])

    def seconds(self, texts: Sequence[str], role: Role) -> float:
        """How long these texts took when they were first encoded."""
        return sum(seconds for _, seconds in self._rows(texts, role))

    def _rows(self, texts: Sequence[str], role: Role) -> list[tuple[bytes, float]]:
        keys = {text: xxhash.xxh3_128_digest(to_bytes(f"{role} {text}")) for text in texts}
        with self._database() as database:
            select = "SELECT vector, seconds FROM vectors WHERE key = ?"
            rows = {text: database.execute(select, [key]).fetchone() for text, key in keys.items()}
        new = [text for text, row in rows.items() if row is None]
        for start in range(0, len(new), _TEXTS_PER_COMMIT):
            some = new[start : start + _TEXTS_PER_COMMIT]
            began = time.perf_counter()
            vectors = self._encoder.encode(some, role).astype("<f4")
            each = (time.perf_counter() - began) / len(some)
            rows |= {text: (vector.tobytes(), each) for text, vector in zip(some, vectors, strict=True)}
            with self._database() as database:
                insert = "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)"
                database.executemany(insert, [(keys[text], *rows[text]) for text in some])
        return [rows[text] for text in texts]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._file, timeout=60)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB, seconds REAL)"
                )
                database.execute("BEGIN")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise StorageError(
                f"Can't keep vectors in {self._file}: {error}. "
                "Delete that file, or set CINCE_CACHE to another folder."
            ) from error
