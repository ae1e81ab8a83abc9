"""Read questions from a JSON Lines file or a BEIR folder."""

import contextlib
import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from kg.errors import UnreadableFileError
from kg.extraction.records import json_lines
from kg.extraction.text import decode
from kg.schema import match_key


@dataclass(frozen=True, slots=True)
class Passage:
    """What scoring needs to know of a hit."""

    source: str
    text: str
    section_type: str = ""
    record_id: str = ""


class Evidence(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A passage is this evidence if it fits all that is given."""

    source: str = ""
    quote: str = ""
    section_type: str = ""
    record_id: str = ""
    grade: float = Field(1, gt=0)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.source or match_key(self.quote) or self.section_type or self.record_id):
            raise ValueError("give a quote, a source, a section_type or a record_id")
        return self

    def is_in(self, passage: Passage) -> bool:
        return (
            self.source in ("", Path(passage.source).name, passage.source)
            and self.section_type in ("", passage.section_type)
            and self.record_id in ("", passage.record_id)
            and (not self.quote or match_key(self.quote) in match_key(passage.text))
        )


class Question(BaseModel, coerce_numbers_to_str=True):
    query: str = Field(min_length=1)
    # Each need is a list of alternatives.
    evidence: list[Annotated[list[Evidence], Field(min_length=1)]] = Field(min_length=1)
    id: str = ""
    type: str = ""


def read_questions(path: Path) -> list[Question]:
    questions = _beir(path) if path.is_dir() else _listed(path)
    if not questions:
        raise UnreadableFileError(f"{path}: it holds no question with evidence; check that it is the right one")
    return questions


@contextlib.contextmanager
def _text_of(path: Path) -> Iterator[str]:
    try:
        yield decode(path.read_bytes())
    except OSError as error:
        raise UnreadableFileError(f"{path}: it cannot be read ({error.strerror}); check the path") from error
    except UnreadableFileError as error:
        raise UnreadableFileError(f"{path}: {error}") from error


def _listed(path: Path) -> list[Question]:
    questions = []
    with _text_of(path) as text:
        for number, row in json_lines(text):
            try:
                questions.append(Question.model_validate({"id": number} | row))
            except ValidationError as error:
                first = error.errors()[0]
                place = ".".join(map(str, first["loc"]))
                raise UnreadableFileError(f"line {number}, {place}: {first['msg']}; see docs/evaluation.md") from error
    return questions


def _beir(folder: Path) -> list[Question]:
    needs: dict[str, list[list[Evidence]]] = defaultdict(list)
    with _text_of(folder / "qrels/test.tsv") as text:
        for number, row in enumerate(csv.reader(text.splitlines(), delimiter="\t"), 1):
            if len(row) == 3 and row[2].strip().removeprefix("-").isdecimal():
                if int(row[2]) > 0:
                    needs[row[0].strip()].append([Evidence(record_id=row[1].strip(), grade=int(row[2]))])
            elif number > 1 and any(cell.strip() for cell in row):
                raise UnreadableFileError(
                    f"line {number} is not a query id, a corpus id and a score; part them by tabs"
                )
    with _text_of(folder / "queries.jsonl") as text:
        asked = {str(row.get("_id")): str(row.get("text") or "") for _, row in json_lines(text)}
        if absent := [name for name in needs if not asked.get(name)]:
            raise UnreadableFileError(f"it has no text for query {absent[0]}, which test.tsv lists; add it")
    return [Question(id=name, query=asked[name], evidence=evidence) for name, evidence in needs.items()]
