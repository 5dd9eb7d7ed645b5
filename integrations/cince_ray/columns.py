"""Reads texts from Arrow tables, and puts vectors into them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cince_index import InputError

EMBEDDING = "embedding"


def require_column(names: Sequence[str], column: str) -> None:
    if column not in names:
        raise InputError(f"There is no column {column!r}. Name the one with the texts: {list(names)}.")


def text_table(texts: list[str], column: str) -> pa.Table:
    """Return a table of one column, which may hold more than the 2 GiB of Arrow's plain strings."""
    return pa.table({column: pa.array(texts, pa.large_string())})


def texts_of(table: pa.Table, column: str) -> list[str]:
    """Return the strings in a column, or raise InputError if it is missing or holds anything else."""
    require_column(table.column_names, column)
    texts = table[column].to_pylist()
    for text in texts:
        if text is None:
            raise InputError(f"The column {column!r} has nulls. Drop those rows, or fill them with ''.")
        if not isinstance(text, str):
            raise InputError(f"The column {column!r} holds {table[column].type}. Name a column of strings.")
    return list(texts)


def with_vectors(table: pa.Table, vectors: NDArray[np.float32]) -> pa.Table:
    """Return the table with (rows, width) vectors as its `EMBEDDING` column, in place of any earlier one."""
    # Any Parquet reader knows plain fixed-size lists, unlike Ray's tensor type.
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    other_columns = [name for name in table.column_names if name != EMBEDDING]
    return table.select(other_columns).append_column(EMBEDDING, lists)


def vectors_of(table: pa.Table) -> NDArray[np.float32]:
    """Return the `EMBEDDING` column as a (rows, width) array."""
    values = table[EMBEDDING].combine_chunks().flatten()
    return np.array(values).reshape(len(table), -1)
