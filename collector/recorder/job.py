"""Defines the job, which is the recorder's input."""

from dataclasses import dataclass, field
from pathlib import Path

from collector.errors import PlanError
from collector.recorder.access import Access
from collector.recorder.recipes.recipe import Recipe
from scoring.warning.model import WarningModel
from storage.recording import Plan


@dataclass(frozen=True)
class Job:
    """Holds all that the recorder needs for one measurement.

    Attributes:
        plan: What to measure. It is the only part of a job that is stored.
        recipe: The selectors of what to click on the site.
        access: The logins and the proxy.
        headed: Whether the browser shows its window.
        screenshot: The file that gets a PNG of the page as the session ends.
        scratch_prefix: The prefix of the name of the session's temporary folder.
        sealed: Whether the browser may resolve only the URL's host, and may use no proxy. The lab needs this,
            since a local resolver or proxy could take traffic out of its network namespace.
        warning_model: The model that predicts stalls while the video plays, if any.

    Raises:
        PlanError: The plan has a search that the recipe does not support, or the screenshot's path is wrong.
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
        can_search = search.result and (search.box or search.url)
        if self.plan.search and not can_search:
            raise PlanError(
                f"the recipe {self.recipe.name} cannot search: [search] needs result, and box or url"
            )
        if self.screenshot and (self.screenshot.is_dir() or not self.screenshot.parent.is_dir()):
            raise PlanError(
                f"the screenshot needs a file name in a folder that exists, not {self.screenshot}"
            )
