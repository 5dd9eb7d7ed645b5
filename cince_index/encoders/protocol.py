"""Defines what an object must have to serve as an encoder."""

from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike


@runtime_checkable
class Encoder(Protocol):
    """Turns texts into vectors. Any object with these two methods is an encoder; it needn't inherit.

    All vectors, of documents and of queries, must have the same width and hold finite numbers. They are
    scaled to unit length for you. If threads share the model, the encoder must be thread-safe.
    """

    def encode_documents(self, texts: list[str]) -> ArrayLike:
        """Encode texts that will be searched.

        Args:
            texts: One or more whole texts, of any length.

        Returns:
            One row of numbers for each text, in order: an array or nested lists of (len(texts), width).
        """

    def encode_queries(self, texts: list[str]) -> ArrayLike:
        """Encode texts to search with. Many encoders treat them just like documents.

        Args:
            texts: One or more whole texts, of any length.

        Returns:
            One row of numbers for each text, in order: an array or nested lists of (len(texts), width).
        """


@runtime_checkable
class SpecEncoder(Encoder, Protocol):
    """Describes an encoder that a saved model can load by itself. It is thread-safe and can be pickled."""

    @property
    def spec(self) -> str:
        """Return the string that loads this encoder from any working directory."""

    @property
    def identity(self) -> dict[str, str]:
        """Return all that decides the vectors: a `digest` of the source files, prompts and the like."""

    @property
    def runtime(self) -> str:
        """Return what computes the vectors here, such as "numpy". It is no part of the identity."""
