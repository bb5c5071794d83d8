"""A line that stays up but carries no reply is given up; a statement that takes long is not."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until

ENGINES = os.environ.get("PENSTOCK_CONFORMANCE",
                         "postgres,pgbouncer_postgres,mariadb,odbc_postgres").split(",")
pytestmark = pytest.mark.engines(*[engine for engine in ENGINES
                                   if engine.endswith(("postgres", "mariadb"))])

CHECKS_THAT_END_A_WAIT = 3


@pytest.fixture
def proxy(db, start_proxy):
    db.execute("create table t (id int primary key, s text)")
    return start_proxy(db)


@pytest.fixture
def serve(db, proxy, start_daemon):
    return lambda settings="": start_daemon(
        f'[pool p]\nurl = "{proxy.url(db)}"\nreply_check_interval = 100ms\n{settings}')


def wait_for_checks(proxy, request):
    enough = proxy.accepted + CHECKS_THAT_END_A_WAIT + 2
    wait_until(lambda: proxy.accepted >= enough or request.done(), "several checks")


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("count", [1, 300])
def test_a_lost_reply_gives_retry_and_frees_the_locks(db, proxy, serve, moment, count):
    daemon = serve()
    records = [{"id": i, "s": "into the void"} for i in range(count)]
    proxy.stall_at(b"into the void", moment)
    reply = daemon.write("p", "t", records)
    assert (reply["outcome"], reply.code) == ("retry", "timeout")
    assert daemon.write("p", "t", records).ok()["written"] == db.count("t") == count


def test_a_lost_reply_to_a_commit_is_unknown_unless_there_is_a_key(db, proxy, serve):
    daemon = serve()
    daemon.write("p", "t", {"id": 0}, headers={"Idempotency-Key": "first"}).ok()

    def lose_reply_to_next_commit(_):
        proxy.stall_at(b"commit", "after")

    proxy.trap(b"last words", "before", lose_reply_to_next_commit)
    assert daemon.write("p", "t", {"id": 1, "s": "last words"})["outcome"] == "unknown"
    proxy.trap(b"last words", "before", lose_reply_to_next_commit)
    daemon.write("p", "t", {"id": 2, "s": "last words"}, headers={"Idempotency-Key": "k"}).ok()
    assert db.count("t") == 3


@pytest.mark.engines("postgres", "pgbouncer_postgres", "mariadb")
def test_a_server_that_is_stuck_sending_rows_is_not_working(proxy, serve):
    proxy.stall_at(b"union all", "after")
    more_than_buffers_hold = " union all ".join(["select repeat('x', 1000000)"] * 40)
    assert serve().post("/v1/query", more_than_buffers_hold, database="p").code == "timeout"


def test_a_server_that_answers_nobody_is_given_up(proxy, serve):
    daemon = serve()
    daemon.write("p", "t", {"id": 0}).ok()

    def cut_off(link):
        proxy.refusing = True
        link.stall()

    proxy.trap(b"into the void", "before", cut_off)
    reply = daemon.write("p", "t", {"id": 1, "s": "into the void"})
    assert (reply["outcome"], reply.code) == ("retry", "timeout")


@pytest.mark.parametrize("count", [1, 300])
def test_a_statement_that_waits_for_a_lock_goes_on(db, proxy, serve, count):
    daemon = serve()
    with ThreadPoolExecutor() as threads, closing(db.connect()) as rival:
        db.server.run_script(rival, "begin; insert into t values (0, 'rival')")
        writing = threads.submit(daemon.write, "p", "t", [{"id": i} for i in range(count)])
        wait_for_checks(proxy, writing)
        db.server.run_script(rival, "rollback")
        assert writing.result().ok()["written"] == count


def test_a_statement_goes_on_while_the_server_admits_nobody_else(db, proxy, serve, cleanup):
    daemon = serve("connect_timeout = 500ms")
    wait_until(lambda: daemon.write("p", "t", {"id": -1}).status == 200, "a login that is in time")
    with ThreadPoolExecutor() as threads, closing(db.connect()) as rival:
        db.server.run_script(rival, "begin; insert into t values (0, 'rival')")
        if db.engine.endswith("mariadb"):
            cleanup.callback(db.server.run_script, cleanup.enter_context(closing(db.connect())),
                             "set global max_connections = 300")
            db.server.run_script(rival, "set global max_connections = 10")
            with pytest.raises(db.server.client_error, match="1040"):
                while True:
                    cleanup.enter_context(closing(db.connect()))
        else:
            db.server.execute(f"alter database {db.name} allow_connections false")
        writing = threads.submit(daemon.write, "p", "t", {"id": 0})
        wait_for_checks(proxy, writing)
        db.server.run_script(rival, "rollback")
        writing.result().ok()
