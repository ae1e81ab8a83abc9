"""From a library to pairs, and from pairs to a model that the library adopts if it wins."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

from kg.errors import ModelError, QueryError, require_extra, writing_to
from kg.evaluation.comparison import scores_of
from kg.evaluation.questions import Question, questions_for
from kg.generation.enriching import Announce
from kg.models import DEFAULT_RERANKER
from kg.models.adapter import ADAPTER_FILE
from kg.models.cache import discard_export, model_name
from kg.models.claude_settings import Claude
from kg.models.cross_encoder import load_cross_encoder
from kg.models.embedder import Embedder
from kg.retrieval.search import searcher_of
from kg.schema import BUDGET_WORDS, PathLike, Progress
from kg.store.store import Store
from kg.training import report, validation
from kg.training.corpus import Corpus
from kg.training.job import Job
from kg.training.negatives import add_negatives
from kg.training.pairs import Pairs, Written, draw_pairs, written_pairs
from kg.training.report import Training
from kg.training.settings import Recipe
from kg.training.sides import CHECKPOINTS, tune_both_sides, tune_query_side
from kg.training.tables import write_pairs
from kg.training.written import questions_from, written_questions

# A model can win on these while it unlearns how people ask.
_WEAK_QUESTIONS = "the local writer's questions cannot show that it beats the adapter in use; give --questions"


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


def check_before_training(store: Store, job: Job, asked: list[Question] | None) -> Embedder:
    """Raise now what would otherwise be found after minutes of work, and return the model to start from."""
    if job.adopt and asked and len(asked) < validation.LEAST_QUESTIONS:
        advice = f"give {validation.LEAST_QUESTIONS} or more, or --no-adopt"
        raise QueryError(f"{len(asked)} questions cannot show a gain; {advice}.")
    if job.base and not job.tunes_both_sides:
        raise QueryError("The stored vectors are not those of another model; with --base, give --sides both.")
    if job.train_on and job.claude:
        raise QueryError("The questions come from your file or from Claude; leave out --train-on or --llm.")
    for module in ("accelerate", "datasets") if job.tunes_both_sides else ():
        require_extra(module, "train", load=False)
    if job.track:
        require_extra("mlflow", "mlflow", load=False)
    record, output = store.read(lambda index: index.record), job.output
    start = store.models.load(model_name(job.base)) if job.base else store.embedder(record)
    if type(start) is not Embedder:
        raise ModelError(f"{start.export.name} cannot be trained; name a sentence-transformers model with --base.")
    is_ours = (output / report.RECORD).exists() or (output / CHECKPOINTS).exists()
    if output.is_file() or (not is_ours and any(output.glob("*"))) or Path(start.export.name) == output:
        raise QueryError(f"{output} holds other files, or the model to start from; name a new folder.")
    if (output / ("modules.json" if not job.tunes_both_sides else ADAPTER_FILE)).exists():
        raise QueryError(f"{output} holds a model that was trained with other --sides; name a new folder.")
    with writing_to(output):
        (output / CHECKPOINTS).mkdir(parents=True, exist_ok=True)
    return start


def train(store: Store, job: Job) -> Training:
    started, asked = time.perf_counter(), questions_for(store, job.questions)[0] if job.questions else None
    start = check_before_training(store, job, asked)
    written = {} if job.train_on else written_questions(store, job.recipe, job.claude, job.announce, job.progress)
    base = Path(start.export.name).name if Path(start.export.name).is_absolute() else start.export.name
    result = Training(job.output, base, "both" if job.tunes_both_sides else "query")
    with store.frozen() as index:
        corpus, before = Corpus(index), searcher_of(store, index)
        written = questions_from(Path(job.train_on), corpus) if job.train_on else written
        if job.tunes_both_sides:
            pairs = make_pairs(corpus, job.recipe, written, job.progress)
            after, adopt = tune_both_sides(store, job, corpus, pairs, start, result)
        else:
            pairs = _question_pairs(corpus, job, written, asked)
            after, adopt = tune_query_side(store, job, before, corpus, pairs, result)
        result.pairs, result.mix, result.dropped_questions = len(pairs), pairs.mix, pairs.dropped
        asked = asked or validation.held_out_questions(corpus, pairs)
        job.progress(0, "Validating")
        result.table = validation.changes(*(scores_of(one, asked, BUDGET_WORDS) for one in (before, after)))
    result.questions, result.objection = len(asked), validation.objection(result.table, len(asked))
    if before.vectors.is_adapted and not (job.train_on or job.claude or job.questions):
        result.objection = result.objection or _WEAK_QUESTIONS
    if job.adopt and not result.objection:
        adopt()
        result.adopted = True
    discard_export(str(job.output))
    report.write_card(result, job.recipe, job.output)
    if result.adopted or result.steps == result.planned_steps or not job.tunes_both_sides:
        shutil.rmtree(job.output / CHECKPOINTS, ignore_errors=True)
    result.seconds = round(time.perf_counter() - started, 1)
    if job.track:
        report.track(result, job.recipe, Path(job.track))
    return result


def _question_pairs(corpus: Corpus, job: Job, written: Written, validating: list[Question] | None) -> Pairs:
    """Questions made by rule only repeat a passage's words, so they serve where none were written."""
    if not written:
        return make_pairs(corpus, replace(job.recipe, mix="questions", negatives=()), {}, job.progress)
    reserved = {question.query for question in validating or ()}
    return written_pairs(corpus, written, reserved, job.recipe)
