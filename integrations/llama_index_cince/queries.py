"""Translates a LlamaIndex query into the arguments of `Index.search`."""

from typing import Any

from llama_index.core.vector_stores.types import VectorStoreQuery
from llama_index.core.vector_stores.types import VectorStoreQueryMode as Mode

from cince_index import Index, InputError
from llama_index_cince.component import refuse_unknown
from llama_index_cince.filters import Filter, translate
from llama_index_cince.nodes import REF_DOC_ID

HYBRID_MODES = (Mode.HYBRID, Mode.SEMANTIC_HYBRID)

_MODES = (Mode.DEFAULT, Mode.MMR, *HYBRID_MODES)
_OPTIONS = ["filter", "offset", "threshold", "group_by", "exact", "fetch_k", "mmr_threshold"]
_TEXT_OPTIONS = ["operators", "typos", "vector_only", "query_encoders"]
_USUAL_MMR_THRESHOLD = 0.5  # It is LlamaIndex's default.
_CURES = {
    "alpha": "Set the keywords' weight with `store.index.set_weights`.",
    "sparse_top_k": "Keywords and meaning share one ranking, so set `similarity_top_k`.",
    "output_fields": "Nodes always come whole, so leave it out.",
    "embedding_field": "A node has one vector, so leave it out.",
}


def search_arguments(
    query: VectorStoreQuery, options: dict[str, Any], index: Index, *, by_text: bool
) -> dict[str, Any]:
    """Return all arguments but the text or the vector. `options` are a retriever's `vector_store_kwargs`."""
    refuse_unknown(options, _OPTIONS + _TEXT_OPTIONS if by_text else _OPTIONS)
    _refuse_unsupported(query)
    arguments = dict(options)
    arguments["diversity"] = _diversity(query.mode, arguments.pop("mmr_threshold", query.mmr_threshold))
    arguments["filter"] = _filter(query, options.get("filter"), index)
    arguments["k"] = query.similarity_top_k if query.hybrid_top_k is None else query.hybrid_top_k
    return arguments


def _refuse_unsupported(query: VectorStoreQuery) -> None:
    if query.mode not in _MODES:
        modes = ", ".join(mode.value for mode in _MODES)
        name = getattr(query.mode, "value", query.mode)
        raise InputError(f"This store has no query mode {name!r}. Choose from {modes}.")
    for name, cure in _CURES.items():
        if getattr(query, name) is not None:
            raise InputError(f"This store takes no `{name}`. {cure}")
    if query.hybrid_top_k is not None and query.mode not in HYBRID_MODES:
        raise InputError("`hybrid_top_k` needs the query mode hybrid. Otherwise set `similarity_top_k`.")


def _diversity(mode: Mode, mmr_threshold: float | None) -> float:
    if mmr_threshold is None:
        return 1 - _USUAL_MMR_THRESHOLD if mode == Mode.MMR else 0.0
    if mode != Mode.MMR:
        raise InputError("`mmr_threshold` needs the query mode mmr.")
    if not 0 <= mmr_threshold <= 1:
        raise InputError(f"MMR needs an mmr_threshold from 0 to 1, not {mmr_threshold}.")
    return 1 - mmr_threshold


def _filter(query: VectorStoreQuery, own_filter: Filter | None, index: Index) -> Filter | None:
    parts = [part for part in (own_filter, translate(query.filters, index)) if part]
    if query.node_ids:  # `as_retriever` passes an empty list for all nodes.
        parts.append({"$id": {"$in": query.node_ids}})
    if query.doc_ids is not None:
        parts.append({REF_DOC_ID: {"$in": query.doc_ids}})
    return {"$and": parts} if parts else None
