"""What one call of `train` was asked to do."""

from dataclasses import dataclass
from pathlib import Path

from kg.generation.enriching import Announce
from kg.models.claude_settings import Claude
from kg.schema import PathLike, Progress
from kg.training.settings import Recipe


@dataclass(frozen=True, slots=True)
class Job:
    output: Path
    recipe: Recipe
    train_on: PathLike | None
    base: PathLike | None
    questions: PathLike | None
    adopt: bool
    track: PathLike | None
    claude: Claude | None
    announce: Announce
    progress: Progress

    @property
    def tunes_both_sides(self) -> bool:
        """Unless the recipe says, it does if a setting is given that only serves that."""
        recipe, usual = self.recipe, Recipe()
        is_usual = (recipe.shares, set(recipe.negatives), recipe.loss) == (usual.shares, {*usual.negatives}, usual.loss)
        return recipe.sides == "both" if recipe.sides else bool(self.base) or not is_usual
