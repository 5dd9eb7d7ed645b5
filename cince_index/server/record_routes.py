"""Defines the routes that describe indexes, and that read and write their records."""

import uuid
from typing import Any

from fastapi import HTTPException, Request, Response

from cince_index.server import bodies, replies
from cince_index.server.access import Access, Reading, Writing, all_accesses
from cince_index.server.routing import new_router
from cince_index.server.served import encoder_label

router = new_router("/indexes", "records")


@router.get("", response_model=replies.Indexes)
async def list_indexes(request: Request) -> Response:
    """Describe each index that the key may use."""
    accesses = all_accesses(request)
    reply: Response = await request.app.state.lanes.reads.reply(
        lambda: {"indexes": [_info(name, access) for name, access in accesses.items()]}
    )
    return reply


@router.get("/{name}", response_model=replies.Info)
async def info(name: str, access: Reading) -> Response:
    """Describe an index."""
    return await access.lanes.reads.reply(lambda: _info(name, access))


@router.post("/{name}/count", response_model=replies.Count)
async def count(body: bodies.Filtered, access: Reading) -> Response:
    """Count the records that pass a filter."""
    return await access.lanes.reads.reply(lambda: {"count": access.index.count(access.narrowed(body.filter))})


@router.post("/{name}/facets", response_model=replies.Facets)
async def facets(body: bodies.Facets, access: Reading) -> Response:
    """Count the records for each value of a metadata key, commonest first."""
    return await access.lanes.batches.reply(
        lambda: replies.facets(access.index.facets(body.key, access.narrowed(body.filter)), body.limit)
    )


@router.post("/{name}/get", response_model=replies.Records)
async def get(body: bodies.Get, access: Reading) -> Response:
    """Return records by id. Unknown ids are left out."""
    return await access.lanes.reads.reply(
        lambda: {"records": replies.records(access.index.get(body.ids, access.wall))}
    )


@router.post("/{name}/page", response_model=replies.Records)
async def page(body: bodies.Page, access: Reading) -> Response:
    """Return records in the order of their ids."""

    def work() -> replies.Records:
        found = access.index.page(after=body.after, limit=body.limit, filter=access.narrowed(body.filter))
        return {"records": replies.records(found)}

    return await access.lanes.reads.reply(work)


@router.post("/{name}/add", response_model=replies.Ids)
async def add(body: bodies.Add, access: Writing) -> Response:
    """Add or replace records, all or none. They are on disk when the reply comes."""

    def work() -> replies.Ids:
        texts = [record.text for record in body.records]
        metadatas = [_implied_metadata(access) | record.metadata for record in body.records]
        return {"ids": access.index.add(texts, _ids(body.records, access), metadatas, within=access.wall)}

    return await access.lanes.writes.reply(work)


@router.post("/{name}/update", response_model=replies.Count)
async def update(body: bodies.Update, access: Writing) -> Response:
    """Change the metadata of the records that meet both `ids` and `filter`, and count them."""

    def work() -> replies.Count:
        count = access.index.update(
            body.ids, body.filter, metadata=body.metadata, remove=body.remove, within=access.wall
        )
        return {"count": count}

    return await access.lanes.writes.reply(work)


@router.post("/{name}/delete", response_model=replies.Count)
async def delete(body: bodies.Chosen, access: Writing) -> Response:
    """Delete the records that meet both `ids` and `filter`, and count them."""
    return await access.lanes.writes.reply(
        lambda: {"count": access.index.delete(body.ids, access.narrowed(body.filter))}
    )


def _info(name: str, access: Access) -> replies.Info:
    """Sizes on disk are left out, as they would tell of other tenants."""
    described = access.index.info()
    return {
        "name": name,
        "records": access.index.count(access.wall),
        "dim": described.dim,
        "fingerprint": described.fingerprint,
        "encoders": [encoder_label(encoder.name) for encoder in described.encoders],
        "unfinished": described.unfinished,
        "can_write": access.can_write,
    }


def _implied_metadata(access: Access) -> dict[str, Any]:
    """Return the values that the key's filter asks for outright, such as its tenant."""
    conditions = (access.wall or {}).items()
    return {key: value for key, value in conditions if key[:1] != "$" and not isinstance(value, dict | list)}


def _ids(records: list[bodies.NewRecord], access: Access) -> list[str | None]:
    """A key with a filter has ids of its own, or a refusal would tell it which ones other tenants have."""
    ids = [record.id for record in records]
    if not access.wall:
        return ids
    prefix = access.permissions.id_prefix
    unprefixed = [id for id in ids if id is not None and not id.startswith(prefix)]
    own = {record.id for record in access.index.get(unprefixed, access.wall)}
    if not own.issuperset(unprefixed):
        raise HTTPException(
            403, f"With this key, a new record's id must begin with {prefix!r}, or be left out."
        )
    return [f"{prefix}{uuid.uuid4()}" if id is None else id for id in ids]
