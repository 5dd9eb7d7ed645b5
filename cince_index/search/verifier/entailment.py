"""Runs the verifier's model, which says whether one English text follows from another or contradicts it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from cince_index.errors import EncoderError
from cince_index.parallel import Lock
from cince_index.runtime.classifier import PairClassifier
from cince_index.runtime.model_files import ModelFiles

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"  # The verifier's limits were chosen for these weights.

_loading = Lock()


class Inference(NamedTuple):
    """Holds two probabilities. The rest is that of neither."""

    contradiction: float
    entailment: float


def classifier() -> PairClassifier:
    """Return the model, which is downloaded and loaded at the first call."""
    with _loading:
        return _loaded()


def infer(model: PairClassifier, premise: str, hypothesis: str) -> Inference:
    logits = model.logits(premise, hypothesis)
    odds = np.exp(logits - logits.max())
    contradiction, entailment, _neutral = (odds / odds.sum()).tolist()
    return Inference(contradiction, entailment)


def model_files() -> ModelFiles:
    try:
        return ModelFiles(MODEL, REVISION)
    except EncoderError as error:
        cause = str(error).partition(". Check its name")[0].rstrip(".")
        raise EncoderError(
            f"{cause}. It is the verifier of paraphrases. Check your connection, or bring it with "
            "`cince bundle FOLDER`. To go by similarity alone, pass verify=False or --no-verify; "
            "to bundle without it, verifier=False or --no-verifier."
        ) from error


@cache
def _loaded() -> PairClassifier:
    return PairClassifier(model_files())
