"""The queue and delivery=auto when a database is down, blocked or loses a commit."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until
from harness.queue import backlogs, drain, entry, queued
from queue_support import KEY, LOG, TABLE, config, ids, lose_commit, send


@pytest.fixture
def start(db, start_daemon):
    return lambda pool="", server="", url=None, **options: start_daemon(
        config(url or db.url, pool, server), **options)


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
