import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from cince_index import CinceModel, Index
from cince_index.cli import ingest
from cince_index.encoders.protocol import SpecEncoder
from cince_index.encoders.trained import MANIFEST
from cince_index.encoders.trained.folder import load_trained
from cince_index.errors import EncoderError, InputError, StorageError
from cince_index.training import load_cosal, train_cosal, train_word_trigram
from cince_index.training.output import output_folder


@pytest.fixture
def folder(word_trigram, tmp_path):
    return shutil.copytree(word_trigram, tmp_path / "encoder")


def test_a_folder_is_the_same_encoder_wherever_it_lies(word_trigram, folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    original, copy = load_trained(word_trigram), pickle.loads(pickle.dumps(load_trained("encoder")))
    assert isinstance(copy, SpecEncoder)
    assert (copy.spec, copy.identity) == (str(folder.resolve()), original.identity)
    np.testing.assert_array_equal(copy.encode_queries(["a car"]), original.encode_documents(["a car"]))


@pytest.mark.parametrize("change", [{"format": 2}, {"kind": "not yet invented"}])
def test_a_newer_folder_is_refused(folder, change):
    (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | change))
    with pytest.raises(EncoderError, match="newer"):
        load_trained(folder)


@pytest.mark.parametrize("name", [MANIFEST, "tokens.json", "arrays.npz"])
def test_a_damaged_folder_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-5])
    with pytest.raises(EncoderError, match="damaged"):
        load_trained(folder)


def test_another_kind_is_not_opened_as_cosal(word_trigram):
    with pytest.raises(EncoderError, match="holds a word-trigram"):
        load_cosal(word_trigram)


def test_an_encoder_is_replaced_only_when_asked(folder, pairs):
    before = load_trained(folder).identity
    with pytest.raises(InputError, match="--overwrite"):
        train_word_trigram(pairs, folder)
    assert load_trained(folder).identity == before
    train_word_trigram(pairs, folder, overwrite=True)
    assert load_trained(folder).identity != before
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("target", [".", "thesis.txt"])
def test_what_is_no_encoder_is_never_replaced(tmp_path, pairs, target):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="not an encoder's folder"):
        train_word_trigram(pairs, tmp_path / target, overwrite=True)
    assert (tmp_path / "thesis.txt").read_text() == "mine"


def test_the_old_encoder_survives_a_failure_at_the_last_moment(folder, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    before = load_trained(folder).identity
    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(StorageError, match="disk full"), output_folder(folder, overwrite=True) as draft:
        (draft / MANIFEST).write_text("{}")
    assert load_trained(folder).identity == before
    assert list(folder.parent.iterdir()) == [folder]


def test_trained_folders_serve_as_encoders_of_a_saved_model(folder, pairs, tmp_path):
    texts = [text for pair in pairs for text in pair]
    (tmp_path / "v.txt").write_text("car 1.0 0.1\nbig 0.1 1.0\nkid -0.5 1.0\n")
    cosal = train_cosal(texts, tmp_path / "cosal", vectors=tmp_path / "v.txt")
    model = CinceModel.fit(texts, encoders=[folder, str(cosal)])
    model.save(tmp_path / "model")
    reloaded = CinceModel.load(tmp_path / "model")
    np.testing.assert_array_equal(reloaded.encode_queries(texts), model.encode_queries(texts))

    train_word_trigram(pairs, folder, overwrite=True)
    with pytest.raises(EncoderError, match="encoder"):
        CinceModel.load(tmp_path / "model").encode_queries(texts)


def test_each_cure_that_is_named_for_a_moved_folder_works(folder, tmp_path):
    (tmp_path / "notes.txt").write_text("a big car")
    for name in ("shell", "python"):
        with Index.build(["a doctor"], path=tmp_path / name, encoders=[folder, "keywords"]) as index:
            index.model.save(tmp_path / "model")
            fingerprint = index.model.fingerprint
    moved = [str(folder.rename(tmp_path / "moved")), "keywords"]
    for load, name in ((Index.open, "shell"), (CinceModel.load, "model")):
        with pytest.raises(EncoderError, match=r"is gone.*--encoders NEW_FOLDER,keywords.*`save`"):
            load(tmp_path / name)

    CinceModel.load(tmp_path / "model", moved).save(tmp_path / "model")
    assert CinceModel.load(tmp_path / "model").fingerprint == fingerprint
    with Index.open(tmp_path / "python", moved) as index:
        index.save(tmp_path / "copy")
        index.save(tmp_path / "python")
    for name in ("python", "copy"):
        with Index.open(tmp_path / name) as index:
            assert (index.model.fingerprint, index.search("physician")[0].id) == (fingerprint, "0")
    with Index.open(tmp_path / "shell", moved) as index:
        index.to_faiss()  # No refit from here on, which would record the place too.
    ingest.index(tmp_path / "shell", [tmp_path / "notes.txt"], encoders=[",".join(moved)])
    with Index.open(tmp_path / "shell") as index:
        assert (index.model.fingerprint, len(index)) == (fingerprint, 2)
