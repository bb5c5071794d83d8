"""Child processes that never outlive the run, and waiting without fixed sleeps."""

import itertools
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
PORT_BLOCKS = range(12000, 32000, 500)  # Linux picks its own from 32768 on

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


def _own_ports() -> Iterator[int]:
    """Goes round a block of ports that no other test process has, and the kernel never picks."""
    with socket.socket(socket.AF_UNIX) as claim:
        for first in PORT_BLOCKS:
            try:
                claim.bind(f"\0penstock test ports {first}")
            except OSError:
                continue
            yield from itertools.cycle(range(first, first + PORT_BLOCKS.step))


_ports = _own_ports()


def free_port() -> int:
    """A port that stays free until its server starts, and while that server is stopped."""
    for port in itertools.islice(_ports, PORT_BLOCKS.step):
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise OSError("no port is free")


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
