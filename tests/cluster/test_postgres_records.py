import asyncio
import datetime
import re
import runpy
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cluster.postgres_kit import Topics, hybrid_model, ids, index_kinds, notes, numbers
from langchain_core.documents import Document

from cince_index import Index, InputError, Record, StorageError
from cince_pgvector import PostgresIndex, indexes, rows

ROOT = Path(__file__).parents[2]
SQL_TEXT = "Robert'); DROP TABLE docs; -- \\N\t%s %(k)s {table} \\u0000 😀"


def test_records_come_back_as_an_index_gives_them(create, keyword_model):
    texts = [SQL_TEXT, "", "first", "second"]
    names = [SQL_TEXT, uuid.UUID(int=1), "twice", "twice"]
    odd = {"z": 1.0, "a": [True, 1e22, -0.0, 2**62], "on": datetime.date(2024, 5, 1), SQL_TEXT: SQL_TEXT}
    index = create(keyword_model)
    with Index.create(keyword_model) as local:
        added = local.add(texts, names, [odd, None, {}, {"n": None}])
        assert index.add(texts, names, [odd, None, {}, {"n": None}]) == added
        wanted = ["missing", *reversed(added)]
        assert repr(index.get(wanted)) == repr(local.get(wanted))
        assert list(index) == local.page()
    assert ids(index.get(added, {SQL_TEXT: {"$contains": "%(k)s"}})) == [SQL_TEXT]
    assert len(index) == 3
    assert index.add([]) == index.get([]) == []


def test_an_add_replaces_by_id_and_encodes_only_changed_texts(create):
    encoder = Topics()
    index = create(hybrid_model(encoder))
    index.add(["kiwi stays", "plum goes"], ["a", "b"])
    [before] = index.search("kiwi", 1)
    encoder.seen.clear()
    index.add(["kiwi stays", "pear comes"], ["a", "b"], [{"new": 1}, None])
    assert encoder.seen == ["pear comes"]
    assert list(index) == [Record("a", "kiwi stays", {"new": 1}), Record("b", "pear comes", {})]
    assert index.search("kiwi", 1)[0].score == before.score


def test_an_add_that_fails_in_a_later_batch_writes_nothing(create, keyword_model, sql, monkeypatch):
    monkeypatch.setattr(rows, "BATCH_SIZE", 2)
    index = create(keyword_model)
    index.add(["old"], ["0"])
    sql(f"ALTER TABLE {index._store.table.name} ADD CHECK (id <> '4')")
    with pytest.raises(StorageError, match="check constraint"):
        index.add(notes(5), numbers(5))
    assert list(index) == [Record("0", "old", {})]


def test_delete_takes_ids_a_filter_or_both_and_never_everything(create, keyword_model):
    index = create(keyword_model)
    index.add(notes(6), numbers(6), [{"n": n} for n in range(6)])
    for arguments in [{}, {"filter": {}}, {"ids": ["0"], "filter": {}}, {"ids": "012"}]:
        with pytest.raises(InputError):
            index.delete(**arguments)
    assert index.delete([]) == 0
    assert index.delete(["0", "missing"]) == 1
    assert index.delete(["1", "2"], {"n": {"$gt": 1}}) == 1
    assert index.delete(filter={"n": [4, 5]}) == 2
    assert ids(index) == ["1", "3"]


@pytest.mark.parametrize(("bad", "kind"), [("a\0b", "a NUL"), ("a\ud800", "a lone surrogate")])
def test_what_postgres_cannot_store_is_named_and_nothing_is_written(create, keyword_model, bad, kind):
    index = create(keyword_model)
    for text, id, metadata, part in [
        (bad, "a2", {}, "text"),
        ("fine", bad, {}, "id"),
        ("fine", "a2", {bad: 1}, "metadata"),
        ("fine", "a2", {"x": [{"y": bad}]}, "metadata"),
    ]:
        with pytest.raises(InputError, match=f"The {part} of record 'a.* holds {kind}"):
            index.add(["fine", text], ["first", id], [{}, metadata])
    for filter in [{"x": bad}, {bad: {"$exists": True}}, {"$id": bad}, {"$not": {"x": {"$eq": {bad: 1}}}}]:
        with pytest.raises(InputError, match=f"The filter on .* holds {kind}"):
            index.search("fine", filter=filter)
    for call in (index.get, index.delete):
        with pytest.raises(InputError, match=kind):
            call([bad])
    assert len(index) == 0
    index.add(["a b"], ["found"])
    assert ids(index.search(f"b {bad}")) == ["found"]  # A query's text never reaches the server.


def test_the_longest_id_fits_and_a_longer_one_is_refused(create, keyword_model):
    index = create(keyword_model)
    longest = "".join(uuid.uuid5(uuid.NAMESPACE_DNS, name).hex for name in numbers(90))[:2600]
    assert ids(index.get(index.add(["text"], [longest]))) == [longest]
    with pytest.raises(InputError, match="2,600 bytes"):
        index.add(["text"], [f"{longest}x"])


def test_writers_that_overlap_all_succeed_and_the_indexes_are_built_once_due(
    create, url, sql, schema, monkeypatch
):
    monkeypatch.setattr(indexes, "LEAST_ROWS", 100)
    model = hybrid_model()
    first = create(model)
    first.add(notes(99), numbers(99))
    assert index_kinds(sql, schema) == []
    with PostgresIndex.open(url, "docs", model=model, connections=2) as second:

        def work(at):
            index = [first, second][at % 2]
            order = (-1) ** (at // 2)
            index.add(notes(60, 10 * at)[::order], numbers(60, 10 * at)[::order])
            return index.search(f"topic{10 * at % 7} note{10 * at}", 1)[0].id

        with ThreadPoolExecutor(6) as threads:
            assert list(threads.map(work, range(12))) == [str(10 * at) for at in range(12)]
    assert len(first) == 170
    assert index_kinds(sql, schema) == ["gin", "gin", "hnsw"]


def test_the_retriever_gives_documents_and_drops_no_option(create, keyword_model):
    index = create(keyword_model)
    index.add(["red apple", "green apple"], ["r", "g"], [{"ripe": True}, {"ripe": False}])
    retriever = index.as_retriever(filter={"ripe": True})
    assert retriever.invoke("apple") == [Document("red apple", id="r", metadata={"ripe": True})]
    assert ids(retriever.invoke("apple", filter={"ripe": False})) == ["g"]
    assert ids(asyncio.run(retriever.ainvoke("apple", filter={"ripe": False}))) == ["g"]
    assert ids(retriever.invoke("apple", filter=None)) == ["r"]
    with pytest.raises(TypeError, match="fliter"):
        retriever.invoke("apple", fliter={})


def test_the_example_finds_a_document_by_meaning(url, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CINCE_POSTGRES_URL", url)
    texts = ["Bread rises because yeast gives off gas.", "The violin has four strings.", *notes(20)]
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    main = runpy.run_path(ROOT / "examples/pgvector_search.py")["main"]
    for query, expected in [("baking a loaf", texts[0]), ("musical instrument", texts[1])]:
        main(tmp_path / "texts.txt", query)
        assert expected in capsys.readouterr().out.splitlines()[0]
    with PostgresIndex.open(url, "example") as index:
        assert len(index) == len(texts)


def test_the_docs_print_what_their_comments_say(url, check_prints):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pgvector.md").read_text("utf-8"), re.DOTALL)
    need_no_files = [block for block in blocks if "CinceModel.load" not in block]
    check_prints("".join([f"url = {url!r}\n", *need_no_files]))
