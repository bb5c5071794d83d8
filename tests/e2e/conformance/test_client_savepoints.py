"""A client's savepoints last between the requests of its transaction."""

import pytest

from .checks import failure, ids
from .flavours import each_flavour, on

pytestmark = each_flavour


class Transaction:
    def __init__(self, daemon, db):
        self.daemon, self.id = daemon, daemon.begin(db)

    def sql(self, sql, **options):
        return self.daemon.post("/v1/sql", sql, transaction=self.id, **options)

    def run(self, *steps, **options):
        """Each is SQL, or the id of a record."""
        for step in steps:
            (self.sql(step, **options) if isinstance(step, str) else self.write(step)).ok()

    def write(self, *numbers, **options):
        return self.daemon.write(None, "t", [{"id": n} for n in numbers], transaction=self.id,
                                 **options)

    def commit(self):
        return self.daemon.post(f"/v1/transactions/{self.id}/commit")


@pytest.fixture
def open_one(db, daemon):
    db.execute("create table t (id int primary key)")
    transaction = Transaction(daemon, db)
    yield transaction
    daemon.post(f"/v1/transactions/{transaction.id}/rollback")


@pytest.mark.parametrize("options", [{}, {"max_errors": 1}, {"post_sql": "select 1"}])
def test_they_nest(db, open_one, options):
    open_one.run(1, "savepoint a", 2, "savepoint b", 3, "rollback to savepoint b", 4,
                 "release savepoint b", "savepoint c", 5, "rollback to c", 6, "ROLLBACK TO C", 7,
                 "release savepoint a", 8, **options)
    open_one.commit().ok()
    assert ids(db) == [1, 2, 4, 7, 8]


def test_a_failed_request_undoes_only_itself(db, daemon, open_one):
    open_one.run(1, "savepoint a; insert into t values (2)", 3, "savepoint b", 4)
    assert failure(open_one.write(5, 1)) == "constraint"
    assert open_one.write(6, 1, max_errors=1).ok()["written"] == 1
    for sql in ("rollback to savepoint nowhere", "release savepoint nowhere", "savepoint a b c",
                "insert into t values (9); savepoint c; insert into t values (1)",
                "rollback to savepoint c"):
        reply = open_one.sql(sql)
        assert failure(reply) and "transaction_ended" not in reply.json
    counted = daemon.post("/v1/query", "select count(*) as n from t", transaction=open_one.id)
    assert counted["n"] == 5
    open_one.run("rollback to savepoint b; release savepoint b", 7)
    assert failure(open_one.write(1)) == "constraint"
    open_one.commit().ok()
    assert ids(db) == [1, 2, 3, 7]


def test_one_that_a_script_sets_lasts(db, open_one):
    open_one.run("insert into t values (1); savepoint a; insert into t values (2)", 3,
                 "rollback to savepoint a; insert into t values (4)")
    open_one.commit().ok()
    assert ids(db) == [1, 4]


def test_a_script_that_fails_after_going_back_ends_the_transaction(db, open_one):
    open_one.run(1, "insert into t values (2); savepoint a", 3)
    reply = open_one.sql("rollback to savepoint a; insert into t values (1)")
    assert failure(reply) == "constraint" and reply["transaction_ended"]
    assert open_one.commit().code == "unknown_transaction" and ids(db) == []


def test_neither_penstocks_own_nor_those_around_records_can_be_named(db, open_one):
    open_one.run("savepoint a", 1)
    for sql in "savepoint penstock_1", "rollback to PENSTOCK1", 'release savepoint "penstock_2"':
        assert failure(open_one.sql(sql)) == "bad_request"
    assert failure(open_one.write(2, post_sql="rollback to savepoint a")) == "bad_request"
    open_one.commit().ok()
    assert ids(db) == [1]


@on("postgres")
def test_released_ones_leave_nothing_behind(open_one):
    for number in range(20):
        open_one.run("savepoint a", number, "release savepoint a")
    held = "select count(*) as n from pg_locks where locktype = 'transactionid' and pid = "
    assert open_one.sql(held + "pg_backend_pid()").ok()["returned"] == [{"n": 1}]


@on("postgres")
def test_going_back_does_not_undo_a_timeout(open_one):
    open_one.run("savepoint a")
    open_one.run("select 1", "rollback to a", lock_timeout="7s")
    shown = open_one.sql("select current_setting('lock_timeout') as s", lock_timeout="7s")
    assert shown.ok()["returned"] == [{"s": "7s"}]
