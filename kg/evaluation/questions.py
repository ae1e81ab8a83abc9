"""Read questions from a JSON Lines file or a BEIR folder."""

import csv
import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from kg.errors import QueryError, UnreadableFileError
from kg.schema import Chunk, PathLike
from kg.store.store import Store
from kg.text.plain import json_lines, match_key, text_of

_SHAPE = '{"query": "…", "evidence": [[{"quote": "…"}]]}'
_COLUMNS = ("query-id", "corpus-id", "score")


@dataclass(frozen=True)
class Retrieved:
    """What scoring needs to know of a hit."""

    source: str
    text: str
    section_type: str = ""
    record_id: str = ""

    @classmethod
    def of(cls, chunk: Chunk) -> Self:
        return cls(chunk.source, chunk.text, chunk.section_type, chunk.attributes.get("record_id", ""))

    @functools.cached_property
    def letters(self) -> str:
        return match_key(self.text)


class Evidence(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A passage is this evidence if it fits all that is given."""

    source: str = ""
    quote: str = ""
    section_type: str = ""
    record_id: str = ""
    grade: float = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.source or match_key(self.quote) or self.section_type or self.record_id):
            raise ValueError("give a quote, a source, a section_type or a record_id")
        return self

    def is_in(self, passage: Retrieved) -> bool:
        return (
            (not self.source or passage.source == self.source or passage.source.endswith(f"/{self.source}"))
            and self.section_type in ("", passage.section_type)
            and self.record_id in ("", passage.record_id)
            and (not self.quote or match_key(self.quote) in passage.letters)
        )


class Question(BaseModel, coerce_numbers_to_str=True):
    query: str = Field(pattern=r"\S")
    # Each need is a list of alternatives.
    evidence: list[Annotated[list[Evidence], Field(min_length=1)]] = Field(min_length=1)
    id: str = ""
    type: str = ""


def read_questions(path: Path) -> list[Question]:
    questions = _beir(path) if path.is_dir() else _listed(path)
    if not questions:
        raise UnreadableFileError(f"{path}: it holds no question with evidence; check that it is the right one")
    return questions


def questions_for(store: Store, path: PathLike) -> tuple[list[Question], list[str]]:
    """The questions, and the ids of those that the library cannot answer."""
    asked = read_questions(Path(path))
    return asked, store.read(lambda index: unanswerable(asked, index.snapshot.file_chunks()))


def unanswerable(questions: list[Question], chunks: list[Chunk]) -> list[str]:
    """The ids of the questions with a need that nothing in the library meets, as after a typo. Not all may be."""
    texts: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for chunk in chunks:
        texts[chunk.source, chunk.section_type, chunk.attributes.get("record_id", "")].append(chunk.text)
    held: dict[str, list[Retrieved]] = defaultdict(list)
    for (source, section_type, record_id), said in texts.items():
        for key in {"", record_id}:
            held[key].append(Retrieved(source, " ".join(said), section_type, record_id))

    def is_held(need: list[Evidence]) -> bool:
        return any(option.is_in(passage) for option in need for passage in held[option.record_id])

    met = [[is_held(need) for need in question.evidence] for question in questions]
    if not any(map(any, met)):
        advice = "add its files, or check the store's name"
        raise QueryError(f"The library holds none of these questions' evidence; {advice}.")
    return [question.id for question, needs in zip(questions, met, strict=True) if not all(needs)]


def _listed(path: Path) -> list[Question]:
    questions = []
    with text_of(path) as text:
        for number, row in json_lines(text):
            try:
                questions.append(Question.model_validate({"id": number} | row))
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, first["loc"]))
                raise UnreadableFileError(f"line {number}, {place}: {first['msg']}; write it as {_SHAPE}") from error
    return questions


def _cells(text: str) -> Iterator[list[str]]:
    return ([cell.strip() for cell in row] for row in csv.reader(text.splitlines(), delimiter="\t"))


def _beir(folder: Path) -> list[Question]:
    needs: dict[str, list[list[Evidence]]] = defaultdict(list)
    with text_of(folder / "qrels/test.tsv") as text:
        rows = [(number, row) for number, row in enumerate(_cells(text), 1) if any(row)]
        header = [name.lower() for name in rows[0][1]] if rows else []
        has_header = set(_COLUMNS) <= set(header)
        for number, row in rows[1:] if has_header else rows:
            cells = dict(zip(header if has_header else _COLUMNS, row, strict=False))
            query, record, grade = (cells.get(name, "") for name in _COLUMNS)
            has_extra_cells = any(row[3:]) and not has_header
            if has_extra_cells or not (query and record and re.fullmatch(r"-?\d{1,3}(?:\.\d+)?", grade)):
                advice = "it needs a query-id, a corpus-id and a numeric score, parted by tabs"
                raise UnreadableFileError(f"line {number} reads {row}; {advice}")
            if float(grade) > 0:
                needs[query].append([Evidence(record_id=record, grade=float(grade))])
    with text_of(folder / "queries.jsonl") as text:
        asked = {str(row.get("_id")): str(row.get("text") or "").strip() for _, row in json_lines(text)}
        if absent := [name for name in needs if not asked.get(name)]:
            raise UnreadableFileError(f"it has no text for query {absent[0]}, which test.tsv lists; add it")
    return [Question(id=name, query=asked[name], evidence=evidence) for name, evidence in needs.items()]
