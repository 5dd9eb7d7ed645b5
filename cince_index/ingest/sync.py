"""Runs a sync: it makes the plan, and takes the changes through an index's transactions."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice

from cince_index.files import PathLike
from cince_index.ingest import format_1
from cince_index.ingest.catalogue import Catalogue
from cince_index.ingest.changes import Changes
from cince_index.ingest.format_1_moves import follow_format_1_moves
from cince_index.ingest.likeness import inherit_options
from cince_index.ingest.options import SyncOptions
from cince_index.ingest.ownership import Ownership
from cince_index.ingest.plan import Plan
from cince_index.ingest.records import Draft
from cince_index.ingest.report import Reporter, SyncReport
from cince_index.ingest.sources import Paths, Sources
from cince_index.store import writes
from cince_index.store.build import finish_build
from cince_index.store.store import Store, already_there

_RECORDS_PER_WRITE = 8192


def sync(store: Store, paths: Paths, options: SyncOptions, reporter: Reporter) -> None:
    """Bring an open index up to date. This also finishes a first run that was interrupted."""
    with _turn(store, options):
        sources = Sources(paths, store.database.folder, options, reporter)
        catalogue, plan = _plan(store, sources, options, reporter)
        changes = Changes(catalogue, plan, options, reporter)
        report = reporter.report
        if options.dry_run:
            _count(store, changes, changes.drafts(store), report)
        else:
            _save_catalogue(store, catalogue)
            _apply(store, changes, changes.drafts(store), report)
    if not (report.files or report.failed or report.missing or options.prune):
        raise sources.no_text_error()


def first_sync(
    new_store: Callable[[], Store],
    folder: PathLike | None,
    paths: Paths,
    options: SyncOptions,
    reporter: Reporter,
) -> Store:
    """Fill a new index. Nothing is created until there is something to put in it."""
    sources = Sources(paths, folder, options, reporter)
    changes = first_changes(sources, folder, options, reporter)
    drafts = changes.drafts(None)
    first = next(drafts, None)
    if first is None:
        raise sources.no_text_error()
    store = new_store()
    with store.closing_on_error(), _turn(store, options):
        if store.size():  # Another process has had its turn first.
            raise already_there(folder)
        finish = _count if options.dry_run else _apply
        finish(store, changes, chain([first], drafts), reporter.report)
    return store


def first_changes(
    sources: Sources, folder: PathLike | None, options: SyncOptions, reporter: Reporter
) -> Changes:
    """Return the changes that fill an empty index."""
    catalogue = Catalogue(None)
    plan = Plan(catalogue, sources, _real(folder), options, reporter)
    return Changes(catalogue, plan, options, reporter)


def _turn(store: Store, options: SyncOptions) -> AbstractContextManager[None]:
    return nullcontext() if options.dry_run else store.only_sync()


def _plan(store: Store, sources: Sources, options: SyncOptions, reporter: Reporter) -> tuple[Catalogue, Plan]:
    index_folder = _real(store.database.folder)
    with store.tables() as tables:
        catalogue = Catalogue(tables)
        if format_1.has_unlisted_files(tables):
            format_1.list_files(tables, catalogue)
        follow_format_1_moves(tables, catalogue, sources, index_folder, reporter)
    plan = Plan(catalogue, sources, index_folder, options, reporter)
    if new_files := [file for file in plan.to_read if file.number not in catalogue.files]:
        with store.tables() as tables:
            inherit_options(new_files, catalogue.files.values(), Ownership(catalogue), tables)
    return catalogue, plan


def _save_catalogue(store: Store, catalogue: Catalogue) -> None:
    """Note where the files are now, also those that will turn out to be unreadable."""
    with store.tables() as tables:
        has_unlisted_files = format_1.has_unlisted_files(tables)
    unsaved = catalogue.unsaved(catalogue.files.values())
    if unsaved or has_unlisted_files:
        with store.writing() as tables:
            catalogue.save(tables, unsaved)
            tables.set(unlisted_files=None)


def _apply(store: Store, changes: Changes, drafts: Iterator[Draft], report: SyncReport) -> None:
    with store.tables() as tables:
        is_unfinished = tables.setting("unfinished")
    if is_unfinished:
        finish_build(store, drafts, changes.upsert)
    for batch in chain(batches(drafts), batches(changes.waiting_drafts())):
        writes.add(store, batch, upsert=changes.upsert)
    # Deleting comes last, so that a text which has only moved keeps its vectors.
    if changes.needs_finishing:
        with store.writing() as tables:
            report.removed = changes.finish(tables)
    changes.note_taken_ids()


def _count(store: Store, changes: Changes, drafts: Iterator[Draft], report: SyncReport) -> None:
    for batch in chain(batches(drafts), batches(changes.waiting_drafts())):
        with store.tables() as tables:
            changes.compare(tables, batch)
    with store.tables() as tables:
        report.removed = len(changes.stale_rows(tables))
    changes.note_taken_ids()


def batches(drafts: Iterator[Draft]) -> Iterator[list[Draft]]:
    while batch := list(islice(drafts, _RECORDS_PER_WRITE)):
        yield batch


def _real(folder: PathLike | None) -> str:
    return "" if folder is None else os.path.realpath(folder)
