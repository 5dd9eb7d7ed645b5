"""Fuse several text encoders into one vector that searches better than any of them."""

from cince_index.arrays import angular_similarity
from cince_index.encoders.encoder_set import Encoded, EncoderSet
from cince_index.encoders.protocol import Encoder
from cince_index.encoders.transformer import TransformerEncoder
from cince_index.errors import CinceError, EncoderError, InputError, StorageError
from cince_index.index import Index
from cince_index.model.combiner import Combiner
from cince_index.model.fusion import Weights
from cince_index.model.model import CinceModel
from cince_index.progress import on_progress
from cince_index.search.explain import Explanation, Topic
from cince_index.store.records import Hit, Record
from cince_index.texts import fit_sample

__all__ = [
    "CinceError",
    "CinceModel",
    "Combiner",
    "Encoded",
    "Encoder",
    "EncoderError",
    "EncoderSet",
    "Explanation",
    "Hit",
    "Index",
    "InputError",
    "Record",
    "StorageError",
    "Topic",
    "TransformerEncoder",
    "Weights",
    "angular_similarity",
    "fit_sample",
    "on_progress",
]
