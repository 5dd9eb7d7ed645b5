import json
import os
import shutil
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from cince_index import (
    CinceModel,
    EncoderError,
    EncoderSet,
    Index,
    InputError,
    StorageError,
    TransformerEncoder,
)
from cince_index import make_bundle as make_whole_bundle
from cince_index.runtime import hub

CINCE = Path(sys.executable).with_name("cince")
ARTICLES = Path(__file__).parents[2] / "examples/help-centre.jsonl"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
OLD = "a" * 40
NEW = "b" * 40
TEXTS = ["a cat", "a dog"]

make_bundle = partial(make_whole_bundle, verifier=False)  # The made-up caches here lack the verifier.


class Lengths:
    def encode_documents(self, texts):
        return [[len(text), 1] for text in texts]

    encode_queries = encode_documents


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """The hub's cache of "some/model", on a machine that is offline. Its main branch is at NEW."""
    folder = tmp_path / "hub/models--some--model"
    for commit in (OLD, NEW):
        shutil.copytree(hub.model_folder(MINILM), folder / "snapshots" / commit, copy_function=link)
    (folder / "refs").mkdir()
    (folder / "refs/main").write_text(NEW)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return folder


def link(source, target):
    Path(target).symlink_to(source)


@pytest.fixture
def bundle(tmp_path):
    return tmp_path / "bundle"


@pytest.fixture
def go_offline(bundle, repository, monkeypatch):
    """Leaves the bundle as the only source of models."""

    def go():
        shutil.rmtree(repository)
        monkeypatch.setenv("CINCE_BUNDLE", str(bundle))

    return go


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def cince(*arguments, **environment):
    command = [CINCE, *arguments]
    done = subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_moved_bundle_indexes_and_searches_without_a_network_a_cache_or_a_write(bundle, tmp_path):
    cince("bundle", bundle)
    moved = bundle.rename(tmp_path / "moved é")
    before = stamps(moved)
    caches = tmp_path / "caches"
    offline = {
        "CINCE_BUNDLE": str(moved),
        "CINCE_CACHE": str(caches / "cince"),
        "HF_HOME": str(caches / "hf"),
        "HF_HUB_CACHE": str(caches / "hf/hub"),
        "HF_HUB_OFFLINE": "1",
    }
    cince("index", tmp_path / "index", ARTICLES, **offline)
    query = ["search", tmp_path / "index", "is a broken frame covered?", "--json"]
    hits = cince(*query, **offline)
    assert json.loads(hits.splitlines()[0])["id"] == "warranty"
    assert hits == cince(*query)
    pair = ["check-pairs", "The bell is broken", "The bell doesn't work", "--json"]
    assert json.loads(cince(*pair, **offline))["same"]
    assert not caches.exists()
    assert stamps(moved) == before

    cince("bundle", tmp_path / "second", "--index", tmp_path / "index", **offline)
    assert {path.name for path in stamps(tmp_path / "second")} == {path.name for path in before}


def test_an_index_brings_its_own_revision_and_leaves_main_alone(bundle, go_offline, tmp_path):
    model = CinceModel.fit(TEXTS, [TransformerEncoder("some/model", revision=OLD)])
    Index.create(model, tmp_path / "index").close()
    make_bundle(bundle, "some/model")
    make_bundle(bundle, indexes=tmp_path / "index")
    go_offline()
    assert TransformerEncoder("some/model").identity["revision"] == NEW
    with Index.open(tmp_path / "index") as index:
        assert index.model.encoders.dense[0].identity["revision"] == OLD


def test_a_saved_model_is_served_by_another_revision_with_the_same_files(
    bundle, repository, go_offline, tmp_path
):
    model = CinceModel.fit(TEXTS, [TransformerEncoder("some/model", revision=OLD)])
    model.save(tmp_path / "saved")
    shutil.rmtree(repository / "snapshots" / OLD)
    make_bundle(bundle, indexes=[tmp_path / "saved"])
    go_offline()
    next(bundle.rglob("main")).write_text("c" * 40)  # A later run moves the branch.
    assert CinceModel.load(tmp_path / "saved").fingerprint == model.fingerprint


def test_a_tag_is_found_in_the_bundle(bundle, repository, go_offline):
    (repository / "refs/v1").write_text(OLD)
    make_bundle(bundle, TransformerEncoder("some/model", revision="v1"))
    go_offline()
    assert TransformerEncoder("some/model", revision="v1").identity["revision"] == OLD


def test_a_bundle_has_no_links_and_no_files_of_other_programs(bundle, repository):
    snapshot = repository / "snapshots" / NEW
    (snapshot / "tf_model.h5").touch()
    (snapshot / "pytorch_model.bin").touch()
    (snapshot / "private.json").touch(0o600)
    copy = make_bundle(bundle, "some/model")["some/model"]
    assert not [path for path in bundle.rglob("*") if path.is_symlink()]
    assert not [*copy.glob("*.h5"), *copy.glob("*.bin")]
    usual_mode = (bundle / "cince-bundle.txt").stat().st_mode
    assert stat.S_IMODE((copy / "private.json").stat().st_mode) == stat.S_IMODE(usual_mode)


def test_another_run_mends_damage_and_touches_nothing_else(bundle, repository):
    old = make_bundle(bundle, TransformerEncoder("some/model", revision=OLD))["some/model"]
    new = make_bundle(bundle, "some/model")["some/model"]
    (bundle / "notes.txt").write_text("mine")
    (new / "config.json").write_text("{")
    before = stamps(old)

    make_bundle(bundle, [TransformerEncoder("some/model", revision=OLD), "some/model"])
    assert hub.source_digest(new) == hub.source_digest(old)
    assert stamps(old) == before
    assert (bundle / "notes.txt").read_text() == "mine"


def test_a_full_disk_leaves_no_part_of_a_model(bundle, repository, monkeypatch):
    copyfile = shutil.copyfile

    def fail_on_weights(source, target):
        if source.suffix == ".safetensors":
            raise OSError("No space left on device")
        copyfile(source, target)

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="No space left"):
        patch.setattr(shutil, "copyfile", fail_on_weights)
        make_bundle(bundle, "some/model")
    assert [path for path in stamps(bundle / "hub") if path.suffix != ".lock"] == []
    assert (make_bundle(bundle, "some/model")["some/model"] / "model.safetensors").is_file()


def test_the_variable_may_be_set_before_the_bundle_is_made(bundle, repository, monkeypatch):
    monkeypatch.setenv("CINCE_BUNDLE", str(bundle))
    with pytest.raises(EncoderError, match=r"CINCE_BUNDLE names .* no folder"):
        TransformerEncoder("some/model")
    first = make_bundle(bundle, "some/model")
    assert hub.model_folder("some/model") == first["some/model"]
    assert make_bundle(bundle, "some/model") == first


def test_a_missing_model_names_the_cure(bundle, go_offline):
    make_bundle(bundle, "keywords")
    go_offline()
    with pytest.raises(EncoderError, match=r"lacks it: .* `cince bundle FOLDER .*`--encoders some/model`"):
        EncoderSet.load("some/model")


def test_a_folder_is_copied_whole_even_if_the_bundle_lies_in_it(tmp_path):
    folder = shutil.copytree(hub.model_folder(MINILM), tmp_path / "tuned", copy_function=link)
    (folder / ".git").mkdir()
    (folder / ".git/config").touch()
    expected = EncoderSet.load([folder]).encode_views(TEXTS, "query")
    copy = make_bundle(folder / "bundle", folder)[str(folder)]
    assert {path.name for path in folder.iterdir()} - {path.name for path in copy.iterdir()} == {
        ".git",
        "bundle",
    }
    np.testing.assert_array_equal(EncoderSet.load([copy]).encode_views(TEXTS, "query"), expected)


def test_a_saved_model_finds_the_copy_of_a_folder_that_is_gone(bundle, tmp_path, monkeypatch):
    folder = shutil.copytree(hub.model_folder(MINILM), tmp_path / "tuned", copy_function=link)
    model = CinceModel.fit(TEXTS, [folder])
    model.save(tmp_path / "saved")
    expected = model.encode_queries(TEXTS)
    make_bundle(bundle, indexes=[tmp_path / "saved"])
    shutil.rmtree(folder)
    for place in ("here", "there"):
        bundle = bundle.rename(tmp_path / place)
        monkeypatch.setenv("CINCE_BUNDLE", str(bundle))
        loaded = CinceModel.load(tmp_path / "saved")
        np.testing.assert_array_equal(loaded.encode_queries(TEXTS), expected)
        loaded.save(tmp_path / "saved")


def test_a_folder_that_has_changed_since_the_fit_is_refused(bundle, tmp_path):
    folder = shutil.copytree(hub.model_folder(MINILM), tmp_path / "tuned")
    CinceModel.fit(TEXTS, [folder]).save(tmp_path / "saved")
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 100}')
    with pytest.raises(EncoderError, match="differ in their files"):
        make_bundle(bundle, indexes=[tmp_path / "saved"])


def test_what_can_t_be_bundled_is_refused_before_anything_is_written(bundle, repository, tmp_path):
    CinceModel.fit(TEXTS, [Lengths()]).save(tmp_path / "saved")
    with pytest.raises(InputError, match="fitted with a Lengths"):
        make_bundle(bundle, "some/model", indexes=[tmp_path / "saved"])
    with pytest.raises(InputError, match="A Lengths can't be bundled"):
        make_bundle(bundle, ["some/model", Lengths()])
    with pytest.raises(EncoderError, match="other/model"):
        make_bundle(bundle, ["some/model", "other/model"])
    with pytest.raises(StorageError, match="neither an index nor a saved model"):
        make_bundle(bundle, indexes=[tmp_path / "missing"])
    assert not bundle.exists()


def test_a_folder_with_other_things_is_never_made_a_bundle(tmp_path):
    (tmp_path / "onnx").mkdir()
    with pytest.raises(StorageError, match="is not a bundle"):
        make_bundle(tmp_path, "fast")
    assert list(tmp_path.iterdir()) == [tmp_path / "onnx"]
