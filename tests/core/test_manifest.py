"""A model's identity, and the search settings that live apart from it."""

import json
from dataclasses import asdict, dataclass, replace

import numpy as np
import pytest
import safetensors.numpy
from store.kit import Words, ids, notes, segment_files

from cince_index import CinceModel, EncoderError, Index, InputError, StorageError, Weights
from cince_index.model import manifest
from cince_index.store.cache.cache import Cache


def encoders():
    return [Words(), "keywords"]


@pytest.fixture(scope="module")
def model():
    return CinceModel.fit(notes(40), encoders(), 64)


def with_manifest(data, change):
    arrays = safetensors.numpy.load(data)
    contents = json.loads(arrays["manifest"].tobytes())
    change(contents)
    return safetensors.numpy.save(
        {**arrays, "manifest": np.frombuffer(json.dumps(contents).encode(), np.uint8)}
    )


@dataclass(frozen=True)
class LaterWeights(Weights):
    nearness: float = 0.25


def test_the_written_identity_holds_no_search_setting(model):
    def written_identity(model):
        return json.loads(safetensors.numpy.load(model.to_bytes())["manifest"].tobytes())["identity"]

    assert written_identity(model).keys() == {"encoders", "dim", "combiner", "sketch", "parent"}
    assert written_identity(model) == written_identity(model.with_weights(Weights((2,), 1, 1, 1)))


def test_the_general_fit_made_anew_would_get_its_released_fingerprint():
    general = CinceModel.general()
    assert CinceModel(general.encoders, general.fusion).fingerprint == general.fingerprint


def test_the_file_holds_every_field_of_a_fit(model):
    loaded = CinceModel.from_bytes(model.to_bytes(), encoders())
    np.testing.assert_equal(vars(loaded.fusion.combiner), vars(model.fusion.combiner))
    np.testing.assert_equal(asdict(loaded.fusion.sketch), asdict(model.fusion.sketch))


def test_other_texts_widths_or_encoders_give_other_fingerprints(model):
    others = [
        CinceModel.fit(notes(41), encoders(), 64),
        CinceModel.fit(notes(40), encoders(), 65),
        CinceModel.fit(notes(40), [Words(seed=1), "keywords"], 64),
    ]
    assert len({model.fingerprint, *(other.fingerprint for other in others)}) == 4


def test_a_new_search_setting_changes_no_saved_model(model, monkeypatch):
    data = model.to_bytes()
    general_fingerprint = CinceModel.general().fingerprint
    monkeypatch.setattr(manifest, "Weights", LaterWeights)
    loaded = CinceModel.from_bytes(data, encoders())
    assert (loaded.fingerprint, loaded.weights.nearness) == (model.fingerprint, 0.25)
    assert CinceModel.general().fingerprint == general_fingerprint


def test_a_later_release_s_search_setting_is_not_ignored(model):
    data = model.with_weights(LaterWeights((1.0,))).to_bytes()
    with pytest.raises(StorageError, match=r"search setting 'nearness'.*Upgrade"):
        CinceModel.from_bytes(data, encoders())


@pytest.mark.parametrize(
    "change",
    [
        lambda contents: contents["weights"].update(keywords=0.1),
        lambda contents: contents["identity"]["sketch"].update(mean_norm=9),
        lambda contents: contents.update(fingerprint="0" * 32),
        lambda contents: contents.update(format=1),
    ],
)
def test_a_changed_manifest_is_damage(model, change):
    with pytest.raises(StorageError, match="damaged"):
        CinceModel.from_bytes(with_manifest(model.to_bytes(), change), encoders())


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "1", None])
def test_a_bad_weight_is_refused(weight):
    for arguments in ([(weight,)], [(1,), weight]):
        with pytest.raises(InputError, match="finite number"):
            Weights(*arguments)


def test_new_weights_keep_the_fingerprint_and_the_cache_and_reach_every_reader(tmp_path, monkeypatch):
    index = Index.build(notes(1024), path=tmp_path, encoders=encoders())
    reader = Index.open(tmp_path, encoders())
    before = reader.search("note3 topic5")
    fingerprint = index.model.fingerprint
    files = {path: path.stat().st_mtime_ns for path in segment_files(tmp_path)}
    weights = replace(index.model.weights, keywords=0, feedback=0)
    monkeypatch.delattr(Cache, "_build")

    index.set_weights(weights)

    with Index.open(tmp_path, encoders()) as fresh:
        for one in (index, reader, fresh):
            assert (one.model.fingerprint, one.model.weights) == (fingerprint, weights)
            assert one.search("note3 topic5") == index.search("note3 topic5") != before
    assert files
    assert files == {path: path.stat().st_mtime_ns for path in segment_files(tmp_path)}


def test_a_reader_follows_a_copy_that_differs_only_in_its_weights(model, tmp_path):
    weights = replace(model.weights, feedback=0)
    reader = Index.create(model, tmp_path)
    tuned = Index.create(model.with_weights(weights))
    tuned.add(["only"], ["a"])
    tuned.save(tmp_path, overwrite=True)
    assert (reader.model.weights, ids(reader.search("only"))) == (weights, ["a"])


def test_opening_with_a_model_never_ignores_its_weights(model, tmp_path):
    tuned = model.with_weights(replace(model.weights, feedback=0))
    Index.create(model, tmp_path / "plain").close()
    Index.create(tuned, tmp_path / "tuned").close()
    with pytest.raises(EncoderError, match="other weights"):
        Index.open(tmp_path / "plain", model=tuned)
    for given in (model, tuned):
        with Index.open(tmp_path / "tuned", model=given) as index:
            assert index.model.weights == tuned.weights
