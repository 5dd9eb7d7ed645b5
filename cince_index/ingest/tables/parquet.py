"""Reads a Parquet file's rows as Python values, alike with and without pandas."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from cince_index.ingest.decoding import Note

_ROWS_PER_BATCH = 2048


def parquet_rows(path: Path, note: Note) -> Iterator[dict[str, Any]]:
    """Yield each row's cells by name. Times are cut to microseconds, the finest that Python's types hold."""
    cut_columns: dict[str, None] = {}
    with path.open("rb") as file:
        for batch in ParquetFile(file, pre_buffer=False, buffer_size=2**20).iter_batches(_ROWS_PER_BATCH):
            for position, field in enumerate(batch.schema):
                coarse_field = _without_nanoseconds(field)
                if coarse_field == field:
                    continue
                try:
                    column = batch[position].cast(coarse_field.type)
                except pa.ArrowInvalid:
                    cut_columns[field.name] = None
                    column = batch[position].cast(coarse_field.type, safe=False)
                batch = batch.set_column(position, coarse_field, column)
            yield from batch.to_pylist()
    for name in cut_columns:
        note(f"The times in the column {name!r} are cut to whole microseconds.")


def _without_nanoseconds(field: Any) -> Any:
    """Return the field with microseconds in place of nanoseconds, at any depth."""
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct([_without_nanoseconds(child) for child in kind])
    elif pa.types.is_map(kind):
        kind = pa.map_(_without_nanoseconds(kind.key_field), _without_nanoseconds(kind.item_field))
    elif isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        item = _without_nanoseconds(kind.value_field)
        if item != kind.value_field:
            kind = pa.large_list(item)
    elif pa.types.is_timestamp(kind) and kind.unit == "ns":
        kind = pa.timestamp("us", kind.tz)
    elif kind == pa.time64("ns"):
        kind = pa.time64("us")
    elif kind == pa.duration("ns"):
        kind = pa.duration("us")
    return field.with_type(kind)
