"""From a library to pairs, and from pairs to a model that the library adopts if it wins."""

import hashlib
import json
import shutil
import time
from pathlib import Path

import numpy as np

from kg.errors import LlmError, ModelError, QueryError, require_extra, writing_to
from kg.evaluation.questions import Question, questions_for
from kg.generation.enriching import Announce, estimate, require_within_cap
from kg.generation.questions import question_requests, questions_in
from kg.ingest import reembedding
from kg.models import DEFAULT_RERANKER
from kg.models.cache import discard_export, model_name
from kg.models.catalog import load_embedder
from kg.models.claude import Client
from kg.models.claude_settings import Claude
from kg.models.cross_encoder import load_cross_encoder
from kg.models.embedder import Embedder
from kg.models.question_writer import write_questions
from kg.schema import PathLike, Progress
from kg.store.passages import passages
from kg.store.properties import text_key, vectors_from
from kg.store.replies import SavedReplies
from kg.store.store import Store
from kg.training import report, validation
from kg.training.batches import batches
from kg.training.corpus import Corpus
from kg.training.negatives import add_negatives
from kg.training.pairs import Pairs, Written, concept_text, draw_pairs
from kg.training.report import Training
from kg.training.settings import Recipe
from kg.training.tables import write_pairs

_LEAST_WORDS = 20
_CHECKPOINTS = ".checkpoints"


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


def pairs_of(
    store: Store, output: PathLike | None, recipe: Recipe, claude: Claude | None, announce: Announce, progress: Progress
) -> Pairs:
    written = written_questions(store, recipe, claude, announce, progress)
    with store.frozen() as index:
        pairs = make_pairs(Corpus(index), recipe, written, progress)
    if output:
        write_pairs(pairs, Path(output))
    return pairs


def make_pairs(corpus: Corpus, recipe: Recipe, written: Written, progress: Progress) -> Pairs:
    judge = load_cross_encoder(DEFAULT_RERANKER)
    pairs = draw_pairs(corpus, recipe, written, judge, lambda done: progress(done, "Checking questions"))
    add_negatives(corpus, pairs, recipe.negatives, recipe.seed)
    return pairs


def check_before_training(
    store: Store, output: Path, base: PathLike | None, deciding: list[Question] | None, *, tracked: bool
) -> Embedder:
    """Raise now what would otherwise be found after minutes of work, and return the model to start from."""
    if deciding and len(deciding) < validation.LEAST_QUESTIONS:
        advice = f"give {validation.LEAST_QUESTIONS} or more, or --no-adopt"
        raise QueryError(f"{len(deciding)} questions cannot show a gain; {advice}.")
    for module in ("accelerate", "datasets"):
        require_extra(module, "train", load=False)
    if tracked:
        require_extra("mlflow", "mlflow", load=False)
    record = store.read(lambda index: index.record)
    start = store.models.load(model_name(base)) if base else store.embedder(record)
    if type(start) is not Embedder:
        raise ModelError(f"{start.export.name} cannot be trained; name a sentence-transformers model with --base.")
    is_ours = (output / report.RECORD).exists() or (output / _CHECKPOINTS).exists()
    if output.is_file() or (not is_ours and any(output.glob("*"))) or Path(start.export.name) == output:
        raise QueryError(f"{output} holds other files, or the model to start from; name a new folder.")
    with writing_to(output):
        (output / _CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    return start


def train(
    store: Store, output: Path, recipe: Recipe, base: PathLike | None, questions: PathLike | None, adopt: bool,
    track: PathLike | None, claude: Claude | None, announce: Announce, progress: Progress,
) -> Training:  # fmt: skip
    from kg.models.finetuning import TrainingRun, finetune

    started, asked = time.perf_counter(), questions_for(store, questions)[0] if questions else None
    start = check_before_training(store, output, base, asked if adopt else None, tracked=bool(track))
    written = written_questions(store, recipe, claude, announce, progress)
    with store.frozen() as index:
        corpus = Corpus(index)
        pairs = make_pairs(corpus, recipe, written, progress)
        planned = list(batches(corpus, [pair for pair in pairs if pair.split == "train"], recipe))
        if not any(any(row) for batch in planned for row in batch.rivals):
            raise QueryError("The library gives too few pairs to train on; add more documents, or widen the mix.")
        base_name = Path(start.export.name).name if Path(start.export.name).is_absolute() else start.export.name
        result = Training(output, base_name, len(pairs), pairs.mix, pairs.dropped, len(planned))

        def on_step(step: int, loss: float) -> None:
            result.losses[step] = round(loss, 4)
            progress(step / len(planned), "Training")

        plan = repr((start.export.identity, recipe.loss, recipe.learning_rate, recipe.seed, planned))
        checkpoints = output / _CHECKPOINTS / hashlib.sha256(plan.encode()).hexdigest()[:16]
        run = TrainingRun(recipe.loss, recipe.learning_rate, recipe.seed, 60 * recipe.minutes, checkpoints, on_step)
        progress(0, "Training")
        with writing_to(output):
            result.steps = finetune(start.export, planned, run, output)
        trained = load_embedder(str(output))
        vectors = reembedding.embed_library(index, trained, {}, lambda done: progress(done, "Validating"))
        matrix = np.zeros((index.size, trained.export.dimension), np.float32)
        for name, chunk in corpus.chunks.items():
            rows, own = index.rows_of(chunk), vectors_from(vectors[name].vectors)
            matrix[rows.start : rows.stop] = np.resize(own, (len(rows), matrix.shape[1]))
        asked = asked or validation.held_out_questions(corpus, pairs)
        before = validation.rankings(index, index.vectors, store.embedder(index.record), asked)
        result.table = validation.changes(before, validation.rankings(index, matrix, trained, asked))
    result.questions, result.objection = len(asked), validation.objection(result.table, len(asked))
    if adopt and not result.objection:
        reembedding.adopt(store, trained, progress, dict(vectors.values()))
        result.adopted = True
    discard_export(str(output))
    report.write_card(result, recipe, output)
    if result.adopted or result.steps == result.planned_steps:
        shutil.rmtree(output / _CHECKPOINTS)
    result.seconds = round(time.perf_counter() - started, 1)
    if track:
        report.track(result, recipe, Path(track))
    return result
