"""Penstock's runs: each through the socket of a new daemon, with default settings."""

import os
import re
import subprocess
import time
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

from harness import Daemon, start_penstock
from harness.odbc import odbc_url

from . import data
from .stage import SOURCES, Sample, Stage, check_table, output_of, server_of


def sample_of(daemon: Daemon, count: int, seconds: float) -> Sample:
    process = Path(f"/proc/{daemon.pid}")
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    ticks = sum(map(int, (process / "stat").read_text().split()[13:15]))
    return Sample(count / seconds, int(kilobytes) / 1024,
                  ticks / os.sysconf("SC_CLK_TCK") / count * 1e6)


def put(stage: Stage, engine: str, source: data.Input, *flags: str,
        odbc_driver: str | None = None, config: str | None = None) -> Sample:
    database = stage.empty_table(engine, source)
    for old, new in source.renamed.items():
        database.execute(f"alter table bench rename column {old} to {new}")
    url = odbc_url(odbc_driver, server_of(database), database.name) if odbc_driver else database.url
    with Daemon(config, pools={"bench": url}) as daemon:
        start = time.monotonic()
        result = daemon.run("put", "bench", "bench", source.path, *flags, timeout=600)
        sample = sample_of(daemon, source.count, time.monotonic() - start)
    if result.status not in (0, 3):
        raise RuntimeError(result.stderr)
    for old, new in source.renamed.items():
        database.execute(f"alter table bench rename column {new} to {old}")
    check_table(database, source.totals)
    return sample


def put_scripted(stage: Stage, engine: str, source: data.Input) -> Sample:
    config = f"[script tidy]\nfile = {SOURCES / 'tidy.lua'}"
    return put(stage, engine, source, "--script=tidy", config=config)


def put_tenfold(stage: Stage, engine: str, source: data.Input) -> Sample:
    """The input ten times over in one request, each time with more digits before its keys."""
    database = stage.empty_table(engine)
    text = source.path.read_bytes()
    with Daemon(pools={"bench": database.url}) as daemon:
        start = time.monotonic()
        with start_penstock("put", "bench", "bench", "--socket", daemon.socket,
                            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as client:
            assert client.stdin
            for prefix in range(10, 20):
                client.stdin.write(text.replace(b'{"id":', b'{"id":%d' % prefix))
        sample = sample_of(daemon, 10 * source.count, time.monotonic() - start)
    count, ids, lengths = source.totals[:3]
    check_table(database, (10 * count, 10 * ids + sum(range(10, 20)) * 10**7 * count, 10 * lengths))
    return sample


@cache
def load_generator(stage: Stage) -> Path:
    output_of("cc", "-O2", "-D_GNU_SOURCE", "-o", stage.directory / "clients",
              SOURCES / "clients.c")
    return stage.directory / "clients"


def clients(stage: Stage, engine: str, count: int, keyed: bool = False,
            options: str = "") -> Sample:
    database = stage.empty_table(engine)
    path = "/v1/records?" + urlencode({"database.name": "bench", "table": "bench"}) + options
    with Daemon(pools={"bench": database.url}) as daemon:
        written, rate, p50, p99 = output_of(
            load_generator(stage), daemon.socket, count, stage.seconds, path, data.AFTER_ID,
            *([time.time_ns()] if keyed else [])).split()
    check_table(database, data.totals_of_ids(int(written)))
    return Sample(float(rate), p50=float(p50), p99=float(p99))
