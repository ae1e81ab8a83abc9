"""The questions to train on: from a language model, from the local writer, or from the user's file."""

import contextlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kg.errors import LlmError, QueryError, UnreadableFileError
from kg.evaluation.questions import Evidence, Question, Retrieved, read_questions
from kg.generation.enriching import Announce, estimate, require_within_cap
from kg.generation.questions import question_requests, questions_in
from kg.models.claude import Client
from kg.models.claude_settings import Claude
from kg.models.question_writer import write_questions
from kg.schema import Progress
from kg.store.passages import passages
from kg.store.properties import text_key
from kg.store.replies import SavedReplies
from kg.store.store import Store
from kg.text.plain import json_lines, match_key, text_of
from kg.training.corpus import Corpus
from kg.training.pairs import Written, concept_text
from kg.training.settings import Recipe

_LEAST_WORDS = 20
_QUERIES = TypeAdapter(list[str])


def written_questions(
    store: Store, recipe: Recipe, claude: Claude | None, announce: Announce, progress: Progress
) -> Written:
    """Questions from Claude or from the local writer, by chunk id. Both are saved in the store."""
    if not claude and not recipe.writer:
        return {}
    with store.frozen() as index:
        corpus = Corpus(index)
    worth = [name for name, chunk in corpus.chunks.items() if corpus.is_worth_asking(chunk)]
    # A chunk gives about four pairs, so no more chunks than this can be used.
    most = round(recipe.size * recipe.shares.get("question", 0) / 4)
    chosen = sorted(sorted(worth, key=lambda name: text_key([name]))[:most])
    if claude:
        return _by_claude(store, corpus, chosen, recipe, claude, announce)
    chunks = [chunk for name in chosen if (chunk := corpus.chunks[name]).level != "table"]
    texts = {chunk.chunk_id: passages(chunk, depth=1)[0] for chunk in chunks if len(chunk.text.split()) > _LEAST_WORDS}
    assert recipe.writer
    return _by_writer(store, recipe.writer, texts, progress)


def _by_writer(store: Store, writer: str, texts: dict[str, str], progress: Progress) -> Written:
    keys = {text: text_key([writer, text]) for text in texts.values()}
    replies = SavedReplies(store)
    replies.note_sources({keys[text]: [name] for name, text in texts.items()})
    saved = replies.get("questions", list(keys.values()))
    if missing := [text for text, key in keys.items() if key not in saved]:
        for batch in write_questions(writer, missing):
            new = {keys[text]: json.dumps(asked) for text, asked in batch.items()}
            replies.put("questions", new)
            saved |= new
            progress(len(saved) / len(keys), "Writing questions")
    return {name: json.loads(saved[keys[text]]) for name, text in texts.items()}


def _by_claude(
    store: Store, corpus: Corpus, names: list[str], recipe: Recipe, claude: Claude, announce: Announce
) -> Written:
    texts = {name: corpus.text(name) for name in names}
    if "concept_question" in recipe.shares:
        texts |= {name: concept_text(concept) for name, concept in corpus.concepts.items()}
    client, requests = Client(claude, SavedReplies(store)), question_requests(texts)
    announce(planned := estimate(client, [request for _, request in requests], [], {"passages": len(texts)}))
    require_within_cap(planned, claude)
    replies = client.run([request for _, request in requests])
    if requests and not any(replies):
        raise LlmError(f"Claude wrote no question ({client.usage}); run this again, or leave out --llm.")
    pairs = zip(requests, replies, strict=True)
    return {name: asked for (names, _), reply in pairs for name, asked in questions_in(names, reply).items()}


def questions_from(path: Path, corpus: Corpus) -> Written:
    """Questions whose evidence the library lacks are left out."""
    with text_of(path) if path.is_file() else contextlib.nullcontext("") as text:
        by_passage = [_of_a_passage(number, row) for number, row in json_lines(text) if "queries" in row]
    asked = [question for questions in by_passage for question in questions] or read_questions(path)
    held: dict[str, list[tuple[str, Retrieved]]] = defaultdict(list)
    for name, chunk in corpus.chunks.items():
        passage = Retrieved.of(chunk)
        for key in {"", Path(chunk.source).name, passage.record_id}:
            held[key].append((name, passage))
    written: Written = defaultdict(list)
    for question in asked:
        for option in (option for need in question.evidence for option in need):
            key, wanted = option.record_id or Path(option.source).name, match_key(option.quote)
            names = (name for name, passage in held[key] if wanted in passage.letters and option.is_in(passage))
            if name := next(names, ""):
                written[name].append(question.query)
    if not written:
        raise QueryError(f"The library holds none of the passages that {path} quotes; check the store's name.")
    return dict(written)


def _of_a_passage(number: int, row: dict[str, Any]) -> list[Question]:
    try:
        evidence = Evidence.model_validate({name: row[name] for name in row.keys() & Evidence.model_fields.keys()})
        return [Question(query=query, evidence=[[evidence]]) for query in _QUERIES.validate_python(row["queries"])]
    except ValidationError as error:
        shape = '{"quote": "…", "queries": ["…"]}'
        raise UnreadableFileError(f"line {number}: {error.errors()[0]['msg']}; write it as {shape}") from error
