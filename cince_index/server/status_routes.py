"""Defines the routes for whoever runs the server, and those of the search page."""

from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from cince_index.server import replies
from cince_index.server.errors import json_reply

router = APIRouter(tags=["status"])

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}
_PAGE_FILES = {
    "/" if file.name == "index.html" else f"/page/{file.name}": file
    for file in (files("cince_index.server") / "page").iterdir()
}
PUBLIC_PATHS = {"/health", "/ready", "/openapi.json", *_PAGE_FILES}


@router.get("/health", response_model=replies.Status, openapi_extra={"security": []})
async def health() -> Response:
    """Say that the process is alive."""
    return json_reply({"status": "ok"})


@router.get("/ready", response_model=replies.Status, openapi_extra={"security": []})
async def ready(request: Request) -> Response:
    """Say that every index can be read. Otherwise the status is 503."""

    def work() -> replies.Status:
        for index in request.app.state.indexes.values():
            len(index)
        return {"status": "ok"}

    reply: Response = await request.app.state.lanes.probes.reply(work)
    return reply


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Return the numbers and times of requests, for Prometheus."""
    permissions = request.scope["permissions"]
    if permissions.filter or permissions.indexes is not None:
        raise HTTPException(403, "The metrics count everyone's requests, so they need a key without limits.")
    return Response(request.app.state.metrics.text(), media_type=CONTENT_TYPE_LATEST)


def _add_page_file(path: str, content: bytes, media_type: str) -> None:
    @router.get(path, include_in_schema=False)
    async def page_file() -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)


for _path, _file in _PAGE_FILES.items():
    _add_page_file(_path, _file.read_bytes(), _MEDIA_TYPES[_file.name.rpartition(".")[2]])
