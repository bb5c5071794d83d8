"""Clients that each send one SQL statement after another: to Penstock, or through PgBouncer."""

from urllib.parse import urlencode

from harness import Daemon, Database

from . import data, ours, peers
from .stage import Sample, Stage, check_table, output_of

CLIENTS = 64
LOOKUP = "select * from bench where id = {}"
LOOKUP_ROWS = 100_000  # as in clients.c


def filled_table(stage: Stage) -> Database:
    database = stage.empty_table("postgres")
    database.execute(f"insert into bench select id, {data.SMALL_VALUES}"
                     f" from generate_series(0, {LOOKUP_ROWS - 1}) as id",
                     "vacuum analyze bench", "checkpoint")
    return database


def send(stage: Stage, database: Database, route: str, sql: str) -> tuple[int, Sample]:
    """The load generator appends each request's id to the path, as the statement's argument."""
    path = f"/v1/{route}?" + urlencode({"database.name": "bench", "sql.args.1.value": ""})
    with Daemon(pools={"bench": database.url}) as daemon:
        sent, rate, p50, p99 = output_of(ours.load_generator(stage), daemon.socket, CLIENTS,
                                         stage.seconds, path, sql).split()
        sample = ours.sample_of(daemon, int(sent), int(sent) / float(rate))
    sample.p50, sample.p99 = float(p50), float(p99)
    return int(sent), sample


def inserts(stage: Stage) -> Sample:
    database = stage.empty_table("postgres")
    sent, sample = send(stage, database, "sql",
                        f"insert into bench values (?, {data.SMALL_VALUES})")
    check_table(database, data.totals_of_ids(sent))
    return sample


def lookups(stage: Stage) -> Sample:
    return send(stage, filled_table(stage), "query", LOOKUP.format("?"))[1]


def pgbouncer_lookups(stage: Stage) -> Sample:
    filled_table(stage)
    script = f"\\set id random(0, {LOOKUP_ROWS - 1})\n{LOOKUP.format(':id')}\n"
    return peers.pgbench(stage, CLIENTS, script)[1]
