"""What is measured: a piece of work, Penstock's way of doing it, and each peer's."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import commits, ours, peers, queued, routing, statements, streams, wire
from .stage import Sample, Stage

MILLION = 1_000_000
FIFTH = MILLION // 5
TITLES = {"postgres": "PostgreSQL", "mariadb": "MariaDB", "sqlite": "SQLite"}


@dataclass
class Contender:
    name: str
    run: Callable[[Stage], Sample]
    goal: float | None = None  # for Penstock's rate over this one's
    samples: list[Sample] = field(default_factory=list)


@dataclass
class Row:
    name: str
    work: str
    ours: Contender
    peers: list[Contender]
    shows_footprint: bool = False


def penstock(run: Callable[[Stage], Sample]) -> Contender:
    return Contender("Penstock", run)


def inserts(engine: str, loader: str, goal: float) -> Row:
    rivals = [Contender(loader, lambda s: peers.loader(s, engine, s.inserts(MILLION)), goal)]
    if engine in peers.TUNED_FLAGS:
        rivals += [
            Contender("JDBC, tuned", lambda s: peers.jdbc(s, engine, s.inserts(MILLION), True)),
            Contender("JDBC (200k)", lambda s: peers.jdbc(s, engine, s.inserts(FIFTH))),
        ]
    return Row(f"insert-{engine}", f"1M inserts, {TITLES[engine]}",
               penstock(lambda s: ours.put(s, engine, s.inserts(MILLION))), rivals, True)


def odbc_inserts() -> Row:
    return Row("insert-odbc", "200k inserts, PostgreSQL through ODBC",
               penstock(lambda s: ours.put(s, "postgres", s.inserts(FIFTH),
                                           odbc_driver="PostgreSQL Unicode")),
               [Contender("JDBC", lambda s: peers.jdbc(s, "postgres", s.inserts(FIFTH)), 1.0)])


def changes(engine: str, table: str, goal: float) -> Row:
    def jdbc(tuned: bool) -> Callable[[Stage], Sample]:
        return lambda s: peers.jdbc(s, engine, streams.changes(s, table), tuned)

    rivals = [Contender("JDBC", jdbc(False), goal)]
    # PostgreSQL's flag makes one statement of a batch, which fails if a key comes twice.
    if (engine, table) == ("mariadb", "plain"):
        rivals.append(Contender("JDBC, tuned", jdbc(True)))
    return Row(f"changes-{table}-{engine}",
               f"100k changes{streams.TABLES[table]}, {TITLES[engine]}",
               penstock(lambda s: ours.put(s, engine, streams.changes(s, table),
                                           "--type-field=op")), rivals, table == "unique")


def new_upserts() -> Row:
    return Row("upsert-postgres", "1M upserts of new rows, PostgreSQL",
               penstock(lambda s: ours.put(s, "postgres", s.inserts(MILLION),
                                           "--statement-type=upsert")),
               [Contender("\\copy", lambda s: peers.loader(s, "postgres", s.inserts(MILLION)),
                          0.8)],
               True)


def rejects(engine: str) -> Row:
    return Row(f"rejects-{engine}", f"200k inserts, 1% bad, {TITLES[engine]}",
               penstock(lambda s: ours.put(s, engine, s.inserts(FIFTH, 0.01), "--max-errors=-1")),
               [Contender("a clean load", lambda s: ours.put(s, engine, s.inserts(FIFTH)), 0.1)])


def beside_flat(name: str, what: str, run: Callable[[Stage], Sample], goal: float) -> Row:
    """`run` loads the million inserts into PostgreSQL in some other form."""
    flat = Contender("flat JSON", lambda s: ours.put(s, "postgres", s.inserts(MILLION)), goal)
    return Row(f"{name}-postgres", f"1M inserts {what}, PostgreSQL", penstock(run), [flat])


def parquet_inserts() -> Row:
    def put(name: str) -> Callable[[Stage], Sample]:
        return lambda s: ours.put(s, "postgres", s.twins(MILLION)[name])

    return Row("parquet-postgres", "1M inserts from Parquet, PostgreSQL", penstock(put("parquet")),
               [Contender("the same from CSV", put("csv"), 1.0)], True)


def routed(kind: str, run: Callable[[Stage, int], Sample]) -> Row:
    return Row(f"routed-{kind}-postgres", f"1M inserts mixed over 100 {kind}, PostgreSQL",
               penstock(lambda s: run(s, MILLION)),
               [Contender("to one tenant", lambda s: routing.to_one_tenant(s, MILLION), 0.6)], True)


def clients(engine: str, count: int, *rivals: Contender, keyed: bool = False) -> Row:
    who = f"{count:,} client{'s' * (count > 1)}{' with Idempotency-Key' * keyed}"
    return Row(f"{'keyed' if keyed else 'clients'}-{count}-{engine}", f"{who}, {TITLES[engine]}",
               penstock(lambda s: ours.clients(s, engine, count, keyed)), list(rivals))


def pgbouncer(count: int, goal: float | None = None) -> Contender:
    return Contender("PgBouncer", lambda s: peers.pgbouncer(s, count), goal)


def dbcp(engine: str, goal: float | None = None) -> Contender:
    return Contender("DBCP", lambda s: peers.dbcp(s, engine, 64), goal)


def keyed(count: int, goal: float | None = None) -> Row:
    plain = Contender("without a key", lambda s: ours.clients(s, "postgres", count), goal)
    return clients("postgres", count, plain, keyed=True)


def clients_with(name: str, what: str, options: str, rival: Contender) -> Row:
    return Row(f"{name}-64-postgres", f"64 clients, {what}, PostgreSQL",
               penstock(lambda s: ours.clients(s, "postgres", 64, options=options)), [rival])


def pgbench(script: str, count: int, goal: float) -> Row:
    return Row(f"wire-{script}-{count}",
               f"{count} PostgreSQL client{'s' * (count > 1)}, pgbench's {script}",
               penstock(lambda s: wire.through_penstock(s, script, count)),
               [Contender("PgBouncer", lambda s: wire.through_pgbouncer(s, script, count), goal)])


ROWS = [
    inserts("postgres", "\\copy", 1.1),
    inserts("mariadb", "LOAD DATA", 1.0),
    inserts("sqlite", ".import", 1.5),
    new_upserts(),
    odbc_inserts(),
    beside_flat("nested", "of nested JSON", lambda s: ours.put(s, "postgres", s.nested(MILLION)),
                0.8),
    parquet_inserts(),
    routed("schemas", routing.to_schemas),
    routed("databases", routing.to_databases),
    beside_flat("script", "through a script",
                lambda s: ours.put_scripted(s, "postgres", s.inserts(MILLION)), 0.33),
    changes("postgres", "plain", 4),
    changes("mariadb", "plain", 9),
    changes("postgres", "clock", 1.5),
    changes("mariadb", "clock", 1.5),
    changes("postgres", "audit", 1.5),
    changes("mariadb", "audit", 1.5),
    changes("postgres", "unique", 3),
    changes("mariadb", "unique", 5),
    changes("postgres", "cascade", 3),
    changes("mariadb", "cascade", 5),
    clients("postgres", 1, pgbouncer(1, 0.9)),
    clients("postgres", 64, pgbouncer(64, 5), dbcp("postgres")),
    Row("sql-64-postgres", "64 clients, an INSERT by /v1/sql, PostgreSQL",
        penstock(statements.inserts), [pgbouncer(statements.CLIENTS, 0.9)], True),
    Row("query-64-postgres", "64 clients, a lookup by /v1/query, PostgreSQL",
        penstock(statements.lookups),
        [Contender("PgBouncer", statements.pgbouncer_lookups, 0.8)], True),
    clients("postgres", 2000, pgbouncer(2000)),
    clients("mariadb", 64, dbcp("mariadb", 4)),
    keyed(1),
    keyed(64, 0.75),
    clients_with("returning", "with returning=id", "&returning=id",
                 Contender("PgBouncer", lambda s: peers.pgbouncer(s, 64, " returning id"), 3)),
    clients_with("bad", "1% of requests bad", "&max_errors=1",
                 Contender("none bad", lambda s: ours.clients(s, "postgres", 64))),
    Row("tenants-64-postgres", "64 clients over 16 databases, PostgreSQL",
        penstock(commits.over_tenants),
        [Contender("PgBouncer, one database", lambda s: peers.pgbouncer(s, 64))]),
    pgbench("select-only", 1, 0.95),
    pgbench("select-only", 64, 1.0),
    pgbench("tpcb-like", 1, 0.95),
    pgbench("tpcb-like", 64, 1.0),
    Row("wire-idle", "10,000 idle PostgreSQL clients",
        penstock(lambda s: wire.idle_clients(s, 10_000)), [], True),
    Row("queue-accept-postgres", "64 clients, queued while PostgreSQL is down",
        penstock(queued.accept),
        [Contender("written while it is up", lambda s: ours.clients(s, "postgres", 64), 1.0)]),
    Row("queue-drain-postgres", "1M queued requests of one record, PostgreSQL",
        penstock(lambda s: queued.backlog(s, MILLION)),
        [Contender("a bulk load", lambda s: ours.put(s, "postgres", s.inserts(MILLION)), 0.5)],
        True),
    *map(rejects, TITLES),
    Row("memory-postgres", "10M inserts, PostgreSQL",
        penstock(lambda s: ours.put_tenfold(s, "postgres", s.inserts(MILLION))), [], True),
]
