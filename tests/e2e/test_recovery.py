"""Whatever happens to a database, Penstock answers truthfully, and then carries on by itself."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until

pytestmark = pytest.mark.engines("postgres", "mariadb")


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (n int, s text)")


@pytest.fixture
def serve(start_daemon):
    """serve(url, settings) starts a daemon whose pool is `a`."""
    return lambda url, settings="": start_daemon(f'[pool a]\nurl = "{url}"\n{settings}')


def records(count):
    return [{"n": n, "s": "x" * 100} for n in range(count)]


def assert_retry(reply, *codes):
    assert (reply.status, reply["outcome"]) == (503, "retry") and reply.code in codes, reply
    assert "Retry-After" in reply.headers and not reply.json.get("rejected")


def write_once_it_is_back(daemon):
    def accepted():
        reply = daemon.write("a", "t", {"n": -1})
        assert reply["outcome"] in ("success", "retry"), reply
        return reply.status == 200

    wait_until(accepted, "a write to succeed")


def test_server_down_at_start_and_restarted_later(db, serve):
    db.server.stop()
    daemon = serve(db.url, "min_idle = 1")
    assert_retry(daemon.write("a", "t", records(1), max_wait="100ms"), "unavailable")
    db.server.start()
    wait_until(lambda: daemon.pool("a")["idle"] > 0, "a connection, without any traffic")
    daemon.write("a", "t", records(1)).ok()

    db.server.kill()
    db.server.start()
    write_once_it_is_back(daemon)
    assert db.count("t") == 2


@pytest.mark.parametrize("settings", ("validation_bypass = 0", "test_on_borrow = false"))
def test_dropped_idle_connections_go_unnoticed(db, serve, start_proxy, settings):
    proxy = start_proxy(db)
    daemon = serve(proxy.url(db), f"initial_size = 3\n{settings}")
    wait_until(lambda: daemon.pool("a")["idle"] == 3)
    for _ in range(2):
        proxy.cut()
        daemon.write("a", "t", records(5)).ok()
    assert db.count("t") == 10


def test_sessions_ended_by_the_server_go_unnoticed(db, serve):
    daemon = serve(db.url)
    daemon.write("a", "t", records(1)).ok()
    if db.engine == "postgres":
        db.execute("select pg_terminate_backend(pid, 10000) from pg_stat_activity"
                   " where datname = current_database() and pid <> pg_backend_pid()")
    else:
        with closing(db.server.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("select id from information_schema.processlist"
                           f" where db = '{db.name}' and host like '127%'")
            for (session,) in cursor.fetchall():
                cursor.execute(f"kill {session}")
    daemon.write("a", "t", records(1)).ok()
    assert db.count("t") == 2
    wait_until(lambda: daemon.pool("a")["closed"] == 1)


def test_outage_midway_rejects_nothing(db, serve, start_proxy):
    def fail_for_good(link):
        proxy.refusing = True
        proxy.cut()

    proxy = start_proxy(db)
    daemon = serve(proxy.url(db))
    sent = [*records(40), {"n": 40, "s": "the last straw"}]
    proxy.trap(b"the last straw", "during", fail_for_good)
    reply = daemon.write("a", "t", sent, commit=20, max_errors=-1, max_wait="200ms")
    assert (reply.status, reply["outcome"], reply["rejected"]) == (409, "partial", 0)
    assert reply["committed"] == reply["written"] == db.count("t") == 40

    proxy.refusing = False
    wait_until(lambda: daemon.write("a", "t", sent, skip=reply["committed"]).status == 200)
    assert db.rows("select n from t order by n") == [(n,) for n in range(41)]


def test_outage_while_looking_for_a_bad_record(db, serve, start_proxy):
    db.execute("create table u (n int check (n <> 30), s text)")
    proxy = start_proxy(db)
    cut = proxy.cut_at(b"rollback")
    reply = serve(proxy.url(db)).write("a", "u", records(150))
    assert cut.is_set() and (reply.code, reply["error"].get("record")) == ("constraint", 31)


def test_failover_to_read_only(db, cleanup, serve):
    def set_read_only(on):
        if db.engine == "postgres":
            db.server.execute(f"alter system set default_transaction_read_only = {on}")
            db.server.execute("select pg_reload_conf()")
            wait_until(lambda: db.value("show transaction_read_only") == on)
        else:
            db.server.execute(f"set global read_only = {on}")

    account = ""
    if db.engine == "mariadb":  # where read_only spares administrators
        db.execute(f'create user app identified by \'pw\'; grant all on "{db.name}".* to app')
        cleanup.callback(db.execute, "drop user app")
        account = "user = app\npassword = pw"
    daemon = serve(db.url, account)
    daemon.write("a", "t", records(1)).ok()

    cleanup.callback(set_read_only, "off")
    set_read_only("on")
    for size in (1, 50):
        assert_retry(daemon.write("a", "t", records(size), max_errors=-1), "unavailable")
    wait_until(lambda: daemon.pool("a")["closed"] > 0, "the connections to be replaced")
    set_read_only("off")
    write_once_it_is_back(daemon)
    assert db.count("t") == 2


def test_stalled_server(db, serve, start_proxy):
    proxy = start_proxy(db)
    daemon = serve(proxy.url(db), "max_total = 1\nconnect_timeout = 2s")
    daemon.write("a", "t", records(1)).ok()
    proxy.stall_at(b"into the void", "during")
    reply = daemon.write("a", "t", {"s": "into the void"}, statement_timeout="100ms")
    assert_retry(reply, "timeout")
    write_once_it_is_back(daemon)
    proxy.resume()
    assert db.count("t") == 2


def test_client_that_leaves_a_stalled_write_frees_its_connection(db, serve, start_proxy):
    proxy = start_proxy(db)
    daemon = serve(proxy.url(db), "max_total = 1")
    stalled = proxy.stall_at(b"into the void", "during")
    with closing(daemon.connect()) as client:
        client.request("POST", "/v1/sql?database.name=a",
                       "insert into t values (0, 'into the void')")
        assert stalled.wait(20)
    write_once_it_is_back(daemon)
    proxy.resume()
    assert db.rows("select n from t") == [(-1,)]


def test_waiters_are_served_when_the_server_returns(db, serve, start_proxy):
    proxy = start_proxy(db)
    proxy.stall()
    daemon = serve(proxy.url(db), "merge_commits = false")
    with ThreadPoolExecutor() as threads:
        replies = [threads.submit(daemon.write, "a", "t", records(1)) for _ in range(3)]
        wait_until(lambda: daemon.pool("a")["waiting"] == 3)
        proxy.resume()
        assert [reply.result().ok()["written"] for reply in replies] == [1, 1, 1]


# A server's disk cannot be filled without root, so a trigger raises the error of a full one.
FULL_DISK = {
    "postgres": ("""create function no_room() returns trigger language plpgsql
                    as 'begin raise disk_full; end';
                    create trigger no_room before insert on t
                    for each row when (new.n = 30) execute function no_room()""",
                 "drop trigger no_room on t"),
    "mariadb": ("""create trigger no_room before insert on t for each row
                   if new.n = 30 then signal sqlstate 'HY000' set mysql_errno = 1114; end if""",
                "drop trigger no_room"),
    "sqlite": ("create table ballast as select zeroblob(200000)", "drop table ballast"),
}


@pytest.mark.engines("postgres", "mariadb", "sqlite")
def test_full_disk(db, serve):
    fill, free = FULL_DISK[db.engine]
    db.execute(fill)
    daemon = serve(db.url, "init_sql = pragma max_page_count = 55" * (db.engine == "sqlite"))
    assert_retry(daemon.write("a", "t", records(500), max_errors=-1), "unavailable")
    assert db.count("t") == 0
    db.execute(free)
    assert daemon.write("a", "t", records(500)).ok()["written"] == db.count("t") == 500


@pytest.mark.engines("mariadb")
def test_no_stranger_is_killed_for_a_session_from_before_a_restart(db, serve, cleanup):
    db.server.restart()
    daemon = serve(db.url, "test_on_borrow = false")
    daemon.write("a", "t", records(1)).ok()
    [(number,)] = db.rows("select connection_id()")
    wait_until(lambda: db.rows("select unix_timestamp() > (uuid_short() >> 24 & 0xFFFFFFFF)")[0][0])
    db.server.restart()

    strangers = [cleanup.enter_context(closing(db.server.connect())) for _ in range(number)]
    write_once_it_is_back(daemon)
    wait_until(lambda: daemon.pool("a")["closed"] == 1)
    for stranger in strangers:
        stranger.ping(reconnect=False)
