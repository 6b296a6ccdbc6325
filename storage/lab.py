"""The true conditions of a lab session. As in a recording, a new field needs a default."""

from dataclasses import dataclass
from typing import Literal

# "packets" is the relay.
Shaping = Literal["packets", "netem", "paced"]
# Each is seconds and kbit/s.
Steps = tuple[tuple[float, float], ...]


@dataclass(frozen=True, kw_only=True)
class Link:
    """The downlink goes through `steps` from the first packet on, and then repeats them.

    `seed` decides the jitter, and which packets are lost.
    """

    name: str = "custom"
    steps: Steps
    rtt_ms: float = 0.0
    jitter_ms: float = 0.0
    loss_pct: float = 0.0
    queue_bytes: int = 0
    congestion_control: str = "cubic"
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class LabRun:
    """The sessions of one `draw` of a campaign share their link and content. `trial` tells them apart.

    `link_start_s` is when the link's first step began, and None if no packet came.
    """

    link: Link
    shaping: Shaping
    content: str
    ladder: str
    campaign: str | None = None
    draw: int | None = None
    trial: str | None = None
    link_start_s: float | None = None
