"""The ODBC driver's own concerns. `./dev test odbc` runs them on more engines."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from harness import wait_until
from harness.odbc import odbc_url

ENGINES = os.environ.get("PENSTOCK_CONFORMANCE", "odbc_sqlite,odbc_postgres").split(",")
pytestmark = pytest.mark.engines(*ENGINES)

LONG_TYPES = {"odbc_sqlite": ("text", "blob"), "odbc_postgres": ("text", "bytea"),
              "odbc_mariadb": ("longtext", "longblob"),
              "virtuoso": ("long varchar", "long varbinary")}


def query(daemon, database, sql, **options):
    lines = daemon.post("/v1/query", sql, database=database, **options).ok().text.splitlines()
    return [json.loads(line, parse_float=Decimal) for line in lines]


def test_values_come_back_as_they_went(db, write, daemon):
    text, binary = LONG_TYPES[db.engine]
    moment = "timestamp" if db.engine == "odbc_postgres" else "datetime"
    db.execute(f"create table t (id bigint primary key, price decimal(9, 2), day date, at {moment},"
               f" name varchar(20), story {text}, bytes {binary})")
    records = [{"id": 2**62 + n, "price": "-0.25", "day": "0099-12-31", "at": "2026-01-02T03:04:05",
                "name": name, "story": name * 9000, "bytes": "00ff" * size}
               for n, (name, size) in enumerate([("😀é日本", 9000), ("", 0), ("a", 2), ("'?", 1)])]
    write("t", records, binary_format="hex").ok()
    write("t", records, binary_format="hex", statement_type="update").ok()

    assert db.value(f"select count(*) from t where id = {2**62 + 1}") == 1
    assert query(daemon, db, "select * from t order by id", binary_format="hex") == [
        {**record, "price": Decimal("-0.25")} for record in records]


def test_wildcards_in_a_name_are_plain_letters(db, write, daemon):
    db.execute("create table a_b (id int, x int)", "create table axb (id int, y int not null)",
               'create table "a%" (z int)')
    assert write("A_B", {"id": 1, "x": 2, "y": None}).ok()["ignored_fields"] == ["y"]
    write("a%", {"z": 1}).ok()
    assert write("a__", {"id": 1}).code == "unknown_table"
    assert daemon.get("/v1/tables", database=db)["tables"] == ["a%", "a_b", "axb"]


def test_changes_rejects_and_the_ledger(db, write):
    db.execute("create table t (id int primary key, qty int check (qty >= 0))")
    stream = [{"op": "insert", "id": n, "qty": -1 if n == 7 else n} for n in range(10)]
    stream += [{"op": "u", "id": n, "qty": 50} for n in range(8, 14)] + [{"op": "d", "id": 0}]
    for replayed in (False, True):
        reply = write("t", stream, type_field="op", max_errors=1, headers={"Idempotency-Key": "k"})
        assert [reject["record"] for reject in reply.ok()["rejects"]] == [8]
        assert reply.json.get("replayed", False) == replayed
    assert db.rows("select id, qty from t order by 1") == [
        *((n, n) for n in range(1, 7)), *((n, 50) for n in range(8, 14))]


@pytest.mark.engines(*[engine for engine in ENGINES if engine != "odbc_sqlite"])
def test_a_templates_text_is_read_as_an_integer_or_refused(db, daemon):
    db.execute("create table t (id bigint)")
    reply = daemon.sql(db, f"id\n{2**62 + 1}\nten\n", sql="insert into t values ($id)",
                       format="csv", max_errors=1).ok()
    assert reply["rejects"][0]["code"] == "bad_value"
    assert db.rows(f"select count(*) from t where id = {2**62 + 1}") == [(1,)]


def test_a_query_changes_nothing(db, write, daemon):
    db.execute("create table t (id int)", "insert into t values (1)")
    for sql in ("delete from t", "drop table t"):
        assert daemon.post("/v1/query", sql, database=db)["outcome"] == "failure"
    write("t", {"id": 2}).ok()
    assert db.count("t") == 2


@pytest.mark.engines("odbc_postgres")
def test_the_generic_dialect_replays_where_it_has_no_savepoints(db, start_daemon):
    db.execute("create table t (id int primary key, name varchar(9), price numeric(5, 2),"
               " day date)")
    daemon = start_daemon(f'[pool acme]\nurl = "{db.url}"\ndialect = generic')
    records = [{"id": 3 if n == 200 else n, "name": "é" * (n % 9), "price": n,
                "day": f"{n + 1:04}-01-01"} for n in range(300)]
    for sent in (records[:100], records[100:]):
        reply = daemon.write("acme", "t", sent, max_errors=1).ok()
    assert [reject["record"] for reject in reply["rejects"]] == [101]
    assert db.rows("select id, name, price, day::text from t order by 1") == [
        tuple(record.values()) for record in records[:200] + records[201:]]


@pytest.mark.engines(*[engine for engine in ENGINES if engine.endswith(("postgres", "mariadb"))])
def test_a_timeout_stops_the_statement_on_the_server(db, daemon):
    sleep, running = {
        "odbc_postgres": ("pg_sleep", "pg_stat_activity where state = 'active' and query"),
        "odbc_mariadb": ("sleep", "information_schema.processlist where info")}[db.engine]
    db.execute("create table t (id int)", "insert into t values (1)")
    reply = daemon.sql(db, f"delete from t where {sleep}(60) is null", statement_timeout="300ms")
    assert (reply["outcome"], reply.code) == ("retry", "timeout")
    wait_until(lambda: db.count(f"{running} like 'delete%'") == 0)


@pytest.mark.engines(*[engine for engine in ENGINES if engine.endswith(("postgres", "mariadb"))])
def test_a_timeout_holds_though_the_cancellation_is_lost_too(db, start_daemon, start_proxy):
    db.execute("create table t (s text)")
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    proxy.trap(b"into the void", "before", lambda _: proxy.stall())
    reply = daemon.write("acme", "t", {"s": "into the void"}, statement_timeout="1s")
    assert (reply["outcome"], reply.code) == ("retry", "timeout")


@pytest.mark.engines("odbc_postgres")
def test_a_lost_connection(db, start_daemon, start_proxy):
    db.execute("create table t (id int)")
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    proxy.cut_at(b"commit", "after")
    assert daemon.write("acme", "t", {"id": 1})["outcome"] == "unknown"
    daemon.write("acme", "t", {"id": 2}).ok()

    db.execute("select pg_terminate_backend(pid, 9000) from pg_stat_activity"
               " where datname = current_database() and pid <> pg_backend_pid()")
    daemon.write("acme", "t", {"id": 3}).ok()
    assert db.rows("select id from t order by 1") == [(1,), (2,), (3,)]


@pytest.mark.engines("odbc_postgres")
def test_a_changed_session_is_not_lent_again(db, daemon):
    daemon.sql(db, "set application_name = 'left behind'").ok()
    assert query(daemon, db, "show application_name") != [{"application_name": "left behind"}]


@pytest.mark.engines(*[engine for engine in ENGINES if engine != "virtuoso"])
def test_a_database_that_does_not_exist(db, daemon):
    assert daemon.write(f"{db.engine}_absent", "t", {"id": 1}).code == "unknown_database"


@pytest.mark.engines("odbc_sqlite")
def test_a_data_source(db, penstock, tmp_path):
    (tmp_path / "odbc.ini").write_text(
        f"[shop]\nDriver = SQLite3\nDatabase = {db.server.path(db.name)}\n")
    result = penstock("sql", "odbc:DSN=shop", "create table t as select '😀' as a",
                      env={"ODBCINI": str(tmp_path / "odbc.ini")})
    assert result.status == 0 and db.rows("select a from t") == [("😀",)]


@pytest.mark.engines("odbc_sqlite")
def test_sql_cannot_reach_another_sqlite_file(db, new_db, daemon, tmp_path):
    other = new_db("sqlite")
    other.execute("create table secrets (id int)")
    path = other.server.path(other.name)
    for sql in (f"attach '{path}' as o", f"/* */ ATTACH'{path}'AS o",
                f"commit; vacuum main into '{tmp_path}/leak'"):
        assert "other files" in daemon.sql(db, sql).text
    assert not (tmp_path / "leak").exists()
    daemon.sql(db, "create table attachments (id int)").ok()


@pytest.mark.engines(*[engine for engine in ENGINES if engine != "virtuoso"])
def test_a_float_is_read_exactly(db, write, daemon):
    db.execute("create table t (x double precision)")
    write("t", {"x": 0.1 + 0.2}).ok()
    for sql in ("select x from t", "select x * 1 as x from t"):
        assert query(daemon, db, sql) == [{"x": Decimal("0.30000000000000004")}]


@pytest.mark.engines("odbc_postgres")
def test_times_that_psqlodbc_would_garble(db, daemon):
    texts = {"date": ["0044-03-15 BC", "infinity", "12345-01-01"],
             "timestamp": ["-infinity", "9999-12-31T23:59:59", "0044-03-15 12:00:00.5 BC"],
             "timestamptz": ["infinity", "2026-01-01T00:00:00.5Z", "10000-01-01 00:00:00+00"]}
    for kind, values in texts.items():
        sql = f"select v::{kind} from unnest(array{values}) with ordinality u(v, n) order by n -- x"
        assert query(daemon, db, sql) == [{"v": value} for value in values]


@pytest.mark.engines("odbc_postgres")
def test_a_returned_date_keeps_its_bc_or_is_refused(db, write, daemon):
    db.execute("create table t (id int primary key, day date default '0044-03-15 BC')")
    reply = write("t", [{"id": 1}, {"id": 2, "day": "2026-01-02"}], returning="day").ok()
    assert reply["returned"] == [{"day": "0044-03-15 BC"}, {"day": "2026-01-02"}]
    insert = "insert into t (id) values (3) returning day"
    for sql in (insert, f"with w as ({insert}) select day from w"):
        assert "drops any BC" in daemon.post("/v1/sql", sql, database=db).text
    assert db.count("t") == 2
    assert "0044-03-15 BC" in daemon.post("/v1/sql", insert + "::text", database=db).ok().text


@pytest.mark.engines("odbc_sqlite")
def test_what_sqlites_odbc_driver_would_misread(db, daemon):
    db.execute("create table t (s text, b blob); insert into t values"
               " ('a' || char(0) || 'b', x''), (x'00ff', 'X''41'''), ('', null)")
    assert query(daemon, db, "select s, b, rowid as s from t order by rowid desc") == [
        {"s": "", "b": None, "s_2": 3}, {"s": "\\x00ff", "b": "X'41'", "s_2": 2},
        {"s": "a\0b", "b": "", "s_2": 1}]


@pytest.mark.engines("odbc_sqlite")
def test_text_that_is_not_unicode_is_refused(db, daemon):
    db.execute("create table t (s text)", "insert into t values (cast(x'61ff' as text))")
    assert "not Unicode" in daemon.post("/v1/query", "select s from t", database=db).text


@pytest.mark.engines("pgbouncer_postgres")
def test_psqlodbc_behind_a_pooler(db, start_daemon):
    db.execute(*(f"create table {name} (id int, s text)" for name in "abc"))
    url = odbc_url("PostgreSQL Unicode", db.server, db.name, db.server.front_port)
    daemon = start_daemon(pools={"p": url})

    def write_to(name):
        daemon.write("p", name, [{"id": n, "s": name} for n in range(5)]).ok()

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write_to, "abc" * 16))
    for name in "abc":
        assert db.rows(f"select s, count(*) from {name} group by 1") == [(name, 80)]


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("driver", ["PostgreSQL ANSI", "PostgreSQL Unicode"])
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_psqlodbc_ignores_the_locale(db, start_daemon, driver, locale):
    db.server.drop(db.name)
    with closing(db.server.connect()) as connection:
        connection.cursor().execute(
            f"create database {db.name} template template0 encoding latin1 locale 'C'")
    db.execute("create table t (s text)")
    daemon = start_daemon(pools={"p": odbc_url(driver, db.server, db.name)},
                          env={"LC_ALL": locale})
    daemon.write("p", "t", [{"s": "é"}]).ok()
    assert db.value("select ascii(s) from t") == ord("é")
    assert "LC_CTYPE" not in Path(f"/proc/{daemon.pid}/maps").read_text()


@pytest.mark.engines(*[engine for engine in ENGINES if engine == "odbc_mariadb"])
def test_mariadbs_own_types(db, write, daemon):
    db.execute("create table t (x float primary key, flag bit(1), bits bit(12), y year,"
               " f float(7, 2), z int(5) zerofill, s text)")
    record = {"x": 1.2345678, "flag": True, "bits": 7, "y": 2026, "z": 7, "s": "a\0é"}
    write("t", record).ok()
    assert write("t", record, statement_type="update").ok()["written"] == 1
    assert db.value("select bits + 0 from t") == 7
    assert query(daemon, db, "select * from t") == [
        {**record, "x": Decimal("1.2345678"), "f": None}]
    for altered in ({"y": 26}, {"f": 1.005}):
        assert write("t", {"x": 1, **altered}).code == "bad_value"


@pytest.mark.parametrize("url, told", [
    ("odbc:Driver=libabsent.so;PWD=s3cret", "odbcinst -q -d"),
    ("odbc:Driver=/absent/libmaodbc.so;PWD=s3cret", "odbc-mariadb"),
    ("jdbc:oracle:thin:app/s3cret@127.0.0.1:1521:orcl", "odbc_driver"),
])
def test_a_driver_that_is_not_installed(penstock, url, told):
    result = penstock("sql", url, "select 1")
    assert result.status == 1 and told in result.stderr and "s3cret" not in result.stderr
