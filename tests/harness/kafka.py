"""librdkafka's mock cluster in a process of its own, with kcat to feed and read it."""

import ctypes
import json
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from .process import LOOPBACK, spawn

# Between messages, and between key and value. Binary data may hold any single byte.
END, TAB = b"<end>", b"<tab>"
PRODUCE, FETCH, LIST_OFFSETS, MESSAGE_TOO_LARGE = 0, 1, 2, 10  # in Kafka's protocol


class Kafka:
    """One broker on a loopback port. A topic gets four partitions when it is first written."""

    def __init__(self) -> None:
        self.process = spawn([sys.executable, "-c", f"import {__name__} as m; m.serve()"],
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout
        self.brokers = self.process.stdout.readline().decode().strip()
        assert self.brokers, "the mock cluster would not start"

    def produce(self, topic: str, messages: Iterable[tuple[bytes, bytes | None]],
                partition: int = 0, database: str | None = None) -> None:
        """Each message is a key and a value. An empty one is sent as null."""
        header = ["-H", f"database.name={database}"] if database else []
        self._kcat("-P", "-t", topic, "-p", str(partition), "-Z", "-D", END.decode(),
                   "-K", TAB.decode(), *header,
                   "-X", "message.max.bytes=5000000",
                   stdin=b"".join(key + TAB + (value or b"") + END for key, value in messages))

    def read(self, topic: str) -> list[Any]:
        """All of its messages, in kcat's JSON."""
        lines = self._kcat("-C", "-t", topic, "-e", "-J", "-X", "fetch.wait.max.ms=10").splitlines()
        return [json.loads(line.decode(errors="replace")) for line in lines]

    def first_offset(self, topic: str, partition: int = 0) -> int:
        """The mock keeps the last 5 MiB of a partition."""
        return int(self._kcat("-Q", "-t", f"{topic}:{partition}:-2").split()[-1])

    def refuse_as_too_large(self, count: int) -> None:
        """So it answers the next requests that produce. The mock has no limit of its own."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(b"%d\n" % count)
        self.process.stdin.flush()
        self.process.stdout.readline()

    def close(self) -> None:
        self.process.communicate()

    def _kcat(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return subprocess.run(["kcat", "-q", "-b", self.brokers, *arguments], input=stdin,
                              stdout=subprocess.PIPE, check=True, timeout=60).stdout


class TopicSwap:
    """A proxy for the broker, which cannot delete a topic. After `swap`, fetches of one topic get
    the messages of another, whose name must be as long."""

    def __init__(self, kafka: Kafka, topic: str, replacement: str) -> None:
        self._topic, self._replacement = topic.encode(), replacement.encode()
        self._is_swapped = False
        self._target = int(kafka.brokers.rpartition(":")[2])
        self._listener = socket.create_server((LOOPBACK, 0))
        self._port = self._listener.getsockname()[1]
        self.brokers = f"{LOOPBACK}:{self._port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def swap(self) -> None:
        self._is_swapped = True

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.create_connection((LOOPBACK, self._target)) as broker:
            threading.Thread(target=_relay, args=(broker, client, self._edit_reply),
                             daemon=True).start()
            _relay(client, broker, self._edit_request)

    def _edit_request(self, frame: bytes) -> bytes:
        reads_log = int.from_bytes(frame[:2], "big") in (FETCH, LIST_OFFSETS)
        swaps = self._is_swapped and reads_log
        return frame.replace(self._topic, self._replacement) if swaps else frame

    def _edit_reply(self, frame: bytes) -> bytes:
        real, own = (LOOPBACK.encode() + port.to_bytes(4, "big")
                     for port in (self._target, self._port))
        return frame.replace(real, own).replace(self._replacement, self._topic)


def _relay(source: socket.socket, sink: socket.socket, edit: Callable[[bytes], bytes]) -> None:
    with suppress(OSError), source.makefile("rb") as frames:
        while size := frames.read(4):
            sink.sendall(size + edit(frames.read(int.from_bytes(size, "big"))))
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def serve() -> None:
    """Prints the cluster's address, and runs it until standard input closes."""
    library = ctypes.CDLL("librdkafka.so.1")

    def call(name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    conf = call("conf_new")
    call("conf_set", conf, b"log_level", b"3", None, ctypes.c_size_t(0))
    cluster = call("mock_cluster_new", call("new", 0, conf, None, ctypes.c_size_t(0)), 1)
    print(ctypes.string_at(call("mock_cluster_bootstraps", cluster)).decode(), flush=True)
    for line in sys.stdin:
        errors = (ctypes.c_int * int(line))(*[MESSAGE_TOO_LARGE] * int(line))
        call("mock_push_request_errors_array", cluster, PRODUCE, ctypes.c_size_t(len(errors)),
             errors)
        print(flush=True)
