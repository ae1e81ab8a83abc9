"""Other wordings, the glossary, acronyms and spelling."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run_kg

import kg
from kg.text.acronyms import acronyms_in

VAGUE, PLAIN = "frost or skim", "How much are the Guild's dues?"


def has_dues(hits):
    return "Dues are 2%" in hits[0].text


def test_each_wordings_best_evidence_gets_a_place(sample):
    assert not has_dues(sample.search(VAGUE))
    results = sample.search(VAGUE, 3, also=[PLAIN, "What is heritage fruit?", " ", PLAIN])
    assert results.also == [PLAIN, "What is heritage fruit?"]
    assert all(any(words in hit.text for hit in results) for words in ("Dues are 2%", "before 1900"))
    assert "Dues are 2%" in sample.context(VAGUE, 200, also=PLAIN)


@pytest.mark.parametrize(("also", "cause"), [([3], "list of strings"), (list("abcdefghijk"), "limit is 10")])
def test_bad_wordings_are_refused(sample, also, cause):
    with pytest.raises(kg.QueryError, match=cause):
        sample.search(VAGUE, also=also)


def test_the_command_takes_wordings_and_gives_the_confidence(sample_store):
    found = json.loads(run_kg("search", VAGUE, "--also", PLAIN, "--store", sample_store, "--json").stdout)
    assert "Dues are 2%" in found["hits"][0]["text"] and found["also"] == [PLAIN] and 0 < found["confidence"] <= 1


def test_a_model_rewords_once_and_is_sent_no_document(orchard, api):
    claude = kg.Claude(base_url=api.url)
    api.replies["Queries"] = lambda _: {"queries": [PLAIN]}
    assert has_dues(orchard.search(VAGUE, rewrite=claude)) and orchard.search(VAGUE, rewrite=claude).also == [PLAIN]
    (request,) = api.requests
    assert "orchard" not in json.dumps(request).lower()


@pytest.mark.parametrize("reply", [500, 401, ("max_tokens", "{"), {"queries": [" "]}], ids=str)
def test_a_failed_rewording_leaves_the_plain_search_and_says_so(orchard, api, reply):
    api.replies["Queries"] = lambda _: reply
    results = orchard.search(PLAIN, rewrite=kg.Claude(base_url=api.url, retries=0))
    assert results == orchard.search(PLAIN) and "without a rewording" in results.notes[0]


def test_ask_rewords_by_default_but_sends_nothing_in_a_dry_run(orchard, api):
    claude = kg.Claude(base_url=api.url)
    api.replies["Queries"] = lambda _: {"queries": [PLAIN]}
    orchard.ask(VAGUE, claude, dry_run=True)
    assert not api.requests
    assert has_dues(orchard.ask(VAGUE, claude, k=1).hits)
    assert not orchard.ask(VAGUE, claude, k=1, rewrite=False).hits.also


def test_a_glossary_is_kept_used_and_changed(orchard, tmp_path, files):
    orchard.glossary({"Skim | skimming off": "Guild dues"})
    orchard.add(files / "p9-2030.md", metadata={"copy": True})
    with kg.open(tmp_path / "orchard.kg") as again:
        assert has_dues(again.search(VAGUE))
        assert again.glossary(remove=["SKIM"]) == {"skimming off": "Guild dues"}
    assert not has_dues(orchard.search(VAGUE))
    with pytest.raises(kg.NotFoundError, match="no term 'skim'"):
        orchard.glossary(remove=["skim"])


def test_a_glossary_file_is_read_as_saved_and_a_bad_line_is_named(orchard, tmp_path):
    (path := tmp_path / "terms.csv").write_bytes(b'\xef\xbb\xbfTerm,Meaning\r\nskim,"dues, yearly",\r\n\r\n')
    assert orchard.glossary(path) == {"skim": "dues, yearly"}
    (path := tmp_path / "terms.tsv").write_text("cut\tlevy\nskim dues\n")
    with pytest.raises(kg.UnreadableFileError, match=r"terms\.tsv: line 2: it needs a term, a tab"):
        orchard.glossary(path)
    assert orchard.glossary() == {"skim": "dues, yearly"}


def test_an_acronym_finds_the_passage_that_only_spells_it_out(library, tmp_path):
    (tmp_path / "a.md").write_text(
        "# Terms\n\n## Names\n\nWe speak of the winter spray quota (WSQ).\n\n## Cap\n\nThe ladder allowance is capped "
        "at 70.\n\n## Ceiling\n\nThe winter spray quota is capped at 90.\n\n## Top\n\nThe crate fee is capped at 20."
    )
    library.add(tmp_path / "a.md")
    texts = " ".join(hit.text for hit in library.search("wsq cap", 2, expand=False))
    assert "at 90" in texts and "at 20" not in texts


def test_a_misspelt_word_is_mended_and_a_real_one_is_not(sample):
    results = sample.search("what is heritgae fruit")
    assert "before 1900" in results[0].text and results.notes == ["“heritgae” was read as “heritage”."]
    assert not sample.search("a forest near the farm").notes


@given(st.text("Aab Q(BI)s-\n", max_size=60))
def test_an_acronym_and_its_words_stand_in_the_text(text):
    assert all(short in text and words.split()[0] in text for short, words in acronyms_in(text))
