"""Judges a pair of texts: by cheap checks first, and by the entailment model only where those pass."""

from contextvars import copy_context
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from cince_index.model.calibration import DEFAULT_THRESHOLD
from cince_index.model.model import CinceModel
from cince_index.runtime.classifier import PairClassifier
from cince_index.search.verifier import entailment
from cince_index.search.verifier.boilerplate import Framed, addressees_differ, comparable
from cince_index.search.verifier.demands import CERTAIN, CLEAR, Demands
from cince_index.search.verifier.differences import Part, differing_parts
from cince_index.search.verifier.entailment import infer
from cince_index.search.verifier.marks import case_differs, one_asks_what_the_other_states, signs_differ
from cince_index.search.verifier.notation import written_alike
from cince_index.search.verifier.quantities import numbers_differ, quantities
from cince_index.search.verifier.reasons import Reason
from cince_index.search.verifier.roles import only_relations_differ, roles_are_swapped
from cince_index.search.verifier.spelling import (
    corrected,
    first_names_differ,
    is_unreadable,
    rare_words_differ,
)
from cince_index.search.verifier.tokens import is_word, plain, tokens, wording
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
    added or replaced word only if each text clearly follows from the other. It corrects fewer typos, and
    minds who is greeted.
    """

    def __init__(self, model: CinceModel, *, strict: bool = False) -> None:
        self._model = model
        self._strict = strict
        self._context = copy_context()

    def judge(self, first: Framed, second: Framed, score: float, *, tentative: bool = True) -> Judgement:
        """Judge two texts, in either order, whose bodies have this similarity.

        Without `tentative`, it saves time on what would be a tentative match, and refuses it.
        """
        if self._strict and addressees_differ(first, second):
            return Judgement(Reason.NAME, used_model=False)
        texts = comparable(first), comparable(second)
        if reason := _objection_to_form(*texts):
            return Judgement(reason, used_model=False)
        parts = []
        for part in differing_parts(*texts):
            reason, respelled = _checked(part, strict=self._strict)
            if reason:
                return Judgement(reason, used_model=False)
            if _is_reworded(respelled):
                parts.append(respelled)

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


def _objection_to_form(first: str, second: str) -> Reason | None:
    """Check case and final marks, which the search for differing parts passes over."""
    if first == second:
        return None
    if case_differs(first, second):
        return Reason.NAME
    return Reason.UNRELATED if one_asks_what_the_other_states(first, second) else None


def _checked(part: Part, *, strict: bool) -> tuple[Reason | None, Part]:
    """Return what can be said against a part without the model, and its longer and shorter side to judge.

    Quantities and the language are checked first, as correcting typos could hide a difference in them.
    """
    if not _is_reworded(part):
        return None, part
    shorter, longer = sorted(part, key=lambda side: (len(side), side))
    if not plain(shorter):
        return Reason.DETAIL, part
    if len(longer) > _MOST_PART_CHARACTERS:
        return Reason.TOO_LONG, part
    longer, shorter = written_alike(longer, shorter)
    if numbers_differ(quantities(longer), quantities(shorter)):
        return Reason.NUMBER, part
    typed = tokens(longer), tokens(shorter)
    shorter = corrected(shorter, longer, strict=strict)
    longer = corrected(longer, shorter, strict=strict)
    respelled = tokens(longer), tokens(shorter)
    if is_unreadable(typed, respelled):
        return Reason.UNREADABLE, part
    if not _is_reworded((longer, shorter)):
        return None, (longer, shorter)
    reason = _objection_to_words(*respelled, strict=strict)
    # Signs that are only set differently, as in "the fee ($5)" and "the $5 fee", are left to the model.
    if not reason and signs_differ(longer, shorter) and (strict or _words(longer) == _words(shorter)):
        reason = Reason.UNREADABLE
    return reason, (longer, shorter)


def _objection_to_words(first: list[str], second: list[str], *, strict: bool) -> Reason | None:
    if names_differ(first, second) or first_names_differ(first, second):
        return Reason.NAME
    if only_one_is_negated(first, second):
        return Reason.CONTRADICTION
    if question_words_differ(first, second):
        return Reason.UNRELATED
    if roles_are_swapped(first, second) or only_relations_differ(first, second):
        return Reason.ROLES
    return Reason.NAME if strict and rare_words_differ(first, second) else None


def _is_reworded(part: Part) -> bool:
    return wording(part[0]) != wording(part[1])


def _words(text: str) -> list[str]:
    return list(filter(is_word, wording(text)))
