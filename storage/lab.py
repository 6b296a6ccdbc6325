"""Defines the true conditions of a lab session. These are stored as `Recording.lab`.

The lab plays test videos from its own server over an emulated network link. A campaign is a series of such
sessions, on links and videos that are drawn at random.

As in `storage.recording`, a field may be added only with a default.
"""

from dataclasses import dataclass
from typing import Literal

# What impairs the link: our own packet relay, the kernel's netem, or a server that only paces its replies.
Shaping = Literal["packets", "netem", "paced"]
# A link's capacity over time. Each step is a duration in seconds and a rate in kbit/s.
Steps = tuple[tuple[float, float], ...]


@dataclass(frozen=True, kw_only=True)
class Link:
    """The settings of the emulated network between the lab's server and the browser.

    Attributes:
        steps: The downlink's capacity. The steps start with the first packet, and repeat in a loop.
        queue_bytes: The size of the queue at the bottleneck.
        congestion_control: The server's TCP algorithm.
        seed: Decides the jitter, and which packets are lost.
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
    """The conditions of one lab session, and its place in a campaign if it is part of one.

    Attributes:
        content: The name of the test video.
        ladder: The name of the set of renditions in which it was encoded.
        draw: The number of the campaign's random choice of a link and a content. Sessions may share a draw.
        trial: A name that distinguishes the sessions of one draw.
        link_start_s: When the link's first step began, or None if no packet came.
    """

    link: Link
    shaping: Shaping
    content: str
    ladder: str
    campaign: str | None = None
    draw: int | None = None
    trial: str | None = None
    link_start_s: float | None = None
