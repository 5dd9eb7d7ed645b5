"""Judges given pairs of texts, and calibrates an index on labelled ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cince_index.arrays import angular_similarity
from cince_index.encoders.encoded import Encoded
from cince_index.errors import InputError
from cince_index.model.calibration import (
    CANDIDATE_THRESHOLD,
    FEWEST_PAIRS,
    Calibration,
    LabelledPairs,
    checked_precision,
)
from cince_index.model.model import CinceModel
from cince_index.parallel import map_on_cores
from cince_index.progress import report
from cince_index.search.paraphrases.criteria import boilerplate_of, least_score
from cince_index.search.verifier.boilerplate import Boilerplate, Framed
from cince_index.search.verifier.reasons import Reason
from cince_index.search.verifier.verifier import Verifier
from cince_index.store import refit
from cince_index.store.filters.conditions import Condition
from cince_index.store.store import Store
from cince_index.texts import checked_text, items

Pairs = Iterable[tuple[str, str]]

_PAIRS_PER_BATCH = 1024


@dataclass(frozen=True)
class Verdict:
    """Says whether two texts mean the same. It is true if they do.

    Attributes:
        same: Whether they do.
        reason: A `Reason` if they don't, and None if they do.
        score: Their similarity, without boilerplate.
    """

    same: bool
    reason: Reason | None
    score: float

    def __bool__(self) -> bool:
        return self.same


def check_pairs(
    pairs: Pairs, threshold: float | None = None, *, strict: bool = False, model: CinceModel | None = None
) -> list[Verdict]:
    """Say for each pair whether its texts mean the same, and if not, why. It needs no index.

    Args:
        pairs: Each is (a text, another text).
        threshold: The least score, above 0.5 and at most 1. By default it is 0.58.
        strict: Whether to judge as `Index.duplicates` does, and not as `Index.paraphrases`.
        model: The one that measures similarity. By default the general fit of the default preset is loaded.

    Returns:
        A `Verdict` for each pair.

    Raises:
        InputError: A pair or the threshold is malformed.
        EncoderError: An encoder or the verifier can't be had.
    """
    texts = _texts_of(pairs)
    least = least_score(threshold, None, verify=True)
    if model is not None and not isinstance(model, CinceModel):
        raise InputError(f"model must be a CinceModel, not a {type(model).__name__}.")
    return _check(texts, model or CinceModel.general("default"), Boilerplate(), least, strict)


def check_in_index(
    store: Store, pairs: Pairs, threshold: float | None, condition: Condition | None, *, strict: bool
) -> list[Verdict]:
    texts = _texts_of(pairs)
    with store.filtered(condition) as filtered:
        least = least_score(threshold, filtered.tables, verify=True)
        model = store.model(filtered.tables)
        boilerplate = boilerplate_of(filtered)
    return _check(texts, model, boilerplate, least, strict)


def calibrate(
    store: Store, pairs: Iterable[tuple[str, str, bool]], precision: float | None, *, verify: bool
) -> Calibration:
    store.database.require_writable()
    wanted = checked_precision(precision)
    texts, labels = _texts_and_labels(pairs)
    with store.filtered(None) as filtered:
        model = store.model(filtered.tables)
        boilerplate = boilerplate_of(filtered) if verify else Boilerplate()
    if not verify:
        encoded = model.run_encoders(texts)
        refused = [False] * len(labels)
    else:
        framed = list(map(boilerplate.split, texts))
        encoded = model.run_encoders([text.body for text in framed])
        verdicts = _verdicts(framed, _scores(model, encoded), CANDIDATE_THRESHOLD, Verifier(model))
        refused = [not verdict for verdict in verdicts]
    labelled = LabelledPairs(encoded, np.array(labels), wanted, np.array(refused))
    return refit.calibrate(store, labelled, verified=verify)


def _check(
    texts: list[str], model: CinceModel, boilerplate: Boilerplate, least: float, strict: bool
) -> list[Verdict]:
    framed = list(map(boilerplate.split, texts))
    scores = []
    for start in range(0, len(framed), 2 * _PAIRS_PER_BATCH):
        bodies = [text.body for text in framed[start : start + 2 * _PAIRS_PER_BATCH]]
        scores += _scores(model, model.run_encoders(bodies))
    return _verdicts(framed, scores, least, Verifier(model, strict=strict))


def _scores(model: CinceModel, texts: Encoded) -> list[float]:
    vectors = model.fusion.for_similarity(model.fusion.document_vectors(texts))
    return list(angular_similarity(vectors[::2], vectors[1::2]).tolist())


def _verdicts(texts: list[Framed], scores: list[float], least: float, verifier: Verifier) -> list[Verdict]:
    """`texts` has the two of each pair in turn."""

    def verdict(position: int) -> Verdict:
        score = scores[position]
        if score < least:
            return Verdict(
                False, Reason.UNRELATED if score < CANDIDATE_THRESHOLD else Reason.THRESHOLD, score
            )
        reason = verifier.judge(texts[2 * position], texts[2 * position + 1], score).reason
        return Verdict(reason is None, reason, score)

    verdicts = []
    for one in map_on_cores(verdict, range(len(scores))):
        verdicts.append(one)
        report("Verifying", len(verdicts), len(scores))
    return verdicts


def _texts_of(pairs: Pairs) -> list[str]:
    texts = []
    for position, pair in enumerate(items(pairs, "pairs")):
        cells = _cells(pair)
        if len(cells) != 2:
            raise InputError(f"pairs[{position}] must be (text, text), not {pair!r:.80}.")
        texts += [checked_text(text, f"A text of pairs[{position}]") for text in cells]
    return texts


def _texts_and_labels(pairs: Iterable[tuple[str, str, bool]]) -> tuple[list[str], list[bool]]:
    texts = []
    labels = []
    for position, pair in enumerate(items(pairs, "pairs")):
        cells = _cells(pair)
        if len(cells) != 3 or cells[2] not in (0, 1):
            raise InputError(f"pairs[{position}] must be (text, text, True or False), not {pair!r:.80}.")
        texts += [checked_text(text, f"A text of pairs[{position}]") for text in cells[:2]]
        labels.append(bool(cells[2]))
    # A repeated pair would be on both sides of the cross-validation.
    distinct = set(zip(texts[::2], texts[1::2], labels, strict=True))
    same_count = sum(label for _, _, label in distinct)
    other_count = len(distinct) - same_count
    if min(same_count, other_count) < FEWEST_PAIRS:
        raise InputError(
            f"Calibration needs at least {FEWEST_PAIRS} different pairs that mean the same and "
            f"{FEWEST_PAIRS} that don't, and got {same_count} and {other_count}. "
            "Add pairs, or pass a threshold to each call."
        )
    return texts, labels


def _cells(pair: object) -> list[object]:
    return list(pair) if isinstance(pair, Iterable) and not isinstance(pair, str | dict) else []
