"""Fits the logistic regression that scores vectors on a classification set."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from cince_index.arrays import Floats, Ints
from cince_index.evaluation.bootstrap import Numbers
from cince_index.parallel import one_blas_thread

_MAX_ITERATIONS = 100
_GRADIENT_TOLERANCE = 1e-4


class Classifier(NamedTuple):
    """Gives a vector the label whose column of `weights` scores highest.

    The last row holds the biases. Of two classes only the second has a column, and the first scores 0.
    """

    classes: Ints
    weights: Numbers

    def predict(self, vectors: Floats) -> Ints:
        return np.asarray(self.classes[_logits(vectors, self.weights).argmax(axis=1)])


def fit_classifier(vectors: Floats, labels: Ints, inverse_penalty: float) -> Classifier:
    """Minimise the cross-entropy plus an L2 penalty by L-BFGS. `inverse_penalty` is scikit-learn's `C`."""
    classes, columns = np.unique(labels, return_inverse=True)
    targets = np.eye(len(classes))[columns]
    column_count = 1 if len(classes) == 2 else len(classes)
    shape = (vectors.shape[1] + 1, column_count)
    penalty = 1 / inverse_penalty

    def loss_and_gradient(flat_weights: Numbers) -> tuple[float, Numbers]:
        weights = flat_weights.reshape(shape)
        slopes = weights[:-1]
        log_probabilities = special.log_softmax(_logits(vectors, weights), axis=1)
        loss = penalty / 2 * np.sum(slopes**2) - np.sum(targets * log_probabilities)
        errors = (np.exp(log_probabilities) - targets)[:, -column_count:]
        slopes_gradient = vectors.T @ errors.astype(vectors.dtype) + penalty * slopes
        gradient = np.vstack([slopes_gradient, errors.sum(axis=0)])
        return loss / len(vectors), gradient.ravel() / len(vectors)

    start = np.zeros(shape).ravel()
    options = {"maxiter": _MAX_ITERATIONS, "gtol": _GRADIENT_TOLERANCE, "ftol": 0}
    with one_blas_thread():
        result = optimize.minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
    return Classifier(classes, result.x.reshape(shape))


def _logits(vectors: Floats, weights: Numbers) -> Numbers:
    logits: Numbers = vectors @ weights[:-1].astype(vectors.dtype) + weights[-1]
    if weights.shape[1] == 1:
        return np.hstack([np.zeros_like(logits), logits])
    return logits
