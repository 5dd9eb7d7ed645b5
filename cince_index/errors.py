"""Defines the errors that this package raises on purpose."""


class CinceError(Exception):
    """All our errors derive from this one. The message names the cause and the cure."""


class InputError(CinceError, ValueError):
    """An argument or a user's file is malformed, or past a stated limit."""


class EncoderError(CinceError):
    """An encoder can't be had, misbehaves, or isn't the one that a model was fitted with."""


class StorageError(CinceError):
    """A saved model or index is missing, damaged, too new, or can't be written."""
