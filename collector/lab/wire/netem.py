"""A link that the kernel carries: a veth pair, with netem for delay and loss and tbf for rate and queue."""

import contextlib
import os
import struct
from pathlib import Path

from collector.lab.wire import netlink
from collector.lab.wire.namespaces import DEVICE, bring_up
from collector.lab.wire.netlink import attribute
from storage.lab import Link

# If both ends had one index, the kernel could take a second to call them up, which upsets Chromium.
_NEAR, _FAR = 10, 11
_ADDRESS, _NAME, _LINK_INFO, _NAMESPACE_OF, _MOST_SEGMENTS = 1, 3, 18, 19, 40
_KIND, _OPTIONS, _PEER = 1, 2, 1
_DELAY_NS, _SEED, _BUCKET, _BURST = 10, 14, 1, 6
_ROOT, _NETEM, _TBF = 0xFFFF_FFFF, 0x1_0000, 0x2_0000
# With one address at both ends, no ARP has to cross the link first.
_MAC = bytes.fromhex("020000000001")
_FRAME_BYTES = 1514
_FRAME_PER_PACKET = _FRAME_BYTES / 1500
_ETHERNET = 1
# So many that tbf's queue is the only one that drops.
_IN_FLIGHT_PACKETS = 1_000_000


def suits(link: Link) -> bool:
    """netem's jitter reorders packets, which TCP takes for loss, and it cannot follow a changing rate."""
    return not link.jitter_ms and len({kbps for _, kbps in link.steps}) == 1


def is_in_kernel(link: Link) -> bool:
    """Tries it in this process's own namespace, and leaves nothing there."""
    try:
        _add_pair(os.getpid(), near_name=b"trial")
    except OSError:
        return False
    try:
        _shape_downlink(link)
    except OSError:
        return False
    finally:
        netlink.request(netlink.DELETE_LINK, netlink.device(_FAR))
    return True


def open_far_end(address: str, link: Link, near_pid: int) -> None:
    """The near end appears in the namespace of `near_pid`."""
    _add_pair(near_pid, near_name=DEVICE)
    _shape_downlink(link)
    _start(address)


def open_near_end(address: str, link: Link) -> None:
    _add_netem(_NEAR, link, loss_pct=0)
    _start(address)


def _add_pair(near_pid: int, near_name: bytes) -> None:
    # Without offloading, netem loses single packets and not 64 kB at a time.
    both = attribute(_ADDRESS, _MAC) + attribute(_MOST_SEGMENTS, 1)
    near = (
        netlink.device(_NEAR)
        + attribute(_NAME, near_name + b"\0")
        + both
        + attribute(_NAMESPACE_OF, near_pid)
    )
    kind = attribute(_KIND, b"veth\0") + attribute(_OPTIONS, attribute(_PEER, near))
    far = netlink.device(_FAR) + attribute(_NAME, DEVICE + b"\0") + both
    netlink.request(netlink.NEW_LINK, far + attribute(_LINK_INFO, kind))


def _shape_downlink(link: Link) -> None:
    _add_netem(_FAR, link, link.loss_pct)
    rate = round(link.steps[0][1] * 125 * _FRAME_PER_PACKET)
    limit = min(round(link.queue_bytes * _FRAME_PER_PACKET), 2**32 - 1)
    bucket = struct.pack("xB6xI12xI8x", _ETHERNET, rate, limit)
    burst = _FRAME_BYTES + rate // 1000  # a timer that is a millisecond late costs no rate
    _add_qdisc(_FAR, _TBF, _NETEM + 1, b"tbf\0", attribute(_BUCKET, bucket) + attribute(_BURST, burst))


def _add_netem(index: int, link: Link, loss_pct: float) -> None:
    """Only a netem that delays lets go of the sender's socket; else TCP would hold back and no queue form."""
    delay_ns = max(round(link.rtt_ms * 500_000), 1)
    options = struct.pack("4xII12x", _IN_FLIGHT_PACKETS, round(loss_pct / 100 * (2**32 - 1)))
    options += attribute(_DELAY_NS, struct.pack("q", delay_ns))
    options += attribute(_SEED, struct.pack("Q", link.seed % 2**64))
    _add_qdisc(index, _NETEM, _ROOT, b"netem\0", options)


def _add_qdisc(index: int, handle: int, parent: int, kind: bytes, options: bytes) -> None:
    head = struct.pack("4xiII4x", index, handle, parent)
    netlink.request(netlink.NEW_QDISC, head + attribute(_KIND, kind) + attribute(_OPTIONS, options))


def _start(address: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # an IPv6 address that came late would disturb Chromium
        Path(f"/proc/sys/net/ipv6/conf/{DEVICE.decode()}/disable_ipv6").write_text("1")
    bring_up(address)
