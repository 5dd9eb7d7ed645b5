"""Defines the search settings. They are saved with a model, but are no part of its identity."""

import math
from dataclasses import asdict, dataclass, fields, replace
from numbers import Real

from cince_index.encoders.encoder_set import EncoderSet
from cince_index.errors import InputError
from cince_index.keywords.rules import FIRST_RULES
from cince_index.texts import items


@dataclass(frozen=True)
class Weights:
    """Says how much each part of a query counts. Documents' vectors don't depend on these search settings.

    Attributes:
        encoders: One weight for each dense encoder, in the model's order.
        sketch: The weight of the keywords in a query's portable vector.
        keywords: The weight of exact keywords in `Index.search`, where the meaning counts 1.
        feedback: The weight of a record's likeness to the best hits, in `Index.search`.
        proximity: The weight of the query's words standing close together, in `Index.search`.

    Raises:
        InputError: A weight is negative, infinite or no number.
    """

    # Give a new setting a default: the models that were saved before it will get that value.
    encoders: tuple[float, ...]
    sketch: float = 0.09
    keywords: float = 0.35
    feedback: float = 0.8
    proximity: float = 0.25

    def __post_init__(self) -> None:
        # Plain floats, because NumPy's can't be saved as JSON.
        object.__setattr__(self, "encoders", tuple(map(_checked, items(self.encoders, "encoders"))))
        for field in fields(self):
            if field.name != "encoders":
                object.__setattr__(self, field.name, _checked(getattr(self, field.name)))

    @property
    def sparse(self) -> float:
        """Return the weight of a query's sparse vector. It takes in `proximity`, which no store can see."""
        return self.keywords + self.proximity


def default_weights(encoders: EncoderSet) -> Weights:
    equal = (1.0,) * len(encoders.dense)
    if encoders.rules == FIRST_RULES or not encoders.keywords:
        return Weights(equal, keywords=0.9)
    return Weights(equal)


def carried_over(weights: Weights, old: EncoderSet, new: EncoderSet) -> Weights:
    """Return the weights for a model under other rules. Those that were tuned stay, and the rest follow."""
    old_defaults = asdict(default_weights(old))
    tuned = {name: value for name, value in asdict(weights).items() if value != old_defaults[name]}
    return replace(default_weights(new), **tuned)


def _checked(weight: object) -> float:
    if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
        raise InputError(f"A weight must be a finite number, and not negative: {weight!r}.")
    return float(weight)
