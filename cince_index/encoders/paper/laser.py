"""LASER (Artetxe and Schwenk, 2019): a bidirectional LSTM over subwords, then a maximum over time."""

import pickle
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from cince_index.arrays import Floats
from cince_index.encoders.paper.download import check_unchanged, download, locate, obtain, require
from cince_index.encoders.paper.laser_text import Subwords
from cince_index.errors import EncoderError
from cince_index.files import files_digest

ADDRESS = "https://dl.fbaipublicfiles.com/laser/models"
FILES = ("bilstm.93langs.2018-12-26.pt", "93langs.fcodes", "93langs.fvocab")

# The network has no limit of its own; this one bounds memory. A window ends at a space if there is one.
_WINDOW = re.compile(r".{1,10000}(?:\s|\Z)|.{10000}", re.DOTALL)
_BATCH_TOKENS = 8192


class LaserEncoder:
    """LASER from a folder, or a web address, that holds the three `FILES`.

    The maximum over time runs across all the windows of a long text.
    """

    def __init__(self, source: str | None = None, *, device: str | None = None) -> None:
        location = locate(ADDRESS if source is None else source, kind="laser")
        require("sacremoses", extra="laser")  # before a long download, not after it
        require("subword_nmt", extra="laser")
        self._network, self._subwords, digest = obtain(location, kind="laser", fetch=_fetch, load=_load)
        chosen = device or ("cuda" if torch.cuda.is_available() else "cpu")
        try:
            self._network.to(chosen)
        except (RuntimeError, AssertionError) as error:
            raise EncoderError(f"LASER can't run on '{chosen}' ({error}). Choose another device.") from error
        self._source = None if source is None else location
        self._device = device
        self.spec = "laser" if source is None else f"laser:{location}"
        self.identity = {"digest": digest}
        self.runtime = f"torch on {chosen}"

    def encode_documents(self, texts: list[str]) -> Floats:
        """(len(texts), 1024) for the official model. Rows are not scaled to unit length."""
        windows = [
            (row, self._network.ids(self._subwords.split(window)))
            for row, text in enumerate(texts)
            for window in _WINDOW.findall(text) or [""]
        ]
        vectors = np.full((len(texts), self._network.width), -np.inf, dtype=np.float32)
        for batch in _batches(windows):
            with torch.inference_mode():
                peaks = self._network([ids for _, ids in batch]).cpu().numpy()
            np.maximum.at(vectors, [row for row, _ in batch], peaks)
        return vectors

    def encode_queries(self, texts: list[str]) -> Floats:
        return self.encode_documents(texts)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), device=self._device), (self._source,), self.identity

    def __setstate__(self, identity: dict[str, str]) -> None:
        check_unchanged(self.spec, self.identity, identity)


class _Network(torch.nn.Module):
    def __init__(self, checkpoint: dict[str, Any]) -> None:
        super().__init__()
        sizes = checkpoint["params"]
        # "meta" layers hold no numbers yet, so building them leaves the user's random state alone.
        self.embed_tokens = torch.nn.Embedding.from_pretrained(
            torch.empty(sizes["num_embeddings"], sizes["embed_dim"], device="meta")
        )
        self.lstm = torch.nn.LSTM(
            sizes["embed_dim"],
            sizes["hidden_size"],
            num_layers=sizes["num_layers"],
            bidirectional=sizes["bidirectional"],
            device="meta",
        )
        self.load_state_dict(checkpoint["model"], assign=True)
        self.float()
        self.width: int = self.lstm.hidden_size * (2 if self.lstm.bidirectional else 1)
        self._dictionary: dict[str, int] = checkpoint["dictionary"]
        self._unknown, self._end = self._dictionary["<unk>"], self._dictionary["</s>"]

    def ids(self, subwords: list[str]) -> torch.Tensor:
        known = [self._dictionary.get(subword, self._unknown) for subword in subwords]
        return torch.tensor([*known, self._end], dtype=torch.int32)

    def forward(self, sequences: list[torch.Tensor]) -> torch.Tensor:
        """(len(sequences), width) from sequences of ids, longest first."""
        packed = pack_sequence(sequences).to(self.embed_tokens.weight.device)
        states, _ = self.lstm(packed._replace(data=self.embed_tokens(packed.data)))
        padded, _ = pad_packed_sequence(states, padding_value=-torch.inf)
        return padded.amax(dim=0)


def _batches(windows: list[tuple[int, torch.Tensor]]) -> Iterator[list[tuple[int, torch.Tensor]]]:
    """Longest first, in batches of about `_BATCH_TOKENS` once padded."""
    ordered = sorted(windows, key=lambda pair: -len(pair[1]))
    start = 0
    while start < len(ordered):
        size = max(1, _BATCH_TOKENS // len(ordered[start][1]))
        yield ordered[start : start + size]
        start += size


def _load(folder: Path) -> tuple[_Network, Subwords, str]:
    """The network, its text steps, and a digest of their files."""
    paths = weights, codes, vocabulary = [folder / name for name in FILES]
    cure = f"LASER's files are at {ADDRESS}/NAME."
    if missing := [path.name for path in paths if not path.is_file()]:
        raise EncoderError(f"{folder} lacks {', '.join(missing)}. {cure}")
    try:
        subwords = Subwords(codes, vocabulary)
    except (OSError, ValueError) as error:
        raise EncoderError(f"Can't read the subword files in {folder}: {error}. {cure}") from error
    try:
        network = _Network(torch.load(weights, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:  # torch's own message advises switching the protection off
        raise EncoderError(f"{weights} is damaged, or holds more than plain weights. {cure}") from error
    except Exception as error:  # a damaged checkpoint fails in many ways
        raise EncoderError(f"{weights} is damaged, or is not LASER's ({error!r}). {cure}") from error
    return network, subwords, files_digest(paths)


def _fetch(address: str, folder: Path) -> None:
    for name in FILES:
        download(f"{address.rstrip('/')}/{name}", folder / name)
