"""Users' own families and formats, and what keeps one family's rules out of another's documents."""

import inspect
import os
import re

import pytest
from printing import placed
from support import SAMPLE, build_text, contents, run_kg

import kg
from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.families import BUILT_IN
from kg.families.irs.mentions import NAMES
from kg.family import Families
from kg.graph.carve_outs import OPENINGS
from kg.graph.mentions import TokenizedSentence
from kg.ingest.reading import read_document


class Bylaws(kg.Family):
    doc_types = ("bylaw",)
    has_editions = True

    def outline(self, content):
        named = re.match(r"(Bylaw \d+)(?: of (\d{4}))?", content.title)
        return content.outline("bylaw", named[1], named[2] or "") if named else None

    def add_references(self, builder):
        for chunk, sentence in builder.sentences():
            for name in set(re.findall(r"Bylaw \d+", sentence.text)) - {chunk.doc_id}:
                builder.add_reference(chunk, name, sentence.text, kg.Target(name))


class Faulty(kg.Family):
    doc_types = ("faulty",)

    def outline(self, content):
        return 1 / 0 if "Dues" in content.title else None


@pytest.fixture
def club(tmp_path):
    (folder := tmp_path / "club").mkdir()
    (folder / "dues.md").write_text("# Bylaw 7: Dues\n\nDues are $40 a year. Bylaw 9 says when they are waived.")
    (folder / "notice.txt").write_text("Spring notice\n\nPay what Bylaw 7 asks by May.")
    placed(folder / "waivers.pdf", [(60, 100, "Bylaw 9: Waivers", 18, "hebo"), (60, 140, "Students pay no dues.")])
    return folder


def types(library):
    return sorted(file["doc_type"] for file in library.stats()["files"])


def test_a_family_takes_blocks_from_any_format_and_links_in_any_order(club, tmp_path):
    with (
        kg.open(tmp_path / "a.kg", families=[Bylaws()]) as one,
        kg.open(tmp_path / "b.kg", families=[Bylaws()]) as other,
    ):
        one.add(club)
        for path in sorted(club.iterdir(), reverse=True):
            other.add(path)
        assert types(one) == ["bylaw", "bylaw", "document"]
        way = one.path(one.outline("notice.txt")[0], one.outline("Bylaw 9")[0])
        assert [(step.edge.edge_type, step.chunk.doc_id) for step in way] == [
            ("see_also", f"Bylaw {n}") for n in (7, 9)
        ]
        assert contents(one) == contents(other)


def test_a_family_that_looks_at_a_file_and_declines_changes_nothing(sample, tmp_path):
    with kg.open(tmp_path / "a.kg", families=[Bylaws()]) as library:
        library.add(SAMPLE)
        assert contents(library) == contents(sample)


def test_a_new_family_reaches_the_files_that_are_there_and_is_then_needed_to_write(club, tmp_path):
    with kg.open(tmp_path / "a.kg") as library:
        library.add(club)
        assert types(library) == ["document"] * 3
    with kg.open(tmp_path / "a.kg", families=[Bylaws()]) as library:
        assert len(library.add().upgraded) == 3 and types(library).count("bylaw") == 2
        assert library.add(club).upgraded == []
    with kg.open(tmp_path / "a.kg") as library:
        with pytest.raises(kg.StoreError, match="type bylaw, whose family was not given"):
            library.add(club)
        assert library.search("student dues")[0].doc_id == "Bylaw 9" and not library.stats()["older_rules"]


def test_a_later_edition_of_a_users_family_supersedes_an_earlier(tmp_path):
    for year, dues in ((2029, 30), (2031, 40)):
        (tmp_path / f"{year}.md").write_text(f"# Bylaw 7 of {year}\n\nDues are ${dues} a year.")
    with kg.open(tmp_path / "a.kg", families=[Bylaws()]) as library:
        library.add(tmp_path.glob("*.md"))
        assert [hit.revision for hit in library.search("dues")] == ["2031"]
        assert [hit.revision for hit in library.search("dues", where={"year": 2030})] == ["2029"]
    without_family = run_kg("search", "dues", "--store", tmp_path / "a.kg").stdout
    assert "$40" in without_family and "$30" not in without_family


def test_a_fault_in_a_family_is_named_and_costs_one_file(club, tmp_path):
    with kg.open(tmp_path / "a.kg", families=[Faulty()]) as library:
        with pytest.raises(kg.AddError, match=r"dues\.md: the family Faulty failed on it \(ZeroDivisionError"):
            library.add(club)
        assert library.stats()["documents"] == 2


@pytest.mark.parametrize("families", [[Bylaws], [kg.Family()], [Bylaws(), Bylaws()]])
def test_what_is_no_family_of_its_own_is_refused(families, tmp_path):
    with pytest.raises(kg.QueryError, match="family"):
        kg.open(tmp_path / "a.kg", families=families)


def test_the_command_takes_families_from_the_environment(club, tmp_path):
    (tmp_path / "bylaws.py").write_text(f"import re\nimport kg\n{inspect.getsource(Bylaws)}")
    environment = os.environ | {"KG_FAMILIES": "bylaws:Bylaws"}
    assert "Bylaw 9" in run_kg("add", club, cwd=tmp_path, env=environment).stdout
    wrong = run_kg("stats", cwd=tmp_path, env=environment | {"KG_FAMILIES": "bylaws:Absent"})
    assert wrong.returncode and "KG_FAMILIES cannot be loaded" in wrong.stderr


def test_a_memos_forms_are_not_the_irss(orchard, tmp_path):
    (tmp_path / "memo.md").write_text("# Leave\n\nSubmit Form 27 and Form 4711 to HR. See Publication 9 on sales tax.")
    (tmp_path / "note.md").write_text("# Harvest\n\nCopy box 2 of Form 88-ORC.")
    (tmp_path / "letter.md").write_text("# Letter\n\nThe IRS wants Form 4868.")
    orchard.add(tmp_path.glob("*.md"))
    steps = {name: orchard.edges_from(orchard.outline(f"{name}.md")[0]) for name in ("memo", "note", "letter")}
    assert {name: [(s.edge.edge_type, s.chunk.doc_id) for s in found] for name, found in steps.items()} == {
        "memo": [],
        "note": [("see_also", "88-ORC")],
        "letter": [("external_ref", "4868")],
    }


@pytest.mark.parametrize(("patterns", "pattern"), [(own, p) for own in (NAMES, OPENINGS) for p in own.patterns])
def test_each_token_pattern_finds_its_example(patterns, pattern):
    sentence = TokenizedSentence(pattern.example)
    assert (pattern.label, 0, len(sentence.tokens)) in patterns.find(sentence)


def test_an_edge_says_what_found_it():
    text = (
        "# Rules\n\n## 1 Fees\n\nSee Section 2.\n\n## 2 Picking days\n\nPick daily.\n\n## Rest\n\nSee Fees due, later."
    )
    document = build_text(f"{text}\n\n## Fees due\n\nIn May.")
    creators = {edge.source_evidence: edge.created_by for edge in document.edges if edge.edge_type == "see_also"}
    assert creators == {"See Section 2.": "regex", "See Fees due, later.": "spacy"}


def test_help_explains_every_option_or_says_which_method_does():
    docs = {name: m.__doc__ for name, m in inspect.getmembers(kg.Library, inspect.isfunction) if name[0] != "_"}
    unexplained = []
    for name, doc in docs.items():
        told = doc + "".join(docs.get(other, "") for other in re.findall(r"`(\w+)`", doc))
        options = [p.name for p in inspect.signature(getattr(kg.Library, name)).parameters.values()][2:]
        unexplained += [(name, option) for option in options if not re.search(rf"\b{option}\b", told)]
    assert unexplained == []


@pytest.mark.parametrize(
    ("method", "code", "message"),
    [
        ("outline", lambda _, content: content.outline("faulty", "A-1", "10"), "the revision is '10'"),
        ("outline", lambda _, content: content.outline("other"), "one of its `doc_types`"),
        ("outline", lambda _, content: True, "must return None"),
        ("add_references", lambda _, b: b.add_reference(b.root, "a", "a", "A-1"), "must be a kg.Target"),
        ("add_references", lambda _, b: b.add_edge(b.root, b.root, "undoes", "a"), "no edge type 'undoes'"),
        ("add_references", lambda _, b: b.add_reference(b.root, "a", "a", kg.Target("A", family="Ecos")), "'Ecos'"),
    ],
)
def test_a_newcomers_mistakes_are_named(method, code, message):
    family = type("Mistaken", (kg.Family,), {"doc_types": ("faulty",), method: code})
    with pytest.raises(kg.UnreadableFileError, match=message):
        read_document(Source(b"# Dues\n\nPay.", ".md"), Families(BUILT_IN, [family()]), len, Chunking())
