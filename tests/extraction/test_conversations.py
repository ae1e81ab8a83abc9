import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import PROTOCOL, build, build_text, read, read_text

import kg
from kg.store.passages import passages

TEXT_FILES = ["eip-90001.md", "thread.md", "topic.json", "call-12.vtt", "minutes.md", "code/fees/chain.py"]


def said(document, kind):
    by_id = {chunk.chunk_id: chunk.attributes.get("post_number") for chunk in document.chunks}
    return [(by_id[edge.start], by_id[edge.end]) for edge in document.edges if edge.edge_type == kind]


@pytest.mark.parametrize("name", TEXT_FILES)
def test_line_ends_and_a_byte_order_mark_change_nothing(name, tmp_path):
    plain, saved = (tmp_path / folder / name.rpartition("/")[2] for folder in ("a", "b"))
    for path, form in (
        (plain, lambda data: data),
        (saved, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")),
    ):
        path.parent.mkdir()
        path.write_bytes(form((PROTOCOL / name).read_bytes()))
    assert read(saved) == read(plain)


def test_a_specs_front_matter_is_its_metadata_and_each_chunks_context():
    root, *rest = read(PROTOCOL / "eip-90001.md").chunks
    assert (root.doc_id, root.doc_type, root.title) == ("EIP-90001", "spec", "EIP-90001: Crate fees")
    assert root.attributes["number"] == 90001 and root.attributes["authors"] == ["Zoë Quince", "Ada Tarn"]
    assert all("Final, Standards Track, Core" in passages(chunk)[0] for chunk in rest)
    assert read(PROTOCOL / "eip-90002.md").chunks[0].title == "EIP-90002: Meta: the crate envelope"


def test_a_long_code_block_is_one_chunk_and_is_indexed_in_parts():
    code = "\n".join(f"    step_{n} = compute(step_{n - 1}, {n})" for n in range(300))
    (chunk,) = [chunk for chunk in read_text(f"# T\n\nIntro.\n\n```\n{code}\n```\n").chunks if "step_1 " in chunk.text]
    assert chunk.text.endswith(code.strip()) and len(passages(chunk)) > 5


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("See EIP-1559, eip4844 and RFC 9110.", ["EIP-1559", "EIP-4844", "RFC-9110"]),
        ("EIPs 2718, 2930 and 4895 apply.", ["EIP-2718", "EIP-2930", "EIP-4895"]),
        ("A rip 20 feet long, a pep 3 times a day, RECIPE 7.", []),
    ],
)
def test_any_document_may_name_a_spec(text, named):
    assert [reference.target.doc_id for reference in build_text(f"# Notes\n\n{text}").references] == named


def test_a_thread_keeps_posts_apart_and_credits_what_is_quoted():
    document = build(read(PROTOCOL / "thread.md"))
    assert document.problems == ["only 3 of the thread's 9 posts are in this export"]
    about = [
        (c.attributes["author"], c.attributes["post_number"], bool(passages(c)))
        for c in document.chunks
        if "doubles" in c.text
    ]
    assert about == [("René", 2, True), ("René", 3, False)]
    assert said(document, "quotes") == [(3, 2)] and said(document, "replies_to") == [(2, 1), (3, 2)]


def test_discourse_json():
    document = build(read(PROTOCOL / "topic.json"))
    indexed = {c.text: c.attributes["author"] for c in document.chunks if passages(c)}
    assert indexed["Thanks, that freed 40 GB & more."] == "ada" and indexed["Archive nodes never prune."] == "zoe"
    assert sum("eighteen days" in text for text in indexed) == 1 and not document.problems
    assert said(document, "quotes") == [(3, 2)] and said(document, "replies_to") == [(2, 1), (3, 2)]


def test_a_raw_discourse_page():
    document = build_text(
        "ada | 2030-01-01 10:00:00 UTC | #1\n\nCrates are too dear for small growers.\n\n-------------------------\n\n"
        'bo | 2030-01-02 10:00:00 UTC | #4\n\n[quote="ada, post:1"]\ntoo dear\n[/quote]\nNot on quiet days.\n'
    )
    assert said(document, "quotes") == [(4, 1)] and document.chunks[-1].attributes["author"] == "bo"


def test_cues_are_joined_into_turns_under_announced_topics():
    turns = [c for c in read(PROTOCOL / "call-12.vtt").chunks if c.level == "turn"]
    assert [(c.attributes["speaker"], c.attributes["time"]) for c in turns] == [
        ("Zoë Quince", "00:00:05"),
        ("Ada Tarn", "00:01:10"),
    ]
    assert turns[0].text == "Zoë Quince: Welcome, everyone. The testnet has been stable for a week."
    assert turns[1].breadcrumb[-1].startswith("launch date of EIP-90001")


def test_voice_tags_name_the_speaker():
    text = (
        "WEBVTT Standup\n\n00:01.000 --> 00:02.000\n<v Bo>Note: we ship &amp; rest.\n\n00:02.000 --> 00:03.000\nSoon.\n"
    )
    root, turn = read_text(text, ".vtt").chunks
    assert (root.title, turn.text) == ("Standup", "Bo: Note: we ship & rest. Soon.")


def test_minutes_have_turns_under_their_agenda():
    turns = [c for c in read(PROTOCOL / "minutes.md").chunks if c.level == "turn"]
    assert [(c.breadcrumb[-1], c.title, c.attributes["time"]) for c in turns[1:3]] == [
        ("Pruning", "René", "after 00:02:05"),
        ("Audit", "Ada", "00:14:30"),
    ]


def test_a_reference_page_with_bold_labels_is_not_a_transcript():
    page = "# API\n\n" + "## f\n\n**Parameters**\n\nSome.\n\n**Returns**\n\nA value.\n\n" * 4
    assert read_text(page).chunks[0].doc_type == "document"


@pytest.mark.parametrize(
    ("text", "suffix", "cause"), [("[1]", ".json", "not a Discourse"), ("Hi", ".vtt", "not WebVTT")]
)
def test_a_file_of_another_format_is_named(text, suffix, cause):
    with pytest.raises(kg.UnreadableFileError, match=cause):
        read_text(text, suffix)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Ada", "Zoë Q"]),
            st.from_regex(r"(Next up is )?([a-zé]{1,8} ){1,70}[a-z]+\.", fullmatch=True),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_no_spoken_word_is_lost_or_given_to_another(cues):
    text = "WEBVTT\n\n" + "".join(
        f"00:00:0{n}.000 --> 00:00:0{n}.900\n{who}: {words}\n\n" for n, (who, words) in enumerate(cues)
    )
    chunks = [chunk for chunk in read_text(text, ".vtt", size=32).chunks if chunk.text]
    kept = [(c.attributes["speaker"], word) for c in chunks for word in c.text.removeprefix(f"{c.title}: ").split()]
    assert kept == [(who, word) for who, words in cues for word in words.split()]


def heard(text, suffix):
    return [(c.attributes.get("speaker"), c.body.removeprefix(": ")) for c in read_text(text, suffix).chunks if c.body]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["<v Raj>Agreed?</v>\n<v Ann>No.</v>"], [("Raj", "Agreed?"), ("Ann", "No.")]),
        (["Bo: <i>Keep</i> it < 5 ms and > 9 Gb."], [("Bo", "Keep it < 5 ms and > 9 Gb.")]),
        (["one<00:00:00.500><c> two</c>", "one two", "one two\nthree"], [("", "one two three")]),
        (["Hello.", "Step one: rake.", "Rest."], [("", "Hello. Step one: rake. Rest.")]),
    ],
)
def test_cues_as_tools_write_them(cues, expected):
    assert heard("WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n{cue}\n\n" for cue in cues), ".vtt") == expected


@pytest.mark.parametrize("form", ["**{} (0:01:05):** ", "{}  0:03\n", "- **{}:** ", "[10:02] {}: ", "**{}**\xa0- "])
def test_minutes_as_tools_write_them(form):
    turns = "".join(f"{form.format(name)}We agree.\n\n" for name in ("Ada Tarn", "Bo") * 2)
    found = heard(f"# Meeting\n\n{turns}Decision: buy pears.\n", ".md")
    assert found == [("Ada Tarn", "We agree."), ("Bo", "We agree.")] * 2 + [(None, "Decision: buy pears.")]


@pytest.mark.parametrize(
    "text",
    [
        "# On-call runbook\n\n" + "Symptom: slow.\n\nCause: load.\n\n" * 3,
        "[10:00:01] INFO: up\n[10:00:02] ERROR: down\n" * 3,
        "**v1.2.0** (2024-03-01):\n\nFaster.\n\n**v1.1.0** (2024-01-01):\n\nFirst.\n",
        "# Format\n\n```\n**al** (2024-03-01):\n**bo** (2024-03-02):\n```\n",
    ],
)
def test_what_only_looks_like_a_conversation(text):
    assert read_text(text).chunks[0].doc_type == "document"


def test_markup_that_changes_the_meaning_is_kept():
    post = {"post_number": 1, "cooked": "<p>It is 2<sup>8</sup> g, and costs <del>10</del> 20.</p>"}
    topic = json.dumps({"title": "T", "post_stream": {"posts": [post]}})
    assert read_text(topic, ".json").chunks[-1].text == "It is 2^8 g, and costs ~~10~~ 20."
