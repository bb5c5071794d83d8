"""Tenants of one database on shared connections: their bound, limits, figures and upkeep."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bench import tenants
from bench.tenants import TABLE
from harness import wait_until

pytestmark = pytest.mark.engines("postgres")
NAMES = [f"t{number}" for number in range(40)]


@pytest.fixture
def serve(db, start_daemon):
    db.execute("; ".join(f"create schema {name}; set search_path = {name}; {TABLE}"
                         for name in NAMES))

    def start(settings="", url=db.url):
        return start_daemon(config(url, settings))

    return start


def config(url, settings=""):
    return f"[pool t*]\nurl = {url}\ntenant_schema = ${{database.name}}\n{settings}"


def write(daemon, name, **options):
    return daemon.write(name, "t", {"a": 1}, **options)


def total(daemon, figure):
    return sum(pool[figure] for pool in daemon.get("/v1/pools")["pools"])


def sessions(db):
    return [pid for pid, in db.rows("select pid from pg_stat_activity where application_name = "
                                    "'penstock' and datname = current_database()")]


def test_forty_tenants_do_not_hold_forty_connections(db, serve):
    daemon = serve()
    assert tenants.send(daemon, NAMES).failed == 0
    assert len(sessions(db)) == 1
    assert tenants.send_together(daemon, [[name] * 5 for name in NAMES]).failed == 0
    assert total(daemon, "opened") <= 16 and total(daemon, "closed") == 0
    for name in NAMES:
        assert db.count(f"{name}.t") == daemon.pool(name)["borrowed"] == 6


def test_a_tenant_at_its_limit_holds_up_no_other(serve):
    daemon = serve("max_shared = 2\nmax_total = 1\nmax_wait = 0")

    def begin(name):
        return daemon.post(f"/v1/transactions?database.name={name}")

    begin("t0").ok()
    assert "max_total" in write(daemon, "t0")["error"]["hint"]
    begin("t1").ok()
    assert "max_shared" in write(daemon, "t2")["error"]["hint"]
    assert [daemon.pool(name)["timeouts"] for name in ("t0", "t1")] == [1, 0]


def test_a_flood_of_unknown_names_costs_no_login_and_leaves_nothing(serve):
    daemon = serve("max_shared = 1")
    write(daemon, "t0").ok()
    tally = tenants.send_together(daemon, [[f"t{client}_{number}" for number in range(50)]
                                           for client in range(4)])
    assert tally.statuses == {404: 200}
    [pool] = daemon.get("/v1/pools")["pools"]
    assert (pool["name"], pool["opened"], pool["idle"]) == ("t0", 1, 1)


def test_a_pause_holds_one_tenant_and_keeps_the_connection_for_the_rest(db, serve):
    daemon = serve()
    write(daemon, "t0").ok()
    before = sessions(db)
    transaction = daemon.post("/v1/transactions?database.name=t1").ok()["transaction"]
    with ThreadPoolExecutor(2) as threads:
        pause = threads.submit(daemon.post, "/v1/pools/t1/pause")
        wait_until(lambda: daemon.pool("t1")["paused"])
        held = threads.submit(write, daemon, "t1")
        wait_until(lambda: daemon.pool("t1")["waiting"] == 1)
        assert not pause.done()
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
        pause.result().ok()
        write(daemon, "t0").ok()
        assert db.count("t1.t") == 0
        daemon.post("/v1/pools/t1/resume").ok()
        held.result().ok()
    assert sessions(db) == before


def test_dead_connections_are_replaced_for_every_tenant(db, serve):
    daemon = serve()
    assert tenants.send_together(daemon, [[name] for name in NAMES]).failed == 0
    wait_until(lambda: total(daemon, "opening") == 0)
    db.rows(f"select pg_terminate_backend(pid, 10000) from unnest(array{sessions(db)}) as pid")
    assert tenants.send_together(daemon, [[name] for name in NAMES]).failed == 0
    assert {db.count(f"{name}.t") for name in NAMES} == {2}


def test_a_reload_that_changes_the_schema_keeps_the_connection_and_no_description(db, serve):
    daemon = serve()
    db.execute("create schema t0_new; create table t0_new.t (a text)")
    write(daemon, "t0").ok()
    write(daemon, "t1").ok()
    before = sessions(db)
    daemon.configure(config(db.url).replace("name}", "name}_new"))
    daemon.post("/v1/reload").ok()
    daemon.write("t0", "t", {"a": "text"}).ok()
    assert write(daemon, "t1").code == "unknown_database"
    assert (db.rows("select a from t0_new.t"), db.count("t0.t")) == ([("text",)], 1)
    assert sessions(db) == before


def test_an_outage_is_reported_to_each_tenant_and_ends_for_all(db, serve, start_proxy):
    proxy = start_proxy(db)
    daemon = serve(url=proxy.url(db))
    proxy.refusing = True
    assert tenants.send_together(daemon, [[name] for name in NAMES]).statuses == {503: 40}
    proxy.refusing = False
    assert tenants.send_together(daemon, [[name] for name in NAMES]).failed == 0


def test_more_than_a_thousand_tenants_keep_their_descriptions(db, start_daemon, start_proxy):
    db.execute(TABLE)
    proxy = start_proxy(db)
    daemon = start_daemon(f"[pool t*]\nurl = {proxy.url(db)}\ntenant_setting = app.id=${{match}}\n"
                          "allow_any_name = true")

    def describes(name):
        """On a new connection, which is sent the text of every statement that it runs."""
        daemon.post("/v1/pools/t1/reconnect").ok()
        proxy.recording = bytearray()
        write(daemon, name).ok()
        return b"relkind" in proxy.recording

    assert describes("t0")
    assert tenants.send(daemon, [f"t{number}" for number in range(1, 1100)]).failed == 0
    assert not describes("t0")
