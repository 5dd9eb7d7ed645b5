"""Helpers for tests that change a project's files and sync them."""

from pathlib import Path

from cince_index import Index


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, "utf-8")


def new_index(sources, path=None, **options):
    return Index.from_files(sources, path, "keywords", **options)


def texts(index):
    return {record.id: record.text for record in index}


def counts(report):
    return report.written, report.unchanged, report.removed
