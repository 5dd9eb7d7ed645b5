"""The verdicts on pairs, with the real models."""

import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cince_index import CinceModel, EncoderError, InputError, Reason, check_pairs
from cince_index.evaluation import read_labelled_pairs
from cince_index.runtime.classifier import PairClassifier
from cince_index.search.verifier import entailment
from cince_index.search.verifier.boilerplate import Boilerplate
from cince_index.search.verifier.demands import Demands
from cince_index.search.verifier.differences import differing_parts
from cince_index.search.verifier.quantities import quantities
from cince_index.search.verifier.verifier import Verifier
from cince_index.search.verifier.words import Edit

RULES = [f"Clause {number} of the lease covers item {7 * number}." for number in range(400)]


@pytest.fixture(scope="module")
def model():
    return CinceModel.general("default")


@pytest.fixture
def reason(model):
    def check(first, second, **options):
        forward, backward = check_pairs([(first, second), (second, first)], model=model, **options)
        assert forward.reason == backward.reason
        assert bool(forward) == forward.same == (forward.reason is None)
        return forward.reason

    return check


@pytest.fixture
def judged(monkeypatch):
    """Lists the pairs of texts that reach the entailment model."""
    seen = []
    logits = PairClassifier.logits

    def recording(self, first, second):
        seen.append((first, second))
        return logits(self, first, second)

    monkeypatch.setattr(PairClassifier, "logits", recording)
    return seen


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("The kettle won't switch on", "I can't turn the kettle on", None),
        ("Where is the nearest library?", "wher is the nearst libary", None),
        ("The walk takes 3 hours.", "The hike lasts three hours.", None),
        ("The fox chased the hen.", "The hen was chased by the fox.", None),
        ("Ann and Joe are here.", "Joe and Ann are here.", None),
        ("Hi team,\nThe lift is broken.\nRegards,\nAnn", "The elevator is broken. Thanks, Joe", None),
        ("Give 2 ml at night.", "Give 20 ml at night.", Reason.NUMBER),
        ("Give 2 ml at night.", "Give 2 l at night.", Reason.NUMBER),
        ("It is -3 outside.", "It is 3 outside.", Reason.NUMBER),
        ("Forward it to Ms Olsen.", "Forward it to Ms Olson.", Reason.NAME),
        ("How do I lock the door?", "How do I unlock the door?", Reason.CONTRADICTION),
        ("Why does the bell ring?", "Why doesn't the bell ring?", Reason.CONTRADICTION),
        ("Trains from Bath to Hull", "Trains from Hull to Bath", Reason.ROLES),
        ("The fox chased the hen.", "The hen chased the fox.", Reason.ROLES),
        ("The pump failed.", "The pump failed. Two people were hurt.", Reason.DETAIL),
        ("How do I bake bread?", "My invoice is wrong", Reason.UNRELATED),
        ("Why was the shop closed?", "When was the shop closed?", Reason.UNRELATED),
        ("Good work 👍", "Good work 👎", Reason.UNREADABLE),
        ("Das Fenster ist offen", "Das Fenster ist geschlossen", Reason.UNREADABLE),
        ("Le chat mange la souris", "Le chat chasse la souris", Reason.UNREADABLE),
        ("Окно открыто", "Окно закрыто", Reason.UNREADABLE),
    ],
)
def test_a_verdict_has_its_reason_in_either_order(reason, first, second, expected):
    assert reason(first, second) == expected


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("Levothyroxine 50 mcg tablet", "Levothyroxine 50 mg tablet", Reason.NUMBER),
        ("The link runs at 10 mbps", "The link runs at 10 gbps", Reason.NUMBER),
        ("Commande annulée", "Commande annulé", Reason.UNREADABLE),
        ("Commande annulée", "Commande annulee", Reason.UNREADABLE),
        ("Bitte Rechnung senden", "Bitte Rechnungen senden", Reason.UNREADABLE),
        ("Supply is 5 mW", "Supply is 5 MW", Reason.NAME),
        ("The speed is 100 Mb/s", "The speed is 100 MB/s", Reason.NAME),
        ("ls -r", "ls -R", Reason.NAME),
        ("https://bit.ly/3xyz", "https://bit.ly/3XyZ", Reason.NAME),
        ("The code is aBcD", "The code is AbCd", Reason.NAME),
        ("Kristin approved the refund", "Kristen approved the refund", Reason.NAME),
        ("Jon Smith paid", "John Smith paid", Reason.NAME),
        ("The invoice was sent to you", "The invoice was sent by you", Reason.ROLES),
        ("The lease ends in 2025", "The lease ends by 2025", Reason.ROLES),
        ("Stress causes insomnia", "Stress is caused by insomnia", Reason.ROLES),
        ("Grade: B-", "Grade: B", Reason.UNREADABLE),
        ("Rated ***", "Rated *****", Reason.UNREADABLE),
        ("Balance: ($50)", "Balance: $50", Reason.UNREADABLE),
        ("The server is down", "Is the server down?", Reason.UNRELATED),
        ("The server is down.", "The server is down?", Reason.UNRELATED),
        ("Doors open at 7am", "Doors open at 7:00 PM", Reason.NUMBER),
        ("The fee is 5 euros", "The fee is $5", Reason.NUMBER),
        ("The launch is on 2024-06-02", "The launch is on June 1, 2024", Reason.NUMBER),
        ("Call 555-123-4567", "Call (555) 123 4568", Reason.NUMBER),
    ],
)
def test_a_small_change_of_meaning_is_refused(reason, first, second, expected, strict):
    assert reason(first, second, strict=strict) == expected


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Meet at 7:00", "Meet at 7"),
        ("Doors open at 7pm", "Doors open at 7:00 PM"),
        ("Doors open at 3 pm", "Doors open at 15:00"),
        ("Call me at 555-123-4567", "Call me on (555) 123 4567"),
        ("The launch is on 2024-06-01", "The launch is on June 1, 2024"),
        ("The fee is 5 euros", "The fee is €5"),
        ("The rent is $1,200 a month", "The rent is 1200 dollars per month"),
        ("git rebase fails", "git rebase is failing"),
        ("My iPhone has 64 GB", "my iphone has 64 gb"),
        ("Is the server down?", "is the server down"),
        ("Any vegan options?", "any vegan options"),
        ("My IPhone broke", "My iPhone broke"),
        ("How do I reset it?", "how do i reset it"),
        ("I recieved the wrong itme", "I received the wrong item"),
        ("Dear Support Team, the lift is broken.", "Hi Ann, the lift is broken."),
    ],
)
def test_another_way_to_write_the_same_is_accepted(reason, first, second, strict):
    assert reason(first, second, strict=strict) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Patient takes prednisone daily", "Patient takes prednisolone daily"),
        ("Add sodium sulfite", "Add sodium sulfate"),
        ("Patient has dysphagia", "Patient has dysphasia"),
        ("Hello Kitty Backpack, pink", "Hello Kitty Lunchbox, pink"),
        ("Hey Jude, piano sheet music", "Hey Joe, piano sheet music"),
        ("Dear Mr Smith, your biopsy is positive.", "Dear Ms Jones, your biopsy is positive."),
    ],
)
def test_a_strict_check_tells_rare_words_and_greeted_names_apart(reason, first, second):
    assert reason(first, second, strict=True) == Reason.NAME


def test_emoji_are_never_the_same_unless_equal(reason):
    assert reason("👍", "👎")
    assert reason("⭐⭐", "⭐")
    assert reason("👍 👍", "👍👍") is None


def test_most_held_out_paraphrases_are_found_and_few_others_accepted(model):
    pairs = read_labelled_pairs(Path(__file__).parents[2] / "benchmarks/data/pairs-held-out.csv")
    verdicts = check_pairs([pair[:2] for pair in pairs], model=model)
    accepted = {True: [], False: []}
    for (_, _, same), verdict in zip(pairs, verdicts, strict=True):
        accepted[same].append(verdict.same)

    assert sum(accepted[True]) >= 0.8 * len(accepted[True])
    assert sum(accepted[False]) <= 0.07 * len(accepted[False])


def test_a_strict_check_refuses_a_question_that_adds_a_word(reason):
    pair = ("Is the shop open?", "Is the shop open on Sunday?")
    assert reason(*pair, strict=True) == Reason.DETAIL


def test_a_long_statement_needs_more_entailment_for_a_number_that_the_other_lacks():
    def demanded(count):
        edit = Edit.between(
            "The storm closed the coastal road and flooded many homes on Monday.",
            f"On Monday the storm shut the coastal road and swamped {count} homes.",
        )
        return Demands.of(edit, 0.8, are_questions=False, strict=False).least_mean_entailment

    assert demanded("40") - demanded("several") == pytest.approx(0.09)


def test_a_threshold_comes_before_the_verifier(reason):
    assert reason("The shop is shut.", "The store is closed.", threshold=0.99) == Reason.THRESHOLD


def test_texts_that_are_equal_but_for_case_and_spacing_need_no_model(reason, judged):
    assert reason("Reset  my ROUTER", "reset my router.") is None
    assert reason("Где мой заказ?", "где мой  заказ?") is None
    assert judged == []


@pytest.mark.parametrize("separator", [" ", "\n"])
def test_only_the_differing_parts_of_long_texts_are_judged(reason, judged, separator):
    def lease(first, second):
        return separator.join([*RULES[:100], first, *RULES[100:300], second, *RULES[300:]])

    original = lease("Pets are allowed.", "The rent is due monthly.")
    assert reason(original, lease("Pets are permitted.", "The rent must be paid monthly.")) is None
    assert reason(original, lease("Pets are permitted.", "The rent is due weekly.")) == Reason.CONTRADICTION
    assert reason(original, lease("Pets are allowed.", "")) == Reason.DETAIL
    assert max(len(text) for pair in judged for text in pair) < 40


def test_a_change_in_one_endless_sentence_is_found():
    words = [f"word{number}" for number in range(50_000)]
    [(first, second)] = differing_parts(" ".join([*words, "up", *words]), " ".join([*words, "down", *words]))
    assert first.replace("up", "down") == second
    assert len(first.split()) == 25


def test_a_difference_that_is_too_long_to_read_is_no_match(reason):
    assert reason("the tap leaks and " * 300, "a faucet drips or " * 300) == Reason.TOO_LONG


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("twenty-five thousand", [25_000]),
        ("1,500 or 1.5k", [1500]),
        ("2nd of a dozen", [2, 12]),
        ("-0.50 on 2025-03-04 in room 007", [Decimal("-0.5"), "2025-03-04", "007"]),
        ("7:00 or 07:00 or 7", [7]),
        ("a 30 second wait", [30]),
    ],
)
def test_numbers_are_read_however_they_are_written(text, values):
    assert list(quantities(text)) == values


@given(*[st.text(st.sampled_from("a1 .,?!-\n:$²½é٣👍\ud800\0Hi") | st.characters(), max_size=20)] * 2)
def test_any_two_texts_get_a_judgement_and_a_text_equals_itself(model, first, second):
    verifier = Verifier(model)
    split = Boilerplate().split
    assert verifier.judge(split(first), split(first), 1).reason is None
    assert verifier.judge(split(first), split(second), 0.7).reason in [None, *Reason]


@pytest.mark.parametrize("pairs", ["ab", ["ab"], [("a",)], [("a", 1)], [("a", "b", True)]])
def test_what_is_no_pair_is_refused(model, pairs):
    with pytest.raises(InputError, match="pairs"):
        check_pairs(pairs, model=model)


def test_a_missing_verifier_names_the_cures(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EncoderError, match=r"nli-deberta.*cince bundle.*verify=False"):
        entailment.model_files()


def test_the_verifier_is_loaded_only_when_a_pair_needs_it():
    code = """
from cince_index import Index
from cince_index.search.verifier.entailment import _loaded

index = Index.build(["The shop is shut.", "the shop is  shut"], encoders="fast")
index.search("shop")
index.paraphrases("The store is closed.", verify=False)
assert index.duplicates() == [["0", "1"]]
assert _loaded.cache_info().misses == 0
assert index.paraphrases("The store is closed.")
assert _loaded.cache_info().misses == 1
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
