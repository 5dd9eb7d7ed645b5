"""Compares the graphs that we build with what sentence-transformers and transformers compute."""

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer

from cince_index import TransformerEncoder
from cince_index.runtime import hub
from cince_index.runtime.classifier import PairClassifier
from cince_index.runtime.model_files import ModelFiles
from cince_index.search.verifier import entailment

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GRANITE = "ibm-granite/granite-embedding-30m-english"
ONE_OF_EACH_FAMILY = [
    MINILM,
    GRANITE,
    "ibm-granite/granite-embedding-107m-multilingual",
    "sentence-transformers/distiluse-base-multilingual-cased-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "ibm-granite/granite-embedding-small-english-r2",
]
SHORT_TEXTS = ["a cat", "Über die  Brücke\n\nnach Köln", "東京タワーは高い。", "Где находится вокзал? 🚆"]
TINY_SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}


def save_tiny(folder, model_class, family="bert", **settings):
    """Save a model with random weights, which are large so that a wrong graph shows."""
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub.model_folder(MINILM))
    settings |= {"vocab_size": len(tokenizer), "initializer_range": 0.3, **TINY_SIZES}
    model = model_class.from_config(transformers.AutoConfig.for_model(family, **settings)).eval()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


@pytest.mark.parametrize("name", ONE_OF_EACH_FAMILY)
def test_float32_gives_the_vectors_of_sentence_transformers(name, articles):
    stock = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})
    words = " ".join(articles.values()).split()
    long_text = " ".join(words[: min(stock.max_seq_length, 1024) * 2 // 3])  # It nearly fills the window.
    texts = [*SHORT_TEXTS, long_text]
    encoder = TransformerEncoder(name, device="cpu", runtime="float32")

    assert encoder.runtime == "onnx float32"
    cosines = np.vecdot(encoder.encode_documents(texts), stock.encode(texts, normalize_embeddings=True))
    assert cosines.min() > 0.9999


@pytest.mark.parametrize("name", [MINILM, GRANITE])
def test_torch_skims_and_cuts_as_onnx_does(name, articles):
    texts = [*SHORT_TEXTS, *list(articles.values())[:3], " ".join(articles.values())[:1500]]
    in_onnx, in_torch = (
        TransformerEncoder(name, device="cpu", runtime=runtime, window=128, skim_after=2).encode_documents(
            texts
        )
        for runtime in ("float32", "torch")
    )
    assert np.vecdot(in_onnx, in_torch).min() > 0.99999


@pytest.mark.parametrize("include_prompt", [True, False])
@pytest.mark.parametrize("mode", ["cls", "mean", ("max", "lasttoken", "mean_sqrt_len_tokens")])
def test_every_kind_of_module_is_built(tmp_path, mode, include_prompt):
    save_tiny(tmp_path / "body", transformers.AutoModel)
    pooling = Pooling(32, pooling_mode=mode, include_prompt=include_prompt)
    head = [
        Dense(pooling.get_embedding_dimension(), 16, bias=False),
        Normalize(),
        Dense(16, 8, activation_function=torch.nn.Identity()),
    ]
    stock = SentenceTransformer(modules=[Transformer(str(tmp_path / "body")), pooling, *head], device="cpu")
    stock.save(str(tmp_path / "model"), create_model_card=False)
    encoder = TransformerEncoder(
        tmp_path / "model", device="cpu", runtime="float32", query_prompt="Find this: "
    )

    assert encoder.runtime == "onnx float32"
    expected = stock.encode(SHORT_TEXTS, prompt="Find this: ", normalize_embeddings=True)
    np.testing.assert_allclose(encoder.encode_queries(SHORT_TEXTS), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {}),
        ("roberta", {}),
        ("xlm-roberta", {"hidden_act": "gelu_new"}),
        ("distilbert", {"hidden_dim": 48}),
        ("mpnet", {}),
        ("modernbert", {"pad_token_id": 0, "local_attention": 4, "classifier_pooling": "mean"}),
        ("modernbert", {"pad_token_id": 0, "local_attention": 4, "hidden_activation": "silu"}),
    ],
)
def test_a_classifier_gives_the_logits_of_transformers(tmp_path, family, settings):
    model_class = transformers.AutoModelForSequenceClassification
    model, tokenizer = save_tiny(tmp_path, model_class, family, num_labels=3, **settings)
    pair = ("Is the shop open on Sundays in winter?", "We open every day at nine.")
    inputs = tokenizer(
        *pair, return_tensors="pt", return_token_type_ids="type_vocab_size" in vars(model.config)
    )

    found = PairClassifier(ModelFiles(tmp_path), "float32").logits(*pair)
    np.testing.assert_allclose(found, model(**inputs).logits[0].detach(), atol=1e-4)


@pytest.mark.parametrize("repeats", [1, 40])
def test_the_verifier_gives_the_logits_of_transformers_at_near_and_far_offsets(repeats):
    files = entailment.model_files()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(files.folder)
    pair = ("A dog ran home. " * repeats, "The cat slept. " * repeats)
    inputs = transformers.AutoTokenizer.from_pretrained(files.folder)(*pair, return_tensors="pt")

    found = PairClassifier(files, "float32").logits(*pair)
    np.testing.assert_allclose(found, model(**inputs).logits[0].detach(), atol=1e-3)


def test_a_model_that_the_builder_refuses_runs_in_torch(tmp_path):
    save_tiny(tmp_path, transformers.AutoModel, is_decoder=True)
    encoder = TransformerEncoder(tmp_path, device="cpu")

    assert encoder.runtime == "torch float32 on cpu (it sets is_decoder=True)"
    expected = SentenceTransformer(str(tmp_path), device="cpu").encode(
        ["a cat sat"], normalize_embeddings=True
    )
    np.testing.assert_allclose(encoder.encode_documents(["a cat sat"]), expected, atol=1e-5)
