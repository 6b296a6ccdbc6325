"""Turns the config file into the jobs to run, and checks it as a whole."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from collector.daemon.config.tables import Alerts, Document, ProbeTable, Retention, TargetTable
from collector.daemon.config.values import environment_values
from collector.daemon.schedule.trigger import Schedule
from collector.errors import PlanError
from collector.recorder.access import make_access
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.recipes.recipe import choose_recipe
from collector.recorder.toml_tables import read_toml, user_path
from scoring.learned.files import read_model
from scoring.warning.model import WarningModel
from storage.errors import InputError
from storage.files.validation import toml_faults
from storage.query.times import duration_text

TEMPLATE = Path(__file__).with_name("template.toml")
MAX_BYTES = 1_000_000
_LEAST_SPARE_S = 5


@dataclass(frozen=True)
class Target:
    name: str
    job: Job
    schedule: Schedule
    deadline_s: float | None


@dataclass(frozen=True, repr=False)
class Config:
    file: Path
    probe: ProbeTable
    timezone: ZoneInfo
    concurrency: int
    daily_budget: int | None
    retention: Retention
    targets: dict[str, Target]
    alerts: Alerts


def load_config(file: Path) -> Config:
    """Recipes, cookie files and the model are read now too, so that no fault in them waits for the night."""
    content = read_toml(file, "config", MAX_BYTES)
    if misplaced := sorted(content.keys() & {"db", "store", "database"}):
        raise PlanError(
            f"the config {file} has an unknown key {misplaced[0]}; --db or QOELAB_DB names the store"
        )
    try:
        document = Document.model_validate(content)
    except ValidationError as error:
        raise PlanError(f"the config {file} has {toml_faults(error, Document)}") from None
    _refuse_twins(file, "targets", (table.name for table in document.targets))
    _refuse_twins(file, "alert rules", (rule.title for rule in document.alerts.rules))
    targets, folder = {}, file.absolute().parent
    warning_model = _warning_model(document.warning_model, folder)
    for table, written in zip(document.targets, content["targets"], strict=True):
        from_environment = environment_values([written.get(key) for key in ("url", "headers")])
        marked = table.model_copy(update={"secrets": (*table.secrets, *from_environment)})
        try:
            targets[table.name] = _target(marked, document, folder, warning_model)
        except PlanError as error:
            raise PlanError(f"the config {file}, target {table.name}: {error}") from None
    for rule in document.alerts.rules:
        if strangers := sorted(set(rule.targets) - targets.keys()):
            raise PlanError(f"the config {file} has an alert rule for {strangers[0]}, which is not a target")
    return Config(
        file,
        document.probe,
        document.timezone,
        document.concurrency,
        document.daily_budget,
        document.retention,
        targets,
        document.alerts,
    )


def _warning_model(name: str | None, folder: Path) -> WarningModel | None:
    try:
        return read_model(user_path(folder, name), WarningModel) if name else None
    except InputError as error:
        raise PlanError(str(error)) from None


def _target(
    table: TargetTable, document: Document, folder: Path, warning_model: WarningModel | None
) -> Target:
    plan = make_plan(
        table.url,
        seconds=table.seconds,
        timeout_s=table.timeout,
        display=table.display,
        device=table.device,
        inline=table.inline,
        player=table.player,
        user_agent=table.user_agent,
        search=table.search,
        target=table.name,
        probe=document.probe.name,
    )
    cookies = user_path(folder, table.cookies) if table.cookies else None
    access = make_access(
        table.headers,
        table.header_hosts,
        cookies,
        table.proxy,
        insecure=table.insecure,
        secrets=table.secrets,
    )
    recipe = table.recipe
    if recipe and recipe.endswith(".toml"):
        recipe = str(user_path(folder, recipe))
    plan = replace(plan, tags=document.probe.tags)
    job = Job(plan, choose_recipe(plan.url, recipe), access, warning_model=warning_model)

    jitter_s = document.jitter if table.jitter is None else table.jitter
    schedule = Schedule(table.every, table.cron, document.timezone, jitter_s)
    if jitter_s > schedule.shortest_gap_s:
        gap = duration_text(schedule.shortest_gap_s)
        raise PlanError(f"its jitter of {duration_text(jitter_s)} is more than the {gap} between its runs")
    if table.deadline and table.deadline < plan.seconds + _LEAST_SPARE_S:
        raise PlanError(f"its deadline must be at least {_LEAST_SPARE_S} s more than its seconds")
    return Target(table.name, job, schedule, table.deadline)


def _refuse_twins(file: Path, what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise PlanError(f'the config {file} has {count} {what} named "{name}": each needs its own name')
