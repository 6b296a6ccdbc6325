"""Runs a command under a Docker seccomp profile, without a container engine.

Usage: python tests/seccomp.py PROFILE COMMAND...

Like a container runtime, it hands the rules to libseccomp, which also sets no_new_privs.
It reads only the fields that deploy/seccomp.json uses.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

_ALLOW = 0x7FFF_0000
_ERRNO = 0x0005_0000
_UNKNOWN_CALL = -1
_OPERATORS = {"SCMP_CMP_LT": 2, "SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}


class _Comparison(ctypes.Structure):
    """libseccomp's `struct scmp_arg_cmp`."""

    _fields_ = (
        ("index", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("second_value", ctypes.c_uint64),
    )


def _action(name: str, error_number: int) -> ctypes.c_uint32:
    actions = {"SCMP_ACT_ALLOW": _ALLOW, "SCMP_ACT_ERRNO": _ERRNO | error_number}
    return ctypes.c_uint32(actions[name])


def _check(result: int, step: str) -> None:
    if result < 0:
        raise OSError(-result, f"libseccomp could not {step}: {os.strerror(-result)}")


def load_profile(path: Path) -> None:
    """Put this process, and every program that it starts, under the profile."""
    profile = json.loads(path.read_text())
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    default = _action(profile["defaultAction"], profile.get("defaultErrnoRet", 1))
    context = ctypes.c_void_p(library.seccomp_init(default))
    for rule in profile["syscalls"]:
        action = _action(rule["action"], rule.get("errnoRet", 1))
        comparisons = [
            _Comparison(arg["index"], _OPERATORS[arg["op"]], arg["value"], arg.get("valueTwo", 0))
            for arg in rule.get("args", [])
        ]
        array = (_Comparison * len(comparisons))(*comparisons)
        for name in rule["names"]:
            number = library.seccomp_syscall_resolve_name(name.encode())
            # Container runtimes also skip the calls that are newer than their libseccomp.
            if number != _UNKNOWN_CALL:
                result = library.seccomp_rule_add_array(context, action, number, len(array), array)
                _check(result, f"add a rule for {name}")
    _check(library.seccomp_load(context), "load the filter")


if __name__ == "__main__":
    load_profile(Path(sys.argv[1]))
    os.execvp(sys.argv[2], sys.argv[2:])
