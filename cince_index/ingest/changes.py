"""Writes and deletes records, so that an index holds what the files hold now."""

import json
from collections.abc import Iterator, Sequence
from functools import partial

from cince_index.encoders.encoded import Encoded
from cince_index.ingest.catalogue import Catalogue, IndexedFile, content_digest, file_status, settled_status
from cince_index.ingest.ids import Ids
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.ownership import Owned, Ownership
from cince_index.ingest.plan import Plan
from cince_index.ingest.readers import READERS_VERSION
from cince_index.ingest.reading import CheckedContents, read_checked
from cince_index.ingest.records import Draft, FileEntry, drafts_of, overruled
from cince_index.ingest.report import Reporter, shown
from cince_index.ingest.tags import Tags, moving_tags
from cince_index.store.origins import Origin
from cince_index.store.records import Record
from cince_index.store.store import Store
from cince_index.store.tables import Tables, in_batches


class Changes:
    """Pass all of `drafts` to `upsert`, then all of `waiting_drafts`, and then call `finish`.

    Drafts are compared with the stored records in the transaction that writes them, so that no one else's
    write is lost. A dry run calls `compare` in place of `upsert`, and `stale_rows` in place of `finish`.
    """

    def __init__(self, catalogue: Catalogue, plan: Plan, options: SyncOptions, reporter: Reporter) -> None:
        self._catalogue = catalogue
        self._plan = plan
        self._options = options
        self._reporter = reporter
        self._known = set(catalogue.files.values())
        self._ownership = Ownership(catalogue)
        self._ids = Ids(self._ownership, plan.to_read, plan.to_prune)
        self._keys_of_read_files: dict[IndexedFile, set[str]] = {}
        self._waiting: list[FileEntry] = []

    def drafts(self, store: Store | None) -> Iterator[Draft]:
        """Read the files that are new or have changed. A new index has no store yet."""
        for file in self._plan.to_read:
            checked = self._read(file)
            if checked is None:
                self._ids.keep_those_of(file)
                continue
            drafts = partial(drafts_of, file, checked.contents.entries)
            if store and file in self._known and not file.moving_tags:  # An interrupted run has saved them.
                with store.tables() as tables:
                    stored = partial(self._ownership.records, tables, file)
                    file.moving_tags = moving_tags(stored, drafts, checked.keys)
            yield from drafts()

    def waiting_drafts(self) -> Iterator[Draft]:
        """Yield again those whose ids another file held, which has been read by now."""
        for file in self._keys_of_read_files:
            self._ids.free_those_of(file)
        for entry in self._waiting:
            yield from entry.drafts()

    def upsert(self, tables: Tables, drafts: Sequence[Draft], encoded: Encoded) -> None:
        changed = self.compare(tables, drafts)
        self._catalogue.save(tables, self._catalogue.unsaved({draft.of.file for draft in drafts}))
        if changed:
            tables.upsert([record for record, _ in changed.values()], encoded.take(list(changed)))
            tables.origins.save(changed.values())

    def compare(self, tables: Tables, drafts: Sequence[Draft]) -> dict[int, tuple[Record, Origin]]:
        """Return, by the position of its draft, each record that is new or differs from the stored one."""
        changed = {}
        for position, draft in enumerate(drafts):
            entry = draft.of
            self._ids.free_those_of(entry.file)
            if draft.piece == 0:
                entry.stored_as = self._ids.claim(tables, entry)
                if entry.stored_as is None:
                    self._waiting.append(entry)
            if entry.stored_as is None:
                continue
            if change := self._change(tables, entry.stored_as[draft.piece], draft):
                changed[position] = change
                self._reporter.report.written += 1
            else:
                self._reporter.report.unchanged += 1
        return changed

    def stale_rows(self, tables: Tables) -> list[int]:
        """Return the rows of pruned files, and those that their files no longer give."""
        reread = [file for file in self._keys_of_read_files if file in self._known]
        rows = []
        for file in [*reread, *self._plan.to_prune]:
            rows += [row for id, row in self._ownership.rows(tables, file) if id not in self._ids.claimed]
        return rows

    @property
    def needs_finishing(self) -> bool:
        return bool(self._keys_of_read_files or self._plan.to_prune)

    def finish(self, tables: Tables) -> int:
        """Delete what is stale, note that the files are up to date, and return the number of deleted rows."""
        removed = sum(map(tables.delete, in_batches(self.stale_rows(tables))))
        for file in self._plan.to_prune:
            tables.origins.remove_file(file.number)
        for file in self._keys_of_read_files:
            file.has_taken_ids = file in self._ids.taken
            file.format_1_source = ""
            file.format_1_doubtful_ids = []
            file.moving_tags = {}
            file.is_current = True
        self._catalogue.save(tables, self._keys_of_read_files)
        return removed

    def note_taken_ids(self) -> None:
        for file, count in self._ids.taken.items():
            self._reporter.note(
                f"{shown(file.path)}: {count:,} id(s), such as {self._ids.first_taken[file]!r:.60}, are "
                "already taken. These rows are stored under FILE#NUMBER, with their own id as metadata."
            )

    def _read(self, file: IndexedFile) -> CheckedContents | None:
        """Read a file, and only if that works, note how."""
        options = self._plan.options_for(file)
        status = file_status(file.path)
        settled = settled_status(file.path)
        digest = content_digest(file.path)
        earlier_columns = {
            sheet: {role: names for role, names in roles.items() if role not in self._options.reading}
            for sheet, roles in file.used_columns.items()
        }  # What the user chooses anew need not stay.
        checked = read_checked(file.path, options, earlier_columns, self._reporter)
        if checked is None:
            return None
        stayed_the_same = file_status(file.path) == status
        if (digest, options) != (file.digest, file.options):
            file.moving_tags = {}
        file.status = settled if stayed_the_same else []
        file.digest = digest if stayed_the_same else ""
        file.readers_version = READERS_VERSION
        file.options = options
        if self._options.metadata is not None:
            file.metadata = self._options.metadata
        file.used_columns = checked.contents.used_columns
        file.records = checked.records
        file.is_current = False
        self._catalogue.files[file.number] = file
        self._keys_of_read_files[file] = checked.keys
        return checked

    def _change(self, tables: Tables, record: Record, draft: Draft) -> tuple[Record, Origin] | None:
        """Return the record with its tags, and its origin; or None if both are stored already."""
        file = draft.of.file
        stored = tables.record(record.id)
        replaced = self._ownership.of(tables, stored) if stored else None
        tags = {key: value for key, value in self._tags(draft, replaced).items() if key not in file.metadata}
        if tags:
            record = Record(record.id, record.text, overruled(record.metadata, tags))
        own_keys = sorted(record.metadata.keys() - tags.keys())
        is_stored = replaced and replaced.file is file and replaced.keys == own_keys
        if replaced and is_stored and _spelling(replaced.record) == _spelling(record):
            return None
        return record, Origin(file.number, own_keys)

    def _tags(self, draft: Draft, replaced: Owned | None) -> Tags:
        file = draft.of.file
        moving = file.moving_tags.get(draft.place)
        if replaced and replaced.file is file and moving is None:
            return replaced.tags(self._keys_of_read_files[file])
        if (
            replaced
            and replaced.file is not file
            and replaced.record.text == draft.text
            and draft.of.entry.id
        ):
            return moving or replaced.tags(self._keys_of_read_files[file])  # The row has moved here.
        return moving or {}


def _spelling(record: Record) -> tuple[str, str]:
    """Return what to compare. To `==`, 1 and True are the same."""
    return record.text, json.dumps(record.metadata, sort_keys=True)
