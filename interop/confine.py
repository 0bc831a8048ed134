"""Runs a command under a seccomp profile in Docker's format: confine.py PROFILE COMMAND...

It stands in for Docker's engine. The filter itself is real: libseccomp builds it, and the kernel enforces it.
"""

import ctypes
import errno
import json
import os
import sys
from pathlib import Path
from typing import Any

COMPARISONS = {"SCMP_CMP_LT": 2, "SCMP_CMP_EQ": 4, "SCMP_CMP_GT": 6, "SCMP_CMP_MASKED_EQ": 7}


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("value_two", ctypes.c_uint64),
    )


def action(name: str, error: int) -> ctypes.c_uint32:
    return ctypes.c_uint32({"SCMP_ACT_ALLOW": 0x7FFF0000, "SCMP_ACT_ERRNO": 0x00050000 | error}[name])


def load(profile: dict[str, Any]) -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(action(profile["defaultAction"], errno.EPERM)))
    for rule in profile["syscalls"]:
        tests = [
            Comparison(test["index"], COMPARISONS[test["op"]], test["value"], test.get("valueTwo", 0))
            for test in rule.get("args", [])
        ]
        array = (Comparison * len(tests))(*tests)
        verdict = action(rule["action"], rule.get("errnoRet", errno.EPERM))
        for name in rule["names"]:
            number = library.seccomp_syscall_resolve_name(name.encode())
            # A runtime passes over a call that this system does not have.
            if (
                number >= 0
                and library.seccomp_rule_add_array(context, verdict, number, len(tests), array) != 0
            ):
                sys.exit(f"libseccomp refuses the rule for {name}")
    if library.seccomp_load(context) != 0:
        sys.exit("the kernel refuses the filter")


if __name__ == "__main__":
    load(json.loads(Path(sys.argv[1]).read_text()))
    os.execvp(sys.argv[2], sys.argv[2:])
