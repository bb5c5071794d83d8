"""penstock copy beside `pg_dump | psql`, and then through MariaDB and SQLite and back."""

import argparse
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from harness import Database, Servers, start_penstock
from harness.engines import Postgres
from harness.shop import create_shop, fill_shop, shop_digest

from .stage import output_of


def copy(source: Database, target: Database) -> float:
    """Returns the peak memory, in megabytes, of the command, whose process runs both services."""
    kilobytes = 0
    with start_penstock("copy", source.url, target.url, stdout=subprocess.DEVNULL,
                        stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            kilobytes = max([kilobytes, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
        if process.returncode != 0:
            raise RuntimeError(process.communicate()[1].decode())
    return kilobytes * 1024 / 1e6


def dump_and_restore(source: Database, target: Database) -> None:
    """Without foreign keys, which copy does not make either."""
    output_of("bash", "-o", "pipefail", "-c",
              '"$0" "$1" | "$2" --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$3"',
              Postgres.program("pg_dump"), source.url, Postgres.program("psql"), target.url)


def check_equal(source: Database, target: Database) -> None:
    if shop_digest(target) != shop_digest(source):
        raise RuntimeError("the copy's rows differ from the source's")


def seconds_of(contender: Callable[[Database, Database], object], source: Database) -> float:
    target = source.server.database()
    source.execute("checkpoint")
    start = time.monotonic()
    contender(source, target)
    seconds = time.monotonic() - start
    check_equal(source, target)
    target.drop()
    return seconds


def race(source: Database, pairs: int) -> None:
    contenders: list[Callable[[Database, Database], object]] = [copy, dump_and_restore]
    ratios = []
    for _ in range(pairs):
        seconds = {contender: seconds_of(contender, source) for contender in contenders}
        print(f"copy {seconds[copy]:.2f} s, pg_dump | psql {seconds[dump_and_restore]:.2f} s")
        ratios.append(seconds[dump_and_restore] / seconds[copy])
        contenders.reverse()
    print(f"PostgreSQL to PostgreSQL: {statistics.median(ratios):.2f} of the speed of "
          f"pg_dump | psql (median of {pairs}; {min(ratios):.2f} to {max(ratios):.2f})")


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
        source.execute("alter table orders drop constraint orders_customer_id_fkey",
                       "alter table order_lines drop constraint order_lines_order_id_fkey")
        fill_shop(source, options.orders)
        source.execute("vacuum")
        race(source, options.pairs)
        if not options.no_round_trip:
            round_trip(servers, source)
