"""All that the recorder needs for one measurement."""

from dataclasses import dataclass, field
from pathlib import Path

from collector.errors import PlanError
from collector.recorder.access import Access
from collector.recorder.recipes.recipe import Recipe
from scoring.warning.model import WarningModel
from storage.recording import Plan


@dataclass(frozen=True)
class Job:
    """Only `plan` is stored. `screenshot` gets a PNG of the page as the session ends.

    The name of the session's temporary folder starts with `scratch_prefix`. A `sealed` browser looks up no
    name and uses no proxy: those could leave a network namespace through a local service.
    """

    plan: Plan
    recipe: Recipe
    access: Access = field(default_factory=Access)
    headed: bool = False
    screenshot: Path | None = None
    scratch_prefix: str = "qoelab-"
    sealed: bool = False
    warning_model: WarningModel | None = None

    def __post_init__(self) -> None:
        search = self.recipe.search
        if self.plan.search and not (search.result and (search.box or search.url)):
            raise PlanError(
                f"the recipe {self.recipe.name} cannot search: [search] needs result, and box or url"
            )
        if self.screenshot and (self.screenshot.is_dir() or not self.screenshot.parent.is_dir()):
            raise PlanError(
                f"the screenshot needs a file name in a folder that exists, not {self.screenshot}"
            )
