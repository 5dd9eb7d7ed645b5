"""`evaluate`: does fusing these encoders help on this data?"""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import KEYWORDS, Encoders
from cince_index.errors import InputError
from cince_index.evaluation.cache import CachedEncoder
from cince_index.evaluation.data import Dataset, read_datasets
from cince_index.evaluation.methods import CINCE, OPTIONAL, Methods, document_texts
from cince_index.evaluation.report import Report
from cince_index.evaluation.results import Results
from cince_index.files import PathLike, cache_folder
from cince_index.keywords.terms import terms
from cince_index.progress import report
from cince_index.texts import fit_sample, items

_TEXTS_PER_STEP = 512


def evaluate(
    *data: PathLike | Dataset,
    encoders: Encoders | EncoderSet = "default",
    methods: Iterable[str] | None = None,
    dims: Iterable[int] = (),
    fit_on: Iterable[str] | None = None,
    device: str | None = None,
) -> Report:
    """Score each encoder, CINCE and the other `methods` (by default all) on each data set.

    No label reaches a fit. `dims` adds CINCE at those widths. `fit_on` gives texts to fit on, in
    place of each set's own.
    """
    datasets, wanted = _datasets(data), set(OPTIONAL if methods is None else items(methods, "methods"))
    if unknown := sorted(wanted - {CINCE, *OPTIONAL}):
        raise InputError(f"There is no method {unknown[0]!r}. Choose from {', '.join([CINCE, *OPTIONAL])}.")
    if (sample := None if fit_on is None else fit_sample(fit_on)) == []:
        raise InputError("There are no texts to fit on. Pass some, or fit on each data set's own.")
    loaded = EncoderSet.load(encoders, device=device)
    names = _distinct(loaded.names)
    # Nothing tells when a caller's object has changed, so its vectors are kept for this run only.
    with tempfile.TemporaryDirectory() as scratch:
        dense = [
            CachedEncoder(encoder, name, cache_folder("evaluation") if encoder.identity else Path(scratch))
            for encoder, name in zip(loaded.dense, names, strict=False)
        ]
        contest = Methods(
            dense, keywords=loaded.keywords, wanted=wanted, dims=list(items(dims, "dims")), fit_on=sample
        )
        kinds: dict[str, Results] = {}
        for dataset in datasets:
            kind, texts = type(dataset).__name__, list(dict.fromkeys(document_texts(dataset)))
            results = kinds.setdefault(kind, Results(kind, names, contest.order))
            results.costs[dataset.name] = {encoder.spec: _cost(encoder, texts) for encoder in dense}
            results.copies = _copies(dense, texts[:64])
            if loaded.keywords:
                results.costs[dataset.name][KEYWORDS] = _keywords_cost(texts)
            for done, (method, width, outcome) in enumerate(contest.score(dataset), 1):
                report(f"Scoring methods on {dataset.name}", done)
                results.widths.setdefault(method, []).append(width)
                results.outcomes.setdefault(method, []).append(outcome)
    return Report(list(kinds.values()))


def _datasets(data: Sequence[PathLike | Dataset]) -> list[Dataset]:
    if not data or not all(isinstance(one, str | os.PathLike | Dataset) for one in data):
        raise InputError("Pass one or more paths or data sets, each as an argument of its own.")
    datasets = [
        found for one in data for found in ([one] if isinstance(one, Dataset) else read_datasets(one))
    ]
    names = _distinct([dataset.name for dataset in datasets])
    return [replace(dataset, name=name) for dataset, name in zip(datasets, names, strict=True)]


def _distinct(names: list[str]) -> list[str]:
    seen, distinct = Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct


def _cost(encoder: CachedEncoder, texts: list[str]) -> float:
    """Milliseconds a text. Those that are not in the cache yet are encoded now."""
    seconds = 0.0
    for start in range(0, len(texts), _TEXTS_PER_STEP):
        report(f"Encoding with {Path(encoder.spec).name}", start, len(texts))
        seconds += encoder.seconds(texts[start : start + _TEXTS_PER_STEP], "document")
    return 1000 * seconds / len(texts)


def _keywords_cost(texts: list[str]) -> float:
    began = time.perf_counter()
    for text in (sample := texts[:: len(texts) // 1000 + 1]):
        terms(text)
    return 1000 * (time.perf_counter() - began) / len(sample)


def _copies(dense: list[CachedEncoder], texts: list[str]) -> dict[str, str]:
    """For each encoder that gives an earlier one's vectors, that one."""
    vectors = {encoder.spec: encoder.encode_documents(texts) for encoder in dense}
    copies: dict[str, str] = {}
    for at, (name, own) in enumerate(vectors.items()):
        for earlier, theirs in list(vectors.items())[:at]:
            if own.shape == theirs.shape and own.any() and np.allclose(own, theirs, atol=1e-4):
                copies.setdefault(name, earlier)
    return copies
