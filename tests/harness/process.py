"""Child processes that never outlive the run, and waiting without fixed sleeps."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

LOOPBACK = "127.0.0.1"

# The kernel signals a child when the thread that started it ends, so one lasting thread does.
_parent = ThreadPoolExecutor(max_workers=1)


def spawn(command: Sequence[object], user: str | None = None,
          **options: Any) -> "subprocess.Popen[bytes]":
    """Popen, but the child dies with this process. Root runs it as `user`."""
    words = ["setpriv", "--pdeathsig=KILL"]
    if user and os.geteuid() == 0:
        words += [f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    words += map(str, command)
    return _parent.submit(lambda: subprocess.Popen(words, **options)).result()


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_until(condition: Callable[[], T], what: str = "a condition", timeout: float = 20) -> T:
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.005)
    return result
