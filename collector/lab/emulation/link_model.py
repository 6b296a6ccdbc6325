"""Computes when each packet arrives over an emulated link, or that it is lost."""

import random
from collections import deque
from functools import lru_cache

from collector.derive.network.link_capacity import LinkCapacity
from storage.lab import Link

# Values that are uniform in ±a and joined by straight lines have a standard deviation of a * √2 / 3.
_AMPLITUDE_PER_DEVIATION = 3 / 2**0.5
_MIN_KNOT_INTERVAL_S = 0.1


class LinkModel:
    """Models a link's loss, queue, rate, delay and jitter. Times count from the first packet.

    On the downlink a packet may be lost at random, then joins a drop-tail queue, leaves at the link's rate,
    and is delayed. The uplink carries only requests and ACKs, so it only delays, by `uplink_delay_s`.

    The jitter is an extra delay that moves in straight lines between random values, its knots. It changes
    too slowly to reorder packets, which TCP would take for loss.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._capacity = LinkCapacity(link.steps)
        self._random = random.Random(link.seed).random
        self._jitter_amplitude_s = link.jitter_ms / 1000 * _AMPLITUDE_PER_DEVIATION
        self._knot_interval_s = max(_MIN_KNOT_INTERVAL_S, 4 * self._jitter_amplitude_s)
        # Each way has half of the round trip, unless jitter could then make the downlink's delay negative.
        rtt_s = link.rtt_ms / 1000
        self.uplink_delay_s = min(rtt_s / 2, rtt_s - self._jitter_amplitude_s)
        self._downlink_delay_s = rtt_s - self.uplink_delay_s
        self._queue: deque[tuple[float, int]] = deque()  # when each packet will have left, and its size
        self._queued_bytes = 0

    def send_down(self, now_s: float, size: int) -> float | None:
        """Takes a packet of `size` bytes from the server, and returns when it arrives, or None if never."""
        if self._random() * 100 < self._link.loss_pct:
            return None
        while self._queue and self._queue[0][0] <= now_s:
            _, sent_bytes = self._queue.popleft()
            self._queued_bytes -= sent_bytes
        if self._queued_bytes + size > self._link.queue_bytes:
            return None
        link_free_s = self._queue[-1][0] if self._queue else now_s
        sent_s = self._capacity.done_at(link_free_s, size)
        self._queue.append((sent_s, size))
        self._queued_bytes += size
        arrival_s = sent_s + self._downlink_delay_s
        if self._jitter_amplitude_s:
            arrival_s += self._jitter_s(sent_s)
        return arrival_s

    def _jitter_s(self, time_s: float) -> float:
        knot, share = divmod(time_s / self._knot_interval_s, 1)
        before, after = _knot_value(self._link.seed, knot), _knot_value(self._link.seed, knot + 1)
        return self._jitter_amplitude_s * ((1 - share) * before + share * after)


@lru_cache(maxsize=8)
def _knot_value(seed: int, knot: float) -> float:
    """Returns a value from -1 to 1 that depends only on the seed and the knot's number."""
    return 2 * random.Random(f"{seed} {knot}").random() - 1
