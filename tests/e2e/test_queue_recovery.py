"""Queued requests that take the long way: resumed, sent again, or found in a backup."""

import io
import shutil

import openpyxl
import pytest

from harness import wait_until
from harness.client import ndjson
from harness.queue import backlogs, drain, entry, queued
from test_queue import LOG, TABLE, config, held_back, ids, lose_commit, send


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


@pytest.mark.engines("mariadb")
def test_what_a_trigger_cannot_roll_back_is_not_doubled(db, start):
    db.execute(TABLE, "create table seen (id int) engine = MyISAM",
               "create trigger seen after insert on t for each row insert into seen values (new.id)")
    daemon = start()
    with held_back(daemon):
        for n in range(4):
            send(daemon, {"id": n})
        send(daemon, {"id": "bad"})
    assert db.rows("select id from seen order by id") == [(n,) for n in range(4)]
