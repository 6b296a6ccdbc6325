"""Emulates a link in the kernel, with a veth pair (two connected virtual Ethernet devices).

Two queueing disciplines shape it: netem adds delay and loss, and tbf (token bucket filter) limits the rate
and the queue. The far end, which is the server's, sends through netem and then tbf. The near end, which is
the browser's, only delays. Each end adds half of the round trip.
"""

import contextlib
import os
import struct
from pathlib import Path

from collector.lab.emulation import netlink
from collector.lab.emulation.namespaces import DEVICE_NAME, bring_up
from collector.lab.emulation.netlink import attribute
from storage.lab import Link

# The ends have different interface indexes. With equal ones, the kernel can take a second to report that
# the devices are up, and that late network change disturbs Chromium.
_NEAR_INDEX = 10
_FAR_INDEX = 11
# With one MAC address at both ends, no ARP has to cross the link first.
_MAC_ADDRESS = bytes.fromhex("020000000001")
# A link's rate counts IP packets, but tbf counts Ethernet frames.
_FRAME_BYTES = 1514
_FRAME_TO_PACKET_RATIO = _FRAME_BYTES / 1500
_BYTES_PER_KILOBIT = 125
_NS_PER_MS = 1_000_000
# netem's own limit is this high so that tbf's queue is the only one that drops.
_NETEM_LIMIT_PACKETS = 1_000_000
_MAX_UINT32 = 2**32 - 1

# These are handles of queueing disciplines, which `tc` writes as root, 1: and 2:.
_ROOT = 0xFFFF_FFFF
_NETEM = 0x1_0000
_TBF = 0x2_0000

# These have the names and values of Linux's headers.
_IFLA_ADDRESS = 1
_IFLA_IFNAME = 3
_IFLA_LINKINFO = 18
_IFLA_NET_NS_PID = 19
_IFLA_GSO_MAX_SEGS = 40
_IFLA_INFO_KIND = 1
_IFLA_INFO_DATA = 2
_VETH_INFO_PEER = 1
_TCA_KIND = 1
_TCA_OPTIONS = 2
_TCA_NETEM_LATENCY64 = 10
_TCA_NETEM_PRNG_SEED = 14
_TCA_TBF_PARMS = 1
_TCA_TBF_BURST = 6
_TC_LINKLAYER_ETHERNET = 1


def can_emulate(link: Link) -> bool:
    """Returns whether netem suits the link, which needs a constant rate with no jitter.

    netem's jitter reorders packets, which TCP takes for loss, and netem cannot follow a changing rate.
    """
    return not link.jitter_ms and len({kbps for _, kbps in link.steps}) == 1


def is_available(link: Link) -> bool:
    """Returns whether the kernel supports the link, by creating it in this namespace and removing it."""
    try:
        _add_veth_pair(os.getpid(), near_name=b"trial")
    except OSError:
        return False
    try:
        _shape_downlink(link)
    except OSError:
        return False
    finally:
        netlink.request(netlink.RTM_DELLINK, netlink.link_header(_FAR_INDEX))
    return True


def open_far_end(ip_address: str, link: Link, near_pid: int) -> None:
    """Creates the link, with its far end here and its near end in the namespace of process `near_pid`."""
    _add_veth_pair(near_pid, near_name=DEVICE_NAME)
    _shape_downlink(link)
    _bring_up_without_ipv6(ip_address)


def open_near_end(ip_address: str, link: Link) -> None:
    """Starts the near end, which `open_far_end` has put into this process's namespace."""
    _add_netem(_NEAR_INDEX, link, loss_pct=0)
    _bring_up_without_ipv6(ip_address)


def _add_veth_pair(near_pid: int, near_name: bytes) -> None:
    near = _describe_device(_NEAR_INDEX, near_name) + attribute(_IFLA_NET_NS_PID, near_pid)
    peer = attribute(_VETH_INFO_PEER, near)
    link_info = attribute(_IFLA_INFO_KIND, b"veth\0") + attribute(_IFLA_INFO_DATA, peer)
    far = _describe_device(_FAR_INDEX, DEVICE_NAME)
    netlink.request(netlink.RTM_NEWLINK, far + attribute(_IFLA_LINKINFO, link_info))


def _describe_device(index: int, name: bytes) -> bytes:
    return (
        netlink.link_header(index)
        + attribute(_IFLA_IFNAME, name + b"\0")
        + attribute(_IFLA_ADDRESS, _MAC_ADDRESS)
        # Without segmentation offload, netem loses single packets and not 64 kB at a time.
        + attribute(_IFLA_GSO_MAX_SEGS, 1)
    )


def _shape_downlink(link: Link) -> None:
    _add_netem(_FAR_INDEX, link, link.loss_pct)
    _, kbps = link.steps[0]
    bytes_per_s = round(kbps * _BYTES_PER_KILOBIT * _FRAME_TO_PACKET_RATIO)
    queue_bytes = min(round(link.queue_bytes * _FRAME_TO_PACKET_RATIO), _MAX_UINT32)
    # The burst is one frame plus 1 ms of data, so that a timer that fires 1 ms late does not lower the rate.
    burst_bytes = _FRAME_BYTES + bytes_per_s // 1000
    # The fields that are set are rate.linklayer, rate.rate and limit. The rest is zero.
    tc_tbf_qopt = struct.pack("xB6xI12xI8x", _TC_LINKLAYER_ETHERNET, bytes_per_s, queue_bytes)
    options = attribute(_TCA_TBF_PARMS, tc_tbf_qopt) + attribute(_TCA_TBF_BURST, burst_bytes)
    _add_qdisc(_FAR_INDEX, b"tbf\0", options, handle=_TBF, parent=_NETEM + 1)  # under netem's class, 1:1


def _add_netem(device_index: int, link: Link, loss_pct: float) -> None:
    # The delay is at least 1 ns, because netem detaches a packet from the sender's socket only if it delays
    # the packet. TCP limits how many attached packets it has queued, so tbf's queue would never fill.
    one_way_ns = max(round(link.rtt_ms / 2 * _NS_PER_MS), 1)
    # The fields that are set are limit and loss. The latency is given in a 64-bit attribute below.
    tc_netem_qopt = struct.pack("4xII12x", _NETEM_LIMIT_PACKETS, round(loss_pct / 100 * _MAX_UINT32))
    options = (
        tc_netem_qopt
        + attribute(_TCA_NETEM_LATENCY64, struct.pack("q", one_way_ns))
        + attribute(_TCA_NETEM_PRNG_SEED, struct.pack("Q", link.seed % 2**64))
    )
    _add_qdisc(device_index, b"netem\0", options, handle=_NETEM, parent=_ROOT)


def _add_qdisc(device_index: int, kind: bytes, options: bytes, *, handle: int, parent: int) -> None:
    tcmsg = struct.pack("4xiII4x", device_index, handle, parent)  # family and info are zero
    netlink.request(
        netlink.RTM_NEWQDISC, tcmsg + attribute(_TCA_KIND, kind) + attribute(_TCA_OPTIONS, options)
    )


def _bring_up_without_ipv6(ip_address: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # an IPv6 address that came late would disturb Chromium
        Path(f"/proc/sys/net/ipv6/conf/{DEVICE_NAME.decode()}/disable_ipv6").write_text("1")
    bring_up(ip_address)
