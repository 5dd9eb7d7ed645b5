"""Keeps the search cache: vectors and terms in segments, which can be made again from the records."""
