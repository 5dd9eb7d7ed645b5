"""Cuts long texts into windows of characters, to bound the memory that USE and LASER need."""

import re
from typing import NamedTuple


class Window(NamedTuple):
    """Holds a part of a text, and that text's position in the list that was split."""

    row: int
    text: str


def split_into_windows(texts: list[str], max_characters: int) -> list[Window]:
    """Return the windows of all texts, in order. An empty text has one empty window.

    A window ends just after a space, which doesn't count towards its length, or mid-word if it has none.
    """
    up_to_a_space = rf".{{1,{max_characters}}}(?:\s|\Z)"
    full_window = rf".{{{max_characters}}}"
    pattern = re.compile(f"{up_to_a_space}|{full_window}", re.DOTALL)
    windows = []
    for row, text in enumerate(texts):
        for part in pattern.findall(text) or [""]:
            windows.append(Window(row, part))
    return windows
