"""Defines Index, which documents every call and hands it on to `store`, `search` or `ingest`."""

import uuid
from collections.abc import Hashable, Iterable, Iterator, Sized
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from cince_index.arrays import Floats
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.specs import Encoders
from cince_index.errors import InputError
from cince_index.files import PathLike
from cince_index.ingest.decoding import Note
from cince_index.ingest.from_files import ModelChoice, from_files
from cince_index.ingest.neighbours import passages_around
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.report import Reporter, SyncReport
from cince_index.ingest.sources import Paths
from cince_index.ingest.sync import sync
from cince_index.model.calibration import Calibration
from cince_index.model.model import CinceModel
from cince_index.model.weights import Weights
from cince_index.search import pipeline
from cince_index.search.explanations import Explanation, explain
from cince_index.search.hits import Hit
from cince_index.search.options import DEFAULT_FETCH_K, GroupBy, QueryOptions, SearchOptions
from cince_index.search.paraphrases import checking
from cince_index.search.paraphrases.checking import Pairs, Verdict
from cince_index.search.paraphrases.deduplication import Deduplication, deduplicate, deduplicate_batch
from cince_index.search.paraphrases.duplicates import Keep, duplicates
from cince_index.search.paraphrases.lookup import paraphrases
from cince_index.search.topics import Topic, name_topics
from cince_index.store import export, listing, refit, writes
from cince_index.store.build import build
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
from cince_index.store.store import Store, exists, is_unfinished, paraphrase_threshold
from cince_index.texts import checked_text, checked_texts

if TYPE_CHECKING:
    import faiss


class Index:
    """Holds records, and the model that searches them.

    Get one from `build`, `from_files`, `create` or `open`.
    Any number of threads and processes can share an index. Each write is whole, and on disk when it returns.
    `len(index)` counts the records, `for record in index` reads them, and `with` closes the index.
    A pickled index opens its folder again.

    Attributes:
        last_sync: The `SyncReport` of this object's latest `from_files` or `sync`, or None.

    Raises:
        InputError: From any call, if an argument is malformed or past a limit.
        EncoderError: From any call that loads or runs an encoder, if that fails.
        StorageError: From any call, if the index is missing, damaged, closed, or read-only for a write.
    """

    def __init__(self, store: Store, last_sync: SyncReport | None = None) -> None:
        self._store = store
        self.last_sync = last_sync

    # Making and opening

    @classmethod
    def build(
        cls,
        texts: Iterable[str],
        ids: Ids = None,
        metadatas: Metadatas = None,
        path: PathLike | None = None,
        encoders: Encoders | EncoderSet = "default",
        dim: int | None = None,
        *,
        device: str | None = None,
    ) -> Self:
        """Return a new index of the texts, with a model fitted on them. Call it again to resume a build.

        Args:
            texts: The documents. A generator is streamed.
            ids: One for each text. They default to "0", "1" and so on.
            metadatas: A dict, or None, for each text.
            path: The index's folder, which must not hold a finished index. Without one, it lives in memory.
            encoders: As for `CinceModel.fit`.
            dim: As for `CinceModel.fit`.
            device: As for `CinceModel.fit`.
        """
        records = checked_records(texts, ids, metadatas, str)
        total = None
        if isinstance(texts, Sized):  # All is in memory, so a bad record can be refused before any work.
            records = iter(list(records))
            total = len(texts)
        return cls(build(records, path, encoders, dim, device=device, total=total))

    @classmethod
    def from_files(
        cls,
        sources: Paths,
        path: PathLike | None = None,
        encoders: Encoders | EncoderSet | None = None,
        *,
        dim: int | None = None,
        model: CinceModel | PathLike | None = None,
        device: str | None = None,
        on_note: Note | None = None,
        **options: Any,
    ) -> Self:
        """Return an index of some files: a new one, or the one in `path` brought up to date.

        Look at its `last_sync` for the files that could not be read.

        Args:
            sources: A file or folder, or a list of them.
            path: The index's folder. Without one, it lives in memory.
            encoders: As for `CinceModel.fit`. By default "default", or those that the index has.
            dim: As for `CinceModel.fit`.
            model: A model, or its folder, to use in place of fitting one.
            device: As for `CinceModel.fit`.
            on_note: As for `sync`.
            **options: The other options of `sync`. A dry run for a new index returns an empty one in memory.

        Raises:
            CinceError: A source is missing, none holds text, or an argument contradicts the index.
        """
        reporter = Reporter(on_note)
        choice = ModelChoice(encoders, dim, model, device)
        store = from_files(sources, path, choice, SyncOptions.checked(**options), reporter)
        return cls(store, reporter.report)

    @classmethod
    def create(cls, model: CinceModel, path: PathLike | None = None) -> Self:
        """Return an empty index for a model that you have.

        Args:
            model: The index keeps it until you call `refit`.
            path: The index's folder, which must not hold an index. Without one, it lives in memory.
        """
        if not isinstance(model, CinceModel):
            raise InputError(f"Pass a CinceModel, not a {type(model).__name__}. See CinceModel.passthrough.")
        return cls(Store.create(path, model))

    @classmethod
    def open(
        cls,
        path: PathLike,
        encoders: Encoders | EncoderSet | None = None,
        *,
        model: CinceModel | None = None,
        device: str | None = None,
    ) -> Self:
        """Return the index in a folder.

        Args:
            path: The index's folder.
            encoders: As for `CinceModel.load`. By default they are those of `model`, if that is given.
            model: The model that the index must have. Its weights must be the index's, or the defaults.
            device: As for `CinceModel.fit`.
        """
        if model is None:
            return cls(Store.open(path, encoders, device))
        store = Store.open(path, model.encoders if encoders is None else encoders, device)
        with store.closing_on_error():
            store.require_model(model)
        return cls(store)

    @staticmethod
    def exists(path: PathLike) -> bool:
        """Return whether a folder holds an index.

        Args:
            path: The folder.
        """
        return exists(path)

    @staticmethod
    def is_unfinished(path: PathLike) -> bool:
        """Return whether a build was interrupted. What it stored can be opened and searched.

        Args:
            path: The index's folder.
        """
        return is_unfinished(path)

    def close(self) -> None:
        """Let go of every file."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Writing

    def add(
        self,
        texts: Iterable[str],
        ids: Ids = None,
        metadatas: Metadatas = None,
        *,
        vectors: ArrayLike | None = None,
        within: Filter | None = None,
    ) -> list[str]:
        """Add or replace records, all or none, and return their ids.

        Args:
            texts: The documents. One that the index already holds is not encoded again.
            ids: One for each text. A missing id becomes a new UUID.
            metadatas: A dict, or None, for each text.
            vectors: The texts' vectors, if a pass-through model's encoder has already made them.
            within: A filter that each record must pass, and so must each one that it replaces.
        """
        self._store.database.require_writable()
        records = list(checked_records(texts, ids, metadatas, lambda _: str(uuid.uuid4())))
        writes.add_within(self._store, records, vectors, parse_filter(within))
        return [record.id for record in records]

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

    # Searching

    def search(
        self,
        query: str,
        k: int = 10,
        filter: Filter | None = None,
        *,
        offset: int = 0,
        threshold: float | None = None,
        group_by: GroupBy | None = None,
        diversity: float = 0.0,
        fetch_k: int = DEFAULT_FETCH_K,
        operators: bool = False,
        typos: bool = True,
        vector_only: bool = False,
        exact: bool = False,
        query_encoders: Iterable[str] | None = None,
    ) -> list[Hit]:
        """Return the records that best match a query, by meaning, exact keywords and their nearness.

        Args:
            query: The text to search for.
            k: The most hits to return.
            filter: Conditions on the metadata, such as `{"year": {"$gte": 2020}}`.
            offset: The number of hits to skip. Pages of an unchanged index never overlap or skip.
            threshold: The least score, from 0 to 1. An unrelated text scores about 0.5.
            group_by: A metadata key, or a function of a `Record`. Only the best hit for each value is kept,
                so `k` and `offset` count groups. A record whose value is missing or None is its own group.
            diversity: From 0 to 1, how much to prefer hits that differ from those before them (MMR).
            fetch_k: The number of best hits that `diversity` chooses among.
            operators: Whether hits must have each `"quoted phrase"` of the query, and lack each `-word`.
            typos: Whether to correct a word that no record has, and that isn't English, by one letter.
            vector_only: Whether to rank by the portable vector alone, as any other store would.
            exact: Whether to compare every vector even in a large index.
            query_encoders: The names of the encoders to run on the query, or a preset's. By default all run.
        """
        [hits] = self.search_many(
            [checked_text(query, "The query")],
            k,
            filter,
            offset=offset,
            threshold=threshold,
            group_by=group_by,
            diversity=diversity,
            fetch_k=fetch_k,
            operators=operators,
            typos=typos,
            vector_only=vector_only,
            exact=exact,
            query_encoders=query_encoders,
        )
        return hits

    def search_many(
        self,
        queries: Iterable[str],
        k: int = 10,
        filter: Filter | None = None,
        *,
        operators: bool = False,
        typos: bool = True,
        vector_only: bool = False,
        query_encoders: Iterable[str] | None = None,
        **options: Any,
    ) -> list[list[Hit]]:
        """Return each query's hits. This is quicker than one `search` for each.

        Args:
            queries: The texts to search for.
            k: As for `search`.
            filter: As for `search`.
            operators: As for `search`.
            typos: As for `search`.
            vector_only: As for `search`.
            query_encoders: As for `search`.
            **options: The other options of `search`.
        """
        checked = SearchOptions(k, filter, **options)
        texts = list(checked_texts(queries, "queries"))
        reading = QueryOptions(operators, typos, vector_only, query_encoders)
        return pipeline.search_texts(self._store, texts, reading, checked)

    def search_by_vector(
        self, vector: ArrayLike, k: int = 10, filter: Filter | None = None, **options: Any
    ) -> list[Hit]:
        """Return the records whose portable vectors are nearest to a vector.

        Args:
            vector: One that `index.model` made.
            k: As for `search`.
            filter: As for `search`.
            **options: The other options of `search`, apart from those that concern a query's text.
        """
        return pipeline.search_vector(self._store, vector, SearchOptions(k, filter, **options))

    def explain(
        self,
        query: str,
        id: str,
        *,
        filter: Filter | None = None,
        operators: bool = False,
        typos: bool = True,
    ) -> Explanation:
        """Return the parts of the score that `search` gives a record.

        Args:
            query: The search's query.
            id: The record's id.
            filter: The search's filter, on which the keywords' weights and the feedback depend.
            operators: As for `search`.
            typos: As for `search`.

        Raises:
            InputError: No record with this id passes the filter.
        """
        query = checked_text(query, "The query")
        return explain(
            self._store, query, QueryOptions(operators, typos), checked_id(id), parse_filter(filter)
        )

    def topics(self, filter: Filter | None = None) -> list[Topic]:
        """Return the model's independent components, each named by the words of its records.

        Args:
            filter: As for `search`. Only the records that pass it lend their words.
        """
        with self._store.reader(parse_filter(filter)) as reader:
            return name_topics(reader)

    # Paraphrases

    def paraphrases(
        self,
        text: str,
        threshold: float | None = None,
        *,
        verify: bool = True,
        filter: Filter | None = None,
        group_by: GroupBy | None = None,
    ) -> list[Hit]:
        """Return the records that say the same as a text, best first, scored as by `model.similarity`.

        Args:
            text: The text to look up.
            threshold: The least score, above 0.5 and at most 1. By default it is the calibrated one; or
                else 0.58 with `verify`, and 0.77 without.
            verify: Whether to set boilerplate aside, and let the verifier judge each candidate. It reads
                English, and is downloaded at its first use. Without it, similarity alone decides.
            filter: As for `search`.
            group_by: As for `search`.
        """
        text = checked_text(text, "The text")
        return paraphrases(self._store, text, threshold, parse_filter(filter), group_by, verify=verify)

    def duplicates(
        self, threshold: float | None = None, *, verify: bool = True, filter: Filter | None = None
    ) -> list[list[str]]:
        """Return groups of ids, largest first. Each record was verified against the first of its group.

        Args:
            threshold: As for `paraphrases`.
            verify: As for `paraphrases`. Without it, every two records of a group reach the threshold.
            filter: As for `search`.
        """
        _, groups = duplicates(self._store, threshold, parse_filter(filter), "first", verify=verify)
        return [[member.id for member in group.members] for group in groups]

    def deduplicate(
        self,
        threshold: float | None = None,
        *,
        keep: Keep = "first",
        delete: bool = False,
        verify: bool = True,
        filter: Filter | None = None,
    ) -> Deduplication:
        """Return the records to keep, and each duplicate with the record that stands for it.

        Args:
            threshold: As for `paraphrases`.
            keep: Which of each group to keep: the "first" or "last" written, the "longest" or the "shortest".
            delete: Whether to delete the duplicates, all or none.
            verify: As for `paraphrases`.
            filter: As for `search`.

        Raises:
            InputError: `delete` is neither True nor False.
            StorageError: With `delete`, a record of a group changed during the call.
        """
        return deduplicate(self._store, threshold, parse_filter(filter), keep, verify=verify, delete=delete)

    def deduplicate_batch(
        self,
        texts: Iterable[str],
        ids: Ids = None,
        *,
        threshold: float | None = None,
        keep: Keep = "first",
        verify: bool = True,
        filter: Filter | None = None,
    ) -> Deduplication:
        """Return which of some new texts to keep, and which repeat a record or each other. It adds nothing.

        Args:
            texts: The new texts.
            ids: A different one for each text. They default to "0", "1" and so on. A record with an id that
                you give is left out, as adding the batch would replace it.
            threshold: As for `paraphrases`.
            keep: As for `deduplicate`, among new texts. A record always wins over a new text.
            verify: As for `paraphrases`.
            filter: As for `search`.
        """
        condition = parse_filter(filter)
        return deduplicate_batch(self._store, texts, ids, threshold, condition, keep, verify=verify)

    def check_pairs(
        self,
        pairs: Pairs,
        threshold: float | None = None,
        *,
        strict: bool = False,
        filter: Filter | None = None,
    ) -> list[Verdict]:
        """Return what `cince_index.check_pairs` would, with this index's model, threshold and boilerplate.

        Args:
            pairs: Each is (a text, another text).
            threshold: As for `paraphrases`.
            strict: Whether to judge as `duplicates` does, and not as `paraphrases`.
            filter: As for `search`. Only the records that pass it show what is boilerplate.
        """
        return checking.check_in_index(self._store, pairs, threshold, parse_filter(filter), strict=strict)

    @property
    def threshold(self) -> float:
        """Return the calibrated threshold, or else 0.77, which is the default for similarity alone."""
        with self._store.tables() as tables:
            return paraphrase_threshold(tables)

    def calibrate(
        self, pairs: Iterable[tuple[str, str, bool]], *, precision: float | None = None, verify: bool = True
    ) -> Calibration:
        """Set `threshold` from labelled pairs, and return it with its precision and recall.

        The index then refits only on request.

        Args:
            pairs: Each is (a text, another text, whether they mean the same).
            precision: Choose the lowest threshold with this precision. By default, that with the best F1.
            verify: Whether the threshold is for calls that verify.

        Raises:
            InputError: There are fewer than ten different pairs of either label, or no threshold separates
                them or has the precision.
        """
        return checking.calibrate(self._store, pairs, precision, verify=verify)

    # The model

    @property
    def model(self) -> CinceModel:
        """Return the index's model. The index then refits only on request, so that its vectors stay good."""
        refit.pin_model(self._store)
        return self._store.current_model()

    def refit(self) -> None:
        """Fit a new model on the stored records, and purge what was deleted.

        No record is encoded again, except once to bring an index from version 0.1.0 to the latest rules.
        """
        refit.refit_on_request(self._store)

    def set_weights(self, weights: Weights) -> None:
        """Change the search settings. The fingerprint and the cache stay, and so do the weights in a refit.

        The index then refits only on request.

        Args:
            weights: For example `dataclasses.replace(index.model.weights, feedback=0)`.
        """
        refit.set_weights(self._store, weights)

    def try_weights(
        self, queries: Iterable[str], trials: Iterable[Weights], k: int = 10, *, vector_only: bool = False
    ) -> Iterator[list[list[Hit]]]:
        """Yield what `search_many` would return under each of several weights, without changing the index.

        Args:
            queries: The texts to search for. They are encoded only once.
            trials: The weights to try.
            k: As for `search`.
            vector_only: As for `search`.
        """
        texts = list(checked_texts(queries, "queries"))
        reading = QueryOptions(vector_only=vector_only)
        return pipeline.search_with_each(self._store, texts, trials, reading, SearchOptions(k))

    # Copying and exporting

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a consistent copy, while other threads and processes go on.

        Args:
            path: The copy's folder. In the index's own, this only records where the encoders are now.
            overwrite: Whether to replace an index that is there.
        """
        export.save_copy(self._store, path, overwrite=overwrite)

    def export(self) -> Iterator[tuple[list[Record], Floats]]:
        """Yield batches of all records with their (n, dim) vectors, as they were at the first batch.

        The index then refits only on request.
        """
        return export.batches(self._store)

    def to_faiss(self) -> "tuple[faiss.Index, list[str]]":
        """Return a flat inner-product index, and the id of each of its rows. It counts as an `export`."""
        return export.to_faiss(self._store)
