"""Errors have PostgreSQL's own form, and operators' commands work on its clients too."""

import random
import resource
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import wait_until
from harness.pgwire import (SYNC, TERMINATE, WireClient, bind, close, describe, error_fields,
                            execute, message, packet, parse, query, startup, summary)

from .checks import fails_with, running, value

pytestmark = pytest.mark.threads

SLEEP = "select pg_sleep(100)"


def last_word(client):
    """The SQLSTATE with which the connection ends."""
    kind, body = client.read_until("")[-1]
    assert kind == "E" and error_fields(body)["S"] == "FATAL"
    return error_fields(body)["C"]


def refusal(front, database="app", **parameters):
    client = front.unopened()
    client.send(startup({"user": "anyone", "database": database, **parameters}))
    return last_word(client)


def test_logins_that_are_refused(pg, start_front):
    front = start_front(more=f"""
        [pool file]
        url = sqlite:file.db
        [pool rows]
        url = "{pg.url}"
        tenant_column = tenant=1
        [pool t_*]
        url = "{pg.server.url('${match}')}"
        """)
    assert refusal(front, "nonesuch") == refusal(front, "t_nonesuch") == "3D000"
    assert refusal(front, "file") == refusal(front, replication="database") == "0A000"
    assert refusal(front, "rows") == "42501"
    with pytest.raises(psycopg.Error, match="uses the sqlite driver"):
        front.connect("file")
    assert value(front.connect(f"T_{pg.name}"), "select current_database()") == pg.name


def test_a_pool_behind_another_pooler_is_refused(new_db, start_front):
    with pytest.raises(psycopg.Error, match="behind another pooler"):
        start_front(url=new_db("pgbouncer_postgres").url).connect()


def test_an_exhausted_pool_fails_the_statement_alone(start_front):
    front = start_front("max_total = 1\nmax_wait = 50ms\ninitial_size = 1")
    front.await_pool(idle=1)
    holder, late = front.raw(), front.raw()
    holder.ask(query("begin"))
    assert late.ask(query("select 1")) == ["53300", "ZI"]
    assert late.ask(parse("", "select 1"), bind(""), execute(), SYNC) == ["53300", "ZI"]
    assert front.daemon.metric('errors_total{code="pool_exhausted"}') == 2
    holder.ask(query("commit"))
    front.await_pool(idle=1)
    assert ("1",) in late.ask(query("select 1"))


def test_too_many_clients(start_front):
    front = start_front(server="max_clients = 3")
    wait_until(lambda: front.daemon.get("/v1/pools")["clients"] == 1, "the probes to have gone")
    for _ in range(3):
        front.unopened()
    assert refusal(front) == "53300"


def test_a_lost_server(pg, start_front, start_proxy):
    proxy = start_proxy(pg)
    front = start_front(url=proxy.url(pg))
    busy, idle = front.raw(), front.connect()
    idle.execute("set work_mem = '7MB'")
    front.await_pool(active=0)
    busy.ask(query("begin"))
    proxy.refusing = True
    proxy.cut()
    assert last_word(busy) == "08006"
    with fails_with("08006"):
        idle.execute("select 1")
    assert refusal(front) == "57P03"

    def is_back():
        try:
            return value(idle, "show work_mem") == "7MB"
        except psycopg.OperationalError:
            return False

    proxy.refusing = False
    wait_until(is_back, "the client to get a new connection")


def test_a_session_that_the_server_ends(pg, roomy):
    busy, idle = roomy.raw(), roomy.connect()
    busy.ask(query("begin"))
    idle.execute("select 1")
    roomy.await_pool(active=1)
    pg.execute("select pg_terminate_backend(pid, 30000) from pg_stat_activity"
               " where datname = current_database() and application_name = 'penstock'")
    assert last_word(busy) == "57P01"
    assert value(idle, "select 1") == 1


def test_cancel_reaches_its_own_statement_alone(pg, front):
    sleeper, waiter, bystander = front.raw(), front.raw(), front.raw()
    sleeper.send(query(SLEEP))
    wait_until(lambda: running(pg, SLEEP), "the statement to run")
    waiter.send(query("select 1"))
    front.await_pool(waiting=1)
    bystander.cancel()
    sleeper.cancel(sleeper.key[:4] + bytes(byte ^ 1 for byte in sleeper.key[4:]))
    waiter.cancel()
    assert summary(waiter.read_until("Z")) == ["57014", "ZI"]
    assert running(pg, SLEEP)

    sleeper.cancel()
    assert summary(sleeper.read_until("Z"))[-2:] == ["57014", "ZI"]
    assert ("1",) in waiter.ask(query("select 1"))


def test_a_client_that_hangs_up_stops_its_statement(pg, front):
    client = front.raw()
    client.send(query(SLEEP))
    wait_until(lambda: running(pg, SLEEP), "the statement to run")
    client.close()
    wait_until(lambda: not running(pg, SLEEP), "the statement to stop")
    assert value(front.connect(), "select 1") == 1


@pytest.mark.parametrize("before", [None, [], [query("begin")]], ids=["login", "idle", "begun"])
def test_a_terminate_inside_an_unfinished_message_is_a_hang_up(start_front, before):
    front = start_front("abandoned_timeout = -1", "client_timeout = 1h")
    client = front.unopened() if before is None else front.raw()
    unfinished = b"" if before is None else parse("", "select " + "1" * 20)[:10]
    client.send(*before or [], unfinished + TERMINATE)
    client.socket.shutdown(socket.SHUT_WR)
    client.read_until("")
    assert front.daemon.get("/v1/activity")["requests"] == []


@pytest.mark.parametrize("messages", [
    [query("begin; insert into t values (1)")],
    [parse("", "insert into t values (1)"), bind(""), execute()],
    [query("copy t from stdin")],
])
def test_abandoned_timeout(pg, start_front, messages):
    pg.execute("create table t (a int)")
    front = start_front("abandoned_timeout = 200ms")
    listener, client = front.connect(), front.raw()
    listener.execute("listen news")
    client.send(*messages)
    assert last_word(client) == "25P03"
    assert value(listener, "select count(*) from t, pg_sleep(0.4)") == 0


def test_pause_holds_clients_until_the_pool_has_moved(pg, new_db, front):
    moved = new_db("postgres")
    client, pinned = front.raw(work_mem="7MB"), front.raw()
    client.ask(parse("s", "select current_database(), current_setting('work_mem')"), SYNC)
    pinned.ask(query("listen news"))
    front.daemon.post("/v1/pools/app/pause").ok()
    assert last_word(pinned) == "57P01"

    client.send(bind("s"), execute(), SYNC)
    front.await_pool(waiting=1)
    front.daemon.configure(front.daemon.config.read_text().replace(pg.url, moved.url))
    front.daemon.post("/v1/reload").ok()
    front.daemon.post("/v1/pools/app/resume").ok()
    assert (moved.name, "7MB") in summary(client.read_until("Z"))


def test_a_reload_ends_only_the_clients_that_it_concerns(pg, start_front):
    other = f'[pool other]\nurl = "{pg.url}"'
    front = start_front(more=other)
    stays, idle, pinned = front.raw(), front.raw("other"), front.raw("other")
    for client in stays, pinned:
        client.ask(query("create temp table t (a int)"))
    front.daemon.configure(front.daemon.config.read_text().replace(other, "max_total = 7"))
    front.daemon.post("/v1/reload").ok()
    idle.send(query("select 1"))
    assert last_word(idle) == last_word(pinned) == "3D000"
    assert "SELECT 0" in stays.ask(query("table t"))


def test_a_drain_lets_transactions_finish(pg, roomy):
    pg.execute("create table t (a int)")
    busy, idle, eager, pinned = (roomy.raw() for _ in range(4))
    pinned.ask(query("listen news"))
    busy.ask(query("begin; insert into t values (1)"))
    roomy.daemon.signal(signal.SIGTERM)
    assert last_word(pinned) == "57P01"
    eager.send(query("select 1"))
    assert (last_word(eager), refusal(roomy)) == ("57P01", "57P03")
    assert busy.ask(query("commit")) == ["COMMIT", "ZI"]
    assert last_word(idle) == last_word(busy) == "57P01"
    roomy.daemon.wait()
    assert pg.count("t") == 1


def test_a_drain_ends_at_its_timeout(pg, start_front):
    front = start_front(server="drain_timeout = 100ms")
    client = front.raw()
    client.send(query(SLEEP))
    wait_until(lambda: running(pg, SLEEP), "the statement to run")
    front.daemon.stop()
    assert last_word(client) == "57P01"
    wait_until(lambda: not running(pg, SLEEP), "the statement to stop")


@pytest.mark.parametrize("sent, sqlstate", [
    (b"Q\0\0\0\0", "08P01"),
    (message("?"), "08P01"),
    (message("B", b"no end"), "08P01"),
    (b"Q" + struct.pack("!I", 100_000_000), "54000"),
])
def test_bad_messages(front, sent, sqlstate):
    client = front.raw()
    client.send(sent)
    assert last_word(client) == sqlstate
    assert value(front.connect(), "select 1") == 1


@pytest.mark.parametrize("sent, sqlstate", [
    (b"GET / HTTP/1.1\r\n\r\n", "08P01"),
    (packet(80877103) + query("select 1"), "08P01"),
    (startup({"user": "anyone"}, 2 << 16), "0A000"),
    (startup({"database": "app"}), "28000"),
])
def test_bad_startups(front, sent, sqlstate):
    client = front.unopened()
    client.send(sent)
    assert last_word(client) == sqlstate


def test_a_newer_client_is_told_the_version(front):
    client = front.unopened()
    client.send(startup({"user": "u", "database": "app", "_pq_.new": "1"}, 3 << 16 | 2))
    replies = client.read_until("Z")
    assert replies[0] == ("v", struct.pack("!II", 3 << 16, 1) + b"_pq_.new\0")
    assert replies[-1] == ("Z", b"I")


def test_a_login_that_never_comes(start_front):
    assert start_front(server="client_timeout = 1s").unopened().read() == ("", b"")


def test_damaged_messages_harm_nobody_else(pg, front):
    pg.execute("create table t (a text)")
    chance, other = random.Random(1), front.connect()
    sound = b"".join([parse("s", "select $1"), bind("s", "x"), describe("s"), execute(), SYNC,
                      query("copy t from stdin"), message("d", b"x\n"), message("c"),
                      close("s"), SYNC, query("set app.x = 1; reset all"), TERMINATE])
    for _ in range(150):
        damaged = bytearray(sound)
        damaged[chance.randrange(len(sound))] = chance.choice(b"\0\1\4\xffBCDEFHPQSXcdf")
        with front.raw() as client:
            client.send(damaged)
            client.socket.shutdown(socket.SHUT_WR)
            client.read_until("")
        assert value(other, "select coalesce(current_setting('app.x', true), '')") == ""


def test_a_client_needs_one_open_file_where_an_http_client_needs_two(start_front):
    front = start_front(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    for _ in range(front.daemon.get("/v1/pools")["max_clients"] + 20):
        assert ("1",) in front.raw().ask(query("select 1"))


def test_clients_that_cancel_and_hang_up_beside_http(start_front):
    front = start_front("max_total = 3")
    scripts = [[query("select pg_sleep(0.02)")], [query("begin"), query("select 1")],
               [query("listen a")], [query("set work_mem = '5MB'"), TERMINATE],
               [parse("s", "select pg_sleep(0.01)"), bind("s"), execute()],
               [query("select generate_series(1, 100000)")], [query("discard all")]]

    def come_and_go(seed):
        chance = random.Random(seed)
        for _ in range(15):
            with WireClient(front.socket).log_in("app") as client:
                client.send(*chance.choice(scripts))
                if chance.random() < 0.5:
                    client.cancel()
            front.daemon.sql("app", "select 1").ok()

    with ThreadPoolExecutor(5) as threads:
        list(threads.map(come_and_go, range(5)))
    front.await_pool(active=0, pinned=0, waiting=0)
    assert value(front.connect(), "show work_mem") == "4MB"


def test_an_account_that_may_not_see_its_sessions_state_is_refused(pg, start_front):
    user = f"{pg.name}_blind"
    pg.execute(f"create user {user} password '{pg.server.password}'",
               "revoke select on pg_locks from public")
    front = start_front("max_total = 1", url=pg.url.replace(pg.server.user, user, 1))
    assert refusal(front) == refusal(front) == "42501"
    pg.execute("grant select on pg_locks to public")
    assert value(front.connect(), "select 1") == 1
