"""Chooses a model's paraphrase threshold from labelled pairs, and measures how well it does."""

from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from cince_index.arrays import Ints, Mask, angular_similarity
from cince_index.encoders.encoded import NO_PARTS, Encoded
from cince_index.errors import InputError
from cince_index.model.model import CinceModel

DEFAULT_THRESHOLD = 0.77  # for similarity alone
CANDIDATE_THRESHOLD = 0.58  # for pairs that are then verified
_LOWEST_THRESHOLD = 0.501  # Unrelated texts score 0.5.
_ROUNDING = 1e-6
_FOLDS = 10
FEWEST_PAIRS = _FOLDS  # of each label, so that every fold has both. A refit takes any that are stored.
_LEAST_AUC = 0.65  # the area under the ROC curve, where chance is 0.5
_LEAST_INFORMEDNESS = 0.1  # the recall less the share of other pairs that pass, where chance is 0

Scores = NDArray[np.float64]


class Calibration(float):
    """A calibrated threshold is a float, which also says how well it does on pairs that it wasn't chosen on.

    Attributes:
        precision: The share of the accepted pairs that mean the same, by ten-fold cross-validation.
        recall: The share of the pairs that mean the same which were accepted, likewise.
    """

    precision: float
    recall: float


class LabelledPairs(NamedTuple):
    """Holds labelled pairs as the encoders saw them, so that a refit can calibrate again."""

    texts: Encoded  # The two texts of each pair in turn.
    labels: Mask
    precision: float  # The wanted one, or 0 for the best F1.
    refused: Mask  # The pairs that the verifier refuses, whatever their score.

    def threshold(self, model: CinceModel) -> float:
        """Return the threshold with the best F1, or the one that comes nearest to the wanted precision."""
        return _threshold(self._scores(model), self.labels, self.precision)

    def calibrate(self, model: CinceModel) -> Calibration:
        """Return the `threshold` with its measures, or raise InputError if it is no use."""
        scores = self._scores(model)
        labels = self.labels
        accepted = self._accepted_when_held_out(scores)
        recall = float(accepted[labels].mean())
        false_share = float(accepted[~labels].mean())
        # A high wanted precision may rightly accept few pairs.
        is_useful = recall > 0 if self.precision else recall - false_share > _LEAST_INFORMEDNESS
        if _auc(scores, labels) < _LEAST_AUC or not is_useful:
            raise InputError(
                f"No threshold separates these pairs: the best accepts {recall:.0%} of those that mean the "
                f"same and {false_share:.0%} of the others, cross-validated. Nothing was stored. "
                "Check the labels, add pairs, or keep the default and verify."
            )
        result = Calibration(_threshold(scores, labels, self.precision))
        passing = scores >= result
        if labels[passing].sum() < self.precision * passing.sum() - _ROUNDING:
            raise InputError(
                f"No threshold reaches a precision of {self.precision} on these pairs. Ask for less."
            )
        result.precision = float(labels[accepted].mean())
        result.recall = recall
        return result

    def _scores(self, model: CinceModel) -> Scores:
        vectors = model.fusion.for_similarity(model.fusion.document_vectors(self.texts))
        return np.where(self.refused, 0, angular_similarity(vectors[::2], vectors[1::2]))

    def _accepted_when_held_out(self, scores: Scores) -> Mask:
        """Judge each pair by the threshold of the other folds. Both labels are spread evenly over them."""
        shuffled = np.random.default_rng(0).permutation(len(scores))
        order = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        accepted = np.zeros(len(scores), dtype=bool)
        for fold in range(_FOLDS):
            held_out = order[fold::_FOLDS]
            others = np.setdiff1d(order, held_out)
            threshold = _threshold(scores[others], self.labels[others], self.precision)
            accepted[held_out] = scores[held_out] >= threshold - _ROUNDING
        return accepted

    def to_bytes(self) -> bytes:
        arrays: dict[str, np.ndarray] = {
            "views": self.texts.views,
            "terms": np.concatenate(self.texts.terms),
            "ends": np.cumsum([len(terms) for terms in self.texts.terms]),
            "labels": self.labels,
            "precision": np.array([self.precision]),
            "refused": self.refused,
        }
        return safetensors.numpy.save(arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        terms = np.split(arrays["terms"], arrays["ends"][:-1])
        texts = Encoded(arrays["views"], terms, [NO_PARTS] * len(terms))
        labels = arrays["labels"]
        refused = arrays.get("refused", np.zeros_like(labels))
        return cls(texts, labels, float(arrays["precision"][0]), refused)


def checked_precision(precision: float | None) -> float:
    if precision is not None and not (isinstance(precision, Real) and 0 < precision <= 1):
        raise InputError(f"precision must be above 0 and at most 1, not {precision!r}.")
    return precision or 0.0


def _threshold(scores: Scores, labels: Mask, precision: float) -> float:
    """Choose among the scores of the true pairs. A refused pair has the score 0."""
    thresholds = np.unique(scores[labels & (scores > 0)].clip(_LOWEST_THRESHOLD))
    if not len(thresholds):
        return DEFAULT_THRESHOLD
    accepted = _count_at_or_above(scores, thresholds)
    true_positives = _count_at_or_above(scores[labels], thresholds)
    if precision:
        merits = np.minimum(true_positives / np.maximum(accepted, 1), precision)
    else:
        merits = 2 * true_positives / (accepted + labels.sum())
    return float(thresholds[merits.argmax()])


def _auc(scores: Scores, labels: Mask) -> float:
    """Return the chance that a true pair scores above a false one. A tie counts half."""
    false_scores = np.sort(scores[~labels])
    below = np.searchsorted(false_scores, scores[labels], side="left")
    not_above = np.searchsorted(false_scores, scores[labels], side="right")
    return float((below + not_above).mean() / 2 / len(false_scores))


def _count_at_or_above(scores: Scores, thresholds: Scores) -> Ints:
    return len(scores) - np.searchsorted(np.sort(scores), thresholds)
