"""Runs the application in one process or in several."""

import os
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI

from cince_index.server.app import create_app
from cince_index.server.metrics import SHARED_FOLDER_VARIABLE
from cince_index.server.served import opened
from cince_index.server.settings import Settings

_SETTINGS_VARIABLE = "CINCE_SERVER_SETTINGS"  # uvicorn hands its workers nothing but their environment.
_SECONDS_TO_FINISH = 30


def run(settings: Settings, port: int, workers: int) -> None:
    """Serve until a signal says to stop."""
    settings.checked_keys()
    with opened(settings.folders, settings.device):
        pass  # Here, a failure is one line. In a worker it would be a traceback.
    os.environ[_SETTINGS_VARIABLE] = settings.model_dump_json()
    with TemporaryDirectory() as counts_folder:
        if workers > 1:
            os.environ[SHARED_FOLDER_VARIABLE] = counts_folder
        uvicorn.run(
            f"{__name__}:{app_of_a_worker.__name__}",
            factory=True,
            host=settings.host,
            port=port,
            workers=workers,
            access_log=False,  # A client may put a key or a text into an address.
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            timeout_worker_healthcheck=_SECONDS_TO_FINISH,
        )


def app_of_a_worker() -> FastAPI:
    return create_app(Settings.model_validate_json(os.environ[_SETTINGS_VARIABLE]))
