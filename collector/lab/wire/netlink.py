"""Requests to the kernel's routing socket, as `ip` and `tc` make them.

Those programs are not used: started without root, they would lose the rights of our user namespace.
"""

import os
import socket
import struct

NEW_LINK, DELETE_LINK, SET_LINK, NEW_QDISC = 16, 17, 19, 36
_ASK_AND_CONFIRM, _CREATE = 0x5, 0x600


def request(kind: int, body: bytes) -> None:
    flags = _ASK_AND_CONFIRM | _CREATE * (kind in (NEW_LINK, NEW_QDISC))
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(struct.pack("IHHII", 16 + len(body), kind, flags, 0, 0) + body)
        if code := -struct.unpack_from("i", kernel.recv(4096), 16)[0]:
            raise OSError(code, os.strerror(code))


def device(index: int) -> bytes:
    """The head of a request about a link."""
    return struct.pack("BxHiII", socket.AF_UNSPEC, 0, index, 0, 0)


def attribute(kind: int, value: bytes | int) -> bytes:
    data = struct.pack("I", value) if isinstance(value, int) else value
    return struct.pack("HH", 4 + len(data), kind) + data + bytes(-len(data) % 4)
