"""Runs LASER (Artetxe and Schwenk, 2019): a bidirectional LSTM over subwords, then a maximum over time."""

import pickle
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from cince_index.arrays import Floats
from cince_index.encoders.paper.download import check_unchanged, download, load_from, resolve_location
from cince_index.encoders.paper.extras import require
from cince_index.encoders.paper.laser_text import SubwordTokenizer
from cince_index.encoders.paper.windows import split_into_windows
from cince_index.errors import EncoderError
from cince_index.files import files_digest

ADDRESS = "https://dl.fbaipublicfiles.com/laser/models"
FILES = ("bilstm.93langs.2018-12-26.pt", "93langs.fcodes", "93langs.fvocab")

_WINDOW_CHARACTERS = 10_000  # The network has no limit of its own; this one bounds memory.
_BATCH_TOKENS = 8192


class LaserEncoder:
    """Encodes texts with LASER, from a folder or a web address that holds the three `FILES`.

    The maximum over time runs across all the windows of a long text.
    """

    def __init__(self, source: str | None = None, *, device: str | None = None) -> None:
        location = resolve_location(ADDRESS if source is None else source, kind="laser")
        # A missing package should be reported before a long download, not after it.
        require("sacremoses", extra="laser")
        require("subword_nmt", extra="laser")
        self._network, self._tokenizer, digest = load_from(location, kind="laser", fetch=_fetch, load=_load)
        self._source = None if source is None else location
        self._requested_device = device
        self.spec = "laser" if source is None else f"laser:{location}"
        self.identity = {"digest": digest}

        if not device:
            device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self._network.to(device)
        except (RuntimeError, AssertionError) as error:
            raise EncoderError(f"LASER can't run on '{device}' ({error}). Choose another device.") from error
        self.runtime = f"torch on {device}"

    def encode_documents(self, texts: list[str]) -> Floats:
        """Return (len(texts), width) vectors, not of unit length. The official model is 1024 wide."""
        windows = split_into_windows(texts, _WINDOW_CHARACTERS)
        sequences = [self._network.token_ids(self._tokenizer.split(window.text)) for window in windows]
        vectors = np.full((len(texts), self._network.width), -np.inf, dtype=np.float32)
        for batch in _batches([len(sequence) for sequence in sequences]):
            with torch.inference_mode():
                maxima = self._network([sequences[index] for index in batch])
            rows = [windows[index].row for index in batch]
            np.maximum.at(vectors, rows, maxima.cpu().numpy())
        return vectors

    def encode_queries(self, texts: list[str]) -> Floats:
        return self.encode_documents(texts)

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy loads the model again from its source, and `__setstate__` checks that it is the same.
        return partial(type(self), device=self._requested_device), (self._source,), self.identity

    def __setstate__(self, identity: dict[str, str]) -> None:
        check_unchanged(self.spec, self.identity, identity)


class _Network(torch.nn.Module):
    """Rebuilds LASER's network from its checkpoint, whose keys decide the names of the layers."""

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
        directions = 2 if self.lstm.bidirectional else 1
        self.width: int = directions * self.lstm.hidden_size
        self._dictionary: dict[str, int] = checkpoint["dictionary"]
        self._unknown_id = self._dictionary["<unk>"]
        self._end_id = self._dictionary["</s>"]

    def token_ids(self, subwords: list[str]) -> torch.Tensor:
        """Return the ids of the subwords, followed by that of the end marker."""
        ids = [self._dictionary.get(subword, self._unknown_id) for subword in subwords]
        return torch.tensor([*ids, self._end_id], dtype=torch.int32)

    def forward(self, sequences: list[torch.Tensor]) -> torch.Tensor:
        """Return (len(sequences), width) vectors for sequences of ids, which must come longest first."""
        packed_ids = pack_sequence(sequences).to(self.embed_tokens.weight.device)
        packed_embeddings = packed_ids._replace(data=self.embed_tokens(packed_ids.data))
        packed_states, _ = self.lstm(packed_embeddings)
        states, _ = pad_packed_sequence(packed_states, padding_value=-torch.inf)
        return states.amax(dim=0)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Yield the indices of sequences, longest first, in batches of about `_BATCH_TOKENS` once padded."""
    longest_first = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(longest_first):
        padded_length = lengths[longest_first[start]]
        batch_size = max(1, _BATCH_TOKENS // padded_length)
        yield longest_first[start : start + batch_size]
        start += batch_size


def _load(folder: Path) -> tuple[_Network, SubwordTokenizer, str]:
    """Return the network, its tokenizer, and a digest of their files."""
    paths = [folder / name for name in FILES]
    advice = f"LASER's files are at {ADDRESS}/NAME."
    missing = [path.name for path in paths if not path.is_file()]
    if missing:
        raise EncoderError(f"{folder} lacks {', '.join(missing)}. {advice}")

    weights, codes, vocabulary = paths
    try:
        tokenizer = SubwordTokenizer(codes, vocabulary)
    except (OSError, ValueError) as error:
        raise EncoderError(f"Can't read the subword files in {folder}: {error}. {advice}") from error
    try:
        network = _Network(torch.load(weights, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError as error:  # torch's own message advises switching the protection off.
        raise EncoderError(f"{weights} is damaged, or holds more than plain weights. {advice}") from error
    except Exception as error:  # A damaged checkpoint fails in many ways.
        raise EncoderError(f"{weights} is damaged, or is not LASER's ({error!r}). {advice}") from error
    return network, tokenizer, files_digest(paths)


def _fetch(address: str, folder: Path) -> None:
    for name in FILES:
        download(f"{address.rstrip('/')}/{name}", folder / name)
