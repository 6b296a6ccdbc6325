"""Finds the likely cause of a poor session, by rules of thumb on its stored metrics.

docs/alerts.md lists the rules.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import sqrt
from typing import Literal

from storage.session import Session

CauseKind = Literal[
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
# How each kind of cause is shown to the user.
CAUSE_NAMES: dict[CauseKind, str] = {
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
# These two are matched against the failure reason, which is all that a failed session stores of its fault.
_UNREACHABLE = re.compile(r"ERR_(NAME_|DNS_|ADDRESS_UNREACHABLE|(CONNECTION_)?TIMED_OUT)")
_SILENCE = re.compile(
    "the (page did not answer|(manifest|media) never answered|video did not start)|only .* s of video played"
)
_HEAVY_LOSS_PCT = 2.0
_LONG_RTT_MS = 100.0
_OUTAGE_S = 1.5
# TCP reaches about MATHIS_KILOBITS / (round trip in s * sqrt(share of packets lost)) kbit/s (Mathis et al.).
# The constant is 1.22 times the kilobits in a TCP segment of 1,460 bytes.
MATHIS_KILOBITS = 1.22 * 1460 * 8 / 1000
_SLOW_REPLY_MS = 300.0
_SLOW_START_S = 3.0
# The throughput that a player needs to step up, and to keep playing, as multiples of the media's bitrate.
# The next higher quality has about twice the bitrate, and players leave a third to a half of the link unused.
_HEADROOM_TO_STEP_UP = 4.0
_HEADROOM_TO_PLAY = 2.0


@dataclass(frozen=True)
class Cause:
    """Why a session was poor: the kind of cause, and the evidence for it in words."""

    kind: CauseKind
    evidence: str

    @property
    def name(self) -> str:
        return CAUSE_NAMES[self.kind]


def cause_if_poor(session: Session) -> Cause | None:
    """Returns the likely cause of a session that is not ok, stalled or scored under 4, and otherwise None."""
    scored_low = session.mos is not None and session.mos < _GOOD_MOS
    if session.status != "ok" or session.stall_count or scored_low:
        return likely_cause(session)
    return None


def likely_cause(session: Session) -> Cause:
    """Returns the cause of the first rule that fits. The session must have been read with its pings.

    Call this only for a poor session: a good one on a modest link gets a cause too.
    """
    reason = session.failure_reason or ""
    if session.status == "invalid":
        return Cause("probe", reason)
    if session.status == "failed":
        return _cause_of_failure(reason)
    if (silent_s := _longest_silence_s(session)) >= _OUTAGE_S:
        return Cause("outage", f"no ping was answered for {silent_s:.1f} s")
    return _cause_by_throughput(session)


def commonest_cause(sessions: Sequence[Session]) -> tuple[Cause, Session]:
    """Returns the commonest cause, and the first session that shows it.

    The kind "unknown" wins only where no session has another.
    """
    causes = [likely_cause(session) for session in sessions]
    kinds = [cause.kind for cause in causes]
    votes = Counter(kind for kind in kinds if kind != "unknown")
    winner = votes.most_common(1)[0][0] if votes else "unknown"
    first = kinds.index(winner)
    return causes[first], sessions[first]


def _cause_of_failure(reason: str) -> Cause:
    if _UNREACHABLE.search(reason):
        return Cause("unreachable", reason)
    if _SILENCE.match(reason):
        return Cause("no_answer", f"{reason}; the path or the server may be at fault")
    return Cause("service", reason)


def _cause_by_throughput(session: Session) -> Cause:
    """Returns the cause for a session that played, by comparing its throughput with its media's bitrate."""
    throughput_kbps, video_kbps = session.throughput_kbps, session.video_bitrate_kbps
    if throughput_kbps is None or video_kbps is None:
        missing = "throughput_kbps" if throughput_kbps is None else "video_bitrate_kbps"
        return Cause("unknown", f"{missing} is unknown: {session.unknown.get(missing)}")
    media_kbps = video_kbps + (session.audio_bitrate_kbps or 0)
    rates = f"{throughput_kbps:,.0f} kbit/s arrived for media of {media_kbps:,.0f} kbit/s"
    waited = bool(session.stall_count) or (session.startup_delay_s or 0) > _SLOW_START_S
    is_tight = throughput_kbps < _HEADROOM_TO_STEP_UP * media_kbps
    if (is_tight or waited) and (cause := _path_fault(session, rates)):
        return cause
    if throughput_kbps < _HEADROOM_TO_PLAY * media_kbps or (is_tight and not waited):
        return Cause("throughput", rates)
    if waited:
        symptom = f"stalled for {session.stall_duration_s:.1f} s" if session.stall_count else "started late"
        # The mean throughput can hide a short outage, or a manifest or licence that came late. So the player
        # is blamed only if the throughput was ample.
        return Cause("unknown" if is_tight else "player", f"it {symptom}, though on average {rates}")
    return Cause("encoding", f"{rates}, yet the picture was mostly {session.video_height_px}p")


def _longest_silence_s(session: Session) -> float:
    """Returns the longest time in which the pinged host lost every ping, after it had answered one."""
    series = (session.ping_method, session.ping_address)
    pings = [
        ping
        for ping in session.pings
        if (ping.method, ping.address) == series and not ping.idle and ping.outcome != "error"
    ]
    runs = [list(run) for _, run in groupby(pings, lambda ping: ping.outcome)]
    silences = [run for run in runs[1:] if run[0].outcome == "lost"]
    return max((run[-1].time_s - run[0].time_s for run in silences), default=0)


def _is_limited_by_loss(session: Session) -> bool:
    """Returns whether the throughput is near the most that TCP can reach with the measured loss.

    Pings show a low loss only roughly, so a third of TCP's rate counts as near.
    """
    rate_kbps, rtt_s = session.throughput_kbps or 0, (session.rtt_ms or 0) / 1000
    return 3 * rate_kbps * rtt_s * sqrt((session.packet_loss_pct or 0) / 100) > MATHIS_KILOBITS


def _path_fault(session: Session, rates: str) -> Cause | None:
    """Returns the loss, slow server or delay that holds the throughput down, or None if there is none."""
    rtt_ms, idle_ms, loss_pct = session.rtt_ms, session.idle_rtt_ms, session.packet_loss_pct
    # A saturated link drops packets by itself, so loss is not blamed then. Saturation shows as a queue, which
    # raises the round trip under load above the idle one.
    is_queueing = is_full = False
    if rtt_ms is not None and idle_ms is not None:
        queue_ms = rtt_ms - idle_ms
        is_queueing = queue_ms > idle_ms / 5 + 10
        is_full = queue_ms > idle_ms + 20
    if loss_pct and not is_full:
        limits_tcp = not is_queueing and _is_limited_by_loss(session)
        if loss_pct >= _HEAVY_LOSS_PCT or limits_tcp:
            return Cause("loss", f"{loss_pct:.1f}% of the pings were lost, and {rates}")
    if cause := _slow_server(session):
        return cause
    if idle_ms is not None and idle_ms >= _LONG_RTT_MS and not is_queueing:
        return Cause("delay", f"the idle round trip was {idle_ms:.0f} ms, and {rates}")
    return None


def _slow_server(session: Session) -> Cause | None:
    """Blames the server if most of the loading was waiting for replies, for far over a round trip."""
    rtt_ms, long_wait_ms = session.rtt_ms, session.long_wait_mean_ms
    wait_ms, load_ms = session.media_wait_ms, session.media_load_ms
    if rtt_ms is None or not wait_ms or not load_ms or not long_wait_ms:
        return None
    if wait_ms > load_ms / 2 and long_wait_ms > max(_SLOW_REPLY_MS, 4 * rtt_ms):
        return Cause(
            "server", f"replies began after {long_wait_ms:,.0f} ms, at a round trip of {rtt_ms:.0f} ms"
        )
    return None
