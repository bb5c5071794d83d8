"""What is particular to SQLite: its files, its one writer, and its loose types."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

pytestmark = pytest.mark.engines("sqlite")


@pytest.mark.threads
def test_eight_clients_on_one_file_through_two_daemons(db, start_daemon):
    db.execute("create table t (id int primary key, n int)", "insert into t values (0, 0)")
    daemons = [start_daemon(pools={"acme": db.url + "?synchronous=off"}) for _ in range(2)]

    def client(number):
        for n in range(1, 21):
            daemons[number % 2].write("acme", "t", {"id": number * 100 + n},
                                      post_sql="update t set n = n + 1 where id = 0").ok()

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(client, range(8)))
    assert db.rows("select count(*), sum(n) from t") == [(161, 160)]


def test_a_query_neither_waits_for_a_writer_nor_changes_the_file(db, write, daemon):
    db.execute("create table t (id int)")
    before = db.server.path(db.name).read_bytes()
    daemon.post("/v1/query", "select * from t", database=db).ok()
    assert db.server.path(db.name).read_bytes() == before

    write("t", {"id": 1}).ok()
    with closing(db.connect()) as rival:
        rival.executescript("begin exclusive; insert into t values (2)")
        assert daemon.post("/v1/query", "select * from t", database=db).json == {"id": 1}


def test_a_replaced_file_gets_the_next_write(db, write):
    db.execute("create table t (id int)")
    write("t", {"id": 1}).ok()
    db.drop()
    db.execute("create table t (id int, name text)")
    write("t", {"id": 2, "name": "new"}).ok()
    assert db.rows("select * from t") == [(2, "new")]


def test_a_file_that_cannot_take_writes_makes_no_rejects(db, start_daemon):
    db.execute("create table t (note text)")
    daemon = start_daemon(f'[pool frozen]\nurl = "{db.url}?mode=ro"\n'
                          f'[pool full]\nurl = "{db.url}"\ninit_sql = pragma max_page_count = 4')
    for pool, outcome, code in ("frozen", "failure", "sql_error"), ("full", "retry", "unavailable"):
        reply = daemon.write(pool, "t", [{"note": "x" * 999}] * 99, max_errors=-1)
        assert (reply["outcome"], reply.code, reply["rejected"]) == (outcome, code, 0)
    assert db.count("t") == 0


def test_a_file_that_is_no_database(penstock, tmp_path):
    (tmp_path / "orders.csv").write_text("id\n" * 99)
    result = penstock("tables", "sqlite:orders.csv")
    assert result.status == 1 and "not a database" in result.stderr


def test_sql_stays_inside_its_file(db, daemon, tmp_path):
    for sql in (f"attach '{tmp_path}/other.db' as other", f"vacuum into '{tmp_path}/other.db'"):
        assert "other files" in daemon.sql(db, sql, autocommit=True)["error"]["message"]
    assert list(tmp_path.iterdir()) == []


def test_the_next_borrower_gets_a_clean_session(db, write, daemon):
    db.execute("create table up (id int primary key)", "create table t (id int references up)")
    daemon.sql(db, "pragma foreign_keys = off", autocommit=True).ok()
    assert write("t", {"id": 1}).code == "constraint"


def test_values_that_other_programs_stored_are_read_as_they_are(db, daemon):
    db.execute("create table t (n integer, at datetime, doc json, flag boolean, name text)",
               "insert into t values ('many', 1700000000, '{oops', 2, x'ff')")
    assert json.loads(daemon.post("/v1/query", "select * from t", database=db).ok().text) == {
        "n": "many", "at": 1700000000, "doc": "{oops", "flag": 2, "name": "\\xff"}


def test_a_decimal_kept_as_text_is_no_version(db, write):
    db.execute("create table t (id int primary key, v decimal_text)", "insert into t values (1, 9)")
    assert write("t", {"id": 1, "v": 10}, statement_type="update", version_field="v").code == (
        "bad_request")


def test_tables_of_other_kinds(db, write, daemon):
    db.execute("create virtual table notes using fts5 (body)",
               "create table keyed (a text, b int, c any, primary key (b, a))"
               " strict, without rowid",
               "create table lax (id int primary key on conflict replace, n int)")
    write("notes", [{"body": f"word{n}"} for n in range(9)]).ok()
    assert db.value("select count(*) from notes where notes match 'word3'") == 1

    records = [{"a": "x", "b": n % 5, "c": f"00{n}"} for n in range(9)]
    write("keyed", records, statement_type="upsert").ok()
    assert db.rows("select c from keyed where b = 0") == [("005",)]

    assert write("lax", [{"id": n % 5, "n": n} for n in range(9)]).ok()["written"] == 9
    assert db.rows("select n from lax where id = 0") == [(5,)]
    assert daemon.get("/v1/tables", database=db)["tables"] == ["keyed", "lax", "notes"]
