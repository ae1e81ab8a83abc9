"""Training pairs, training, and changing the embedder."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from kg.ingest.files import PathLike, absolute
from kg.ingest.report import Progress, quietly
from kg.library.base import Base
from kg.models.cache import model_name
from kg.models.catalog import load_embedder
from kg.models.claude_settings import Claude
from kg.training.settings import Recipe

if TYPE_CHECKING:
    from kg.ingest.enriching import Estimate
    from kg.training.pairs import Pairs
    from kg.training.report import Training


class Learning(Base):
    def pairs(
        self,
        output: PathLike | None = None,
        recipe: Recipe | None = None,
        *,
        claude: Claude | None = None,
        announce: "Callable[[Estimate], None]" = lambda _: None,
        progress: Progress = quietly,
    ) -> "Pairs":
        """Training pairs with their hard negatives, also written to a folder if one is named.

        With `claude`, the passages are sent to it, and it writes the questions.
        """
        from kg.ingest.training import make_pairs, written_questions
        from kg.training.corpus import Corpus
        from kg.training.tables import write_pairs

        recipe = recipe or Recipe()
        written = written_questions(self._store, recipe, claude, announce, progress)
        with self._store.frozen() as index:
            pairs = make_pairs(Corpus(index), recipe, written, progress)
        if output:
            write_pairs(pairs, Path(output))
        return pairs

    def train(
        self,
        output: PathLike = "kg-model",
        recipe: Recipe | None = None,
        *,
        base: PathLike | None = None,
        questions: PathLike | None = None,
        adopt: bool = True,
        track: PathLike | None = None,
        claude: Claude | None = None,
        announce: "Callable[[Estimate], None]" = lambda _: None,
        progress: Progress = quietly,
    ) -> "Training":
        """Fine-tune the embedder into a folder. The library adopts it only if it wins on validation."""
        from kg.ingest import training
        from kg.training import report

        started, recipe, folder = time.perf_counter(), recipe or Recipe(), absolute(output)
        asked = self._questions(questions)[0] if questions else None
        start = training.check_before_training(self._store, folder, base, asked if adopt else None, tracked=bool(track))
        written = training.written_questions(self._store, recipe, claude, announce, progress)
        result = training.train(self._store, start, recipe, written, asked, folder, adopt, progress)
        result.seconds = round(time.perf_counter() - started, 1)
        if track:
            report.track(result, recipe, Path(track))
        return result

    def embed(self, model: PathLike, *, progress: Progress = quietly) -> str:
        """Embed the whole library with another model, all or nothing, and return the store's name for it."""
        from kg.ingest.reembedding import adopt

        return adopt(self._store, load_embedder(model_name(model)), progress)

    def embed_back(self, *, progress: Progress = quietly) -> str:
        """Go back to the embedder that the library had before the last `embed` or `train`."""
        from kg.ingest.reembedding import go_back

        return go_back(self._store, progress)
