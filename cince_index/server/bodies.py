"""Describes the bodies of requests. An unknown field is refused."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, field_validator, model_validator

from cince_index.server import limits

Query = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS)]
Ids = Annotated[list[str], Field(max_length=limits.RECORDS)]
Share = Annotated[float, Field(ge=0, le=1)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _has_few_fields(cls, fields: Any) -> Any:
        """An error for each of a million unknown fields would take seconds."""
        if isinstance(fields, dict) and len(fields) > limits.FIELDS:
            raise ValueError(f"An object has {len(fields):,} fields, which is more than any route takes")
        return fields


class Filtered(Body):
    filter: dict[str, Any] | None = Field(None, examples=[{"year": {"$gte": 2020}}])
    """Conditions on the metadata."""


class Shown(Filtered):
    group_by: str | None = None
    """A metadata key, or "$document" for the document of a passage. Only each group's best hit is kept."""
    highlights: bool = True
    """Whether each hit says where its matching words are."""
    snippet: int | None = Field(None, ge=1, le=limits.QUERY_CHARACTERS)
    """Give each hit a snippet of this many characters."""


class Ranked(Shown):
    k: int = Field(10, ge=1, le=limits.HITS)
    """The most hits to return."""
    offset: int = Field(0, ge=0, le=limits.DEEPEST_HIT)
    """The number of hits to skip."""
    threshold: Share | None = None
    """The least score. An unrelated text scores about 0.5."""
    diversity: Share = 0.0
    """How much to prefer hits that differ from those before them."""
    fetch_k: int = Field(100, ge=1, le=limits.HITS)
    """The number of best hits that `diversity` chooses among."""
    exact: bool = False
    """Whether to compare every vector even in a large index."""


class Worded(Filtered):
    operators: bool = False
    """Whether hits must have each "quoted phrase" of the query, and lack each -word."""
    typos: bool = True
    """Whether to correct a word that no record has."""


class TextOptions(Ranked, Worded):
    vector_only: bool = False
    """Whether to rank by the portable vector alone."""
    query_encoders: list[str] | None = Field(None, max_length=limits.QUERIES)
    """The encoders to run on the query. By default all run."""


class Search(TextOptions):
    query: Query


class SearchMany(TextOptions):
    queries: list[Query] = Field(max_length=limits.QUERIES)

    @model_validator(mode="after")
    def _is_small_enough(self) -> Self:
        if len(self.queries) * self.k > limits.HITS_IN_A_BATCH:
            raise ValueError(f"The queries times `k` may be {limits.HITS_IN_A_BATCH:,} at most")
        return self


class SearchByVector(Ranked):
    vector: list[FiniteFloat] = Field(max_length=limits.VECTOR_WIDTH, fail_fast=True)
    """One that this index's model made, such as /v1/embeddings gives for NAME:query."""


class Explain(Worded):
    query: Query
    id: str


class Verified(Filtered):
    threshold: float | None = Field(None, gt=0.5, le=1)
    """The least score. By default it is the index's."""
    verify: bool = True
    """Whether the verifier judges each candidate. Without it, similarity alone decides."""


class Paraphrases(Verified, Shown):
    text: Query
    k: int = Field(100, ge=1, le=limits.HITS)


class Duplicates(Verified):
    limit: int = Field(100, ge=1, le=limits.HITS)
    """The most groups to return."""


class Facets(Filtered):
    key: str
    limit: int = Field(100, ge=1, le=limits.HITS)
    """The most values to return."""


class Get(Body):
    ids: Ids


class Page(Filtered):
    after: str = ""
    """The last id of the page before."""
    limit: int = Field(100, ge=1, le=limits.HITS)


class NewRecord(Body):
    text: str = Field(max_length=limits.TEXT_CHARACTERS)
    id: str | None = None
    """By default a new UUID. A record with this id is replaced."""
    metadata: dict[str, Any] = {}


class Add(Body):
    records: list[NewRecord] = Field(max_length=limits.RECORDS, fail_fast=True)


class Chosen(Body):
    ids: Ids | None = None
    filter: dict[str, Any] | None = Field(None, min_length=1)

    @model_validator(mode="after")
    def _names_records(self) -> Self:
        if self.ids is None and self.filter is None:
            raise ValueError("Say which records, with `ids` or a `filter`")
        return self


class Update(Chosen):
    metadata: dict[str, Any] = {}
    """The keys to set. A record's other keys stay."""
    remove: Ids = []
    """The keys to take away."""


class Embeddings(Body):
    model: str
    """NAME for documents, or NAME:query for queries. Add @FINGERPRINT to insist on that model."""
    input: str | Annotated[list[str], Field(min_length=1, max_length=limits.RECORDS)]
    """Text, not token numbers."""
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None
    """If given, it must be the model's."""
    user: str | None = None
    """OpenAI's clients may send this. It is not used."""

    @field_validator("input", mode="before")
    @classmethod
    def _is_text(cls, given: Any) -> Any:
        for item in given if isinstance(given, list) else [given]:
            if not isinstance(item, str) or not item.strip():
                raise ValueError("send text that isn't empty, and no token numbers")
        return given
