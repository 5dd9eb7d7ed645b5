"""Keeps records in SQLite and their vectors and terms in segments. It knows nothing of ranking."""
