"""A client that sends change streams to tables with triggers, unique indexes and cascades."""

import http.client
import itertools
import random
import threading
import time
from collections import Counter
from typing import Any

from harness import Daemon, Database

from .stage import ENGINES

TABLES = ("clocked", "audited", "coded", "parent")
KEYS = 300
NEW_ROWS = 1200  # enough for PostgreSQL to take upserts by COPY

TRIGGERS = {
    "postgres": """
        create function touch() returns trigger language plpgsql
            as $$ begin new.touched := now(); return new; end $$;
        create trigger touch before update on clocked for each row execute function touch();
        create function note() returns trigger language plpgsql
            as $$ begin insert into audit values (new.id); return new; end $$;
        create trigger note after update on audited for each row execute function note()""",
    "mariadb": """
        create trigger touch before update on clocked for each row set new.touched = now();
        create trigger note after update on audited for each row
            insert into audit values (new.id)""",
    "sqlite": """
        create trigger note after update on audited begin insert into audit values (new.id); end""",
}


def create_tables(database: Database) -> None:
    database.execute(
        *(f"create table {table} (id int primary key, touched timestamp null,"
          f" code int{' unique' * (table == 'coded')})" for table in TABLES),
        "create table audit (id int)",
        "create table child (id int primary key,"
        " foreign key (id) references parent (id) on delete cascade)",
        f"insert into parent (id) values {', '.join(f'({key})' for key in range(KEYS))}",
        "insert into child select id from parent", TRIGGERS[database.engine])


class Expected:
    """What one database must hold once every request has been settled."""

    def __init__(self) -> None:
        self.codes: dict[str, dict[int, int | None]] = {table: {} for table in TABLES}
        self.codes["parent"] = dict.fromkeys(range(KEYS))
        self.children = set(range(KEYS))
        self.updates: Counter[int] = Counter()

    def apply(self, table: str, record: dict[str, Any]) -> bool:
        """Whether it counts as written."""
        rows, key = self.codes[table], record["id"]
        was_there = key in rows
        if record["op"] == "u":
            rows[key] = record["code"]
            self.updates[key] += table == "audited" and was_there
            return True
        rows.pop(key, None)
        if table == "parent":
            self.children.discard(key)
        return was_there

    def differences(self, database: Database) -> list[str]:
        same = {table: {key: code for key, code in database.rows(f"select id, code from {table}")}
                == rows for table, rows in self.codes.items()}
        same["child"] = {key for key, in database.rows("select id from child")} == self.children
        audited = Counter(key for key, in database.rows("select id from audit"))
        same["audit"] = audited == self.updates
        return [table for table in same if not same[table]]


class StreamWriter(threading.Thread):
    """Sends each stream with a key, until it succeeds or fails."""

    def __init__(self, seed: int, daemons: list[Daemon], finishing: threading.Event) -> None:
        super().__init__(name="streams", daemon=True)
        self.dice = random.Random(f"{seed} streams")
        self.daemons = daemons
        self.finishing = finishing
        self.expected = {engine: Expected() for engine in ENGINES}
        self.numbers = itertools.count(KEYS)
        self.settled = 0
        self.violations: list[str] = []

    def make_records(self) -> list[dict[str, Any]]:
        if self.dice.random() < 0.05:
            return [{"op": "u", "id": key, "code": key}
                    for key in itertools.islice(self.numbers, NEW_ROWS)]
        return [{"op": self.dice.choice("uuuud"), "id": self.dice.randrange(KEYS),
                 "code": next(self.numbers)} for _ in range(self.dice.choice((10, 150)))]

    def settle(self, engine: str, table: str, records: list[dict[str, Any]]) -> dict[str, Any]:
        commit = self.dice.choice((None, 60))
        while True:
            try:
                answer = dict(random.choice(self.daemons).write(
                    engine, table, records, type_field="op", commit=commit,
                    headers={"Idempotency-Key": f"stream-{self.settled}"}).json)
                if answer["outcome"] in ("success", "failure"):
                    return answer
            except (OSError, http.client.HTTPException):
                pass
            time.sleep(random.uniform(0, 0.03))

    def run(self) -> None:
        while not self.finishing.is_set():
            engine, table = self.dice.choice(ENGINES), self.dice.choice(TABLES)
            records = self.make_records()
            written = sum(self.expected[engine].apply(table, record) for record in records)
            answer = self.settle(engine, table, records)
            if (answer["outcome"], answer["written"]) != ("success", written):
                self.violations.append(f"stream-{self.settled} on {engine}: miscounted: {answer}")
            self.settled += 1

    def check(self, databases: dict[str, Database]) -> list[str]:
        return self.violations + [f"{table} on {engine}: altered: it is not what the streams made"
                                  for engine, database in databases.items()
                                  for table in self.expected[engine].differences(database)]
