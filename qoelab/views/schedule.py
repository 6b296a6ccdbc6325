"""What `run --check` found."""

from typing import Any

from collector.daemon.budget import size_text
from collector.daemon.config.loading import Config
from collector.daemon.schedule.preview import SchedulePreview
from qoelab.terminal import out, plain
from qoelab.views.listing import plain_table
from storage.query.times import duration_text


def forecast_json(config: Config, expected: SchedulePreview) -> dict[str, Any]:
    next_runs = {
        name: [run.astimezone(config.timezone).isoformat(timespec="seconds") for run in runs]
        for name, runs in expected.next_runs.items()
    }
    settings = {"probe": config.probe.name, "store": expected.store, "timezone": str(config.timezone)}
    return settings | {"next_runs": next_runs, "warnings": expected.warnings}


def print_forecast(config: Config, expected: SchedulePreview) -> None:
    tags = "".join(f", {name}={value}" for name, value in config.probe.tags.items())
    dropped = [f"{part} dropped after {days} days" for part, days in config.retention.days_by_part().items()]
    lines = [
        f"{config.file} is valid.",
        f"probe       {config.probe.name}{tags}",
        f"store       {expected.store}",
        f"budget      {size_text(config.daily_budget) + ' a day' if config.daily_budget else 'none'}",
        f"retention   {'; '.join(dropped) or 'all is kept'}",
        f"alerts      {'; '.join(rule.title for rule in config.alerts.rules) or 'none'}",
        "",
    ]
    for line in lines:
        out.print(plain(line), soft_wrap=True)
    table = plain_table("target", "schedule", "watches", f"next runs ({config.timezone})")
    for name, target in config.targets.items():
        jitter = f", jitter {duration_text(target.schedule.jitter_s)}" * bool(target.schedule.jitter_s)
        runs = (f"{run.astimezone(config.timezone):%a %Y-%m-%d %H:%M:%S}" for run in expected.next_runs[name])
        table.add_row(
            plain(name), f"{target.schedule}{jitter}", f"{target.job.plan.seconds:g} s", "\n".join(runs)
        )
    out.print(table)
    for warning in expected.warnings:
        out.print(plain(f"warning: {warning}"), style="yellow", soft_wrap=True)
