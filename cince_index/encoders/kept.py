"""Keeps documents' views from when a framework embeds them until an index adds them."""

import sys
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Mapping

from cince_index.encoders.encoded import TextViews
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.parallel import Lock

_MOST_BYTES = 128_000_000
_BYTES_PER_ENTRY = 500  # Python's own objects


class KeptViews:
    """Holds each text's views until they are taken. When it is full, the oldest go."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._most_bytes = most_bytes
        self._bytes = 0
        self._views: OrderedDict[tuple[Hashable, str], TextViews] = OrderedDict()
        self._changing = Lock()

    def keep(self, encoders: EncoderSet, views_by_text: Mapping[str, TextViews]) -> None:
        maker = _maker(encoders)
        with self._changing:
            for text, (views, parts) in views_by_text.items():
                if (maker, text) not in self._views:
                    self._views[maker, text] = views.copy(), parts  # A row would keep its whole batch alive.
                    self._bytes += _size(text, (views, parts))
            while self._bytes > self._most_bytes:
                self._remove(*next(iter(self._views)))

    def take(self, encoders: EncoderSet, texts: Iterable[str]) -> dict[str, TextViews]:
        """Return and forget what equal encoders made of these texts."""
        if not self._views:
            return {}
        maker = _maker(encoders)
        with self._changing:
            return {text: self._remove(maker, text) for text in texts if (maker, text) in self._views}

    def _remove(self, maker: Hashable, text: str) -> TextViews:
        views = self._views.pop((maker, text))
        self._bytes -= _size(text, views)
        return views


def _maker(encoders: EncoderSet) -> Hashable:
    """Return all that decides a document's views. A caller's object has no identity, and equals no other."""
    dense = tuple(frozenset(one.identity.items()) if one.identity else one for one in encoders.dense)
    return dense, encoders.keywords, encoders.rules


def _size(text: str, views: TextViews) -> int:
    return _BYTES_PER_ENTRY + sys.getsizeof(text) + sum(array.nbytes for array in views)


# There is one for the process, since a framework's embedder and its store each load their own model.
KEPT_VIEWS = KeptViews()
