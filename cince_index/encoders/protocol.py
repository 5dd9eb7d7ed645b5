"""What an encoder is."""

from typing import Protocol, runtime_checkable

from numpy.typing import ArrayLike


@runtime_checkable
class Encoder(Protocol):
    """Texts in, one row of numbers per text out. Rows have a fixed width and any length."""

    def encode_documents(self, texts: list[str]) -> ArrayLike: ...

    def encode_queries(self, texts: list[str]) -> ArrayLike: ...


@runtime_checkable
class SpecEncoder(Encoder, Protocol):
    """An encoder that a saved model can find again by itself. It is thread-safe and can be pickled."""

    @property
    def spec(self) -> str:
        """The string that loads this encoder from any working directory."""

    @property
    def identity(self) -> dict[str, str]:
        """All that decides the vectors: a `digest` of the source files, prompts and the like."""

    @property
    def runtime(self) -> str:
        """What computes the vectors here, such as "numpy". It is no part of the identity."""
