"""Linux's network namespaces and TUN devices, by system call, so that no other program is needed."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

from collector.lab.wire import netlink

_NEWUSER, _NEWNET = 0x1000_0000, 0x4000_0000
_TUNSETIFF, _TUN_WITHOUT_HEADER = 0x4004_54CA, 0x1001
_SET_FLAGS, _SET_ADDRESS, _SET_NETMASK = 0x8914, 0x8916, 0x891C
_QUEUE_LENGTH = 13
_UP, _NO_ARP = 0x1, 0x80
# Chromium takes itself to be offline if its only device is named like a tunnel.
DEVICE = b"lab0"
# So long that the relay's queue is the only one that drops.
_QUEUE_PACKETS = 20_000


def leave_the_network() -> None:
    """This process, which must have one thread, moves to a network that has only loopback.

    Without root, a user namespace gives the right. The user stays who they are in it, so programs that they
    start there have no privileges, and the browser keeps its sandbox.
    """
    user, group = os.geteuid(), os.getegid()
    _unshare(_NEWNET | _NEWUSER * bool(user))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _configure(b"lo", _SET_FLAGS, struct.pack("H", _UP))
    with contextlib.suppress(OSError):  # only for a user's own `ping`; ours has a raw socket
        Path("/proc/sys/net/ipv4/ping_group_range").write_text(f"{group} {group}")


def move_to_a_second_network() -> None:
    _unshare(_NEWNET)


def open_tun(address: str) -> int:
    """A device with a route to one other address, and to nowhere else. It lasts as long as the descriptor."""
    tun = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(tun, _TUNSETIFF, struct.pack("16sH22x", DEVICE, _TUN_WITHOUT_HEADER))
    # By netlink: the ioctl for it is only for the machine's own root.
    device = netlink.device(socket.if_nametoindex(DEVICE.decode()))
    netlink.request(netlink.SET_LINK, device + netlink.attribute(_QUEUE_LENGTH, _QUEUE_PACKETS))
    bring_up(address)
    return tun


def bring_up(address: str) -> None:
    for request, value in ((_SET_ADDRESS, address), (_SET_NETMASK, "255.255.255.252")):
        _configure(DEVICE, request, struct.pack("H2x4s", socket.AF_INET, socket.inet_aton(value)))
    _configure(DEVICE, _SET_FLAGS, struct.pack("H", _UP | _NO_ARP))


def _unshare(flags: int) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        raise OSError(ctypes.get_errno(), f"no network namespace: {os.strerror(ctypes.get_errno())}")


def _configure(device: bytes, request: int, value: bytes) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, request, struct.pack("16s24s", device, value))
