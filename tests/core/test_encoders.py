import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import threading
import time
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import BoW, Dense, Pooling, Router, Transformer

from cince_index import CinceModel, EncoderError, EncoderSet, TransformerEncoder
from cince_index.encoders import transformer
from cince_index.encoders.specs import PRESETS, Spec
from cince_index.encoders.writing_systems import knows_only_latin
from cince_index.parallel import Lock, usable_cores
from cince_index.runtime import convert, hub
from cince_index.runtime.onnx_cache import read_verdict
from cince_index.runtime.torch_runtime import plain_tokenizer
from cince_index.runtime.windows import encode_windows

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"


@pytest.fixture(scope="module")
def stock_e5():
    return SentenceTransformer(str(hub.model_folder(E5)), device="cpu")


def tiny_model(folder, precision="float32", **settings):
    """A real model folder with random weights, quick to convert."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    model = transformers.BertModel(transformers.BertConfig(**sizes, **settings))
    model.to(getattr(torch, precision)).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(hub.model_folder(MINILM)).save_pretrained(folder)
    return folder


def test_e5_gets_the_prompts_that_its_config_lacks(stock_e5, articles):
    texts = list(articles.values())[:4]
    for source in (E5, TransformerEncoder(E5, runtime="torch")):
        encoders = EncoderSet.load([source], device="cpu")
        for role, prompt, other in [("query", "query: ", "passage: "), ("document", "passage: ", "query: ")]:
            found = encoders.encode(texts, role).views
            right, wrong = ((found * stock_e5.encode(texts, prompt=p)).sum(axis=1) for p in (prompt, other))
            assert right.min() > (0.99 if source == E5 else 0.99999)
            assert (right > wrong).all()


def test_a_sentence_transformer_object_and_a_renamed_copy_get_the_prompts_too(stock_e5, tmp_path):
    found = EncoderSet.load([stock_e5]).encode(["tides"], "query").views
    np.testing.assert_allclose(found, stock_e5.encode(["query: tides"]), atol=1e-5)

    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n\n# E5-small-v2\n")
    assert hub.folder_prompts(str(tmp_path), tmp_path) == ("query: ", "passage: ")


def test_only_a_model_with_a_latin_vocabulary_is_kept_from_other_scripts(stock_e5):
    multilingual = hf_hub_download(PRESETS["multilingual"][1], "tokenizer.json")
    assert not knows_only_latin(Path(multilingual).read_bytes())
    for source in (MINILM, stock_e5):
        views = EncoderSet.load([source, "keywords"]).encode(["Москва", "Moscow (Москва)"], "query").views
        assert views.any(axis=1).tolist() == [False, True]
    assert EncoderSet.load([MINILM]).encode(["Москва"], "query").views.any()


def test_a_vector_does_not_depend_on_its_batch(articles):
    encoder, texts = TransformerEncoder(MINILM, device="cpu"), list(articles.values())
    assert encoder.runtime == "onnx int8"
    alone = np.concatenate([encoder.encode_documents([text]) for text in texts])
    np.testing.assert_array_equal(encoder.encode_documents(texts), alone)


@pytest.mark.parametrize(
    "text", ["Antidisestablishmentarianism, 3.14! " * 90, "東京タワー" * 150, "x" * 90 + " y" * 200]
)
def test_windows_cover_a_long_text_and_each_fits(stock_e5, text):
    tokenizer, seen = plain_tokenizer(stock_e5), []

    def encode(pieces):
        seen.extend(pieces)
        return np.ones((len(seen), 2))

    assert encode_windows(["short", text], tokenizer, 64, "query: ", encode).shape == (2, 2)
    assert "".join(seen[1:]).replace(" ", "") == text.replace(" ", "")
    assert max(len(tokenizer.encode(f"query: {piece}")) for piece in seen) <= 64


def test_the_end_of_a_long_text_moves_its_vector(articles):
    encoder, opening = TransformerEncoder(MINILM), articles["warranty"] * 12
    volcano, violin = encoder.encode_documents(
        [opening + end * 25 for end in (" Lava flows.", " Violins play.")]
    )
    query = encoder.encode_queries(["volcanic eruption"])[0]
    assert volcano @ query > violin @ query + 0.05


def test_processes_that_start_together_convert_once_and_then_need_no_torch(tmp_path):
    program = (
        "import sys, cince_index as c\n"
        "e = c.TransformerEncoder(sys.argv[1], device='cpu')\n"
        "print(e.runtime, e.encode_queries(['a cat']).sum(), 'torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, tiny_model(tmp_path / "tiny")]
    options = {"env": {**os.environ, "CINCE_CACHE": str(tmp_path / "cache")}, "text": True}
    running = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) for _ in "abc"
    ]
    outputs = {process.communicate()[0] for process in running}

    assert len(outputs) == 1
    assert outputs.pop().split()[::3] == ["onnx", "False"]
    [graph] = (tmp_path / "cache").rglob("model.onnx")
    assert not list((tmp_path / "cache").rglob(".partial-*"))

    assert read_verdict(graph.parent)
    graph.write_bytes(graph.read_bytes()[:-100])
    assert read_verdict(graph.parent) is None  # So a damaged conversion is made again.


def test_a_model_whose_conversion_gives_other_vectors_runs_in_torch(tmp_path, monkeypatch):
    # A causal model needs the attention mask that the export leaves out.
    folder = tiny_model(tmp_path / "causal", is_decoder=True, initializer_range=0.5)
    monkeypatch.setenv("CINCE_CACHE", str(tmp_path / "cache"))
    encoder = TransformerEncoder(folder, device="cpu")

    assert encoder.runtime.startswith("torch float32 on cpu (converted vectors differ")
    expected = SentenceTransformer(str(folder), device="cpu").encode(["a cat sat"], normalize_embeddings=True)
    np.testing.assert_allclose(encoder.encode_documents(["a cat sat"]), expected, atol=1e-5)


def verdict_on(folder):
    convert.main(folder, folder / "converted", "int8", "own")
    return json.loads((folder / "converted/verdict.json").read_text())


def test_an_export_that_is_only_slightly_wrong_is_refused(tmp_path):
    # With small weights, the causal mask that the export leaves out matters less than int8's rounding may.
    refusal = verdict_on(tiny_model(tmp_path, is_decoder=True, initializer_range=0.05))["refusal"]
    cosine, centred = map(float, re.findall(r"\d\.\d+", refusal))
    assert cosine > 0.96 and centred > 0.9


@pytest.mark.parametrize("precision", ["float16", "bfloat16"])
def test_a_model_saved_in_half_precision_is_converted_too(tmp_path, precision):
    assert "refusal" not in verdict_on(tiny_model(tmp_path, precision))


def test_files_that_change_before_an_encoder_s_first_use_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CINCE_CACHE", str(tmp_path / "cache"))
    pickled = pickle.dumps(TransformerEncoder(tiny_model(tmp_path / "tiny", initializer_range=0.1)))
    tiny_model(tmp_path / "tiny", initializer_range=0.2)
    with pytest.raises(EncoderError, match="have changed"):
        pickle.loads(pickled).encode_queries(["a cat"])
    assert not list(tmp_path.rglob("model.onnx"))

    shutil.rmtree(tmp_path / "tiny")
    with pytest.raises(EncoderError, match="doesn't exist on this machine"):
        pickle.loads(pickled).encode_queries(["a cat"])


def test_a_model_that_can_t_be_checked_or_cut_is_refused_with_the_cure(tmp_path):
    heads = Router.for_query_document([Dense(32, 8)], [Dense(32, 8)])
    body = Transformer(str(tiny_model(tmp_path / "body")))
    routed = SentenceTransformer(modules=[body, Pooling(32), heads], device="cpu")
    routed.save(str(tmp_path / "routed"), create_model_card=False)
    with pytest.raises(EncoderError, match="pass it as a SentenceTransformer"):
        EncoderSet.load([tmp_path / "routed"])
    found = EncoderSet.load([routed]).encode(["a cat"], "query").views
    np.testing.assert_allclose(found, routed.encode_query(["a cat"], normalize_embeddings=True), atol=1e-5)

    with pytest.raises(EncoderError, match="Wrap the model"):
        EncoderSet.load([SentenceTransformer(modules=[BoW(["a", "cat"])], device="cpu")])


@pytest.mark.parametrize(
    ("modules", "weights"),
    [
        ({"0_StaticEmbedding": "StaticEmbedding"}, ["0_StaticEmbedding/model.safetensors"]),
        ({"": "Transformer", "2_Dense": "Dense"}, ["2_Dense/pytorch_model.bin", "model.safetensors"]),
        ({"": "Transformer", "1_Pooling": "Pooling"}, ["pytorch_model.bin"]),
    ],
)
def test_every_module_s_weights_are_fetched_and_only_once(tmp_path, monkeypatch, modules, weights):
    requests = []

    def snapshot_download(name, allow_patterns, local_files_only=False, **_):
        if not local_files_only:
            requests.append(allow_patterns)
            listed = [{"path": path, "type": f"models.{kind}"} for path, kind in modules.items()]
            (tmp_path / "modules.json").write_text(json.dumps(listed))
            for file in weights:
                if any(fnmatch(file, pattern) for pattern in allow_patterns):
                    (tmp_path / file).parent.mkdir(exist_ok=True)
                    (tmp_path / file).touch()
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    folder = hub.model_folder("some/model")
    assert [file for file in weights if not (folder / file).exists()] == []
    requests.clear()
    assert (hub.model_folder("some/model"), requests) == (folder, [])


def test_documents_go_to_a_gpu_and_queries_stay_unless_a_device_is_chosen(monkeypatch):
    monkeypatch.setattr(transformer, "fastest_device", lambda: "cuda")
    monkeypatch.setattr(transformer, "shared_runtime", lambda _, device, __: SimpleNamespace(name=device))
    assert TransformerEncoder(MINILM).runtime == "cuda; queries: cpu"
    assert TransformerEncoder(MINILM, device="mps").runtime == "mps"


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(EncoderError, match="cuda:99"):
        CinceModel.fit(["a text"], "fast", device="cuda:99")


def test_a_model_is_known_by_its_files_wherever_they_lie(tmp_path):
    source = hub.model_folder(MINILM)
    copy = shutil.copytree(source, tmp_path / "copy")
    (copy / "notes.txt").write_text("mine")
    assert hub.source_digest(copy) == hub.source_digest(source)

    pooling = copy / "1_Pooling" / "config.json"
    pooling.write_text(json.dumps({**json.loads(pooling.read_text()), "pooling_mode_cls_token": True}))
    assert hub.source_digest(copy) != hub.source_digest(source)


@pytest.mark.parametrize("folder", ["missing", "empty"])
def test_a_folder_without_a_model_is_named(tmp_path, folder):
    (tmp_path / "empty").mkdir()
    with pytest.raises(EncoderError, match=folder):
        EncoderSet.load([tmp_path / folder])


@pytest.mark.parametrize("prefix", ["", "use:", "laser:"])
def test_a_spec_names_its_folder_and_keeps_its_prefix_when_moved(tmp_path, prefix):
    spec = Spec.parse(f"{prefix}{tmp_path / 'a:b'}")
    assert spec.folder == tmp_path / "a:b"
    assert spec.moved_to("elsewhere") == f"{prefix}elsewhere"


@pytest.mark.parametrize("spec", [MINILM, "use", "laser", "use:https://example.invalid/model/4"])
def test_a_name_or_address_is_no_folder(spec):
    assert Spec.parse(spec).folder is None


def test_views_are_computed_without_keyword_terms(monkeypatch):
    encoders = EncoderSet.load("fast")
    texts = ["a cat", "a dog", "a cat"]
    expected = encoders.encode(texts, "document").views

    monkeypatch.setattr("cince_index.encoders.encoder_set.terms", pytest.fail)
    np.testing.assert_array_equal(encoders.encode_views(texts, "document"), expected)
    assert not encoders.encode_views(texts, "document", only=["keywords"]).any()
    views = encoders.encode_views(texts, "document", known={"a dog": expected[0]})
    np.testing.assert_array_equal(views, expected[[0, 0, 0]])
    assert EncoderSet.load("keywords").encode_views(texts, "document").shape == (3, 0)


def test_packed_encoders_work_in_another_process_once_their_folder_is_gone(tmp_path):
    folder = shutil.copytree(hub.model_folder(MINILM), tmp_path / "tuned")
    encoders = EncoderSet.load([folder, TransformerEncoder(E5, document_prompt="Read: "), "keywords"])
    texts = ["a cat", "Москва"]
    expected = encoders.encode_views(texts, "document")
    job = pickle.dumps((encoders.pack(), texts))
    shutil.rmtree(folder)

    worker = (
        "import pickle, sys\n"
        "unpack, texts = pickle.load(sys.stdin.buffer)\n"
        "pickle.dump(unpack().encode_views(texts, 'document'), sys.stdout.buffer)"
    )
    output = subprocess.check_output([sys.executable, "-c", worker], input=job)
    np.testing.assert_array_equal(pickle.loads(output), expected)


def test_a_scheduler_s_share_of_the_cores_is_respected(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 6)  # joblib reads the container's quota.
    for share, expected in [("", 6), ("2", 2), ("64", 6)]:
        monkeypatch.setenv("OMP_NUM_THREADS", share)
        assert usable_cores.__wrapped__() == expected


def test_a_waiting_thread_gets_the_lock_before_a_looping_one():
    lock, order = Lock(), []

    def query():
        with lock:
            order.append("query")

    with lock:
        waiting = threading.Thread(target=query)
        waiting.start()
        while not lock._by_process[os.getpid()][0].locked():
            time.sleep(0.001)
    with lock:
        order.append("next batch")
    waiting.join()
    assert order == ["query", "next batch"]


def test_a_query_does_not_wait_for_a_bulk_job(monkeypatch):
    encoder = TransformerEncoder(MINILM, device="cpu")
    started = threading.Event()
    release = threading.Event()
    run = onnxruntime.InferenceSession.run

    def stall_on_long_texts(session, outputs, inputs):
        if inputs["ids"].size > 20:
            started.set()
            release.wait(60)
        return run(session, outputs, inputs)

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", stall_on_long_texts)
    bulk = threading.Thread(target=encoder.encode_documents, args=(["bulk " * 30] * 40,))
    bulk.start()
    started.wait()
    encoder.encode_queries(["one query"])
    encoder.encode_queries(["two", "queries"])
    assert bulk.is_alive()
    release.set()
    bulk.join()
