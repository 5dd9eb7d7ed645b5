"""Fits a CinceModel and encodes with it on Ray Data. `python -m cince_ray` goes from Parquet to Parquet."""

from importlib.util import find_spec

if not (find_spec("ray") and find_spec("pyarrow")):
    raise ImportError('cince_ray needs Ray Data: pip install "cince-index[ray]"')

from cince_ray.datasets import encode, fit

__all__ = ["encode", "fit"]
