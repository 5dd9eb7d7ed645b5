"""Puts the routes and the gate together as one application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from cince_index import __version__
from cince_index.server import embedding_routes, record_routes, replies, search_routes, status_routes
from cince_index.server.errors import handle_error
from cince_index.server.gate import Gate
from cince_index.server.lanes import Lanes
from cince_index.server.metrics import Metrics
from cince_index.server.served import opened
from cince_index.server.settings import Settings

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": replies.Error, "description": "The request is refused, and the message says why."},
    "5XX": {"model": replies.Error, "description": "The server is overloaded (503), or has failed."},
}


def create_app(settings: Settings) -> FastAPI:
    """The application opens the indexes when it starts."""
    keys = settings.checked_keys()
    app = FastAPI(
        title="cince-index",
        version=__version__,
        docs_url=None,  # Those pages load scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
        responses=_ERRORS,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: handle_error, RequestValidationError: handle_error},
        telemetry={"tracing": False, "metrics": False, "logs": False},  # Those could carry texts away.
    )
    app.state.settings = settings
    app.state.metrics = Metrics()
    app.state.settled_indexes = set()
    for routes in (search_routes, record_routes, embedding_routes, status_routes):
        app.include_router(routes.router)
    app.add_middleware(Gate, settings, keys, app.state.metrics, status_routes.PUBLIC_PATHS)
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    if keys.are_required:
        description = app.openapi()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"key": []}]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """At the end, the calls that have begun finish before the indexes are closed."""
    settings = app.state.settings
    with opened(settings.folders, settings.device) as indexes, closing(Lanes()) as lanes:
        for index in indexes.values():
            index.search("Load the encoders and the cache before the first request.", 1)
        app.state.indexes = indexes
        app.state.lanes = lanes
        yield
