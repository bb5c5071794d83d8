"""Small requests share commits, and each gets the answer that it would have had alone."""

import io
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlencode

import avro.datafile
import avro.io
import avro.schema
import pytest

from harness import ByHand, wait_until

pytestmark = pytest.mark.threads


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int primary key, a int check (a >= 0))")


@pytest.fixture
def crowd(db, daemon, cleanup):
    """Sends the bodies to wait, in order, until a connection comes; returns the requests."""
    def send(bodies, query="", headers=lambda position: "", leaving=()):
        target = f"/v1/records?database.name={db.name}&table=t{query}"
        daemon.post(f"/v1/pools/{db.name}/pause").ok()
        requests = []
        for position, body in enumerate(bodies):
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            requests.append(cleanup.enter_context(
                ByHand(daemon, target, data, headers=headers(position))))
            wait_until(lambda: daemon.pool(db)["waiting"] == len(requests))
        for position in leaving:
            requests[position].close()
        wait_until(lambda: daemon.pool(db)["waiting"] == len(bodies) - len(leaving))
        daemon.post(f"/v1/pools/{db.name}/resume").ok()
        return requests

    return send


def test_each_member_gets_its_own_counts(db, daemon, crowd):
    db.execute("insert into t values (0, 0)")
    before = daemon.metric("merged_requests_total"), daemon.metric("merged_commits_total")
    bodies = [[{"id": 1}, {"id": 2}], {"id": 0}, {"id": 3, "colour": None}, [], {"id": 3}]
    replies = [request.reply().ok() for request in crowd(bodies, "&statement.type=insert_ignore")]

    assert [(reply["written"], reply["skipped"]) for reply in replies] == [
        (2, 0), (0, 1), (1, 0), (0, 0), (0, 1)]
    assert [reply.json.get("ignored_fields") for reply in replies] == [
        None, None, ["colour"], None, None]
    assert db.count("t") == 4
    assert daemon.metric("merged_requests_total") == before[0] + 5
    assert daemon.metric("merged_commits_total") == before[1] + 1


@pytest.mark.parametrize("bad, code", [({"id": 9, "a": -1}, "constraint"),
                                       ({"id": "x"}, "bad_value")])
def test_bad_members_fail_alone_and_the_rest_commit_together(db, daemon, crowd, bad, code):
    before = daemon.metric("merged_requests_total"), daemon.metric("merged_commits_total")
    bodies = [{"id": 1, "a": 0}, [{"id": 8, "a": 0}, bad], {"id": 2, "a": 0}, [], bad,
              {"id": 3, "a": 0}, b"{"]
    replies = [request.reply() for request in crowd(bodies)]
    assert [reply.code for reply in replies] == [None, code, None, None, code, None, "bad_input"]
    assert replies[1]["error"]["record"] == 2
    assert db.rows("select id from t order by id") == [(1,), (2,), (3,)]
    assert daemon.metric("merged_requests_total") == before[0] + 4
    assert daemon.metric("merged_commits_total") == before[1] + 1


def test_a_group_of_bad_members_is_answered_one_by_one(db, crowd):
    bodies = [{"id": n, "a": -1} for n in range(12)] + [{"id": 12, "a": 0}]
    assert [request.reply().code for request in crowd(bodies)] == ["constraint"] * 12 + [None]
    assert db.rows("select id from t") == [(12,)]


@pytest.mark.parametrize("action, ids", [
    ("insert", [[3, 1], [], [2], [9, 8, 7, 6]]), ("upsert", [[3, 0], [], [3], [1, 2, 0, 4]]),
    ("insert_ignore", [[0, 1], [0], [2, 1, 3], [4]]), ("update", [[1], [0, 2], [0]]),
    ("delete", [[1], [0], [0]])])
def test_each_member_gets_its_own_returned_rows(db, daemon, write, crowd, action, ids):
    def start_over():
        db.execute("delete from t", "insert into t values (0, 99)")

    bodies = [[{"id": n, "a": member} for n in own] for member, own in enumerate(ids)]
    options = {"statement.type": action, "returning": "id,a"}
    start_over()
    alone = [write("t", body, **options).ok().json.get("returned") for body in bodies]
    start_over()
    before = daemon.metric("merged_requests_total")

    def send():
        requests = crowd(bodies, "&" + urlencode(options),
                         lambda position: f"Idempotency-Key: k{position}\r\n")
        return [request.reply().ok().json.get("returned") for request in requests]

    assert send() == alone and any(alone)
    assert daemon.metric("merged_requests_total") == before + len(bodies)
    assert send() == alone


def test_an_update_of_several_rows_returns_them_all(db, crowd):
    db.execute("insert into t values (1, 5), (2, 5), (3, 7)", "alter table t add b int")
    requests = crowd([{"a": 5, "b": 1}, {"a": 6, "b": 1}, {"a": 7, "b": 1}],
                     "&statement.type=update&keys=a&returning=id")
    assert [sorted(row["id"] for row in request.reply().ok().json.get("returned", []))
            for request in requests] == [[1, 2], [], [3]]


def test_no_member_settles_how_another_is_read(db, crowd):
    db.execute("alter table t add d date")
    bodies = [[{"id": 1, "d": "1/2/2026"}, {"id": 2, "d": "1/25/2026"}],
              [{"id": 3, "d": "1/2/2026"}, {"id": 4, "d": "25/1/2026"}], {"id": 5, "d": "1/2/2026"}]
    assert [request.reply().code for request in crowd(bodies)] == [None, None, "bad_value"]
    assert [str(d) for d, in db.rows("select d from t where id in (1, 3) order by id")] == [
        "2026-01-02", "2026-02-01"]


@pytest.mark.engines("postgres", "mariadb")
def test_a_member_stuck_on_a_lock_holds_up_nobody(db, crowd, write):
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin")
        rival.cursor().execute("insert into t values (1, 0)")
        stuck, *others = crowd([{"id": 1}, {"id": 2}, {"id": 3}])
        for request in others:
            request.reply().ok()
        write("t", {"id": 4}).ok()
        rival.cursor().execute("rollback")
    stuck.reply().ok()
    assert db.count("t") == 4


@pytest.mark.engines("sqlite")
def test_a_group_stays_together_while_another_writer_has_the_file(db, daemon, crowd):
    before = daemon.metric("merged_requests_total")
    daemon.write(db, "t", {"id": 0}).ok()
    with closing(db.connect()) as rival:
        rival.execute("begin immediate")
        requests = crowd([{"id": 1}, {"id": 2}, {"id": 3}])
        time.sleep(0.2)  # longer than a group waits for a row's lock
        rival.execute("rollback")
    for request in requests:
        request.reply().ok()
    assert daemon.metric("merged_requests_total") == before + 3


@pytest.mark.engines("postgres")
def test_a_lone_write_stuck_on_a_lock_holds_up_nobody(db, daemon, write):
    rival = daemon.begin(db)
    write("t", {"id": 1}, transaction=rival).ok()
    with ByHand(daemon, f"/v1/records?database.name={db.name}&table=t", b'{"id":1}') as stuck:
        wait_until(lambda: daemon.pool(db)["active"] == 2)
        write("t", {"id": 2}).ok()
        daemon.post(f"/v1/transactions/{rival}/commit").ok()
        assert stuck.reply().code == "constraint"


@pytest.mark.engines("postgres")
def test_members_that_left_are_not_written(db, crowd):
    requests = crowd([{"id": number} for number in range(4)], leaving=(0, 2))
    requests[1].reply().ok()
    requests[3].reply().ok()
    assert db.rows("select id from t order by id") == [(1,), (3,)]


@pytest.mark.engines("postgres")
def test_keys_hold_within_a_group(db, crowd):
    requests = crowd([{"id": 1}, {"id": 2}, {"id": 1}],
                     headers=lambda position: f"Idempotency-Key: k{position % 2}\r\n")
    assert sum("replayed" in request.reply().ok().json for request in requests) == 1
    assert db.count("t") == 2


@pytest.mark.engines("postgres")
def test_a_table_with_triggers_gets_a_transaction_for_each(db, crowd, write):
    db.execute("""
        create function stamp() returns trigger language plpgsql
            as 'begin new.a = txid_current(); return new; end';
        create trigger stamp before insert on t for each row execute function stamp()""")
    for first in 0, 3:
        for request in crowd([{"id": first + number} for number in range(3)]):
            request.reply().ok()
    assert db.value("select count(distinct a) from t") == 6


@pytest.mark.engines("postgres")
def test_merging_can_be_switched_off(db, start_daemon):
    daemon = start_daemon(f"[pool acme]\nurl = {db.url}\nmerge_commits = false\nmax_total = 1")
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: daemon.write("acme", "t", {"id": number}).ok(), range(40)))
    assert db.value("select count(distinct xmin::text) from t") == 40


def test_replies_agree_with_the_table_under_load(db, write):
    def send(number):
        record = {"id": number % 250, "a": -1 if number % 41 == 0 else number}
        statement_type = "insert" if number % 3 else "insert_ignore"
        return record, write("t", record, statement_type=statement_type)

    with ThreadPoolExecutor(24) as threads:
        results = list(threads.map(send, range(300)))
    assert {reply.code for _, reply in results} == {None, "constraint"}
    assert sorted((record["id"], record["a"]) for record, reply in results
                  if reply["written"]) == db.rows("select * from t order by id")


def packed_avro(first, count):
    schema = avro.schema.parse(json.dumps({"type": "record", "name": "r", "fields": [
        {"name": "id", "type": "int"}, {"name": "padding", "type": "string"}]}))
    file = io.BytesIO()
    writer = avro.datafile.DataFileWriter(file, avro.io.DatumWriter(), schema, codec="deflate")
    for n in range(first, first + count):
        writer.append({"id": n, "padding": "." * 1_000_000})
    writer.flush()
    return file.getvalue()


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("count, merged", [(1, 2), (20, 0)])
def test_small_bodies_that_unpack_to_much_go_alone(db, daemon, crowd, count, merged):
    before = daemon.metric("merged_requests_total")
    bodies = [packed_avro(first, count) for first in (0, 100)]
    for request in crowd(bodies, "&format=avro&unmatched_fields=ignore"):
        assert request.reply().ok()["written"] == count
    assert daemon.metric("merged_requests_total") - before == merged
