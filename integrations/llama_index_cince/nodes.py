"""Turns LlamaIndex's nodes into records and back.

A record's text is what LlamaIndex embeds: the node's text, after the metadata that isn't excluded. Its
metadata is the node's, and two keys of ours. Nothing that the record has already is stored again in those.
"""

import zlib
from typing import Any

from llama_index.core.schema import (
    BaseNode,
    Document,
    ImageNode,
    IndexNode,
    MetadataMode,
    Node,
    NodeRelationship,
    RelatedNodeType,
    TextNode,
)

from cince_index import InputError, Record

REF_DOC_ID = "_ref_doc_id"  # The id of the node's document, to filter and delete by.
NODE = "_node"  # The node's fields that differ from their defaults.

_CLASSES: dict[str, type[BaseNode]] = {
    kind.class_name(): kind for kind in (TextNode, IndexNode, ImageNode, Node, Document)
}
_NOT_DUMPED = {"id_", "embedding", "metadata", "text", "relationships"}


def to_record(node: BaseNode) -> Record:
    _require_storable(node)
    searched = node.get_content(MetadataMode.EMBED)
    fields = node.model_dump(mode="json", exclude=_NOT_DUMPED, exclude_defaults=True)
    if type(node) is TextNode:
        del fields["class_name"]
    if fields.get("obj") is None:
        fields.pop("obj", None)
    if "text_resource" in fields:
        fields["text_resource"].pop("text", None)
    fields["text"] = _shortened(node.get_content(MetadataMode.NONE), searched)
    fields["checksum"] = _checksum(searched)
    if node.relationships:
        fields["relationships"] = {
            NodeRelationship(kind).value: _dump_related(related, node.metadata)
            for kind, related in node.relationships.items()
        }
    metadata = node.metadata | {NODE: fields}
    if node.ref_doc_id is not None:
        metadata[REF_DOC_ID] = node.ref_doc_id
    elif isinstance(node, Document):  # A pipeline without a splitter deletes it by its own id.
        metadata[REF_DOC_ID] = node.node_id
    return Record(node.node_id, searched, metadata)


def to_node(record: Record) -> BaseNode:
    """Return a record's node, which takes over the record's metadata."""
    metadata = record.metadata
    if not (isinstance(metadata.get(NODE), dict) and "text" in metadata[NODE]):
        # Another writer made this record, and encoded its text alone.
        return TextNode(
            id_=record.id,
            text=record.text,
            metadata=metadata,
            excluded_embed_metadata_keys=list(metadata),
            # Haystack's store packs blobs and embeddings under such a key.
            excluded_llm_metadata_keys=[key for key in metadata if key.startswith("$")],
        )
    fields = metadata.pop(NODE)
    metadata.pop(REF_DOC_ID, None)
    kind = _CLASSES[fields.pop("class_name", TextNode.class_name())]
    shortened = fields.pop("text")
    if fields.pop("checksum", None) == _checksum(record.text):
        text = _lengthened(shortened, record.text)
    else:  # Another writer has replaced the text and kept the metadata.
        text = record.text
        fields["excluded_embed_metadata_keys"] = list(metadata)
    if issubclass(kind, TextNode):
        fields["text"] = text
    elif "text_resource" in fields:
        fields["text_resource"]["text"] = text
    for related in fields.get("relationships", {}).values():
        _restore_metadata(related, metadata)
    return kind.from_dict(fields | {"id_": record.id, "metadata": metadata})


def _require_storable(node: BaseNode) -> None:
    if type(node) not in _CLASSES.values():
        raise InputError(f"A {type(node).__name__} can't be stored. Pass one of {', '.join(_CLASSES)}.")
    for key in (NODE, REF_DOC_ID):
        if key in node.metadata:
            raise InputError(f"The node {node.node_id!r:.60} has the store's own key {key!r}. Rename it.")
    if isinstance(node, Node):
        resources = [node.text_resource, node.image_resource, node.audio_resource, node.video_resource]
        if any(resource and resource.data for resource in resources):
            raise InputError(f"The node {node.node_id!r:.60} holds binary data. Refer to it by path or URL.")


def _dump_related(related: RelatedNodeType, own_metadata: dict[str, Any]) -> Any:
    """A splitter copies a document's metadata into each relationship of each node. That is left out."""
    if isinstance(related, list):
        return [_dump_related(one, own_metadata) for one in related]
    fields = {name: value for name, value in related if value is not None}
    if repr(related.metadata) == repr(own_metadata):  # `==` fails on arrays, and takes 1 for True.
        del fields["metadata"]
    return fields


def _restore_metadata(related: Any, own_metadata: dict[str, Any]) -> None:
    for fields in related if isinstance(related, list) else [related]:
        fields.setdefault("metadata", own_metadata)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _shortened(text: str, searched: str) -> str | list[Any]:
    """Return where a text lies in the searched one, with the white space that LlamaIndex may strip."""
    stripped = text.strip()
    start = searched.rfind(stripped)
    if start < 0 or not stripped:
        return text
    before, _, after = text.partition(stripped)
    return [before, start, start + len(stripped), after]


def _lengthened(shortened: str | list[Any], searched: str) -> str:
    if isinstance(shortened, str):
        return shortened
    before, start, stop, after = shortened
    return f"{before}{searched[start:stop]}{after}"
