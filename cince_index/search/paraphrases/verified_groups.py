"""Groups texts so that each was verified against the first of its group."""

from collections import defaultdict

import numpy as np

from cince_index.arrays import Floats, Ints, Mask, angular_score, cosine_of_score
from cince_index.model.calibration import DEFAULT_THRESHOLD
from cince_index.parallel import map_on_cores
from cince_index.progress import report
from cince_index.search.paraphrases.pairs import nearest_earlier
from cince_index.search.verifier.boilerplate import Framed
from cince_index.search.verifier.verifier import Verifier

_NEIGHBOURS = 16
_MOST_MISSES = 4  # of the model, for one text
# Pairs below the default threshold are many and rarely the same, so only the best of them are verified.
_FAR_NEIGHBOURS = 3
_FEWEST_FAR_PAIRS = 2_000
_TEXTS_PER_FAR_PAIR = 10


def verified_groups(
    texts: list[Framed], vectors: Floats, least: float, verifier: Verifier, *, cluster_width: int
) -> list[list[int]]:
    """Let each text join the nearest earlier group whose first text means the same, or else start one.

    The work grows with the number of texts, however many of them are alike.
    """
    neighbours, cosines = nearest_earlier(vectors, _NEIGHBOURS, cluster_width=cluster_width)
    are_candidates = _candidates(cosines, least)
    leaders = np.arange(len(texts))

    def leader_of(position: int) -> int:
        near = np.unique(leaders[neighbours[position, are_candidates[position]]])
        scores = angular_score(vectors[near] @ vectors[position])
        misses = 0
        for best in np.argsort(-scores, kind="stable"):
            if scores[best] < least or misses == _MOST_MISSES:
                break
            judgement = verifier.judge(texts[near[best]], texts[position], float(scores[best]))
            if not judgement.reason:
                return int(near[best])
            misses += judgement.used_model
        return position

    total = int(are_candidates.any(axis=1).sum())
    done = 0
    for wave in _waves(neighbours, are_candidates):
        for position, leader in zip(wave, map_on_cores(leader_of, wave), strict=True):
            leaders[position] = leader
            done += 1
            report("Verifying", done, total)

    groups = defaultdict(list)
    for position, leader in enumerate(leaders.tolist()):
        groups[leader].append(position)
    return list(groups.values())


def _candidates(cosines: Floats, least: float) -> Mask:
    """Flag the neighbours that are worth verifying."""
    passing = cosines >= cosine_of_score(least)
    near = cosines >= cosine_of_score(DEFAULT_THRESHOLD)
    far = passing & ~near
    far[:, _FAR_NEIGHBOURS:] = False
    most = max(_FEWEST_FAR_PAIRS, len(cosines) // _TEXTS_PER_FAR_PAIR)
    if far.sum() > most:
        far &= cosines >= np.sort(cosines[far])[-most]
    return np.asarray(passing & (near | far))


def _waves(neighbours: Ints, are_candidates: Mask) -> list[list[int]]:
    """Order the texts that have candidates, so that those of a wave depend only on earlier waves."""
    depths = np.zeros(len(neighbours), np.int64)
    waves = defaultdict(list)
    for position in np.flatnonzero(are_candidates.any(axis=1)).tolist():
        depths[position] = depths[neighbours[position, are_candidates[position]]].max() + 1
        waves[int(depths[position])].append(position)
    return [waves[depth] for depth in sorted(waves)]
