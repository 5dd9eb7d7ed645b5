"""Says which records to keep and which to drop, of an index or of a new batch, and deletes on request."""

import csv
import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import regex

from cince_index.errors import InputError, StorageError
from cince_index.files import PathLike, staged
from cince_index.progress import report
from cince_index.search.paraphrases.criteria import boilerplate_with, least_score
from cince_index.search.paraphrases.duplicates import (
    Group,
    Keep,
    Member,
    copies_among,
    duplicates,
    groups_by_similarity,
    groups_by_verifier,
    order_of,
)
from cince_index.search.paraphrases.lookup import Lookup, similar
from cince_index.search.verifier.boilerplate import Boilerplate
from cince_index.search.verifier.verifier import Verifier
from cince_index.store.filters.conditions import Condition
from cince_index.store.records import Ids, checked_records
from cince_index.store.store import Store

# A spreadsheet may also cut a cell at a semicolon or a tab, where those are its separators.
_FORMULA_START = regex.compile(r"(?<=^|[;\t])(?=[\s\"]*[=+\-@＝＋－＠])")
_CONTROLS = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\p{Bidi_Control}]--[\n\t]]")


@dataclass(frozen=True)
class Duplicate:
    """A duplicate is a text that can go, because one that says the same is kept.

    Attributes:
        id: The duplicate's id.
        text: Its text.
        kept_id: The id of the one that is kept.
        kept_text: The text of that one.
        kept_in: "index", or "batch" if the kept one is a new text too.
        score: The similarity of the two.
    """

    id: str
    text: str
    kept_id: str
    kept_text: str
    kept_in: str
    score: float


@dataclass(frozen=True)
class Deduplication:
    """Says what to keep and what to drop.

    Attributes:
        kept: The ids of the records, or of the new texts, that are no duplicates, in their order.
        duplicates: All the others. `pandas.DataFrame` takes this list as it is.
    """

    kept: list[str]
    duplicates: list[Duplicate]

    def to_csv(self, path: PathLike) -> None:
        """Write a row for each duplicate. What a spreadsheet would run as a formula gets a leading `'`.

        Args:
            path: The file. One that is there is replaced.

        Raises:
            InputError: `path` is no path.
            StorageError: The file can't be written.
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path must be the name of a file, not {path!r:.60}.")
        try:
            with staged(Path(path)) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
                writer.writerow(field.name for field in fields(Duplicate))
                for duplicate in self.duplicates:
                    *texts, score = astuple(duplicate)
                    writer.writerow([*map(_inert, texts), round(score, 4)])
        except OSError as error:
            raise StorageError(f"Can't write the table {path} ({error}). Choose another place.") from error


def deduplicate(
    store: Store,
    threshold: float | None,
    condition: Condition | None,
    keep: Keep,
    *,
    verify: bool,
    delete: bool,
) -> Deduplication:
    if not isinstance(delete, bool):
        raise InputError(f"delete must be True or False, not {delete!r:.60}.")
    if delete:
        store.database.require_writable()
    members, groups = duplicates(store, threshold, condition, keep, verify=verify)
    if delete:
        _delete(store, groups)
    return _result(members, [one for group in groups for one in _duplicates_in(group, "index")])


def deduplicate_batch(
    store: Store,
    texts: Iterable[str],
    ids: Ids,
    threshold: float | None,
    condition: Condition | None,
    keep: Keep,
    *,
    verify: bool,
) -> Deduplication:
    """Look each text up in the index, and group those that it lacks among themselves."""
    order = order_of(keep)
    records = checked_records(texts, ids, None, str)
    members = [Member(position, record.id, record.text) for position, record in enumerate(records)]
    if len({member.id for member in members}) < len(members):
        raise InputError("Two of the new texts have the same id. Give each its own.")
    copies = copies_among(members, order)
    found = []
    new = []  # positions in `copies`
    with store.reader(condition) as reader:
        least = least_score(threshold, reader.tables, verify=verify)
        model = reader.model
        distinct_texts = [same[0].text for same in copies]
        boilerplate = boilerplate_with(reader.filtered, distinct_texts) if verify else Boilerplate()
        # Adding the batch would replace these records, so they can stand for nothing in it.
        given_ids = [] if ids is None else [member.id for member in members]
        replaced = set(reader.filtered.rows_of(given_ids))
        verifier = Verifier(model, strict=True)
        vectors = model.encode_documents(distinct_texts)
        for position, (same, vector) in enumerate(zip(copies, vectors, strict=True)):
            report("Looking up", position, len(copies))
            if verify:
                lookup = Lookup(
                    reader, same[0].text, vector, least, verifier, boilerplate, skipped_rows=replaced
                )
                match = lookup.first_match()
            else:
                match = next((one for one in similar(reader, vector, least) if one.row not in replaced), None)
            if match:
                [kept] = reader.records([match.row])
                found += [
                    Duplicate(one.id, one.text, kept.id, kept.text, "index", match.score) for one in same
                ]
            else:
                new.append(position)
    new_vectors = model.fusion.for_similarity(vectors[new])
    new_copies = [copies[position] for position in new]
    if verify:
        groups = groups_by_verifier(new_copies, new_vectors, model, least, order, boilerplate)
    else:
        groups = groups_by_similarity(new_copies, new_vectors, model, least, order)
    for group in groups:
        found += _duplicates_in(group, "batch")
    return _result(members, found)


def _duplicates_in(group: Group, place: str) -> list[Duplicate]:
    kept = group.members[0]
    others = zip(group.members[1:], group.scores[1:], strict=True)
    return [Duplicate(one.id, one.text, kept.id, kept.text, place, score) for one, score in others]


def _result(members: list[Member], found: list[Duplicate]) -> Deduplication:
    dropped = {duplicate.id for duplicate in found}
    return Deduplication([member.id for member in members if member.id not in dropped], found)


def _delete(store: Store, groups: list[Group]) -> None:
    """Delete all but the first of each group, unless someone has changed a member since it was judged."""
    rows = {member.id: member.row for group in groups for member in group.members}
    with store.writing() as tables:
        if tables.rows_of(rows) != rows:
            raise StorageError("Some of these records changed meanwhile, so nothing was deleted. Try again.")
        tables.delete([member.row for group in groups for member in group.members[1:]])


def _inert(text: str) -> str:
    """Return a cell that neither a spreadsheet nor a terminal obeys."""
    visible = _CONTROLS.sub(lambda control: ascii(control[0]).strip("'"), text.replace("\r\n", "\n"))
    return str(_FORMULA_START.sub("'", visible))
