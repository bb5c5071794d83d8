"""Databases as Penstock left them when its ledger was of format 1, and the requests that it had.

Each ENGINE.json has that program's own ledger table, the rows of every table, and its replies.
To make them again, with the program of commit 7eb155b:

    PENSTOCK=/path/to/it PYTHONPATH=tests python3 tests/e2e/ledger_format_1/make.py
"""

import json
from contextlib import closing
from pathlib import Path

ENGINES = ("sqlite", "postgres", "mariadb", "odbc_sqlite", "odbc_postgres", "odbc_mariadb")
TABLES = ("create table t (n int, seen date)", "create table u (n int primary key)",
          "create table v (n int primary key check (n > 0))")

# By key: the route, the body and the options.
REQUESTS = {
    "plain": ("/v1/records", '{"n":1}\n', {"table": "t"}),
    "lists": ("/v1/records", '{"n":2,"colour":"red"}\n{"n":-1}\n{"n":"é"}\n{"n":3}\n',
              {"table": "v", "max_errors": 2, "returning": "n"}),
    "epoch": ("/v1/records", '{"n":4,"seen":86400000}\n', {"table": "t"}),
    "strict": ("/v1/records", '{"n":5}\n', {"table": "t", "unmatched_fields": "fail"}),
    "spelt out": ("/v1/records", "n\n6\n", {"table": "t", "format": "csv", "epoch_unit": "ms",
                                            "unmatched_fields": "ignore", "commit": "end"}),
    "statement": ("/v1/sql", "insert into t (n) values (?)", {"sql.args.1.value": 7}),
    # Stopped by a row in the way of its fifth record, which was then deleted.
    "half": ("/v1/records", '{"n":1}\n{"n":2}\n{"n":3}\n{"n":4}\n{"n":5}\n{"n":6}\n',
             {"table": "u", "commit": 2, "returning": "n"}),
}

# Which stands at 5.
WATERMARK = {"watermark": "stream", "watermark_owner": "reader"}


def send(client, database, key, **more):
    route, body, options = REQUESTS[key]
    return client.post(route, body, database=database, headers={"Idempotency-Key": key},
                       **{**options, **more})


def path(engine):
    return Path(__file__).with_name(f"{engine}.json")


def restore(db):
    """Returns the replies, by key."""
    dump = json.loads(path(db.engine).read_text())
    db.execute(*TABLES, *dump["ledger_ddl"])
    with closing(db.connect()) as connection:
        marker = "?" if db.engine.endswith("sqlite") else "%s"
        for table, rows in dump["rows"].items():
            for row in rows:
                values = ", ".join([marker] * len(row))
                connection.cursor().execute(f"insert into {table} values ({values})", row)
    return dump["replies"]
