"""Change streams, and the tables that applications have for them."""

import random
from dataclasses import dataclass
from functools import cache

from harness import Database

from . import data
from .stage import Stage

COUNT = 100_000

TOUCH = {
    "postgres": """
        create or replace function touch() returns trigger language plpgsql
            as $$ begin new.updated_at := now(); return new; end $$;
        create trigger touch before update on bench for each row execute function touch()""",
    "mariadb": "create trigger touch before update on bench for each row"
               " set new.updated_at = now()",
}
AUDIT = {
    "postgres": """
        create or replace function note() returns trigger language plpgsql
            as $$ begin insert into bench_child values (new.id); return new; end $$;
        create trigger note after update on bench for each row execute function note()""",
    "mariadb": "create trigger note after update on bench for each row"
               " insert into bench_child values (new.id)",
}

# Each kind of table, and how a row's title speaks of it.
TABLES = {"plain": "", "clock": " with an updated_at trigger", "audit": " with an audit trigger",
          "unique": " with a second unique index", "cascade": " with a child that cascades"}


@dataclass
class Changes(data.Input):
    table: str = "plain"
    keys: frozenset[int] = frozenset()

    def prepare(self, database: Database) -> None:
        if self.table == "clock":
            database.execute("alter table bench add updated_at timestamp null",
                             TOUCH[database.engine])
        elif self.table == "audit":
            database.execute("create table bench_child (id bigint)", AUDIT[database.engine])
        elif self.table == "unique":
            database.execute("create unique index by_email on bench (email)")
        elif self.table == "cascade":
            database.execute(
                "create table bench_child (id bigint primary key,"
                " foreign key (id) references bench (id) on delete cascade)",
                f"insert into bench (id) values {','.join(f'({key})' for key in self.keys)}",
                "insert into bench_child select id from bench")


@cache
def write_changes(stage: Stage) -> tuple[data.Input, frozenset[int]]:
    """Upserts, and a fifth deletes, over a quarter as many keys. Also returns those keys."""
    path, count = stage.directory / "changes.ndjson", int(COUNT * stage.scale)
    draw = random.Random(3)
    keys = [data.FIRST_ID + draw.randrange(count // 4) for _ in range(count)]
    table: dict[int, data.Record] = {}
    with path.open("w") as file:
        for row in data.records(keys):
            if draw.random() < 0.2:
                file.write(f'{{"id":{row.id},"op":"d"}}\n')
                table.pop(row.id, None)
            else:
                table[row.id] = row._replace(email=f"{row.id}{row.email}")
                file.write(table[row.id].json(',"op":"u"'))
    return data.Input(path, count, data.totals(table.values())), frozenset(keys)


def changes(stage: Stage, table: str) -> Changes:
    source, keys = write_changes(stage)
    return Changes(source.path, source.count, source.totals, table=table, keys=keys)
