"""Reads the keys that clients may use, and says what each allows."""

import hashlib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cince_index import InputError
from cince_index.server.errors import describe_invalid
from cince_index.store.filters.parsing import parse_filter

KEY_VARIABLE = "CINCE_API_KEY"

_SECRET = re.compile(r"[!-~]{16,}")  # What a header can carry.


class Permissions(BaseModel):
    """Says what one key allows. A misspelled field is refused, since it could be the filter."""

    model_config = ConfigDict(extra="forbid", strict=True)

    write: bool = False
    indexes: list[str] | None = Field(default=None, min_length=1)
    filter: dict[str, Any] | None = Field(default=None, min_length=1)
    id_prefix: str = ""


EVERYTHING = Permissions(write=True)


class Keys:
    """Holds only hashes of the keys, so that the time of a look-up tells nothing about them."""

    def __init__(self) -> None:
        self._by_hash: dict[bytes, Permissions] = {}

    @classmethod
    def load(cls, file: Path | None, index_names: list[str]) -> Self:
        keys = cls()
        if KEY_VARIABLE in os.environ:
            keys._add(KEY_VARIABLE, os.environ[KEY_VARIABLE], EVERYTHING)
        for name, fields in (_tables(file) if file else {}).items():
            place = f"[{name}] in {file}"
            secret = fields.pop("key", None)
            keys._add(place, secret, _permissions({"id_prefix": f"{name}/", **fields}, place, index_names))
        return keys

    @property
    def are_required(self) -> bool:
        return bool(self._by_hash)

    def permissions(self, authorization: str) -> Permissions | None:
        """Return what the value of an Authorization header allows, or None if it has no valid key."""
        if not self.are_required:
            return EVERYTHING
        scheme, _, secret = authorization.partition(" ")
        return self._by_hash.get(_hash(secret.strip())) if scheme.lower() == "bearer" else None

    def _add(self, place: str, secret: object, permissions: Permissions) -> None:
        if not isinstance(secret, str) or not _SECRET.fullmatch(secret):
            raise InputError(f"{place} needs a key of 16 or more ASCII characters, without spaces.")
        if _hash(secret) in self._by_hash:
            raise InputError(f"{place} has the same key as another. Give each its own.")
        for other in self._by_hash.values():
            if _could_share_an_id(permissions, other):
                raise InputError(f"{place} has an id_prefix that overlaps {other.id_prefix!r}. Change one.")
        self._by_hash[_hash(secret)] = permissions


def _tables(file: Path) -> dict[str, dict[str, Any]]:
    try:
        tables = tomllib.loads(file.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not TOML in UTF-8 ({error}).") from None
    if not tables or not all(isinstance(fields, dict) for fields in tables.values()):
        raise InputError(f'{file} must have a table for each key, such as [reader] with key = "...".')
    return tables


def _permissions(fields: dict[str, Any], place: str, index_names: list[str]) -> Permissions:
    try:
        permissions = Permissions(**fields)
        parse_filter(permissions.filter)
    except ValidationError as error:
        raise InputError(f"{place}: {describe_invalid(error.errors())}") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if unknown := set(permissions.indexes or []) - set(index_names):
        raise InputError(f"{place} names the index {min(unknown)!r}, which isn't served.")
    return permissions


def _could_share_an_id(one: Permissions, other: Permissions) -> bool:
    are_two_tenants = bool(one.filter and other.filter) and one.filter != other.filter
    shorter, longer = sorted([one.id_prefix, other.id_prefix], key=len)
    return are_two_tenants and one.write and other.write and longer.startswith(shorter)


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
