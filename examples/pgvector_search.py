"""Puts documents into PostgreSQL, and searches them by meaning and keywords. See docs/pgvector.md.

python examples/pgvector_search.py TEXTS QUERY

TEXTS has one document a line. The first run fits a model and loads them. A later run only searches.
CINCE_POSTGRES_URL is the database, as postgresql://USER:PASSWORD@HOST/NAME.
"""

import os
import sys
from pathlib import Path

from cince_index import CinceModel
from cince_pgvector import PostgresIndex

NAME = "example"


def main(file: str, query: str) -> None:
    url = os.environ["CINCE_POSTGRES_URL"]
    texts = [line for line in Path(file).read_text("utf-8-sig").splitlines() if line.strip()]
    if PostgresIndex.exists(url, NAME):
        index = PostgresIndex.open(url, NAME)
    else:
        index = PostgresIndex.create(url, NAME, CinceModel.fit(texts))
    with index:
        if index.count() == 0:
            index.add(texts)
        for hit in index.search(query, k=3):
            print(f"{hit.score:.3f} {hit.text!r}")


if __name__ == "__main__":
    if len(sys.argv) != 3 or "CINCE_POSTGRES_URL" not in os.environ:
        sys.exit(__doc__)
    main(*sys.argv[1:])
