"""`python -m cince_index.runtime.convert SOURCE TARGET PRECISION POOLING`: export to ONNX, and check."""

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

from cince_index.arrays import unit
from cince_index.files import files_digest
from cince_index.runtime.hub import prompts
from cince_index.runtime.onnx_runtime import GRAPH, TOKENIZER, VERDICT, NotConverted, OnnxRuntime
from cince_index.runtime.torch_runtime import TorchRuntime, load_model, plain_tokenizer
from cince_index.texts import Role

_SENTENCES = [
    "How do I reset a forgotten password?",
    "The Nile flows north through Sudan and Egypt into the Mediterranean.",
    "Error E4012: the pump's pressure fell below 2.5 bar.",
    "Insulin lowers blood sugar by helping cells to take up glucose.",
    "Der Zug nach München hat heute zwanzig Minuten Verspätung.",
    "cheap flights",
]
_PROBES = [*_SENTENCES, " ".join(_SENTENCES * 8)]
# Plain, and centred: some models put all texts close together, where any two vectors would pass.
_LEAST_COSINES = {"float32": (0.9999, 0.999), "int8": (0.96, 0.9)}


class _FusedAttention(torch.autograd.Function):
    """Attention over (1, tokens, width) inputs that exports as ONNX Runtime's single operator."""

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
    heads, width = int(query.shape[1]), int(query.shape[3])
    flat = (part.transpose(1, 2).reshape(1, -1, heads * width) for part in (query, key, value))
    return _FusedAttention.apply(*flat, heads, scaling), None  # type: ignore[no-untyped-call]


class _OneText(torch.nn.Module):
    def __init__(self, model: SentenceTransformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> Any:
        return self.model({"input_ids": ids})["sentence_embedding"]


def _export(model: SentenceTransformer, target: Path) -> None:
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
    fusions.enable_skip_layer_norm = fusions.enable_attention = fusions.enable_embed_layer_norm = False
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


def _convert(model: SentenceTransformer, target: Path, precision: str) -> dict[str, object]:
    roles: list[Role] = ["query", "document"]
    cases = list(zip(roles, prompts("", model.prompts), strict=True))
    original = TorchRuntime(model)
    expected = np.concatenate([original.encode(_PROBES, role, prompt) for role, prompt in cases])
    _export(model, target)
    window, mean = int(model.max_seq_length or 0), expected.mean(axis=0)

    def check(precision: str) -> None:
        runtime = OnnxRuntime(target, window, precision)
        found = np.concatenate([runtime.encode(_PROBES, role, prompt) for role, prompt in cases])
        cosine = (found * expected).sum(axis=1).min()
        centred = (unit(found - mean) * unit(expected - mean)).sum(axis=1).min()
        least, least_centred = _LEAST_COSINES[precision]
        if not (cosine >= least and centred >= least_centred):
            raise NotConverted(f"converted vectors differ: cosine {cosine:.4f}, {centred:.4f} when centred")

    check("float32")  # The room that int8's rounding needs would also hide a wrong export.
    if precision == "int8":
        _quantise(target / GRAPH)
        check("int8")
    return {"window": window, "digest": files_digest([target / GRAPH, target / TOKENIZER])}


def main(source: Path, target: Path, precision: str, pooling: str) -> None:
    model = load_model(source, "cpu", pooling)
    target.mkdir()
    try:
        verdict = _convert(model, target, precision)
    except (OSError, MemoryError):
        raise  # This says nothing about the model, so it mustn't be remembered.
    except Exception as error:
        for file in target.iterdir():
            file.unlink()
        verdict = {"refusal": str(error).strip().partition("\n")[0][:200] or type(error).__name__}
    (target / VERDICT).write_text(json.dumps(verdict))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4])
