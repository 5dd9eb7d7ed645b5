"""Index a few files with the installed release's command, for every later release to sync.

    python tests/released/make_files_index.py tests/released/VERSION

It works in `PROJECT`, whose path the records of format 1 hold. Never make an existing fixture again.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from cince_index import Index

PROJECT = Path("/srv/handbook")
FILES = {
    "docs/pets.md": "# Cats\n\nThey purr when they are content.\n\n# Dogs\n\nThey bark at the door.",
    "docs/sub/faq.csv": "id,text,loss\nfood,Cats eat fish,—\nsleep,Cats sleep by day,—\nplay,Dogs fetch,3\n",
    "docs/sub/plain.csv": "text\nHens lay eggs\n",
    "questions.txt": "Why do cats purr?\nHow do dogs bark?",
}
# As LangChain's loaders of CSV and text files write them.
LOADED = {
    "row-0": {"source": str(PROJECT / "docs/sub/faq.csv"), "row": 0},
    "page-1": {"source": str(PROJECT / "docs/pets.md"), "line": 1},
}


def write_files(project):
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, "utf-8")


if __name__ == "__main__":
    PROJECT.mkdir()
    write_files(PROJECT)
    command = [
        sys.executable,
        "-c",
        "from cince_index.cli.app import main; main()",
        "index",
        PROJECT / "index",
    ]
    subprocess.run([*command, PROJECT / "docs", "--encoders", "keywords", "--dim", "64"], check=True)
    subprocess.run([*command, PROJECT / "questions.txt", "--lines"], check=True)
    with Index.open(PROJECT / "index") as index:
        index.add(["Loaded", "Also loaded"], list(LOADED), list(LOADED.values()))
        for record in index.get([f"{PROJECT}/docs/pets.md#2", "food"]):
            index.add([record.text], [record.id], [record.metadata | {"tag": "kept"}])
    (Path(sys.argv[1]) / "files-index").mkdir()
    shutil.copy(PROJECT / "index/index.sqlite", Path(sys.argv[1]) / "files-index")
    shutil.rmtree(PROJECT)
