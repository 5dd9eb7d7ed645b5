"""Trains encoders. Each trainer writes a folder that can be named wherever an encoder can."""

from cince_index.encoders.trained.cosal import CoSal
from cince_index.encoders.trained.folder import load_cosal
from cince_index.training.cosal import train_cosal
from cince_index.training.data import read_pairs, read_texts
from cince_index.training.diffcse import train_diffcse
from cince_index.training.word_trigram import train_word_trigram

__all__ = [
    "CoSal",
    "load_cosal",
    "read_pairs",
    "read_texts",
    "train_cosal",
    "train_diffcse",
    "train_word_trigram",
]
