"""Reads files of rows, for indexing, evaluation and training alike."""
