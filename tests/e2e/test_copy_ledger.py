"""A copy of a whole database takes its keys and watermarks along."""

import os

import pytest

KEY = {"Idempotency-Key": "k"}
WATERMARK = {"watermark": "w", "watermark_owner": "me"}
TABLE = "create table t (n int primary key)"
sqlite = pytest.mark.engines("sqlite")


def send(daemon, name):
    """Its reply is longer than one entry holds."""
    records = [{"n": 1}, {"n": "é" * 200_000}]
    return daemon.write(name, "t", records, max_errors=1, returning="n", headers=KEY).ok().json


def position(daemon, name):
    return daemon.write(name, "t", "", **WATERMARK).ok()["watermark"]


def advance(daemon, name, end):
    start = position(daemon, name)
    daemon.write(name, "t", "", watermark_from=start, watermark_to=end, **WATERMARK).ok()


def copy(daemon, *arguments):
    result = daemon.run("copy", *arguments)
    assert result.status == 0, result
    return result


@pytest.fixture
def pair(db, new_db, start_daemon):
    """A daemon with the pools `old` and `new`, where `old` has a key and a watermark at 5."""
    db.execute(TABLE)
    daemon = start_daemon(pools={"old": db.url, "new": new_db(db.engine).url})
    send(daemon, "old")
    advance(daemon, "old", 5)
    return daemon


@pytest.mark.parametrize("target_engine", ("sqlite", "postgres", "mariadb", "odbc_postgres"))
@pytest.mark.parametrize("by", ("names", "urls"))
def test_a_repeat_against_the_copy(db, new_db, start_daemon, target_engine, by):
    target = new_db(target_engine)
    db.execute(TABLE)
    daemon = start_daemon(f'[pool old]\nurl = "{db.url}"\n[pool new]\nurl = "{target.url}"\n'
                          "init_sql = select 1")
    first = send(daemon, "old")
    advance(daemon, "old", 5)
    copy(daemon, *(("old", "new") if by == "names" else (db.url, target.url)))
    assert send(daemon, "new") == {**first, "database": "new", "replayed": True}
    assert position(daemon, "new") == 5 and target.count("t") == 1


def test_copying_again_brings_the_ledger_up_to_date(pair):
    copy(pair, "old", "new")
    pair.write("old", "t", {"n": 2}, headers={"Idempotency-Key": "later"}).ok()
    advance(pair, "old", 6)
    copy(pair, "old", "new", "--existing", "upsert")
    assert pair.write("new", "t", {"n": 2}, headers={"Idempotency-Key": "later"}).ok()["replayed"]
    assert position(pair, "new") == 6

    advance(pair, "new", 9)
    copy(pair, "old", "new", "--existing", "upsert")
    assert position(pair, "new") == 9
    copy(pair, "old", "new", "--existing", "replace")
    assert position(pair, "new") == 6 and send(pair, "new")["replayed"]


@sqlite
def test_the_ledger_goes_only_with_all_the_rows(pair):
    copy(pair, "old", "new", "t")
    assert position(pair, "new") == 0
    pair.write("old", "t", {"n": 2}).ok()
    assert "ledger is not copied" in copy(pair, "old", "new", "--existing", "skip").stderr
    pair.sql("new", "update t set n = 3").ok()
    assert "ledger is not copied" in copy(pair, "old", "new", "--existing", "append").stderr
    assert position(pair, "new") == 0
    pair.sql("new", "delete from t where n = 3").ok()
    copy(pair, "old", "new", "--existing", "skip")
    assert position(pair, "new") == 5


def test_a_shared_database_keeps_its_tenants_apart(db, new_db, start_daemon):
    target = new_db(db.engine)
    db.execute(TABLE)
    before = start_daemon(f'[pool t_*]\nurl = "{db.url}"')
    advance(before, "t_a", 5)
    advance(before, "t_b", 7)
    copy(before, db.url, target.url)
    after = start_daemon(f'[pool t_*]\nurl = "{target.url}"')
    assert [position(after, name) for name in ("t_c", "t_b", "t_a")] == [0, 7, 5]


@pytest.mark.engines("postgres")
def test_one_tenant_leaves_a_shared_ledger(db, new_db, start_daemon):
    target = new_db("sqlite")
    db.execute(TABLE, *(f"create schema {name}; create table {name}.t (n int primary key)"
                        for name in "abc"))
    daemon = start_daemon(f'[pool t_*]\nurl = "{db.url}"\n'
                          "init_sql = set search_path = ${match}, public",
                          pools={"admin": db.url, "own": target.url})
    for name, end in (("admin", 1), ("t_a", 5), ("t_b", 7)):
        send(daemon, name)
        advance(daemon, name, end)
    for name in ("own", "t_c"):
        copy(daemon, "t_b", name)
        assert send(daemon, name)["replayed"] and position(daemon, name) == 7
    assert [position(daemon, name) for name in ("admin", "t_a", "t_b")] == [1, 5, 7]
    assert target.rows("select 1 from penstock_ledger where remarks not like '%tenant=own%'") == []
    by_url = daemon.run("copy", f"{db.url}?options=-csearch_path%3Db,public", new_db("sqlite").url)
    assert by_url.status == 4 and "several tenants" in by_url.stderr


@pytest.mark.engines("postgres")
def test_from_one_schema_to_another(db, start_daemon):
    db.execute("create schema a; create schema b; create table a.t (n int primary key)")
    daemon = start_daemon(f'[pool t_*]\nurl = "{db.url}"\ninit_sql = set search_path = ${{match}}')
    send(daemon, "t_a")
    copy(daemon, db.url, db.url, "--from-schema", "a", "--to-schema", "b")
    assert send(daemon, "t_b")["replayed"]


@sqlite
def test_entries_are_checked(db, daemon, start_daemon):
    writer = start_daemon(f"[client app]\nuid = {os.getuid()}\nallow = write, ddl, query",
                          pools={"a": db.url})
    assert writer.post("/v1/ledger/entries", "", database="a").code == "forbidden"

    db.execute(TABLE)
    advance(daemon, db, 5)
    entry = daemon.post("/v1/query", "select * from penstock_ledger", database=db).json
    for body, cause in (({**entry, "id": "x"}, "no SHA-256"), ({**entry, "kind": None}, "no kind"),
                        ({**entry, "format": 3}, "newer Penstock")):
        assert cause in daemon.post("/v1/ledger/entries", body, database=db)["error"]["message"]


@pytest.mark.engines("postgres")
def test_a_ledger_that_may_not_be_read_stops_the_copy_at_once(db, new_db, penstock, cleanup):
    role = f"reader_{db.name}"
    db.execute(TABLE, f'create role "{role}"', f'grant select on t to "{role}"')
    cleanup.callback(db.execute, f'drop owned by "{role}"; drop role "{role}"')
    assert penstock("put", db.url, "t", "--idempotency-key", "k", stdin='{"n": 1}').status == 0
    source, target = f"{db.url}?options=-crole%3D{role}", new_db("sqlite")

    refused = penstock("copy", source, target.url)
    assert refused.status == 1 and "names its tables" in refused.stderr
    assert target.rows("select name from sqlite_master") == []
    assert penstock("copy", source, target.url, "t").status == 0


def test_a_tenant_moves_to_a_shared_ledger_and_back(db, new_db, start_daemon):
    """At the other place, b has the same key and the same watermark."""
    other = new_db(db.engine)

    def serve(place):
        return start_daemon(f'[pool *]\nurl = "{place.url}"\ntenant_column = tenant=x${{match}}\n'
                            "allow_any_name = true")

    for place in db, other:
        place.execute("create table t (tenant varchar(9), n int)")
    home, away = serve(db), serve(other)
    send(home, "a")
    advance(home, "a", 5)
    advance(away, "b", 9)
    away.write("b", "t", {"n": 7}, headers=KEY).ok()

    copy(home, db.url, other.url, "--ledger-of", "A")
    repeat = send(away, "a")
    assert repeat["replayed"] and len(repeat["rejects"][0]["data"]["n"]) == 200_000
    assert (position(away, "a"), position(away, "b")) == (5, 9)
    advance(away, "a", 6)
    copy(home, db.url, other.url, "--ledger-of", "a")
    copy(home, other.url, db.url, "--ledger-of", "a")
    assert [position(*where) for where in ((away, "a"), (home, "a"), (home, "b"))] == [6, 6, 0]
    assert home.run("copy", db.url, other.url, "t", "--ledger-of", "a").status == 2
