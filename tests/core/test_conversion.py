"""Tests what can be told without torch. tests/extras/test_graphs.py compares with sentence-transformers."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

from cince_index import CinceModel, EncoderError, InputError, StorageError, TransformerEncoder
from cince_index.runtime import hub, loading
from cince_index.runtime.classifier import PairClassifier
from cince_index.runtime.graph import conversion
from cince_index.runtime.graph.conversion import centred_cosine, convert
from cince_index.runtime.model_files import ModelFiles
from cince_index.runtime.onnx_cache import is_intact
from cince_index.runtime.refusal import UnsupportedModelError
from cince_index.runtime.session import GRAPH, WEIGHTS, Recipe

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-embedding-30m-english"
MODERN_GRANITE = "ibm-granite/granite-embedding-small-english-r2"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(hub.model_folder(MINILM), tmp_path / "model")


@pytest.mark.parametrize("name", [MINILM, "intfloat/e5-small-v2", GRANITE, MODERN_GRANITE])
def test_int8_stays_close_to_float32(name, articles):
    texts = [*articles.values(), *(text.partition(".")[0] for text in articles.values())]
    rounded = TransformerEncoder(name, device="cpu")
    exact = TransformerEncoder(name, device="cpu", runtime="float32")
    assert (rounded.runtime, exact.runtime) == ("onnx int8", "onnx float32")
    assert centred_cosine(rounded.encode_documents(texts), exact.encode_documents(texts)) > 0.99


def test_the_weights_stay_out_of_the_graph_whose_file_can_t_pass_2_gb(tmp_path):
    convert(hub.model_folder(MINILM), tmp_path, Recipe("float32", "own", None))
    assert (tmp_path / GRAPH).stat().st_size < (tmp_path / WEIGHTS).stat().st_size / 100


def test_a_model_that_int8_can_t_hold_runs_in_float32(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(conversion, "_WANTED_COSINE", 0.99999)
    assert convert(folder, tmp_path, Recipe("int8", "own")).precision == "float32"


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("config.json", {"model_type": "t5"}, "architecture is t5"),
        ("config.json", {"is_decoder": True}, "is_decoder"),
        ("config.json", {"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ("config.json", {"hidden_act": "mish"}, "activation mish"),
        ("config.json", {"num_hidden_layers": 5}, "unknown weights, such as encoder.layer.5"),
        ("config.json", {"num_hidden_layers": 7}, "no weights named encoder.layer.6"),
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map"),
        ("1_Pooling/config.json", {"pooling_mode": "weightedmean"}, "pools by weightedmean"),
        ("1_Pooling/config.json", {"new_option": 3}, "new_option"),
        ("sentence_bert_config.json", {"transformer_task": "fill-mask"}, "transformer_task"),
        ("config_sentence_transformers.json", {"truncate_dim": 64}, "truncate_dim"),
        ("tokenizer_config.json", {"do_lower_case": False}, "do_lower_case"),
        ("tokenizer_config.json", {"split_special_tokens": True}, "split_special_tokens"),
    ],
)
def test_a_configuration_that_isn_t_understood_is_refused(folder, tmp_path, file, change, reason):
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | change))
    with pytest.raises(UnsupportedModelError, match=reason):
        convert(folder, tmp_path, Recipe("float32", "own"))


def test_only_the_files_that_sentence_transformers_reads_count(folder, tmp_path):
    safetensors.numpy.save_file({"unknown.weight": np.ones(3)}, folder / "model_old.safetensors")
    (folder / "sentence_bert_config.json").unlink()
    (folder / "sentence_distilbert_config.json").write_text('{"max_seq_length": 128}')
    assert convert(folder, tmp_path, Recipe("float32", "own")).window == 128


def test_a_module_of_another_package_is_refused_whatever_its_name(folder, tmp_path):
    modules = folder / "modules.json"
    modules.write_text(modules.read_text().replace("sentence_transformers.models.Norm", "own.Norm"))
    with pytest.raises(UnsupportedModelError, match=r"own\.Normalize"):
        convert(folder, tmp_path, Recipe("float32", "own"))


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_file_is_named_as_such(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:300])
    with pytest.raises(EncoderError, match="damaged"):
        TransformerEncoder(folder, device="cpu").encode_queries(["a cat"])


def test_processes_that_start_together_convert_once_and_import_no_torch(tmp_path):
    program = (
        "import sys, cince_index as c\n"
        "e = c.TransformerEncoder(sys.argv[1], device='cpu')\n"
        "print(e.runtime, e.encode_queries(['a cat']).sum(), 'torch' in sys.modules, 'onnx' in sys.modules)"
    )
    options = {"env": {**os.environ, "CINCE_CACHE": str(tmp_path)}, "text": True, "stdout": subprocess.PIPE}
    running = [subprocess.Popen([sys.executable, "-c", program, MINILM], **options) for _ in "abc"]
    outputs = sorted(process.communicate()[0].rsplit(maxsplit=1) for process in running)

    assert [has_converted for _, has_converted in outputs] == ["False", "False", "True"]
    [result] = {result for result, _ in outputs}
    assert result.startswith("onnx int8") and result.endswith("False")
    assert not list(tmp_path.rglob(".partial-*"))

    [weights] = tmp_path.rglob("weights.bin")
    assert is_intact(weights.parent)
    weights.write_bytes(weights.read_bytes()[:-100])
    assert not is_intact(weights.parent)  # So a damaged conversion is made again.


def test_a_cache_that_can_t_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CINCE_CACHE", str(tmp_path / "file"))
    monkeypatch.setattr(loading, "_runtimes", {})
    with pytest.raises(StorageError, match="Set CINCE_CACHE"):
        TransformerEncoder(MINILM, device="cpu").encode_queries(["a cat"])


def test_a_checkpoint_with_a_head_and_tensorflow_s_names_gives_the_same_vectors(folder):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    renamed = {f"bert.{name}".replace("Norm.weight", "Norm.gamma"): value for name, value in tensors.items()}
    safetensors.numpy.save_file(renamed | {"cls.predictions.bias": np.ones(3)}, folder / "model.safetensors")
    found, expected = (TransformerEncoder(name).encode_queries(["a cat"]) for name in (folder, MINILM))
    np.testing.assert_array_equal(found, expected)


def test_skimming_changes_only_texts_of_some_length(articles):
    texts = ["what is the price of a bike", articles["warranty"]]
    whole = TransformerEncoder(GRANITE, device="cpu", runtime="float32").encode_documents(texts)
    skimmed = TransformerEncoder(GRANITE, device="cpu", runtime="float32", skim_after=2)
    short, long = np.vecdot(skimmed.encode_documents(texts), whole)
    assert short > 0.99999
    assert 0.9 < long < 0.999


def test_a_saved_model_keeps_its_window_and_skimming(articles, tmp_path):
    texts = list(articles.values())
    model = CinceModel.passthrough(TransformerEncoder(MINILM, window=40, skim_after=2))
    model.save(tmp_path)
    np.testing.assert_array_equal(
        CinceModel.load(tmp_path).encode_documents(texts), model.encode_documents(texts)
    )
    with pytest.raises(EncoderError, match="differ in skim_after and window"):
        CinceModel.load(tmp_path, [TransformerEncoder(MINILM)])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (MINILM, {"window": 3}, "16 tokens or more"),
        (MINILM, {"skim_after": 6}, "from 1 to 5"),
        (MODERN_GRANITE, {"skim_after": 2}, "can't skim"),
    ],
)
def test_an_impossible_way_of_reading_is_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        TransformerEncoder(name, **options)


def test_a_cross_encoder_tells_an_answer_from_another_text():
    classifier = PairClassifier(ModelFiles("cross-encoder/ms-marco-MiniLM-L6-v2"))
    question = "How many people live in Berlin?"
    assert classifier.logits(question, "Berlin has 3.7 million inhabitants.") > 5
    assert classifier.logits(question, "Bees make honey.") < -5
    with pytest.raises(InputError, match="takes 512"):
        classifier.logits(question, "word " * 600)
