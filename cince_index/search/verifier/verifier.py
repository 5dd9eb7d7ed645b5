"""Judges a pair of texts: by cheap checks first, and by the entailment model only where those pass."""

from contextvars import copy_context
from functools import cached_property
from typing import NamedTuple

from cince_index.model.model import CinceModel
from cince_index.runtime.classifier import PairClassifier
from cince_index.search.verifier import entailment
from cince_index.search.verifier.boilerplate import Framed, comparable
from cince_index.search.verifier.differences import Part, differing_parts
from cince_index.search.verifier.entailment import infer
from cince_index.search.verifier.quantities import numbers_differ, quantities
from cince_index.search.verifier.reasons import Reason
from cince_index.search.verifier.roles import roles_are_swapped
from cince_index.search.verifier.spelling import corrected, is_unreadable
from cince_index.search.verifier.tokens import plain, tokens, wording
from cince_index.search.verifier.words import Edit, names_differ, only_one_is_negated

_MOST_PART_CHARACTERS = 2_000
# These limits are for the model's probabilities. docs/quality-paraphrases.md says how they were chosen.
_CLEAR = 0.8
_CERTAIN = 0.95
_MOST_WORD_CONTRADICTION = 0.35
_ENTAILMENT_SHARE = 0.25


class _Limits(NamedTuple):
    contradiction: float  # The most, as a mean of both directions.
    evidence: float  # The least sum of the similarity and a share of the mean entailment.


_USUAL = _Limits(contradiction=0.5, evidence=0.82)
_FOR_QUESTIONS = _Limits(contradiction=0.9, evidence=0.77)  # The model learned on statements.


class Judgement(NamedTuple):
    reason: Reason | None  # None if the texts mean the same.
    is_tentative: bool = False  # Whether they are questions, and the model isn't certain.
    used_model: bool = True


class Verifier:
    """Serves one call, from any number of threads. It loads the entailment model when a pair needs it.

    A `strict` one is for records that may be deleted. It makes no allowance for questions, and accepts an
    added or replaced word only if each text clearly follows from the other.
    """

    def __init__(self, model: CinceModel, *, strict: bool = False) -> None:
        self._model = model
        self._strict = strict
        self._context = copy_context()

    def judge(self, first: Framed, second: Framed, score: float, *, tentative: bool = True) -> Judgement:
        """Judge two texts, in either order, whose bodies have this similarity.

        Without `tentative`, it saves time on what would be a tentative match, and refuses it.
        """
        parts = [_respelled(part) for part in differing_parts(*comparable(first, second))]
        parts = [part for part in parts if wording(part[0]) != wording(part[1])]
        for part in parts:
            if reason := _objection(*part):
                return Judgement(reason, used_model=False)

        bodies = {plain(first.body), plain(second.body)}
        is_tentative = False
        for part in parts:
            known_score = score if set(map(plain, part)) == bodies else None
            judgement = self._judge_part(*part, known_score, tentative)
            if judgement.reason:
                return judgement
            is_tentative |= judgement.is_tentative
        return Judgement(None, is_tentative, used_model=bool(parts))

    def _judge_part(self, longer: str, shorter: str, score: float | None, tentative: bool) -> Judgement:
        if not self._classifier.fits(longer, shorter):
            return Judgement(Reason.TOO_LONG)
        are_questions = longer.endswith("?") and shorter.endswith("?")
        forward = infer(self._classifier, longer, shorter)
        if forward.contradiction > _CERTAIN:
            return Judgement(Reason.CONTRADICTION)
        if are_questions and not tentative and forward.entailment < _CERTAIN:
            return Judgement(Reason.UNRELATED)
        backward = infer(self._classifier, shorter, longer)

        edit = Edit.between(longer, shorter)
        is_lenient = are_questions and not self._strict and not edit.replaced
        limits = _FOR_QUESTIONS if is_lenient else _USUAL
        if (forward.contradiction + backward.contradiction) / 2 > limits.contradiction:
            return Judgement(Reason.CONTRADICTION)
        if edit.replaced and self._contradiction(*edit.replaced) > _MOST_WORD_CONTRADICTION:
            return Judgement(Reason.CONTRADICTION)

        mutual = min(forward.entailment, backward.entailment)
        match = Judgement(None, is_tentative=are_questions and mutual < _CERTAIN)
        if mutual >= _CLEAR:
            return match
        if edit.doubles or (edit.adds and self._strict) or (edit.adds_a_third and not is_lenient):
            return Judgement(Reason.DETAIL)
        if edit.replaced and self._strict:
            return Judgement(Reason.UNRELATED)
        if score is None:
            [score] = self._model.similarity([longer], [shorter]).tolist()
        if not edit.replaced:  # The model takes a neighbouring word, such as "edit" for "view", to entail.
            score += _ENTAILMENT_SHARE * (forward.entailment + backward.entailment) / 2
        return match if score >= limits.evidence else Judgement(Reason.UNRELATED)

    def _contradiction(self, word: str, other: str) -> float:
        """Compare two words alone, as the model can overlook them in sentences that are otherwise equal."""
        forward = infer(self._classifier, word, other)
        backward = infer(self._classifier, other, word)
        return (forward.contradiction + backward.contradiction) / 2

    @cached_property
    def _classifier(self) -> PairClassifier:
        return self._context.copy().run(entailment.classifier)  # So the caller hears of a download.


def _respelled(part: Part) -> Part:
    """Return the longer side and then the shorter, each with its typos corrected to the other's words."""
    shorter, longer = sorted(part, key=lambda side: (len(side), side))
    if len(longer) > _MOST_PART_CHARACTERS:
        return longer, shorter
    shorter = corrected(shorter, longer)
    return corrected(longer, shorter), shorter


def _objection(longer: str, shorter: str) -> Reason | None:
    """Return what can be said against a part without the model."""
    if not shorter:
        return Reason.DETAIL
    if len(longer) > _MOST_PART_CHARACTERS:
        return Reason.TOO_LONG
    if numbers_differ(quantities(longer), quantities(shorter)):
        return Reason.NUMBER
    pair = tokens(longer), tokens(shorter)
    if is_unreadable(*pair):
        return Reason.UNREADABLE
    if names_differ(*pair):
        return Reason.NAME
    if only_one_is_negated(*pair):
        return Reason.CONTRADICTION
    return Reason.ROLES if roles_are_swapped(*pair) else None
