"""Draws scenarios: sessions with one fault, whose strength ranges from barely harmful to blatant.

All else is healthy but not ideal. The link has 10 to 40 Mbit/s, a round trip of 8 to 50 ms, some jitter, and
sometimes a trace of loss.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from benchmarks.testbed.causes import servers
from benchmarks.testbed.causes.servers import ServerFault
from benchmarks.testbed.faults.cell import MatrixCell
from benchmarks.testbed.faults.players import PLAYERS as MATRIX_PLAYERS
from collector.lab.emulation.testbed import SERVER_URL
from collector.lab.ladder import DASH_MANIFEST, HLS_MANIFEST, Ladder, Rung
from collector.lab.links.builder import make_link
from storage.lab import Link, Steps
from storage.session import CauseKind

DISPLAY = "864x486"
WATCH_S = 14
LADDER = Ladder((Rung(256, 144, 120), Rung(416, 234, 400), Rung(640, 360, 1000), Rung(864, 486, 2200)), 30)
POOR_LADDERS = {
    "small pictures": replace(LADDER, rungs=(Rung(256, 144, 120), Rung(416, 234, 400))),
    "few bits": replace(LADDER, rungs=(Rung(512, 288, 110),)),
    "one small rung": replace(LADDER, rungs=(Rung(448, 252, 700),)),
}
_PLAYERS = ("native", "hlsjs", "dashjs", "shaka", "videojs")
_PAGE_PLAYERS = ("hlsjs", "dashjs", "shaka", "videojs", "rxplayer")
# The lab's namespace has no route to this address, and a sealed browser resolves no name.
_UNROUTABLE_ORIGIN = "http://198.18.9.9"
_UNKNOWN_ORIGIN = "http://cdn.invalid"
_FOREVER_S = 1000.0
_SHORT_TIMEOUT_S = 6


@dataclass(frozen=True)
class Scenario:
    """Describes one session and its fault.

    Attributes:
        variant: How the fault shows.
        page: The path of a page that plays the video. Without one, the manifest is measured in `player`.
        cell: A cell of the fault matrix, which is played on loopback in place of the ladder.
        busy_loops: How many processes compete for the one core that the browser is given.
        kill_after_s: When the browser's renderer is killed.
    """

    variant: str
    player: str
    link: Link
    ladder: Ladder = LADDER
    server_fault: ServerFault | None = None
    origin: str = SERVER_URL
    page: str | None = None
    cell: MatrixCell | None = None
    timeout_s: float = 20
    busy_loops: int = 0
    kill_after_s: float | None = None

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.page or _manifest(self.player)}"


def draw_scenario(cause: CauseKind, draw: int) -> Scenario:
    """Returns a cause's scenario with this number. Two draws in a row have the same variant."""
    rng = random.Random(f"{cause} {draw}")
    variants = _VARIANTS[cause]
    name = list(variants)[draw // 2 % len(variants)]
    return variants[name](Scenario(name, rng.choice(_PLAYERS), _link(rng)), rng)


def _manifest(player: str) -> str:
    return DASH_MANIFEST if player in ("dashjs", "shaka", "rxplayer") else HLS_MANIFEST


def _log_uniform(rng: random.Random, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _link(rng: random.Random, **faults: float) -> Link:
    rtt_ms = faults.get("rtt_ms", rng.uniform(8, 50))
    healthy = {
        "kbps": _log_uniform(rng, 10_000, 40_000),
        "rtt_ms": rtt_ms,
        "jitter_ms": min(rtt_ms * rng.uniform(0, 0.15), 15),
        "loss_pct": rng.choice((0, 0, 0.05)),
    }
    return make_link(healthy | faults, seconds=WATCH_S, seed=rng.randrange(2**32))


_Variant = Callable[[Scenario, random.Random], Scenario]


def _on_link(**ranges: tuple[float, float]) -> _Variant:
    """Returns a variant whose link has these parameters drawn from their ranges."""

    def vary(base: Scenario, rng: random.Random) -> Scenario:
        faults = {name: _log_uniform(rng, *limits) for name, limits in ranges.items()}
        return replace(base, link=_link(rng, **faults))

    return vary


def _with_dip(
    kbps: tuple[float, float], dip_kbps: tuple[float, float], dip_s: tuple[float, float]
) -> _Variant:
    """Returns a variant whose link carries less, or nothing, for a while soon after the start."""

    def vary(base: Scenario, rng: random.Random) -> Scenario:
        usual_kbps = _log_uniform(rng, *kbps)
        steps: Steps = (
            (rng.uniform(1.2, 3), usual_kbps),
            (rng.uniform(*dip_s), rng.uniform(*dip_kbps)),
            (_FOREVER_S, usual_kbps),
        )
        return replace(base, link=replace(_link(rng, kbps=usual_kbps), steps=steps))

    return vary


def _on_server(draw_fault: Callable[[random.Random], ServerFault], timeout_s: float = 20) -> _Variant:
    return lambda base, rng: replace(base, server_fault=draw_fault(rng), timeout_s=timeout_s)


def _in_matrix(*faults: str) -> _Variant:
    def vary(base: Scenario, rng: random.Random) -> Scenario:
        cell = MatrixCell(rng.choice(list(MATRIX_PLAYERS)), rng.choice(faults))
        if cell == MatrixCell("mpegts", "stale"):  # It has no playlist, so this would be a silent server.
            cell = MatrixCell("hlsjs", "stale")
        return replace(base, variant=f"matrix {cell.fault}", player=cell.player, cell=cell, timeout_s=8)

    return vary


def _in_page(seconds: tuple[float, float]) -> _Variant:
    def vary(base: Scenario, rng: random.Random) -> Scenario:
        player = rng.choice(_PAGE_PLAYERS)
        query = {"player": player, "src": _manifest(player), "fault": base.variant}
        query |= {"at": str(rng.choice((4, 6, 8))), "for": f"{rng.uniform(*seconds):.1f}"}
        fault = ServerFault(r"\.html$", servers.with_misbehaving_player)
        return replace(base, player=player, page=f"stock_player.html?{urlencode(query)}", server_fault=fault)

    return vary


def _late_segment(rng: random.Random) -> ServerFault:
    number = rng.randint(3, 5)
    return ServerFault(servers.segment(number), servers.not_before(2 * number + rng.uniform(-0.5, 3)))


def _interrupted_segment(rng: random.Random) -> ServerFault:
    number = rng.randint(3, 5)
    return ServerFault(servers.segment(number), servers.interrupted_until(2 * number + rng.uniform(0.5, 3)))


def _refused_for_a_while(rng: random.Random) -> ServerFault:
    number = rng.randint(3, 4)
    answer = servers.refused(rng.choice((500, 502, 503, 429)), until_s=2 * number + rng.uniform(-1, 2))
    return ServerFault(servers.segments_from(number), answer)


def _never_answered(pattern: str) -> _Variant:
    return _on_server(lambda rng: ServerFault(pattern, servers.late_by(_FOREVER_S)), _SHORT_TIMEOUT_S)


def _segments_at(origin: str, first: int) -> _Variant:
    fault = ServerFault(servers.segments_from(first), servers.redirected_to(origin))
    return _on_server(lambda rng: fault, _SHORT_TIMEOUT_S)


def _dead_link(base: Scenario, rng: random.Random) -> Scenario:
    link = replace(base.link, steps=((_FOREVER_S, 0.0), (1.0, 1000.0)))
    return replace(base, link=link, timeout_s=_SHORT_TIMEOUT_S)


def _poor_ladder(base: Scenario, rng: random.Random) -> Scenario:
    return replace(base, ladder=POOR_LADDERS[base.variant])


def _poor_ladder_on_modest_link(base: Scenario, rng: random.Random) -> Scenario:
    """Plays small pictures over a link that carries the best of them, but would not carry much more."""
    link = _link(rng, kbps=rng.uniform(1400, 2500))
    return replace(base, ladder=POOR_LADDERS["small pictures"], link=link)


_VARIANTS: dict[CauseKind, dict[str, _Variant]] = {
    "throughput": {
        "slow": _on_link(kbps=(250, 1500), queue_ms=(100, 600)),
        "varying": _on_link(kbps=(400, 1600), variation=(0.3, 0.7), queue_ms=(100, 600)),
        "dip": _with_dip(kbps=(2500, 5000), dip_kbps=(80, 300), dip_s=(8, 14)),
        "nearly enough": _on_link(kbps=(1200, 2200), queue_ms=(50, 300)),
    },
    "loss": {
        "heavy": _on_link(loss_pct=(5, 12), rtt_ms=(30, 80)),
        "moderate": _on_link(loss_pct=(2.5, 5), rtt_ms=(50, 90)),
    },
    "delay": {"long": _on_link(rtt_ms=(500, 900)), "moderate": _on_link(rtt_ms=(280, 500))},
    "outage": {
        "long": _with_dip(kbps=(3000, 8000), dip_kbps=(0, 0), dip_s=(8, 14)),
        "short": _with_dip(kbps=(3000, 5000), dip_kbps=(0, 0), dip_s=(3, 7)),
    },
    "server": {
        "one late segment": _on_server(_late_segment),
        "slow replies": _on_server(
            lambda rng: ServerFault(servers.SEGMENTS, servers.late_by(rng.uniform(1, 2.6)))
        ),
        "slow manifests": _on_server(
            lambda rng: ServerFault(servers.MANIFESTS, servers.late_by(rng.uniform(2.8, 4)))
        ),
        "slow bodies": _on_server(
            lambda rng: ServerFault(servers.SEGMENTS, servers.trickled(_log_uniform(rng, 250, 1000)))
        ),
        "interrupted reply": _on_server(_interrupted_segment),
        "matrix": _in_matrix("late"),
    },
    "service": {
        "missing segments": _on_server(
            lambda rng: ServerFault(
                servers.segments_from(rng.randint(1, 5)), servers.refused(rng.choice((403, 404, 410)))
            )
        ),
        "matrix": _in_matrix("404", "503", "reset"),
        "refused for a while": _on_server(_refused_for_a_while),
        "matrix, without a failed request": _in_matrix("corrupt", "stale"),
        "refused manifest": _on_server(
            lambda rng: ServerFault(servers.MANIFESTS, servers.refused(rng.choice((403, 404, 502)))),
            _SHORT_TIMEOUT_S,
        ),
    },
    "player": {
        "no requests": _in_page(seconds=(0.8, 4)),
        "pause": _in_page(seconds=(0.5, 3)),
        "late start": _in_page(seconds=(3, 6)),
    },
    "encoding": {**dict.fromkeys(POOR_LADDERS, _poor_ladder), "modest link": _poor_ladder_on_modest_link},
    "unreachable": {
        "unknown name": lambda base, rng: replace(base, origin=_UNKNOWN_ORIGIN, timeout_s=_SHORT_TIMEOUT_S),
        "no route": lambda base, rng: replace(base, origin=_UNROUTABLE_ORIGIN, timeout_s=_SHORT_TIMEOUT_S),
        "segments at an unknown name": _segments_at(_UNKNOWN_ORIGIN, 1),
        "later segments at an unknown name": _segments_at(_UNKNOWN_ORIGIN, 3),
    },
    "no_answer": {
        "manifest": _never_answered(servers.FIRST_MANIFEST),
        "dead link": _dead_link,
        "page": lambda base, rng: replace(_never_answered("html")(base, rng), page="stock_player.html"),
    },
    "probe": {
        "short of CPU": lambda base, rng: replace(base, busy_loops=rng.randint(3, 12)),
        "killed tab": lambda base, rng: replace(base, kill_after_s=rng.uniform(3, 8)),
    },
}
CAUSES = tuple(_VARIANTS)
