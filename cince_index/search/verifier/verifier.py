"""Judges a pair of texts: by cheap checks first, and by the entailment model only where those pass."""

from contextvars import copy_context
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from cince_index.model.calibration import DEFAULT_THRESHOLD
from cince_index.model.model import CinceModel
from cince_index.runtime.classifier import PairClassifier
from cince_index.search.verifier import entailment
from cince_index.search.verifier.boilerplate import Framed, comparable
from cince_index.search.verifier.demands import CERTAIN, CLEAR, Demands
from cince_index.search.verifier.differences import Part, differing_parts
from cince_index.search.verifier.entailment import infer
from cince_index.search.verifier.quantities import numbers_differ, quantities
from cince_index.search.verifier.reasons import Reason
from cince_index.search.verifier.roles import roles_are_swapped
from cince_index.search.verifier.spelling import corrected, is_unreadable
from cince_index.search.verifier.tokens import plain, tokens, wording
from cince_index.search.verifier.words import Edit, names_differ, only_one_is_negated, question_words_differ

_MOST_PART_CHARACTERS = 2_000
_MOST_WORD_CONTRADICTION = 0.35


class Judgement(NamedTuple):
    reason: Reason | None  # None if the texts mean the same.
    is_tentative: bool = False  # Whether they are questions, and not both near and certain to follow.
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
        if score is None:
            [score] = self._model.similarity([longer], [shorter]).tolist()
        are_questions = "?" in longer and "?" in shorter
        is_near = score >= DEFAULT_THRESHOLD
        edit = Edit.between(longer, shorter)
        demands = Demands.of(edit, score, are_questions=are_questions, strict=self._strict)
        if are_questions and not tentative:
            if not is_near:
                return Judgement(Reason.UNRELATED)
            demands = demands._replace(least_entailment=CERTAIN)

        reason, mutual_entailment = self._infer(longer, shorter, demands)
        if reason:
            return Judgement(reason)
        if edit.replaced and self._contradiction(*edit.replaced) > _MOST_WORD_CONTRADICTION:
            return Judgement(Reason.CONTRADICTION)
        is_firm = is_near and mutual_entailment >= CERTAIN
        return Judgement(None, is_tentative=are_questions and not is_firm)

    def _infer(self, longer: str, shorter: str, demands: Demands) -> tuple[Reason | None, float]:
        """Return why the demands aren't met, or else the lesser entailment of the two directions."""
        inferences = []
        for premise, hypothesis in [(shorter, longer), (longer, shorter)]:  # The first fails more often.
            inference = infer(self._classifier, premise, hypothesis)
            if inference.contradiction > demands.most_contradiction:
                return Reason.CONTRADICTION, 0
            if inference.entailment < demands.least_entailment:
                if inference.contradiction > demands.most_mean_contradiction:
                    return Reason.CONTRADICTION, 0
                return Reason.DETAIL if demands.adds_detail else Reason.UNRELATED, 0
            inferences.append(inference)
        contradictions, entailments = zip(*inferences, strict=True)
        if fmean(contradictions) > demands.most_mean_contradiction:
            return Reason.CONTRADICTION, 0
        if min(entailments) < CLEAR and fmean(entailments) < demands.least_mean_entailment:
            return Reason.UNRELATED, 0
        return None, min(entailments)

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
    if not plain(shorter):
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
    if question_words_differ(*pair):
        return Reason.UNRELATED
    return Reason.ROLES if roles_are_swapped(*pair) else None
