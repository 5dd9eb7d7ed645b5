"""What every reader takes, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cince_index.ingest.tables.tabular import read_text


@dataclass(frozen=True)
class Entry:
    """A passage of a document, or a row of a table. Only a long row has several `texts`."""

    texts: list[str]
    metadata: dict[str, Any]
    id: str | None = None
    id_column: str = ""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The user's choices, and where to tell them what a reader chose or left out."""

    text: Sequence[str] = field(default_factory=list)
    id: str | None = None
    lines: bool = False
    encoding: str | None = None
    note: Callable[[str], None] = lambda _: None

    def decode(self, path: Path) -> str:
        return read_text(path, self.encoding, self.note)
