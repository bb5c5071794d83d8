"""The benchmark's table, seeded records for it, and what the table must hold afterwards."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from harness import Database
from harness.parquet import run_writers

FIRST_ID = 1_000_000
MIDYEAR = "2026-07-01"
WORDS = "amber basalt cedar delta ember fjord garnet harbor indigo juniper kelp larch".split()

TOTALS_SQL = f"""
    select count(*), sum(id), sum(length(name) + length(email) + length(note)),
           sum(qty * (id % 97)), sum(cast(round(price * 100) as integer)),
           sum(case when active then id % 89 else 0 end),
           sum(case when created >= '{MIDYEAR}' then id % 83 else 0 end)
    from bench"""

DROP_SQL = "drop table if exists bench_child; drop table if exists bench"

NESTED_COLUMNS = {"name": "user_name", "email": "user_email", "qty": "order_qty",
                  "price": "order_price", "active": "order_state_active",
                  "created": "order_state_created"}

Totals = tuple[int, ...]


def table_sql(engine: str) -> str:
    key = "integer" if engine == "sqlite" else "bigint"  # both have 64 bits
    moment = "datetime" if engine == "mariadb" else "timestamp"
    return f"""
        {DROP_SQL};
        create table bench (id {key} primary key, name varchar(40), email varchar(80), qty int,
                            price decimal(12,2), active boolean, created {moment}, note text)"""


class Record(NamedTuple):
    id: int
    name: str
    email: str
    qty: int
    cents: int
    active: bool
    created: str
    note: str

    def json(self, extra: str = "") -> str:
        return (f'{{"id":{self.id},"name":"{self.name}","email":"{self.email}","qty":{self.qty},'
                f'"price":{self.cents / 100:.2f},"active":{"true" if self.active else "false"},'
                f'"created":"{self.created}","note":"{self.note}"{extra}}}\n')

    def nested_json(self) -> str:
        """The same values in three objects, for a table with the columns of NESTED_COLUMNS."""
        return (f'{{"id":{self.id},"user":{{"name":"{self.name}","email":"{self.email}"}},'
                f'"order":{{"qty":{self.qty},"price":{self.cents / 100:.2f},"state":'
                f'{{"active":{"true" if self.active else "false"},"created":"{self.created}"}}}},'
                f'"note":"{self.note}"}}\n')

    def csv(self) -> str:
        return (f"{self.id},{self.name},{self.email},{self.qty},{self.cents / 100:.2f},"
                f"{self.active:d},{self.created},{self.note}\n")

    def terms(self) -> Totals:
        """What it adds to each column of TOTALS_SQL."""
        return (1, self.id, len(self.name) + len(self.email) + len(self.note),
                self.qty * (self.id % 97), self.cents, self.active * (self.id % 89),
                (self.created >= MIDYEAR) * (self.id % 83))


def records(ids: Iterable[int]) -> Iterator[Record]:
    draw = random.Random(1)
    notes = [" ".join(draw.choices(WORDS, k=4)) for _ in range(1009)]
    moments = [f"2026-{draw.randint(1, 12):02}-{draw.randint(1, 28):02} {draw.randrange(24):02}:"
               f"{draw.randrange(60):02}:{draw.randrange(60):02}" for _ in range(10007)]
    for key in ids:
        n = draw.getrandbits(48)
        word = WORDS[n % len(WORDS)]
        yield Record(key, f"{word} {n % 9973}", f"{word}{n % 99991}@example.com", n % 997,
                     n % 999983, n % 7 < 4, moments[n % len(moments)], notes[n % len(notes)])


def totals(rows: Iterable[Record]) -> Totals:
    return tuple(map(sum, zip(*map(Record.terms, rows))))


@dataclass
class Input:
    path: Path
    count: int
    totals: Totals
    renamed: dict[str, str] = field(default_factory=dict)  # the columns that it calls otherwise

    def prepare(self, database: Database) -> None:
        """Makes the empty table into the one that this input is for."""


def write_inserts(path: Path, count: int, bad_share: float = 0) -> Input:
    """A bad record repeats the first key, so only the database can tell. Also writes a CSV twin."""
    draw = random.Random(2)
    rows = list(records(FIRST_ID if draw.random() < bad_share else FIRST_ID + i
                        for i in range(count)))
    path.write_text("".join(map(Record.json, rows)))
    path.with_suffix(".csv").write_text("".join(map(Record.csv, rows)))
    return Input(path, count, totals(rows[:1] + [row for row in rows[1:] if row.id != FIRST_ID]))


def write_nested(path: Path, count: int) -> Input:
    """The rows of write_inserts."""
    rows = list(records(range(FIRST_ID, FIRST_ID + count)))
    path.write_text("".join(map(Record.nested_json, rows)))
    return Input(path, count, totals(rows), NESTED_COLUMNS)


def write_twins(inserts: Input) -> dict[str, Input]:
    """The same rows as "csv", with a header, and as "parquet", by pyarrow with its defaults."""
    twins = {name: replace(inserts, path=inserts.path.with_name(f"twin.{name}"))
             for name in ("csv", "parquet")}
    header = "id,name,email,qty,price,active,created,note\n"
    twins["csv"].path.write_text(header + inserts.path.with_suffix(".csv").read_text())
    run_writers("""
        from pyarrow.csv import ConvertOptions, read_csv
        types = {"qty": pa.int32(), "price": pa.decimal128(12, 2), "active": pa.bool_()}
        table = read_csv("twin.csv", convert_options=ConvertOptions(column_types=types))
        pq.write_table(table, "twin.parquet")
        """, inserts.path.parent)
    return twins


# What each small request sends, under an id of its own.
SMALL_RECORD = next(records([0]))
AFTER_ID = SMALL_RECORD.json().removeprefix('{"id":0')
SMALL_VALUES = (f"'{SMALL_RECORD.name}', '{SMALL_RECORD.email}', {SMALL_RECORD.qty},"
                f" {SMALL_RECORD.cents / 100:.2f}, {SMALL_RECORD.active},"
                f" '{SMALL_RECORD.created}', '{SMALL_RECORD.note}'")


def totals_of_ids(count: int) -> Totals:
    """The leading totals of small records with the ids 1 to `count`."""
    return count, count * (count + 1) // 2, count * SMALL_RECORD.terms()[2]
