"""Creates Linux network namespaces and TUN devices by system calls, so that no other program is needed."""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

from collector.lab.emulation import netlink

# Chromium takes itself to be offline if its only device is named like a tunnel.
DEVICE_NAME = b"lab0"

_TWO_HOST_NETMASK = "255.255.255.252"
# The device's own queue is so long that the relay's queue is the only one that drops.
_QUEUE_PACKETS = 20_000

# These have the names and values of Linux's headers.
_CLONE_NEWUSER = 0x1000_0000
_CLONE_NEWNET = 0x4000_0000
_TUNSETIFF = 0x4004_54CA
_SIOCSIFFLAGS = 0x8914
_SIOCSIFADDR = 0x8916
_SIOCSIFNETMASK = 0x891C
_IFF_UP = 0x1
_IFF_NOARP = 0x80
_IFF_TUN = 0x1
_IFF_NO_PI = 0x1000  # packets come without a header of the device's own
_IFLA_TXQLEN = 13


def isolate_network() -> None:
    """Moves this process, which must have one thread, to a network namespace that has only loopback.

    Without root, a new user namespace gives the right to do so. The user keeps their own id in it, so the
    programs that they start there have no privileges, and the browser keeps its sandbox.
    """
    user_id, group_id = os.geteuid(), os.getegid()
    if user_id == 0:
        _unshare(_CLONE_NEWNET)
    else:
        _unshare(_CLONE_NEWNET | _CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user_id} {user_id} 1")
        Path("/proc/self/gid_map").write_text(f"{group_id} {group_id} 1")
    _device_ioctl(b"lo", _SIOCSIFFLAGS, struct.pack("H", _IFF_UP))
    # This lets a user's own `ping` command work in the namespace. qoelab's ping uses a raw socket instead.
    with contextlib.suppress(OSError):
        Path("/proc/sys/net/ipv4/ping_group_range").write_text(f"{group_id} {group_id}")


def enter_new_network() -> None:
    """Moves this process to one more network namespace, with the rights that `isolate_network` gave."""
    _unshare(_CLONE_NEWNET)


def open_tun(ip_address: str) -> int:
    """Creates a TUN device with this address, and returns its file descriptor. Closing that removes it."""
    tun_fd = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    # struct ifreq: the device's name, its flags, padding
    fcntl.ioctl(tun_fd, _TUNSETIFF, struct.pack("16sH22x", DEVICE_NAME, _IFF_TUN | _IFF_NO_PI))
    # The queue's length is set by netlink, because only the machine's own root may use the ioctl for it.
    header = netlink.link_header(socket.if_nametoindex(DEVICE_NAME.decode()))
    netlink.request(netlink.RTM_SETLINK, header + netlink.attribute(_IFLA_TXQLEN, _QUEUE_PACKETS))
    bring_up(ip_address)
    return tun_fd


def bring_up(ip_address: str) -> None:
    """Gives the lab's device its address and starts it, with a route to the other end and nowhere else."""
    _device_ioctl(DEVICE_NAME, _SIOCSIFADDR, _sockaddr_in(ip_address))
    _device_ioctl(DEVICE_NAME, _SIOCSIFNETMASK, _sockaddr_in(_TWO_HOST_NETMASK))
    _device_ioctl(DEVICE_NAME, _SIOCSIFFLAGS, struct.pack("H", _IFF_UP | _IFF_NOARP))


def _sockaddr_in(ip_address: str) -> bytes:
    return struct.pack("H2x4s", socket.AF_INET, socket.inet_aton(ip_address))  # family, port 0, address


def _unshare(flags: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(flags) != 0:
        errno = ctypes.get_errno()
        raise OSError(errno, f"no network namespace: {os.strerror(errno)}")


def _device_ioctl(device_name: bytes, request: int, value: bytes) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as any_socket:
        fcntl.ioctl(any_socket, request, struct.pack("16s24s", device_name, value))  # ifreq: name, value
