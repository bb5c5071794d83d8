"""delivery=queued and auto: what is accepted, and how it reaches the database."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from harness import wait_until
from harness.client import ndjson
from harness.queue import backlogs, drain, entry, queued

TABLE = "create table t (id int primary key, v varchar(40))"
LOG = "create table t (id int, v varchar(40))"  # where a record written twice stays twice
KEY = {"Idempotency-Key": "k"}


def config(url, pool="", server=""):
    return f'[server]\nqueue_dir = queue\n{server}\n[pool acme]\nurl = "{url}"\n{pool}\n'


@pytest.fixture
def start(db, start_daemon):
    return lambda pool="", server="", url=None, **options: start_daemon(
        config(url or db.url, pool, server), **options)


@contextmanager
def held_back(daemon):
    """What is queued inside is delivered together afterwards."""
    daemon.post("/v1/pools/acme/pause").ok()
    yield
    daemon.post("/v1/pools/acme/resume").ok()
    drain(daemon)


def send(daemon, records, table="t", **options):
    return queued(daemon.write("acme", table, records, **{"delivery": "queued", **options}))


def ids(db):
    return [row[0] for row in db.rows("select id from t order by id")]


def reconfigure(daemon, text):
    daemon.configure(text)
    daemon.post("/v1/reload").ok()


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


@pytest.mark.engines("postgres", "mariadb")
def test_auto_is_direct_until_an_outage_and_never_overtakes(db, start, start_proxy):
    db.execute(TABLE)
    proxy = start_proxy(db)
    daemon = start("delivery = auto", url=proxy.url(db))
    daemon.write("acme", "t", {"id": 1, "v": "0"}).ok()
    assert daemon.write("acme", "t", {"id": 1}).code == "constraint"
    proxy.refusing = True
    proxy.cut()
    for n in range(1, 20):
        queued(daemon.write("acme", "t", {"id": 1, "v": str(n)}, statement_type="upsert"))
    assert wait_until(lambda: backlogs(daemon)["acme"].get("waits_for"))["code"] == "unavailable"
    proxy.refusing = False
    pause = 0.02
    while daemon.write("acme", "t", {"id": 1, "v": str(n := n + 1)},
                       statement_type="upsert").status == 202:
        time.sleep(pause := pause * 1.1)  # so that the queue catches up, however slow it is
    assert backlogs(daemon) == {} and db.rows("select v from t") == [(str(n),)]


@pytest.mark.engines("postgres")
def test_a_request_that_is_queued_at_once_follows_an_attempt_that_is_failing(db, start):
    db.execute("create table t (id int, n serial)")
    daemon = start("max_total = 1")
    transaction = daemon.begin("acme")
    with ThreadPoolExecutor(1) as sender:
        first = sender.submit(send, daemon, {"id": 1}, delivery="auto")
        wait_until(lambda: daemon.pool("acme")["waiting"] or first.done())
        send(daemon, {"id": 2})
    daemon.post(f"/v1/transactions/{transaction}/rollback").ok()
    drain(daemon)
    assert db.rows("select id from t order by n") == [(1,), (2,)]


def lose_commit(proxy, moment):
    """The connection dies at the next commit, and no other can be had."""
    def cut(link):
        proxy.refusing = True
        link.cut()
        proxy.cut()
    return proxy.trap(b"commit", moment, cut)


@pytest.mark.engines("postgres", "mariadb")
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("delivery", ["auto", "queued"])
def test_a_lost_commit_is_neither_doubled_nor_lost(db, start, start_proxy, moment, delivery):
    db.execute(LOG)
    proxy = start_proxy(db)
    daemon = start(url=proxy.url(db))
    send(daemon, {"id": 0})
    drain(daemon)
    lost = lose_commit(proxy, moment)
    sent = send(daemon, [{"id": 1}, {"id": "bad"}], delivery=delivery, max_errors=1)
    assert lost.wait(20)
    daemon.kill()
    proxy.refusing = False
    daemon.start()
    drain(daemon)
    assert ids(db) == [0, 1] and len(entry(daemon, sent)["rejects"]) == 1


@pytest.mark.engines("postgres")
def test_a_request_that_has_committed_a_part_is_resumed_and_not_merged(db, start, start_proxy):
    db.execute(LOG)
    proxy = start_proxy(db)
    daemon = start(url=proxy.url(db))
    send(daemon, {"id": 0})
    drain(daemon)
    proxy.cut_at(b"commit", "before")  # after which it goes alone, and commits in steps
    lost = proxy.cut_at(b"commit", "after")
    send(daemon, [{"id": n} for n in range(1, 6)], commit=2)
    drain(daemon)
    assert lost.is_set() and ids(db) == list(range(6))


@pytest.mark.engines("postgres")
def test_a_lost_commit_that_cannot_be_queued_is_unknown(db, start, start_proxy):
    db.execute(LOG)
    proxy = start_proxy(db)
    daemon = start("delivery = auto", "max_queue = 10", url=proxy.url(db))
    daemon.write("acme", "t", {"id": 0}).ok()
    lose_commit(proxy, "after")
    assert daemon.write("acme", "t", {"id": 1})["outcome"] == "unknown"


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_key_that_expires_in_the_queue(db, start, start_proxy, is_pruned):
    db.execute(LOG)
    proxy = start_proxy(db)
    daemon = start("delivery = auto\nledger_keep = 3s", url=proxy.url(db))
    daemon.write("acme", "t", {"id": 0}).ok()
    lose_commit(proxy, "after")
    sent = queued(daemon.write("acme", "t", {"id": 1}))
    wait_until(lambda: entry(daemon, sent)["age_ms"] > 3000)
    if is_pruned:  # as another daemon would
        db.execute("delete from penstock_ledger")
    proxy.refusing = False
    drain(daemon)
    reply = entry(daemon, sent)["reply"]
    assert ids(db) == [0, 1]
    assert reply["error"]["code"] == "key_expired" if is_pruned else reply["replayed"]


@pytest.mark.engines("sqlite")
def test_keys_are_not_pruned_while_a_repeat_waits(db, start):
    db.execute(LOG)
    daemon = start("rollback_on_failure = true")
    daemon.write("acme", "t", {"id": 1}, headers=KEY).ok()
    send(daemon, {"id": 1}, table="later")
    send(daemon, {"id": 1}, headers=KEY)
    db.execute(f"update penstock_ledger set expires_at = {int(time.time() * 1000)}"
               " where kind = 'request'")
    daemon.stop()
    daemon.start()  # so that pruning is due
    daemon.write("acme", "t", {"id": 2}, headers={"Idempotency-Key": "other"}).ok()
    db.execute("create table later (id int)")
    drain(daemon)
    assert ids(db) == [1, 2]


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
@pytest.mark.parametrize("restore", ["update penstock_ledger set position = 1",
                                     "drop table penstock_ledger"])
def test_a_database_restored_from_a_backup_is_reported_and_written_to(db, start, restore):
    db.execute(LOG)
    daemon = start()
    for n in range(1, 4):
        last = send(daemon, {"id": n})
    drain(daemon)
    db.execute(restore, "delete from t where id > 1")
    send(daemon, {"id": 4})
    drain(daemon)
    assert ids(db) == [1, 4] and backlogs(daemon) == {}
    assert daemon.metric("queue_data_losses_total") == 1 and f"last_id={last}" in daemon.log


@pytest.mark.engines("postgres")
def test_a_blocked_tenant_leaves_connections_to_the_others(db, new_db, servers, start_daemon):
    tenants = [db, new_db("postgres"), new_db("postgres")]
    url = servers["postgres"].url("${database.name}")
    daemon = start_daemon("[server]\nqueue_dir = queue\nmax_connections = 4\n"
                          f'[pool postgres_*]\nurl = "{url}"')
    for tenant in tenants:
        tenant.execute(LOG)
    with closing(db.connect()) as blocker:
        blocker.cursor().execute("begin; lock table t")
        with ThreadPoolExecutor(8) as senders:
            list(senders.map(lambda n: queued(
                daemon.write(tenants[n % 2], "t", {"id": n}, delivery="queued")), range(100)))
        wait_until(lambda: tenants[1].count("t") == 50)
        daemon.write(tenants[2], "t", {"id": 1}).ok()
        assert backlogs(daemon)[db.name]["pending"] == 50
    drain(daemon)
    assert db.count("t") == 50


@pytest.mark.engines("postgres")
def test_listed_tenants_of_one_table_wait_for_their_directory(db, start, start_proxy):
    db.execute("create table tenants (name text); insert into tenants values ('t_a'), ('t_b');"
               "create table t (tenant text, id int, primary key (tenant, id))")
    proxy = start_proxy(db)
    daemon = start(f"""[pool t_*]
                       directory = acme
                       directory_query = select name from tenants
                       directory_refresh = 1s
                       url = "{proxy.url(db)}"
                       allow_any_name = true
                       tenant_column = tenant=${{database.name}}""", url=proxy.url(db))
    daemon.write("t_a", "t", {"id": 0}).ok()
    proxy.refusing = True
    proxy.cut()
    for name in "t_a", "t_b":
        queued(daemon.write(name, "t", {"id": 1}, delivery="auto", headers=KEY))
    daemon.kill()
    daemon.start()
    wait_until(lambda: "waits_for" in backlogs(daemon)["t_b"])
    assert not backlogs(daemon)["t_b"]["held"]
    proxy.refusing = False
    drain(daemon)
    assert db.rows("select * from t order by 1, 2") == [("t_a", 0), ("t_a", 1), ("t_b", 1)]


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
