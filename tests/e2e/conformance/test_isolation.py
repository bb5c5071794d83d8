"""Each isolation level of a client's transaction, by an anomaly that it prevents."""

import pytest

from .checks import failure, table
from .flavours import each_flavour, on, portable

pytestmark = each_flavour

STRICTER = "repeatable_read", "serializable"
side_by_side = on("postgres", "mariadb")


class Transaction:
    def __init__(self, daemon, database, isolation, **options):
        self.daemon, self.id = daemon, daemon.begin(database, isolation=isolation, **options)

    def post(self, route, body, **options):
        return self.daemon.post(f"/v1/{route}", body, transaction=self.id, **options)

    def total(self):
        return int(self.post("query", "select sum(n) as n from t").ok()["n"])

    def upsert(self, record, **options):
        return self.post("records", record, **{"table": "t", "statement_type": "upsert", **options})

    def end(self, how="commit"):
        return self.daemon.post(f"/v1/transactions/{self.id}/{how}")


@pytest.fixture
def begin(db, daemon, cleanup):
    db.execute("create table t (id int primary key, n int, u int, unique (u))",
               "insert into t values (1, 1, 1)", "insert into t values (2, 1, 2)")

    def make(isolation, **options):
        transaction = Transaction(daemon, db, isolation, **options)
        cleanup.callback(transaction.end, "rollback")
        return transaction
    return make


def check_must_run_again(transaction, reply):
    assert (reply["outcome"], reply.code, reply["transaction_ended"]) == ("retry", "deadlock", True)
    assert "whole transaction" in reply["error"]["hint"]
    assert transaction.end().code == "unknown_transaction"


@side_by_side
@pytest.mark.parametrize("isolation", [None, "read_committed"])
def test_read_committed_sees_commits_and_nothing_else(begin, isolation):
    reader, writer = begin(isolation), begin(isolation)
    writer.upsert({"id": 1, "n": 5}).ok()
    assert reader.total() == 2
    writer.end().ok()
    assert reader.total() == 6


@side_by_side
def test_repeatable_read_sees_neither_a_change_nor_a_phantom(db, begin):
    reader = begin("repeatable_read")
    assert reader.total() == 2
    db.execute("update t set n = 5 where id = 1", "insert into t values (3, 1, 3)")
    assert reader.total() == 2
    reader.upsert({"id": 4, "n": 10}).ok()
    reader.end().ok()
    assert db.value("select sum(n) from t") == 17


@on("postgres")
@pytest.mark.parametrize("route", ["records", "sql", "query"])
def test_an_update_is_not_lost(db, begin, route):
    late = begin("repeatable_read")
    late.upsert({"id": 9, "n": 0}).ok()
    db.execute("update t set n = 5 where id = 1")
    sql = "update t set n = 2 where id = 1" if route == "sql" else "select * from t for update"
    reply = late.upsert({"id": 1, "n": 2}, max_errors=1) if route == "records" else (
        late.post(route, sql))
    check_must_run_again(late, reply)
    assert table(db, columns="id, n") == [(1, 5), (2, 1)]


@side_by_side
@pytest.mark.parametrize("isolation", STRICTER)
def test_only_serializable_prevents_write_skew(db, begin, flavour, isolation):
    first, second = begin(isolation), begin(isolation)
    assert first.total() == second.total() == 2
    if (flavour.name, isolation) == ("mariadb", "serializable"):
        assert first.upsert({"id": 1, "n": 0}, lock_timeout=0).code == "timeout"
        first.end("rollback").ok()
        second.upsert({"id": 2, "n": 0}).ok()
        second.end().ok()
    else:
        first.upsert({"id": 1, "n": 0}).ok()
        second.upsert({"id": 2, "n": 0}).ok()
        first.end().ok()
        if isolation == "serializable":
            check_must_run_again(second, second.end())
        else:
            second.end().ok()
    assert db.value("select sum(n) from t") == (isolation == "serializable")


@on("sqlite")
@pytest.mark.parametrize("isolation", STRICTER)
def test_one_writer_at_a_time_is_serializable(db, begin, write, isolation):
    only = begin(isolation)
    assert only.total() == 2
    assert write("t", {"id": 3, "n": 1}, lock_timeout=0).code == "timeout"
    only.upsert({"id": 1, "n": 0}).ok()
    only.end().ok()
    assert db.value("select sum(n) from t") == 1


@portable
@pytest.mark.parametrize("isolation", STRICTER)
def test_every_engine_commits_at_each_level(db, begin, isolation):
    for number in 1, 2:
        transaction = begin(isolation)
        transaction.upsert({"id": number, "n": transaction.total()}).ok()
        transaction.end().ok()
    assert table(db, columns="n") == [(2,), (3,)]


@side_by_side
@pytest.mark.parametrize("how", ["commit", "rollback"])
@pytest.mark.parametrize("isolation", STRICTER)
def test_the_next_borrower_has_the_default(db, begin, start_daemon, isolation, how):
    daemon = start_daemon(f'[pool one]\nurl = "{db.url}"\nmax_total = 1')
    for reads in False, True:
        strict = Transaction(daemon, "one", isolation)
        if reads:
            strict.total()
        strict.end(how).ok()
        plain = Transaction(daemon, "one", None)
        before = plain.total()
        db.execute("update t set n = n + 1")
        assert plain.total() == before + 2
        plain.end().ok()


@side_by_side
@pytest.mark.parametrize("statement_type", ["upsert", "insert_ignore"])
def test_a_key_that_the_snapshot_hides_makes_no_reject(db, begin, flavour, statement_type):
    late = begin("repeatable_read")
    late.total()
    db.execute("insert into t values (3, 1, 3)")
    truly_bad = late.upsert({"id": 4, "u": 1}, statement_type=statement_type, max_errors=1)
    assert truly_bad.ok()["rejected"] == 1
    reply = late.upsert({"id": 3, "n": 7}, statement_type=statement_type, max_errors=1)
    if (flavour.name, statement_type) == ("mariadb", "upsert"):
        assert reply.ok()["written"] == 1  # Its updates read past the snapshot.
    else:
        check_must_run_again(late, reply)


@side_by_side
def test_an_upsert_that_could_double_a_row_is_refused(db, begin):
    db.execute("create table loose (id int, n int)")
    reply = begin("repeatable_read").upsert({"id": 1, "n": 1}, table="loose", keys="id")
    assert failure(reply) == "bad_request" and "unique index" in reply["error"]["message"]


@on("postgres")
def test_a_table_that_changed_after_the_snapshot_is_not_written_as_it_was(db, begin, write):
    db.execute("create table prices (p numeric(9, 2))")
    write("prices", {"p": 1}).ok()
    late = begin("repeatable_read")
    late.total()
    db.execute("alter table prices alter p type numeric(9, 0)")
    check_must_run_again(late, late.post("records", {"p": 1.25}, table="prices"))
    assert failure(write("prices", {"p": 1.25})) == "bad_value"


@on("postgres")
def test_a_read_only_one_can_be_serializable(begin):
    reader = begin("serializable", read_only=True)
    shown = reader.post("query", "select current_setting('transaction_isolation') as level")
    assert shown.ok()["level"] == "serializable"


def test_an_unknown_level_is_refused(db, daemon):
    reply = daemon.post("/v1/transactions", database=db, isolation="read_uncommitted")
    assert failure(reply) == "bad_request"
