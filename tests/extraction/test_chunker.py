import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_text

import kg
from kg.extraction.chunker import Chunking
from kg.text.plain import match_key
from kg.text.sentences import sentences

WORDS = st.sampled_from("apple levy grower the of must Form Pub. 12 crêpe U.S. end. Next".split())
PROSE = st.lists(WORDS, min_size=1, max_size=90).map(lambda words: "So " + " ".join(words))
BLOCKS = st.lists(
    st.tuples(st.sampled_from(["", "", "- ", "## ", "### ", "**Note.** "]), PROSE), min_size=1, max_size=12
)


@given(BLOCKS, st.integers(20, 120))
def test_all_text_lands_once_and_in_order(blocks, size):
    text = "# Title\n\n" + "\n\n".join(mark + prose for mark, prose in blocks)
    chunks = read_text(text, size=size).chunks
    assert match_key("".join(chunk.text for chunk in chunks)) == match_key(text)
    position = {chunk.chunk_id: chunk.position for chunk in chunks}
    assert len(position) == len(chunks)
    assert all(position[chunk.parent_chunk_id] < chunk.position for chunk in chunks[1:])


@given(st.lists(PROSE, min_size=1, max_size=8), st.integers(16, 120))
def test_no_chunk_of_prose_passes_the_size(paragraphs, size):
    chunks = read_text("# Title\n\n" + "\n\n".join(paragraphs), size=size).chunks
    assert max(len(chunk.text.split()) for chunk in chunks) <= size


@given(st.text(max_size=300))
def test_any_text_is_read_or_refused_by_name(text):
    try:
        chunks = read_text(text).chunks
    except kg.UnreadableFileError:
        return
    assert chunks[0].level == "document"


def test_a_long_list_runs_on_under_its_lead_in():
    items = "\n".join(f"- Item number {n} is not taxed at all." for n in range(12))
    chunks = read_text(f"# T\n\n## Rules\n\nThe following are exempt.\n\n{items}", size=40).chunks
    assert "The following are exempt.\n• Item number 0" in chunks[1].text
    assert {(c.parent_chunk_id, c.context) for c in chunks[2:]} == {(chunks[1].chunk_id, "The following are exempt.")}


def test_overlap_is_context_within_a_section_and_never_text():
    first, second = " ".join(["One"] * 22) + " last words here.", " ".join(["Two"] * 25) + "."
    chunks = read_text(f"# T\n\n## A\n\n{first}\n\n{second}\n\n## B\n\nThree.", size=30, overlap=3).chunks
    assert [(c.context, c.text[:3]) for c in chunks[2:]] == [("last words here.", "Two"), ("", "B\nT")]


@pytest.mark.parametrize("settings", [(0, 0), (100, 100), (100, -1), (10**6, 0)])
def test_impossible_sizes_are_refused(settings):
    with pytest.raises(kg.QueryError):
        Chunking(*settings)


def test_line_ends_and_a_byte_order_mark_change_nothing():
    text = "# Café\n\n## Crêpes\n\nOne line\nand another.\n"
    assert read_text("\ufeff" + text.replace("\n", "\r\n")).chunks == read_text(text).chunks


def test_sentences_do_not_end_at_abbreviations():
    assert sentences("See Pub. 550 and Rev. Proc. 80-11. The U.S. Treasury agrees.") == [
        "See Pub. 550 and Rev. Proc. 80-11.",
        "The U.S. Treasury agrees.",
    ]
