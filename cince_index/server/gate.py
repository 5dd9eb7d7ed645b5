"""Lets a request in, or refuses it early: by its host, origin, key and size, or for lack of room."""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cince_index.server import limits
from cince_index.server.errors import error_reply
from cince_index.server.keys import Keys
from cince_index.server.metrics import Metrics
from cince_index.server.settings import Settings

_SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


class Gate:
    """Every path needs a key, if there are keys, except the `public_paths`."""

    def __init__(
        self, app: ASGIApp, settings: Settings, keys: Keys, metrics: Metrics, public_paths: Collection[str]
    ) -> None:
        self._app = app
        self._settings = settings
        self._keys = keys
        self._metrics = metrics
        self._public_paths = public_paths
        self._open_requests = 0
        self._open_bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start = time.perf_counter()
        status = 0

        async def send_safely(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_SAFETY_HEADERS]
            await send(message)

        try:
            await self._admit(scope, receive, send_safely)
        except Exception as error:
            if not status:
                await error_reply(error)(scope, receive, send_safely)
        route = getattr(scope.get("route"), "path", "none")
        self._metrics.count(route, status, time.perf_counter() - start)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        self._check_host_and_origin(headers)
        if int(headers.get("content-length", 0)) > limits.BODY_BYTES:
            raise _too_large()
        if scope["path"] in self._public_paths:  # These read no body, and are answered also under load.
            await self._app(scope, receive, send)
            return
        scope["permissions"] = self._keys.permissions(headers.get("authorization", ""))
        if scope["permissions"] is None:
            raise HTTPException(401, "Send a valid key, in the header Authorization: Bearer KEY.")
        if self._open_requests >= limits.OPEN_REQUESTS:
            raise _overloaded()
        await self._pass_on(scope, receive, send)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Count the request, and its body as that arrives, until it is answered."""
        deadline = asyncio.get_running_loop().time() + limits.BODY_SECONDS
        received = 0

        async def receive_within_limits() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The body took over {limits.BODY_SECONDS} seconds.") from None
            size = len(message.get("body", b""))
            received += size
            self._open_bytes += size
            if received > limits.BODY_BYTES:
                raise _too_large()
            if self._open_bytes > limits.OPEN_BODY_BYTES:
                raise _overloaded()
            return message

        self._open_requests += 1
        try:
            await self._app(scope, receive_within_limits, send)
        finally:
            self._open_requests -= 1
            self._open_bytes -= received

    def _check_host_and_origin(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        name = ""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
        if not self._settings.allows_host(name):
            raise HTTPException(421, f"The host {name!r:.100} is not this server's. See --allow-host.")
        origin = headers.get("origin")
        allowed = self._settings.allowed_origins
        if origin not in (None, f"http://{host}", f"https://{host}", *allowed) and "*" not in allowed:
            raise HTTPException(
                403, f"Pages from {origin!r:.100} may not call this server. See --allow-origin."
            )


def _overloaded() -> HTTPException:
    return HTTPException(503, "Too many requests are waiting. Try again shortly.")


def _too_large() -> HTTPException:
    return HTTPException(413, f"The body is over the limit of {limits.BODY_BYTES:,} bytes. Send it in parts.")
