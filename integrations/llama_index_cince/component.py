"""Makes our LlamaIndex components strict where LlamaIndex's own drop things without an error."""

from collections.abc import Collection
from typing import Any

from llama_index.core.bridge.pydantic import BaseModel

from cince_index import InputError


class PickledWhole(BaseModel):
    """LlamaIndex deletes what it can't pickle, from the original too, and calls `__init__` to unpickle."""

    def __getstate__(self) -> dict[str, Any]:
        return BaseModel.__getstate__(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        BaseModel.__setstate__(self, state)


def refuse_unknown(given: Collection[str], known: Collection[str] = ()) -> None:
    unknown = [repr(name) for name in given if name not in known]
    if unknown:
        cure = f"Choose from {', '.join(known)}." if known else "Leave it out."
        raise InputError(f"Unknown argument {', '.join(unknown)}. {cure}")
