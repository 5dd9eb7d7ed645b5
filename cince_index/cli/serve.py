"""Defines `cince serve` and `cince mcp`, which offer indexes to other programs."""

from pathlib import Path
from typing import Annotated

import typer

from cince_index import CinceError
from cince_index.cli.options import Device
from cince_index.extras import require_extra
from cince_index.server.served import folders_by_name, opened

IndexFolders = Annotated[
    list[Path], typer.Argument(metavar="INDEX...", help="Indexes' folders. Each is named as its folder is.")
]
Host = Annotated[str, typer.Option(help="The address to listen on. Any but a loopback one needs a key.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]
Write = Annotated[bool, typer.Option("--write", help="Also add, update and delete records.")]
KeysFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Keys and what each allows, as TOML. Or set CINCE_API_KEY."),
]
AllowedHosts = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A name that clients reach the server by.")
]
AllowedOrigins = Annotated[
    list[str] | None,
    typer.Option(metavar="ORIGIN", help="A site whose pages may call it, such as https://example.com."),
]
Workers = Annotated[int, typer.Option(min=1, help="The number of processes.")]


def serve(
    folders: IndexFolders,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    write: Write = False,
    keys: KeysFile = None,
    allow_host: AllowedHosts = None,
    allow_origin: AllowedOrigins = None,
    workers: Workers = 1,
    device: Device = None,
) -> None:
    """Serve indexes over HTTP, with a search page."""
    require_extra("serve", "Serving", error=CinceError)
    from cince_index.server.run import run
    from cince_index.server.settings import Settings

    settings = Settings(
        folders=folders_by_name(folders),
        host=host,
        write=write,
        keys_file=keys,
        allowed_hosts=[name.lower() for name in allow_host or []],
        allowed_origins=[origin.lower().rstrip("/") for origin in allow_origin or []],
        device=device,
    )
    run(settings, port, workers)


def mcp(folders: IndexFolders, device: Device = None) -> None:
    """Offer indexes to an AI assistant, by the Model Context Protocol on standard input and output."""
    require_extra("mcp", "The Model Context Protocol", error=CinceError)
    from cince_index.server.mcp_tools import mcp_server

    with opened(folders_by_name(folders), device) as indexes:
        mcp_server(indexes).run()
