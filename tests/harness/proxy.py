"""A loopback TCP proxy that fails on demand, to stand between Penstock and a database."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, Self

from .database import Database
from .process import LOOPBACK

# Relative to the bytes that spring a trap: "before" the server gets them, "during" its work on
# them, or "after" it has answered, the answer being held back.
Moment = Literal["before", "during", "after"]


class Link:
    """One client's connection, and the proxy's own to the server."""

    def __init__(self, client: socket.socket, server: socket.socket) -> None:
        self.ends = (client, server)
        self.flowing = threading.Event()
        self.on_answer: Trap | None = None
        for end in self.ends:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def cut(self) -> None:
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self.flowing.set()

    def stall(self) -> None:
        self.flowing.clear()


class Sprung(threading.Event):
    """Set when a trap's action is over. Whoever has seen the action's effect finds it set."""

    def __init__(self) -> None:
        super().__init__()
        self.acting = threading.RLock()

    def is_set(self) -> bool:
        with self.acting:
            return super().is_set()


@dataclass
class Trap:
    text: bytes
    moment: Moment
    action: Callable[[Link], None]
    sprung: Sprung = field(default_factory=Sprung)

    def spring(self, link: Link) -> None:
        with self.sprung.acting:
            self.action(link)
            self.sprung.set()


class Proxy:
    """While `refusing`, new connections are closed at once. `accepted` counts all of them,
    and `answered` the bytes that the server has sent. If `recording` is set, it
    gathers what clients send."""

    def __init__(self, target_port: int) -> None:
        self.target_port = target_port
        self.refusing = False
        self.accepted = 0
        self.answered = 0
        self.recording: bytearray | None = None
        self.links: set[Link] = set()
        self._stalled = False
        self._traps: list[Trap] = []
        self._lock = threading.Lock()
        self._listener = socket.create_server((LOOPBACK, 0), backlog=512)
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, database: Database) -> str:
        return database.server.url(database.name, self.port)

    def cut(self) -> None:
        """Drops every connection."""
        self._for_each(Link.cut)

    def stall(self) -> None:
        """Passes nothing, on old connections or new, until resume."""
        self._stalled = True
        self._for_each(Link.stall)

    def resume(self) -> None:
        self._stalled = False
        self._for_each(lambda link: link.flowing.set())

    def cut_at(self, text: bytes, moment: Moment = "before") -> threading.Event:
        """Drops the next connection whose client sends `text`, in any case. Sets the event."""
        return self.trap(text, moment, Link.cut)

    def stall_at(self, text: bytes, moment: Moment = "before") -> threading.Event:
        return self.trap(text, moment, Link.stall)

    def trap(self, text: bytes, moment: Moment, action: Callable[[Link], None]) -> threading.Event:
        trap = Trap(text.lower(), moment, action)
        with self._lock:
            self._traps.append(trap)
        return trap.sprung

    def close(self) -> None:
        self.refusing = True
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _for_each(self, action: Callable[[Link], None]) -> None:
        with self._lock:
            for link in self.links:
                action(link)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.accepted += 1
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket() as server:
            if self.refusing or server.connect_ex((LOOPBACK, self.target_port)) != 0:
                return
            link = Link(client, server)
            with self._lock:
                if self.refusing:  # since a moment ago, so a cut has missed this link
                    return
                self.links.add(link)
                if not self._stalled:
                    link.flowing.set()
            answers = threading.Thread(target=self._pass_answers, args=(link,), daemon=True)
            answers.start()
            self._pass_requests(link)
            answers.join()
            with self._lock:
                self.links.remove(link)

    def _take_trap(self, data: bytes) -> Trap | None:
        # A trap for a commit is not meant for the settings of a session.
        text = data.lower().replace(b"autocommit", b"").replace(b"committed", b"")
        with self._lock:
            trap = next((trap for trap in self._traps if trap.text in text), None)
            if trap:
                self._traps.remove(trap)
            return trap

    def _pass_requests(self, link: Link) -> None:
        client, server = link.ends
        with suppress(OSError):
            while data := client.recv(65536):
                if self.recording is not None:
                    self.recording += data
                trap = self._take_trap(data)
                if trap and trap.moment == "before":
                    trap.spring(link)
                elif trap and trap.moment == "after":
                    link.on_answer = trap
                link.flowing.wait()
                if trap and trap.moment == "during":
                    link.stall()  # or a quick answer would slip through
                server.sendall(data)
                if trap and trap.moment == "during":
                    trap.spring(link)
        link.flowing.wait()
        link.cut()

    def _pass_answers(self, link: Link) -> None:
        client, server = link.ends
        with suppress(OSError):
            while data := server.recv(65536):
                with self._lock:
                    self.answered += len(data)
                trap, link.on_answer = link.on_answer, None
                if trap:
                    trap.spring(link)
                link.flowing.wait()
                client.sendall(data)
        link.flowing.wait()
        link.cut()
