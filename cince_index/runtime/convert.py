"""Exports a model to ONNX through torch, and checks that its vectors stay the same.

`onnx_cache` runs this as `python -m cince_index.runtime.convert SOURCE TARGET PRECISION POOLING`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from sentence_transformers import SentenceTransformer
from transformers import AttentionInterface

from cince_index.arrays import Floats, unit
from cince_index.runtime.hub import first_line, prompts
from cince_index.runtime.loading import Runtime
from cince_index.runtime.onnx_cache import VERDICT, ConversionError, Verdict, converted_digest
from cince_index.runtime.onnx_runtime import GRAPH, TOKENIZER, OnnxRuntime
from cince_index.runtime.torch_runtime import TorchRuntime, load_model, plain_tokenizer

_SENTENCES = [
    "How do I reset a forgotten password?",
    "The Nile flows north through Sudan and Egypt into the Mediterranean.",
    "Error E4012: the pump's pressure fell below 2.5 bar.",
    "Insulin lowers blood sugar by helping cells to take up glucose.",
    "Der Zug nach München hat heute zwanzig Minuten Verspätung.",
    "cheap flights",
]
_PROBES = [*_SENTENCES, " ".join(_SENTENCES * 8)]
# The lowest cosines that pass, as they are and after centring. Centring matters because some models put all
# texts close together, where any two vectors would pass.
_MIN_COSINES = {"float32": (0.9999, 0.999), "int8": (0.96, 0.9)}
_MAX_REFUSAL_CHARACTERS = 200


class _FusedAttention(torch.autograd.Function):
    """Computes attention over (1, tokens, width) inputs, and exports as one ONNX Runtime operator."""

    @staticmethod
    def forward(_: Any, query: Any, key: Any, value: Any, heads: int, scale: float) -> Any:
        by_head = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (query, key, value))
        attend: Any = torch.nn.functional.scaled_dot_product_attention
        return attend(*by_head, scale=scale).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int, scale: float) -> Any:
        operator = "com.microsoft::MultiHeadAttention"
        return graph.op(operator, query, key, value, num_heads_i=heads, scale_f=scale).setType(query.type())


def _attention(_: Any, query: Any, key: Any, value: Any, mask: Any, scaling: float, **__: Any) -> Any:
    # One text a call has no padding to mask. A model that needs its mask for more fails the check.
    heads = int(query.shape[1])
    width = int(query.shape[3])
    flat = (part.transpose(1, 2).reshape(1, -1, heads * width) for part in (query, key, value))
    return _FusedAttention.apply(*flat, heads, scaling), None  # type: ignore[no-untyped-call]


class _OneText(torch.nn.Module):
    """Maps the (1, tokens) ids of one text to its (1, width) vector."""

    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> Any:
        return self.model({"input_ids": ids})["sentence_embedding"]


def _export(model: SentenceTransformer, target: Path) -> None:
    """Write the model's float32 graph and its tokenizer into `target`."""
    tokenizer = plain_tokenizer(model)
    tokenizer.save(str(target / TOKENIZER))
    AttentionInterface.register("onnx_fused", _attention)
    body: Any = model.transformers_model
    body.set_attn_implementation("onnx_fused")  # A model that doesn't support this keeps its own attention.
    graph = str(target / GRAPH)
    example = (torch.tensor([tokenizer.encode(_PROBES[0]).ids]),)
    axes = {"ids": {1: "tokens"}}
    torch.onnx.export(
        _OneText(model).eval(),
        example,
        graph,
        input_names=["ids"],
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    fusions = FusionOptions("bert")
    fusions.enable_skip_layer_norm = False
    fusions.enable_attention = False
    fusions.enable_embed_layer_norm = False
    optimize_model(graph, opt_level=0, optimization_options=fusions).save_model_to_file(graph)


def _quantise(graph: Path) -> None:
    quantize_dynamic(
        graph,
        graph,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # Full-range weights overflow on processors without VNNI.
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT, "MatMulConstBOnly": True},
    )


def _probe_vectors(runtime: Runtime, model: SentenceTransformer) -> Floats:
    """Return the vectors of the probe texts as queries, and then as documents."""
    query_prompt, document_prompt = prompts("", model.prompts)
    queries = runtime.encode(_PROBES, "query", query_prompt)
    documents = runtime.encode(_PROBES, "document", document_prompt)
    return np.concatenate([queries, documents])


def _check(model: SentenceTransformer, target: Path, window: int, precision: str, expected: Floats) -> None:
    """Raise ConversionError unless the graph in `target` gives nearly the `expected` probe vectors."""
    actual = _probe_vectors(OnnxRuntime(target, window, precision), model)
    mean = expected.mean(axis=0)
    cosine = (actual * expected).sum(axis=1).min()
    centred = (unit(actual - mean) * unit(expected - mean)).sum(axis=1).min()
    min_cosine, min_centred = _MIN_COSINES[precision]
    if not (cosine >= min_cosine and centred >= min_centred):
        raise ConversionError(f"converted vectors differ: cosine {cosine:.4f}, {centred:.4f} when centred")


def _convert(model: SentenceTransformer, target: Path, precision: str) -> Verdict:
    expected = _probe_vectors(TorchRuntime(model), model)
    _export(model, target)
    window = int(model.max_seq_length or 0)
    # Check before quantising too: the tolerance that int8's rounding needs would hide a wrong export.
    _check(model, target, window, "float32", expected)
    if precision == "int8":
        _quantise(target / GRAPH)
        _check(model, target, window, "int8", expected)
    return {"window": window, "digest": converted_digest(target)}


def main(source: Path, target: Path, precision: str, pooling: str) -> None:
    """Make the folder `target`, with a verdict and, unless that is a refusal, the converted model."""
    model = load_model(source, "cpu", pooling)
    target.mkdir()
    try:
        verdict = _convert(model, target, precision)
    except (OSError, MemoryError):
        raise  # This says nothing about the model, so it mustn't be remembered.
    except Exception as error:
        for file in target.iterdir():
            file.unlink()
        reason = first_line(error) or type(error).__name__
        verdict = {"refusal": reason[:_MAX_REFUSAL_CHARACTERS]}
    (target / VERDICT).write_text(json.dumps(verdict))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4])
