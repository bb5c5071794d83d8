"""A repeat gets the whole of its first reply, whatever has become of the defaults."""

import hashlib
from urllib.parse import parse_qs

import pytest

KEY = {"Idempotency-Key": "k"}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.engines("sqlite")
def test_format_2_is_as_the_manual_gives_it(db, start_daemon):
    """What is stored must never have to change. A new default would add its line to the digest."""
    db.execute("create table t (n int)")
    daemon = start_daemon(f'[pool t_*]\nurl = "{db.url}"')
    for name in ("t_a", "t_b"):
        daemon.write(name, "t", '{"n":1}', max_errors=1, commit="end", headers=KEY).ok()

    common, end = sha256("request 0 k"), "records\n" + sha256('{"n":1}')
    stored = {row[0]: (*row[1:3], parse_qs(row[3]))
              for row in db.rows("select id, format, digest, remarks from penstock_ledger")}
    same = {"as_sent": [sha256("commit 2 -1\nmax_errors 1 1\ntable 1 t\n" + end)]}
    digest = sha256("epoch_unit 4 auto\nexcess_digits 4 auto\n"
                    "max_errors 1 1\ntable 1 t\nunmatched_fields 4 fail\n" + end)
    setups = [sha256(match + "\0" * 9)[:16] for match in "ab"]
    assert stored == {
        common: (2, digest, {**same, "tenant": ["t_a"], "setup": setups[:1]}),
        sha256(f"{common} t_b"): (2, digest, {**same, "tenant": ["t_b"], "setup": setups[1:],
                                              "common_id": [common]})}


@pytest.mark.engines("sqlite")
def test_a_key_from_when_excess_digits_was_fail_by_default_is_replayed(db, write):
    db.execute("create table t (n int)")
    write("t", '{"n":1}', headers=KEY).ok()
    earlier = "epoch_unit 4 auto\ntable 1 t\nunmatched_fields 4 fail\nrecords\n" + sha256('{"n":1}')
    db.execute(f"update penstock_ledger set digest = '{sha256(earlier)}'")
    assert write("t", '{"n":1}', headers=KEY).ok()["replayed"] and db.count("t") == 1


@pytest.mark.parametrize("commit", (None, 7))
def test_long_lists_are_replayed_whole(db, write, commit):
    db.execute("create table t (n int primary key, a text)", "insert into t values (80, '')")
    records = [{"n": n if n % 2 == 0 else "odd", "a": "é€" * 4000 + str(n)} for n in range(81)]

    def send():
        return write("t", records, max_errors=40, returning="a", commit=commit, headers=KEY)

    assert send()["outcome"] == "failure"
    db.execute("delete from t where n = 80")
    first = send().ok().json
    assert [row["a"] for row in first["returned"]] == [record["a"] for record in records[::2]]
    assert [reject["data"] for reject in first["rejects"]] == records[1::2]
    assert send().json == {**first, "replayed": True}

    db.execute("delete from penstock_ledger where kind = 'part' and name = '2'")
    refused = send()
    assert (refused.code, refused["committed"], db.count("t")) == ("key_reused", 81, 41)


def test_a_pools_defaults_change_between_sendings(db, start_daemon):
    db.execute("create table t (n int)")
    before, after = (start_daemon(f'[pool a]\nurl = "{db.url}"\nmax_errors = {most}')
                     for most in (1, 2))
    before.write("a", "t", {"n": 1}, headers=KEY).ok()
    assert after.write("a", "t", {"n": 1}, headers=KEY).ok()["replayed"]
    assert after.write("a", "t", {"n": 1}, max_errors=1, headers=KEY).ok()["replayed"]
    assert after.write("a", "t", {"n": 1}, max_errors=3, headers=KEY).code == "key_reused"
    assert db.count("t") == 1


@pytest.mark.engines("postgres", "mariadb")
def test_half_a_script_is_not_run_again(db, start_daemon, start_proxy):
    db.execute("create table t (n int)")
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"a": proxy.url(db)})
    script = "insert into t values (1); commit; insert into t values (222)"

    def crash(link):
        daemon.kill()
        link.cut()

    proxy.trap(b"(222)", "before", crash)
    with pytest.raises(OSError):
        daemon.sql("a", script, headers=KEY)
    daemon.process.wait()
    daemon.start()
    assert daemon.sql("a", script, headers=KEY)["outcome"] == "unknown"
    assert db.rows("select n from t") == [(1,)]


@pytest.mark.engines("mariadb")
def test_ddl_that_failed_can_be_repeated(db, daemon):
    assert daemon.sql(db, "alter table t add x int", headers=KEY).code == "sql_error"
    db.execute("create table t (n int)")
    daemon.sql(db, "alter table t add x int", headers=KEY).ok()
    assert daemon.sql(db, "alter table t add x int", headers=KEY).ok()["replayed"]


@pytest.mark.engines("mariadb")
def test_pre_sql_that_has_committed_is_not_run_again(db, write):
    db.execute("create table t (n int primary key); insert into t values (1)",
               "create table log (n int)")

    def send():
        return write("t", {"n": 1}, headers=KEY,
                     pre_sql="insert into log values (1); drop table if exists other")

    assert send().code == "constraint"
    db.execute("delete from t")
    assert send().ok()["written"] == db.count("log") == 1
