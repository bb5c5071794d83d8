"""Queued requests that fail or have rejects, and what an operator can do with them."""

import gzip

import pytest

from harness import wait_until
from harness.client import ndjson
from harness.queue import backlogs, drain, entry, queued
from queue_support import TABLE, config, held_back, ids, send


@pytest.fixture
def start(db, start_daemon):
    return lambda pool="", server="", url=None, **options: start_daemon(
        config(url or db.url, pool, server), **options)


def test_a_refused_request_is_kept_and_the_queue_goes_on(db, start):
    db.execute(TABLE)
    daemon = start()
    with held_back(daemon):
        sent = [send(daemon, {"id": 3 if n == 6 else n, "v": str(n)}) for n in range(12)]
        lost = send(daemon, {"id": 1}, table="later")
    assert ids(db) == [n for n in range(12) if n != 6]
    assert [entry(daemon, one)["state"] for one in sent] == ["done"] * 6 + ["failed"] + ["done"] * 5
    assert entry(daemon, sent[6])["reply"]["error"]["code"] == "constraint"
    assert entry(daemon, lost)["reply"]["error"]["code"] == "unknown_table"
    assert daemon.get(f"/v1/queue/{sent[6]}/body").ok().json == {"id": 3, "v": "6"}
    daemon.kill()
    daemon.start()
    assert backlogs(daemon)["acme"]["failed"] == daemon.metric("queue_failed") == 2

    db.execute("create table later (id int)")
    assert daemon.post("/v1/queue/retry", database="acme").ok()["retried"] == 2
    drain(daemon)
    assert db.count("later") == 1
    assert entry(daemon, entry(daemon, lost)["retried_as"])["state"] == "done"
    [failed] = daemon.get("/v1/queue/list", database="acme").ok()["requests"]
    daemon.post(f"/v1/queue/{failed['id']}/drop").ok()
    assert entry(daemon, failed["id"])["state"] == "dropped" and backlogs(daemon) == {}


def test_a_retry_goes_on_after_what_was_committed(db, start):
    db.execute("create table t (id int, v varchar(9) unique); insert into t values (0, 'e')")
    daemon = start()
    failed = send(daemon, [{"id": n, "v": v} for n, v in enumerate([None] * 4 + ["e"], 1)],
                  commit=2)
    drain(daemon)
    assert entry(daemon, failed)["reply"]["committed"] == 4
    db.execute("delete from t where id = 0")
    daemon.post(f"/v1/queue/{failed}/retry").ok()
    drain(daemon)
    assert ids(db) == [1, 2, 3, 4, 5]


def test_rejects_are_kept_and_can_be_sent_again(db, start):
    db.execute(TABLE, "create table runs (n int); insert into t values (2, 'old')")
    daemon = start()
    sent = send(daemon, gzip.compress(b"id,v\n1,a\n2,b\n3,c\n"), format="csv", max_errors=5,
                pre_sql="insert into runs values (1)", headers={"Content-Encoding": "gzip"})
    drain(daemon)
    shown = entry(daemon, sent)
    assert (shown["state"], shown["reply"]["written"]) == ("done", 2)
    assert [(one["record"], one["code"]) for one in shown["rejects"]] == [(2, "constraint")]
    assert daemon.get(f"/v1/queue/{sent}/body").ok().text == "id,v\n2,b\n"
    assert backlogs(daemon)["acme"]["with_rejects"] == 1

    db.execute("delete from t where id = 2")
    daemon.post(f"/v1/queue/{sent}/retry").ok()
    drain(daemon)
    assert db.rows("select * from t order by id") == [(1, "a"), (2, "b"), (3, "c")]
    assert db.count("runs") == 1 and backlogs(daemon) == {}


@pytest.mark.engines("sqlite")
def test_large_rejects_and_bodies_are_kept_in_files(db, start):
    db.execute(TABLE)
    daemon = start()
    body = ndjson({"id": "x" * 60} for _ in range(9000))
    rejected, failed = send(daemon, body, max_errors=-1), send(daemon, body)
    drain(daemon)
    assert len(entry(daemon, rejected)["rejects"]) == 9000
    for one in rejected, failed:
        assert daemon.run("queue", "show", one, "--body").stdout == body.decode()
        assert daemon.run("queue", "drop", one).status == 0
    assert list((daemon.directory / "queue/contents").iterdir()) == []


def test_rollback_on_failure_holds_only_its_own_tenant(db, new_db, start):
    other = new_db("sqlite")
    other.execute(TABLE)
    db.execute(TABLE, "insert into t values (1, 'old')")
    daemon = start(f"rollback_on_failure = true\n[pool other]\nurl = {other.url}")
    send(daemon, {"id": 1, "v": "new"})
    send(daemon, {"id": 2})
    wait_until(lambda: backlogs(daemon)["acme"]["held"])
    queued(daemon.write("other", "t", {"id": 1}, delivery="queued"))
    wait_until(lambda: other.count("t"))
    assert ids(db) == [1] and backlogs(daemon)["acme"]["waits_for"]["code"] == "constraint"
    db.execute("delete from t")
    drain(daemon)
    assert db.rows("select * from t order by id") == [(1, "new"), (2, None)]
    assert daemon.log.count("queued requests are held") == 1


@pytest.mark.engines("sqlite")
def test_a_pending_request_can_be_dropped(db, start):
    db.execute(TABLE)
    daemon = start()
    with held_back(daemon):
        sent = [send(daemon, {"id": n}) for n in range(5)]
        for n in 0, 2, 4:
            daemon.post(f"/v1/queue/{sent[n]}/drop").ok()
    assert ids(db) == [1, 3] and backlogs(daemon) == {}
    assert [entry(daemon, one)["state"] for one in sent] == ["dropped", "done"] * 2 + ["dropped"]
    assert daemon.post(f"/v1/queue/{sent[1]}/drop").status == 400


@pytest.mark.engines("sqlite")
def test_a_client_sees_only_its_own(db, start):
    clients = {"one": "write", "two": "write", "boss": "admin", "far": "admin\ndatabases = far"}
    sections = "".join(f"[client {name}]\ntoken_file = {name}\nallow = {allow}\n"
                       for name, allow in clients.items())
    daemon = start(sections + "[pool far]\nurl = sqlite::memory:",
                   files={name: name * 20 for name in clients})

    def ask(name, method, path, **options):
        return daemon.request(method, path, headers={"Authorization": f"Bearer {name * 20}"},
                              **options)

    sent = send(daemon, {"id": 1}, headers={"Authorization": "Bearer " + "one" * 20})
    wait_until(lambda: ask("one", "GET", f"/v1/queue/{sent}")["state"] == "failed")
    for path in f"/v1/queue/{sent}", f"/v1/queue/{sent}/body":
        assert [ask(name, "GET", path).status for name in clients] == [200, 404, 200, 404]
    assert ask("far", "GET", "/v1/queue")["databases"] == []
    assert ask("far", "POST", "/v1/queue/drop", database="acme").status == 403
    assert [ask(name, "POST", f"/v1/queue/{sent}/drop").status
            for name in ("one", "far", "boss")] == [403, 404, 200]


@pytest.mark.engines("sqlite")
def test_the_command(db, start):
    db.execute(TABLE)
    daemon = start()
    assert daemon.run("queue").stdout == "the queue is empty\n"
    put = daemon.run("put", "acme", "t", "--delivery", "queued", stdin='{"id":"x"}')
    assert put.status == 0 and " queued as " in put.stdout
    failed = put.stdout.split()[-1]
    rejected = send(daemon, [{"id": 1}, {"id": "y"}], max_errors=1)
    for _ in range(250):
        send(daemon, {"id": 1})
    drain(daemon)

    assert daemon.run("queue").stdout.splitlines()[-1].split()[:4] == ["acme", "0", "251", "1"]
    listed = [line.split()[0] for line in daemon.run("queue", "list").stdout.splitlines()
              if " acme " in line]
    assert (len(listed), listed[0], listed[-1]) == (252, failed, rejected)
    assert "state: failed" in daemon.run("queue", "show", failed).stdout
    assert "rejected: record 2" in daemon.run("queue", "show", rejected).stdout
    assert daemon.run("queue", "retry", failed).stdout.startswith("queued as ")
    drain(daemon)
    assert daemon.run("queue", "drop").status == 2
    assert daemon.run("queue", "show", "nothing").status == 1
    assert daemon.run("queue", "drop", "--database", "acme").stdout == "dropped 251 requests\n"
    assert backlogs(daemon)["acme"]["with_rejects"] == 1


@pytest.mark.engines("sqlite")
def test_a_failed_part_shows_its_records_and_can_be_retried(db, start):
    daemon = start()
    records = [{"to": "acme", "id": 1}, {"to": "acme", "id": 2}]
    reply = daemon.write("*", "t", records, database_field="to", delivery="queued")
    drain(daemon)
    sent = reply["databases"]["acme"]["id"]
    assert daemon.get(f"/v1/queue/{sent}/body").body == ndjson(records)
    db.execute(TABLE)
    daemon.post(f"/v1/queue/{sent}/retry").ok()
    drain(daemon)
    assert ids(db) == [1, 2]
