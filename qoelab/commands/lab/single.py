"""`qoelab lab measure` and `qoelab lab exec`: one link, given by options."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qoelab.option_groups import option, with_options
from qoelab.options import DEFAULT_STORE, JsonOption, PacedOption, StoreOption
from qoelab.terminal import FAILED, fail, print_json

if TYPE_CHECKING:
    from collector.lab.ladder import Ladder
    from storage.lab import Link

_with_scene = with_options(
    {
        "link": option(str, "A preset: see `qoelab lab links`.", "NAME", "The link"),
        "trace": option(Path, "A file of rates over time.", "FILE", "The link"),
        "kbps": option(float, "The downlink's rate.", "N", "The link"),
        "rtt_ms": option(float, "The idle round trip.", "N", "The link"),
        "jitter_ms": option(float, "Its standard deviation.", "N", "The link"),
        "loss_pct": option(float, "Random loss on the downlink.", "N", "The link"),
        "queue_ms": option(float, "The queue's length; by default 100, or the round trip.", "N", "The link"),
        "variation": option(float, "The deviation of the rate's logarithm.", "N", "The link"),
        "outage_s": option(float, "One outage of this length.", "N", "The link"),
        "trace_start_s": option(float, "Where in the trace to start.", "N", "The link"),
        "congestion_control": option(str, "cubic (the default), bbr or reno.", "NAME", "The link"),
        "seed": option(int, "Of the variation, outage, jitter and loss; by default 0.", "N", "The link"),
        "content": option(str, "calm, moderate (the default), busy or a video file.", "NAME", "The video"),
        "rung": option(list[str], "Such as 1280x720@1800. May be repeated.", "RUNG", "The video"),
    }
)
SecondsOption = Annotated[float, typer.Option(min=2, max=3600, help="How long it will be watched.")]


@_with_scene
def measure(
    scene: dict[str, Any],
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
    """Measure one session over a link, and store it with its true conditions."""
    from collector.lab.trial import LabTrial, lab_job
    from qoelab.error_handling import reported
    from qoelab.views.lab import choose_shaping, run_with_progress
    from qoelab.views.report import print_summary
    from storage.codec import session_json
    from storage.lab import LabRun
    from storage.store import Store

    with reported():
        link, ladder = _set_scene(scene, seconds)
        job = lab_job(player, seconds=seconds, display=display, device=device, target=f"{link.name} link")
        name = " ".join(scene["rung"] or ["default"])
        run = LabRun(link=link, shaping=choose_shaping(paced=paced), content=ladder.content.name, ladder=name)
        with Store(db, create=True) as store:
            [session] = run_with_progress(store, [LabTrial(job, ladder, run, player)])
    print_json(session_json(session)) if json else print_summary(session)
    if session.status != "ok":
        raise typer.Exit(FAILED)


@_with_scene
def exec_(
    scene: dict[str, Any],
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="It finds the server in $QOELAB_LAB_URL.")
    ],
    seconds: SecondsOption = 32,
) -> None:
    """Run your own client behind the link. It can reach the ladder's server, and nothing else."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # a process with threads cannot enter a user namespace
    from collector.lab.wire.testbed import become, obstacle
    from qoelab.error_handling import reported
    from qoelab.views.lab import encode_with_progress

    with reported():
        link, ladder = _set_scene(scene, seconds)
        if reason := obstacle():
            fail(f"this machine cannot make a packet link: {reason}", FAILED)
        become(command, encode_with_progress(ladder), link)


def _set_scene(scene: dict[str, Any], seconds: float) -> "tuple[Link, Ladder]":
    from collector.lab.contents import choose_content
    from collector.lab.ladder import DEFAULT_RUNGS, lab_ladder, parse_rungs
    from collector.lab.links.making import FIGURES, make_link
    from collector.lab.links.traces import find_traces, read_trace
    from storage.lab import Link

    files = find_traces(scene["trace"]) if scene["trace"] else []
    if len(files) > 1:
        fail(f"{scene['trace']} holds {len(files)} traces: name one, such as {files[0]}")
    link = make_link(
        {name: scene[name] for name in FIGURES if scene[name] is not None},
        preset=scene["link"],
        trace=read_trace(files[0]) if files else None,
        congestion_control=scene["congestion_control"] or Link.congestion_control,
        seconds=seconds,
        seed=scene["seed"] or 0,
    )
    content = choose_content(scene["content"] or "moderate")
    return link, lab_ladder(parse_rungs(scene["rung"] or DEFAULT_RUNGS), content, seconds)
