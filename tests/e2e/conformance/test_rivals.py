"""Several writers want the same rows at once."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until

from .checks import counts, ids
from .flavours import each_flavour, on

pytestmark = each_flavour

# With this in each of 150 records, a body is too large to share a transaction.
FILLER = "." * 250

TALKATIVE = "[server]\nlog_level = debug"
RERUN = "runs again after a deadlock"

DEADLOCKS = {
    "postgres": lambda db: db.server.log.count("deadlock detected"),
    "mariadb": lambda db: int(db.value(
        "select count from information_schema.innodb_metrics where name = 'lock_deadlocks'")),
    "sqlite": lambda db: 0,
}

WAITERS = {
    "postgres": "select count(*) from pg_stat_activity"
                " where datname = current_database() and wait_event_type = 'Lock'",
    "mariadb": "select (select count from information_schema.innodb_metrics"
               "  where name = 'lock_row_lock_current_waits')"
               " + (select count(*) from information_schema.processlist where state = 'User lock')",
}


def waiters(db, flavour):
    return int(db.value(WAITERS[flavour.name]))


def at_once(count, client):
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(client, range(count)))


@pytest.mark.parametrize("triggers", [False, True])
def test_upserts_of_the_same_keys_in_different_orders(db, start_daemon, flavour, triggers):
    daemon = start_daemon(TALKATIVE, pools={"acme": db.url})
    db.execute("create table t (id int primary key, a int, filler varchar(250))")
    if flavour.name == "postgres":
        db.execute(f"alter database {db.name} set deadlock_timeout = '100ms'")
    if triggers:
        db.execute(flavour.refusing_trigger("picky", "before update", "t", "new.a < 0"))

    def client(number):
        chance = random.Random(number)
        for _ in range(3):
            records = [{"id": key, "a": number, "filler": FILLER}
                       for key in chance.sample(range(150), 150)]
            reply = daemon.write("acme", "t", records, statement_type="upsert")
            assert counts(reply) == (150, 0, 0)

    at_once(6, client)
    assert db.rows("select count(*), count(distinct a) from t") == [(150, 1)]
    # Each of the 18 requests has the table alone once it has lost twice. MariaDB's own count is
    # higher, since the statements that were sent behind a victim's still run, and can lose again.
    assert daemon.log.count(RERUN) <= 2 * 18


@on("postgres")
def test_a_second_deadlock_makes_a_request_wait_for_the_tables_other_writers(db, start_daemon,
                                                                             flavour):
    """Row 2 is a victim until row 1 is committed, and a rival holds up the writer of row 1."""
    daemon = start_daemon(TALKATIVE, pools={"acme": db.url})
    db.execute("create table t (id int primary key)", """
        create function lose() returns trigger language plpgsql as $$ begin
            if new.id = 2 and not exists (select from t where id = 1) then
                raise deadlock_detected;
            end if;
            return new;
        end $$""", "create trigger lose before insert on t for each row execute function lose()")

    def send(key):
        return daemon.write("acme", "t", [{"id": key}], post_sql=None if key > 2 else "select 1")

    with ThreadPoolExecutor() as threads, closing(db.connect()) as rival:
        cursor = rival.cursor()
        cursor.execute("begin")
        cursor.execute("insert into t values (1)")
        first = threads.submit(send, 1)
        wait_until(lambda: waiters(db, flavour), "the first request to wait")
        victim = threads.submit(send, 2)
        wait_until(lambda: daemon.log.count(RERUN) >= 2, "two deadlocks")
        for unrelated in range(3, 23):
            send(unrelated).ok()
        cursor.execute("rollback")
        first.result().ok()
        victim.result().ok()
    assert (daemon.log.count(RERUN), ids(db)) == (2, list(range(1, 23)))


# Through ODBC, MariaDB gets a plain INSERT, whose shared lock on a duplicate deadlocks by itself.
@pytest.mark.engines(*(engine for engine in each_flavour.args if engine != "odbc_mariadb"))
@pytest.mark.parametrize("variety", ["optional field", "deletes", "absent column"])
def test_writers_that_agree_on_an_order_never_deadlock(db, write, flavour, variety):
    db.execute("create table t (id int primary key, a int, b int, filler varchar(250))")
    keys = random.Random(0).sample(range(150), 150)
    before = DEADLOCKS[flavour.name](db)

    def record(chance, key):
        whole = {"op": "upsert", "id": key, "a": 1, "b": 2, "filler": FILLER}
        if variety == "absent column" or variety == "optional field" and chance.random() < 0.5:
            del whole["b"]
        if variety != "optional field" and chance.random() < 0.2:
            whole["op"] = "delete"
        return whole

    def client(number):
        chance = random.Random(number)
        for _ in range(4):
            write("t", [record(chance, key) for key in keys], type_field="op").ok()

    with closing(db.connect()) as reader:
        # When InnoDB purges a deleted row, those who wait for it get gap locks, which can deadlock
        # in any order. A snapshot puts the purge off.
        if flavour.name == "mariadb":
            reader.cursor().execute("start transaction with consistent snapshot")
        at_once(4, client)
    assert DEADLOCKS[flavour.name](db) == before


@on("postgres", "mariadb")
@pytest.mark.parametrize("borrowed", [False, True])
@pytest.mark.parametrize("kinds", ["upsert", "update", "delete", "upsert delete"])
def test_a_waiting_request_holds_no_row_of_a_later_record(db, daemon, write, flavour, kinds,
                                                          borrowed):
    """The records descend, and the rival holds the middle one before it asks for all after it."""
    db.execute("create table t (id int primary key, a int, b int)",
               "insert into t (id) values " + ",".join(f"({key})" for key in range(0, 40, 2)))
    records = [{"op": kinds.split()[key // 2 % len(kinds.split())], "id": key, "a": 1}
               for key in range(39, -1, -1)]
    transaction = daemon.begin(db) if borrowed else None
    before = DEADLOCKS[flavour.name](db)

    with ThreadPoolExecutor() as threads, closing(db.connect()) as rival:
        cursor = rival.cursor()
        cursor.execute("begin")
        cursor.execute("insert into t (id, b) values (21, 9)" if kinds == "upsert"
                       else "update t set b = 9 where id = 20")
        sent = threads.submit(write, "t", records, type_field="op", transaction=transaction)
        wait_until(lambda: waiters(db, flavour), "the request to wait")
        for key in range(18, -1, -2):
            cursor.execute(f"update t set b = 9 where id = {key}")
        cursor.execute("commit")
        sent.result().ok()
    if borrowed:
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
    assert DEADLOCKS[flavour.name](db) == before
    assert db.value("select count(*) from t where a is null") == 0


@on("postgres", "mariadb")
@pytest.mark.parametrize("statement_type", ["upsert", "insert_ignore"])
def test_keys_without_a_unique_index_are_inserted_once(db, daemon, start_daemon, flavour,
                                                       statement_type):
    db.execute("create table t (id int, a int); create index by_id on t (id)")
    other = start_daemon(pools={"acme": db.url})
    options = {"statement_type": statement_type, "keys": "id"}
    transaction = daemon.begin(db)
    daemon.write(db, "t", {"id": 1, "a": 1}, transaction=transaction, **options).ok()

    assert other.write("acme", "t", {"id": 1, "a": 2}, lock_timeout=0, **options).code == "timeout"
    with ThreadPoolExecutor() as threads:
        sent = threads.submit(other.write, "acme", "t", [{"id": 1, "a": 2}, {"id": 2, "a": 2}],
                              **options)
        wait_until(lambda: waiters(db, flavour), "the second request to wait")
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
        sent.result().ok()
    assert ids(db) == [1, 2]

    # Neither a commit nor a rollback leaves the lock behind.
    assert daemon.write(db, "t", [{"id": 3}, {"id": None}], lock_timeout="5s",
                        **options).code == "missing_key"
    other.write("acme", "t", {"id": 3}, lock_timeout="5s", **options).ok()
    assert ids(db) == [1, 2, 3]


@on("postgres")
@pytest.mark.parametrize("borrowed", [False, True])
@pytest.mark.parametrize("kind", ["upsert", "insert_ignore"])
def test_a_rival_takes_one_of_many_keys_that_looked_new(db, daemon, write, flavour, kind, borrowed):
    db.execute("create table t (id int primary key, a int)")
    transaction = daemon.begin(db) if borrowed else None
    skipped = int(kind == "insert_ignore")

    with ThreadPoolExecutor() as threads, closing(db.connect()) as rival:
        cursor = rival.cursor()
        cursor.execute("begin")
        cursor.execute("insert into t values (1700, 0)")
        sent = threads.submit(write, "t", [{"id": key, "a": 1} for key in range(3000)],
                              statement_type=kind, transaction=transaction)
        wait_until(lambda: waiters(db, flavour), "the request to wait")
        cursor.execute("commit")
        assert counts(sent.result()) == (3000 - skipped, skipped, 0)
    if borrowed:
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
    assert db.rows("select count(*), sum(a) from t") == [(3000, 3000 - skipped)]
