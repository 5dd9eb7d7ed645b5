"""Defines what the encoders make of texts, which is all that a fit or a stored record needs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cince_index.arrays import Floats
from cince_index.keywords.terms import Terms

PartViews = NDArray[np.float16]  # (parts, sum of widths). Half precision is plenty to find the best part by.
TextViews = tuple[Floats, PartViews]  # The views of one whole text, and those of its parts.

NO_PARTS: PartViews = np.empty((0, 0), dtype="<f2")


class Encoded(NamedTuple):
    """Holds what the encoders made of some texts. Any fit of those encoders can make its vectors from this.

    Attributes:
        views: A float32 array of (texts, sum of the dense encoders' widths). Each row holds the encoders'
            unit vectors side by side, with zeros for an encoder that skipped the text.
        terms: For each text, the hashes of its keyword terms. They are empty if keywords weren't used.
        parts: For each text, the views of its parts. They are empty unless it is a long document.
    """

    views: Floats
    terms: list[Terms]
    parts: list[PartViews]

    def take(self, rows: slice | list[int]) -> "Encoded":
        """Select some of the texts.

        Args:
            rows: The positions of the texts.

        Returns:
            What this object holds of them. For a slice, the arrays are shared, not copied.
        """
        if isinstance(rows, slice):
            return Encoded(self.views[rows], self.terms[rows], self.parts[rows])
        return Encoded(self.views[rows], [self.terms[row] for row in rows], [self.parts[row] for row in rows])

    def by_text(self, texts: Iterable[str]) -> dict[str, TextViews]:
        """Pair each text with its row of `views` and its `parts`, so that it needn't be encoded again.

        Args:
            texts: The texts that were encoded, in order.
        """
        return dict(zip(texts, zip(self.views, self.parts, strict=True), strict=True))
