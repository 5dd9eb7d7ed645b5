"""Changes an index's model: a new fit, new search settings, or a new paraphrase threshold.

The setting `fitted_on` holds the number of records at the last fit. Without it, only the user refits.
"""

from collections.abc import Sequence

from cince_index.encoders.encoded import Encoded
from cince_index.encoders.encoder_set import EncoderSet
from cince_index.model.calibration import Calibration, LabelledPairs
from cince_index.model.model import CinceModel
from cince_index.model.stand_ins import encode_stand_ins
from cince_index.model.weights import Weights, carried_over
from cince_index.store.records import Record
from cince_index.store.store import Store, after_commit
from cince_index.store.tables import Tables
from cince_index.store.upgrade import upgrade_records
from cince_index.texts import fit_sample

REFITS_ITSELF_BELOW = 5_000  # records


def refit_on_request(store: Store) -> None:
    store.database.require_writable()
    old = store.last_seen_model.encoders
    queries = stand_in_queries(store, EncoderSet(old.dense, keywords=old.keywords))
    if _has_deleted(store):
        store.database.purge()  # This comes first, since it can fail.
    with store.writing() as tables:
        model = store.model(tables)
        encoders = upgrade_records(tables, model.encoders)
        refit(store, tables, model.dim, queries, encoders, parent=model.fingerprint)
    clean_up(store, purge=False)


def may_refit_itself(tables: Tables) -> bool:
    return tables.setting("fitted_on") is not None and tables.last_write().size < REFITS_ITSELF_BELOW


def refit_is_due(tables: Tables, records: Sequence[Record]) -> bool:
    """Say whether adding these records would double a small index since its last fit."""
    if not may_refit_itself(tables):
        return False
    ids = {record.id for record in records}
    new_size = tables.last_write().size + len(ids) - len(tables.rows_of(ids))
    return bool(new_size >= 2 * tables.setting("fitted_on"))


def stand_in_queries(store: Store, encoders: EncoderSet, adding: Sequence[Record] = ()) -> Encoded:
    """Encode the queries that a refit needs. A service may be slow, so no lock is held meanwhile."""
    if store.last_seen_model.is_passthrough:
        return encode_stand_ins(encoders, [])
    with store.tables() as tables:
        stored = tables.records(tables.sample_rows())
    return encode_stand_ins(encoders, fit_sample(record.text for record in [*stored, *adding]))


def refit(
    store: Store,
    tables: Tables,
    dim: int,
    queries: Encoded,
    encoders: EncoderSet | None = None,
    parent: str | None = None,
) -> None:
    """Fit a model on the stored views. Follow with `clean_up` once the transaction has ended."""
    old = store.model(tables)
    if old.is_passthrough:
        tables.set_fingerprint(old.fingerprint)  # No process may keep deleted rows in its segments.
        return
    rows = tables.sample_rows()
    texts = [record.text for record in tables.records(rows)]
    encoded = tables.encoded(rows) if rows else old.run_encoders([])
    new = CinceModel.fit_encoded(
        texts, encoded, encoders or old.encoders, dim, parent=parent, queries=queries
    )
    store.set_model(tables, new.with_weights(carried_over(old.weights, old.encoders, new.encoders)))
    if calibration := tables.setting("calibration"):
        tables.set(threshold=LabelledPairs.from_bytes(calibration).threshold(new))
    if tables.setting("fitted_on") is not None:
        tables.set(fitted_on=tables.last_write().size)


def clean_up(store: Store, *, purge: bool) -> None:
    """Leave no trace of the old model, and with `purge` none of any deleted record."""
    with after_commit():
        store.renew_cache()
    with after_commit():
        if purge and _has_deleted(store):
            store.database.purge(wait_seconds=0)
        else:
            store.database.empty_log()


def _has_deleted(store: Store) -> bool:
    with store.tables() as tables:
        return tables.last_write().size < tables.last_write().next_row


def pin_model(store: Store) -> None:
    """Refit only on request from now on, because the model's vectors are leaving the index."""
    store.is_pinned = True
    if store.database.closed or store.database.read_only or store.database.is_held_by_this_thread():
        return  # In the last case, the next write stores the pin.
    with store.tables() as tables:
        is_pinned = tables.setting("fitted_on") is None
    if not is_pinned:
        with store.tables(write=True) as tables:
            tables.set(fitted_on=None)


def set_weights(store: Store, weights: Weights) -> None:
    with store.writing() as tables:
        store.set_model(tables, store.model(tables).with_weights(weights))
        tables.set(fitted_on=None)


def calibrate(store: Store, pairs: LabelledPairs, *, verified: bool) -> Calibration:
    with store.writing() as tables:
        result = pairs.calibrate(store.model(tables))
        tables.set(calibration=pairs.to_bytes(), threshold=float(result), calibration_is_verified=verified)
        tables.set(fitted_on=None)
    return result
