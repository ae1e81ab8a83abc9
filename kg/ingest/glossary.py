"""A user's own terms for what the documents call otherwise. They are kept in the store's record."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from kg.errors import NotFoundError, QueryError, UnreadableFileError
from kg.schema import PathLike
from kg.store.store import Store
from kg.text.plain import match_key, normalize, storable, text_of

MOST_TERMS, _MOST_TERM_WORDS, _MOST_CHARACTERS = 20_000, 12, 500


def change_glossary(store: Store, add: Mapping[str, str] | PathLike | None, remove: Iterable[str]) -> dict[str, str]:
    if add and not isinstance(add, Mapping | str | os.PathLike):
        raise QueryError("A glossary takes a mapping from each term to its meaning, or a file's path.")
    added = _entries(add.items()) if isinstance(add, Mapping) else _read(Path(add)) if add else {}
    removed = set(map(normalize, [remove] if isinstance(remove, str) else remove))
    if added or removed:
        with store.writing() as (record, _):
            if unknown := removed - record.glossary.keys():
                raise NotFoundError(f"The glossary has no term {min(unknown)!r}; `kg glossary` lists its terms.")
            glossary = {term: words for term, words in record.glossary.items() if term not in removed} | added
            if len(glossary) > MOST_TERMS:
                raise QueryError(f"That makes {len(glossary):,} terms and the limit is {MOST_TERMS:,}; give fewer.")
            store.connection.update_record(glossary=dict(sorted(glossary.items())))
    return dict(store.read(lambda index: index.record.glossary))


def _entries(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Several terms with one meaning are parted by "|"."""
    entries = {}
    for terms, meaning in pairs:
        if not (isinstance(terms, str) and isinstance(meaning, str) and match_key(terms) and match_key(meaning)):
            raise QueryError(f"{terms!r} and {meaning!r} are not a term and its meaning; give words for both.")
        for term in filter(match_key, terms.split("|")):
            if len(term.split()) > _MOST_TERM_WORDS or max(len(term), len(meaning)) > _MOST_CHARACTERS:
                limits = f"a term has {_MOST_TERM_WORDS} words at most, and a meaning {_MOST_CHARACTERS} characters"
                raise QueryError(f"The entry for {term[:40]!r} is too long; {limits}.")
            entries[normalize(storable(term))] = " ".join(storable(meaning).split())
    return entries


def _read(path: Path) -> dict[str, str]:
    delimiter, mark = (",", "a comma") if path.suffix.lower() == ".csv" else ("\t", "a tab")
    entries: dict[str, str] = {}
    columns: list[int] = []
    with text_of(path) as text:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                if not entries and {"term", "meaning"} <= set(names := list(map(normalize, row))):
                    columns = [names.index("term"), names.index("meaning")]
                elif (filled := [cell for cell in row if cell.strip()]) and not filled[0].startswith("#"):
                    cells = [row[at] for at in columns if at < len(row)] if columns else filled
                    if len(cells) != 2:
                        raise QueryError(f"it needs a term, {mark} and its meaning, and nothing else")
                    entries |= _entries([(cells[0], cells[1])])
        except (csv.Error, QueryError) as error:
            raise UnreadableFileError(f"line {reader.line_num}: {error}") from error
        if not entries:
            raise UnreadableFileError(f"it holds no entry; write a term, {mark} and its meaning on each line")
    return entries
