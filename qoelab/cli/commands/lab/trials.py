"""Defines `qoelab lab measure` and `exec`, for one link, and `run` and `compare`, for a campaign."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from collector.lab.campaign import comparison
from collector.lab.campaign.tally import tally
from qoelab.api.lab import (
    CampaignResult,
    LabOptions,
    LabReporter,
    exec_client,
    measure_trial,
    run_campaign,
)
from qoelab.cli.options.general import DEFAULT_STORE, JsonOption, StoreOption
from qoelab.cli.options.groups import option, with_options
from qoelab.cli.progress import progress_bar
from qoelab.cli.terminal import FAILED, INTERRUPTED, fail, print_json, print_note
from qoelab.cli.views.campaign import print_comparison, print_tally
from qoelab.cli.views.session import print_session
from storage.query.times import parse_duration

_REPORTER = LabReporter(track=progress_bar, note=print_note)

_link = partial(option, panel="The link")
_video = partial(option, panel="The video")
_with_lab_options = with_options(
    {
        "link": _link(str, "A preset: see `qoelab lab links`.", "NAME"),
        "trace": _link(Path, "A file of rates over time.", "FILE"),
        "kbps": _link(float, "The downlink's rate.", "N"),
        "rtt_ms": _link(float, "The idle round trip.", "N"),
        "jitter_ms": _link(float, "Its standard deviation.", "N"),
        "loss_pct": _link(float, "Random loss on the downlink.", "N"),
        "queue_ms": _link(float, "The queue's length; by default 100, or the round trip.", "N"),
        "variation": _link(float, "The deviation of the rate's logarithm.", "N"),
        "outage_s": _link(float, "One outage of this length.", "N"),
        "trace_start_s": _link(float, "Where in the trace to start.", "N"),
        "congestion_control": _link(str, "cubic (the default), bbr or reno.", "NAME"),
        "seed": _link(int, "Of the variation, outage, jitter and loss; by default 0.", "N"),
        "content": _video(str, "calm, moderate (the default), busy or a video file.", "NAME"),
        "rung": _video(list[str], "Such as 1280x720@1800. May be repeated.", "RUNG"),
    }
)
SecondsOption = Annotated[float, typer.Option(min=2, max=3600, help="How long it will be watched.")]
PacedOption = Annotated[
    bool, typer.Option("--paced", help="Only pace the server's replies, as where there are no namespaces.")
]
CampaignArgument = Annotated[Path, typer.Argument(metavar="CAMPAIGN", help="A TOML file.")]
AtOnceOption = Annotated[int, typer.Option(min=1, max=64, help="Sessions at once; allow a core for each.")]
TimeLimitOption = Annotated[
    str | None, typer.Option("--for", metavar="TIME", help="Start no session after this long, such as 45m.")
]


@_with_lab_options
def measure(
    options: LabOptions,
    player: Annotated[
        str, typer.Option(help="native, hlsjs, dashjs, shaka or videojs, with :hls or :dash if wanted.")
    ] = "native",
    seconds: SecondsOption = 32,
    display: Annotated[str, typer.Option(help="The viewport, and the display that is scored.")] = "1920x1080",
    device: Annotated[str, typer.Option(help="pc or mobile.")] = "pc",
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Measures one session over the link, and prints it. It exits with 1 unless its status is ok."""
    with _explaining_interrupt():
        session = measure_trial(
            options,
            db,
            _REPORTER,
            player=player,
            seconds=seconds,
            display=display,
            device=device,
            paced=paced,
        )
    print_session(session, json=json)
    if session.status != "ok":
        raise typer.Exit(FAILED)


@_with_lab_options
def exec_(
    options: LabOptions,
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="It finds the server in $QOELAB_LAB_URL.")
    ],
    seconds: SecondsOption = 32,
) -> None:
    """Replaces this process with the user's command, behind the link."""
    exec_client(options, command, seconds, progress_bar)


def run(
    file: CampaignArgument,
    at_once: AtOnceOption = 1,
    time_limit: TimeLimitOption = None,
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Runs a campaign, and prints how its scores spread."""
    result = _run_campaign(file, db, at_once, time_limit, paced=paced, paired=False)
    counts = tally(list(result.sessions.values()), len(result.trials))
    if json:
        print_json(counts)
    else:
        print_tally(counts)
    _report_missing(result, time_limit)


def compare(
    file: CampaignArgument,
    at_once: AtOnceOption = 1,
    time_limit: TimeLimitOption = None,
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Runs a campaign with every variant on the same links, and prints the paired differences."""
    result = _run_campaign(file, db, at_once, time_limit, paced=paced, paired=True)
    differences = comparison.compare(result.trials, result.sessions)
    if json:
        print_json(asdict(differences))
    else:
        print_comparison(differences)
    _report_missing(result, time_limit)


def _run_campaign(
    file: Path, address: str, at_once: int, time_limit: str | None, *, paced: bool, paired: bool
) -> CampaignResult:
    for_s = math.inf if time_limit is None else parse_duration(time_limit).total_seconds()
    with _explaining_interrupt():
        return run_campaign(
            file, address, _REPORTER, at_once=at_once, for_s=for_s, paced=paced, paired=paired
        )


def _report_missing(result: CampaignResult, time_limit: str | None) -> None:
    """Says how many sessions are still missing. That is a failure unless a time limit explains it."""
    if result.missing:
        print_note(f"Sessions still to run: {result.missing}. The same command goes on with them.")
        if time_limit is None:
            raise typer.Exit(FAILED)


@contextlib.contextmanager
def _explaining_interrupt() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        fail(
            "interrupted; the sessions that had finished are kept, and the same command goes on", INTERRUPTED
        )
