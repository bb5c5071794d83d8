"""Idempotency-Key: a request takes effect once, however often and wherever it is sent."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ndjson, wait_until

networked = pytest.mark.engines("postgres", "mariadb")
RECORDS = [{"n": n} for n in range(1, 7)]
ROWS = [(n,) for n in range(1, 7)]


def key(name):
    return {"Idempotency-Key": name}


@pytest.fixture(autouse=True)
def table(db):
    """Without a key of its own, so that a record written twice would show."""
    db.execute("create table t (n int check (n > 0))")


def rows(db):
    return db.rows("select n from t order by n")


@pytest.fixture
def proxy(db, start_proxy):
    return start_proxy(db)


@pytest.fixture
def proxied(db, proxy, start_daemon):
    """A daemon with pool `a`, behind the proxy, whose ledger exists."""
    daemon = start_daemon(f'[pool a]\nurl = "{proxy.url(db)}"\nmax_wait = 2s')
    daemon.write("a", "t", [], headers=key("first")).ok()
    return daemon


def test_repeat_gets_the_first_result(db, write):
    records = [{"n": 1, "colour": None}, {"n": -1}, {"n": "é"}, {"n": 2}]
    db.execute("create table u (n int primary key check (n > 0))")
    first, repeat = (write("u", records, max_errors=2, returning="n", headers=key("k")).ok().json
                     for _ in range(2))
    assert "replayed" not in first and len(first["rejects"]) == len(first["returned"]) == 2
    assert repeat == {**first, "replayed": True}


def test_repeat_of_a_statement(db, daemon):
    for replayed in (None, True):
        reply = daemon.sql(db, "insert into t values (?)", headers=key("k"),
                           **{"sql.args.1.value": 1}).ok()
        assert reply.json.get("replayed") is replayed
    assert rows(db) == [(1,)]


def test_same_key_on_another_request(db, write):
    write("t", RECORDS, headers=key("k")).ok()
    for reply in (write("t", RECORDS[1:], headers=key("k")),
                  write("t", RECORDS, max_errors=1, headers=key("k"))):
        assert (reply["outcome"], reply.code) == ("failure", "key_reused")
    assert write("t", RECORDS, lock_timeout="5s", headers=key("k")).ok()["replayed"]
    assert rows(db) == ROWS


def test_keys_differ_in_case(db, write):
    for name in ("key", "KEY", "k'e%y \\"):
        assert "replayed" not in write("t", {"n": 1}, headers=key(name)).ok().json
    assert db.count("t") == 3


def test_key_is_stored_with_the_records_or_not_at_all(db, write):
    assert write("t", [{"n": 1}, {"n": -1}], headers=key("k")).code == "constraint"
    assert db.count("penstock_ledger") == db.count("t") == 0
    write("t", RECORDS, headers=key("k")).ok()
    assert db.rows("select name, written, done from penstock_ledger") == [("k", 6, 1)]


def test_holds_across_restarts_and_sidecars(db, start_daemon):
    one, other = (start_daemon(pools={"a": db.url}) for _ in range(2))
    one.write("a", "t", RECORDS, headers=key("k")).ok()
    one.kill()
    one.start()
    for daemon in (one, other):
        assert daemon.write("a", "t", RECORDS, headers=key("k")).ok()["replayed"]
    assert rows(db) == ROWS


@pytest.mark.threads
@pytest.mark.parametrize("commit", (None, 2))
def test_many_at_once_take_effect_once(db, start_daemon, commit):
    """They also race to make the ledger."""
    daemons = [start_daemon(pools={"a": db.url}) for _ in range(2)] * 3
    with ThreadPoolExecutor(len(daemons)) as threads:
        replies = list(threads.map(
            lambda daemon: daemon.write("a", "t", RECORDS, commit=commit, headers=key("k")),
            daemons))
    assert [reply.ok()["written"] for reply in replies] == [6] * 6
    assert sum("replayed" not in reply.json for reply in replies) == 1
    assert rows(db) == ROWS


def test_repeat_resumes_after_the_last_commit(db, write):
    db.execute("create table u (n int primary key); insert into u values (5)")
    stopped = write("u", RECORDS, commit=2, headers=key("k"))
    assert (stopped.code, stopped["committed"]) == ("constraint", 4)
    db.execute("delete from u where n = 5")
    resumed = write("u", RECORDS, commit=2, headers=key("k")).ok()
    assert (resumed["written"], resumed["committed"]) == (6, 6) and db.count("u") == 6


@networked
def test_merged_commits(db, proxy, proxied):
    """Requests that wait behind a stalled commit go out together: new keys, and repeats."""
    def send(n):
        return proxied.write("a", "t", {"n": n}, headers=key(f"k{n}"))

    def wave(numbers):
        stalled = proxy.stall_at(b"commit")
        with ThreadPoolExecutor(len(numbers)) as threads:
            replies = [threads.submit(send, n) for n in numbers]
            assert stalled.wait(20)
            proxy.resume()
            return [reply.result().ok().json.get("replayed", False) for reply in replies]

    assert wave(range(1, 21)) == [False] * 20
    assert wave(range(11, 31)) == [True] * 10 + [False] * 10
    assert sorted(wave([31, 32] * 5)) == [False] * 2 + [True] * 8
    assert rows(db) == [(n,) for n in range(1, 33)]


@networked
@pytest.mark.parametrize("moment", ("before", "during", "after"))
@pytest.mark.parametrize("commit", (None, 2))
def test_lost_commit_is_answered_for_certain(db, proxy, proxied, moment, commit):
    cut = proxy.cut_at(b"commit", moment)
    reply = proxied.write("a", "t", RECORDS, commit=commit, headers=key("k")).ok()
    assert cut.is_set() and reply["written"] == 6 and "replayed" not in reply.json
    assert rows(db) == ROWS


@networked
def test_lost_commit_without_a_key_is_unknown(db, proxy, proxied):
    proxy.cut_at(b"commit", "after")
    reply = proxied.write("a", "t", RECORDS)
    assert (reply.status, reply["outcome"]) == (409, "unknown") and rows(db) == ROWS


@networked
def test_lost_commit_and_no_way_to_ask_is_retry(db, proxy, proxied):
    def fail_for_good(link):
        proxy.refusing = True
        proxy.cut()

    proxy.trap(b"commit", "after", fail_for_good)
    reply = proxied.write("a", "t", RECORDS, max_wait="200ms", headers=key("k"))
    assert (reply.status, reply["outcome"]) == (503, "retry")
    proxy.refusing = False
    wait_until(lambda: proxied.write("a", "t", RECORDS, headers=key("k")).json.get("replayed"))
    assert rows(db) == ROWS


@networked
def test_put_retries_by_itself_only_with_a_key(db, proxy, proxied):
    proxy.cut_at(b"commit", "after")
    assert proxied.run("put", "a", "t", stdin=ndjson(RECORDS[:3])).status == 4

    def crash(link):
        proxied.kill()
        link.cut()

    crashed = proxy.trap(b"commit", "after", crash)
    with ThreadPoolExecutor() as threads:
        put = threads.submit(proxied.run, "put", "a", "t", "--idempotency-key", "k",
                             stdin=ndjson(RECORDS[3:]))
        assert crashed.wait(20)
        proxied.start()
        assert put.result().status == 0
    assert rows(db) == ROWS


def test_keys_belong_to_their_client(db, start_daemon):
    daemon = start_daemon(pools={"a": db.url})
    daemon.write("a", "t", {"n": 1}, headers=key("k")).ok()
    named = start_daemon(f"[client billing]\nuid = {os.getuid()}\ndatabases = a\nallow = write",
                         pools={"a": db.url})
    named.write("a", "t", {"n": 2}, headers=key("k")).ok()
    assert rows(db) == [(1,), (2,)]


def test_old_entries_are_pruned(db, start_daemon):
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\n'
                          'ledger_table = receipts\nledger_keep = 50ms')
    daemon.write("a", "t", {"n": 1}, headers=key("old")).ok()
    db.execute("insert into receipts select 'x', digest, position, done, format, 'watermark',"
               " 'kept', 0, 0, 0, 0, null, null, null, 253402300799999 from receipts")

    def pruned():
        daemon.write("a", "t", [], headers=key(os.urandom(8).hex())).ok()
        return db.rows("select name from receipts where name in ('old', 'kept')") == [("kept",)]

    wait_until(pruned, "the old entry to go")


@networked
def test_error_gives_the_ddl_for_a_dba(db, cleanup, start_daemon):
    user = f"clerk_{db.name}"
    password = "password" if db.engine == "postgres" else "identified by"
    cleanup.callback(db.execute, *[f"drop owned by {user}"] * (db.engine == "postgres"),
                     f"drop user {user}")
    db.execute(f"create user {user} {password} 'pw'; grant insert on t to {user}")
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\nuser = {user}\npassword = pw')

    refused = daemon.write("a", "t", RECORDS, headers=key("k"))
    assert refused["outcome"] == "failure" and rows(db) == []
    hint = refused["error"]["hint"]
    db.execute(hint[hint.index("CREATE TABLE"):],
               f"grant select, insert, update, delete on penstock_ledger to {user}")
    daemon.write("a", "t", RECORDS, headers=key("k")).ok()
    assert rows(db) == ROWS


def test_table_that_is_no_ledger(db, write):
    db.execute("create table penstock_ledger (id int)")
    reply = write("t", RECORDS, headers=key("k"))
    assert "is no ledger" in reply["error"]["message"] and rows(db) == []


def test_ledger_of_format_1_is_read(db, write):
    """Everything here is as docs/guarantees.md gives it, and must never have to change."""
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    body = '{"n":1}\n{"n":-1}\n{"n":3}\n{"n":4}\n'
    digest = sha256("max_errors 1 1\ntable 1 t\nrecords\n" + body)
    reject = '{"record":2,"line":2,"code":"constraint","message":"no","data":{"n":-1}}'
    db.execute(f"""
        create table penstock_ledger (
            id varchar(64) not null primary key, digest varchar(64) not null,
            "position" bigint not null, done bigint not null, format bigint not null,
            kind varchar(16) not null, name varchar(765) not null, written bigint not null,
            skipped bigint not null, rejected bigint not null, row_count bigint not null,
            rejects text, returned text, remarks text, expires_at bigint not null);
        insert into penstock_ledger values
            ('{sha256("request 0 whole")}', '{digest}', 4, 1, 1, 'request', 'whole', 3, 0, 1, 0,
             '{reject}', null, 'ignored_field=a%20b&warning=mind', 253402300799999),
            ('{sha256("request 0 half")}', '{digest}', 2, 0, 1, 'request', 'half', 1, 0, 1, 0,
             '{reject}', null, null, 253402300799999),
            ('{sha256("request 0 newer")}', '{digest}', 0, 0, 3, 'request', 'newer', 0, 0, 0, 0,
             null, null, null, 253402300799999)""")

    def send(name):
        return write("t", body, max_errors=1, headers=key(name))

    whole = send("whole").ok()
    assert whole["replayed"] and (whole["written"], whole["rejected"]) == (3, 1)
    assert whole["rejects"][0]["message"] == "no"
    assert (whole["ignored_fields"], whole["warnings"]) == (["a b"], ["mind"])
    assert "newer Penstock" in send("newer")["error"]["message"] and rows(db) == []
    half = send("half").ok()
    assert (half["written"], half["rejected"], len(half["rejects"])) == (3, 1, 1)
    assert rows(db) == [(3,), (4,)]
