"""Reads filters, and finds the records that pass them."""
