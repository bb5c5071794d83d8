"""A pause is over only when nothing more can reach the database."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from harness import ByHand, wait_until

pytestmark = pytest.mark.threads

PAUSE = "/v1/pools/acme/pause"


@pytest.fixture
def daemon(db, start_daemon):
    db.execute("create table t (id int primary key)")
    return start_daemon(pools={"acme": db.url})


def start_pause(daemon):
    request = ByHand(daemon, PAUSE, b"")
    wait_until(lambda: daemon.pool("acme")["paused"])
    return request


def test_a_copy_after_a_pause_has_what_an_open_transaction_commits(db, new_db, daemon, penstock):
    transaction = daemon.begin("acme")
    daemon.write(None, "t", {"id": 1}, transaction=transaction).ok()
    with start_pause(daemon) as pause:
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
        pool = pause.reply().ok()
    assert [pool[state] for state in ("active", "idle", "opening", "closing")] == [0] * 4

    target = new_db(db.engine)
    assert penstock("copy", db.url, target.url).status == 0
    assert target.rows("select id from t") == [(1,)]


@pytest.mark.engines("sqlite")
def test_a_pause_that_runs_out_of_time_fails_and_stays_in_force(daemon):
    transaction = daemon.begin("acme")
    late = daemon.post(PAUSE, timeout="10ms")
    assert (late.status, late.code) == (503, "timeout")
    result = daemon.run("pause", "acme", "--timeout", "0")
    assert (result.status, result.stdout) == (75, "")
    assert "still holds 1 connection" in result.stderr and daemon.pool("acme")["paused"]

    daemon.post(f"/v1/transactions/{transaction}/rollback").ok()
    assert daemon.run("pause", "acme").stdout == "paused acme\n"


@pytest.mark.engines("sqlite")
def test_a_resume_fails_the_pause_that_is_waiting(daemon):
    transaction = daemon.begin("acme")
    with start_pause(daemon) as pause:
        daemon.post("/v1/pools/acme/resume").ok()
        assert "was resumed" in pause.reply()["error"]["message"]

    start_pause(daemon).close()
    wait_until(lambda: "the client left" in daemon.log)
    daemon.post(f"/v1/transactions/{transaction}/rollback").ok()
    assert daemon.pool("acme")["paused"]


@pytest.mark.engines("sqlite")
def test_a_paused_sqlite_file_holds_every_commit(db, start_daemon, tmp_path):
    """Its connections all close at once, and one of them must still find that it is the last."""
    db.execute("create table t (id int)", "pragma journal_mode = wal")
    daemon = start_daemon(f"[pool acme]\nurl = {db.url}?synchronous=off\nmin_idle = 4")
    for count in range(1, 101):
        daemon.write("acme", "t", {"id": count}).ok()
        wait_until(lambda: daemon.pool("acme")["idle"] >= 4)
        daemon.post(PAUSE).ok()
        with closing(sqlite3.connect(shutil.copy(db.server.path(db.name), tmp_path))) as backup:
            assert backup.execute("select count(*) from t").fetchall() == [(count,)]
        daemon.post("/v1/pools/acme/resume").ok()
