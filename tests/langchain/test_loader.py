from pathlib import Path

import pytest
from langchain_core.indexing import InMemoryRecordManager, index

from cince_index import CinceModel, Index, InputError, read_files
from langchain_cince import CinceEmbeddings, CinceLoader, CinceVectorStore

HANDBOOK = Path(__file__).parents[2] / "examples" / "handbook"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,The first row of the first table\n1,Its id is taken\n")
    (tmp_path / "b.csv").write_text("id,text\n1,The first row of the second table\n")
    (tmp_path / "c.md").write_text("# Brakes\n\nClean them with alcohol.\n")
    return tmp_path


def by_id(records):
    return sorted(records, key=lambda record: record.id)


@pytest.mark.parametrize("options", [{}, {"metadata": {"team": "a"}, "exclude": "a.*", "passage_size": 200}])
def test_files_give_the_records_that_an_index_would_store(folder, options):
    sources = [folder, HANDBOOK]
    with Index.from_files(sources, encoders="keywords", **options) as stored:
        assert by_id(read_files(sources, **options)) == by_id(stored)


async def test_the_loader_gives_documents_with_ids_each_time(folder):
    loader = CinceLoader(iter([folder / "c.md"]))
    [document] = loader.load()
    assert (document.id, document.metadata["source"]) == ("c.md#1", "c.md")
    assert document.page_content == "Brakes\n\nClean them with alcohol."
    assert await loader.aload() == [document]


def test_excluded_files_stay_out_of_every_load(folder):
    loader = CinceLoader(folder, exclude=iter(["*.csv"]))
    for _ in range(2):
        assert [document.id for document in loader.load()] == ["c.md#1"]


def test_an_unreadable_file_stops_the_loader_unless_it_may_be_skipped(folder):
    (folder / "broken.docx").write_text("This is no archive.")
    with pytest.raises(InputError, match=r"broken\.docx.*skip_unreadable"):
        CinceLoader(folder).load()
    notes = []
    assert len(CinceLoader(folder, skip_unreadable=True, on_note=notes.append).load()) == 4
    assert any("broken.docx" in note for note in notes)


def test_an_empty_folder_and_an_option_of_a_sync_are_refused(tmp_path):
    with pytest.raises(InputError, match="no text"):
        CinceLoader(tmp_path).load()
    with pytest.raises(InputError, match="`prune`"):
        CinceLoader(HANDBOOK, prune=True).load()


def test_langchain_s_indexing_follows_an_edit(folder):
    store = CinceVectorStore(CinceEmbeddings(CinceModel.fit(["some words"], "keywords")))
    options = {"cleanup": "incremental", "source_id_key": "source", "key_encoder": "sha256"}
    manager = InMemoryRecordManager("files")
    assert index(CinceLoader(folder), manager, store, **options)["num_added"] == 4
    (folder / "c.md").write_text("# Chains\n\nOil them.\n")
    counts = index(CinceLoader(folder), manager, store, **options)
    assert (counts["num_added"], counts["num_deleted"], counts["num_skipped"]) == (1, 1, 3)
