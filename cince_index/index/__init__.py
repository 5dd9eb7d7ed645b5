"""Holds `Index`, which documents every call and hands it on to `store`, `search` or `ingest`."""

from cince_index.index.index import Index

__all__ = ["Index"]
