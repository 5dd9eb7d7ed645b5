"""Says what the entailment model must find for a pair, given its similarity and how its words differ.

docs/quality-paraphrases.md says how these limits were chosen.
"""

from typing import NamedTuple, Self

from cince_index.model.calibration import DEFAULT_THRESHOLD
from cince_index.search.verifier.words import Edit

CLEAR = 0.8  # This much entailment in each direction is enough at any similarity.
CERTAIN = 0.95
_LEAST_EVIDENCE = 0.84  # Otherwise the similarity and a share of the mean entailment must add up to this.
_LEAST_EVIDENCE_OF_QUESTIONS = 0.82
_ENTAILMENT_SHARE = 1 / 3


class Demands(NamedTuple):
    """Holds limits for the model's probabilities, in each direction and as the mean of both."""

    most_contradiction: float
    most_mean_contradiction: float
    least_entailment: float
    least_mean_entailment: float
    adds_detail: bool  # Whether that is why it takes much entailment.

    @classmethod
    def of(cls, edit: Edit, score: float, *, are_questions: bool, strict: bool) -> Self:
        # The model learned on statements, and is less sure of questions.
        is_lenient = are_questions and not strict and not edit.replaced
        contradictions = (0.98, 0.9) if is_lenient else (0.9, 0.5)
        if is_lenient and score >= DEFAULT_THRESHOLD:
            return cls(*contradictions, 0, 0, adds_detail=False)

        evidence = _LEAST_EVIDENCE_OF_QUESTIONS if are_questions else _LEAST_EVIDENCE
        adds_detail = (edit.adds or edit.doubles) if strict else edit.adds_a_third
        # The model may find that a neighbouring word, such as "view" for "edit", follows one way.
        has_doubtful_word = edit.replaced and (strict or score < evidence)
        if adds_detail or has_doubtful_word:
            return cls(*contradictions, CLEAR, CLEAR, adds_detail)
        mean = (evidence - score) / _ENTAILMENT_SHARE
        # One direction has to give what the other can't, and knowing so often saves running the second.
        return cls(*contradictions, min(2 * mean - 1, CLEAR), mean, adds_detail=False)
