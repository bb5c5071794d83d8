"""The servers, files and programs that the contenders share, each made when it is first needed."""

import os
import resource
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import Database, Servers
from harness.database import NetworkServer

from . import data

SOURCES = Path(__file__).parent
POOL_SIZE = 8
IDLE_SECONDS = 0.1


@dataclass
class Sample:
    """One run. What a contender does not measure is 0."""

    rate: float  # records a second
    megabytes: float = 0  # peak resident memory
    cpu_per_million: float = 0  # seconds
    p50: float = 0  # milliseconds
    p99: float = 0


def output_of(*command: object, cwd: Path | None = None) -> str:
    result = subprocess.run(list(map(str, command)), cwd=cwd, text=True, capture_output=True,
                            stdin=subprocess.DEVNULL)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def busy_seconds() -> float:
    """Of all cores together. It includes time that a virtual machine's host gave to others."""
    user, nice, system, _idle, _iowait, *rest = map(
        int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(rest)) / os.sysconf("SC_CLK_TCK")


def wait_for_idle_machine() -> bool:
    """False if something goes on using over a quarter of a core."""
    for _ in range(20):
        before = busy_seconds()
        time.sleep(IDLE_SECONDS)
        if busy_seconds() - before < IDLE_SECONDS / 4:
            return True
    return False


def server_of(database: Database) -> NetworkServer:
    assert isinstance(database.server, NetworkServer)
    return database.server


def check_table(database: Database, expected: data.Totals) -> None:
    """`expected` may be just the first few totals."""
    [row] = database.rows(data.TOTALS_SQL)
    found = tuple(int(total or 0) for total in row[:len(expected)])
    if found != expected:
        raise RuntimeError(f"the table on {database.engine} sums to {found}, not {expected}")


class Stage(ExitStack):
    def __init__(self, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.last_used: Database | None = None
        self.runs = self.disturbed_runs = 0
        self.seconds = max(2 * scale, 1)  # of a run with clients
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="penstock-")))
        self.directory.chmod(0o755)
        self.servers = self.enter_context(closing(Servers(durable=True)))
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    @cache
    def database(self, engine: str) -> Database:
        return self.servers[engine].database("bench")

    def empty_table(self, engine: str, source: data.Input | None = None) -> Database:
        """Also ends what the last run left for the servers to do, so that this one does not pay."""
        if self.last_used:
            self.last_used.execute(data.DROP_SQL)
        database = self.last_used = self.database(engine)
        database.execute(data.table_sql(engine))
        if source:
            source.prepare(database)
        if engine == "postgres":
            database.execute("checkpoint")
        elif engine == "sqlite":
            database.execute("pragma journal_mode = wal")  # as Penstock would, so for the shell too
        output_of("sync", "--file-system", self.directory)
        self.runs += 1
        self.disturbed_runs += not wait_for_idle_machine()
        return database

    @cache
    def inserts(self, count: int, bad_share: float = 0) -> data.Input:
        return data.write_inserts(self.directory / f"inserts-{count}-{bad_share:.0%}.ndjson",
                                  int(count * self.scale), bad_share)

    @cache
    def nested(self, count: int) -> data.Input:
        return data.write_nested(self.directory / "nested.ndjson", int(count * self.scale))

    @cache
    def twins(self, count: int) -> dict[str, data.Input]:
        return data.write_twins(self.inserts(count))
