"""The likely cause of a poor session, by rules of thumb on its stored metrics. docs/alerts.md lists them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import sqrt
from typing import Literal

from storage.session import Session

Kind = Literal[
    "probe",
    "unreachable",
    "no_answer",
    "service",
    "outage",
    "loss",
    "server",
    "delay",
    "throughput",
    "player",
    "encoding",
    "unknown",
]
NAMES: dict[Kind, str] = {
    "probe": "the probe",
    "unreachable": "an unreachable host",
    "no_answer": "no answer",
    "service": "the service",
    "outage": "an outage",
    "loss": "packet loss",
    "server": "a slow server",
    "delay": "delay",
    "throughput": "too little throughput",
    "player": "the player",
    "encoding": "the encoding",
    "unknown": "unclear",
}

_GOOD_MOS = 4.0
_UNREACHABLE = re.compile(r"ERR_(NAME_|DNS_|ADDRESS_UNREACHABLE|(CONNECTION_)?TIMED_OUT)")
_SILENCE = re.compile(
    "the (page did not answer|(manifest|media) never answered|video did not start)|only .* s of video played"
)
_LOSS_PCT = 2.0
_LONG_RTT_MS = 100.0
_OUTAGE_S = 1.5
# TCP's rate is about this over the round trip and the root of the loss (Mathis et al.).
MATHIS_KILOBITS = 1.22 * 1460 * 8 / 1000
_SLOW_REPLY_MS = 300.0
_SLOW_START_S = 3.0
# A ladder's next rung is about twice the last, and players leave a third to a half of the link unused.
_ROOM_TO_CLIMB = 4.0
_ROOM_TO_PLAY = 2.0


@dataclass(frozen=True)
class Cause:
    kind: Kind
    evidence: str

    @property
    def name(self) -> str:
        return NAMES[self.kind]


def cause_if_poor(session: Session) -> Cause | None:
    """None for one that was good, or that played but has no score."""
    poor = session.status != "ok" or session.stall_count or (session.mos or _GOOD_MOS) < _GOOD_MOS
    return likely_cause(session) if poor else None


def likely_cause(session: Session) -> Cause:
    """It needs the pings. Ask only about a poor session: a good one on a modest link has a cause too."""
    reason = session.failure_reason or ""
    if session.status == "invalid":
        return Cause("probe", reason)
    if session.status == "failed":
        if _UNREACHABLE.search(reason):
            return Cause("unreachable", reason)
        if _SILENCE.match(reason):
            return Cause("no_answer", f"{reason}; the path or the server may be at fault")
        return Cause("service", reason)
    if (silent_s := _longest_silence_s(session)) >= _OUTAGE_S:
        return Cause("outage", f"no ping was answered for {silent_s:.1f} s")
    rate, need = session.throughput_kbps, session.video_bitrate_kbps
    if rate is None or need is None:
        missing = "throughput_kbps" if rate is None else "video_bitrate_kbps"
        return Cause("unknown", f"{missing} is unknown: {session.unknown.get(missing)}")
    need += session.audio_bitrate_kbps or 0
    rates = f"{rate:,.0f} kbit/s arrived for media of {need:,.0f} kbit/s"
    waited = bool(session.stall_count) or (session.startup_delay_s or 0) > _SLOW_START_S
    tight = rate < _ROOM_TO_CLIMB * need
    if (tight or waited) and (cause := _path_fault(session, rates)):
        return cause
    if rate < _ROOM_TO_PLAY * need or (tight and not waited):
        return Cause("throughput", rates)
    if waited:
        what = f"stalled for {session.stall_duration_s:.1f} s" if session.stall_count else "started late"
        # The mean hides a short outage, and a manifest or a licence that came late.
        return Cause("unknown" if tight else "player", f"it {what}, though on average {rates}")
    return Cause("encoding", f"{rates}, yet the picture was mostly {session.video_height_px}p")


def commonest_cause(sessions: Sequence[Session]) -> tuple[Cause, Session]:
    """With the first session that shows it. "Unknown" wins only where no other has a cause."""
    causes = [likely_cause(session) for session in sessions]
    votes = Counter(cause.kind for cause in causes if cause.kind != "unknown")
    kind = votes.most_common(1)[0][0] if votes else "unknown"
    return next(pair for pair in zip(causes, sessions, strict=True) if pair[0].kind == kind)


def _longest_silence_s(session: Session) -> float:
    """Of the host that was sampled, between replies or after the last. It must have answered before."""
    own = (session.ping_method, session.ping_address)
    pings = [p for p in session.pings if (p.method, p.address) == own and not p.idle and p.outcome != "error"]
    runs = [list(run) for _, run in groupby(pings, lambda ping: ping.outcome)]
    return max((run[-1].time_s - run[0].time_s for run in runs[1:] if run[0].outcome == "lost"), default=0)


def _is_held_by_loss(session: Session) -> bool:
    """A session's pings show a low loss only roughly, so a third of TCP's rate for it will do."""
    rate_kbps, rtt_s = session.throughput_kbps or 0, (session.rtt_ms or 0) / 1000
    return 3 * rate_kbps * rtt_s * sqrt((session.packet_loss_pct or 0) / 100) > MATHIS_KILOBITS


def _path_fault(session: Session, rates: str) -> Cause | None:
    """What holds the throughput down, where that is more than the link's capacity."""
    rtt_ms, idle_ms, loss_pct = session.rtt_ms, session.idle_rtt_ms, session.packet_loss_pct
    # A full link drops packets itself, and then its queue shows in the delay.
    queue_ms = rtt_ms - idle_ms if rtt_ms is not None and idle_ms is not None else 0
    full, queued = queue_ms > (idle_ms or 0) + 20, queue_ms > (idle_ms or 0) / 5 + 10
    if loss_pct and not full and (loss_pct >= _LOSS_PCT or (not queued and _is_held_by_loss(session))):
        return Cause("loss", f"{loss_pct:.1f}% of the pings were lost, and {rates}")
    wait_ms, load_ms, slow_ms = session.media_wait_ms, session.media_load_ms, session.long_wait_mean_ms
    if rtt_ms is not None and wait_ms and load_ms and slow_ms:  # noqa: SIM102 - two separate thoughts
        if wait_ms > load_ms / 2 and slow_ms > max(_SLOW_REPLY_MS, 4 * rtt_ms):
            return Cause(
                "server", f"replies began after {slow_ms:,.0f} ms, at a round trip of {rtt_ms:.0f} ms"
            )
    if idle_ms is not None and idle_ms >= _LONG_RTT_MS and not queued:
        return Cause("delay", f"the idle round trip was {idle_ms:.0f} ms, and {rates}")
    return None
