"""Holds the USE and LASER encoders of the published system, and downloads their weights."""
