"""An operator sees what is stuck, and cancels it."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import ByHand, start_penstock, wait_until
from harness.queue import drain

pytestmark = pytest.mark.threads

ALL_ENGINES = ("sqlite", "postgres", "mariadb", "odbc_postgres", "odbc_mariadb")
UPDATE = {"statement_type": "update", "lock_timeout": "100s"}
UNTOUCHED = [(1, 0), (2, 0), (3, 0)]


@pytest.fixture
def serve(db, start_daemon):
    db.execute("create table t (id int primary key, a int)",
               "insert into t values (1, 0), (2, 0), (3, 0)")
    return lambda server="", more="": start_daemon(
        f'[server]\n{server}\n[pool acme]\nurl = "{db.url}"\n{more}')


@pytest.fixture
def threads():
    with ThreadPoolExecutor() as executor:
        yield executor


@pytest.fixture
def rival(db, serve, threads):
    """Has locked every row, until `rival.execute("rollback")`."""
    with closing(db.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("begin")
        cursor.execute("update t set a = -1")
        yield cursor


def activity(daemon, **options):
    return daemon.get("/v1/activity", **options).ok()["requests"]


def listed(daemon, **members):
    def matches():
        return [one for one in activity(daemon) if members.items() <= one.items()]

    return wait_until(matches, f"activity with {members}")[0]


def cancel(daemon, one):
    return daemon.post(f"/v1/activity/{one['id']}/cancel").ok()["result"]


def statements_on_server(db):
    if "postgres" in db.engine:
        return db.value("select count(*) from pg_stat_activity"
                        " where datname = current_database() and wait_event_type = 'Lock'")
    return db.value("select count(*) from information_schema.processlist"
                    " where db = database() and lower(info) like '%update%'"
                    " and id <> connection_id()")


def was_cancelled(reply):
    return reply["outcome"] == "retry" and "an operator cancelled" in reply["error"]["message"]


def rows(db):
    return db.rows("select id, a from t order by id")


@pytest.mark.engines(*ALL_ENGINES)
def test_a_write_stops_waiting_for_its_lock(db, serve, rival, threads):
    daemon = serve()
    sent = threads.submit(daemon.write, "acme", "t", {"id": 1, "a": 424242}, **UPDATE)
    stuck = listed(daemon, kind="records", database="acme", table="t", state="running")
    if db.engine != "sqlite":
        wait_until(lambda: statements_on_server(db) == 1)
    assert stuck["id"] in daemon.run("activity").stdout

    assert daemon.run("cancel", stuck["id"]).stdout == "cancelled and rolled back\n"
    assert was_cancelled(sent.result()), sent.result()
    if db.engine != "sqlite":
        wait_until(lambda: statements_on_server(db) == 0)
    rival.execute("rollback")
    daemon.write("acme", "t", {"id": 2, "a": 2}, **UPDATE).ok()
    assert rows(db) == [(1, 0), (2, 2), (3, 0)]
    assert daemon.post(f"/v1/activity/{stuck['id']}/cancel").code == "not_found"


@pytest.mark.parametrize("victim", [1, 3])
def test_the_requests_merged_with_it_go_on(db, serve, rival, threads, victim):
    daemon = serve()
    daemon.post("/v1/pools/acme/pause").ok()
    sent = {}
    for n in 1, 2, 3:
        sent[n] = threads.submit(daemon.write, "acme", "t", {"id": n, "a": n}, max_wait="100s",
                                 headers={"X-Request-Id": f"r{n}"}, **UPDATE)
        listed(daemon, request_id=f"r{n}", state="waiting")
    assert [one["request_id"] for one in activity(daemon)] == ["r1", "r2", "r3"]
    daemon.post("/v1/pools/acme/resume").ok()
    wait_until(lambda: {one["state"] for one in activity(daemon)} == {"running"})

    assert cancel(daemon, listed(daemon, request_id=f"r{victim}")) == "rolled_back"
    assert was_cancelled(sent.pop(victim).result())
    rival.execute("rollback")
    assert [other.result().ok()["written"] for other in sent.values()] == [1, 1]
    assert rows(db) == [(n, 0 if n == victim else n) for n in (1, 2, 3)]


def test_an_idle_transaction_is_rolled_back_and_its_id_is_not_shown(db, serve):
    daemon = serve()
    secret = daemon.begin("acme")
    daemon.write("acme", "t", {"id": 4}, transaction=secret).ok()
    [transaction] = activity(daemon)
    assert transaction.items() >= {"kind": "transaction", "state": "idle"}.items()
    assert secret not in json.dumps(transaction)

    assert cancel(daemon, transaction) == "rolled_back"
    refused = daemon.post(f"/v1/transactions/{secret}/commit")
    assert refused["error"]["message"] == "an operator cancelled the transaction"
    daemon.write("acme", "t", {"id": 4, "a": 1}).ok()
    assert rows(db) == [*UNTOUCHED, (4, 1)]


@pytest.mark.engines("postgres")
def test_a_transaction_is_cancelled_with_its_running_statement(db, serve, rival, threads):
    daemon = serve()
    secret = daemon.begin("acme", lock_timeout="100s")
    daemon.sql("acme", "create table made (id int)", transaction=secret).ok()
    sent = threads.submit(daemon.sql, "acme", "update t set a = length('private')",
                          transaction=secret, lock_timeout="100s")
    wait_until(lambda: statements_on_server(db) == 1)
    transaction, statement = activity(daemon)
    assert statement["part_of"] == transaction["id"]
    assert "private" not in json.dumps(statement) and secret not in json.dumps(statement)

    assert cancel(daemon, transaction) == "rolled_back"
    assert was_cancelled(sent.result()) and sent.result()["transaction_ended"]
    assert db.value("select to_regclass('made')") is None


@pytest.mark.engines("postgres")
def test_a_commit_that_has_gone_is_not_called_rolled_back(db, serve, rival, threads):
    db.execute("create table u (id int)",
               "create function touch() returns trigger language plpgsql"
               " as 'begin update t set a = 1; return null; end'",
               "create constraint trigger late after insert on u initially deferred"
               " for each row execute function touch()")
    daemon = serve()
    sent = threads.submit(daemon.write, "acme", "u", {"id": 1}, lock_timeout="100s")
    wait_until(lambda: statements_on_server(db) == 1)

    assert cancel(daemon, listed(daemon, table="u")) == "unknown"
    assert sent.result()["outcome"] == "unknown"
    assert "an operator cancelled" in sent.result()["error"]["message"]


@pytest.mark.engines("postgres")
def test_a_routed_request_keeps_what_other_tenants_committed(db, new_db, serve, rival, threads):
    other = new_db("sqlite")
    other.execute("create table t (id int primary key, a int); insert into t values (1, 0)")
    daemon = serve(more=f"[pool other]\nurl = {other.url}")
    records = [{"to": name, "id": 1, "a": 7} for name in ("acme", "other")]
    sent = threads.submit(daemon.write, None, "t", records, database_field="to", **UPDATE)
    wait_until(lambda: statements_on_server(db) == 1 and rows(other) == [(1, 7)]
               and len(activity(daemon)) == 2)
    parent, child = activity(daemon)
    assert (child["database"], child["part_of"]) == ("acme", parent["id"])

    assert cancel(daemon, parent) == "partial"
    assert sent.result()["outcome"] == "partial"
    assert was_cancelled(sent.result()["databases"]["acme"])


@pytest.mark.engines("postgres")
def test_a_cancelled_delivery_loses_nothing(db, serve, rival):
    daemon = serve("queue_dir = queue")
    assert daemon.write("acme", "t", {"id": 1, "a": 1}, delivery="queued", **UPDATE).status == 202
    wait_until(lambda: statements_on_server(db) == 1)
    assert cancel(daemon, listed(daemon, kind="delivery", database="acme")) == "queued"
    rival.execute("rollback")
    drain(daemon)
    assert rows(db)[0] == (1, 1)


@pytest.mark.engines("sqlite")
def test_an_upload_is_refused(db, serve):
    daemon = serve()
    with ByHand(daemon, "/v1/records?database.name=acme&table=t", size=8) as upload:
        assert cancel(daemon, listed(daemon, state="receiving")) == "rolled_back"
        upload.send(b'{"id":9}')
        assert was_cancelled(upload.reply())
    assert rows(db) == UNTOUCHED


@pytest.mark.engines("sqlite")
def test_a_client_sees_and_cancels_only_in_its_databases(db, serve, tmp_path):
    def token(name):
        return {"Authorization": f"Bearer {name * 8}"}

    def client(name, allow, databases):
        (tmp_path / name).write_text(name * 8)
        (tmp_path / name).chmod(0o600)
        return (f"[client {name}]\ntoken_file = {tmp_path / name}\nallow = {allow}\n"
                f"databases = {databases}\n")

    daemon = serve(more=client("sender", "write", "acme") + client("viewer", "metrics", "acme")
                   + client("stranger", "admin", "other") + "[pool other]\nurl = sqlite:other.db")
    secret = daemon.begin("acme", headers=token("sender"))
    [seen] = activity(daemon, headers=token("viewer"))
    assert seen["client"] == "sender" and activity(daemon, headers=token("stranger")) == []
    assert [daemon.post(f"/v1/activity/{seen['id']}/cancel", headers=token(name)).code
            for name in ("viewer", "stranger")] == ["forbidden", "not_found"]
    daemon.post(f"/v1/transactions/{secret}/commit", headers=token("sender")).ok()


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("limit, is_logged", [("0", True), ("1h", False), ("-1", False)])
def test_the_log_has_slow_requests_and_the_place_of_a_failure(serve, limit, is_logged):
    daemon = serve(f"log_format = json\nlog_slow = {limit}")
    daemon.write("acme", "t", {"id": 4}, headers={"X-Request-Id": "good"}).ok()
    daemon.write("acme", "t", "id,a\n5,5\n6,six\n", format="csv", headers={"X-Request-Id": "bad"})
    entries = {entry.get("id"): entry for entry in map(json.loads, daemon.log.splitlines())}

    assert entries["bad"].items() >= {"record": 2, "line": 3, "column": "a"}.items()
    assert ("good" in entries) == is_logged
    if is_logged:
        stages = sum(entries["good"][stage] for stage in ("receive_ms", "wait_ms", "work_ms"))
        assert 0 <= entries["good"]["ms"] - stages <= 2


@pytest.mark.engines("sqlite")
def test_a_watch_fits_the_screen_with_the_busiest_first(db, serve, cleanup):
    daemon = serve(more="".join(f"[pool t_{n}]\nurl = {db.url}\n" for n in range(20)))
    secret = daemon.begin("t_7")
    daemon.write("t_7", "t", [{"id": 4}, {"id": 5}], transaction=secret).ok()
    busy = daemon.pool("t_7")
    assert busy["records_per_second"] > 0 and busy["max_ms"] >= busy["mean_ms"] > 0
    assert daemon.pool("acme")["requests_per_second"] == 0

    screen, terminal = pty.openpty()
    cleanup.callback(os.close, screen)
    cleanup.callback(os.close, terminal)
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 8, 80, 0, 0))
    with start_penstock("status", "--watch", "--interval=20ms", "--socket", daemon.socket,
                        stdout=terminal, stderr=subprocess.DEVNULL) as watch:
        shown = b""
        while shown.count(b"\033[2J") < 2:
            shown += os.read(screen, 4096)
        watch.kill()
    lines = shown.split(b"\033[2J")[1].decode().split("\r\n")
    assert len(lines) == 8 and lines[2].startswith("t_7 ") and lines[6] == "and 17 more"
    daemon.post(f"/v1/transactions/{secret}/rollback").ok()
