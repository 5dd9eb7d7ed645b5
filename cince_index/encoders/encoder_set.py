"""A model's encoders together: texts in, all that a fit or a stored record needs out."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cince_index.arrays import Floats
from cince_index.encoders.checked import CheckedEncoder
from cince_index.encoders.scripts import is_mostly_non_latin
from cince_index.encoders.specs import KEYWORDS, Encoders, expand
from cince_index.errors import EncoderError, InputError
from cince_index.keywords.terms import Terms, terms
from cince_index.parallel import usable_cores
from cince_index.progress import report
from cince_index.texts import Role, items

_TEXTS_PER_CALL = 512
_NO_TERMS = np.empty(0, dtype="<u8")


class Encoded(NamedTuple):
    """Texts as the encoders see them. Any fit of those encoders can make its vectors from this."""

    views: (
        Floats  # (n, sum of the widths): each encoder's unit vector, side by side; zeros if it was skipped.
    )
    terms: list[Terms]

    def take(self, rows: slice) -> "Encoded":
        return Encoded(self.views[rows], self.terms[rows])


class EncoderSet:
    """The dense encoders in order, and whether keywords are among the encoders."""

    def __init__(self, dense: Sequence[CheckedEncoder], *, keywords: bool) -> None:
        self.dense, self.keywords = tuple(dense), keywords

    @classmethod
    def load(cls, encoders: "Encoders | Self", *, device: str | None = None) -> Self:
        if isinstance(encoders, cls):
            return encoders
        dense, keywords = _divide(encoders)
        return cls([CheckedEncoder(source, device=device) for source in dense], keywords=keywords)

    @classmethod
    def restore(cls, record: dict[str, Any], encoders: "Encoders | Self | None", device: str | None) -> Self:
        """The recorded encoders, or the caller's in their place once they prove to be the same."""
        saved = record["dense"]
        names = [one["name"] for one in saved] + [KEYWORDS] * record["keywords"]
        if encoders is None:
            if objects := [one["name"] for one in saved if "identity" not in one]:
                raise EncoderError(
                    f"This model was fitted with {' and '.join(objects)}, which can't be saved. "
                    "In Python, pass the fit's list again as `encoders=`."
                )
            _require_folders(names)
            dense = [CheckedEncoder(one["name"], device=device, like=one["identity"]) for one in saved]
            restored = cls(dense, keywords=record["keywords"])
        else:
            restored = cls.load(encoders, device=device)
        if (len(restored.dense), restored.keywords) != (len(saved), record["keywords"]):
            raise EncoderError(
                f"This model was fitted with {names}, not {restored.names}. Pass the same list."
            )
        for encoder, one in zip(restored.dense, saved, strict=True):
            encoder.require(one)
        return restored

    @property
    def record(self) -> dict[str, Any]:
        return {"dense": [encoder.record for encoder in self.dense], "keywords": self.keywords}

    @property
    def names(self) -> list[str]:
        return [encoder.name for encoder in self.dense] + [KEYWORDS] * self.keywords

    @property
    def widths(self) -> list[int]:
        return [encoder.width for encoder in self.dense]

    def split(self, views: Floats) -> list[Floats]:
        """One (n, width) array per dense encoder."""
        return np.split(views, np.cumsum(self.widths[:-1], dtype=int), axis=1) if self.dense else []

    def encode(
        self,
        texts: Sequence[str],
        role: Role,
        *,
        only: Iterable[str] | None = None,
        known: Mapping[str, Floats] | None = None,
    ) -> Encoded:
        """Return the texts' views, as `encode_views` does, together with their keyword terms."""
        selected = None if only is None else self.select(only)
        views = self.encode_views(texts, role, only=selected, known=known)
        if self.keywords and (selected is None or KEYWORDS in selected):
            return Encoded(views, [terms(text) for text in texts])
        return Encoded(views, [_NO_TERMS] * len(texts))

    def encode_views(
        self,
        texts: Sequence[str],
        role: Role,
        *,
        only: Iterable[str] | None = None,
        known: Mapping[str, Floats] | None = None,
    ) -> Floats:
        """Return the (len(texts), sum(widths)) dense views, encoding each text not `known` just once."""
        names = self.names if only is None else self.select(only)
        known = known or {}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        rows: dict[str, Floats] = {}
        for start in range(0, len(new) if self.dense else 0, _TEXTS_PER_CALL):
            if role == "document":
                report("Encoding", start, len(new))
            some = new[start : start + _TEXTS_PER_CALL]
            rows.update(zip(some, self._views(some, role, names), strict=True))
        joined = np.empty((len(texts), sum(self.widths)), dtype=np.float32)
        for at, text in enumerate(texts if self.dense else []):
            joined[at] = rows[text] if text in rows else known[text]
        return joined

    def _views(self, texts: list[str], role: Role, names: list[str]) -> Floats:
        # Where keywords can stand in, no view is better than one that mistakes all such texts for each other.
        foreign = np.array([self.keywords and is_mostly_non_latin(text) for text in texts])

        def view(one: CheckedEncoder) -> Floats:
            if one.name not in names:
                return np.zeros((len(texts), one.width), np.float32)
            if not (foreign.any() and one.reads_only_latin):
                return one.encode(texts, role)
            vectors = np.zeros((len(texts), one.width), np.float32)
            vectors[~foreign] = one.encode(list(compress(texts, ~foreign)), role)
            return vectors

        *others, last = self.dense
        if len(texts) > 1 or not others or not all(one.identity for one in self.dense) or usable_cores() == 1:
            return np.hstack(list(map(view, self.dense)))
        with ThreadPoolExecutor(usable_cores() - 1) as pool:  # One text keeps only one core per encoder busy.
            other_views, last_view = pool.map(view, others), view(last)
            return np.hstack([*other_views, last_view])

    def select(self, wanted: Iterable[str]) -> list[str]:
        """The full names for a choice of encoders, each given by name, last part of its name, or preset."""
        chosen = []
        for name in expand(wanted if isinstance(wanted, str) else items(wanted, "query_encoders")):
            if not (matches := [full for full in self.names if name in (full, full.rpartition("/")[2])]):
                raise InputError(f"{name!r} is not one of this model's encoders: {', '.join(self.names)}.")
            chosen += matches
        return chosen


def _require_folders(names: list[str]) -> None:
    for name in names:
        folder = Path(name.removeprefix("use:").removeprefix("laser:"))
        if folder.is_absolute() and not folder.is_dir():
            listed = [other.replace(str(folder), "NEW_FOLDER") if other == name else other for other in names]
            raise EncoderError(
                f"The encoder's folder {folder} is gone. Put it back, or name its new place once: "
                f"`cince index INDEX SOURCE --encoders {','.join(listed)}` for an index; "
                f"in Python, open the model or index with `encoders={listed}` and `save` it where it is."
            )


def _divide(encoders: Any) -> tuple[list[Any], bool]:
    listed = expand(encoders)
    dense = [source for source in listed if not (isinstance(source, str) and source == KEYWORDS)]
    return dense, len(dense) < len(listed)
