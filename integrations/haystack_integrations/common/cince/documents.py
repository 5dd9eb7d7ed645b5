"""Turns Haystack's documents into records and back.

A record's text and metadata are the document's `content` and `meta`, so any other front end can read them.
The other fields, which most documents lack, go under one more key.
"""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from haystack import Document
from haystack.dataclasses import ByteStream, SparseEmbedding

from cince_index import InputError, Record

_OTHER_FIELDS = "$haystack"


def checked_documents(documents: list[Document]) -> list[Document]:
    if not isinstance(documents, list) or not all(isinstance(one, Document) for one in documents):
        raise InputError(f"Pass a list of Haystack Documents, not {documents!r:.60}.")
    return documents


def checked_meta(meta: dict[str, Any]) -> dict[str, Any]:
    if _OTHER_FIELDS in meta:
        raise InputError(f"The store keeps the meta key {_OTHER_FIELDS!r} for itself. Choose another.")
    return meta


def meta_of(record: Record) -> dict[str, Any]:
    return {key: value for key, value in record.metadata.items() if key != _OTHER_FIELDS}


def to_metadata(document: Document) -> dict[str, Any]:
    meta = checked_meta(document.meta)
    others: dict[str, Any] = {}
    if document.content is None:
        others["has_content"] = False
    if document.score is not None:
        others["score"] = document.score
    if document.embedding is not None:
        others["embedding"] = _packed(document.embedding)
    if sparse := document.sparse_embedding:
        others["sparse_embedding"] = {"indices": sparse.indices, "values": _packed(sparse.values)}
    if blob := document.blob:
        others["blob"] = {"data": _as_text(blob.data), "meta": blob.meta, "mime_type": blob.mime_type}
    return {**meta, _OTHER_FIELDS: others} if others else meta


def to_document(record: Record, score: float | None = None) -> Document:
    others = record.metadata.get(_OTHER_FIELDS, {})
    fields: dict[str, Any] = {"score": others.get("score") if score is None else score}
    if record.text or others.get("has_content", True):
        fields["content"] = record.text
    if embedding := others.get("embedding"):
        fields["embedding"] = _unpacked(embedding)
    if sparse := others.get("sparse_embedding"):
        fields["sparse_embedding"] = SparseEmbedding(sparse["indices"], _unpacked(sparse["values"]))
    if blob := others.get("blob"):
        fields["blob"] = ByteStream(base64.b64decode(blob["data"]), blob["meta"], blob["mime_type"])
    return Document(id=record.id, meta=meta_of(record), **fields)


def _packed(numbers: list[float]) -> dict[str, str]:
    """Return the numbers' bytes as text: in 32 bits each if that loses nothing, as for most embedders."""
    doubles = np.asarray(numbers, "<f8")
    with np.errstate(over="ignore"):
        singles = doubles.astype("<f4")
    array = singles if np.array_equal(singles, doubles) else doubles
    return {"dtype": array.dtype.str, "data": _as_text(array.tobytes())}


def _unpacked(packed: Mapping[str, str]) -> list[float]:
    numbers: list[float] = np.frombuffer(base64.b64decode(packed["data"]), packed["dtype"]).tolist()
    return numbers


def _as_text(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
