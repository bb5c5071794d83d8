"""penstock copy beside pg_dump, pgcopydb and pgloader, with indexes and keys on both sides."""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from harness import Database, Servers, run_penstock, start_penstock
from harness.database import Server
from harness.engines import Postgres
from harness.shop import SHOP_TABLES, create_shop, fill_shop, shop_digest

from .stage import output_of

Contender = Callable[[Database, Database], object]
JOBS = "4"  # what pgcopydb and pgloader take by themselves
INDEXES = ("create index orders_customer on orders (customer_id)",
           "create index orders_placed on orders (placed)",
           "create unique index customers_name on customers (name)")


def copy(source: Database, target: Database, *flags: str) -> float:
    """Returns the peak memory, in megabytes, of the command, whose process runs both services."""
    kilobytes = 0
    with start_penstock("copy", source.url, target.url, *flags, stdout=subprocess.DEVNULL,
                        stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            kilobytes = max([kilobytes, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
        if process.returncode != 0:
            raise RuntimeError(process.communicate()[1].decode())
    return kilobytes * 1024 / 1e6


def copy_with_jobs(source: Database, target: Database) -> None:
    copy(source, target, "--jobs", JOBS)


def dump_and_restore(source: Database, target: Database) -> None:
    output_of("bash", "-o", "pipefail", "-c",
              '"$0" "$1" | "$2" --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$3"',
              Postgres.program("pg_dump"), source.url, Postgres.program("psql"), target.url)


def pgcopydb(source: Database, target: Database) -> None:
    with tempfile.TemporaryDirectory() as directory:
        output_of("pgcopydb", "clone", "--dir", f"{directory}/work", "--source", source.url,
                  "--target", target.url)


def pgloader(source: Database, target: Database) -> None:
    with tempfile.TemporaryDirectory() as directory:
        output_of("pgloader", "--root-dir", directory, source.url.replace("mariadb:", "mysql:"),
                  target.url)
    # It makes a schema that is named after the source.
    target.execute(f"drop schema public; alter schema {source.name} rename to public")


def check_equal(source: Database, target: Database) -> None:
    if shop_digest(target) != shop_digest(source):
        raise RuntimeError("the copy's rows differ from the source's")


def check_whole(source: Database, target: Database) -> None:
    if source.engine == target.engine:
        check_equal(source, target)
    if any(target.count(table) != source.count(table) for table in SHOP_TABLES):
        raise RuntimeError("the copy lacks rows")
    keys = target.value("select count(*) from pg_constraint where contype = 'f'")
    indexes = target.value("select count(*) from pg_indexes where schemaname = 'public'")
    if (keys, indexes) != (2, len(SHOP_TABLES) + len(INDEXES)):
        raise RuntimeError(f"the copy has {keys} foreign keys and {indexes} indexes")


def seconds_of(contender: Contender, source: Database, postgres: Server) -> float:
    target = postgres.database()
    target.execute("checkpoint")
    start = time.monotonic()
    contender(source, target)
    seconds = time.monotonic() - start
    check_whole(source, target)
    target.drop()
    return seconds


def race(source: Database, postgres: Server, ours: Contender, peer: Contender, pairs: int) -> str:
    """Returns our speed as a multiple of the peer's."""
    contenders = [ours, peer]
    ratios = []
    for _ in range(pairs):
        seconds = {contender: seconds_of(contender, source, postgres) for contender in contenders}
        print(f"  ours {seconds[ours]:.2f} s, theirs {seconds[peer]:.2f} s")
        ratios.append(seconds[peer] / seconds[ours])
        contenders.reverse()
    return (f"{statistics.median(ratios):.2f} (median of {pairs}; "
            f"{min(ratios):.2f} to {max(ratios):.2f})")


def in_mariadb(servers: Servers, source: Database) -> Database:
    """pgloader cannot read the collation that copy would choose."""
    target = servers["mariadb"].database()
    statements = run_penstock("copy", source.url, target.url, "--dry-run").stdout
    target.execute(statements.replace("utf8mb4_nopad_bin", "utf8mb4_general_ci"))
    copy(source, target)
    return target


def mirror(source: Database) -> None:
    target = source.server.database()
    copy(source, target)
    target.execute("update orders set note = 'old' where id % 100 = 0")
    start = time.monotonic()
    megabytes = copy(source, target, "--existing", "mirror")
    print(f"mirror with 1% of the orders changed: {time.monotonic() - start:.1f} s, "
          f"{megabytes:.0f} MB")
    check_equal(source, target)
    target.drop()


def round_trip(servers: Servers, first: Database) -> None:
    stops = [first, *(servers[engine].database() for engine in ("mariadb", "sqlite", "postgres"))]
    create_shop(stops[-1])
    for source, target in zip(stops, stops[1:]):
        start = time.monotonic()
        megabytes = copy(source, target)
        print(f"{source.engine} to {target.engine}: {time.monotonic() - start:.1f} s, "
              f"{megabytes:.0f} MB")
    check_equal(first, stops[-1])
    print("every value came back equal")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench copy", description=__doc__)
    parser.add_argument("--orders", type=int, default=1_000_000,
                        help="rows of the largest table (default: %(default)s)")
    parser.add_argument("--pairs", type=int, default=5, help="runs of each (default: %(default)s)")
    parser.add_argument("--no-round-trip", action="store_true")
    options = parser.parse_args(arguments)
    if options.orders < 20 or options.pairs < 1:
        parser.error("--orders must be at least 20, and --pairs at least 1")

    with closing(Servers(durable=True)) as servers:
        source = servers["postgres"].database()
        create_shop(source)
        fill_shop(source, options.orders)
        source.execute(*INDEXES, "vacuum")
        mariadb = in_mariadb(servers, source)
        rows: list[tuple[str, Database, Contender, Contender]] = [
            ("PostgreSQL, beside pg_dump | psql (goal 1.2)", source, copy, dump_and_restore),
            ("PostgreSQL, beside pgcopydb (goal 1)", source, copy_with_jobs, pgcopydb),
            ("MariaDB, beside pgloader (goal 2)", mariadb, copy_with_jobs, pgloader)]
        for title, origin, ours, peer in rows:
            print(f"From {title}: {race(origin, source.server, ours, peer, options.pairs)}")
        mirror(source)
        if not options.no_round_trip:
            round_trip(servers, source)
