"""The search behind unembedding: which few of many vectors add up to a target?"""

import numpy as np

from cince_index.arrays import Floats, unit
from cince_index.errors import InputError

_BEAM = 16
_NEGLIGIBLE = 1e-4


def closest_mix(target: Floats, candidates: Floats, *, most: int, radius: float) -> list[int]:
    """Rows of the unit `candidates` (n, width) whose weighted sum points at `target`; the weightiest first.

    A beam search: from each set of rows, subtract what it explains and queue the rows closest to the
    remainder. It ends with `most` rows, or within a cosine distance of `radius` from the target.
    """
    if most < 1 or not 0 <= radius < 1:
        raise InputError("Ask for at least one word or sentence, within a radius from 0 to below 1.")
    target = unit(target)
    sets: list[list[int]] = [[]]
    remainders = target[None]
    bases = np.zeros((1, 0, len(target)), dtype=np.float32)  # per set, orthonormal rows that span it
    novelty = np.ones((1, len(candidates)), dtype=np.float32)  # per set, squared lengths outside that span

    for _ in range(min(most, len(target))):
        if np.square(remainders[0]).sum() <= 1 - (1 - radius) ** 2:
            break
        overlaps = remainders @ candidates.T
        useful = (overlaps > _NEGLIGIBLE) & (novelty > _NEGLIGIBLE)
        gains = np.square(overlaps) / np.maximum(novelty, _NEGLIGIBLE)
        errors = np.where(useful, np.square(remainders).sum(axis=1, keepdims=True) - gains, np.inf)
        steps = _best_steps(errors, sets)
        if not steps:
            break
        parents, rows = map(list, zip(*steps, strict=True))
        sets = [[*sets[parent], row] for parent, row in steps]
        bases, remainders, added = bases[parents], remainders[parents], candidates[rows]
        fresh = unit(added - np.einsum("skw,sk->sw", bases, np.einsum("skw,sw->sk", bases, added)))
        bases = np.concatenate([bases, fresh[:, None]], axis=1)
        remainders = remainders - fresh * (remainders * fresh).sum(axis=1, keepdims=True)
        novelty = novelty[parents] - np.square(fresh @ candidates.T)

    # An early guess that later rows made needless ends up with no weight.
    weights = np.linalg.lstsq(candidates[sets[0]].T, target)[0]
    return [sets[0][at] for at in np.argsort(-weights) if weights[at] > 0.01 * weights.max()]


def _best_steps(errors: Floats, sets: list[list[int]]) -> list[tuple[int, int]]:
    """The (set, row to add) with the least errors, best first, leaving out those that give the same set."""
    flat = errors.ravel()
    shortlist = np.argpartition(flat, min(_BEAM**2, flat.size - 1))[: _BEAM**2]
    steps: dict[frozenset[int], tuple[int, int]] = {}
    for at in shortlist[np.argsort(flat[shortlist], kind="stable")]:
        parent, row = divmod(int(at), errors.shape[1])
        if np.isfinite(flat[at]):
            steps.setdefault(frozenset([*sets[parent], row]), (parent, row))
    return list(steps.values())[:_BEAM]
