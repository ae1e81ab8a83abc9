import random
import re
from collections import Counter

import pytest
from printing import placed
from support import build_text, read, read_text, score, titled

import kg

PAPER = """# Frost Damage in Old Orchards

Ann Smith, José García and Li Wei

Published 3 May 2029. doi:10.5555/frost.17

## Abstract

We measure frost damage in 40 orchards.

## 1 Introduction

Frost is costly [1], at $5 a tree and $10 a row. Others agree [2-4]. See Section 2.1 and Table 1.

## 2 Methods

### 2.1 Damage model

Trees differ in many small ways. The damage after one night is

$$
d = k. A + t
$$ (1)

where t is the hours of frost.

## 3 Results

By Eq. (1), damage doubles on the interval [0, 1].

## References

{}
"""
ENTRIES = "\n".join(
    f"[{n}] Jones A, Brown B. Study number {n} of hardy quince rootstocks. Fruit J. 2020." for n in range(1, 13)
)
TEXT = PAPER.format(ENTRIES)


def test_front_matter_and_section_types():
    chunks = read_text(TEXT).chunks
    assert (chunks[0].doc_type, chunks[0].doc_id, chunks[0].revision) == ("paper", "10.5555/frost.17", "2029")
    assert chunks[0].attributes["authors"] == ["Ann Smith", "José García", "Li Wei"]
    assert chunks[0].attributes["abstract"] == "We measure frost damage in 40 orchards."
    assert [chunk.section_type for chunk in chunks if chunk.title] == [
        "title", "abstract", "introduction", "methodology", "methodology", "results", "references",
    ]  # fmt: skip


def test_an_equation_is_whole_and_with_its_introduction_and_a_price_is_not_one():
    chunks = read_text(TEXT, size=16).chunks
    (holder,) = [chunk for chunk in chunks if "equations" in chunk.attributes]
    assert "after one night is\n$$\nd = k. A + t\n$$ (1)" in holder.text
    assert any("$5 a tree and $10 a row" in chunk.text for chunk in chunks)


def test_citations_and_numbered_references_become_edges():
    document = build_text(TEXT)
    text = {chunk.chunk_id: chunk.text for chunk in document.chunks}
    assert [text[edge.end][:3] for edge in document.edges if edge.edge_type == "cites"] == ["[1]", "[2]", "[3]", "[4]"]
    assert [(text[e.start][:3], text[e.end][:3]) for e in document.edges if e.edge_type == "see_also"] == [
        ("1 I", "2.1"),
        ("3 R", "2.1"),
    ]
    assert "Study number 3 of hardy quince rootstocks" in titled(document.chunks, "1 Introduction").keywords


def test_author_year_citations_choose_among_one_authors_entries():
    entries = (
        "- Lee K (2019a) Quince scab in wet years.\n- Lee K (2019b) Pear rust in dry years.\n- Lee K, "
        "Park S (2021) Medlar rot in cellars.\n- Cho B (n.d.) Notes on grafting."
    )
    document = build_text(
        f"# T\n\n## Abstract\n\nRust is rare (Lee 2019b), "
        f"as Lee and Park (2021) say of rot (Cho, n.d.).\n\n## References\n\n{entries}"
    )
    text = {chunk.chunk_id: chunk.text for chunk in document.chunks}
    assert [text[edge.end][-14:] for edge in document.edges if edge.edge_type == "cites"] == [
        " in dry years.",
        "ot in cellars.",
        "s on grafting.",
    ]


def test_papers_link_to_each_other_and_filter_by_their_facts(library, tmp_path):
    (tmp_path / "a.md").write_text(TEXT)
    (tmp_path / "b.md").write_text(
        "# Quince Yields\n\nBo Chen\n\n2030\n\n## Abstract\n\nFrost cuts yields [1].\n\n## References\n\n"
        "[1] Smith A, García J. Frost damage in old orchards. Fruit J. 2029."
    )
    library.add(tmp_path / "b.md")
    library.add(tmp_path / "a.md")
    assert list(library.cypher("MATCH (:Reference)-[:CITES]->(p:Document) RETURN p.doi AS doi").doi) == [
        "10.5555/frost.17"
    ]
    for where, doc_id in (({"author": "garcía"}, "10.5555/frost.17"), ({"year": 2030}, "quince-yields")):
        assert {hit.doc_id for hit in library.search("frost", where=where)} == {doc_id}
    assert {hit.section_type for hit in library.search("frost", where={"section_type": "methodology"})} == {
        "methodology"
    }
    groups = library.search("quince rootstocks", where={"section_type": "references", "year": 2029}, expand=False)
    assert [len(hit.chunk_ids) for hit in groups] == [6, 6]


def test_real_papers_match_their_publishers_records(shared, tmp_path):
    with kg.open(tmp_path / "papers.kg") as library:
        library.add(shared / "corpus/papers")
        nodes = library.graph.nodes
        assert Counter(
            data["doc_type"] for _, data in nodes(data=True) if data["level"] == "document" and data["source"]
        ) == {"paper": 14}
        cites = [(nodes[b], data) for _, b, data in library.graph.edges(data=True) if data["edge_type"] == "cites"]
    for entry, edge in random.Random(1).sample(cites, 40):
        if "label" not in entry and entry["level"] == "reference":
            assert set(re.findall(r"\w{2,}", entry["text"])[:5]) & set(re.findall(r"\w{2,}", edge["source_evidence"]))
    figures = score("score_papers.py", shared / "corpus/papers", "--store", tmp_path / "papers.kg")
    assert figures["title"] == 1
    assert figures["headings"] >= 0.95
    assert min(figures["reference_count"], figures["table_count"]) >= 0.87
    assert (
        score("score_search.py", shared / "labels/papers-questions.jsonl", "--store", tmp_path / "papers.kg")["found"]
        >= 0.85
    )


@pytest.fixture
def oddity(shared):
    def text_of(name, **options):
        return "\n".join(chunk.text for chunk in read(shared / f"corpus/pdf-oddities/{name}.pdf", **options).chunks)

    return text_of


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("acroform", "First Name Alice"),
        ("cjk-tables", "安徽省建设用地使用标准"),
        ("cropped-page", "Text at left page border"),
        ("fake-bold-duplicates", "ANHUI ANLI ARTIFICIAL LEATHER CO.,LTD."),
        ("google-docs-export", "Example document\nBeautiful is better than ugly."),
        ("ligatures", "Does 'flag' have a ligature?\nDoes 'flag' have a ligature?"),
        ("owner-password-only", "Investment Home Loan Interest Rates\nLoan Type | Principal"),
        ("rotated-table", "\nState / Territory | Permit | Handgun"),
        ("rtl-arabic", "حَبيبي habibi"),
        (
            "scan-no-text",
            "Docling bundles PDF document conversion to JSON and Markdown in an easy self contained package",
        ),
        ("scan-ocr-layer-scanner", "Testdokument\nLorem ipsum dolor sit amet"),
        ("three-column", "final corrective action is necessary to address the unsafe condition"),
        ("word365-export", "Titre\nLorem ipsum dolor\n• Liste\n"),
        ("xfa-static", "Application for Automatic Extension of Time To File Certain Business"),
    ],
)
def test_awkward_pdfs(oddity, name, expected):
    assert oddity(name).count(expected) == 1


def test_a_locked_pdf_needs_its_password(oddity):
    with pytest.raises(kg.UnreadableFileError, match="--password"):
        oddity("password-test")
    assert oddity("password-test", password="test").startswith("Backup4all")


def test_garbled_text_is_reported_and_left_out(shared, oddity):
    assert "garbled" in read(shared / "corpus/pdf-oddities/cid-no-tounicode.pdf").problems[0]
    text = oddity("cid-no-tounicode")
    assert ("Oliveira voulait être écrivain" in text, "\ufffd" in text, "$FWH" in text) == (True, False, False)
    with pytest.raises(kg.UnreadableFileError, match="page 1: garbled"):
        oddity("type3-no-unicode")


def test_without_ocr_a_scan_is_reported_by_page(oddity, tmp_path, monkeypatch):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(kg.UnreadableFileError, match=r"page 1: .*install Tesseract"):
        oddity("scan-no-text")


def test_a_table_keeps_its_empty_cells_and_its_powers(shared):
    chunks = read(shared / "corpus/papers/neurips-2017-attention.pdf").chunks
    assert "Deep-Att + PosUnk [39] |  | 39.2 |  | 1.0 · 10²⁰" in titled(chunks, "Table 2").text
    assert "100K | 4.92 | 25.8 | 65" in titled(chunks, "Table 3").text
    assert "very sharp for this word" in titled(chunks, "Figure 4").text


WORKS = [
    f"{name}, A. and Plum, B. ({2010 + n}). On the {name.lower()} and how it is grafted."
    for n, name in enumerate(["Quince", "Medlar", "Damson", "Sloe", "Bullace", "Gage"])
]
BIOGRAPHY = ["Ann Smith grows pears in the north, and has", "written about them for many years."]


@pytest.mark.parametrize(
    ("heading", "label", "after"),
    [
        ("References", "({}) ", BIOGRAPHY),
        ("R E F E R E N C E S", "{}. ", []),
        ("Literature Cited", "", BIOGRAPHY),
        ("", "[{}] ", []),
    ],
)
def test_a_printed_bibliography_has_one_entry_for_each_work(tmp_path, heading, label, after):
    body = "Old orchards are hurt by late frost, and we measure how much in each of them."
    lines = [("Frost in Orchards", 18, "tibo"), ("Keywords: frost, pears; doi:10.5555/frost.1", 10, "tiro")]
    lines += [("Introduction", 12, "tibo"), *[(body, 10, "tiro")] * 8, *[(heading, 12, "tibo")] * bool(heading)]
    page = [(60, 100 + 16 * n, *line) for n, line in enumerate(lines)]
    for n, work in enumerate(WORKS):
        page += [
            (60, 330 + 22 * n, label.format(n + 1) + work, 9, "tiro"),
            (76, 341 + 22 * n, "Fruit Letters 4, 1-9.", 9, "tiro"),
        ]
    page += [(60, 500 + 11 * n, line, 9, "tiro") for n, line in enumerate(after)]
    chunks = read(placed(tmp_path / "a.pdf", page)).chunks
    expected = [f"{label.format(n)}{work} Fruit Letters 4, 1-9." for n, work in enumerate(WORKS, 1)]
    assert [chunk.text for chunk in chunks if chunk.level == "reference"] == expected
    assert any(" ".join(after) in chunk.text for chunk in chunks)
