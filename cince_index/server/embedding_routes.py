"""Defines the routes that give an index's vectors in OpenAI's form."""

import base64

from fastapi import HTTPException, Request, Response
from typing_extensions import TypedDict

from cince_index import CinceModel
from cince_index.server import bodies, limits
from cince_index.server.access import Access, access_to, all_accesses
from cince_index.server.errors import json_reply
from cince_index.server.routing import new_router

router = new_router("/v1", "embeddings")

_QUERY = ":query"


class Embedding(TypedDict):
    object: str
    index: int
    embedding: list[float] | str


class Usage(TypedDict):
    """These count words, since each encoder has tokens of its own."""

    prompt_tokens: int
    total_tokens: int


class Embeddings(TypedDict):
    """Compare vectors only if their fingerprints are equal."""

    object: str
    data: list[Embedding]
    model: str
    fingerprint: str
    usage: Usage


class Model(TypedDict):
    id: str
    object: str
    created: int
    owned_by: str


class Models(TypedDict):
    object: str
    data: list[Model]


@router.post("/embeddings", response_model=Embeddings)
async def embeddings(body: bodies.Embeddings, request: Request) -> Response:
    """Return a unit vector for each text. From then on, the index refits only when someone asks it to."""
    name = body.model
    fingerprint = ""
    if "@" in name and name.removesuffix(_QUERY) not in all_accesses(request):
        name, _, fingerprint = name.rpartition("@")
    access = await access_to(name.removesuffix(_QUERY), request)
    texts = [body.input] if isinstance(body.input, str) else body.input

    def work() -> Embeddings:
        model = _settled_model(access, fingerprint, body.dimensions)
        vectors = model.encode_queries(texts) if name.endswith(_QUERY) else model.encode_documents(texts)
        data: list[Embedding] = []
        for position, vector in enumerate(vectors.astype("<f4")):
            spelled = (
                base64.b64encode(vector).decode() if body.encoding_format == "base64" else vector.tolist()
            )
            data.append({"object": "embedding", "index": position, "embedding": spelled})
        words = sum(len(text.split()) for text in texts)
        usage: Usage = {"prompt_tokens": words, "total_tokens": words}
        return {
            "object": "list",
            "data": data,
            "model": name,
            "fingerprint": model.fingerprint,
            "usage": usage,
        }

    # The first request notes in the index that its model must stay, for which it waits as a write does.
    is_settled = access.index in request.app.state.settled_indexes
    is_quick = (
        is_settled and name.endswith(_QUERY) and len(texts) == 1 and len(texts[0]) <= limits.QUERY_CHARACTERS
    )
    reply = await (access.lanes.reads if is_quick else access.lanes.embeddings).reply(work)
    request.app.state.settled_indexes.add(access.index)
    return reply


@router.get("/models", response_model=Models)
async def models(request: Request) -> Response:
    """List the names that /v1/embeddings takes. `created` is 0, as a model doesn't record that."""
    names = [name + ending for name in all_accesses(request) for ending in ("", _QUERY)]
    data = [{"id": name, "object": "model", "created": 0, "owned_by": "cince-index"} for name in names]
    return json_reply({"object": "list", "data": data})


def _settled_model(access: Access, fingerprint: str, dimensions: int | None) -> CinceModel:
    if access.index.info().unfinished:
        raise HTTPException(409, "The index is still being built, and its model will change when that ends.")
    model = access.index.model
    if fingerprint not in ("", model.fingerprint):
        raise HTTPException(
            409, f"The index has another model now, with the fingerprint {model.fingerprint}."
        )
    if dimensions not in (None, model.dim):
        raise HTTPException(422, f"The model has {model.dim} dimensions. Leave out `dimensions`.")
    return model
