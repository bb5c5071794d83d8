"""delivery=queued: what is accepted, and how it reaches the database."""

import gzip
import time

import pytest

from harness import wait_until
from harness.queue import backlogs, drain, entry, queued
from queue_support import KEY, LOG, TABLE, config, held_back, ids, reconfigure, send


@pytest.fixture
def start(db, start_daemon):
    return lambda pool="", server="", url=None, **options: start_daemon(
        config(url or db.url, pool, server), **options)


def test_it_is_answered_first_and_written_later(db, start):
    db.execute(TABLE)
    daemon = start()
    with held_back(daemon):
        first = send(daemon, [{"id": 1}, {"id": 2}])
        assert entry(daemon, first)["state"] == "pending" and ids(db) == []
        assert backlogs(daemon)["acme"]["pending"] == daemon.metric("queue_pending") == 1
        assert daemon.metric("queue_oldest_age_seconds") > 0 < daemon.metric("queue_bytes")
    assert ids(db) == [1, 2] and backlogs(daemon) == {}
    assert entry(daemon, first)["state"] == "done" and entry(daemon, first)["reply"]["written"] == 2
    assert daemon.metric('records_total{pool="acme",result="written"}') == 2
    assert daemon.metric("queue_delivered_total") == 1 and daemon.metric("queue_bytes") == 0


def test_order_is_kept_among_requests_of_every_kind(db, start):
    db.execute(TABLE)
    daemon = start()
    with held_back(daemon):
        send(daemon, [{"id": 1, "v": "a"}, {"id": 2, "v": "a"}])
        send(daemon, {"id": 1, "v": "b"}, statement_type="upsert")
        send(daemon, {"id": 2}, statement_type="delete")
        send(daemon, "id,v\n2,c\n", format="csv")
        queued(daemon.sql("acme", "update t set id = id + ?", delivery="queued",
                          **{"sql.args.1.value": 10, "sql.args.1.type": "4"}))
        send(daemon, gzip.compress(b'{"id":1,"v":"d"}'), headers={"Content-Encoding": "gzip"})
        send(daemon, {"id": 11, "v": "e"}, table=None, sql="update t set v = $v where id = $id")
        send(daemon, [{"id": n, "v": "x" * 40} for n in range(100, 10100)], commit=3000)
        for value in "fgh":
            send(daemon, {"id": 100, "v": value}, statement_type="update")
    assert db.rows("select * from t where id <= 100 order by id") == [
        (1, "d"), (11, "e"), (12, "c"), (100, "h")]
    assert db.count("t") == 10003 and backlogs(daemon) == {}
    assert list((daemon.directory / "queue/contents").iterdir()) == []


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("has_trigger", [False, True])
def test_small_requests_share_a_transaction_and_one_ledger_row(db, start, has_trigger):
    db.execute("create table t (id int, n serial); create table u (id int, n serial)")
    if has_trigger:
        db.execute("""create function seen() returns trigger language plpgsql as $$
                      begin new.n = (select count(*) from t); return new; end $$;
                      create trigger seen before insert on u for each row execute function seen();
                      alter table t add tx xid8 default pg_current_xact_id()""")
    else:
        db.execute("alter table t add tx xid8 default pg_current_xact_id()")
    daemon = start()
    with held_back(daemon):
        for n in range(1, 41):
            send(daemon, {"id": n})
            send(daemon, {"id": n}, table="u")
    for table in "tu":
        assert db.rows(f"select id from {table} order by n") == [(n,) for n in range(1, 41)]
    assert db.value("select count(*) from u where n <> id") == 0
    assert db.value("select count(distinct tx::text) from t") == 1
    assert db.rows("select kind, position from penstock_ledger") == [("queue", 80)]


@pytest.mark.engines("postgres")
def test_a_child_row_follows_its_parent(db, start):
    db.execute(TABLE, "create table child (id int references t); insert into t values (0)")
    daemon = start()
    with held_back(daemon):
        for n in range(5):
            send(daemon, {"id": n}, table="child")
            send(daemon, {"id": n + 1})
    assert db.count("child") == 5 and backlogs(daemon) == {}


@pytest.mark.engines("sqlite")
def test_what_needs_no_database_is_checked_first(db, start):
    daemon = start()

    def refusal(body, **options):
        reply = daemon.write("acme", "t", body, delivery="queued", **options)
        return reply.status, reply.code

    assert refusal('{"id": 1}\n{"id": }\n') == (400, "bad_input")
    assert refusal(b"not gzip, but long enough", format="json",
                   headers={"Content-Encoding": "gzip"}) == (400, "bad_input")
    assert refusal('{"id": }', rollback_on_failure=True) == (503, "bad_input")
    assert refusal({"id": 1}, type_map="a:b") == (400, "bad_request")
    for option in {"returning": "id"}, {"once": True}, {"watermark": "w", "watermark_owner": "o"}:
        assert refusal({"id": 1}, **option) == (400, "bad_request")
    assert daemon.write("nobody", "t", {"id": 1}, delivery="queued").code == "unknown_database"
    assert daemon.metric("queue_accepted_total") == 0


@pytest.mark.engines("sqlite")
def test_a_default_leaves_alone_what_cannot_be_queued(db, start):
    db.execute(TABLE)
    daemon = start("delivery = queued")
    assert daemon.write("acme", "t", {"id": 1}, returning="id").ok()["returned"]
    assert daemon.write("acme", "t", {"id": 2}, dry_run=True).ok()["dry_run"]
    transaction = daemon.begin("acme")
    daemon.write("acme", "t", {"id": 3}, transaction=transaction).ok()
    daemon.post(f"/v1/transactions/{transaction}/rollback").ok()
    queued(daemon.write("acme", "t", {"id": 4}))
    drain(daemon)
    assert ids(db) == [1, 4]


@pytest.mark.engines("sqlite")
def test_max_rate_limits_what_is_accepted_and_not_the_delivery(db, start):
    db.execute(TABLE)
    daemon = start("max_rate = 2")
    send(daemon, [{"id": n} for n in range(500)])
    assert daemon.write("acme", "t", {"id": -1}, delivery="auto").code == "rate_limited"
    drain(daemon)
    assert db.count("t") == 500


@pytest.mark.engines("sqlite")
def test_without_queue_dir_there_is_no_queue(db, daemon, penstock, tmp_path):
    for reply in daemon.write(db, "t", {"id": 1}, delivery="auto"), daemon.get("/v1/queue"):
        assert reply.status == 400 and "queue_dir" in reply["error"]["hint"]
    (tmp_path / "c.ini").write_text(f"[defaults]\ndelivery = auto\n[pool acme]\nurl = {db.url}")
    assert "c.ini:2: this delivery needs a queue" in penstock("check", "-c", "c.ini").stderr
    result = penstock("put", db.url, "t", "--delivery", "queued", stdin='{"id":1}')
    assert result.status == 1 and "only a daemon has a queue" in result.stderr


def test_a_key_takes_effect_once_whichever_way_it_goes(db, start):
    db.execute(LOG)
    daemon = start()
    daemon.write("acme", "t", {"id": 0}, headers={"Idempotency-Key": "direct"}).ok()
    with held_back(daemon):
        first = send(daemon, {"id": 1}, headers=KEY)
        again = daemon.write("acme", "t", {"id": 1}, delivery="auto", headers=KEY)
        assert queued(again) == first and again["replayed"]
        other = daemon.write("acme", "t", {"id": 2}, delivery="queued", headers=KEY)
        assert other.code == "key_reused"
        repeat = send(daemon, {"id": 0}, headers={"Idempotency-Key": "direct"})
        send(daemon, {"id": 3})
    assert entry(daemon, repeat)["reply"]["replayed"]
    assert daemon.write("acme", "t", {"id": 1}, headers=KEY).ok()["replayed"]
    send(daemon, {"id": 1}, headers=KEY)
    drain(daemon)
    assert ids(db) == [0, 1, 3]


@pytest.mark.engines("postgres")
def test_a_request_is_written_as_it_was_accepted(db, start):
    db.execute("create table t (id int, v text, at timestamptz)")
    script = "function transform(record) record.v = '%s' return record end"
    daemon = start("table = t\nset = at:@now\nscript = s\n[script s]\nfile = s.lua",
                   files={"s.lua": script % "old"})
    with held_back(daemon):
        times = [time.time()]
        for n in range(3):
            send(daemon, {"id": n}, table=None)
            times.append(time.time())
        (daemon.directory / "s.lua").write_text(script % "new")
        reconfigure(daemon, config(db.url, "table = u\nstatement.type = delete\nscript = s\n"
                                           "[script s]\nfile = s.lua"))
    rows = db.rows("select v, extract(epoch from at)::float from t order by id")
    assert [v for v, _ in rows] == ["old"] * 3
    assert all(times[n] <= at <= times[n + 1] for n, (_, at) in enumerate(rows))


@pytest.mark.engines("sqlite")
def test_a_removed_pool_keeps_its_requests_and_an_alias_takes_them(db, start):
    db.execute(TABLE)
    daemon = start()
    daemon.post("/v1/pools/acme/pause").ok()
    send(daemon, {"id": 1, "v": "first"})
    renamed = config(db.url).replace("acme", "bolt")
    reconfigure(daemon, renamed)
    wait_until(lambda: backlogs(daemon)["acme"]["held"])
    assert backlogs(daemon)["acme"]["waits_for"]["code"] == "unknown_database"

    reconfigure(daemon, renamed + "[lookup]\nacme = bolt\n")
    daemon.write("bolt", "t", {"id": 1, "v": "second"}, statement_type="upsert", delivery="auto")
    assert daemon.post("/v1/queue/retry", database="acme", only="held").ok()["retried"] == 1
    drain(daemon)
    assert db.rows("select v from t") == [("second",)] and backlogs(daemon) == {}


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("restarts", [False, True])
def test_a_pool_that_is_renamed_in_one_step_keeps_its_requests_flowing(db, start, restarts):
    db.execute(TABLE)
    daemon = start()
    daemon.post("/v1/pools/acme/pause").ok()
    send(daemon, {"id": 1})
    daemon.configure(config(db.url).replace("acme", "bolt") + "[lookup]\nacme = bolt\n")
    if restarts:
        daemon.stop()
        daemon.start()
    daemon.post("/v1/reload").ok()
    drain(daemon)
    assert ids(db) == [1]


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("delivery", ["auto", None])
def test_a_routed_body_is_queued_database_by_database(db, new_db, start, delivery):
    other = new_db("postgres")
    for one in db, other:
        one.execute("create table t (id int primary key, day date)")
    db.execute("insert into t values (3)")
    daemon = start(f'delivery = auto\n[pool other]\nurl = "{other.url}"')
    body = "to,id,day\nacme,1,03/04/2026\nother,2,25/04/2026\nacme,3,05/04/2026\n"
    daemon.post("/v1/pools/acme/pause").ok()
    reply = daemon.write("*", "t", body, format="csv", database_field="to", delivery=delivery,
                         max_errors=1)
    assert (reply.status, reply["outcome"], reply["written"]) == (202, "queued", 1)
    assert reply["databases"]["other"]["outcome"] == "success"
    daemon.kill()
    daemon.start()
    drain(daemon)
    assert db.value("select day::text from t where id = 1") == "2026-04-03"

    sent = reply["databases"]["acme"]["id"]
    assert daemon.get(f"/v1/queue/{sent}/body").text == "to,id,day\nacme,3,05/04/2026\n"
    assert [one["line"] for one in entry(daemon, sent)["rejects"]] == [4]
