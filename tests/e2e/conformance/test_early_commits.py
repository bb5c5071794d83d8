"""Writes that a rollback does not undo: none is repeated, and none is answered with `retry`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest

from harness import wait_until

from .checks import counts, failure, ids
from .flavours import each_flavour, on

pytestmark = each_flavour

KEY = {"Idempotency-Key": "k"}
STREAM = {"type_field": "op", "type_map": "i:insert,q:sql", "sql_field": "q"}


@pytest.fixture(autouse=True)
def tables(db):
    """`t` has no key, so that a row written twice would show."""
    db.execute("create table t (id int check (id > 0))", "create table busy (id int primary key)",
               "insert into busy values (1), (2)")


@pytest.fixture
def sql(db, daemon):
    return partial(daemon.sql, db)


@contextmanager
def holding(db, *statements):
    with closing(db.connect()) as rival:
        for statement in ("begin", *statements):
            rival.cursor().execute(statement)
        yield rival


def test_a_script_that_commits_runs_once_under_a_key(db, sql):
    script = "insert into t values (1); commit; insert into t values (2)"
    assert "replayed" not in sql(script, headers=KEY).ok().json
    assert sql(script, headers=KEY).ok()["replayed"] and ids(db) == [1, 2]


@on("mariadb")
def test_the_ledger_knows_of_ddl_that_committed(db, write):
    records = [{"op": "i", "id": 1}, {"op": "q", "q": "create table other (id int)"},
               {"op": "q", "q": "insert into later values (1)"}]
    assert write("t", records, headers=KEY, **STREAM)["committed"] == 2
    db.execute("create table later (id int)")
    assert counts(write("t", records, headers=KEY, **STREAM)) == (3, 0, 0) and ids(db) == [1]


@on("postgres", "mariadb")
def test_a_lost_commit_of_a_script(db, start_daemon, start_proxy):
    proxy = start_proxy(db)
    send = partial(start_daemon(pools={"a": proxy.url(db)}).sql, "a")
    send("delete from t", headers={"Idempotency-Key": "first"}).ok()

    cut = proxy.cut_at(b"commit", "after")
    send("begin; insert into t values (1); commit", headers=KEY).ok()
    assert cut.is_set() and ids(db) == [1]

    proxy.cut_at(b"(3)")
    reply = send("insert into t values (2); commit; insert into t values (3)",
                 headers={"Idempotency-Key": "other"})
    assert (reply["outcome"], ids(db)) == ("unknown", [1, 2])


@on("mariadb")
@pytest.mark.parametrize("rest", ("alter table busy add x int", "begin; delete from busy"))
def test_half_a_script_is_not_to_be_sent_again(db, sql, rest):
    with holding(db, "delete from busy"):
        reply = sql(f"insert into t values (1); {rest}", lock_timeout=0)
        assert (reply["outcome"], ids(db)) == ("unknown", [1])
        assert sql("alter table busy add x int", lock_timeout=0)["outcome"] == "retry"


def test_half_a_script_is_not_held_for_sending_again(db, sql):
    reply = sql("insert into t values (1); commit; insert into t values (0)",
                rollback_on_failure=True)
    assert (failure(reply), ids(db)) == ("constraint", [1])


@on("mariadb")
def test_half_a_record_is_no_reject(db, write):
    records = [{"op": "q", "q": "insert into t values (1); create table busy (id int)"}]
    reply = write("t", records, multiple_statements=True, max_errors=1, **STREAM)
    assert (failure(reply), reply["error"]["record"], reply["rejected"]) == ("sql_error", 1, 0)


@on("mariadb")
def test_ddl_that_is_a_deadlocks_victim_has_committed_first(db, write):
    records = [{"op": "i", "id": 1},
               {"op": "q", "q": "create table other as select * from busy lock in share mode"}]
    heavier = "insert into busy values " + ",".join(f"({n})" for n in range(10, 200))
    with ThreadPoolExecutor() as threads:
        with holding(db, heavier, "delete from busy where id = 2") as rival:
            sent = threads.submit(write, "t", records, **STREAM)
            waits = "show global status like 'innodb_row_lock_current_waits'"
            wait_until(lambda: int(db.rows(waits)[0][1]))
            rival.cursor().execute("delete from busy where id = 1")
        assert counts(sent.result()) == (2, 0, 0) and ids(db) == [1]


@on("mariadb")
def test_pre_sql_that_has_committed_is_not_to_be_sent_again(db, write):
    with holding(db, "insert into busy values (3)"):
        reply = write("busy", {"id": 3}, lock_timeout=0,
                      pre_sql="insert into t values (1); create table other (id int)")
    assert (reply["outcome"], reply["committed"], ids(db)) == ("partial", 0, [1])


@on("mariadb")
def test_ddl_that_fails_has_committed_a_borrowed_transaction(db, daemon, sql):
    held = daemon.post("/v1/transactions", database=db).ok()["transaction"]
    sql("insert into t values (1)", transaction=held).ok()
    with holding(db, "delete from busy"):
        reply = sql("alter table busy add x int", transaction=held, lock_timeout=0)
    assert (reply["outcome"], reply["transaction_ended"], ids(db)) == ("unknown", True, [1])


def test_no_commit_is_made_for_no_records(db, write):
    options = {"on_error": "commit", "pre_sql": "delete from busy", "headers": KEY}
    assert failure(write("t", {"id": 0}, **options)) == "constraint"
    assert ids(db, "busy") == [1, 2]
    assert counts(write("t", {"id": 1}, **options)) == (1, 0, 0)


def test_autocommit_leaves_nothing_in_doubt(db, sql):
    for script, post_sql in (("begin; insert into t values (1)", None),
                             ("insert into t values (2)", "delete from nowhere")):
        assert failure(sql(script, autocommit=True, post_sql=post_sql)) == "bad_request"
    assert ids(db) == []


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize("max_errors", (0, 1))
def test_a_hidden_table_that_cannot_roll_back(db, sql, write, max_errors):
    db.execute("create table old (id int check (id > 0)) engine = MyISAM",
               "create table front (id int)",
               "create trigger passes after insert on front for each row"
               " insert into old values (new.id)")
    records = [{"id": n} for n in (1, 2, 3, 0)]
    for send in (partial(sql, sql="insert into old values ($id)"), partial(write, "front")):
        db.execute("delete from old")
        reply = send(records, max_errors=max_errors)
        assert (reply["outcome"], ids(db, "old")) == ("unknown", [1, 2, 3])


@on("mariadb")
def test_a_sequence_is_no_such_table(db, write):
    if db.url.startswith("mysql:"):
        pytest.skip("MySQL has no sequences")
    db.execute("create sequence s", "alter table t add n int default next value for s")
    assert counts(write("t", [{"id": n} for n in (1, 2, 0, 3)], max_errors=1)) == (3, 0, 1)
