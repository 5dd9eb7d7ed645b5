import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cluster.postgres_kit import Topics, hybrid_model, ids, notes, numbers

from cince_index import CinceModel, InputError, Record
from cince_pgvector import PostgresIndex
from cince_ray.columns import with_vectors


def write_output(folder, model, *files):
    """Write what `python -m cince_ray --column body` would, with one file for each dict of columns."""
    model.save(folder)
    (folder / "job.json").write_text(json.dumps({"column": "body"}))
    (folder / "_SUCCESS").touch()
    (folder / "vectors").mkdir()
    for position, columns in enumerate(files):
        table = with_vectors(pa.table(columns), model.encode_documents(columns["body"]))
        pq.write_table(table, folder / f"vectors/{position}.parquet")
    return folder


def test_ray_s_output_is_searched_in_postgres(cluster, url, articles, tmp_path):
    columns = {"id": list(articles), "text": list(articles.values()), "rank": range(len(articles))}
    pq.write_table(pa.table(columns), tmp_path / "source.parquet")
    options = ["--encoders", "fast", "--workers", "1", "--address", cluster.address]
    command = [sys.executable, "-m", "cince_ray", tmp_path / "source.parquet", tmp_path / "encoded", *options]
    subprocess.run(command, check=True)
    with PostgresIndex.create(url, "docs", CinceModel.load(tmp_path / "encoded")) as index:
        assert index.add_parquet(tmp_path / "encoded") == len(articles)
    with PostgresIndex.open(url, "docs") as index:
        [hit] = index.search("the bike screeches when I slow down", 1)
    assert (hit.id, hit.metadata) == ("brakes-squeal", {"rank": list(articles).index("brakes-squeal")})


def test_parquet_is_loaded_with_each_file_s_columns_and_is_not_encoded_again(create, tmp_path):
    encoder = Topics()
    model = hybrid_model(encoder)
    first = {"id": [0, 1], "body": ["kiwi a", "plum b"], "year": [2020, None], "source_row": ["x", "y"]}
    second = {"id": [2], "body": ["pear c"], "tags": [["a"]], "source_row": ["mine"], "source_row_": ["z"]}
    folder = write_output(tmp_path, model, first, second)
    index = create(model)
    index.add(["replaced"], ["0"])
    encoder.seen.clear()
    assert index.add_parquet(folder) == 3
    assert not {*first["body"], *second["body"]} & set(encoder.seen)
    assert list(index) == [
        Record("0", "kiwi a", {"year": 2020}),
        Record("1", "plum b", {}),
        Record("2", "pear c", {"tags": ["a"], "source_row": "mine"}),
    ]
    added = create(model, "added")
    added.add(["kiwi a", "plum b", "pear c"], numbers(3))
    assert [hit.score for hit in index.search("plum")] == [hit.score for hit in added.search("plum")]
    assert index.add_parquet(folder.as_uri(), id=None, metadata=["id"]) == 3
    assert [hit.text for hit in index.search("plum", filter={"id": 2})] == ["pear c"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"id": ["a"], "body": ["x"]}, "Several rows have the id 'a'"),
        ({"id": ["b", "b"], "body": ["x", "y"]}, "Several rows have the id 'b'"),
        ({"id": ["b", None], "body": ["x", "y"]}, "'id' has nulls"),
        ({"name": ["b"], "body": ["x"]}, "no column 'id'"),
        ({"id": ["b"], "body": ["x\0"]}, "text of record 'b' holds a NUL"),
        ({"id": ["b"], "body": ["x"], "image": [b"x"]}, "record 'b': image holds"),
    ],
)
def test_a_bad_row_in_a_later_file_is_named_and_nothing_is_written(
    create, keyword_model, tmp_path, second, message
):
    index = create(keyword_model)
    with pytest.raises(InputError, match=message):
        index.add_parquet(write_output(tmp_path, keyword_model, {"id": ["a"], "body": ["x"]}, second))
    assert len(index) == 0


def test_a_folder_that_is_missing_unfinished_or_of_another_model_is_refused(create, keyword_model, tmp_path):
    index = create(keyword_model)
    with pytest.raises(InputError, match="can't be read"):
        index.add_parquet(tmp_path)
    for name, model in [("a", hybrid_model()), ("b", CinceModel.fit(notes(5), "keywords", 256))]:
        with pytest.raises(InputError, match="another model's vectors"):
            index.add_parquet(write_output(tmp_path / name, model, {"id": ["a"], "body": ["x"]}))
    (tmp_path / "b/_SUCCESS").unlink()
    with pytest.raises(InputError, match="unfinished"):
        index.add_parquet(tmp_path / "b")


@pytest.mark.parametrize("kind", ["vector", "halfvec"])
def test_the_released_example_s_table_is_copied_and_kept(create, sql, schema, kind):
    encoder = Topics()
    model = hybrid_model(encoder)
    collection = schema[:25]
    table = f"public.{collection}_{model.fingerprint}"
    records = [Record("a", "kiwi one", {"year": 2020}), Record("b", "plum two", {})]
    # This is what the example had langchain-postgres make. Its `copy_parquet` left the metadata null.
    sql(
        f"CREATE TABLE {table} (langchain_id text PRIMARY KEY, content text NOT NULL, "
        f"embedding {kind}({model.dim}) NOT NULL, langchain_metadata json)"
    )
    try:
        for record in records:
            vector = str(model.encode_documents([record.text])[0].tolist())
            metadata = json.dumps(record.metadata) if record.metadata else None
            sql(f"INSERT INTO {table} VALUES (%s, %s, %s, %s)", [record.id, record.text, vector, metadata])
        index = create(model)
        with pytest.raises(InputError, match="no published table"):
            index.add_example_table(collection)
        sql(f"COMMENT ON TABLE {table} IS '{model.fingerprint}'")
        encoder.seen.clear()
        assert index.add_example_table(collection) == 2
        assert encoder.seen == []
        assert list(index) == records
        assert ids(index.search("plum")) == ["b", "a"]
        assert sql(f"SELECT count(*) FROM {table}") == [(2,)]
    finally:
        sql(f"DROP TABLE {table}")
