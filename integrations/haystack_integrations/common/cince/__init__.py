"""Holds what the Haystack embedders, store and retrievers share."""
