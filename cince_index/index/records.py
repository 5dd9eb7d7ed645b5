"""Documents the calls of `Index` that write and read records."""

from collections.abc import Hashable, Iterable, Iterator

from numpy.typing import ArrayLike

from cince_index.arrays import Floats
from cince_index.ingest.decoding import Note
from cince_index.ingest.neighbours import passages_around
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter, SyncReport
from cince_index.ingest.sources import Paths
from cince_index.ingest.sync import sync
from cince_index.store import export, listing, writes
from cince_index.store.filters.parsing import Filter, parse_filter
from cince_index.store.info import IndexInfo, describe
from cince_index.store.records import (
    Ids,
    Metadata,
    Metadatas,
    Record,
    checked_count,
    checked_id,
    checked_ids,
    checked_records,
)
from cince_index.store.store import Store
from cince_index.texts import checked_text


class RecordCalls:
    _store: Store
    last_sync: SyncReport | None

    # Writing

    def add(
        self,
        texts: Iterable[str],
        ids: Ids = None,
        metadatas: Metadatas = None,
        *,
        vectors: ArrayLike | None = None,
        within: Filter | None = None,
        on_duplicate: writes.OnDuplicate = "replace",
    ) -> list[str]:
        """Add or replace records, all or none, and return the ids of those that were written.

        Args:
            texts: The documents. One that the index already holds is not encoded again.
            ids: One for each text. A missing id becomes a new UUID.
            metadatas: A dict, or None, for each text.
            vectors: The texts' vectors, if a pass-through model's encoder has already made them.
            within: A filter that each record must pass, and so must each one that it replaces.
            on_duplicate: What to do with a record whose id is stored, or comes earlier in this call:
                "replace" the other, "skip" this one, or "fail" with `InputError`.
        """
        self._store.database.require_writable()
        records = list(checked_records(texts, ids, metadatas))
        return writes.add_within(self._store, records, vectors, parse_filter(within), on_duplicate)

    def sync(
        self,
        sources: Paths,
        *,
        metadata: Metadata | None = None,
        exclude: str | Iterable[str] = (),
        prune: bool = False,
        allow_empty: bool = False,
        dry_run: bool = False,
        passage_size: int | None = None,
        text: str | Iterable[str] | None = None,
        id: str | None = None,
        lines: bool | None = None,
        encoding: str | None = None,
        on_note: Note | None = None,
    ) -> SyncReport:
        """Bring the index up to date with some files, and return a report. It prints nothing.

        It changes only the records and keys that a sync wrote. A file that can't be read is named in the
        report, and stops no other. A file keeps its `metadata`, `passage_size`, `text`, `id`, `lines` and
        `encoding` until others are given.

        Args:
            sources: A file or folder, or a list of them.
            metadata: Keys to give each record of these files.
            exclude: Patterns of files to leave out, written as in a `.gitignore` in each source.
            prune: Whether to remove the records of files that these sources no longer have.
            allow_empty: Whether to prune also a source that has no file left, or no longer exists.
            dry_run: Whether only to report what would be done.
            passage_size: The most characters in a passage, from 200 to 100,000. By default 1,600.
            text: The column, or columns, that hold a table's text. By default they are recognised.
            id: The column that holds a table's ids.
            lines: Whether each line of a text or Markdown file is a record.
            encoding: That of text files which aren't Unicode, such as "cp1252". By default it is guessed.
            on_note: Called with each note and failure as it happens.

        Raises:
            InputError: A source is missing, or the sources hold no file of a known type.
        """
        options = SyncOptions.checked(
            metadata=metadata,
            exclude=exclude,
            prune=prune,
            allow_empty=allow_empty,
            dry_run=dry_run,
            passage_size=passage_size,
            text=text,
            id=id,
            lines=lines,
            encoding=encoding,
        )
        reporter = Reporter(on_note)
        sync(self._store, sources, options, reporter)
        self.last_sync = reporter.report
        return reporter.report

    def update(
        self,
        ids: Iterable[str] | None = None,
        filter: Filter | None = None,
        *,
        metadata: Metadata | None = None,
        remove: Iterable[str] = (),
        within: Filter | None = None,
    ) -> int:
        """Change the metadata of the records that meet both arguments, and return how many there were.

        It changes all or none, and encodes nothing.

        Args:
            ids: The records' ids. Unknown ones are passed over.
            filter: Conditions on their metadata.
            metadata: The keys to set. A record's other keys stay.
            remove: The keys to take away.
            within: A filter that a record must pass to be changed, and must still pass afterwards.

        Raises:
            InputError: No records are named, the filter is empty, or there is nothing to change.
        """
        return writes.update(self._store, ids, filter, metadata, remove, within)

    def delete(self, ids: Iterable[str] | None = None, filter: Filter | None = None) -> int:
        """Delete the records that meet both arguments, and return how many there were.

        Args:
            ids: The records' ids. Unknown ones are passed over.
            filter: Conditions on their metadata.

        Raises:
            InputError: Neither argument is given, or the filter is empty.
        """
        return writes.delete(self._store, ids, filter)

    # Reading

    def __len__(self) -> int:
        return self._store.size()

    def __iter__(self) -> Iterator[Record]:
        return listing.all_records(self._store)

    def info(self) -> IndexInfo:
        """Return the index's size, fingerprint and encoders. It loads them, to name their runtimes."""
        return describe(self._store)

    def get(self, ids: Iterable[str], filter: Filter | None = None) -> list[Record]:
        """Return records by id, each once.

        Args:
            ids: The records come in this order. Unknown ids are left out.
            filter: As for `search`. A record that doesn't pass it is left out too.
        """
        return listing.get(self._store, checked_ids(ids), parse_filter(filter))

    def select(self, filter: Filter | None = None) -> list[Record]:
        """Return all records that pass a filter at one moment, in the order in which they were last written.

        Args:
            filter: As for `search`.
        """
        return listing.select(self._store, parse_filter(filter))

    def passages_around(self, id: str, count: int = 1, filter: Filter | None = None) -> list[Record]:
        """Return a record with the passages before and after it in its document, in order.

        Args:
            id: The record's id. One that is no passage of a file comes alone.
            count: The most passages to add on each side.
            filter: As for `search`.

        Raises:
            InputError: No record with this id passes the filter.
        """
        return passages_around(self._store, checked_id(id), checked_count(count, "count", least=0), filter)

    def get_vectors(self, ids: Iterable[str]) -> dict[str, Floats]:
        """Return records' portable vectors, by id. The index then refits only on request.

        Args:
            ids: Unknown ones are left out.
        """
        return export.vectors_by_id(self._store, checked_ids(ids))

    def page(self, *, after: str = "", limit: int = 1000, filter: Filter | None = None) -> list[Record]:
        """Return records in the order of their ids.

        Args:
            after: The last id of the page before.
            limit: The most records to return.
            filter: As for `search`.
        """
        condition = parse_filter(filter)
        return listing.page(
            self._store, checked_text(after, "after"), checked_count(limit, "limit"), condition
        )

    def count(self, filter: Filter | None = None) -> int:
        """Return the number of records that pass a filter.

        Args:
            filter: As for `search`.
        """
        return listing.count(self._store, parse_filter(filter))

    def facets(self, key: str, filter: Filter | None = None) -> dict[Hashable, int]:
        """Return the number of records for each value of a metadata key, commonest first.

        Args:
            key: A record without it isn't counted. One with a list counts once for each distinct item.
            filter: As for `search`.
        """
        return listing.facets(self._store, checked_text(key, "key"), parse_filter(filter))
