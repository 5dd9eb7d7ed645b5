"""Turns positions in a text into line numbers."""


class LineCounter:
    """Ask for positions in rising order. It then reads the text only once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._line = 1

    def line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._position, position)
        self._position = position
        return self._line
