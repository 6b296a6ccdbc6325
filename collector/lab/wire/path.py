"""What a link does to each packet: when it arrives, or that it does not."""

import random
from collections import deque
from functools import lru_cache

from collector.derive.network.link_capacity import Capacity
from storage.lab import Link

# Values that are uniform in ±a and joined by straight lines have a deviation of a * √2 / 3.
_REACH_PER_DEVIATION = 3 / 2**0.5


class Path:
    """Times count from the first packet. The uplink carries only requests and ACKs, so it only delays.

    Downwards a packet may be lost at random, then joins a drop-tail queue, leaves at the link's rate, and is
    delayed. The jitter is a delay that wanders too slowly to reorder packets, which TCP would take for loss.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._capacity = Capacity(link.steps)
        self._chance = random.Random(link.seed).random
        self._reach_s = link.jitter_ms / 1000 * _REACH_PER_DEVIATION
        self._knot_s = max(0.1, 4 * self._reach_s)
        self.up_s = min(link.rtt_ms / 2000, link.rtt_ms / 1000 - self._reach_s)
        self._down_s = link.rtt_ms / 1000 - self.up_s
        self._queue: deque[tuple[float, int]] = deque()
        self._queued = 0

    def down(self, now_s: float, size: int) -> float | None:
        if self._chance() * 100 < self._link.loss_pct:
            return None
        while self._queue and self._queue[0][0] <= now_s:
            self._queued -= self._queue.popleft()[1]
        if self._queued + size > self._link.queue_bytes:
            return None
        sent_s = self._capacity.done_at(self._queue[-1][0] if self._queue else now_s, size)
        self._queue.append((sent_s, size))
        self._queued += size
        return sent_s + self._down_s + (self._reach_s and self._reach_s * self._wander(sent_s))

    def _wander(self, time_s: float) -> float:
        knot, share = divmod(time_s / self._knot_s, 1)
        return (1 - share) * _knot(self._link.seed, knot) + share * _knot(self._link.seed, knot + 1)


@lru_cache(maxsize=8)
def _knot(seed: int, number: float) -> float:
    return 2 * random.Random(f"{seed} {number}").random() - 1
