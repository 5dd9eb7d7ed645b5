"""Finds the records that mean the same as a text, or as each other."""
