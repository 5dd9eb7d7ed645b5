"""Decides whether two texts mean the same, and says why not. It knows nothing of an index."""
