"""Clients of one record each, where their commits are harder to merge."""

from functools import cache

from harness import Daemon, Database

from . import data, ours
from .stage import Sample, Stage, output_of, server_of

CLIENTS = 64
TENANTS = 16


@cache
def tenant_databases(stage: Stage) -> list[Database]:
    return [stage.servers["postgres"].database(f"tenant{n}") for n in range(TENANTS)]


def over_tenants(stage: Stage) -> Sample:
    """Each request goes to a database chosen at random."""
    databases = tenant_databases(stage)
    for database in databases:
        database.execute(data.table_sql("postgres"))
    stage.empty_table("postgres")
    url = server_of(databases[0]).url("${database.name}")
    path = f"/v1/records?database.name=tenant{{{TENANTS}}}&table=bench"
    with Daemon(f"[pool tenant*]\nurl = {url}") as daemon:
        written, rate, p50, p99 = output_of(ours.load_generator(stage), daemon.socket, CLIENTS,
                                            stage.seconds, path, data.AFTER_ID).split()
    found = sum(database.count("bench") for database in databases)
    if found != int(written):
        raise RuntimeError(f"the tenants hold {found} rows, not {written}")
    return Sample(float(rate), p50=float(p50), p99=float(p99))
