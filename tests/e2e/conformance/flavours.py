"""Which engines the suite runs on, and the little SQL in which they differ.

PENSTOCK_CONFORMANCE=odbc_postgres,virtuoso runs it on other engines of the harness. An engine's
name ends in that of its flavour.
"""

import os
from dataclasses import dataclass

import pytest

ENGINES = os.environ.get("PENSTOCK_CONFORMANCE",
                         "sqlite,postgres,pgbouncer_postgres,mariadb").split(",")


@dataclass
class Flavour:
    name: str
    serial: str
    timestamp: str
    instant: str
    binary: str
    json: str
    trigger_ddl: str
    refusal: str

    def trigger(self, name, when, table, body):
        return self.trigger_ddl.format(name=name, when=when, table=table, body=body)

    def refusing_trigger(self, name, when, table, condition):
        return self.trigger(name, when, table, self.refusal.format(condition=condition))

    def clock_trigger(self, name, when, table, column):
        """Sets the column to the time. SQLite can do that only afterwards, in a table with `id`."""
        if self.name == "sqlite":
            return self.trigger(name, when.replace("before", "after"), table,
                                f"update {table} set {column} = datetime() where id = new.id")
        if self.name == "mariadb":
            return self.trigger(name, when, table, f"set new.{column} = now()")
        return self.trigger(name, when, table, f"new.{column} := now()").replace(
            "coalesce(new, old)", "new")


FLAVOURS = [
    Flavour("sqlite", "integer primary key", "timestamp", "timestamptz", "blob", "json_text",
            "create trigger {name} {when} on {table} begin {body}; end",
            "select raise(abort, 'not that one') where {condition}"),
    Flavour("postgres", "serial primary key", "timestamp", "timestamptz", "bytea", "jsonb",
            "create function {name}() returns trigger language plpgsql"
            " as $$ begin {body}; return coalesce(new, old); end $$;"
            " create trigger {name} {when} on {table} for each row execute function {name}()",
            "if {condition} then raise 'not that one'; end if"),
    Flavour("mariadb", "int auto_increment primary key", "datetime(6)", "timestamp(6) null",
            "blob", "json",
            "create trigger {name} {when} on {table} for each row begin {body}; end",
            "if {condition} then signal sqlstate '45000' set message_text = 'not that one';"
            " end if"),
]


def flavour_of(engine):
    return next(flavour for flavour in FLAVOURS if engine.endswith(flavour.name))


def on(*names):
    """Marks a test to run on the engines of these flavours."""
    return pytest.mark.engines(*(engine for engine in ENGINES if engine.endswith(names)))


each_flavour = on(*(flavour.name for flavour in FLAVOURS))

# For tests whose SQL is plain enough for any database.
portable = pytest.mark.engines(*ENGINES)
