"""What goes wrong. A fault counts only once it has happened."""

import random
import resource
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from harness import Daemon, Proxy
from harness.database import NetworkServer
from harness.proxy import Link, Moment

from .stage import Stage

MOMENTS: tuple[Moment, ...] = ("before", "during", "after")
RESTART_EVERY = 40
OUTAGE_EVERY = 100


def later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def stall(seconds: float, link: Link) -> None:
    link.stall()
    later(seconds, link.flowing.set)


def orphan(seconds: float, link: Link) -> None:
    """Penstock's end is cut, while the server keeps the transaction and gets its COMMIT late."""
    stall(seconds, link)
    with suppress(OSError):
        link.ends[0].shutdown(socket.SHUT_RDWR)


def kill_and_start(daemons: list[Daemon]) -> None:
    for daemon in daemons:
        assert daemon.process.poll() is None, f"the daemon died by itself:\n{daemon.log}"
        daemon.kill()
    for daemon in daemons:
        daemon.start()


class Saboteur:
    def __init__(self, stage: Stage, seed: int) -> None:
        self.stage = stage
        self.dice = random.Random(seed)
        self.counts: Counter[str] = Counter()

    def strike(self) -> None:
        dice = self.dice
        engine = dice.choice(sorted(self.stage.proxies))
        proxy = self.stage.proxies[engine]
        moment = dice.choice(MOMENTS)
        # Some stalls outlast Penstock's patience.
        seconds = 3.5 if dice.random() < 0.05 else dice.uniform(0.01, 0.2)

        if self.counts.total() % RESTART_EVERY == RESTART_EVERY - 1:
            self.restart_server(engine, crash=dice.random() < 0.5)
            return
        if self.counts.total() % OUTAGE_EVERY == OUTAGE_EVERY // 10:
            self.long_outage(proxy)
            return
        kinds = ("cut", "stall", "orphan", "cut all", "kill", "kill in queue", "disk")
        [kind] = dice.choices(kinds, (8, 4, 3, 1, 3, 3, 1))
        if kind == "cut":
            self.at_commit(proxy, moment, "connection cut", Link.cut)
        elif kind == "stall":
            self.at_commit(proxy, moment, "connection stalled", partial(stall, seconds))
        elif kind == "orphan":
            self.at_commit(proxy, "before", "only Penstock's end cut", partial(orphan, seconds))
        elif kind == "cut all":
            if self.await_commit(proxy, "before", lambda link: None):
                proxy.cut()
                self.counts["all connections to a server cut"] += 1
        elif kind == "kill":
            self.kill_daemons(proxy, moment)
        elif kind == "kill in queue":
            self.kill_in_queue(proxy)
        else:
            self.fill_disk(dice.choice(self.stage.daemons))

    @staticmethod
    def await_commit(proxy: Proxy, moment: Moment, action: Callable[[Link], None]) -> bool:
        """An `after` trap is lost if its connection dies first."""
        return proxy.trap(b"commit", moment, action).wait(5)

    def at_commit(self, proxy: Proxy, moment: Moment, name: str,
                  action: Callable[[Link], None]) -> None:
        if self.await_commit(proxy, moment, action):
            self.counts[f"{name} {moment} COMMIT"] += 1

    def kill_daemons(self, proxy: Proxy, moment: Moment) -> None:
        """One or all, while a commit is held up. Those on SQLite are wherever they happen to be."""
        daemons = self.stage.daemons
        victims = self.dice.sample(daemons, self.dice.randint(1, len(daemons)))
        self.await_commit(proxy, moment, partial(stall, 0.05))
        kill_and_start(victims)
        self.counts["daemon killed with -9"] += 1

    def kill_in_queue(self, proxy: Proxy) -> None:
        """The writers never pause, so a random moment also finds requests on their way to disk."""
        when = self.dice.choice(("at a random moment", "as queued rows are sent", "as it recovers"))
        if when == "as queued rows are sent":
            proxy.trap(b"queued-", "during", partial(stall, 0.05)).wait(5)
        elif when == "as it recovers":
            kill_and_start(self.stage.daemons)
        time.sleep(self.dice.uniform(0, 0.03 if when == "as it recovers" else 0.002))
        kill_and_start(self.stage.daemons)
        self.counts[f"daemon killed with -9 {when}"] += 1

    def long_outage(self, proxy: Proxy) -> None:
        proxy.refusing = True
        proxy.cut()
        time.sleep(self.dice.uniform(2, 6))
        kill_and_start(self.stage.daemons[:1])
        proxy.refusing = False
        self.counts["long outage"] += 1

    def fill_disk(self, daemon: Daemon) -> None:
        """A limit on its files' size makes writes fail, some of them halfway."""
        size = self.dice.choice((0, 30_000, 500_000))
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        time.sleep(self.dice.uniform(0.1, 0.4))
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        self.counts["daemon's disk full"] += 1

    def restart_server(self, engine: str, crash: bool) -> None:
        server = self.stage.databases[engine].server
        assert isinstance(server, NetworkServer)
        self.await_commit(self.stage.proxies[engine], "before", lambda link: None)
        (server.kill if crash else server.stop)()
        server.start()
        self.counts["server crashed" if crash else "server restarted"] += 1
