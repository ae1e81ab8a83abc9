"""Small inputs with very long passages, and large ones in one piece."""

import itertools
import json
import random
import resource
import subprocess
import sys

import pymupdf
import pytest
from support import SAMPLE, build

import kg
from kg.extraction.blocks import Source
from kg.extraction.chunker import Chunking
from kg.extraction.document import extract
from kg.families import DEFAULT_FAMILIES
from kg.ingest.reading import read_outline
from kg.models.runtime import Runtime

MEASURED = """
import json, pathlib, kg
with kg.open("s.kg") as library:
    added = len(library.add("files").added)
    hits = [library.search(query, 1)[0].text for query in json.loads(pathlib.Path("queries.json").read_text())]
peak = pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
print(json.dumps([added, hits, int(peak)]))
"""


def test_long_passages_and_queries_stay_within_one_and_a_half_gigabytes(tmp_path):
    chance, folder = random.Random(2), tmp_path / "files"
    folder.mkdir()
    sums = [chance.randbytes(64).hex() for _ in range(60)]
    tables = {
        "sums": [f"| plum-{number}.tar | {digest} |" for number, digest in enumerate(sums)],
        "chinese": [
            f"| {number} | {'梨树在春天开花，果农在秋天采摘，然后把果子存放在地窖里。' * 8} |" for number in range(12)
        ],
        "cell": [f"| quince | {''.join(chance.choices('ACGT', k=12_000))} |"],
    }
    for name, rows in tables.items():
        (folder / f"{name}.md").write_text("\n".join(["| Name | Value |", "|---|---|", *rows]))
    (folder / "formula.md").write_text(f"# Formula\n\n$$x = {'+'.join(map(str, range(2500)))}$$")
    figures = " ".join(f"{chance.random() * 999:.1f}" for _ in range(1600))
    (tmp_path / "queries.json").write_text(json.dumps([f"plum-57.tar {sums[57]}", figures]))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))

    run = subprocess.run([sys.executable, "-c", MEASURED], cwd=tmp_path, capture_output=True, preexec_fn=cap)
    assert run.returncode == 0, run.stderr
    added, hits, kilobytes = json.loads(run.stdout)
    assert added == 4 and sums[57] in hits[0]
    assert kilobytes < 1.5e6


def test_the_end_of_a_long_query_counts(sample):
    assert "2%" in sample.search("zzqx " * 700 + "How much are the Guild's dues? " * 150, lexical=False)[0].text


def fail_on(monkeypatch, is_fatal):
    feed = Runtime._feed

    def failing(runtime, encodings):
        if any(is_fatal(runtime.tokenizer.decode(encoding.ids)) for encoding in encodings):
            raise MemoryError("bad allocation")
        return feed(runtime, encodings)

    monkeypatch.setattr(Runtime, "_feed", failing)


def test_a_models_failure_on_one_file_fails_that_file_alone(library, files, monkeypatch):
    (files / "a-first.md").write_text("The marmot is too much for the model.")
    fail_on(monkeypatch, lambda text: "marmot" in text)
    with pytest.raises(kg.AddError, match=r"a-first\.md: it could not be embedded.*bad allocation") as raised:
        library.add(files)
    assert len(raised.value.report.added) == 3


def test_a_model_that_fails_on_all_text_stops_the_add(library, monkeypatch):
    fail_on(monkeypatch, lambda _: True)
    with pytest.raises(kg.ModelError, match="bad allocation"):
        library.add(SAMPLE)


DIGITS_AS_LETTERS = str.maketrans("0123456789", "bcdfghklmn")
SHAPES = {
    "paragraph": (".txt", "The grower pays a levy on crate {0} when the frost comes.\n"),
    "no full stop": (".txt", "the levy of Mr. Plum on crate {0} and "),
    "printed paragraph": (".pdf", "the grower pays a levy on crate {0}. Then the frost comes and the buyer\n"),
    "links": (".md", "Read [part {0}](#dues) or [page {0}](http://example.org/{0}) first. "),
    "equal headings": (".md", "\n\n## Wash Sales\n\nA wash sale is a sale of pears. See Wash Sales, later.\n\n"),
    "exceptions": (".md", "\n\n### Exceptions\n\nCrate {0} is not a wash sale.\n\n"),
}


def printed(text):
    """Each line has a word of its own, or it would be taken for a running head."""
    lines = [
        line.replace("grower", f"{at:06}".translate(DIGITS_AS_LETTERS)) for at, line in enumerate(text.splitlines())
    ]
    with pymupdf.open() as pdf:
        for page in itertools.batched(lines, 50):
            pdf.new_page().insert_text((50, 60), "\n".join(page), fontname="cour", fontsize=9)
        return pdf.tobytes()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_work_of_reading_grows_no_faster_than_the_text(shape):
    """Counted in calls and in characters measured, which unlike time are the same on every run."""
    suffix, unit = SHAPES[shape]

    def work(count):
        text = "# Guide\n\n## Dues\n\nPay them.\n\n" + "".join(map(unit.format, range(1000, 1000 + count)))
        data = printed(text.rpartition("\n\n")[2]) if suffix == ".pdf" else text.encode()
        calls, measured = [0], [0]

        def measure(words):
            measured[0] += len(words)
            return len(words.split())

        def note(*_):
            calls[0] += 1

        sys.setprofile(note)
        try:
            build(extract(*read_outline(Source(data, suffix), DEFAULT_FAMILIES), measure, Chunking()))
        finally:
            sys.setprofile(None)
        return calls[0], measured[0]

    work(1)
    assert all(large <= 12 * small for small, large in zip(work(150), work(1500), strict=True))
