"""One run: writers work through faults, and then the checker has its say."""

import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass

from harness import Servers, wait_until
from harness.queue import drain

from .checker import check
from .faults import Saboteur
from .queued import QueuedWriter, check_queued, create_queued_tables, spoil_positions
from .stage import ENGINES, Stage
from .streams import StreamWriter, create_tables
from .writer import TABLE, Request, Writer

WRITERS = 8
SETTINGS = """max_total = 4
              max_wait = 1s
              connect_timeout = 2s
              statement_timeout = 1s
              lock_timeout = 1s"""


@dataclass
class Findings:
    faults: Counter[str]
    requests: list[Request]
    streams: int
    violations: list[str]
    queued: list[Request]


def run(servers: Servers, seed: int, faults: int, seconds: float, use_keys: bool,
        use_positions: bool = True) -> Findings:
    """Stops striking after that many faults or seconds."""
    with ExitStack() as stack:
        stage = Stage(stack, servers, TABLE, SETTINGS, daemons=2)
        finishing = threading.Event()
        stack.callback(finishing.set)
        writers = [Writer(f"w{i}", seed, stage.daemons, use_keys, finishing)
                   for i in range(WRITERS)]
        for database in stage.databases.values():
            create_tables(database)
        streams = StreamWriter(seed, stage.daemons, finishing)
        create_queued_tables(stage)
        if not use_positions:
            spoil_positions(stage)
        queued = [QueuedWriter(f"queued-{i}-{engine}", seed, daemon, engine, finishing)
                  for i, daemon in enumerate(stage.daemons) for engine in ENGINES]
        threads = [*writers, streams, *queued]
        for thread in threads:
            thread.start()

        saboteur = Saboteur(stage, seed)
        deadline = time.monotonic() + seconds
        while saboteur.counts.total() < faults and time.monotonic() < deadline:
            saboteur.strike()

        finishing.set()
        for proxy in stage.proxies.values():
            proxy.resume()
        wait_until(lambda: not any(thread.is_alive() for thread in threads),
                   "the writers to be answered", timeout=90)
        for daemon in stage.daemons:
            drain(daemon, timeout=300)
        requests = [request for writer in writers for request in writer.requests]
        violations = check(requests, stage.databases, use_keys) + streams.check(stage.databases)
        violations += check_queued(queued, stage.databases)
    return Findings(saboteur.counts, requests, streams.settled, violations,
                    [request for writer in queued for request in writer.requests])
