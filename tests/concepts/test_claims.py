import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg.concepts import check_claim
from kg.concepts.claims import facts

SOURCE = (
    "File Form 77 by March 3 if you paid $1,200 or more. Enter the total in boxes 2 through 4. "
    "You may round to whole dollars. The following is not heritage fruit.\n• Fruit that lay in cold storage."
)


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("File Form 78 by March 3 if you paid $1,200 or more.", "Form 78"),
        ("File Form 77 by April 3 if you paid $1,200 or more.", "April 3"),
        ("File Form 77 by March 3 if you paid $120 or more.", "120"),
        ("Enter the total in box 5.", "box 5"),
        ("You must round to whole dollars.", "does not require"),
        ("File Form 77 by March 3.", "leaves out the condition"),
        ("Always file Form 77 by March 3.", "always"),
        ("Fruit that lay in cold storage is heritage fruit.", "entailment"),
        ("", "no claim"),
    ],
)
def test_an_unsupported_claim_is_rejected_with_the_reason(claim, reason):
    verdict = check_claim(claim, SOURCE)
    assert not verdict.supported
    assert reason in verdict.reason


def test_a_paraphrase_is_accepted_and_the_sources_own_sentence_needs_no_model(monkeypatch):
    assert check_claim("If you paid at least $1,200, Form 77 is to be filed by March 3.", SOURCE).supported
    monkeypatch.delattr("kg.concepts.claims.load_cross_encoder")
    assert check_claim("You may round to whole dollars.", [SOURCE]).score == 1


@given(st.lists(st.sampled_from([*SOURCE.split(), "May", "two", "days", "line", "7a", "Schedule", "D", "0.50"])))
def test_a_text_states_its_own_facts(words):
    assert facts(" ".join(words)) <= facts(" ".join(words), generous=True)


def test_the_labelled_claims(shared):
    rows = [json.loads(line) for line in (shared / "labels/claims.jsonl").read_text().splitlines()]
    accepted = {True: [], False: []}
    for row in rows:
        accepted[row["supported"]].append(check_claim(row["claim"], row["passage"]).supported)
    assert sum(accepted[True]) >= 0.8 * len(accepted[True])
    assert sum(accepted[False]) <= 0.1 * len(accepted[False])
