"""The queue: how fast it accepts while the database is down, and how fast it then drains."""

import time
from urllib.parse import urlencode

from harness import Daemon
from harness.queue import backlogs

from . import data
from .ours import load_generator, sample_of
from .stage import Sample, Stage, check_table, output_of, server_of

CLIENTS = 64
PATH = "/v1/records?" + urlencode({"database.name": "bench", "table": "bench", "delivery": "auto"})
LONGEST_START = 2  # seconds
MOST_MEGABYTES = 48


def daemon_without_database(stage: Stage) -> Daemon:
    """The URL stays the same throughout. With another, the queue would wait for an operator."""
    database = stage.empty_table("postgres")
    server_of(database).stop()
    return Daemon(f'[server]\nqueue_dir = queue\n[pool bench]\nurl = "{database.url}"')


def send(stage: Stage, daemon: Daemon, seconds: float, most: int = 0) -> tuple[int, Sample]:
    count, rate, p50, p99 = output_of(
        "env", "OUTCOME=queued", f"MOST_REQUESTS={most}", load_generator(stage), daemon.socket,
        CLIENTS, seconds, PATH, data.AFTER_ID).split()
    return int(count), Sample(float(rate), p50=float(p50), p99=float(p99))


def drain(stage: Stage, daemon: Daemon, count: int) -> Sample:
    """Starts the daemon again, with the database up. The time includes that start."""
    daemon.kill()
    stage.database("postgres").server.start()
    database = stage.empty_table("postgres")
    start = time.monotonic()
    daemon.start()
    start_up = time.monotonic() - start
    while backlogs(daemon):
        time.sleep(0.02)
    sample = sample_of(daemon, count, time.monotonic() - start)
    check_table(database, data.totals_of_ids(count))
    if start_up > LONGEST_START or sample.megabytes > MOST_MEGABYTES:
        raise RuntimeError(f"it took {start_up:.1f} s to start, and {sample.megabytes:.0f} MB")
    return sample


def accept(stage: Stage) -> Sample:
    with daemon_without_database(stage) as daemon:
        count, sample = send(stage, daemon, stage.seconds)
        drain(stage, daemon, count)
    return sample


def backlog(stage: Stage, count: int) -> Sample:
    with daemon_without_database(stage) as daemon:
        sent, _ = send(stage, daemon, 3600, int(count * stage.scale))
        return drain(stage, daemon, sent)
