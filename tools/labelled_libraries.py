"""Every library that has labelled questions, for fitting the ranker."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import kg
from kg.evaluation.questions import Evidence, Question, read_questions
from kg.store.passages import parts

ROOT = Path(__file__).parent.parent
_SUBJECTS = {
    "papers": "science", "scifact": "science", "hotpotqa": "general", "protocol": "Ethereum", "code": "Ethereum",
    "contracts": "law", "ndas": "law", "rulebooks": "law", "small 1": "general", "small 2": "general",
}  # fmt: skip


@dataclass
class Labelled:
    # Libraries that share a name are left out of a fit together.
    name: str
    library: kg.Library
    questions: list[Question]
    # By query, its other wordings.
    also: dict[str, list[str]] = field(default_factory=dict)
    unanswerable: list[str] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return _SUBJECTS.get(self.name, "tax")

    @property
    def is_narrow(self) -> bool:
        """Whether it is about one part of tax, and so seldom answers the questions of another such library."""
        return self.name in ("abroad", "education", "property", "retirement", "corporation")


def labelled_libraries(shared: Path, code: Path, stores: Path) -> Iterator[Labelled]:
    """Each store is made in `stores` if it is not there."""
    corpus, labels = shared / "corpus", shared / "labels"

    def opened(name: str, files: Path | list[Path]) -> kg.Library:
        if not (store := stores / f"{name}.kg").exists():
            with kg.open(store) as library:
                library.add(files)
        return kg.open(store)

    more = [corpus / "irs/more" / name for name in (labels / "irs-more-files.txt").read_text().split()]
    also = {row["query"]: row["also"] for row in _rows(labels / "irs-more-rewrites.jsonl")}
    unanswerable = [row["query"] for row in _rows(labels / "irs-more-unanswerable.jsonl")]
    asked = read_questions(labels / "irs-more-questions.jsonl")
    yield Labelled("irs-more", opened("irs-more", more), asked, also, unanswerable)
    for part in ("irs/core", "papers", "protocol", "law/contracts", "law/ndas", "law/rulebooks"):
        name = part.removesuffix("/core").removeprefix("law/")
        yield Labelled(name, opened(name, corpus / part), read_questions(labels / f"{name}-questions.jsonl"))
    for name in ("scifact", "hotpotqa"):
        yield Labelled(name, opened(name, corpus / "beir" / name), read_questions(corpus / "beir" / name))
    yield Labelled("code", opened("code", code), read_questions(ROOT / "benchmarks/code_questions.jsonl"))
    yield Labelled("sample", opened("sample", ROOT / "data/sample"), read_questions(ROOT / "data/questions.jsonl"))
    for at, row in enumerate(_rows(ROOT / "data/small-libraries.jsonl")):
        (folder := stores / "small" / row["name"]).mkdir(parents=True, exist_ok=True)
        for name, text in row["files"].items():
            (folder / name).write_text(text, encoding="utf-8")
        questions = list(map(Question.model_validate, row["questions"]))
        yield Labelled(
            f"small {at % 2 + 1}", opened(f"small/{row['name']}", folder), questions, {}, row["unanswerable"]
        )
    for path in sorted((ROOT / "data/ranker-questions").glob("*.jsonl")):
        rows = _rows(path)
        names = {place["source"] for row in rows for need in row["evidence"] for place in need}
        files = [file for file in sorted((corpus / "irs").rglob("*")) if file.name in names]
        yield _by_places(path.stem, opened(path.stem, files), rows)


def _by_places(name: str, library: kg.Library, rows: list[dict[str, Any]]) -> Labelled:
    """The project's own questions give a passage's place, and none of its text."""
    chunks = library._store.read(lambda index: index.snapshot.file_chunks())
    places = {(Path(chunk.source).name, chunk.chunk_id.partition(":")[2]): chunk for chunk in chunks}

    def evidence(need: list[dict[str, Any]]) -> list[Evidence]:
        found = filter(None, (places.get((place["source"], place["chunk"])) for place in need))
        return [Evidence(source=chunk.source, quote=text) for chunk in found for text in parts(chunk) if text.strip()]

    needs = {row["query"]: list(map(evidence, row["evidence"])) for row in rows}
    questions = [Question(query=query, evidence=own) for query, own in needs.items() if own and all(own)]
    also = {row["query"]: row["also"] for row in rows}
    return Labelled(name, library, questions, also, [query for query, own in needs.items() if not own])


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
