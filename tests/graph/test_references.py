import pytest
from support import build_text

import kg

BOOKLET = "# Instructions for Form 77\n\n## Line 1. Wages\n\nA.\n\n## Line 2. Tips\n\n{}\n\n## Line 3. Total\n\nB."


def named(sentence):
    targets = [reference.target for reference in build_text(BOOKLET.format(sentence)).references]
    return [
        " ".join(filter(None, [t.doc_id, t.kind, t.first, t.last * (t.last != t.first), t.division, t.heading]))
        for t in targets
    ]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("See lines 1, 3, and 5a.", ["77 line 1", "77 line 3", "77 line 5a"]),
        ("Skip lines 8 through 27.", ["77 line 8 27"]),
        ("Enter it on line 3b of Form 1040.", ["1040 line 3b"]),
        ("Enter it on Form 1040 or 1040-SR, line 3b.", ["1040 line 3b", "1040-SR line 3b"]),
        ("Use Schedule D (Form 1040), Part II, line 13.", ["1040 Schedule D line 13"]),
        ("It is in box 10 of your Form W-2.", ["W-2 box 10"]),
        ("It is in box 1 (Wages) of Form W-2.", ["W-2 box 1"]),
        ("Read chapter 4 of Pub. 550.", ["Pub. 550 chapter 4"]),
        ("See Wash Sales in Pub. 550.", ["Pub. 550 Wash Sales"]),
        ("On line 3, 20% is due.", ["77 line 3"]),
        ("Use line 1 of the Loss Worksheet.", []),
        ("Use line 1 of that form.", []),
        ("Attach Form 90, Schedule B.", ["90 Schedule B"]),
        ("Attach Schedules K-2 and K-3 (Form 90).", ["90 Schedule K-2", "90 Schedule K-3"]),
        ("Write to Tax Forms and Publications 1111 Orchard Ave. NW.", []),
    ],
)
def test_a_reference_goes_to_the_document_that_it_names(sentence, expected):
    assert named(sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Add lines 1 and 3.", [("includes", "1", False, ""), ("includes", "3", False, "")]),
        ("Subtract line 1 from line 3.", []),
        ("This amount is included on line 3.", [("includes", "3", True, "")]),
        ("This amount is not included on line 3.", [("excludes", "3", True, "")]),
        ("Do not include amounts shown on line 1.", [("excludes", "1", False, "")]),
        ("Enter the part of the amount on line 1 that was cash.", [("includes", "1", True, "")]),
        ("Any amount over $500 is also included on line 1.", []),
        ("Tips over $500 are also included on line 1.", [("includes", "1", True, "over $500")]),
        (
            "If you were paid in cash, include this amount on line 3.",
            [("includes", "3", True, "if you were paid in cash")],
        ),
    ],
)
def test_amounts(sentence, expected):
    references = [r for r in build_text(BOOKLET.format(sentence)).references if r.edge_type != "see_also"]
    assert [(r.edge_type, r.target.first, r.inward, r.condition) for r in references] == expected


@pytest.mark.parametrize("condition", ["only if you were paid", "if you were paid", "unless you were paid"])
def test_a_condition_is_shown_in_its_own_words(condition):
    references = build_text(BOOKLET.format(f"Include this amount on line 3 {condition}.")).references
    (reference,) = [r for r in references if r.edge_type == "includes"]
    via = kg.Via("includes", from_title="Line 3", condition=reference.condition)
    assert str(via).startswith(f"includes ({condition}), from Line 3")


def edges(text, kind):
    document = build_text(text)
    name = {
        c.chunk_id: " > ".join([*c.breadcrumb[1:], c.title]) for c in [*document.chunks, *document.externals.values()]
    }
    return [(name[edge.start], name[edge.end]) for edge in document.edges if edge.edge_type == kind]


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("Limits, earlier", "Apples > Limits"),
        ("Limits, later", "Quinces > Limits"),
        ("Limits under Quinces", "Quinces > Limits"),
    ],
)
def test_direction_and_parent_choose_among_equal_headings(words, target):
    text = f"# T\n\n## Apples\n\n### Limits\n\nA.\n\n## Pears\n\nSee {words}.\n\n## Quinces\n\n### Limits\n\nB."
    assert edges(text, "see_also") == [("Pears", target)]


def test_a_heading_that_is_not_there_is_listed_and_not_guessed():
    document = build_text("# T\n\n## Limits\n\nA.\n\n## Pears\n\nSee Limits on Pears, later.")
    assert [item.words for item in document.unresolved] == ["Limits on Pears"]
    assert not [edge for edge in document.edges if edge.edge_type == "see_also"]


def test_authorities_are_external_nodes():
    text = BOOKLET.format(
        "See section 897(h), Regulations section 1.671-5(f), Rev. Proc. 80-11, and section 11 of Pub. 15."
    )
    assert [end for _, end in edges(text, "external_ref")] == [
        "Code section 897",
        "Regulations section 1.671-5",
        "Rev. Proc. 80-11",
    ]


def test_a_definition_reaches_its_uses_but_a_common_word_does_not():
    uses = "".join(f"## Part {n}\n\nCount each tree.\n\n" for n in range(15))
    text = (
        f"# T\n\n## Terms\n\nA frost night is any night below zero. "
        f"The term “tree” means a woody plant.\n\n## Pay\n\nPay for frost nights.\n\n{uses}"
    )
    assert edges(text, "defines") == [("Terms", "Pay")]
