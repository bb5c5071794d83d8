"""One body whose records are mixed over many tenants, in PostgreSQL."""

import random
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

from harness import Daemon, Database

from . import data, ours
from .stage import Sample, Stage, check_table

TENANTS = 100


@cache
def mixed(stage: Stage, count: int) -> data.Input:
    """The usual inserts, each with a field `tenant`."""
    source, draw = stage.inserts(count), random.Random(1)
    path = source.path.with_name("mixed.ndjson")
    with source.path.open() as plain, path.open("w") as file:
        file.writelines(f'{line[:-2]},"tenant":"{draw.randrange(TENANTS)}"}}\n' for line in plain)
    return replace(source, path=path)


def to_one_tenant(stage: Stage, count: int) -> Sample:
    return ours.put(stage, "postgres", mixed(stage, count), "--drop=tenant")


def put(source: data.Input, settings: str) -> Sample:
    with Daemon(f"[pool t*]\n{settings}") as daemon:
        start = time.monotonic()
        result = daemon.run("put", "t*", "bench", source.path, "--database-field=tenant",
                            timeout=600)
        sample = ours.sample_of(daemon, source.count, time.monotonic() - start)
    if result.status != 0:
        raise RuntimeError(result.stderr)
    return sample


def to_schemas(stage: Stage, count: int) -> Sample:
    source, database = mixed(stage, count), stage.database("postgres")
    schemas = [f"t{number}" for number in range(TENANTS)]
    database.execute("; ".join(f"create schema {schema}; set local search_path = {schema}; "
                               + data.table_sql("postgres") for schema in schemas))
    stage.empty_table("postgres")
    sample = put(source, f"url = {database.url}\ntenant_schema = ${{database.name}}")
    database.execute("; ".join(f"alter table {schema}.bench inherit bench" for schema in schemas))
    check_table(database, source.totals)
    database.execute(f"drop schema {', '.join(schemas)} cascade")
    return sample


def to_databases(stage: Stage, count: int) -> Sample:
    """The daemon is new, so the time includes a login for each."""
    source, server = mixed(stage, count), stage.servers["postgres"]
    databases: list[Database] = []
    with ExitStack() as stack:
        for number in range(TENANTS):
            databases.append(server.database(f"t{number}"))
            stack.callback(databases[-1].drop)
            databases[-1].execute(data.table_sql("postgres"))
        stage.empty_table("postgres")
        sample = put(source, f"url = {server.url('${database.name}')}")
        each = [database.rows(data.TOTALS_SQL)[0] for database in databases]
    found = tuple(sum(int(total or 0) for total in column) for column in zip(*each))
    if found != source.totals:
        raise RuntimeError(f"the tables sum to {found}, not {source.totals}")
    return sample
