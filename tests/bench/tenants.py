"""Many tenants on one budget. The end-to-end tests run the same scenarios, smaller."""

import argparse
import random
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import Daemon, Database, Proxy, Server, wait_until
from harness.engines import Sqlite

from . import data, ours, peers
from .stage import Stage, output_of

TABLE = """create table t (a integer, name varchar(40), city varchar(40), quantity integer,
           price decimal(10, 2), paid boolean, placed timestamp, note text)"""
RECORD = b'{"a":1}'
SCHEMA_CLIENTS = 64


def path_of(name: str) -> str:
    return f"/v1/records?database.name={name}&table=t"


@dataclass
class Tally:
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return len(self.seconds) - self.statuses[200]

    @property
    def p99(self) -> float:
        return statistics.quantiles(self.seconds, n=100)[-1]

    @staticmethod
    def of(tallies: Sequence["Tally"]) -> "Tally":
        return Tally(sum((tally.statuses for tally in tallies), Counter()),
                     [second for tally in tallies for second in tally.seconds])


def send(daemon: Daemon, names: Sequence[str] | Iterator[str]) -> Tally:
    """One client, which writes a record to each name in turn."""
    tally = Tally()
    with closing(daemon.connect()) as connection:
        for name in names:
            start = time.perf_counter()
            connection.request("POST", path_of(name), RECORD)
            response = connection.getresponse()
            response.read()
            tally.seconds.append(time.perf_counter() - start)
            tally.statuses[response.status] += 1
    return tally


def send_together(daemon: Daemon, shares: Sequence[Sequence[str] | Iterator[str]]) -> Tally:
    with ThreadPoolExecutor(len(shares)) as threads:
        return Tally.of(list(threads.map(lambda names: send(daemon, names), shares)))


@contextmanager
def h2load(daemon: Daemon, path: str, clients: int, seconds: int) -> Iterator[Callable[[], float]]:
    """Clients that cost far less than Python's. Gives a call that waits for their rate."""
    with tempfile.NamedTemporaryFile() as body:
        Path(body.name).write_bytes(RECORD)
        command = ["h2load", "--h1", "-B", f"unix:{daemon.socket}", "-d", body.name,
                   f"-c{clients}", f"-D{seconds}", f"http://localhost{path}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            def rate() -> float:
                return int(re.findall(r"(\d+) 2xx", process.communicate()[0])[0]) / seconds

            try:
                yield rate
            finally:
                process.kill()


def megabytes(daemon: Daemon, figure: str = "VmHWM") -> float:
    status = Path(f"/proc/{daemon.pid}/status").read_text()
    return int(re.findall(rf"{figure}:\s*(\d+)", status)[0]) * 1024 / 1e6


def sqlite_daemon(server: Sqlite, files: int) -> Daemon:
    """`files` is its hard limit on open files."""
    return Daemon(f"[pool t*]\nurl = {server.url('${database.name}')}",
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (files, files)))


def write_to_sqlite_tenants(daemon: Daemon, server: Sqlite, count: int) -> tuple[Tally, int]:
    """Also returns how many of the files then hold their record."""
    names = [f"t{number}" for number in range(count)]
    server.database("model").execute("pragma journal_mode = wal", TABLE)
    for name in names:
        shutil.copy(server.path("model"), server.path(name))
    tally = send_together(daemon, [names[first::16] for first in range(16)])
    return tally, sum(Database(server, name).count("t") == 1 for name in names)


@contextmanager
def most_sessions(server: Server) -> Iterator[list[int]]:
    """Samples Penstock's sessions in PostgreSQL's own list, as fast as it can."""
    samples: list[int] = []
    done = threading.Event()

    def watch() -> None:
        with closing(server.connect()) as connection:
            cursor = connection.cursor()
            while not done.wait(0.001):
                cursor.execute("select count(*) from pg_stat_activity where backend_type = "
                               "'client backend' and application_name = 'counted'")
                samples.append(cursor.fetchone()[0])

    with ThreadPoolExecutor(1) as thread:
        watcher = thread.submit(watch)
        try:
            yield samples
        finally:
            done.set()
            watcher.result()


def databases_daemon(server: Server, budget: int) -> Daemon:
    return Daemon(f"""
        [server]
        max_connections = {budget}
        max_connections_per_host = {budget}
        [pool *]
        url = {server.url("${database.name}")}?application_name=counted
        """)


def share_connections(databases: Sequence[Database], budget: int, writes: int) -> tuple[Tally, int]:
    """A client per database. Also returns the most sessions that the server was seen to have."""
    server = databases[0].server
    with databases_daemon(server, budget) as daemon, most_sessions(server) as samples:
        tally = send_together(daemon, [[database.name] * writes for database in databases])
    return tally, max(samples)


def write_steadily(server: Server, budget: int, choices: Sequence[Sequence[str]],
                   seconds: float) -> tuple[Tally, float]:
    """Each client picks among its own choice of databases. Also returns the rate."""
    def picks(names: Sequence[str]) -> Iterator[str]:
        while time.monotonic() < start + seconds:
            yield random.choice(names)

    with databases_daemon(server, budget) as daemon:
        start = time.monotonic()
        tally = send_together(daemon, [picks(names) for names in choices])
        return tally, tally.statuses[200] / (time.monotonic() - start)


def create_schemas(database: Database, count: int) -> None:
    """t0, t1 and so on, each with the benchmark's table. In hundreds, for lack of locks."""
    for first in range(0, count, 100):
        database.execute("; ".join(
            f"create schema t{number}; set local search_path = t{number}; "
            + data.table_sql("postgres") for number in range(first, min(first + 100, count))))
    database.execute("analyze pg_class, pg_attribute, pg_namespace, pg_index", "checkpoint")


def take_ids(database: Database, count: int) -> list[int]:
    """Empties the schemas' tables, and returns the ids that they held."""
    ids: list[int] = []
    for first in range(0, count, 100):
        numbers = range(first, min(first + 100, count))
        ids += [id for id, in database.rows(
            "with " + ", ".join(f"d{n} as (delete from t{n}.bench returning id)" for n in numbers)
            + " " + " union all ".join(f"table d{n}" for n in numbers))]
    return ids


def schemas_daemon(database: Database) -> Daemon:
    return Daemon(f"[pool t*]\nurl = {database.url}\ntenant_schema = ${{database.name}}")


def write_to_each_schema(daemon: Daemon, count: int) -> None:
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda n: daemon.write(f"t{n}", "bench", {"id": 0}).ok(), range(count)))


def write_to_schemas(stage: Stage, daemon: Daemon, busy: int, seconds: float) -> tuple[int, float]:
    """Each request goes to any of the first `busy` tenants. Returns their number and rate."""
    sent, rate, *_ = output_of(ours.load_generator(stage), daemon.socket, SCHEMA_CLIENTS, seconds,
                               f"/v1/records?database.name=t{{{busy}}}&table=bench",
                               data.AFTER_ID).split()
    return int(sent), float(rate)


def pgbouncer_to_schemas(stage: Stage, busy: int) -> float:
    """What the tables alone cost PostgreSQL: no transaction, scope or check of the description."""
    script = (f"\\set id random({10**9}, {10**18})\n\\set tenant random(0, {busy - 1})\n"
              f"insert into t:tenant.bench values (:id, {data.SMALL_VALUES})\n")
    return peers.pgbench(stage, SCHEMA_CLIENTS, script)[1].rate


@contextmanager
def bad_neighbours(quiet: Database, flooded: Database) -> Iterator[Daemon]:
    """Serves `quiet`, `flood` and `hung`, whose server takes connections and says nothing."""
    with Proxy(quiet.server.port) as proxy, Daemon(f"""
            [server]
            max_connections = 20
            drain_timeout = 0
            [defaults]
            max_total = -1
            [pool quiet]
            url = {quiet.url}
            [pool flood]
            url = {flooded.url}
            [pool hung]
            url = {proxy.url(quiet)}
            connect_timeout = -1
            """) as daemon:
        proxy.stall()
        try:
            yield daemon
        finally:
            proxy.refusing = True
            proxy.cut()


@contextmanager
def waiting_clients(daemon: Daemon, name: str, count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            stack.enter_context(closing(daemon.connect())).request("POST", path_of(name), RECORD)
        wait_until(lambda: int(daemon.pool(name)["waiting"]) >= count, "the clients to queue")
        yield


def reload_under_load(database: Database, reloads: int, clients: int) -> Tally:
    """Each reload changes a limit, every third the login, and every fifth file is bad."""
    def config(turn: int) -> str:
        return f"""
            [pool acme]
            url = {database.url}
            max_total = {"many" if turn % 5 == 4 else 1 + turn % 4}
            connect_timeout = {20 + turn // 3}s
            [pool passing{turn}]
            url = {database.url}
            initial_size = 1
            """

    done = threading.Event()

    def until_done() -> Iterator[str]:
        while not done.is_set():
            yield "acme"

    def borrowed() -> int:
        return int(daemon.pool("acme")["borrowed"])

    with Daemon(config(0)) as daemon, ThreadPoolExecutor(1) as thread:
        load = thread.submit(send_together, daemon, [until_done() for _ in range(clients)])
        try:
            for turn in range(1, reloads + 1):
                enough = borrowed() + 2
                wait_until(lambda: borrowed() > enough, "more writes")
                daemon.configure(config(turn))
                assert (daemon.post("/v1/reload").status == 200) == (turn % 5 != 4)
        finally:
            done.set()
        return load.result()


def judge(what: str, figures: str, met: bool) -> bool:
    print(f"{'ok  ' if met else 'MISS'}  {what}: {figures}", flush=True)
    return met


def busy_rate(daemon: Daemon, name: str) -> float:
    with h2load(daemon, path_of(name), clients=16, seconds=1) as rate:
        return rate()


def measure_sqlite(_: Stage) -> bool:
    count = 10_000
    with Sqlite() as server, sqlite_daemon(server, 1024) as crowded, \
            sqlite_daemon(server, 1024) as alone:
        tally, stored = write_to_sqlite_tenants(crowded, server, count)
        for name in "t_crowded", "t_alone":
            server.database(name).execute(TABLE)
        # In turns, so that whatever else the machine does falls on both.
        rates = [(busy_rate(crowded, "t_crowded"), busy_rate(alone, "t_alone")) for _ in range(9)]
        ratio = statistics.median(among / lone for among, lone in rates)
        pools, peak = len(crowded.get("/v1/pools")["pools"]), megabytes(crowded)
    return judge(f"{count:,} SQLite tenants under 1,024 open files",
                 f"{tally.failed} failed, {stored:,} stored, {pools:,} pools, peak {peak:.1f} MB; "
                 f"a busy one then runs at {ratio:.2f} of its rate alone "
                 f"({statistics.median(lone for _, lone in rates):,.0f}/s)",
                 tally.failed == 0 and stored == count and peak < 64 and ratio >= 0.9)


def new_database(stage: Stage) -> Database:
    database = stage.servers["postgres"].database()
    database.execute(TABLE)
    return database


def measure_steady_load(databases: Sequence[Database]) -> bool:
    server, names = databases[0].server, [database.name for database in databases]
    own, anywhere = [[name] for name in names], [names] * len(names)
    met = True
    for what, choices in ("each client to its own", own), ("each write to any", anywhere):
        tally, rate = write_steadily(server, 20, choices, seconds=15)
        _, unlimited = write_steadily(server, 280, choices, seconds=15)
        met &= judge(f"the same under a steady load, {what}",
                     f"{tally.failed} failed, {rate:,.0f} writes/s, {rate / unlimited:.2f} of the "
                     f"rate through 280 connections, longest request {max(tally.seconds):.2f} s",
                     tally.failed == 0)
    return met


def measure_postgres(stage: Stage) -> bool:
    databases = [new_database(stage) for _ in range(200)]
    start = time.monotonic()
    tally, sessions = share_connections(databases, budget=20, writes=10)
    seconds = time.monotonic() - start
    stored = sum(database.count("t") for database in databases)
    met = judge("200 PostgreSQL databases, 200 clients, 20 connections",
                f"{tally.failed} failed, {stored:,} stored in {seconds:.1f} s, at most {sessions} "
                f"sessions, longest request {max(tally.seconds):.2f} s",
                tally.failed == 0 and stored == 2000 and sessions <= 20)
    return measure_steady_load(databases) and met


def measure_schemas(stage: Stage) -> bool:
    count, database = 10_000, stage.database("postgres")
    create_schemas(database, count)
    met = True
    with schemas_daemon(database) as daemon:
        start = time.monotonic()
        write_to_each_schema(daemon, count)
        print(f"      a first write to each took {time.monotonic() - start:.0f} s in all")
        # The server's processes cache each table when they first meet it.
        write_to_schemas(stage, daemon, count, 8 * stage.seconds)
        for _ in range(8):
            pgbouncer_to_schemas(stage, count)
        for busy in count, 100, 1:
            take_ids(database, count)
            sent, rate = write_to_schemas(stage, daemon, busy, stage.seconds)
            is_whole = sorted(take_ids(database, busy)) == list(range(1, sent + 1))
            one_table = peers.pgbouncer(stage, SCHEMA_CLIENTS).rate
            same_tables = pgbouncer_to_schemas(stage, busy)
            met &= judge(f"{count:,} schema tenants, of which {busy:,} are busy",
                         f"{rate:,.0f} writes/s: {rate / one_table:.2f} of PgBouncer's to one "
                         f"table, {rate / same_tables:.2f} of its rate to the same tables",
                         is_whole and rate >= one_table)
        peak, pools = megabytes(daemon), daemon.get("/v1/pools")["pools"]
        opened = sum(pool["opened"] for pool in pools)
        return judge(f"their {len(pools):,} pools",
                     f"{opened} logins, peak {peak:.1f} MB, or {megabytes(daemon):.1f} MB once all "
                     "are listed", opened <= 16 and peak < 64) and met


def measure_neighbours(stage: Stage) -> bool:
    def paced() -> Iterator[str]:
        """Well inside the four seconds of the flood."""
        time.sleep(0.5)
        end = time.monotonic() + 3
        while time.monotonic() < end:
            time.sleep(0.002)
            yield "quiet"

    calm, disturbed, flood_rates = [], [], []
    for _ in range(3):
        with bad_neighbours(new_database(stage), new_database(stage)) as daemon:
            send(daemon, ["quiet"] * 10)
            calm.append(send(daemon, paced()))
            with waiting_clients(daemon, "hung", 100), \
                    h2load(daemon, path_of("flood"), clients=100, seconds=4) as rate:
                disturbed.append(send(daemon, paced()))
                flood_rates.append(rate())
    before, during = Tally.of(calm), Tally.of(disturbed)
    return judge("one tenant hangs, one floods, a third writes",
                 f"{during.failed} failed, p99 {during.p99 * 1000:.2f} ms against "
                 f"{before.p99 * 1000:.2f} ms quiet ({during.p99 / before.p99:.1f} times), "
                 f"beside {statistics.median(flood_rates):,.0f} flooding writes/s",
                 during.failed == 0 and during.p99 <= 5 * before.p99)


def measure_reloads(stage: Stage) -> bool:
    database = new_database(stage)
    tally = reload_under_load(database, reloads=100, clients=16)
    stored = database.count("t")
    return judge("100 reloads under load",
                 f"{len(tally.seconds):,} requests, {tally.failed} failed, {stored:,} stored",
                 tally.failed == 0 and stored == len(tally.seconds))


def loop_seconds(daemon: Daemon) -> float:
    """The processor time of its main thread, which no other work on the machine adds to."""
    return int(Path(f"/proc/{daemon.pid}/schedstat").read_text().split()[0]) / 1e9


def measure_directory(stage: Stage) -> bool:
    count, live, query = 100_000, 10_000, "select name, host, db from tenants"
    control = stage.servers["postgres"].database()
    control.execute("create table tenants as select 't' || n as name, 'localhost' as host, "
                    f"'db' || n as db from generate_series(1, {count}) n")
    changes = {"no row": "select", "one row": "update tenants set db = 'x' where name = 't1'",
               "every row": "update tenants set db = db || 'x'"}
    met = True
    with Daemon(f"""
            [pool control]
            url = {control.url}
            [pool t*]
            directory = control
            directory_query = {query}
            directory_refresh = 1h
            url = postgresql://${{row.host}}/${{row.db}}
            """) as daemon:
        # A paused tenant stays live, though it has no database.
        for number in range(1, live + 1):
            daemon.post(f"/v1/pools/t{number}/pause").ok()
        for what, change in changes.items():
            control.execute(change)
            start, loop_start = time.monotonic(), loop_seconds(daemon)
            daemon.post("/v1/pools/t1/refresh").ok()
            look, loop = time.monotonic() - start, loop_seconds(daemon) - loop_start
            start = time.monotonic()
            control.rows(query)
            met &= judge(f"a directory of {count:,} rows, {live:,} live tenants, {what} changed",
                         f"{look * 1000:.0f} ms, {look / (time.monotonic() - start):.1f} times "
                         f"Python's fetch; {loop * 1000:.1f} ms of it on the loop; peak "
                         f"{megabytes(daemon):.1f} MB", loop < 0.05 or what == "every row")
    return met


SCENARIOS = {"sqlite": measure_sqlite, "postgres": measure_postgres, "schemas": measure_schemas,
             "neighbours": measure_neighbours, "reloads": measure_reloads,
             "directory": measure_directory}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench tenants", description=__doc__)
    parser.add_argument("--only", choices=SCENARIOS, action="append")
    names = parser.parse_args(arguments).only or SCENARIOS
    with Stage(scale=2) as stage:
        met = [SCENARIOS[name](stage) for name in names]
    if not all(met):
        raise SystemExit(1)
