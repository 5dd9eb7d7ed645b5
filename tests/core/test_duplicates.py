"""Verified lookups, groups and deduplication in an index, with the real models."""

import csv
from itertools import product

import pytest

from cince_index import CinceModel, Deduplication, Duplicate, Index, InputError, StorageError, on_progress
from cince_index.search.verifier.verifier import Verifier

TICKETS = {
    "lift": "The lift is broken",
    "on": "How do I turn on the alarm?",
    "off": "How do I turn off the alarm?",
    "elevator": "The elevator is not working",
    "five": "Order 5 spare keys",
    "fifty": "Order 50 spare keys",
    "shout": "THE LIFT IS BROKEN",
}
FOOTER = (
    "This message and its attachments are confidential and meant only for the named recipient. "
    "If you received it in error, please tell the sender and delete it from your system. "
    "Northwind Traders is a company registered in England and Wales."
)
THINGS = ["printer", "kettle", "badge", "monitor", "chair", "phone", "window", "scanner", "desk", "fridge"]


@pytest.fixture(scope="module")
def model():
    return CinceModel.general("default")


@pytest.fixture
def index_of(model):
    def make(texts, ids=None, metadatas=None):
        index = Index.create(model)
        index.add(texts, ids or [str(number) for number in range(len(texts))], metadatas)
        return index

    return make


@pytest.fixture
def tickets(index_of):
    return index_of(list(TICKETS.values()), list(TICKETS))


def ids(hits):
    return {hit.id for hit in hits}


def test_a_lookup_finds_rewordings_and_refuses_what_only_looks_alike(tickets):
    assert ids(tickets.paraphrases("The elevator is out of order")) == {"lift", "elevator", "shout"}
    assert ids(tickets.paraphrases("How can I turn on the alarm?")) == {"on"}
    assert ids(tickets.paraphrases("How can I turn on the alarm?", verify=False)) == {"on", "off"}
    assert tickets.paraphrases("How do I bake bread?") == []


def test_duplicates_are_verified_unless_that_is_turned_off(tickets):
    stages = set()
    with on_progress(lambda stage, *_: stages.add(stage)):
        assert tickets.duplicates() == [["lift", "elevator", "shout"]]
    assert "Verifying" in stages
    assert ["five", "fifty"] in tickets.duplicates(verify=False)


def test_a_shared_footer_neither_hides_a_match_nor_makes_one(index_of):
    signed = [f"Hello team,\nThe {thing} is missing.\nRegards,\nAnn\n{FOOTER}" for thing in THINGS]
    others = [f"The {thing} is {state}." for thing, state in product(THINGS, ["new", "old", "big", "red"])]
    index = index_of([*others, *signed, f"I can't sign in.\n{FOOTER}", "I am unable to log in."])

    assert ids(index.paraphrases("Logging in doesn't work for me.")) == {"50", "51"}
    assert ids(index.paraphrases(f"Hi, the kettle has gone missing. {FOOTER}")) == {"41"}
    assert index.paraphrases(f"The roof leaks.\n{FOOTER}") == []
    assert index.duplicates() == [["50", "51"]]
    assert index.check_pairs([(signed[0], "The printer is missing.")])[0].score == pytest.approx(1, abs=1e-3)


def test_only_records_that_pass_the_filter_show_what_is_boilerplate(index_of):
    mine = [f"I can't sign in.\n{FOOTER}", "I can't sign in."]
    theirs = [f"The {thing} is missing.\n{FOOTER}" for thing in THINGS]
    alone = index_of(mine)
    shared = index_of(mine + theirs, metadatas=[{"mine": number < 2} for number in range(12)])

    assert shared.duplicates() == [["0", "1"]]
    assert shared.duplicates(filter={"mine": True}) == alone.duplicates() == []
    assert ids(shared.paraphrases(mine[1], filter={"mine": True})) == ids(alone.paraphrases(mine[1])) == {"1"}


@pytest.mark.parametrize("template", ["{status} It was a {thing}.", "It was a {thing}. {status}"])
def test_common_sentences_that_tell_records_apart_are_no_boilerplate(index_of, template):
    statuses = ["Your order has been shipped.", "Your order has been cancelled."]
    texts = [template.format(status=status, thing=thing) for status, thing in product(statuses, THINGS)]
    assert index_of(texts).duplicates() == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("{}", "{} It was cancelled and refunded in full."),
        ("{}", "RECALLED: do not use this product. {}"),
        ("{}", "{} Thank you, but we have to refuse it."),
        ("Do not send this one out. {}", "{} Double the amount from tomorrow."),
        (
            "{} We are pleased to approve it and will pay the full amount within five days.",
            "{} Unfortunately your policy does not cover this damage, so no payment is due.",
        ),
    ],
)
def test_a_shared_sentence_that_is_no_footer_never_makes_a_match(index_of, one, other):
    orders = [f"Order {number} was placed." for number in range(1001, 1005)]
    index = index_of([template.format(order) for template in (one, other) for order in orders])

    assert index.deduplicate(delete=True).duplicates == []
    assert ids(index.paraphrases(one.format(orders[0]))) == {"0"}


def test_a_batch_shows_its_own_boilerplate(tickets):
    batch = [f"The {thing} is missing.\n{FOOTER}" for thing in THINGS]
    result = tickets.deduplicate_batch([*batch, "The printer is missing.", f"The lift is broken.\n{FOOTER}"])
    assert {(one.id, one.kept_in) for one in result.duplicates} == {("10", "batch"), ("11", "index")}


@pytest.mark.parametrize("verify", [True, False])
def test_a_record_that_a_batch_would_replace_stands_for_none_of_it(index_of, verify):
    index = index_of(["The roof leaks"])
    assert index.deduplicate_batch(["The roof leaks"], ["0"], verify=verify).kept == ["0"]
    assert index.deduplicate_batch(["Tea", "The roof leaks"], ["0", "1"], verify=verify).kept == ["0", "1"]
    assert index.deduplicate_batch(["The roof leaks"], verify=verify).kept == []


def test_deleting_takes_a_bool_and_a_table_takes_a_path(tickets):
    with pytest.raises(InputError, match="delete must be True or False"):
        tickets.deduplicate(delete="false")
    assert len(tickets) == 7
    with pytest.raises(InputError, match="path must be"):
        Deduplication([], []).to_csv(None)


def test_a_large_cluster_costs_a_few_judgements_for_each_text(index_of, monkeypatch):
    copies = [f"Where is my{' ' * spaces}parcel?" for spaces in range(1, 101)]
    index = index_of([*copies, *(f"Refund order {number}" for number in range(1000, 1300))])
    judged = []
    judge = Verifier.judge
    monkeypatch.setattr(Verifier, "judge", lambda *given: judged.append(given) or judge(*given))

    assert index.duplicates() == [[str(number) for number in range(100)]]
    assert len(judged) <= 100 + 16 * 300


@pytest.mark.parametrize(
    ("keep", "kept"), [("first", "lift"), ("last", "shout"), ("longest", "elevator"), ("shortest", "lift")]
)
def test_deduplicating_keeps_the_chosen_record_and_deletes_only_on_request(tickets, keep, kept):
    result = tickets.deduplicate(keep=keep)

    assert set(result.kept) == {kept, "on", "off", "five", "fifty"}
    assert {(one.kept_id, one.kept_text, one.kept_in) for one in result.duplicates} == {
        (kept, TICKETS[kept], "index")
    }
    assert len(tickets) == 7
    assert tickets.deduplicate(keep=keep, delete=True) == result
    assert ids(tickets) == set(result.kept)


def test_nothing_is_deleted_if_the_kept_record_changes_meanwhile(tickets):
    def replace_it(stage, done, total):
        if stage == "Verifying" and done == total:
            tickets.add(["The stairs are wet"], ["lift"])

    with on_progress(replace_it), pytest.raises(StorageError, match="nothing was deleted"):
        tickets.deduplicate(delete=True)
    assert len(tickets) == 7


@pytest.mark.parametrize("verify", [True, False])
def test_a_batch_is_checked_against_the_index_and_itself_and_is_not_added(tickets, verify):
    batch = ["The roof leaks", "How can I turn off the alarm?", "The roof is leaking", "We need more tea"]
    result = tickets.deduplicate_batch(batch, list("abcd"), verify=verify)

    assert result.kept == ["a", "d"]
    found = [(one.id, one.kept_id, one.kept_in) for one in result.duplicates]
    assert found == [("b", "off", "index"), ("c", "a", "batch")]
    assert len(tickets) == 7
    assert tickets.deduplicate_batch([], verify=verify) == Deduplication([], [])


def test_an_unknown_rule_or_a_repeated_id_is_refused(tickets):
    with pytest.raises(InputError, match="keep must be one of"):
        tickets.deduplicate(keep="best")
    with pytest.raises(InputError, match="same id"):
        tickets.deduplicate_batch(["a", "b"], ["x", "x"])


def test_the_table_holds_no_formula_and_no_control_character(tmp_path):
    duplicate = Duplicate("=1+1", " @SUM(A1);-2", "a\x1b[2J\ud800", 'two\nlines, "é"', "index", 0.91234)
    Deduplication([], [duplicate]).to_csv(tmp_path / "table.csv")

    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["id", "text", "kept_id", "kept_text", "kept_in", "score"],
            ["'=1+1", "' @SUM(A1);'-2", r"a\x1b[2J\ud800", 'two\nlines, "é"', "index", "0.9123"],
        ]
