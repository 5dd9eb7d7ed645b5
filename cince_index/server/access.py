"""Gives a route an index as its caller's key may see it."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from cince_index import Index
from cince_index.server.keys import Permissions
from cince_index.server.lanes import Lanes

Filter = dict[str, Any] | None


@dataclass(frozen=True)
class Access:
    """Every call on `index` must get the `wall`, or a filter from `narrowed`."""

    index: Index
    permissions: Permissions
    lanes: Lanes
    server_writes: bool

    @property
    def can_write(self) -> bool:
        return self.server_writes and self.permissions.write

    @property
    def wall(self) -> Filter:
        """Return the filter that only the key's records pass."""
        return self.permissions.filter

    def narrowed(self, filter: Filter) -> Filter:
        return {"$and": [self.wall, filter]} if self.wall and filter else self.wall or filter


def all_accesses(request: Request) -> dict[str, Access]:
    """Return the indexes that the key may use, by name."""
    permissions: Permissions = request.scope["permissions"]
    state = request.app.state
    return {
        name: Access(index, permissions, state.lanes, state.settings.write)
        for name, index in state.indexes.items()
        if permissions.indexes is None or name in permissions.indexes
    }


async def access_to(name: str, request: Request) -> Access:
    accesses = all_accesses(request)
    if name not in accesses:
        raise HTTPException(404, f"There is no index {name!r:.100}. There are: {', '.join(accesses)}.")
    return accesses[name]


async def access_to_write(name: str, request: Request) -> Access:
    access = await access_to(name, request)
    if not access.can_write:
        cause = (
            "This key is read-only." if access.server_writes else "The server was started without --write."
        )
        raise HTTPException(403, cause)
    return access


Reading = Annotated[Access, Depends(access_to)]
Writing = Annotated[Access, Depends(access_to_write)]
