"""Turns texts into terms, and terms into BM25 weights and the keyword sketch."""
