"""Makes the async twin of a method."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def in_thread(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    """Return a method with the same parameters and docstring, which runs `method` off the event loop."""

    @wraps(method)
    async def twin(self: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        bound: Callable[..., Result] = getattr(self, method.__name__)  # A subclass may have replaced it.
        return await asyncio.to_thread(bound, *args, **kwargs)

    twin.__name__ += "_async"
    twin.__qualname__ += "_async"
    return twin
