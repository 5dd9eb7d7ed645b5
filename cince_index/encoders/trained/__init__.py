"""Holds the encoders that `cince train` writes, and reads and writes their folders."""

# This file marks a trained folder. It is named here so that looking for one imports no encoder.
MANIFEST = "cince_encoder.json"
