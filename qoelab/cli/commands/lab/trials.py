"""Defines `qoelab lab measure` and `exec`, for one link, and `run` and `compare`, for a campaign.

A link is an emulated network connection. A campaign is a TOML file that describes many sessions to run.
"""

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
        "link": _link(str, "Start from this preset link. `qoelab lab links` lists the presets.", "NAME"),
        "trace": _link(
            Path, "Make the downlink's rate follow this trace, a file of rates over time.", "FILE"
        ),
        "kbps": _link(float, "The downlink's rate, in kbit/s.", "N"),
        "rtt_ms": _link(float, "The round-trip time of the idle link, in ms.", "N"),
        "jitter_ms": _link(float, "The standard deviation of the round-trip time, in ms.", "N"),
        "loss_pct": _link(float, "The percentage of downlink packets that are lost at random.", "N"),
        "queue_ms": _link(
            float,
            "The length of the link's queue, in ms. The default is 100 or the round-trip time,"
            " whichever is longer.",
            "N",
        ),
        "variation": _link(
            float, "How much the rate varies over time, as the standard deviation of its logarithm.", "N"
        ),
        "outage_s": _link(float, "Interrupt the link once, for this many seconds.", "N"),
        "trace_start_s": _link(float, "Start this many seconds into the trace.", "N"),
        "congestion_control": _link(
            str, "The server's TCP congestion control: cubic (the default), bbr or reno.", "NAME"
        ),
        "seed": _link(
            int, "The random seed for the variation, outage, jitter and loss. The default is 0.", "N"
        ),
        "content": _video(
            str, "The test video: calm, moderate (the default), busy, or your own video file.", "NAME"
        ),
        "rung": _video(
            list[str],
            "Encode this rendition, given as size@kbit/s, such as 1280x720@1800, or at a fixed QP, such as"
            " 1280x720@qp30. Append :h264, :h265, :vp9 or :av1 to choose the codec. May be repeated.",
            "RUNG",
        ),
    }
)
SecondsOption = Annotated[float, typer.Option(min=2, max=3600, help="How many seconds the video is watched.")]
PacedOption = Annotated[
    bool,
    typer.Option(
        "--paced",
        help="Imitate the link by slowing the server's replies, instead of shaping packets. This is"
        " the fallback on machines without network namespaces.",
    ),
]
CampaignArgument = Annotated[
    Path, typer.Argument(metavar="CAMPAIGN", help="The TOML file that describes the campaign.")
]
AtOnceOption = Annotated[
    int,
    typer.Option(min=1, max=64, help="How many sessions to run in parallel. Allow one CPU core for each."),
]
TimeLimitOption = Annotated[
    str | None,
    typer.Option(
        "--for", metavar="TIME", help="Stop starting new sessions after this much time, such as 45m."
    ),
]


@_with_lab_options
def measure(
    options: LabOptions,
    player: Annotated[
        str,
        typer.Option(
            help="The player: native, hlsjs, dashjs, shaka or videojs. Append :hls or :dash to choose"
            " the streaming format."
        ),
    ] = "native",
    seconds: SecondsOption = 32,
    display: Annotated[
        str,
        typer.Option(help="The size of the browser's viewport, which is also the screen size to score for."),
    ] = "1920x1080",
    device: Annotated[str, typer.Option(help="The device to score for: pc or mobile.")] = "pc",
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Measures one session over the link, and prints it. Exits with 1 unless the session is ok."""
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
        list[str],
        typer.Argument(
            metavar="-- COMMAND...", help="The command to run. It gets the server's URL in $QOELAB_LAB_URL."
        ),
    ],
    seconds: SecondsOption = 32,
) -> None:
    """Replaces this process with the user's command, whose traffic goes through the link."""
    exec_client(options, command, seconds, progress_bar)


def run(
    file: CampaignArgument,
    at_once: AtOnceOption = 1,
    time_limit: TimeLimitOption = None,
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Runs a campaign, and prints the distribution of its scores."""
    result = _run_campaign(file, db, at_once, time_limit, paced=paced, paired=False)
    counts = tally(list(result.sessions.values()), len(result.trials))
    if json:
        print_json(counts)
    else:
        print_tally(counts)
    _report_missing(result, time_limit)


def compare(
    file: CampaignArgument,
    score: Annotated[
        comparison.ScoreName,
        typer.Option(help="The score that decides which is better: qoelab's extended one, or P.1203's."),
    ] = "extended_mos",
    at_once: AtOnceOption = 1,
    time_limit: TimeLimitOption = None,
    paced: PacedOption = False,
    db: StoreOption = DEFAULT_STORE,
    json: JsonOption = False,
) -> None:
    """Runs a campaign with every player and ladder on the same links, and prints the paired differences."""
    result = _run_campaign(file, db, at_once, time_limit, paced=paced, paired=True)
    differences = comparison.compare(result.trials, result.sessions, score)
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
