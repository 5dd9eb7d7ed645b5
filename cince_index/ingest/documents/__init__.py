"""Reads files of running text."""
