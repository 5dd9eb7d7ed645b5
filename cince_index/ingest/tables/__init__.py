"""Reads files of rows, for indexing, evaluation and training alike.

All three get their rows from `reader`, and the meaning of a column's name from `names`. For indexing,
`formats` adds Excel, Parquet and nested JSON, and `entries` turns the rows into texts, ids and metadata.
"""
