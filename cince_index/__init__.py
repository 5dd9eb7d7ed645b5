"""Fuses several text encoders into one vector that searches better than any of them."""

from cince_index.arrays import angular_similarity
from cince_index.bundle import make_bundle
from cince_index.encoders.encoded import Encoded
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.encoders.protocol import Encoder
from cince_index.encoders.transformer import TransformerEncoder
from cince_index.errors import CinceError, EncoderError, InputError, StorageError
from cince_index.index import Index
from cince_index.ingest.file_records import read_files
from cince_index.ingest.records import document_of
from cince_index.ingest.report import SyncReport
from cince_index.keywords.sparse import SparseVector
from cince_index.model.calibration import Calibration
from cince_index.model.combiner import Combiner
from cince_index.model.finding import find_model
from cince_index.model.model import CinceModel
from cince_index.model.weights import Weights
from cince_index.progress import on_progress
from cince_index.search.explanations import Explanation
from cince_index.search.highlights import Snippet
from cince_index.search.hits import Hit
from cince_index.search.paraphrases.checking import Verdict, check_pairs
from cince_index.search.paraphrases.deduplication import Deduplication, Duplicate
from cince_index.search.topics import Topic
from cince_index.search.verifier.reasons import Reason
from cince_index.store.filters.clauses import Clause, filter_clause
from cince_index.store.filters.fields import comparable_value
from cince_index.store.info import EncoderInfo, IndexInfo
from cince_index.store.records import Record, checked_count, checked_ids, checked_records
from cince_index.texts import fit_sample

__version__ = "0.2.0"

__all__ = [
    "Calibration",
    "CinceError",
    "CinceModel",
    "Clause",
    "Combiner",
    "Deduplication",
    "Duplicate",
    "Encoded",
    "Encoder",
    "EncoderError",
    "EncoderInfo",
    "EncoderSet",
    "Explanation",
    "Hit",
    "Index",
    "IndexInfo",
    "InputError",
    "Reason",
    "Record",
    "Snippet",
    "SparseVector",
    "StorageError",
    "SyncReport",
    "Topic",
    "TransformerEncoder",
    "Verdict",
    "Weights",
    "angular_similarity",
    "check_pairs",
    "checked_count",
    "checked_ids",
    "checked_records",
    "comparable_value",
    "document_of",
    "filter_clause",
    "find_model",
    "fit_sample",
    "make_bundle",
    "on_progress",
    "read_files",
]
