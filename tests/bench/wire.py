"""pgbench's own scripts, through Penstock's listener for PostgreSQL and through PgBouncer."""

import re
from contextlib import ExitStack
from functools import cache

from harness import Daemon, Database
from harness.engines import Postgres
from harness.pgwire import WireClient, query

from . import ours, peers
from .stage import POOL_SIZE, Sample, Stage, output_of

PORT = 6432
SCALE = 10  # more branches than connections, so that transactions seldom wait for each other


@cache
def fill_tables(stage: Stage) -> None:
    output_of(Postgres.program("pgbench"), "-i", "-q", "-s", SCALE, stage.database("postgres").url)


def rested_database(stage: Stage) -> Database:
    fill_tables(stage)
    stage.database("postgres").execute("vacuum pgbench_branches", "vacuum pgbench_tellers")
    return stage.empty_table("postgres")


def start_daemon(database: Database) -> Daemon:
    return Daemon(f"""
        [server]
        postgres_socket = .s.PGSQL.{PORT}
        max_clients = -1
        [pool bench]
        url = "{database.url}"
        max_total = {POOL_SIZE}
        """)


def pgbench(stage: Stage, url: str, script: str, clients: int) -> Sample:
    """A first second opens the server's connections and fills their caches."""
    command = [Postgres.program("pgbench"), "--no-vacuum", "-b", script, "-c", clients, url]
    output_of(*command, "-T", 1)
    report = output_of(*command, "-T", round(stage.seconds))
    [rate] = re.findall(r"tps = ([\d.]+)", report)
    return Sample(float(rate))


def through_penstock(stage: Stage, script: str, clients: int) -> Sample:
    with start_daemon(rested_database(stage)) as daemon:
        url = f"postgresql:///bench?host={daemon.directory}&port={PORT}"
        return pgbench(stage, url, script, clients)


def through_pgbouncer(stage: Stage, script: str, clients: int) -> Sample:
    rested_database(stage)
    return pgbench(stage, peers.start_pgbouncer(stage), script, clients)


def idle_clients(stage: Stage, count: int) -> Sample:
    """Each logs in, runs one query and stays. Only the memory is of interest."""
    with start_daemon(stage.database("postgres")) as daemon, ExitStack() as clients:
        for _ in range(count):
            client = clients.enter_context(WireClient(daemon.directory / f".s.PGSQL.{PORT}"))
            client.log_in("bench", application_name="bench").ask(query("select 1"))
        sample = ours.sample_of(daemon, count, 1)
    return sample
