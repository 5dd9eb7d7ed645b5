"""Turns every failure into a reply in OpenAI's form, and logs none of a request's content."""

import json
import logging
import traceback
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from cince_index import CinceError, InputError, StorageError

_log = logging.getLogger("uvicorn.error")

_MOST_CAUSES = 5
_EXTRA_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def json_reply(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Write ASCII, since a stored text may have half a surrogate pair, which UTF-8 can't carry."""
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


def error_reply(error: Exception) -> Response:
    match error:
        case HTTPException():
            return _reply(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return _reply(422, describe_invalid(error.errors()))
        case InputError():
            return _reply(422, str(error))
        case StorageError():
            _log.error("%s", error)  # It names folders and ids, so it is not for the client.
            return _reply(503, "The index can't be used just now. The server's log has the cause.")
    # The message of any other error may quote a text.
    stack = "".join(traceback.format_tb(error.__traceback__))
    _log.error("A request failed with %s:\n%s", type(error).__name__, stack)
    what = "An encoder or the verifier" if isinstance(error, CinceError) else "The server"
    return _reply(500, f"{what} failed. The server's log says where.")


async def handle_error(_: Request, error: Exception) -> Response:
    return error_reply(error)


def describe_invalid(causes: Sequence[Any]) -> str:
    """Say what pydantic has refused, without repeating the value."""
    sentences = []
    for cause in causes[:_MOST_CAUSES]:
        field = ".".join(str(part) for part in cause["loc"] if part != "body")
        if not field and cause["type"] != "value_error":
            sentences.append("Send a JSON object, with the header Content-Type: application/json.")
        else:
            sentences.append(
                f"{field:.100}: {cause['msg'].removeprefix('Value error, ')}.".removeprefix(": ")
            )
    return " ".join(sentences)


def _reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    error = {"message": message, "type": HTTPStatus(status).name.lower()}
    return json_reply({"error": error}, status, {**_EXTRA_HEADERS.get(status, {}), **(headers or {})})
