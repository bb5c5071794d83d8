"""put --once: a table loads each content one time."""

import gzip
import lzma
import subprocess

import pytest

from harness import start_penstock, wait_until

sqlite_only = pytest.mark.engines("sqlite")
postgres_only = pytest.mark.engines("postgres")

ROWS = b"n\n1\n2\n"


@pytest.fixture
def save(tmp_path):
    def write_file(name, content=ROWS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
        return name
    return write_file


@pytest.fixture
def put(db, penstock):
    """Writes to a table that has no key, so that a repeat would show."""
    db.execute("create table t (n int)")

    def run(*arguments, table="t", database=db.url, status=0, **options):
        result = penstock("put", "--once", database, table, *arguments, **options)
        assert result.status == status, result
        return result
    return run


def numbers(db, table="t"):
    return [n for n, in db.rows(f"select n from {table} order by n")]


def test_content_counts_and_not_its_name_or_packing(db, put, save):
    put(save("a.csv"))
    result = put("a.csv", save("b.csv.gz", gzip.compress(ROWS)), save("c.csv", b"n\n3\n"),
                 save("d.csv.xz", lzma.compress(ROWS)), "--max-errors=5")
    assert result.stdout.count("skipped, as loaded before with 2 written") == 3
    put("--format=csv", stdin=ROWS)
    assert numbers(db) == [1, 2, 3]

    db.execute("create table other (n int)")
    put("a.csv", table="other")
    put("a.csv", "--once-scope=again", table="other")
    put("a.csv", "--once-scope=again", table="other")
    assert numbers(db, "other") == [1, 1, 2, 2]


@sqlite_only
def test_other_parts_of_a_file_are_other_data(db, put, save):
    save("a.json", b'{"a": [{"n": 1}], "b": [{"n": 2}]}')
    for path in ("/a", "/b", "/a"):
        put("a.json", f"--data-path={path}", table="T")
    assert numbers(db) == [1, 2]


@sqlite_only
def test_loads_outlast_the_keys_and_so_do_their_rejects(db, put, save, start_daemon, tmp_path):
    daemon = start_daemon(f"[pool a]\nurl = {db.url}\nledger_keep = 1ms")
    flags = [save("a.csv", b"n\n1\nx\n"), "--socket", daemon.socket, "--max-errors=1"]
    put(*flags, database="a", status=3)
    assert db.rows("select distinct kind, name, expires_at from penstock_ledger") == [
        ("load", "t", 253402300799999)]
    assert "rejected:" not in put(*flags, "--rejects=bad.csv", database="a").stderr
    assert (tmp_path / "bad.csv").read_text() == "n\nx\n" and numbers(db) == [1]


@sqlite_only
def test_a_load_is_known_after_its_long_list_of_rejects_has_expired(db, put, save):
    flags = [save("a.csv", b"n\n1\n" + b"x\n" * 5000), "--max-errors=-1", "--rejects=bad.csv"]
    put(*flags, status=3)
    db.execute("delete from penstock_ledger where kind = 'part'")
    assert "only 0 of the rejects were on record" in put(*flags).stderr
    assert numbers(db) == [1]


def test_a_failed_load_is_not_remembered_and_a_partial_one_resumes(db, put, save):
    save("a.csv", b"n\n1\n2\n3\nx\n5\n")
    put("a.csv", status=1)
    put("a.csv", "--commit=2", status=1)
    put("a.csv", "--commit=2", status=1)
    assert "another way" in put("a.csv", "--columns=n", status=1).stderr
    put("a.csv", "--max-errors=1", status=3)
    put("a.csv")
    put(save("a.csv", b"n\n6\n"))
    assert numbers(db) == [1, 2, 3, 5, 6]


@sqlite_only
def test_a_file_that_was_mended_after_a_partial_load(db, put, save):
    assert "--skip 2" in put(save("a.csv", b"n\n1\n2\nx\n"), "--commit=2", status=1).stderr
    assert "--skip 2" in put(save("a.csv", b"n\n1\n2\n3\n"), status=1).stderr
    put("a.csv", "--skip=2")
    put("a.csv")
    put(save("a.csv", b"n\n4\n"))
    assert numbers(db) == [1, 2, 3, 4]


def test_a_table_that_is_made_again(db, put, save):
    put(save("a.csv"), save("b.csv", b"n\n3\n"))
    db.execute("drop table t")
    put("a.csv", status=1)
    assert "skipped" not in put("a.csv", "--create-table", "--dry-run").stdout
    for _ in range(2):
        put("a.csv", "b.csv", "--create-table")
    assert numbers(db) == [1, 2, 3]
    assert "skipped" in put("a.csv", "--dry-run").stdout


@pytest.mark.parametrize("loss", [["delete from t"], ["drop table t", "create table t (n int)"]])
def test_a_table_that_has_lost_its_rows(db, put, save, loss):
    put(save("a.csv"), save("b.csv", b"n\n3\n"))
    db.execute(*loss)
    for flags in ["a.csv"], ["a.csv", "--dry-run"], [save("c.csv", b"n\n4\n")]:
        assert "--if-emptied reload" in put(*flags, status=1).stderr
    assert "skipped" not in put("a.csv", "--if-emptied=reload", "--dry-run").stdout
    for _ in range(2):
        put("c.csv", "a.csv", "--if-emptied=reload")
    put("a.csv", "b.csv")
    assert numbers(db) == [1, 2, 3, 4]

    db.execute(*loss)
    put("a.csv", "--if-emptied=continue")
    put("b.csv", save("d.csv", b"n\n5\n"))
    assert numbers(db) == [5]


@sqlite_only
def test_a_partial_load_does_not_resume_in_an_emptied_table(db, put, save):
    put(save("a.csv", b"n\n1\n2\nx\n4\n"), "--commit=2", status=1)
    db.execute("delete from t")
    assert "emptied" in put("a.csv", "--max-errors=1", status=1).stderr
    put("a.csv", "--max-errors=1", "--if-emptied=reload", status=3)
    assert numbers(db) == [1, 2, 4]


@sqlite_only
def test_a_load_may_itself_leave_the_table_empty(db, put, save):
    db.execute("create table final (n int)")
    for _ in range(2):
        put(save("a.csv"), "--post-sql=insert into final select n from t; delete from t")
    assert numbers(db, "final") == [1, 2]


@postgres_only
def test_a_load_that_empties_the_table_says_so_in_its_commit(db, put, save, start_proxy, tmp_path):
    db.execute("create table final (n int)")
    move = "--post-sql=insert into final select n from t; delete from t"
    put(save("first.csv", b"n\n0\n"), move)
    proxy = start_proxy(db)
    committed = proxy.stall_at(b"commit\0", "after")
    with start_penstock("put", "--once", proxy.url(db), "t", save("a.csv"), move,
                        cwd=tmp_path) as run:
        assert committed.wait(20)
        wait_until(lambda: db.count("final") == 3, "the commit")
        run.kill()
    put("a.csv", move)
    assert numbers(db, "final") == [0, 1, 2]


@postgres_only
def test_a_new_table_that_has_other_rows(db, put, save):
    put(save("a.csv"))
    db.execute("drop table t", "create table t as select 9 as n")
    assert "created again" in put("a.csv", status=1).stderr
    for _ in range(2):
        put("a.csv", "--if-emptied=reload")
    assert numbers(db) == [1, 2, 9]


@postgres_only
def test_a_restore_gives_new_oids_and_keeps_the_history(db, put, save):
    put(save("a.csv"))
    for table in "t", "penstock_ledger":
        db.execute(f"create table restored (like {table} including all)",
                   f"insert into restored table {table}", f"drop table {table}",
                   f"alter table restored rename to {table}")
    assert "skipped" in put("a.csv").stdout and numbers(db) == [1, 2]


@postgres_only
def test_a_login_that_may_only_insert(db, put, save, cleanup, start_daemon):
    user = f"app_{db.name}"
    cleanup.callback(db.execute, f"drop owned by {user}", f"drop user {user}")
    db.execute(f"create user {user} password 'pw'", f"grant create on schema public to {user}",
               f"grant insert on t to {user}")
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\nuser = {user}\npassword = pw')
    for _ in range(2):
        put(save("a.csv"), f"--socket={daemon.socket}", database="a")
    assert numbers(db) == [1, 2]


def test_one_tenants_rows_are_deleted_from_a_shared_table(db, start_daemon):
    db.execute("create table t (tenant int, n int)")
    daemon = start_daemon(f'[pool t*]\nurl = "{db.url}"\ntenant_column = tenant=${{match}}\n'
                          "allow_any_name = true")
    for name in "t1", "t2":
        daemon.write(name, "t", {"n": 1}, once=True).ok()
    db.execute("delete from t where tenant = 2")
    assert daemon.write("t2", "t", {"n": 1}, once=True).code == "key_reused"
    for name in "t2", "t1":
        daemon.write(name, "t", {"n": 1}, once=True, if_emptied="reload").ok()
    assert db.rows("select tenant, n from t order by 1") == [(1, 1), (2, 1)]


def test_runs_at_once(db, save, tmp_path):
    for n in range(10):
        save(f"in/{n}.csv", b"n\n" + b"".join(b"%d\n" % (n * 50 + i) for i in range(50)))
    runs = [start_penstock("put", "--once", "--create-table", "--commit=10", db.url, "new", "in",
                           cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait(120) for run in runs] == [0] * 3
    assert numbers(db, "new") == list(range(500))


@postgres_only
def test_kill_between_a_commit_and_its_answer(db, put, save, start_proxy, tmp_path):
    put(save("first.csv", b"n\n0\n"))
    proxy = start_proxy(db)
    committed = proxy.stall_at(b"commit\0", "after")
    flags = [save("a.csv", b"n\n1\nx\n2\n3\n"), "--commit=2", "--max-errors=1", "--rejects=bad.csv"]
    with start_penstock("put", "--once", proxy.url(db), "t", *flags, cwd=tmp_path) as run:
        assert committed.wait(20)
        wait_until(lambda: numbers(db) == [0, 1, 2], "the first commit")
        run.kill()
    put(*flags, status=3)
    assert numbers(db) == [0, 1, 2, 3] and (tmp_path / "bad.csv").read_text() == "n\nx\n"


@postgres_only
def test_tenants_that_share_a_ledger(db, put, save, start_daemon, new_db, penstock):
    put(save("a.csv"))
    db.execute("create schema a; create schema b")
    daemon = start_daemon("".join(
        f"[pool {name}]\nurl = {db.url}\ninit_sql = set search_path = {name}, public\n"
        for name in "ab"))
    socket = f"--socket={daemon.socket}"
    for name in "abab":
        put("a.csv", socket, "--create-table", database=name, table="own")
    put("a.csv", "--schema=a", table="own")
    assert numbers(db, "a.own") == numbers(db, "b.own") == [1, 2]

    db.execute("drop table a.own")
    for name in "ab":
        put("a.csv", socket, "--create-table", database=name, table="own")
    assert numbers(db, "a.own") == numbers(db, "b.own") == [1, 2]

    db.execute("alter table t set schema b")
    target = new_db("sqlite")
    assert penstock("copy", socket, "a", target.url).status == 0
    put("a.csv", database=target.url, table="own")
    assert numbers(target, "own") == [1, 2]


def test_a_copy_takes_the_loads_along(db, put, save, new_db, penstock):
    put(save("a.csv"))
    target = new_db("sqlite" if db.engine == "postgres" else "postgres")
    assert penstock("copy", db.url, target.url).status == 0
    put("a.csv", save("b.csv", b"n\n3\n"), database=target.url)
    assert numbers(target) == [1, 2, 3]


@sqlite_only
def test_over_http(db, put, write):
    assert "replayed" not in write("t", ROWS, format="csv", once=True).ok().json
    assert write("t", ROWS, format="csv", once=True).ok()["replayed"]
    assert write("t", ROWS, format="csv", once=True, stream=True).code == "bad_request"
    assert numbers(db) == [1, 2]


@pytest.mark.engines("postgres", "mariadb")
def test_a_table_whose_name_differs_only_in_case_is_not_skipped(db, put, save):
    twin = '"T"' if db.engine == "postgres" else "T"
    put(save("a.csv"))
    assert "skipped" in put("a.csv", table="T").stdout
    db.execute(f"create table {twin} (n int)")
    for flags in ([], ["--dry-run"]):
        assert "--once-scope" in put("a.csv", *flags, table="T", status=1).stderr
    put("a.csv", "--once-scope=twin", table="T")
    put("a.csv")
    assert numbers(db) == numbers(db, twin) == [1, 2]
