"""Turns the config file into the jobs to run, and checks it as a whole."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from collector.daemon.config.tables import (
    AlertRule,
    AlertsTable,
    ConfigDocument,
    ProbeTable,
    RetentionTable,
    TargetTable,
)
from collector.daemon.config.values import environment_values
from collector.daemon.schedule.trigger import Schedule
from collector.errors import PlanError
from collector.recorder.access import make_access
from collector.recorder.job import Job
from collector.recorder.plan import make_plan
from collector.recorder.recipes.recipe import choose_recipe
from collector.recorder.toml_tables import read_toml, resolve_path
from scoring.learned.files import read_model
from scoring.warning.model import WarningModel
from storage.errors import InputError
from storage.files.validation import describe_toml_errors
from storage.query.times import format_duration

TEMPLATE = Path(__file__).with_name("template.toml")
MAX_BYTES = 1_000_000
# A target's deadline must leave this much time beyond the seconds that it watches.
_MIN_SPARE_S = 5


@dataclass(frozen=True)
class Target:
    """One video that the daemon measures again and again.

    Attributes:
        job: What a worker needs to record one session of it.
        deadline_s: The time after which a session is killed. With None, it is derived from the job's plan.
    """

    name: str
    job: Job
    schedule: Schedule
    deadline_s: float | None


@dataclass(frozen=True, repr=False)
class Config:
    """The daemon's checked config. It has no repr, because it holds secrets.

    Attributes:
        file: Where it was read from, and is read again on SIGHUP.
        timezone: The zone of cron lines and of the budget's day.
        concurrency: How many sessions may run at once.
        daily_budget: The bytes that sessions may download in a day, or None for no limit.
        targets: The targets by name.
    """

    file: Path
    probe: ProbeTable
    timezone: ZoneInfo
    concurrency: int
    daily_budget: int | None
    retention: RetentionTable
    targets: dict[str, Target]
    alerts: AlertsTable

    def targets_of(self, rule: AlertRule) -> Collection[str]:
        """Returns the names of the targets that a rule applies to: those that it lists, or else all."""
        return rule.targets or self.targets.keys()


def load_config(file: Path) -> Config:
    """Reads and checks a config. Raises PlanError if anything in it is wrong.

    The files that it names are read now too, so that a mistake in one of them shows at the start, and not
    hours later. These are recipes (how to start a site's video), cookie files and the early-warning model.
    """
    content = read_toml(file, "config", MAX_BYTES)
    document = _validate(file, content)
    folder = file.absolute().parent
    warning_model = _read_warning_model(document.warning_model, folder)
    targets = {}
    for table, raw_table in zip(document.targets, content["targets"], strict=True):
        with_secrets = _with_environment_secrets(table, raw_table)
        try:
            targets[table.name] = _make_target(with_secrets, document, folder, warning_model)
        except PlanError as error:
            raise PlanError(f"the config {file}, target {table.name}: {error}") from None
    for rule in document.alerts.rules:
        if unknown := sorted(set(rule.targets) - targets.keys()):
            raise PlanError(f"the config {file} has an alert rule for {unknown[0]}, which is not a target")
    return Config(
        file=file,
        probe=document.probe,
        timezone=document.timezone,
        concurrency=document.concurrency,
        daily_budget=document.daily_budget,
        retention=document.retention,
        targets=targets,
        alerts=document.alerts,
    )


def _validate(file: Path, content: dict[str, Any]) -> ConfigDocument:
    if misplaced := sorted(content.keys() & {"db", "store", "database"}):
        raise PlanError(
            f"the config {file} has an unknown key {misplaced[0]}; --db or QOELAB_DB names the store"
        )
    try:
        document = ConfigDocument.model_validate(content)
    except ValidationError as error:
        raise PlanError(f"the config {file} has {describe_toml_errors(error, ConfigDocument)}") from None
    _refuse_duplicates(file, "targets", (table.name for table in document.targets))
    _refuse_duplicates(file, "alert rules", (rule.title for rule in document.alerts.rules))
    return document


def _with_environment_secrets(table: TargetTable, raw_table: dict[str, Any]) -> TargetTable:
    """Adds to the target's secrets whatever a ${NAME} puts into its URL or its headers."""
    from_environment = environment_values([raw_table.get("url"), raw_table.get("headers")])
    return table.model_copy(update={"secrets": (*table.secrets, *from_environment)})


def _read_warning_model(name: str | None, folder: Path) -> WarningModel | None:
    try:
        return read_model(resolve_path(folder, name), WarningModel) if name else None
    except InputError as error:
        raise PlanError(str(error)) from None


def _make_target(
    table: TargetTable, document: ConfigDocument, folder: Path, warning_model: WarningModel | None
) -> Target:
    job = _make_job(table, document.probe, folder, warning_model)
    jitter_s = document.jitter if table.jitter is None else table.jitter
    schedule = Schedule(table.every, table.cron, document.timezone, jitter_s)
    if jitter_s > schedule.shortest_gap_s:
        gap = format_duration(schedule.shortest_gap_s)
        raise PlanError(f"its jitter of {format_duration(jitter_s)} is more than the {gap} between its runs")
    if table.deadline and table.deadline < job.plan.seconds + _MIN_SPARE_S:
        raise PlanError(f"its deadline must be at least {_MIN_SPARE_S} s more than its seconds")
    return Target(table.name, job, schedule, table.deadline)


def _make_job(table: TargetTable, probe: ProbeTable, folder: Path, warning_model: WarningModel | None) -> Job:
    """Returns a target's job. The files that it names are relative to `folder`, where the config is."""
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
        probe=probe.name,
    )
    plan = replace(plan, tags=probe.tags)
    cookies = resolve_path(folder, table.cookies) if table.cookies else None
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
        recipe = str(resolve_path(folder, recipe))
    return Job(plan, choose_recipe(plan.url, recipe), access, warning_model=warning_model)


def _refuse_duplicates(file: Path, what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise PlanError(f'the config {file} has {count} {what} named "{name}": each needs its own name')
