"""A pool from outside, held against PostgreSQL's own list of sessions."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bench.tenants import most_sessions
from harness import wait_until

pytestmark = pytest.mark.threads


@pytest.fixture(scope="module")
def module_db(servers):
    database = servers["postgres"].database()
    database.execute("create table t (n serial, a int, pid int default pg_backend_pid())")
    yield database
    database.drop()


@pytest.fixture
def pg(module_db):
    """Without the last test's rows, or its sessions, which the server ends in its own time."""
    wait_until(lambda: not module_db.count(
        "pg_stat_activity where datname = current_database()"
        " and application_name not in ('', current_setting('application_name'))"))
    module_db.execute("truncate t")
    return module_db


@pytest.fixture
def serve(pg, start_daemon):
    """serve(acme="max_total = 1"). Each pool's sessions bear its name."""
    def config(server="", url=pg.url, **pools):
        return f"[server]\ndrain_timeout = 0\n{server}\n" + "".join(
            f"[pool {name}]\nurl = {url}?application_name={name}\n" + settings.replace(", ", "\n")
            + "\n" for name, settings in pools.items())

    def start(*arguments, **pools):
        return start_daemon(config(*arguments, **pools))

    start.config = config
    return start


def sessions(pg, pool="acme"):
    return {pid for pid, in pg.rows(
        f"select pid from pg_stat_activity where application_name = '{pool}'")}


def expect_sessions(pg, count, pool="acme"):
    wait_until(lambda: len(sessions(pg, pool)) == count, f"{count} sessions of {pool}")


def kill(pg, pid):
    pg.execute(f"select pg_terminate_backend({pid})")
    wait_until(lambda: not pg.rows(f"select 1 from pg_stat_activity where pid = {pid}"))


def backend(daemon, pool="acme", **options):
    """Writes a row, and returns the process that took it."""
    return daemon.write(pool, "t", {"a": 0}, returning="pid", **options).ok()["returned"][0]["pid"]


def hold(daemon, pool="acme"):
    return daemon.post("/v1/transactions", database=pool).ok()["transaction"]


def release(daemon, transaction):
    daemon.post(f"/v1/transactions/{transaction}/commit").ok()


def queue(daemon, cleanup, value=0, pool="acme"):
    """Sends a write that has to wait, and returns its connection once it does."""
    waiting = daemon.pool(pool)["waiting"]
    connection = cleanup.enter_context(closing(daemon.connect()))
    connection.request("POST", f"/v1/records?database.name={pool}&table=t", f'{{"a":{value}}}')
    wait_until(lambda: daemon.pool(pool)["waiting"] > waiting, "the write to queue")
    return connection


def answer(connection):
    return json.load(connection.getresponse())


def test_those_beyond_max_total_are_turned_away_after_max_wait(pg, serve):
    daemon = serve(acme="max_total = 10, max_wait = 500 millis")

    def begin(_):
        start = time.monotonic()
        return daemon.post("/v1/transactions", database="acme"), time.monotonic() - start

    with ThreadPoolExecutor(20) as threads:
        refused = [(reply, took) for reply, took in threads.map(begin, range(20)) if reply.code]
    assert [(reply.status, reply.code) for reply, _ in refused] == [(503, "pool_exhausted")] * 10
    assert all(0.49 < took < 15 for _, took in refused)
    assert len(sessions(pg)) == daemon.pool("acme")["timeouts"] == 10


@pytest.mark.parametrize("merge", ["true", "false"])
def test_waiters_are_served_in_order(pg, serve, cleanup, merge):
    daemon = serve(acme=f"max_total = 1, merge_commits = {merge}")
    held = hold(daemon)
    waiters = [queue(daemon, cleanup, number) for number in range(8)]
    release(daemon, held)
    daemon.write("acme", "t", {"a": 8}).ok()
    assert [answer(waiter)["outcome"] for waiter in waiters] == ["success"] * 8
    assert pg.rows("select a from t order by n") == [(number,) for number in range(9)]


@pytest.mark.parametrize("cause", ["death", "max_idle"])
def test_a_freed_slot_serves_a_waiter(pg, serve, cleanup, cause):
    daemon = serve(acme="max_total = 1" + (", max_idle = 0" if cause == "max_idle" else ""))
    held = hold(daemon)
    [first] = sessions(pg)
    waiter = queue(daemon, cleanup)
    if cause == "death":
        kill(pg, first)
    daemon.post(f"/v1/transactions/{held}/rollback")
    assert answer(waiter)["outcome"] == "success"
    assert pg.value("select pid from t") != first


def test_an_outage_gives_its_cause_backs_off_and_ends_without_traffic(pg, serve, start_proxy):
    proxy = start_proxy(pg)
    proxy.refusing = True
    start = time.monotonic()
    daemon = serve(url=proxy.url(pg), acme="min_idle = 2")
    for _ in range(3):
        reply = daemon.write("acme", "t", {"a": 1})
        assert (reply.status, reply.code) == (503, "unavailable")
        assert "cannot connect" in reply["error"]["message"]
    pool = daemon.pool("acme")
    assert pool["last_error"] and pool["failed_opens"] <= 7 + time.monotonic() - start
    proxy.refusing = False
    expect_sessions(pg, 2)
    wait_until(lambda: "connected again" in daemon.log)
    assert daemon.log.count("warning pool \"acme\" cannot connect") == 1


def test_the_connection_passes_on_when_a_waiter_gives_up(pg, serve, cleanup):
    daemon = serve(acme="max_total = 1")
    with ThreadPoolExecutor(2) as threads:
        for turn in range(10):
            held = hold(daemon)
            leaver = queue(daemon, cleanup)
            hasty = threads.submit(daemon.write, "acme", "t", {"a": 0}, max_wait=f"{turn}ms")
            threads.submit(leaver.close)
            release(daemon, held)
            assert hasty.result().code in (None, "pool_exhausted")
            daemon.write("acme", "t", {"a": 1}).ok()
    assert pg.count("t where a = 1") == 10
    wait_until(lambda: daemon.pool("acme")["idle"] == 1 == len(sessions(pg)))


def test_a_hung_login_ends_and_troubles_no_other_pool(pg, start_daemon, start_proxy, cleanup):
    proxy = start_proxy(pg)
    proxy.stall()
    daemon = start_daemon(f"""
        [pool stuck]
        url = {proxy.url(pg)}
        connect_timeout = -1
        [pool hasty]
        url = {proxy.url(pg)}
        connect_timeout = 100ms
        [pool acme]
        url = {pg.url}
        """)
    waiter = queue(daemon, cleanup, pool="stuck")
    assert daemon.write("hasty", "t", {"a": 1}).code == "timeout"
    daemon.write("acme", "t", {"a": 1}).ok()
    proxy.resume()
    assert answer(waiter)["outcome"] == "success"


def test_overlapping_opens_and_closes_never_pass_max_total(pg, serve):
    daemon = serve(counted="max_total = 3, max_idle = 0, merge_commits = false")
    with most_sessions(pg.server) as samples, ThreadPoolExecutor(10) as threads:
        backends = set(threads.map(lambda _: backend(daemon, "counted"), range(40)))
    assert len(backends) == 40 and 0 < max(samples) <= 3


def test_a_failover_replaces_the_connections_and_rejects_nothing(pg, serve):
    setting = f"alter database {pg.name} set default_transaction_read_only = "
    pg.server.execute(setting + "on")
    try:
        daemon = serve(acme="initial_size = 3")
        wait_until(lambda: daemon.pool("acme")["idle"] == 3)
        demoted = sessions(pg)
        reply = daemon.write("acme", "t", {"a": 1}, max_errors=-1)
        assert (reply["outcome"], reply["rejected"]) == ("retry", 0)
    finally:
        pg.server.execute(setting + "off")
    assert backend(daemon) not in demoted
    wait_until(lambda: not sessions(pg) & demoted)


@pytest.mark.parametrize("soil, probe", [
    ("set search_path = pg_catalog", "current_setting('search_path') <> 'pg_catalog'"),
    ("set role pg_monitor", "current_user = session_user"),
    ("create temporary table t (a int)", "to_regclass('pg_temp.t') is null"),
    ("set work_mem = '9MB'", "current_setting('work_mem') = '7MB'"),
])
def test_the_next_borrower_sees_a_clean_session(pg, serve, soil, probe):
    daemon = serve(acme="max_total = 1, init_sql = set work_mem = '7MB'")
    daemon.sql("acme", soil).ok()
    daemon.sql("acme", f"insert into t (a) select 1 where {probe}").ok()
    assert pg.count("t") == 1


@pytest.mark.engines("mariadb")
def test_use_does_not_outlast_its_request(db, new_db, start_daemon):
    other = new_db("mariadb")
    for database in db, other:
        database.execute("create table t (a int)")
    daemon = start_daemon(f"[pool acme]\nurl = {db.url}\nmax_total = 1")
    daemon.sql("acme", f"use {other.name}").ok()
    daemon.sql("acme", "insert into t values (1)").ok()
    assert (db.count("t"), other.count("t")) == (1, 0)


def test_an_idle_connection_gives_way_and_no_spare_takes_it_back(pg, serve):
    daemon = serve("max_connections = 2", acme="min_idle = 2", beta="")
    expect_sessions(pg, 2)
    kept = backend(daemon, "beta")
    assert (len(sessions(pg)), sessions(pg, "beta")) == (1, {kept})
    assert daemon.pool("beta")["closed"] == 0


def test_a_returned_connection_gives_way_ahead_of_its_own_waiters(pg, serve, cleanup):
    daemon = serve("max_connections = 2", acme="", beta="")
    held = [hold(daemon), hold(daemon)]
    own = queue(daemon, cleanup, 1)
    other = queue(daemon, cleanup, 2, "beta")
    release(daemon, held[0])
    assert answer(other)["outcome"] == answer(own)["outcome"] == "success"
    assert pg.rows("select a from t order by n") == [(2,), (1,)]


def test_a_removed_pool_finishes_its_work(pg, serve, cleanup):
    daemon = serve(acme="max_total = 1")
    held = hold(daemon)
    waiter = queue(daemon, cleanup)
    daemon.configure(serve.config(beta=""))
    daemon.post("/v1/reload").ok()
    assert daemon.write("acme", "t", {"a": 1}).code == "unknown_database"
    backend(daemon, transaction=held)
    release(daemon, held)
    assert answer(waiter)["outcome"] == "success" and pg.count("t") == 2
    expect_sessions(pg, 0)


@pytest.mark.parametrize("settings, failed_tests", [
    ("validation_bypass = 0", 1),
    ("validation_bypass = 0, validation_query = select 1", 1),
    ("validation_bypass = -1", 0),
    ("test_on_borrow = false", 0),
])
def test_a_dead_idle_connection_is_replaced_unseen(pg, serve, settings, failed_tests):
    daemon = serve(acme=settings)
    first = backend(daemon)
    kill(pg, first)
    assert backend(daemon) != first
    assert (pg.count("t"), daemon.pool("acme")["failed_tests"]) == (2, failed_tests)


def test_a_silent_idle_connection_is_replaced_after_validation_timeout(pg, serve, start_proxy):
    proxy = start_proxy(pg)
    daemon = serve(url=proxy.url(pg), acme="initial_size = 3, validation_timeout = 1s, "
                                           "validation_bypass = 0")
    wait_until(lambda: daemon.pool("acme")["idle"] == 3)
    silent = sessions(pg)
    for link in list(proxy.links):
        link.stall()
    assert backend(daemon) not in silent
    proxy.cut()


def test_each_kind_of_validation_needs_a_row(pg, serve):
    never = "validation_query = select 1 where false, "
    daemon = serve(borrow=never + "validation_bypass = 0", create=never + "test_on_create = true",
                   back=never + "test_on_borrow = false, test_on_return = true",
                   idle=never + "test_on_borrow = false, test_while_idle = true, "
                                "eviction_interval = 10ms")
    for pool in "borrow", "create":
        reply = daemon.write(pool, "t", {"a": 1})
        assert reply.status == 503 and "gave no row" in reply["error"]["message"]
    for pool in "back", "idle":
        backend(daemon, pool)
        expect_sessions(pg, 0, pool)
        assert daemon.pool(pool)["failed_tests"] == 1


def test_lifo_and_fifo(pg, serve):
    daemon = serve(last="initial_size = 3", first="initial_size = 3, lifo = false")
    for pool, used in ("last", 1), ("first", 3):
        wait_until(lambda: daemon.pool(pool)["idle"] == 3)
        assert len({backend(daemon, pool) for _ in range(4)}) == used


def test_an_abandoned_transaction_is_rolled_back_for_a_waiter(pg, serve):
    daemon = serve(acme="max_total = 1, abandoned_timeout = 300ms")
    held = hold(daemon)
    daemon.write("acme", "t", {"a": 1}, transaction=held)
    daemon.write("acme", "t", {"a": 2}).ok()
    assert pg.rows("select a from t") == [(2,)]
    assert daemon.post(f"/v1/transactions/{held}/commit").code == "unknown_transaction"


EVICTING = "eviction_interval = 1ms, "

# The settings, and how many of two connections are left in the end.
KEPT = {
    "max_idle = -1": 2, "max_idle = 0": 0, "max_idle = 1": 1,
    "min_evictable_idle = 1ms, eviction_interval = -1": 2,
    "min_evictable_idle = 1ms, eviction_interval = 0": 2,
    EVICTING + "min_evictable_idle = -1": 2, EVICTING + "min_evictable_idle = 0": 2,
    EVICTING + "min_evictable_idle = 1ms": 0,
    EVICTING + "soft_min_evictable_idle = -1": 2, EVICTING + "soft_min_evictable_idle = 0": 2,
    EVICTING + "soft_min_evictable_idle = 1ms, min_idle = 1, max_total = 2": 1,
    "max_lifetime = -1": 2, "max_lifetime = 0": 2, "max_lifetime = 1ms": 0,
    "abandoned_timeout = -1": 2, "abandoned_timeout = 0": 2,
}


def test_what_stays_open_at_minus_one_zero_and_one(pg, serve):
    pools = {f"p{number}": settings for number, settings in enumerate(KEPT)}
    daemon = serve(**pools)
    for pool in pools:
        for held in hold(daemon, pool), hold(daemon, pool):
            release(daemon, held)
    for pool, settings in sorted(pools.items(), key=lambda item: KEPT[item[1]]):
        expect_sessions(pg, KEPT[settings], pool)


def test_what_opens_unasked_at_zero_and_one(pg, serve):
    daemon = serve(none="min_idle = 0, initial_size = 0", spare="min_idle = 1",
                   initial="initial_size = 1")
    for pool, count in ("spare", 1), ("initial", 1), ("none", 0):
        expect_sessions(pg, count, pool)
    for pool, count in ("spare", 2), ("initial", 1):
        hold(daemon, pool)
        expect_sessions(pg, count, pool)


def test_queueing_at_minus_one_zero_and_one(pg, serve, cleanup):
    one = "max_total = 1, "
    daemon = serve(unbounded="max_total = -1", never=one + "max_wait = 0",
                   brief=one + "max_wait = 1ms", nobody=one + "max_waiters = 0",
                   single=one + "max_waiters = 1", acme=one + "max_wait = -1, max_waiters = -1")
    for _ in range(9):
        hold(daemon, "unbounded")
    assert len(sessions(pg, "unbounded")) == 9

    held = {pool: hold(daemon, pool) for pool in ("never", "brief", "nobody", "single", "acme")}
    waiters = [queue(daemon, cleanup, pool=pool) for pool in ("single", "acme", "acme")]
    for pool in "never", "brief", "nobody", "single":
        assert daemon.write(pool, "t", {"a": 1}).code == "pool_exhausted"
    for transaction in held.values():
        release(daemon, transaction)
    assert [answer(waiter)["outcome"] for waiter in waiters] == ["success"] * 3


def test_zero_and_minus_one_are_no_timeout_and_no_bar_to_writing(pg, serve):
    slow = "validation_bypass = 0, validation_query = select pg_sleep(0.02), " \
           "init_sql = select pg_sleep(0.02), "
    daemon = serve(**{f"p{value}": slow + f"connect_timeout = {value}, validation_timeout = "
                                          f"{value}, schema_cache_size = {value}"
                      for value in (-1, 0)},
                   login="init_sql = select pg_sleep(5), connect_timeout = 1ms",
                   test="validation_bypass = 0, validation_query = select pg_sleep(5), "
                        "validation_timeout = 1ms",
                   cache="schema_cache_size = 1")
    assert [daemon.write(pool, "t", {"a": 1}).code for pool in (
        "p-1", "p0", "cache", "login", "test")] == [None, None, None, "timeout", "unavailable"]
