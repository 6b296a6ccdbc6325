"""Plays test videos over impaired links: one trial, or a campaign of many.

A link is an emulated network connection, and a trial is one planned session on it. A ladder is a test video's
set of renditions. A packet link shapes real packets in a network namespace. The fallback is pacing, in which
the server slows its replies to imitate the link.
"""

import contextlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, TypedDict

from collector.errors import PlanError, ProbeError
from collector.lab.campaign.config import read_campaign
from collector.lab.campaign.draws import plan_trials
from collector.lab.campaign.runner import run_trials, valid_sessions
from collector.lab.contents import choose_content
from collector.lab.emulation.testbed import exec_behind_link, why_no_packet_link
from collector.lab.ladder import DEFAULT_RUNGS, Ladder, cached_ladder, is_cached, lab_ladder, parse_rungs
from collector.lab.links.builder import LINK_PARAMETERS, make_link
from collector.lab.links.traces import find_traces, read_trace
from collector.lab.trial import LabTrial, lab_job
from qoelab.api.progress import TrackProgress
from qoelab.wording.values import number
from scoring.p1203 import load_model
from storage.lab import LabRun, Link, Shaping
from storage.query.times import format_duration
from storage.session import Session
from storage.store import Store


class LabOptions(TypedDict):
    """Describes one link and one video, as `qoelab lab measure --help` explains. None means the default."""

    link: str | None
    trace: Path | None
    kbps: float | None
    rtt_ms: float | None
    jitter_ms: float | None
    loss_pct: float | None
    queue_ms: float | None
    variation: float | None
    outage_s: float | None
    trace_start_s: float | None
    congestion_control: str | None
    seed: int | None
    content: str | None
    rung: list[str] | None


@dataclass(frozen=True)
class LabReporter:
    """Tells the user how the lab's work is going: `track` shows progress, and `note` a line of text."""

    track: TrackProgress
    note: Callable[[str], None]


@dataclass(frozen=True)
class CampaignResult:
    """Holds all of a campaign's trials, and the valid sessions by the key of their trial."""

    trials: list[LabTrial]
    sessions: dict[str, Session]

    @property
    def missing(self) -> int:
        return len(self.trials) - len(self.sessions)


def measure_trial(
    options: LabOptions,
    address: str,
    reporter: LabReporter,
    *,
    player: str,
    seconds: float,
    display: str,
    device: str,
    paced: bool,
) -> Session:
    """Measures one session over a link, and returns it once it is stored with the link's settings.

    With `paced`, the server only paces its replies, even where a packet link could be made.
    """
    link, ladder = _link_and_ladder(options, seconds)
    job = lab_job(player, seconds=seconds, display=display, device=device, target=f"{link.name} link")
    run = LabRun(
        link=link,
        shaping=_choose_shaping(reporter, paced=paced),
        content=ladder.content.name,
        ladder=" ".join(options["rung"] or ["default"]),
    )
    with Store(address, create=True) as store:
        [session] = _run_trials(store, [LabTrial(job, ladder, run, player)], reporter)
    return session


def run_campaign(
    file: Path, address: str, reporter: LabReporter, *, at_once: int, for_s: float, paced: bool, paired: bool
) -> CampaignResult:
    """Runs the trials of a campaign that the store does not have yet.

    Args:
        file: The campaign's TOML file.
        address: The store.
        reporter: Shows the progress.
        at_once: The number of sessions to run at the same time.
        for_s: The time after which no more sessions start.
        paced: Whether the server only paces its replies, even where a packet link could be made.
        paired: Whether every player and ladder gets the same links, for a comparison.
    """
    campaign = read_campaign(file)
    trials = plan_trials(campaign, file.parent, _choose_shaping(reporter, paced=paced), paired=paired)
    with Store(address, create=True) as store:
        _run_trials(store, trials, reporter, at_once=at_once, for_s=for_s)
        return CampaignResult(trials, valid_sessions(store, trials))


def exec_client(options: LabOptions, command: list[str], seconds: float, track: TrackProgress) -> NoReturn:
    """Replaces this process with `command`, which can reach only the video's server, through the link."""
    link, ladder = _link_and_ladder(options, seconds)
    if reason := why_no_packet_link():
        raise ProbeError(f"this machine cannot make a packet link: {reason}")
    exec_behind_link(command, _encode(ladder, track), link)


def _link_and_ladder(options: LabOptions, seconds: float) -> tuple[Link, Ladder]:
    trace_files = find_traces(options["trace"]) if options["trace"] else []
    if len(trace_files) > 1:
        raise PlanError(
            f"{options['trace']} holds {len(trace_files)} traces: name one, such as {trace_files[0]}"
        )
    values = {name: options.get(name) for name in LINK_PARAMETERS}
    link = make_link(
        {name: value for name, value in values.items() if isinstance(value, int | float)},
        preset=options["link"],
        trace=read_trace(trace_files[0]) if trace_files else None,
        congestion_control=options["congestion_control"] or Link.congestion_control,
        seconds=seconds,
        seed=options["seed"] or 0,
    )
    content = choose_content(options["content"] or "moderate")
    return link, lab_ladder(parse_rungs(options["rung"] or DEFAULT_RUNGS), content, seconds)


def _choose_shaping(reporter: LabReporter, *, paced: bool) -> Shaping:
    if paced:
        return "paced"
    if reason := why_no_packet_link():
        reporter.note(
            f"There is no packet link here ({reason}). The server paces its replies instead: "
            "the rate and the delay of a reply are imitated, and nothing else."
        )
        return "paced"
    return "packets"


def _encode(ladder: Ladder, track: TrackProgress) -> Path:
    if is_cached(ladder):
        return cached_ladder(ladder)
    with track(f"Encoding {ladder.content.name}, this once") as update:
        return cached_ladder(ladder, lambda share: update(share, ""))


def _run_trials(
    store: Store,
    trials: Sequence[LabTrial],
    reporter: LabReporter,
    *,
    at_once: int = 1,
    for_s: float = math.inf,
) -> list[Session]:
    """Runs the trials that have no valid session yet, and returns the new sessions."""
    model = load_model()
    done = valid_sessions(store, trials)
    if for_s > 0:
        # Fill the cache of encoded videos first. Encoding during a session would take CPU from the browser.
        for ladder in dict.fromkeys(trial.ladder for trial in trials if trial.run.trial not in done):
            _encode(ladder, reporter.track)
    sessions = []
    steps = run_trials(store, trials, model, at_once=at_once, for_s=for_s)
    with reporter.track(trials[0].run.campaign or "Measuring") as update, contextlib.closing(steps):
        for step in steps:
            sessions.append(step.session)
            state = f"{step.done} of {step.total}, {format_duration(step.left_s)} left"
            update(step.done / step.total, state)
            if step.session.lab_campaign:
                reporter.note(f"{state}: {_outcome_text(step.session)}")
    return sessions


def _outcome_text(session: Session) -> str:
    link = f"{session.lab_link} {number(session.lab_kbps, 0, ' kbit/s')}"
    outcome = f"MOS {session.mos:.2f}" if session.mos else f"{session.status}: {session.failure_reason}"
    if session.extended_mos:
        outcome += f", extended {session.extended_mos:.2f}"
    return f"{session.player}, {session.lab_content}, {link}: {outcome}"
