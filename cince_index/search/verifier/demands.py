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
# Long statements need more evidence for each thing that just one of them says.
_EVIDENCE_PER_NUMBER = 0.03
_EVIDENCE_PER_TERM = 0.02
_USUAL_OWN_TERMS = 5
_FEWEST_OWN_TERMS = 4  # Fewer or more than these change the demand no further.
_MOST_OWN_TERMS = 8
_MOST_CONTRADICTION = 0.9
_MOST_MEAN_CONTRADICTION = 0.5
_MOST_CONTRADICTION_OF_QUESTIONS = 0.98
_MOST_MEAN_CONTRADICTION_OF_QUESTIONS = 0.9


class Demands(NamedTuple):
    """Holds limits for the model's probabilities, in each direction and as the mean of both."""

    most_contradiction: float = _MOST_CONTRADICTION
    most_mean_contradiction: float = _MOST_MEAN_CONTRADICTION
    least_entailment: float = 0
    least_mean_entailment: float = 0
    adds_detail: bool = False  # Whether that is why it takes much entailment.

    @classmethod
    def of(cls, edit: Edit, score: float, *, are_questions: bool, strict: bool) -> Self:
        """Return the demands on a pair with this edit and this similarity."""
        demands = cls()
        # The model learned on statements, and is less sure of questions.
        if are_questions and not strict and not edit.replaced:
            demands = cls(
                most_contradiction=_MOST_CONTRADICTION_OF_QUESTIONS,
                most_mean_contradiction=_MOST_MEAN_CONTRADICTION_OF_QUESTIONS,
            )
            if score >= DEFAULT_THRESHOLD:
                return demands

        evidence = _LEAST_EVIDENCE_OF_QUESTIONS if are_questions else _LEAST_EVIDENCE
        adds_detail = (edit.adds or edit.doubles) if strict else edit.adds_a_third
        # The model may find that a neighbouring word, such as "view" for "edit", follows one way.
        has_doubtful_word = edit.replaced and (strict or score < evidence)
        if adds_detail or has_doubtful_word:
            return demands._replace(
                least_entailment=CLEAR, least_mean_entailment=CLEAR, adds_detail=adds_detail
            )
        if not are_questions and not edit.is_short:
            extra = _extra_evidence(edit)
            evidence += max(extra, 0) if strict else extra
        mean = (evidence - score) / _ENTAILMENT_SHARE
        # One direction has to give what the other can't, and knowing so often saves running the second.
        return demands._replace(least_entailment=min(2 * mean - 1, CLEAR), least_mean_entailment=mean)


def _extra_evidence(edit: Edit) -> float:
    """Return how much more evidence two long statements need. It is negative if they differ little."""
    own_terms = min(max(edit.most_own_terms, _FEWEST_OWN_TERMS), _MOST_OWN_TERMS)
    return _EVIDENCE_PER_TERM * (own_terms - _USUAL_OWN_TERMS) + _EVIDENCE_PER_NUMBER * edit.lone_numbers
