"""Sends requests to the kernel's routing socket, as `ip` and `tc` do. See rtnetlink(7) for the formats.

Those programs are not used: started without root, they would lose the rights of our user namespace.
"""

import os
import socket
import struct

# These have the names and values of Linux's headers.
RTM_NEWLINK = 16
RTM_DELLINK = 17
RTM_SETLINK = 19
RTM_NEWQDISC = 36
_NLM_F_REQUEST = 0x1
_NLM_F_ACK = 0x4
_NLM_F_EXCL = 0x200
_NLM_F_CREATE = 0x400

_MESSAGE_HEADER = struct.Struct("IHHII")  # nlmsghdr: length, type, flags, sequence number, port
_ATTRIBUTE_HEADER = struct.Struct("HH")  # rtattr: length, type


def request(message_type: int, body: bytes) -> None:
    """Sends one request and waits for the answer. Raises an OSError if the kernel refuses it."""
    flags = _NLM_F_REQUEST | _NLM_F_ACK
    if message_type in (RTM_NEWLINK, RTM_NEWQDISC):
        flags |= _NLM_F_CREATE | _NLM_F_EXCL
    header = _MESSAGE_HEADER.pack(_MESSAGE_HEADER.size + len(body), message_type, flags, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(header + body)
        reply = kernel.recv(4096)
    (negated_errno,) = struct.unpack_from("i", reply, _MESSAGE_HEADER.size)
    if negated_errno:
        raise OSError(-negated_errno, os.strerror(-negated_errno))


def link_header(device_index: int) -> bytes:
    """Returns the `ifinfomsg` with which a request about a network device begins."""
    # The fields are: family, device type, index, flags, and the mask of flags to change.
    return struct.pack("BxHiII", socket.AF_UNSPEC, 0, device_index, 0, 0)


def attribute(attribute_type: int, value: bytes | int) -> bytes:
    """Returns one attribute of a request, padded to a multiple of four bytes. An integer takes 32 bits."""
    data = struct.pack("I", value) if isinstance(value, int) else value
    padding = bytes(-len(data) % 4)
    return _ATTRIBUTE_HEADER.pack(_ATTRIBUTE_HEADER.size + len(data), attribute_type) + data + padding
