"""Borrowed transactions."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import ByHand, wait_until

pytestmark = pytest.mark.threads


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int primary key)")


def end(daemon, transaction, how):
    return daemon.post(f"/v1/transactions/{transaction}/{how}")


def test_a_failed_request_undoes_only_itself(db, daemon, write):
    transaction = daemon.begin(db)
    assert write("t", {"id": 1}, transaction=transaction).ok()["committed"] == 0
    failed = write("t", [{"id": 2}, {"id": 1}], transaction=transaction)
    assert failed.code == "constraint" and "transaction_ended" not in failed.json
    assert daemon.post("/v1/query", "select nothing", transaction=transaction).code == "sql_error"
    daemon.sql(None, "insert into t values (3)", transaction=transaction).ok()
    own = daemon.post("/v1/query", "select id from t order by id", transaction=transaction)
    assert own.ok().text == '{"id":1}\n{"id":3}\n'
    assert db.count("t") == 0

    end(daemon, transaction, "commit").ok()
    assert db.rows("select id from t order by id") == [(1,), (3,)]
    assert daemon.pool(db)["active"] == 0
    for late in end(daemon, transaction, "commit"), write("t", {"id": 9}, transaction=transaction):
        assert (late.status, late.code) == (404, "unknown_transaction")


def test_rollback(db, daemon, write):
    transaction = daemon.begin(db)
    write("t", {"id": 1}, transaction=transaction).ok()
    end(daemon, transaction, "rollback").ok()
    assert write("t", {"id": 1}).ok()["written"] == 1


@pytest.mark.engines("postgres")
def test_requests_that_come_at_once_take_turns(db, daemon, write):
    transaction = daemon.begin(db)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: write("t", {"id": n}, transaction=transaction).ok(), range(40)))
    end(daemon, transaction, "commit").ok()
    assert db.count("t") == 40


@pytest.mark.engines("sqlite")
def test_an_id_is_good_only_for_its_database(db, new_db, daemon):
    other = new_db("sqlite")
    other.execute("create table t (id int primary key)")
    transaction = daemon.begin(db)
    refused = daemon.write(other, "t", {"id": 1}, transaction=transaction)
    assert refused.code == "unknown_transaction"
    end(daemon, transaction, "commit").ok()
    assert db.count("t") == other.count("t") == 0


def test_a_read_only_transaction_sees_one_snapshot(db, daemon, write):
    def count():
        return daemon.post("/v1/query", "select count(*) as n from t", transaction=snapshot)["n"]

    db.execute("pragma journal_mode = wal" if db.engine == "sqlite" else "select 1")
    snapshot = daemon.begin(db, read_only=True)
    assert count() == 0
    db.execute("insert into t values (1)")
    assert daemon.get("/v1/tables/u", transaction=snapshot).code == "unknown_table"
    assert count() == 0
    assert "read-only" in write("t", {"id": 2}, transaction=snapshot)["error"]["message"]
    end(daemon, snapshot, "commit").ok()


@pytest.mark.engines("postgres")
def test_silence_rolls_it_back(db, start_daemon):
    daemon = start_daemon(f"[pool acme]\nurl = {db.url}\nabandoned_timeout = 100ms")
    transaction = daemon.begin("acme")
    wait_until(lambda: daemon.pool("acme")["active"] == 0)
    assert end(daemon, transaction, "commit").code == "unknown_transaction"
    assert "abandoned" in daemon.log and transaction not in daemon.log


@pytest.mark.engines("postgres")
def test_a_long_request_is_not_silence(db, start_daemon):
    daemon = start_daemon(f"[pool acme]\nurl = {db.url}\nabandoned_timeout = 500ms")

    def commits():
        """A busy machine can leave a real silence between the requests, so this may be repeated."""
        transaction = daemon.begin("acme")
        daemon.sql(None, "insert into t select 1 from pg_sleep(0.7)", transaction=transaction)
        return end(daemon, transaction, "commit").status == 200

    wait_until(commits, "a transaction to outlast its long request")
    assert db.count("t") == 1


@pytest.mark.engines("postgres")
def test_a_client_that_leaves_midway_ends_it_for_those_behind(db, daemon, write):
    transaction = daemon.begin(db)
    write("t", {"id": 1}, transaction=transaction).ok()
    with ByHand(daemon, f"/v1/sql?transaction={transaction}", b"select pg_sleep(60)") as sleeper:
        wait_until(lambda: db.value("select count(*) from pg_stat_activity where "
                                    "datname = current_database() and wait_event = 'PgSleep'"))
        with ByHand(daemon, f"/v1/transactions/{transaction}/commit", b"") as commit:
            daemon.get("/healthz").ok()
            sleeper.close()
            assert commit.reply().code == "unknown_transaction"
    assert db.count("t") == 0


@pytest.mark.engines("postgres")
def test_a_write_given_up_in_the_queue_is_not_left_out_of_a_commit(db, daemon, write):
    transaction = daemon.begin(db)
    write("t", {"id": 1}, transaction=transaction).ok()
    with closing(db.connect()) as other:
        other.cursor().execute("select pg_advisory_lock(1)")
        first = ByHand(daemon, f"/v1/sql?transaction={transaction}", b"select pg_advisory_lock(1)")
        wait_until(lambda: db.value("select count(*) from pg_stat_activity where "
                                    "datname = current_database() and wait_event = 'advisory'"))
        with ByHand(daemon, f"/v1/records?table=t&transaction={transaction}", b'{"id":2}',
                    headers="X-Request-Id: queued\r\n"):
            wait_until(lambda: daemon.get("/v1/requests/queued").json.get("bytes"))
        wait_until(lambda: daemon.get("/v1/requests/queued").status == 404)
    with first:
        first.reply().ok()
    assert end(daemon, transaction, "commit").code == "unknown_transaction" and db.count("t") == 0


@pytest.mark.engines("sqlite")
def test_a_misspelt_route_keeps_the_id_out_of_the_log(db, daemon):
    transaction = daemon.begin(db)
    assert end(daemon, transaction, "comit").status == 404
    assert transaction not in daemon.log
    end(daemon, transaction, "commit").ok()


@pytest.mark.engines("postgres", "mariadb")
def test_a_lost_connection_says_what_became_of_it(db, start_daemon, start_proxy):
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    transaction = daemon.begin("acme")
    daemon.write(None, "t", {"id": 1}, transaction=transaction).ok()
    proxy.cut()
    lost = daemon.write(None, "t", {"id": 2}, transaction=transaction)
    assert (lost["outcome"], lost["transaction_ended"]) == ("retry", True)
    assert end(daemon, transaction, "commit").code == "unknown_transaction"

    transaction = daemon.begin("acme")
    daemon.write(None, "t", {"id": 3}, transaction=transaction).ok()
    proxy.cut_at(b"commit", "after")
    unanswered = end(daemon, transaction, "commit")
    assert (unanswered.status, unanswered["outcome"]) == (409, "unknown")
    wait_until(lambda: db.rows("select id from t") == [(3,)])
