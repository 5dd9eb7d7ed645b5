"""Defines the routes that search an index, explain a hit, and find paraphrases."""

from itertools import chain
from typing import Any

from fastapi import HTTPException, Response

from cince_index import document_of
from cince_index.server import bodies, limits, replies
from cince_index.server.access import Access, Reading
from cince_index.server.routing import new_router

router = new_router("/indexes/{name}", "search")


@router.post("/search", response_model=replies.Hits)
async def search(body: bodies.Search, access: Reading) -> Response:
    """Return the records that best match a query, by meaning and keywords."""
    return await access.lanes.reads.reply(
        lambda: replies.hits(access.index.search(**_arguments(body, access)), body)
    )


@router.post("/search-by-vector", response_model=replies.Hits)
async def search_by_vector(body: bodies.SearchByVector, access: Reading) -> Response:
    """Return the records whose vectors are nearest to a vector."""
    return await access.lanes.reads.reply(
        lambda: replies.hits(access.index.search_by_vector(**_arguments(body, access)), body)
    )


@router.post("/search-many", response_model=replies.Results)
async def search_many(body: bodies.SearchMany, access: Reading) -> Response:
    """Return each query's hits. This is quicker than one search for each."""

    def work() -> replies.Results:
        found = access.index.search_many(**_arguments(body, access))
        replies.require_room(chain.from_iterable(found))
        return {"results": [replies.hits(hits, body) for hits in found]}

    return await access.lanes.batches.reply(work)


@router.post("/explain", response_model=replies.Explanation)
async def explain(body: bodies.Explain, access: Reading) -> Response:
    """Split a record's score for a query into parts that add up."""
    return await access.lanes.batches.reply(
        lambda: replies.explanation(access.index.explain(**_arguments(body, access)))
    )


@router.post("/paraphrases", response_model=replies.Hits)
async def paraphrases(body: bodies.Paraphrases, access: Reading) -> Response:
    """Return the records that say the same as a text."""
    arguments = _arguments(body, access)
    k = arguments.pop("k")
    return await access.lanes.slow_calls.reply(
        lambda: replies.hits(access.index.paraphrases(**arguments)[:k], body)
    )


@router.post("/duplicates", response_model=replies.Groups)
async def duplicates(body: bodies.Duplicates, access: Reading) -> Response:
    """Return groups of records that say the same, largest first. Nothing is deleted."""
    filter = access.narrowed(body.filter)

    def work() -> replies.Groups:
        if access.index.count(filter) > limits.RECORDS_TO_DEDUPLICATE:
            raise HTTPException(
                422,
                f"Over {limits.RECORDS_TO_DEDUPLICATE:,} records would take too long. "
                "Narrow them with a filter, or run `cince duplicates`.",
            )
        groups = access.index.duplicates(body.threshold, verify=body.verify, filter=filter)
        shown = [access.index.get(ids, filter) for ids in groups[: body.limit]]
        replies.require_room(chain.from_iterable(shown))
        return {"groups": list(map(replies.records, shown)), "total": len(groups)}

    return await access.lanes.slow_calls.reply(work)


def _arguments(body: bodies.Filtered, access: Access) -> dict[str, Any]:
    """A body's fields are named as the library's arguments are, apart from those that shape the reply."""
    arguments = {name: value for name, value in vars(body).items() if name not in ("highlights", "snippet")}
    arguments["filter"] = access.narrowed(body.filter)
    if arguments.get("group_by") == "$document":
        arguments["group_by"] = document_of
    return arguments
