"""A file is left out of a search only for a later edition of the very same publication, and never in silence."""

import json
import random
import shutil
from pathlib import Path

import pymupdf
import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate
from support import read_text, run_kg
from typeset import typeset

import kg

MASTHEAD = "Department of the Treasury, Internal Revenue Service"
ENGLISH = "Report each payment for fruit on your return. Keep the buyer's statement with your records for four years."
SPANISH = "Declare cada pago por fruta en su declaración. Guarde el comprobante del comprador durante cuatro años."
UNRELATED = "Staff who want a locker should hand this sheet to the caretaker, together with a small deposit."


def document(title, own_word, body=ENGLISH, masthead=MASTHEAD):
    return f"# {title}\n\n{masthead}\n\n## Payments\n\n{body}\n\n## Special Cases\n\nThe {own_word} rule applies.\n"


def found_in(library, words, **options):
    hits = library.search(words, k=20, **options)
    return {Path(h.source).name for hit in hits for h in (hit, *hit.also_in) if words in h.text.lower()}


def names(superseded):
    return {Path(old).name: Path(new).name for old, new in superseded.items()}


@pytest.fixture(scope="module")
def editions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editions")
    for year, word in ((2021, "badger"), (2023, "heron"), (2025, "otter")):
        (folder / f"p7-{year}.md").write_text(document(f"Publication 7 ({year})", word))
    (folder / "minutes.md").write_text("# Bees\n\nThe hives stand by the quinces and swarm in May.")
    with kg.open(folder / "e.kg") as library:
        library.report = library.add(folder)
        library.folder = folder
        yield library


def test_add_check_and_stats_name_each_superseded_file(editions):
    expected = {"p7-2021.md": "p7-2025.md", "p7-2023.md": "p7-2025.md"}
    assert names(editions.report.superseded) == expected
    assert names(editions.add(editions.folder / "p7-2025.md").superseded) == expected
    assert names({d.source: d.superseded_by for d in editions.check().documents if d.superseded_by}) == expected
    assert names({f["source"]: f["superseded_by"] for f in editions.stats()["files"] if f["superseded_by"]}) == expected
    for command in (["add", editions.folder], ["check"], ["stats"]):
        assert "uperseded by" in run_kg(*command, "--store", editions.folder / "e.kg").stdout


def test_results_say_what_was_held_back(editions):
    results = editions.search("badger rule", k=1)
    assert results[0].revision == "2025"
    assert str(results.held_back[0]) == "p7-2021.md (2021) is superseded by p7-2025.md"
    assert editions.context("badger rule").held_back[0] == results.held_back[0]
    assert editions.search("hives swarm", k=1).held_back == []
    assert editions.search("badger rule", where={"revision": "all"}).held_back == []
    arguments = "search", "badger rule", "--store", editions.folder / "e.kg"
    assert "p7-2021.md (2021) is superseded by p7-2025.md" in run_kg(*arguments).stdout
    assert json.loads(run_kg(*arguments, "--json").stdout)["held_back"][0]["revision"] == "2021"


@pytest.mark.parametrize(
    ("query", "revisions"),
    [
        ("payments in the 2021 and 2023 instructions", {"2021", "2023"}),
        ("Pub. 7 for 2021 vs 2025: special cases", {"2021", "2025"}),
        ("how did the special cases change between 2021 and 2023?", {"2021", "2023", "2025"}),
        ("special cases, tax year 2021-2023", {"2021", "2023"}),
        ("a payment of $2021 under Notice 2023-15", {"2025"}),
    ],
)
def test_a_query_that_names_two_years_gets_both(editions, query, revisions):
    assert {hit.revision for hit in editions.search(query) if hit.revision} == revisions


def test_only_the_very_same_publication_supersedes(library, tmp_path):
    files = {
        "original": document("Publication 7 (2021)", "original"),
        "notes": "# Publication 7 reading notes, 2027\n\nAsk about the notes rule.",
        "translation": document("Publication 7 (2024)", "translation", SPANISH),
        "draft": document("Publication 7 (2025)", "draft", masthead=f"{MASTHEAD}\n\nDRAFT AS OF July 1"),
        "state": document("Publication 7 (2026)", "state", masthead="Vermont Department of Taxes"),
        "club": document("Publication 7 (2027)", "club", UNRELATED, masthead="The Rowing Club"),
        "booklet": document("Instructions for Form 7000 (2020)", "booklet"),
        "form": document("Form 7000 (2024)", "form"),
        "filled": document("Form 7000 (2019)", "filled", f"{ENGLISH} Total: 41,234.00"),
        "alder": "# Form 1040 (2022)\n\nFiled on time, refund received, dependents claimed. The alder rule applies.",
        "birch": "# Form 1040 (2023)\n\nFiled on time, refund received, dependents claimed. The birch rule applies.",
        "lockers": f"# Form 31: Locker request\n\nRevised 2022\n\n{UNRELATED} The lockers rule applies.",
        "spills": "# Form 31: Spill report\n\nRevised 2024\n\nTell the warden at once. The spills rule applies.",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.md").write_text(text)
    report = library.add(tmp_path.glob("*.md"))
    assert report.superseded == {}
    assert [name for name in files if f"{name}.md" not in found_in(library, f"{name} rule")] == []
    kinds = {Path(added.source).stem: added.doc_type for added in report.added}
    assert {kinds[name] for name in ("notes", "lockers", "spills")} == {"document"}


@pytest.mark.parametrize(
    "title",
    [
        "Form 10-K: Acme 2023",
        "Form 1040 (my notes)",
        "My Instructions for Form 1040",
        "Instructions for Form 8889 look wrong",
        "Publication 550, a summary",
    ],
)
def test_a_title_that_mentions_a_form_does_not_make_a_file_that_form(title):
    text = f"# {title}\n\nWe wrote to the Internal Revenue Service in 2024."
    assert read_text(text).chunks[0].doc_type == "document"


def fill_in(path):
    with pymupdf.open(path) as pdf:
        field = pymupdf.Widget()
        field.field_type, field.field_name, field.field_value = pymupdf.PDF_WIDGET_TYPE_TEXT, "name", "Ada Tarn"
        field.rect = pymupdf.Rect(60, 700, 200, 715)
        pdf[0].add_widget(field)
        pdf.saveIncr()


def flatten(path):
    with pymupdf.open(path) as pdf:
        pdf[0].insert_text((400, 400), "3,650", fontsize=9)
        pdf.saveIncr()


def stamp_as_draft(path):
    with pymupdf.open(path) as pdf:
        for page in pdf:
            page.insert_text((200, 770), "DRAFT - DO NOT FILE", fontsize=12)
        pdf.saveIncr()


def test_a_filled_in_or_draft_pdf_hides_nothing_and_is_hidden_by_nothing(library, tmp_path):
    forms = {year: typeset(tmp_path / "forms", year)[0] for year in (2026, 2027, 2028, 2030, 2031, 2032)}
    flatten(forms[2026])
    fill_in(forms[2027])
    fill_in(forms[2031])
    stamp_as_draft(forms[2032])
    assert names(library.add(forms.values()).superseded) == {"f88orc-2028.pdf": "f88orc-2030.pdf"}

    def revisions(**where):
        return {hit.revision for hit in library.search("frost bonus", k=40, where=where)}

    assert revisions() == {"2026", "2027", "2030", "2031", "2032"}
    assert (revisions(year=2027), revisions(year=2030)) == ({"2027"}, {"2030"})


def test_in_any_mix_each_file_is_found_by_its_own_words_or_is_reported(library, tmp_path):
    chance = random.Random(14)
    titles = [
        "Publication {} ({})", "Form {} ({})", "Instructions for Form {} (Rev. March {})", "Form {} as we filed it, {}",
        "Publication {} notes, {}", "Instructions for Form {} ({}) (Draft)",
    ]  # fmt: skip
    made = {}
    for number in range(48):
        word = "".join(chance.choices("bcdfglmnprstv", k=9))
        title, year = chance.choice(titles), chance.randint(2020, 2023)
        kind = title, chance.choice([61, 62]), chance.choice([ENGLISH] * 3 + [SPANISH]), chance.choice([MASTHEAD, ""])
        path = tmp_path / f"{number}.md"
        path.write_text(document(title.format(kind[1], year), word, *kind[2:]))
        made[str(path)] = word, kind, year
    for _ in range(4):
        mix = chance.sample(sorted(made), 30)
        superseded = library.add(mix).superseded
        assert superseded
        for path in mix:
            word, kind, year = made[path]
            assert (Path(path).name in found_in(library, word)) == (path not in superseded)
            if path in superseded:
                assert made[superseded[path]][1] == kind and made[superseded[path]][2] > year
                assert path in [item.source for item in library.search(word).held_back]
        library.remove(mix)


def test_a_year_in_the_metadata_is_a_filter(library, tmp_path):
    for year in (2021, 2022):
        (path := tmp_path / f"{year}.md").write_text(f"# Harvest\n\nThe pears ripened on day {year - 1800}.")
        library.add(path, metadata={"year": year})
    assert [Path(hit.source).name for hit in library.search("pears", where={"year": "2021"})] == ["2021.md"]
    with pytest.raises(kg.QueryError, match="2021, 2022, all"):
        library.search("pears", where={"year": 2019})


def test_prose_under_the_heading_index_is_searched_and_a_real_index_is_not(library, tmp_path):
    styles = getSampleStyleSheet()

    def write(name, under_index):
        story = [Paragraph(f"The {name} Handbook", styles["Title"])]
        for heading in ("Tables", "Views", "Grants"):
            story += [Paragraph(heading, styles["Heading2"]), Paragraph(ENGLISH, styles["Normal"])]
        story += [
            Paragraph("Index", styles["Heading2"]),
            *(Paragraph(text, styles["BodyText"]) for text in under_index),
        ]
        SimpleDocTemplate(str(tmp_path / f"{name}.pdf")).build(story)

    write("prose", ["An index on the variety column makes the marmot query fast, and it is rebuilt after a load."])
    write("index", ["Grants 1", "Marmot query 1", "Tables 1", "Views 1"])
    library.add(tmp_path.glob("*.pdf"))
    assert found_in(library, "marmot query") == {"prose.pdf"}


def test_one_persons_flattened_return_does_not_hide_anothers(library, shared, tmp_path):
    for name, source in (("Yorick", "more/f1040sb--2019.pdf"), ("Wanda", "core/f1040sb--2025.pdf")):
        with pymupdf.open(shared / "corpus/irs" / source) as pdf:
            page = pdf[0]
            field = page.first_widget
            field.field_value = name
            field.update()
            pdf.bake()
            pdf.save(tmp_path / f"{name}.pdf")
    assert library.add([*tmp_path.glob("*.pdf"), shared / "corpus/irs/core/f1040sb--2025.pdf"]).superseded == {}
    assert found_in(library, "yorick") == {"Yorick.pdf"}


def test_real_documents_are_hidden_by_no_lookalike(core_store, shared, tmp_path):
    faults = shared / "faults"
    with kg.open(shutil.copytree(core_store, tmp_path / "s.kg")) as library:
        folders = ("hidden-booklet", "hidden-by-notes", "hidden-same-number", "index-heading")
        files = [path for name in folders for path in (faults / name).iterdir() if path.name != "expect.txt"]
        assert library.add([*files, shared / "corpus/irs/more/fw9--2024.pdf"]).superseded == {}
        for query, name in {
            "lighthouse keeper lamp": "booklet.md",
            "Pub. 550 wash sales": "p550--2025.pdf",
            "bay in the north garage": "parking.md",
            "quokka lookup": "index-heading.pdf",
        }.items():
            assert Path(library.search(query)[0].source).name == name
