"""Keys and watermarks belong to a tenant, and stay with it when its name or address changes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until

KEY = {"Idempotency-Key": "k"}
postgres = pytest.mark.engines("postgres")


@pytest.fixture(autouse=True)
def table(db):
    """Without a key of its own, so that a record written twice would show."""
    db.execute("create table t (n int)")


@pytest.fixture
def shared(db, start_daemon):
    return start_daemon(f'[pool t_*]\nurl = "{db.url}"')


def replays(daemon, name, n=1, key="k"):
    reply = daemon.write(name, "t", {"n": n}, headers={"Idempotency-Key": key})
    return reply.ok().json.get("replayed", False)


def position(daemon, name):
    return daemon.write(name, "t", "", watermark="w", watermark_owner="me").ok()["watermark"]


def advance(daemon, name, start, end):
    return daemon.write(name, "t", "", watermark="w", watermark_owner="me", watermark_from=start,
                        watermark_to=end)


def use(daemon, name, end):
    """Writes under a key, and brings a watermark from 0 to `end`."""
    assert not replays(daemon, name) and position(daemon, name) == 0
    advance(daemon, name, 0, end).ok()


def remembers(daemon, name, end):
    return replays(daemon, name) and position(daemon, name) == end


def test_each_tenant_has_its_own(db, shared):
    ends = {"t_a": 5, "t_b": 7, "t_c": 9}
    for name, end in ends.items():
        use(shared, name, end)
    assert all(remembers(shared, name, end) for name, end in ends.items()) and db.count("t") == 3
    assert shared.write("t_b", "t", {"n": 2}, headers=KEY).code == "key_reused"
    assert not replays(shared, "t_d", n=2)


def test_no_tenant_moves_the_watermark_of_another(shared):
    assert position(shared, "t_a") == 0
    assert advance(shared, "t_b", 0, 5).code == "fenced"
    assert position(shared, "t_a") == 0


@pytest.mark.threads
def test_many_tenants_at_once(db, shared):
    """Some of these share a commit."""
    sendings = [(f"t_{tenant}", 1, f"k{key}") for key in range(8) for tenant in "abc"] * 2
    with ThreadPoolExecutor(12) as threads:
        replayed = list(threads.map(lambda sending: replays(shared, *sending), sendings))
    assert replayed.count(False) == db.count("t") == 24


@postgres
def test_row_security(db, cleanup, start_daemon):
    user = f"app_{db.name}"
    cleanup.callback(db.execute, f"drop owned by {user}", f"drop user {user}")
    db.execute(f"""
        create user {user} password 'pw'; grant create on schema public to {user};
        create table notes (n int, tenant text default current_setting('app.tenant'));
        alter table notes enable row level security; grant all on notes to {user};
        create policy own on notes using (tenant = current_setting('app.tenant'))""")
    daemon = start_daemon(f"""
        [pool t_*]
        url = "{db.url}"
        user = {user}
        password = pw
        init_sql = set app.tenant = '${{match}}'""")
    for tenant in "abab":
        reply = daemon.write(f"t_{tenant}", "notes", {"n": 1}, returning="tenant", headers=KEY)
        assert reply.ok()["returned"] == [{"tenant": tenant}]
    assert db.rows("select tenant from notes order by 1") == [("a",), ("b",)]


@postgres
@pytest.mark.parametrize("arrangement", ("pattern", "named pools", "a sidecar each"))
def test_public_on_the_search_path(db, start_daemon, arrangement):
    def pool(name, schema):
        return f'[pool {name}]\nurl = "{db.url}"\ninit_sql = set search_path = {schema}, public\n'

    db.execute(*(f"create schema {name}; create table {name}.t (n int)" for name in "ab"))
    replays(start_daemon(pools={"admin": db.url}), "admin", key="makes the ledger")
    configs = {"pattern": [pool("t_*", "${match}")],
               "named pools": [pool("t_a", "a") + pool("t_b", "b")],
               "a sidecar each": [pool("t_a", "a"), pool("t_b", "b")]}[arrangement]
    daemons = [start_daemon(config) for config in configs]
    use(daemons[0], "t_a", 5)
    use(daemons[-1], "t_b", 7)
    assert remembers(daemons[0], "t_a", 5) and remembers(daemons[-1], "t_b", 7)
    assert db.count("a.t") == db.count("b.t") == 1


@postgres
def test_pools_that_differ_only_in_their_account(db, cleanup, start_daemon):
    user = f"app_{db.name}"
    cleanup.callback(db.execute, f"drop user {user}")
    db.execute(f"create user {user} superuser password 'pw'")
    daemon = start_daemon(f'[defaults]\nurl = "{db.url}"\n[pool a]\nmax_total = 2\n'
                          f"[pool b]\nuser = {user}\npassword = pw")
    use(daemon, "a", 5)
    use(daemon, "b", 7)


def test_pools_that_differ_only_in_their_pre_sql(db, start_daemon):
    daemon = start_daemon(f'[defaults]\nurl = "{db.url}"\n[pool a]\npre_sql = select 1\n'
                          "[pool b]\npre_sql = select 2")
    use(daemon, "a", 5)
    use(daemon, "b", 7)


@pytest.mark.engines("postgres", "mariadb")
def test_merged_repeats_outlast_the_keys_of_the_first_tenant(db, start_daemon, start_proxy):
    """They wait behind a stalled commit, and go out together."""
    proxy = start_proxy(db)
    daemon = start_daemon(f'[pool t_*]\nurl = "{proxy.url(db)}"\nmax_total = 1')
    keys = [f"k{number}" for number in range(5)]
    assert not any(replays(daemon, name, key=key) for name in ("t_a", "t_b") for key in keys)
    db.execute("delete from penstock_ledger where remarks like '%tenant=t_a%'")

    stalled = proxy.stall_at(b"commit")
    with ThreadPoolExecutor(6) as threads:
        threads.submit(replays, daemon, "t_b", key="stalls")
        assert stalled.wait(20)
        repeats = [threads.submit(replays, daemon, "t_b", key=key) for key in keys]
        wait_until(lambda: daemon.pool("t_b")["waiting"] == len(keys))
        proxy.resume()
        assert all(repeat.result() for repeat in repeats) and db.count("t") == 11


def test_a_key_outlasts_that_of_the_first_tenant(db, shared):
    assert not replays(shared, "t_a") and not replays(shared, "t_b")
    db.execute("update penstock_ledger set expires_at = 1 where remarks like '%tenant=t_a%'")
    shared.stop()
    shared.start()

    def pruned():
        replays(shared, "t_c", key=f"prunes {db.count('t')}")
        return not db.rows("select 1 from penstock_ledger where expires_at = 1")

    wait_until(pruned, "the first entry to go")
    assert replays(shared, "t_b") and not replays(shared, "t_a")


def test_a_url_and_then_the_daemon(db, penstock, start_daemon):
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\ninit_sql = select 1')
    for key, places in (("one", (db.url, "a", db.url)), ("other", ("a", db.url, "a"))):
        for place in places:
            put = daemon.run("put", place, "t", "--idempotency-key", key, stdin='{"n":1}')
            assert put.status == 0, put
    assert db.count("t") == 2


@postgres
def test_urls_that_differ_in_their_schema(db, penstock):
    db.execute(*(f"create schema {name}; create table {name}.t (n int)" for name in "ab"))
    for path in ("public", "a,public", "b,public") * 2:
        put = penstock("put", f"{db.url}?options=-csearch_path%3D{path}", "t",
                       "--idempotency-key", "k", stdin='{"n":1}')
        assert put.status == 0, put
    assert db.count("t") == db.count("a.t") == db.count("b.t") == 1


def test_a_pool_is_renamed(db, start_daemon):
    use(start_daemon(pools={"before": db.url}), "before", 5)
    assert remembers(start_daemon(pools={"after": db.url}), "after", 5)


def test_an_alias_is_moved(db, start_daemon):
    def config(target):
        return (f'[defaults]\nurl = "{db.url}"\n[pool old]\nmax_total = 2\n'
                f"[pool new]\nmax_total = 4\n[lookup]\nshop = {target}")

    use(start_daemon(config("old")), "shop", 5)
    assert remembers(start_daemon(config("new")), "shop", 5)


def test_tenants_of_a_shared_database_are_renamed(db, shared, start_daemon):
    use(shared, "t_a", 5)
    use(shared, "t_b", 7)
    for config in (f'[pool t_*]\nurl = "{db.url}"\n[lookup]\nt_a = t_x\nt_b = t_y',
                   f'[pool t_*]\nurl = "{db.url}"'):
        daemon = start_daemon(config)
        assert remembers(daemon, "t_y", 7) and remembers(daemon, "t_x", 5)
        assert daemon.write("t_y", "t", {"n": 2}, headers=KEY).code == "key_reused"


@pytest.mark.engines("postgres", "mariadb")
def test_a_shared_database_moves_to_another_address(db, shared, start_daemon, start_proxy):
    use(shared, "t_a", 5)
    moved = start_daemon(f'[pool t_*]\nurl = "{start_proxy(db).url(db)}"\ninit_sql = select 1')
    use(moved, "t_b", 7)
    assert remembers(moved, "t_a", 5)


@postgres
def test_a_database_of_a_pattern_is_renamed(db, new_db, start_daemon):
    daemon = start_daemon(f'[pool postgres_*]\nurl = "{db.server.url("${database.name}")}"\n'
                          "init_sql = set application_name = '${match}'")
    use(daemon, db.name, 5)
    daemon.stop()
    renamed = new_db("postgres")
    db.server.execute(f"drop database {renamed.name}")
    db.server.execute(f"alter database {db.name} rename to {renamed.name}")
    db.server.create(db.name)
    daemon.start()
    assert remembers(daemon, renamed.name, 5)


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("option", ["sql", "post_sql"])
def test_pools_that_differ_in_their_sql(db, start_daemon, option):
    daemon = start_daemon("".join(
        f'[pool p{n}]\nurl = "{db.url}"\n{option} = insert into t values ({n})\n' for n in (1, 2)))
    assert position(daemon, "p1") == 0
    advance(daemon, "p1", 0, 5).ok()
    assert position(daemon, "p2") == 0


@postgres
def test_the_ledger_of_another_schema_takes_no_records(db, start_daemon):
    db.execute("create schema other", "create table other.t (n int)")
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\n'
                          f'[pool b]\nurl = "{db.url}"\ninit_sql = set search_path = other')
    assert not replays(daemon, "b")
    reply = daemon.write("a", "penstock_ledger", {"kind": "request"}, schema="other",
                         statement_type="delete", keys="kind")
    assert reply.code == "forbidden" and replays(daemon, "b")
