"""Queued requests that take the long way: resumed, sent again, or found in a backup."""

import io
import json
import shutil
import socket
from hashlib import sha256

import openpyxl
import pytest

from harness import wait_until
from harness.client import ndjson
from harness.queue import backlogs, drain, entry, queued
from harness.tds import Column, Table, TdsPeer
from queue_support import KEY, LOG, TABLE, config, held_back, ids, lose_commit, reconfigure, send
from test_formats import avro_file
from test_parquet import run_writers


@pytest.fixture
def start(db, start_daemon):
    return lambda pool="", url=None, **options: start_daemon(config(url or db.url, pool), **options)


def retry(daemon, queue_id):
    again = daemon.post(f"/v1/queue/{queue_id}/retry").ok()["id"]
    drain(daemon)
    return again


@pytest.mark.engines("sqlite")
def test_a_script_need_not_be_utf_8(db, start, tmp_path):
    db.execute(TABLE)
    script = tmp_path / "s.lua"
    script.write_bytes(b"-- caf\xe9\nfunction transform(r) r.v = 'masked' return r end")
    daemon = start(f"script = s\n[script s]\nfile = {script}")
    daemon.write("acme", "t", {"id": 1, "v": "secret"}).ok()
    send(daemon, {"id": 2, "v": "secret"})
    drain(daemon)
    assert db.rows("select v from t") == [("masked",)] * 2


@pytest.mark.engines("postgres")
def test_rejects_of_a_direct_attempt_can_be_sent_again(db, start, start_proxy):
    db.execute(TABLE, "insert into t values (2, 'old')")
    proxy = start_proxy(db)
    daemon = start("delivery = auto", url=proxy.url(db))
    daemon.write("acme", "t", {"id": 0}).ok()
    lose_commit(proxy, "after")
    sent = queued(daemon.write("acme", "t", "id,v\n1,a\n2,b\n", format="csv", max_errors=1))
    proxy.refusing = False
    drain(daemon)
    assert daemon.get(f"/v1/queue/{sent}/body").text == "id,v\n2,b\n"


@pytest.mark.engines("sqlite")
def test_rejects_that_a_repeat_keeps_again_are_written_once(db, start):
    db.execute("create table t (id int check (id < 2))")
    daemon = start()
    for _ in range(2):
        send(daemon, [{"id": 1}, {"id": 2}], max_errors=1, headers=KEY)
        drain(daemon)
    db.execute("drop table t", LOG)
    assert daemon.post("/v1/queue/retry", database="acme", only="rejects").ok()["retried"] == 2
    drain(daemon)
    assert ids(db) == [2] and backlogs(daemon) == {}


@pytest.mark.engines("sqlite")
def test_rejects_without_their_text_are_not_retried_as_nothing(db, start):
    db.execute(LOG)
    daemon = start()
    daemon.write("acme", "t", {"id": "bad"}, max_errors=1, headers=KEY).ok()
    sent = send(daemon, {"id": "bad"}, max_errors=1, headers=KEY)
    drain(daemon)
    assert "no source" in daemon.post(f"/v1/queue/{sent}/retry")["error"]["message"]
    assert entry(daemon, sent)["rejects"][0]["data"] == {"id": "bad"}


def workbook(rows):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("body, options", [
    ("title\nid,v\n1,a\n2,é\ntotal\n".encode("latin-1"),
     {"format": "csv", "encoding": "latin1", "header_line": 2, "skip_footer": 1}),
    ("1,a\n2,é\n", {"format": "csv", "columns": "id,v"}),
    ({"d": [{"id": 1}, {"id": 2, "v": "é"}]}, {"data_path": "d"}),
    ("<a><r><id>1</id></r><r><id>2</id><v>é</v></r></a>", {"format": "xml", "record_element": "r"}),
    (workbook([["title"], ["id", "v"], [1, "a"], [2, "é"], ["total"]]),
     {"format": "xlsx", "header_line": 2, "skip_footer": 1, "sheet": "Sheet"}),
], ids=["csv", "columns", "data_path", "xml", "xlsx"])
def test_rejects_are_read_again_as_they_were(db, start, body, options):
    db.execute(TABLE, "insert into t values (2, 'old')")
    daemon = start()
    sent = send(daemon, body, max_errors=1, **options)
    drain(daemon)
    db.execute("delete from t")
    retry(daemon, sent)
    assert db.rows("select * from t") == [(2, "é")] and backlogs(daemon) == {}


def avro(fields, **values):
    return avro_file({"id": "int", **fields}, [{"id": 2, **values}])


def retry_reject(db, daemon, columns, body, **options):
    """The entry that is made by retrying a record with the id 2, once that id is free."""
    db.execute(f"create table t (id int primary key, {columns}); insert into t (id) values (2)")
    sent = send(daemon, body, max_errors=1, **options)
    drain(daemon)
    db.execute("delete from t")
    return entry(daemon, retry(daemon, sent))


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("format", ["avro", "parquet"])
@pytest.mark.parametrize("binary_format, stored", [
    ("utf8", b"abcd"), ("hex", b"\xab\xcd"), ("base64", b"i\xb7\x1d")])
def test_rejected_bytes_and_strings_reach_a_binary_column_unchanged(
        db, start, tmp_path, format, binary_format, stored):
    if format == "avro":
        body = avro({"b": "bytes", "s": "string"}, b=b"\x00\xfe\xff", s="abcd")
    else:
        run_writers(r"""
            table = pa.table({"id": [2], "b": [b"\x00\xfe\xff"], "s": ["abcd"]})
            pq.write_table(table, "rows.parquet")
            """, tmp_path)
        body = (tmp_path / "rows.parquet").read_bytes()
    retry_reject(db, start(), "b blob, s blob", body, format=format, binary_format=binary_format)
    assert db.rows("select * from t") == [(2, b"\x00\xfe\xff", stored)]


@pytest.mark.engines("sqlite")
def test_rejected_bytes_are_not_stored_as_the_text_that_spells_them(db, start):
    retry_reject(db, start(), "b text", avro({"b": "bytes"}, b=b"ab"), format="avro")
    assert db.rows("select * from t") == [(2, "ab")]


@pytest.mark.engines("sqlite")
def test_rejected_bytes_pass_through_a_script(db, start_daemon):
    daemon = start_daemon(config(db.url, "script = same\n[script same]\nfile = same.lua"),
                          files={"same.lua": "function transform(record) return record end"})
    retry_reject(db, daemon, "b text", avro({"b": "bytes"}, b=b"ab"), format="avro")
    assert db.rows("select * from t") == [(2, "ab")]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("binary_format, rows", [("utf8", []), ("base64", [(2, b"ab")])])
def test_nested_bytes_of_avro_need_base64_in_a_retry_too(db, start, binary_format, rows):
    inner = {"type": "record", "name": "n", "fields": [{"name": "b", "type": "bytes"}]}
    retry_reject(db, start(), "n_b blob", avro({"n": inner}, n={"b": b"ab"}), format="avro",
                 binary_format=binary_format)
    assert db.rows("select * from t") == rows


@pytest.mark.parametrize("delivery", ["queued", "auto"])
def test_an_engine_known_to_have_no_transactions_takes_no_queued_request(
        cleanup, start_daemon, delivery):
    peer = cleanup.enter_context(TdsPeer(Table([Column("id", 4, "int", 10, 0)], ["id"])))
    silent = cleanup.enter_context(socket.socket())
    silent.bind(("127.0.0.1", 0))
    daemon = start_daemon(config(
        peer.url, f"dialect = hive\nallow_nontransactional = true\ndelivery = {delivery}\n"
                  f"[pool native]\nurl = hive2://127.0.0.1:{silent.getsockname()[1]}/default"))
    for name in ("acme", "native"):
        reply = daemon.write(name, "t", {"id": 1}, delivery=delivery)
        assert (reply["outcome"], reply.code) == ("failure", "nontransactional")
    assert daemon.write("acme", "t", {"id": 1}).ok()["written"] == 1
    assert backlogs(daemon) == {}


def test_a_queued_request_fails_if_its_engine_turns_out_to_have_no_transactions(
        cleanup, start_daemon):
    peer = cleanup.enter_context(TdsPeer(Table([Column("id", 4, "int", 10, 0)], ["id"])))
    daemon = start_daemon(config(peer.url))
    with held_back(daemon):
        sent = [send(daemon, {"id": n}) for n in range(2)]
        reconfigure(daemon, config(peer.url, "dialect = hive"))
    for queue_id in (sent[0], retry(daemon, sent[1])):
        kept = entry(daemon, queue_id)
        assert (kept["state"], kept["reply"]["error"]["code"]) == ("failed", "nontransactional")
    assert json.loads(daemon.get(f"/v1/queue/{sent[0]}/body").text) == {"id": 0}
    assert not [sent for sent in peer.statements if sent.sql.startswith("INSERT")]


def restore(daemon, backup):
    daemon.stop()
    shutil.rmtree(daemon.directory / "queue")
    shutil.copytree(backup, daemon.directory / "queue")
    daemon.start()
    drain(daemon)


def test_a_backup_of_the_queue_does_not_take_a_failure_for_done(db, start, tmp_path):
    db.execute(TABLE, "insert into t values (2, 'old'), (5, 'old')")
    daemon = start()
    with held_back(daemon):
        sent = [send(daemon, {"id": 1}), send(daemon, {"id": 2}), send(daemon, {"id": 3}),
                send(daemon, [{"id": 4}, {"id": 5}], max_errors=1),
                send(daemon, {"id": 6}), send(daemon, {"id": 7})]
        shutil.copytree(daemon.directory / "queue", tmp_path / "backup")
    marks = db.rows("select name, id from penstock_ledger where kind = 'queue' and name like '%-%'")
    assert dict(marks) == {one: sha256(f"queue 0 {one}".encode()).hexdigest()
                           for one in (sent[1], sent[3])}  # a stored format
    restore(daemon, tmp_path / "backup")
    assert [entry(daemon, one)["state"] for one in sent] == ["done", "failed"] + ["done"] * 4
    db.execute("delete from t where v = 'old'")
    for one in sent[1], sent[3]:
        retry(daemon, one)
    assert ids(db) == [1, 2, 3, 4, 5, 6, 7] and backlogs(daemon) == {}

    restore(daemon, tmp_path / "backup")
    assert entry(daemon, sent[1])["reply"]["replayed"]
    assert entry(daemon, retry(daemon, sent[3]))["reply"]["replayed"]


def test_a_backup_of_the_queue_does_not_repeat_a_retry(db, start, tmp_path):
    daemon = start()
    with held_back(daemon):
        sent = [send(daemon, {"id": n}) for n in range(3)]
        shutil.copytree(daemon.directory / "queue", tmp_path / "backup")
    daemon.stop()
    db.execute(LOG)
    daemon.start()  # so that the retries are of another series
    for one in sent[1:]:
        retry(daemon, one)
    restore(daemon, tmp_path / "backup")
    assert ids(db) == [0, 1, 2] and backlogs(daemon) == {}


def expire_keys(db, daemon, queue_id):
    """Does what time would, for a pool with a ledger_keep of 1ms."""
    wait_until(lambda: entry(daemon, queue_id)["age_ms"] > 1)
    db.execute("delete from penstock_ledger where expires_at < 253402300799999")


def state(daemon, queue_id):
    found = entry(daemon, queue_id)
    return found["state"], found.get("reply", {}).get("error", {}).get("code")


def test_an_old_backup_of_the_queue_neither_loses_nor_repeats_a_failure(db, start, tmp_path):
    db.execute("create table t (id int, v varchar(40) check (v <> 'bad'))")
    daemon = start("ledger_keep = 1ms")
    with held_back(daemon):
        sent = [send(daemon, {"id": 1}), send(daemon, {"id": 2, "v": "bad"}),
                send(daemon, {"id": 3}), send(daemon, {"id": 4}),
                send(daemon, {"id": 5}, "later")]
        shutil.copytree(daemon.directory / "queue", tmp_path / "backup")
        daemon.stop()
        daemon.start()  # so that the retry is of another series
    db.execute("create table later (id int)")
    again = retry(daemon, sent[4])
    if state(daemon, again) == ("failed", "key_expired"):
        retry(daemon, again)
    expire_keys(db, daemon, sent[1])

    restore(daemon, tmp_path / "backup")
    done, in_doubt = ("done", None), ("failed", "key_expired")
    assert [state(daemon, one) for one in sent] == [done, in_doubt, done, done, in_doubt]
    assert (ids(db), db.count("later")) == ([1, 3, 4], 1)


def test_an_old_backup_of_the_queue_does_not_repeat_the_retry_of_what_it_kept(db, start, tmp_path):
    daemon = start("ledger_keep = 1ms")
    sent = send(daemon, {"id": 1})
    drain(daemon)
    shutil.copytree(daemon.directory / "queue", tmp_path / "backup")
    db.execute(LOG)
    retry(daemon, sent)
    restore(daemon, tmp_path / "backup")
    expire_keys(db, daemon, sent)
    assert state(daemon, retry(daemon, sent)) == ("failed", "key_expired") and ids(db) == [1]


def test_an_old_backup_of_the_queue_does_not_write_a_repeat(db, start, tmp_path):
    db.execute(LOG)
    daemon = start()
    daemon.write("acme", "t", {"id": 1}, headers=KEY).ok()
    with held_back(daemon):
        send(daemon, {"id": 1}, headers=KEY)
        shutil.copytree(daemon.directory / "queue", tmp_path / "backup")
    db.execute("delete from penstock_ledger where kind = 'request'")
    restore(daemon, tmp_path / "backup")
    assert ids(db) == [1] and backlogs(daemon) == {}


def test_two_daemons_with_copies_of_a_queue_write_it_once(db, start, start_daemon, tmp_path):
    db.execute(LOG)
    first = start()
    first.post("/v1/pools/acme/pause").ok()
    for n in range(0, 120, 2):
        send(first, [{"id": n}, {"id": n + 1}], commit=1, post_sql="select 1" if n % 3 else None)
    shutil.copytree(first.directory / "queue", tmp_path / "copy")
    first.post("/v1/pools/acme/resume").ok()
    second = start_daemon(config(db.url).replace("= queue", f"= {tmp_path}/copy"))
    for daemon in first, second:
        drain(daemon)
        assert backlogs(daemon) == {}
    assert ids(db) == list(range(120))


@pytest.mark.engines("mariadb")
def test_what_a_trigger_cannot_roll_back_is_not_doubled(db, start):
    db.execute(TABLE, "create table seen (id int) engine = MyISAM",
               "create trigger s after insert on t for each row insert into seen values (new.id)")
    daemon = start()
    with held_back(daemon):
        for n in range(4):
            send(daemon, {"id": n})
        send(daemon, {"id": "bad"})
    assert db.rows("select id from seen order by id") == [(n,) for n in range(4)]


@pytest.mark.engines("postgres")
def test_a_late_retry_does_not_repeat_what_a_direct_attempt_committed(db, start, start_proxy):
    db.execute("create table t (id int, v varchar(40) constraint short check (v <> 'x'))")
    proxy = start_proxy(db)
    daemon = start("delivery = auto\nledger_keep = 3s", url=proxy.url(db))
    daemon.write("acme", "t", {"id": 0}).ok()
    lose_commit(proxy, "after")
    sent = queued(daemon.write("acme", "t", ndjson([{"id": 1}, {"id": 2, "v": "x"}]), commit=1))
    proxy.refusing = False
    drain(daemon)
    wait_until(lambda: entry(daemon, sent)["age_ms"] > 3000)
    db.execute("alter table t drop constraint short",
               "delete from penstock_ledger where kind = 'request'")
    again = retry(daemon, sent)
    assert ids(db) == [0, 1] and entry(daemon, again)["reply"]["error"]["code"] == "key_expired"
    db.execute("delete from t where id = 1")
    retry(daemon, again)
    assert ids(db) == [0, 1, 2]
