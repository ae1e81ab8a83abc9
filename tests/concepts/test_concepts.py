import re

from support import SAMPLE, run_kg

from kg.text.plain import normalize


def assert_word_for_word(concept):
    cited = re.findall(r"\s*(.+?) \[(\d+)\]", concept.text)
    assert cited
    assert concept.text.endswith("]")
    for sentence, number in cited:
        source = normalize(re.sub(r" ?\[\d[\d,–\- ]*\]", "", concept.sources[int(number) - 1].text))
        # A paragraph may open with its source's heading.
        endings = [sentence, *(sentence[match.end() :] for match in re.finditer(": ", sentence))]
        assert any(normalize(ending) in source for ending in endings), sentence


def test_a_concept_runs_from_definition_to_where_it_is_reported(sample):
    (concept,) = sample.concepts("heritage fruit")
    parts = ["Heritage fruit is any", "Mixed crates", "The following is not", "• Fruit from", "Enter the", "Shows the"]
    places = [concept.text.index(part) for part in parts]
    assert places == sorted(places)
    assert_word_for_word(concept)
    derived = sample.edges_from(concept.chunk_id, edge_types=["derived_from"])
    assert {step.chunk.chunk_id for step in derived} == set(concept.source_chunk_ids)
    assert sample.chunk(concept.chunk_id).chunk_type == "conceptual"


def test_a_concept_is_shown_beside_the_hits_only_when_it_matches_and_the_filter_allows(sample, sample_store):
    results = sample.search("what is heritage fruit")
    assert results.concepts[0].title == "Heritage Fruit"
    assert not any(hit.chunk_ids[0].startswith("concept:") for hit in results)
    assert not sample.search("when is the form due").concepts
    assert not sample.search("what is heritage fruit", where={"doc_type": "publication"}).concepts
    assert "Heritage Fruit" in run_kg("concepts", "--store", sample_store).stdout
    assert "p. 1" in run_kg("concepts", "heritage fruit", "--store", sample_store).stdout


def test_a_concept_follows_its_sources(library, files):
    library.add(files)
    guide = files / "p9-2030.md"
    guide.write_text(guide.read_text().replace("a single café", "a single bakery"))
    library.add(files)
    assert "a single bakery" in library.concepts("The Reduced Levy")[0].text
    library.remove("f88orc-2030.pdf")
    assert "Shows the portion" not in library.concepts("Heritage Fruit")[0].text
    library.remove(["i88orc-2030.pdf", guide])
    assert library.concepts() == []


def test_concepts_do_not_depend_on_the_order_of_adding(library, sample):
    for path in sorted(SAMPLE.iterdir(), reverse=True):
        library.add(path)
    assert library.concepts() == sample.concepts()


def test_headings_that_are_not_topics_have_no_concept(library, tmp_path):
    body = "\n\nThe levy is owed on each sale.\n\n### Exception\n\nA gift of fruit bears no levy.\n\n"
    titles = ["What's New", "Reminders", "Methods", "Orchard Levy"]
    (tmp_path / "a.md").write_text("# Notes\n\n" + "".join(f"## {title}{body}" for title in titles))
    library.add(tmp_path / "a.md")
    assert [concept.title for concept in library.concepts()] == ["Orchard Levy"]


def test_a_rule_keeps_the_exception_that_follows_its_list(library, tmp_path):
    rule = "The levy is the greater of:\n\n1. $5, or\n2. 2% of the sale.\n\nPay it yearly. However, gifts are free."
    filler = "Growers have met at the hall in every autumn for a great many years now. " * 6
    text = f"# Notes\n\n## Orchard Levy\n\n{filler}{rule}\n\n{filler}\n\n### Late levy\n\nIt doubles."
    (tmp_path / "a.md").write_text(text)
    library.add(tmp_path / "a.md")
    assert "However, gifts are free. [" in library.concepts("Orchard Levy")[0].text


def test_every_real_concept_is_its_sources_own_words(core):
    concepts = core.concepts()
    assert len(concepts) > 200
    for concept in concepts:
        assert_word_for_word(concept)


def test_qualified_dividends(core):
    (concept,) = core.concepts("Qualified Dividends")
    parts = ["are dividends paid", "less than 61 days", "less than 91 days", "qualified foreign corporation if"]
    for part in [*parts, "RICs and REITs", "Enter the portion", "Shows the portion"]:
        assert part in concept.text
