"""Under reloads, directory changes, dead connections and hang-ups, tenants stay apart.

All tenants use the same ids and idempotency keys, over fewer connections than there are tenants.
Each has two places, between which the directory moves it: two databases, schemas, roles, values of
a setting or values of a column. PENSTOCK_SEED picks another run.
"""

import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import parse_qs

import pytest

from harness import wait_until
from harness.client import ndjson

SEED = int(os.environ.get("PENSTOCK_SEED", "1"))
NAMES = [f"t_{n}" for n in range(5)]
PLACES = {f"place_{n}{side}": name for n, name in enumerate(NAMES) for side in "ab"}
IDS = range(12)
STEPS_BETWEEN_FAULTS = 12

WAYS = [("postgres", way) for way in ("database", "schema", "role", "setting", "column")] + [
    ("mariadb", way) for way in ("database", "schema", "column")]


def tables(prefix="", place=""):
    """`log` only grows. In `items`, a tenant never touches the id that is its own number."""
    key = "place, id" if place else "id"
    return (f"create table {prefix}log ({place} owner varchar(9), n int);"
            f"create table {prefix}items ({place} id int, owner varchar(9), n int,"
            f" primary key ({key}))")


class Layout:
    """One way to keep tenants: the pattern's settings, and how to look into a place."""

    def __init__(self, engine, way, new_db, cleanup, start_proxy):
        self.way, self.db = way, new_db(engine)
        self.proxy = start_proxy(self.db)
        self.url = self.proxy.url(self.db)
        self.has_own_tables = way in ("database", "schema")
        self.databases = {}
        if way == "database" or (engine, way) == ("mariadb", "schema"):
            for place in PLACES:
                self.databases[place] = new_db(engine, place)
                self.databases[place].execute(tables())
        elif way == "schema":
            self.db.execute(*(f"create schema {place};" + tables(f"{place}.") for place in PLACES))
        elif way == "column":
            self.db.execute(tables(place="place varchar(9),"))
        else:
            self.secure_rows(cleanup)
        if way == "database":
            self.url = self.db.server.url("${row.place}", self.proxy.port)
        for place, name in PLACES.items():
            db, table, _ = self.locate(place, "items")
            column, value = ("", "") if self.has_own_tables else (", place", f", '{place}'")
            db.execute(f"insert into {table} (id, owner{column})"
                       f" values ({NAMES.index(name)}, '{name}'{value})")

    def secure_rows(self, cleanup):
        roles = ", ".join(PLACES)
        own = "current_user" if self.way == "role" else "current_setting('app.place')"
        self.db.execute(*(f"create role {place}" for place in PLACES),
                        f"create role app login noinherit password 'pw' in role {roles}")
        cleanup.callback(self.db.execute, f"drop owned by app, {roles}; drop role app, {roles}")
        self.db.execute("alter default privileges grant all on tables to public",
                        tables(place=f"place text default {own},"),
                        *(f"alter table {table} enable row level security;"
                          f"create policy own on {table} using (place = {own})"
                          for table in ("log", "items")))

    def settings(self):
        return f'url = "{self.url}"\n' + {
            "database": "",
            "schema": "tenant_schema = ${row.place}",
            "role": "user = app\npassword = pw\ntenant_role = ${row.place}",
            "setting": "user = app\npassword = pw\ntenant_setting = app.place=${row.place}",
            "column": "tenant_column = place=${row.place}",
        }[self.way]

    def locate(self, place, table):
        if self.databases:
            return self.databases[place], table, ""
        if self.has_own_tables:
            return self.db, f"{place}.{table}", ""
        return self.db, table, f"where place = '{place}'"

    def rows(self, place, table, columns):
        db, name, condition = self.locate(place, table)
        return db.rows(f"select {columns} from {name} {condition}")

    def key_owners(self, place):
        """Only where a place has a ledger of its own, and has come to need it."""
        db = self.locate(place, "")[0]
        has_ledger = self.has_own_tables and db.value(
            "select count(*) from information_schema.tables where table_name = 'penstock_ledger'"
            f" and '{place}' in (table_schema, table_catalog)")
        remarks = self.rows(place, "penstock_ledger", "remarks") if has_ledger else []
        return {name for (text,) in remarks for name in parse_qs(text).get("tenant", [])}


class Findings:
    def __init__(self):
        self.violations = []
        self.acknowledged = []
        self.steps = []
        self.numbers = itertools.count()

    def add(self, kind, *details):
        self.violations.append((kind, *details))


class Client:
    """Sends for one tenant, on one thread."""

    def __init__(self, daemon, layout, findings, name, lane):
        self.daemon, self.findings, self.name = daemon, findings, name
        self.random = random.Random(f"{SEED} {name} {lane}")
        self.keys = (f"{lane}-{n}" for n in itertools.count())
        self.ids = [n for n in IDS if n != NAMES.index(name)]
        self.actions = [self.insert, self.insert_with_key, self.upsert, self.update, self.delete,
                        self.transact, self.hang_up, self.route]
        if layout.way != "column":
            self.actions += [self.query, self.change_session]

    def records(self, count, name=None):
        return [{"owner": name or self.name, "n": next(self.findings.numbers)}
                for _ in range(count)]

    def check(self, reply, name=None, records=()):
        """`reply` is JSON. Returns whether it is a success."""
        name = name or self.name
        if reply["outcome"] == "failure" and reply["error"]["code"] not in (
                "unknown_database", "unknown_transaction"):
            self.findings.add("key" if reply["error"]["code"] == "key_reused" else "failure", reply)
        for row in reply.get("returned", []):
            if row["owner"] != name:
                self.findings.add("returned", name, row)
        if reply["outcome"] == "success":
            self.findings.acknowledged += [(name, record["n"]) for record in records]
        return reply["outcome"] == "success"

    def insert(self):
        records = self.records(self.random.choice([1, 1, 20]))
        returning = self.random.choice([None, "owner"])
        reply = self.daemon.write(self.name, "log", records, returning=returning)
        return self.check(reply.json, records=records)

    def insert_with_key(self):
        records, key = self.records(2), {"Idempotency-Key": next(self.keys)}
        # Even the first reply may be a replay, if the daemon lost the answer to its own commit.
        for _ in range(2):
            reply = self.daemon.write(self.name, "log", records, headers=key, returning="owner,n")
            if reply.status == 200 and reply["returned"] != records:
                self.findings.add("key", self.name, reply)
            succeeded = self.check(reply.json, records=records)
        return succeeded

    def change(self, kind, ids=None, **fields):
        ids = ids or sorted(self.random.sample(self.ids, self.random.choice([1, 8])))
        returning = "owner" if len(ids) > 8 else self.random.choice([None, "owner"])
        return self.check(self.daemon.write(
            self.name, "items", [{"id": n, "n": 1, **fields} for n in ids], statement_type=kind,
            keys="id", returning=returning).json)

    def upsert(self):
        return self.change("upsert", owner=self.name)

    def update(self):
        return self.change("update")

    def delete(self):
        return self.change("delete")

    def transact(self):
        begun = self.daemon.post("/v1/transactions", database=self.name).json
        if not self.check(begun):
            return False
        records, path = self.records(2), f"/v1/transactions/{begun['transaction']}"
        reply = self.daemon.write(None, "log", records, transaction=begun["transaction"],
                                  returning="owner")
        if self.check(reply.json) and self.random.random() < 0.5:
            return self.check(self.daemon.post(f"{path}/commit").json, records=records)
        return self.check(self.daemon.post(f"{path}/rollback").json)

    def hang_up(self):
        body = ndjson(self.records(self.random.choice([1, 300])))
        with closing(self.daemon.connect()) as connection:
            connection.request("POST", f"/v1/records?database.name={self.name}&table=log",
                               body[:self.random.choice([len(body), len(body) // 2])],
                               {"Content-Length": str(len(body))})
            self.daemon.get("/healthz")
        return True

    def route(self):
        names = self.random.choices(NAMES, k=8)
        records = [{**self.records(1, name)[0], "to": name} for name in names]
        reply = self.daemon.write(None, "log", records, database_field="to", returning="owner")
        for name, part in reply.json.get("databases", {}).items():
            self.check(part, name, [record for record in records if record["to"] == name])
        return reply.status == 200

    def query(self):
        reply = self.daemon.post("/v1/query", "select distinct owner from items",
                                 database=self.name, format="csv")
        if reply.status == 200 and reply.text.split() != ["owner", self.name]:
            self.findings.add("returned", self.name, reply.text)
        return reply.status == 200 or self.check(reply.json)

    def change_session(self):
        """If this outlasted the request, the next tenant's rows would be lost in it."""
        statement = "create temporary table log (owner varchar(9), n int)"
        return self.check(self.daemon.sql(self.name, statement).json)

    def work(self, is_over):
        while not is_over.is_set():
            action = self.random.choice(self.actions)
            self.findings.steps.append((action.__name__, action()))


class Fleet:
    def __init__(self, layout, control, start_daemon, more=""):
        self.layout, self.control, self.more = layout, control, more
        self.random = random.Random(SEED)
        self.findings = Findings()
        control.execute("create table tenants (name text, place text, paused int, listed int)",
                        *(f"insert into tenants values ('{name}', '{place}', 0, 1)"
                          for place, name in PLACES.items() if place.endswith("a")))
        self.daemon = start_daemon(self.config())
        # The owner of the tables makes the ledger that roles share.
        if not layout.has_own_tables:
            self.daemon.sql("owner", "select 1", headers={"Idempotency-Key": "first"}).ok()

    def config(self):
        return f"""
            [server]
            max_connections = 7
            [pool control]
            url = "{self.control.url}"
            max_total = 1
            [pool owner]
            url = "{self.layout.db.url}"
            max_idle = 0
            [pool t_*]
            directory = control
            directory_query = select name, place, paused from tenants where listed
            directory_refresh = 20ms
            max_wait = 300ms
            max_shared = 3
            max_total = {self.random.choice([1, 2])}
            connect_timeout = {self.random.choice([10, 11])}s
            merge_commits = {self.random.choice(["true", "false"])}
            {self.layout.settings()}
            {self.more}
            """

    def set_row(self, assignment, name=None):
        self.control.execute(f"update tenants set {assignment}"
                             + (f" where name = '{name}'" if name else ""))

    def reload(self):
        self.daemon.configure(self.config())
        self.daemon.post("/v1/reload").ok()

    def move(self):
        place = self.random.choice(list(PLACES))
        self.set_row(f"place = '{place}'", PLACES[place])

    def pause(self):
        self.set_row("paused = 1", self.random.choice(NAMES))

    def remove(self):
        self.set_row("listed = 0", self.random.choice(NAMES))

    def cut_all(self):
        self.layout.proxy.cut()

    def cut_a_commit(self):
        self.layout.proxy.cut_at(b"commit", self.random.choice(["before", "after"]))

    def client(self, name, lane):
        return Client(self.daemon, self.layout, self.findings, name, lane)

    def run(self, rounds):
        faults = [self.reload, self.move, self.move, self.pause, self.remove, self.cut_all,
                  self.cut_a_commit] * rounds
        self.random.shuffle(faults)
        is_over, steps = threading.Event(), self.findings.steps
        with ThreadPoolExecutor(2 * len(NAMES)) as threads:
            workers = [threads.submit(self.client(name, lane).work, is_over)
                       for name in NAMES for lane in range(2)]
            try:
                for fault in faults:
                    fault()
                    goal = len(steps) + STEPS_BETWEEN_FAULTS
                    wait_until(lambda goal=goal: len(steps) >= goal, "the clients to go on")
                    self.set_row("paused = 0, listed = 1")
            finally:
                is_over.set()
                for worker in workers:
                    worker.result()

    def sweep(self):
        """Whatever the run did, each tenant now reaches for the others' ids, and does each step."""
        for name in NAMES:
            client = self.client(name, "last")
            for action in [lambda c=client: c.change("delete", c.ids), *client.actions]:
                wait_until(lambda act=action: act() or self.findings.violations, "a success")

    def inspect(self):
        found = set()
        for place, name in PLACES.items():
            log = self.layout.rows(place, "log", "owner, n")
            items = self.layout.rows(place, "items", "owner, id, n")
            found.update(row for row in log if row[0] == name)
            for row in log + items:
                if row[0] != name:
                    self.findings.add("row", place, row)
            if (name, NAMES.index(name), None) not in items:
                self.findings.add("row", place, "its own item was changed or deleted")
            if len(log) != len(set(log)):
                self.findings.add("doubled", place)
            if self.layout.key_owners(place) - {name}:
                self.findings.add("key", place)
        for record in set(self.findings.acknowledged) - found:
            self.findings.add("lost", record)
        return self.findings


@pytest.fixture(params=WAYS, ids="-".join)
def make_fleet(request, new_db, cleanup, start_proxy, start_daemon):
    layout = Layout(*request.param, new_db, cleanup, start_proxy)
    return lambda more="": Fleet(layout, new_db("sqlite"), start_daemon, more)


@pytest.mark.threads
def test_nothing_ends_up_with_another_tenant(make_fleet):
    fleet = make_fleet()
    fleet.run(rounds=4)
    fleet.sweep()
    findings = fleet.inspect()
    assert findings.violations[:5] == []
    assert {name for name, _ in findings.acknowledged} == set(NAMES)


def test_it_would_be_noticed(make_fleet):
    """The daemon is told to take one tenant for another."""
    fleet = make_fleet("[lookup]\nt_1 = t_0")
    fleet.sweep()
    assert {kind for kind, *_ in fleet.inspect().violations} >= {"row", "key", "returned", "lost"}
