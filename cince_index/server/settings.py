"""Holds what a server is started with, and refuses what would be unsafe."""

import ipaddress
import re
from pathlib import Path

from pydantic import BaseModel

from cince_index import InputError
from cince_index.server.keys import KEY_VARIABLE, Keys

_NAME = r"[\w.-]+"


class Settings(BaseModel):
    """`cince serve --help` describes these. They hold no key, so they can be handed to other processes."""

    folders: dict[str, Path]
    host: str = "127.0.0.1"
    write: bool = False
    keys_file: Path | None = None
    allowed_hosts: list[str] = []
    allowed_origins: list[str] = []
    device: str | None = None

    def checked_keys(self) -> Keys:
        self._check_names()
        keys = Keys.load(self.keys_file, list(self.folders))
        if not keys.are_required and (self.allowed_hosts or not _is_loopback(self.host)):
            raise InputError(f"Serving other machines needs a key. Set {KEY_VARIABLE}, or pass --keys.")
        if not keys.are_required and "*" in self.allowed_origins:
            raise InputError(f"Letting every web page in needs a key. Set {KEY_VARIABLE}, or pass --keys.")
        return keys

    def _check_names(self) -> None:
        for host in self.allowed_hosts:
            if not re.fullmatch(_NAME, host):
                raise InputError(f"--allow-host takes a bare name such as search.example.com, not {host!r}.")
        for origin in self.allowed_origins:
            if not re.fullmatch(rf"\*|[a-z-]+://{_NAME}(:\d+)?", origin):
                raise InputError(f"--allow-origin takes a site such as https://example.com, not {origin!r}.")

    def allows_host(self, name: str) -> bool:
        """A foreign page can point a name of its own at this machine, but it can't be at a bare address."""
        return name in ("localhost", self.host.lower(), *self.allowed_hosts) or _address(name) is not None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
