"""Checks on whole corpora, which `make test-corpus` runs."""

import random
from pathlib import Path

import pytest
from support import SMALL_EMBEDDER

import kg


@pytest.fixture(scope="module")
def irs(shared, tmp_path_factory):
    """With one layer of the small embedder, which is six times as fast. What is held back does not depend on it."""
    from sentence_transformers import SentenceTransformer

    folder = tmp_path_factory.mktemp("irs")
    SentenceTransformer(SMALL_EMBEDDER, config_kwargs={"num_hidden_layers": 1}).save(str(folder / "model"))
    with kg.open(folder / "irs.kg", embedder=folder / "model") as library:
        library.report = library.add(shared / "corpus/irs")
        yield library


def test_exactly_the_earlier_editions_are_superseded(irs, shared):
    """The corpus names each file for its publication and year, which kg does not look at."""
    stems = sorted(path.stem for path in (shared / "corpus/irs").glob("*/*"))
    latest = {stem.partition("--")[0]: stem for stem in stems}
    expected = {stem: latest[stem.partition("--")[0]] for stem in stems if stem not in latest.values()}
    assert {Path(old).stem: Path(new).stem for old, new in irs.report.superseded.items()} == expected


def test_every_other_file_is_found_by_its_own_words(irs):
    nodes, chance = irs.nodes().query("chunk_type == 'atomic' and role != 'contents'"), random.Random(1)
    own = nodes.drop_duplicates("text_normalized", keep=False)
    lost = []
    for added in irs.report.added:
        longest = sorted(own[own.source == added.source].text, key=len)[-10:]
        results = irs.search(" ".join(chance.choice(longest).split()[:60]), k=20)
        if added.source not in [place.source for hit in results for place in (hit, *hit.also_in)]:
            lost.append((added.source, added.source in [item.source for item in results.held_back]))
    assert [source for source, is_named in lost if not (is_named and source in irs.report.superseded)] == []
