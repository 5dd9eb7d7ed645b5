"""Describes an index: its size, its model and its encoders."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cince_index.encoders.presets import KEYWORDS
from cince_index.store import database, refit
from cince_index.store.cache import segment_files
from cince_index.store.store import Store, paraphrase_threshold


@dataclass(frozen=True)
class EncoderInfo:
    """Describes one of an index's encoders.

    Attributes:
        name: Its name or folder.
        width: The width of its own vectors. For keywords, it is that of the sketch.
        runtime: What runs it on this machine, such as "onnx int8".
    """

    name: str
    width: int
    runtime: str


@dataclass(frozen=True)
class IndexInfo:
    """Describes an index at one moment.

    Attributes:
        records: The number of records.
        dim: The width of the portable vectors.
        fingerprint: The model's fingerprint.
        records_bytes: The disk space of the records, or 0 for an index in memory.
        cache_bytes: The disk space of the search cache.
        paraphrase_threshold: `Index.threshold`.
        unfinished: Whether a build was interrupted, or is still running.
        encoders: An `EncoderInfo` for each encoder.
        refits_itself: Whether an `add` may still replace the model, while the index is small.
    """

    records: int
    dim: int
    fingerprint: str
    records_bytes: int
    cache_bytes: int
    paraphrase_threshold: float
    unfinished: bool
    encoders: list[EncoderInfo]
    refits_itself: bool


def describe(store: Store) -> IndexInfo:
    with store.tables() as tables:
        model = store.model(tables)
        size = tables.last_write().size
        threshold = paraphrase_threshold(tables)
        unfinished = bool(tables.setting("unfinished"))
        refits_itself = refit.may_refit_itself(tables) and not store.is_pinned
    encoders = [EncoderInfo(encoder.name, encoder.width, encoder.runtime) for encoder in model.encoders.dense]
    if model.fusion.sketch:
        encoders.append(EncoderInfo(KEYWORDS, model.fusion.sketch.width, "numpy"))
    return IndexInfo(
        records=size,
        dim=model.dim,
        fingerprint=model.fingerprint,
        records_bytes=_disk_bytes(store.database.folder, f"{database.FILE}*"),
        cache_bytes=_disk_bytes(store.database.folder, f"{segment_files.FOLDER}/*"),
        paraphrase_threshold=threshold,
        unfinished=unfinished,
        encoders=encoders,
        refits_itself=refits_itself,
    )


def _disk_bytes(folder: Path | None, pattern: str) -> int:
    if folder is None:
        return 0
    total = 0
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):  # Another process may remove a file meanwhile.
            total += path.stat().st_size
    return total
