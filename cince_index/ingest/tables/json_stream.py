"""Reads JSON values one by one, holding little more of the file than the current one."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from cince_index.errors import InputError

_BLOCK_CHARACTERS = 1_000_000
_LONGEST_TOKEN = 16  # characters, other than a string. What ends this near to a block's end may go on.
_NO_SPACE = re.compile(r"[^\s\ufeff]")  # Joined files have byte-order marks between their values.


class JsonStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._decode = json.JSONDecoder(strict=False).raw_decode
        self._text = ""
        self._position = 0
        self._line = 1

    def values(self) -> Iterator[tuple[int, Any]]:
        """Yield each top-level value after its first line. JSON and JSON Lines often swap suffixes."""
        while self.next_character():
            yield self._line, self._value()

    def items(self) -> Iterator[Any]:
        """Yield the items of the array that begins here, which must be all that is left."""
        self._pass("[")
        while self.next_character() != "]":
            yield self._value()
            if self.next_character() != "]":
                self._pass(",")
        self._pass("]")
        if self.next_character():
            raise InputError(f"line {self._line}: more follows the array. A row is an object or a string.")

    def next_character(self) -> str:
        """Move on to the next character that is no space, and return it. At the end, return nothing."""
        while not (found := _NO_SPACE.search(self._text, self._position)):
            self._move_to(len(self._text))
            if not self._read_more():
                return ""
        self._move_to(found.start())
        return found[0]

    def _pass(self, expected: str) -> None:
        if self.next_character() != expected:
            raise self._error(f"Expecting {expected!r}")
        self._position += 1

    def _value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or self._is_near_the_end(error.pos)
                if may_go_on and self._read_more():
                    continue
                line = self._line + self._text.count("\n", self._position, error.pos)
                cause = error.msg.removesuffix(" at")
                raise self._error(cause if line == self._line else f"{cause} in line {line}") from error
            except (ValueError, RecursionError) as error:
                raise self._error(str(error)) from error
            if not (self._is_near_the_end(end) and self._read_more()):
                self._move_to(end)
                return value

    def _is_near_the_end(self, position: int) -> bool:
        return position + _LONGEST_TOKEN > len(self._text)

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """At least double what is at hand, so that a long value takes linear time. Say if there was more."""
        more = self._stream.read(max(len(self._text) - self._position, _BLOCK_CHARACTERS))
        if more:
            self._text = self._text[self._position :] + more
            self._position = 0
        return bool(more)

    def _error(self, cause: str) -> InputError:
        return InputError(f"line {self._line}: not JSON ({cause}). Mend or remove what starts there.")
