import time

import pytest
from support import build_text

from kg.graph.model import Tree
from kg.graph.numbered import numbered_edges

TEXT = """# {title}

## 1 Start

This Agreement is short. {sentence}

## 2 Terms

### Table 2: Yields by year

| Year | Yield |
|---|---|
| 2030 | 4 |

## 3 Fees

Fees are due.

## Appendix A

More.
"""


def linked(sentence, title="Orchard Lease"):
    document = build_text(TEXT.format(title=title, sentence=sentence))
    titles = {chunk.chunk_id: chunk.title.partition(":")[0] for chunk in document.chunks}
    edges = [edge for edge in document.edges if edge.edge_type == "see_also" and titles[edge.start] == "1 Start"]
    return sorted(titles[edge.end] for edge in edges)


@pytest.mark.parametrize(
    "words",
    [
        "Section 2 of RFC 7230",
        "Section 2 of [RFC7230]",
        "RFC 7230, Section 2",
        "RFC 7230, Section 2 and Section 3",
        "[RFC7230] Section 2",
        "[7, Section 2]",
        "EIP-1559 section 3",
        "26 U.S.C. § 2",
        "17 CFR §§ 2, 3",
        "Internal Revenue Code section 2",
        "COBS Chapter 3",
        "Section 2 of the Securities Act",
        "Section 2 in the Clean Water Act",
        "section 2(a)(ii) of the 1933 Act",
        "Section 2 of the Master Agreement",
        "SECTION 2 OF THE MASTER AGREEMENT",
        "Section 2 (Terms) of the Master Agreement",
        "Appendix A to the Master Agreement",
        "Sections 2 and 3 of the Master Agreement",
        "Sections 2(a) or 3(b) of the Master Agreement",
        "Section 2 and Section 3 of the Master Agreement",
        "Chapter 3 of Part 4 of the Insolvency Regulations",
        "Section 2 of Exhibit B",
        "section 2 of said act",
        "Section 2 thereof",
        "Section 2 of their paper",
        "Table 2 in Smith (2019)",
        "Table 2 in Smith and Jones",
        "Table 2 from Smith et al.",
        "Table 2 in Section 3 of [7]",
        "the yields (Smith, 2019, Table 2)",
        "Supplementary Table 2",
        "Table 2 in the supplementary material",
    ],
)
def test_a_part_of_another_text_is_not_linked(words):
    assert linked(f"For more we refer to {words}.") == []


@pytest.mark.parametrize(
    ("words", "titles"),
    [
        ("Table 2 in Section 3", ["3 Fees", "Table 2"]),
        ("Table 2 in Appendix A", ["Appendix A", "Table 2"]),
        ("Table 2 of the Appendix", ["Table 2"]),
        ("Table 2 in Annex B", ["Table 2"]),
        ("Table 2 in English", ["Table 2"]),
        ("Table 2 in March 2030", ["Table 2"]),
        ("Table 2 of the main paper", ["Table 2"]),
        ("the yields (Table 2) of Quince", ["Table 2"]),
        ("the yields (Smith, 2019; Table 2)", ["Table 2"]),
        ("the yields [7], Table 2", ["Table 2"]),
        ("Section 2 of this paper", ["2 Terms"]),
        ("Section 2 of this Agreement", ["2 Terms"]),
        ("SECTION 2 OF THIS AGREEMENT", ["2 Terms"]),
        ("Section 2 of the Orchard Lease", ["2 Terms"]),
        ("Section 2 [Terms]", ["2 Terms"]),
        ("Section 2 in order to pay", ["2 Terms"]),
        ("Section 2 of RFC 7230 and Section 3", ["3 Fees"]),
        ("Section 3, Table 2 of [7] being old", ["3 Fees"]),
        ("RFC 7230, Section 2 and Section 3 above", ["3 Fees"]),
    ],
)
def test_a_part_of_this_text_is_linked(words, titles):
    assert linked(f"For more we refer to {words}.") == titles


@pytest.mark.parametrize("words", ["Section 2 of RFC 7230", "Section 2 of [RFC7230]", "RFC 7230, Section 2"])
def test_a_document_may_name_itself(words):
    assert linked(f"For more we refer to {words}.", title="RFC 7230: Message Syntax") == ["2 Terms"]


def test_the_agreement_is_this_one_only_where_the_text_mostly_calls_itself_so():
    sentence = "Pay under Section 2 of the Agreement."
    assert linked(f"{sentence} Sign this Agreement.") == ["2 Terms"]
    assert linked(f"{sentence} This Amendment changes the Agreement.") == []


@pytest.mark.parametrize("piece", ["Section 2 and ", "Table 2 of The Long ", "the Aa ", "§ 2(a)", "Table 2 in Part I "])
def test_a_very_long_sentence_is_read_in_linear_time(piece):
    tree = Tree(build_text(TEXT.format(title="Lease", sentence="")).chunks)

    def seconds(repeats):
        start = time.process_time()
        list(numbered_edges(tree, [(chunk, piece * repeats) for chunk in tree.chunks]))
        return time.process_time() - start

    assert seconds(2000) < 30 * seconds(200) + 0.05
