"""Measures fusion on labelled data, and tunes it."""

from cince_index.evaluation.association import Association, weat
from cince_index.evaluation.data import (
    JudgedQuery,
    read_datasets,
    read_judged_queries,
    read_labelled_pairs,
    read_unlabelled,
)
from cince_index.evaluation.report import Report
from cince_index.evaluation.run import evaluate
from cince_index.evaluation.tuning import Tuning, tune

__all__ = [
    "Association",
    "JudgedQuery",
    "Report",
    "Tuning",
    "evaluate",
    "read_datasets",
    "read_judged_queries",
    "read_labelled_pairs",
    "read_unlabelled",
    "tune",
    "weat",
]
