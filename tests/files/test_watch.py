import signal
import subprocess
import sys

from files.project import texts, write

from cince_index import Index

COMMAND = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
from cince_index.cli.app import main
main()
"""


def test_watching_keeps_an_index_current_and_outlives_a_missing_source(tmp_path, monkeypatch):
    def wait_for(words):
        assert any(words in line for line in watcher.stderr)

    monkeypatch.chdir(tmp_path)
    write("docs/a.txt", "Cats")
    program = [sys.executable, "-c", COMMAND]
    arguments = ["index", "index", "docs", "--encoders", "keywords", "--watch", "--prune"]
    with subprocess.Popen([*program, *arguments], stderr=subprocess.PIPE, text=True) as watcher:
        try:
            wait_for("Watching")
            write("docs/new/b.txt", "Dogs")
            wait_for("holds 2 records")
            (tmp_path / "docs").rename("away")
            wait_for("no file or folder docs")
            (tmp_path / "away/a.txt").unlink()
            (tmp_path / "away").rename("docs")
            wait_for("1 removed")
        finally:
            watcher.send_signal(signal.SIGINT)
    assert watcher.returncode == 0
    with Index.open("index") as index:
        assert texts(index) == {"new/b.txt#1": "Dogs"}
