"""Finds the groups of records that say the same thing."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from cince_index.arrays import Floats, angular_score, cosine_of_score, row_dots
from cince_index.errors import InputError
from cince_index.model.model import CinceModel
from cince_index.progress import report
from cince_index.search.paraphrases.criteria import boilerplate_of, least_score, similarity_vectors
from cince_index.search.verifier.boilerplate import Boilerplate
from cince_index.search.verifier.verifier import Verifier
from cince_index.store.filters.conditions import Condition
from cince_index.store.filters.selection import Filtered
from cince_index.store.store import Store

Keep = Literal["first", "last", "longest", "shortest"]

_TEXTS_PER_BATCH = 512


class Member(NamedTuple):
    row: int  # For a text that isn't stored, its position.
    id: str
    text: str


class Group(NamedTuple):
    """Holds the member to keep and then its duplicates, with the score of each against the first."""

    members: list[Member]
    scores: list[float]


Order = Callable[[Member], tuple[int, ...]]

_ORDERS: dict[str, Order] = {
    "first": lambda member: (member.row,),
    "last": lambda member: (-member.row,),
    "longest": lambda member: (-len(member.text), member.row),
    "shortest": lambda member: (len(member.text), member.row),
}


def order_of(keep: Keep) -> Order:
    """Return the key by which the member to keep sorts first."""
    if not isinstance(keep, str) or keep not in _ORDERS:
        raise InputError(f"keep must be one of {', '.join(_ORDERS)}, not {keep!r:.60}.")
    return _ORDERS[keep]


def duplicates(
    store: Store, threshold: float | None, condition: Condition | None, keep: Keep, *, verify: bool
) -> tuple[list[Member], list[Group]]:
    """Return all the records that pass the filter, and the groups among them."""
    order = order_of(keep)
    with store.filtered(condition) as filtered:
        least = least_score(threshold, filtered.tables, verify=verify)
        model = store.model(filtered.tables)
        boilerplate = boilerplate_of(filtered) if verify else Boilerplate()
        members = _members(filtered)
        copies = copies_among(members, order)
        vectors = np.empty((len(copies), model.dim), dtype=np.float32)
        for start in range(0, len(copies), _TEXTS_PER_BATCH):
            batch = slice(start, start + _TEXTS_PER_BATCH)
            encoded = filtered.tables.encoded(same[0].row for same in copies[batch])
            vectors[batch] = model.fusion.for_similarity(model.fusion.document_vectors(encoded))
    if verify:
        return members, groups_by_verifier(copies, vectors, model, least, order, boilerplate)
    return members, groups_by_similarity(copies, vectors, model, least, order)


def copies_among(members: list[Member], order: Order) -> list[list[Member]]:
    """Put the members with one text in one list, in order."""
    by_text: dict[str, list[Member]] = {}
    for member in sorted(members, key=order):
        by_text.setdefault(member.text, []).append(member)
    return list(by_text.values())


def groups_by_similarity(
    copies: list[list[Member]], vectors: Floats, model: CinceModel, least: float, order: Order
) -> list[Group]:
    """Return the groups of two or more, largest first. Each list of `copies` has a similarity vector."""
    from cince_index.search.paraphrases.pairs import close_pairs, tight_groups  # It loads FAISS and SciPy.

    if not copies:
        return []
    cosine = float(cosine_of_score(least))
    pairs = close_pairs(vectors, cosine, cluster_width=_cluster_width(model))
    return _groups(tight_groups(vectors, pairs, cosine), copies, vectors, order)


def groups_by_verifier(
    copies: list[list[Member]],
    vectors: Floats,
    model: CinceModel,
    least: float,
    order: Order,
    boilerplate: Boilerplate,
) -> list[Group]:
    """Do as `groups_by_similarity` does, but verify. The vector of a text with boilerplate is replaced."""
    from cince_index.search.paraphrases.verified_groups import verified_groups  # It loads FAISS and SciPy.

    if not copies:
        return []
    texts = [boilerplate.split(same[0].text) for same in copies]
    framed = [position for position, text in enumerate(texts) if text.body != copies[position][0].text]
    for start in range(0, len(framed), _TEXTS_PER_BATCH):
        report("Encoding without boilerplate", start, len(framed))
        batch = framed[start : start + _TEXTS_PER_BATCH]
        vectors[batch] = similarity_vectors(model, [texts[position].body for position in batch])
    verifier = Verifier(model, strict=True)
    found = verified_groups(texts, vectors, least, verifier, cluster_width=_cluster_width(model))
    return _groups(found, copies, vectors, order)


def _cluster_width(model: CinceModel) -> int:
    return model.fusion.meaning_width or model.dim


def _groups(found: list[list[int]], copies: list[list[Member]], vectors: Floats, order: Order) -> list[Group]:
    """Turn lists of positions in `copies` into groups."""
    groups = []
    for positions in found:
        if len(positions) > 1 or len(copies[positions[0]]) > 1:
            scores = angular_score(row_dots(vectors[positions], vectors[min(positions)])).tolist()
            scored = zip(positions, scores, strict=True)
            by_member = {member: score for position, score in scored for member in copies[position]}
            members = sorted(by_member, key=order)
            groups.append(Group(members, [by_member[member] for member in members]))
    return sorted(groups, key=lambda group: (-len(group.members), group.members[0].row))


def _members(filtered: Filtered) -> list[Member]:
    rows = np.flatnonzero(filtered.selection.mask).tolist()
    members = []
    for start in range(0, len(rows), _TEXTS_PER_BATCH):
        batch = rows[start : start + _TEXTS_PER_BATCH]
        records = zip(batch, filtered.records(batch), strict=True)
        members += [Member(row, record.id, record.text) for row, record in records]
    return members
