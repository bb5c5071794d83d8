"""The Hive driver, against Spark's Thrift server and Apache Hive's engine.

Run by `./dev test hive`.
"""

import base64
import json
import os
import re
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import pytest

from harness import Daemon, Proxy, free_port, ndjson, start_penstock
from harness.hive import hive_server, secure_front
from harness.kerberos import REALM, kdc

URLS = {"spark": "hive2://app:secret@127.0.0.1:%d/%s",
        "hive": "jdbc:hive2://127.0.0.1:%d/%s;auth=noSasl"}
COLUMNS = ("id int, s string, v varchar(3), b boolean, t tinyint, n bigint, f float, d double, "
           "m decimal(38,10), y binary, day date, at timestamp")
TEXTS = ["it's", "''", 'a "b"', "line\nbreak\r\n", "back\\slash\\", "\\N", "${env:HOME}", "", " ",
         "\x00\x01\t", "é漢😀", "a;b,c#d!", "NULL", "\\u0041 %_", None]


def awkward(n):
    return {"id": n, "s": TEXTS[n % len(TEXTS)], "v": "é漢a"[:n % 4],
            "b": [True, False, None][n % 3],
            "t": n % 256 - 128, "n": [2**63 - 1, -2**63, n][n % 3], "f": [0.1, -3.5e30][n % 2],
            "d": [0.1 + n, 5e-324, 1.7976931348623157e308, "NaN", "-Infinity"][n % 5],
            "m": ["9" * 28 + ".0123456789", "-0.0000000001", None][n % 3],
            "y": base64.b64encode(bytes(range(n % 100))).decode(),
            "day": ["1900-01-01", "9999-12-31", "2024-02-29"][n % 3],
            "at": ["2026-03-29T02:30:00.000001", "1950-06-01T12:00:00.123456", None][n % 3]}


class HiveDatabase:
    def __init__(self, daemon, server, port):
        self.daemon, self.server, self.port = daemon, server, port
        self.name = f"{server}_{uuid.uuid4().hex[:8]}"
        daemon.sql(server, f"create database {self.name}").ok()

    def url(self, database):
        return URLS[self.server] % (self.port, database)

    def sql(self, statement, **options):
        return self.daemon.sql(self.name, statement, **options).ok()

    def write(self, table, records, **options):
        return self.daemon.write(self.name, table, records, binary_format="base64", **options)

    def query(self, statement, **options):
        return self.daemon.post("/v1/query", statement, database=self.name, binary_format="base64",
                                **options)

    def rows(self, statement, **options):
        text = self.query(statement, **options).ok().text
        return [json.loads(line, parse_float=str) for line in text.split("\n") if line]

    def awkward_rows(self, table):
        rows = sorted(self.rows(f"select * from {table}"), key=lambda row: row["id"])
        return [{**row, "f": float(row["f"]),
                 "d": row["d"] if row["d"] in ("NaN", "-Infinity") else float(row["d"])}
                for row in rows]


def copy(hive, source, target, *arguments):
    return hive.daemon.run("copy", source, target, *arguments, timeout=600)


@pytest.fixture(scope="session")
def new_hive():
    """new_hive("spark") is an empty database. One daemon serves them all."""
    ports = {name: os.environ.get(f"PENSTOCK_{name.upper()}_PORT") for name in ("spark", "hive")}
    running = {name for name, port in ports.items() if port}
    ports = {name: int(port or free_port()) for name, port in ports.items()}
    config = "[defaults]\nmax_wait = 2m\nconnect_timeout = 2m\n" + "".join(
        f'[pool {name}]\nurl = "{url % (ports[name], "default")}"\n'
        f'[pool {name}_*]\nurl = "{url % (ports[name], "${database.name}")}"\n'
        for name, url in URLS.items())

    with ExitStack() as stack:
        @cache
        def start(name):
            if name not in running:
                stack.enter_context(hive_server(name, ports[name]))

        def make(name):
            start(name)
            return HiveDatabase(daemon, name, ports[name])

        daemon = stack.enter_context(Daemon(config))
        yield make


@pytest.fixture(scope="session", params=["spark", "hive"], ids=["on_spark", "on_hive"])
def hive(new_hive, request):
    return new_hive(request.param)


@pytest.mark.parametrize("storage", ["orc", "parquet", "textfile"])
def test_values_come_back_as_they_were_written(hive, storage):
    records = [awkward(n) for n in range(300)]
    if storage == "textfile":
        records = [row for row in records if not re.search(r"[\n\x01]|\\N", row["s"] or "")]
    hive.sql(f"create table in_{storage} ({COLUMNS}) stored as {storage}")
    assert hive.write(f"in_{storage}", records).ok()["written"] == len(records)
    assert hive.awkward_rows(f"in_{storage}") == records


def test_a_value_that_would_change_is_refused_with_its_whole_request(hive):
    hive.sql(f"create table refusing ({COLUMNS}, a array<int>) partitioned by (p string) "
             "row format delimited fields terminated by '|' stored as textfile")
    for column, value in [("v", "abcd"), ("t", 300), ("n", "x"), ("day", "2024-02-30"), ("p", ""),
                          ("s", "a\nb"), ("s", "a|b"), ("s", "\\N"), ("a", [1]),
                          ("day", "1582-10-10")]:
        reply = hive.write("refusing", [{"p": "x"}, {"p": "x", column: value}])
        assert (reply.code, reply["error"]["record"]) == ("bad_value", 2), reply
    assert hive.rows("select id from refusing") == []

    records = [{"id": 1, "s": "a\\b", "p": "x/y=é"}, {"id": 2, "s": "a\nb", "p": "z"}]
    reply = hive.write("refusing", records, max_errors=1)
    assert reply["written"] == 1, reply
    assert hive.rows("select id, s, p from refusing") == records[:1]


def test_a_large_write_is_staged_and_lands_whole_or_not_at_all(hive):
    records = [{"id": n, "s": "x" * 40_000} for n in range(100)]
    hive.sql("create table large (id int, s string) stored as orc")
    assert hive.write("large", [*records, {"id": "x"}]).code == "bad_value"
    assert hive.rows("select id from large") == []
    hive.write("large", records).ok()
    assert sorted(hive.rows("select * from large"), key=lambda row: row["id"]) == records
    assert "staging" not in str(hive.rows("show tables"))


def test_a_lost_connection_leaves_no_staging_table(new_hive, cleanup, start_daemon):
    spark = new_hive("spark")
    spark.sql("create table t (s string) stored as orc")
    spark.sql(f"create table penstock_staging_1000000000_{'0' * 16} (abandoned string)")
    proxy = cleanup.enter_context(Proxy(spark.port))
    daemon = start_daemon(pools={"cut": f"hive2://127.0.0.1:{proxy.port}/{spark.name}"})
    proxy.cut_at(b"`t` SELECT", "before")
    assert daemon.write("cut", "t", [{"s": "x" * 40_000}] * 100)["outcome"] == "unknown"
    assert [row["tableName"] for row in spark.rows("show tables")] == ["t"]
    assert spark.rows("select * from t") == []


@pytest.mark.parametrize("command", ["put", "copy"])
def test_an_interrupted_command_leaves_no_staging_table(new_hive, cleanup, tmp_path, command):
    source, target = new_hive("spark"), new_hive("spark")
    source.sql("create table t stored as orc as select repeat('x', 40000) as s from range(400)")
    target.sql("create table t (s string) stored as orc")
    (tmp_path / "t.csv").write_text("s\n" + ("x" * 40_000 + "\n") * 400)
    proxy = cleanup.enter_context(Proxy(target.port))
    url = f"hive2://127.0.0.1:{proxy.port}/{target.name}"
    arguments = {"put": (url, "t", tmp_path / "t.csv"), "copy": (source.url(source.name), url)}
    proxy.stall()
    with start_penstock(command, *arguments[command]) as process:
        proxy.trap(b"SELECT explode(split(", "before", lambda _: process.terminate())
        proxy.resume()
        assert process.wait(120) == -signal.SIGTERM
    assert [row["tableName"] for row in target.rows("show tables")] == ["t"]
    assert target.rows("select count(*) as n from t")[0]["n"] in (0, 400)


@pytest.mark.parametrize("existing", ["replace", "mirror"])
def test_a_copy_that_could_delete_rows_fills_new_tables(new_hive, new_db, existing):
    source, target = new_db("sqlite"), new_hive("spark")
    source.execute("create table a (id int primary key); insert into a values (1);"
                   "create table b (id int primary key); insert into b values (2)")
    copied = copy(target, source.url, target.name, "--existing", existing)
    assert copied.status == 0, copied
    assert target.rows("select a.id as a, b.id as b from a, b") == [{"a": 1, "b": 2}]


def test_parameters_stay_text(hive):
    texts = [text for text in TEXTS if text is not None and "\0" not in text]
    select = ", ".join(f"? as c{n}" for n in range(len(texts)))
    numbered = {f"sql.args.{n}.value": text for n, text in enumerate(texts, 1)}
    (row,) = hive.rows(f"select {select}, '${{env:HOME}}' as own", **numbered)
    assert list(row.values()) == [*texts, "${env:HOME}"]


def test_tables_are_listed_created_and_described(hive):
    hive.write("made", [{"id": 1, "name": "a"}], create_table=True, keys="id").ok()
    hive.write("made", [{"id": 2, "more": True}], add_columns=True).ok()
    assert hive.rows("select * from made where id = 2") == [{"id": 2, "name": None, "more": True}]
    assert "made" in hive.daemon.get("/v1/tables", database=hive.name)["tables"]
    assert hive.write("absent", [{"id": 1}]).code == "unknown_table"
    assert hive.daemon.write(f"{hive.server}_absent", "t", {"id": 1}).code == "unknown_database"


def test_a_new_column_takes_values_in_an_old_partition(hive):
    hive.sql("create table grown (id int) partitioned by (p string) stored as textfile")
    hive.write("grown", {"id": 1, "p": "old"}).ok()
    hive.write("grown", {"id": 2, "p": "old", "extra": "kept"}, add_columns=True).ok()
    assert hive.rows("select extra from grown where id = 2") == [{"extra": "kept"}]


def test_what_hive_cannot_promise_is_refused(hive):
    hive.sql("create table promises (id int) stored as orc; create table other (id int)")
    upsert = hive.write("promises", {"id": 1}, statement_type="upsert", keys="id")
    assert upsert.code == "bad_request"
    assert hive.write("promises", {"id": 1}, headers={"Idempotency-Key": "k"}).code == (
        "nontransactional")
    writing_query = "with a as (select 1) insert into promises select * from a"
    assert hive.query(writing_query).code == "sql_error"
    both = [{"id": 1, "t": "promises"}, {"id": 2, "t": "other"}]
    assert hive.write(None, both, table_field="t").code == "nontransactional"
    borrowed = hive.daemon.begin(hive.name)
    assert hive.query(writing_query, transaction=borrowed).code == "sql_error"
    assert hive.rows("select * from promises") == []


def test_nested_values_are_read_as_json(hive):
    assert hive.rows(r"""
        with c as (select 1 as one)
        select map(one, array(named_struct('a', 'x","b":"y', 'b', cast(null as string)))) as m,
               array('null', null) as a, array(0.1 + cast(0.2 as double), double('NaN')) as d,
               map(date '2020-01-02', 1) as by_day, map('null', 1) as by_text,
               map(timestamp '2020-01-02 03:04:05.6', 1) as by_time
        from c""") == [{
            "m": {"1": [{"a": 'x","b":"y', "b": None}]}, "a": ["null", None],
            "d": ["0.30000000000000004", "NaN"], "by_day": {"2020-01-02": 1},
            "by_text": {"null": 1}, "by_time": {"2020-01-02 03:04:05.6": 1}}]


def test_bytes_in_a_nested_value_are_exact_or_refused(hive, tmp_path):
    """Hive prints the byte 0x31 as the number 1."""
    hive.sql("create table bytes (a array<binary>, m map<int,binary>, r struct<y:binary,n:int>) "
             "stored as orc")
    record = {"a": ["MQ=="], "m": {"1": "MQ=="}, "r": {"y": "MQ==", "n": 1}}
    hive.write("bytes", record).ok()
    assert hive.rows("select a[0] as a, m[1] as m, r.y as y from bytes") == [
        dict.fromkeys("amy", "MQ==")]
    assert "exactly" in hive.query("select map(unhex('31'), 1) as m").text

    copied = copy(hive, hive.name, f"sqlite:{tmp_path}/t.db", "bytes")
    if hive.server == "spark":
        assert hive.rows("select * from bytes") == [record]
        assert copied.status == 0, copied
    else:
        for column in record:
            assert "cannot print the bytes" in hive.query(f"select {column} from bytes").text
        assert copied.status != 0 and "cannot print the bytes" in copied.stderr, copied


@pytest.mark.parametrize("value, exact", [
    ("array('')", [""]),
    ("array(cast(null as int))", [None]),
    ("named_struct('a', cast(null as int))", {"a": None}),
    ("map('k', array(array('a'), array('')))", {"k": [["a"], [""]]}),
    ("map(cast(null as string), 1)", None),
], ids=["empty", "null", "field", "deep", "key"])
def test_a_nested_value_that_a_job_would_change_is_refused(new_hive, value, exact):
    hive = new_hive("hive")
    hive.sql(f"create table t stored as orc as select 1 as id, {value} as v")
    assert "would change a nested value" in hive.query("select id, v from t order by id").text
    if exact:
        assert hive.rows("select v from t") == [{"v": exact}]
    else:
        assert hive.query("select v from t").code == "sql_error"


def test_a_wide_struct_keeps_all_its_fields(hive):
    fields = {f"f{n}": n for n in range(40)}
    hive.sql(f"create table wide (r struct<{','.join(f'{name}:int' for name in fields)}>) "
             "stored as orc")
    hive.write("wide", {"r": fields}).ok()
    assert hive.rows("select * from wide") == [{"r": fields}]


def test_a_time_that_the_servers_zone_would_move_is_refused(hive):
    """The servers are in New York, and Spark's sessions in UTC."""
    hive.sql("create table clock (t timestamp) stored as textfile;"
             "create table clocks (a array<timestamp>) stored as orc")
    skipped, first_of_two = "2026-03-08 02:30:00", "2026-11-01 05:30:00"
    moved = first_of_two if hive.server == "spark" else skipped
    kept = [time.replace(" ", "T") for time in (
        "2026-03-08 01:59:59", skipped, "2026-11-01 04:59:59", first_of_two, "2026-11-01 06:00:00")
        if time != moved]
    assert hive.write("clock", {"t": moved}).code == "sql_error"
    hive.write("clock", [{"t": time} for time in kept]).ok()
    assert sorted(row["t"] for row in hive.rows("select t from clock")) == kept

    reply = hive.write("clocks", {"a": [first_of_two, skipped]})
    if hive.server == "spark":
        assert hive.rows("select a from clocks") == [
            {"a": [f"{first_of_two}.000000", f"{skipped}.000000"]}]
    else:
        assert f'move "{skipped}"' in reply["error"]["message"]
        assert hive.rows("select a from clocks") == []


def test_orc_moves_no_time_in_the_last_second_of_1969_utc(new_hive):
    hive = new_hive("hive")
    hive.sql("create table t (t timestamp, a array<timestamp>) stored as orc")
    assert hive.write("t", {"t": "1969-12-31 18:59:59.5"}).code == "sql_error"
    assert hive.write("t", {"a": ["1969-12-31 18:59:59.5"]}).code == "bad_request"
    hive.write("t", {"t": "1969-12-31 18:59:59", "a": ["1969-12-31 19:00:00"]}).ok()
    assert hive.rows("select * from t") == [
        {"t": "1969-12-31T18:59:59", "a": ["1969-12-31 19:00:00"]}]


@pytest.mark.parametrize("storage", ["orc", "parquet"])
def test_a_map_of_dates_keeps_every_entry_or_is_refused(hive, storage):
    record = {"m": {"0001-01-01": 1, "2026-01-01": 2}}
    hive.sql(f"create table days_{storage} (m map<date,int>) stored as {storage}")
    reply = hive.write(f"days_{storage}", record)
    if (hive.server, storage) == ("spark", "orc"):
        assert reply.code == "bad_value"
    else:
        assert hive.rows(f"select * from days_{storage}") == [record]


def test_a_boolean_partition_never_turns_true(new_hive, tmp_path):
    hive = new_hive("hive")
    hive.sql("create table t (id int) partitioned by (b boolean) stored as orc")
    assert hive.write("t", {"id": 1, "b": False}).code == "bad_value"
    refused = copy(hive, hive.name, f"sqlite:{tmp_path}/t.db")
    assert refused.status != 0 and "boolean partition" in refused.stderr, refused


def test_a_slow_statement_is_stopped(new_hive):
    spark = new_hive("spark")
    slow = "insert into slow select count(*) from range(1000000000000) where id % 7 = 9 - id"
    spark.sql("create table slow (n bigint) stored as orc")
    assert spark.daemon.sql(spark.name, slow, statement_timeout="3s").code in (
        "timeout", "commit_unknown")
    assert spark.rows("select count(*) as n from slow") == [{"n": 0}]


def test_a_query_that_times_out_between_pages_frees_the_server(new_hive):
    """Spark has two cores, so a job that went on in each would keep the last query waiting."""
    spark = new_hive("spark")
    endless = "select id from range(1000000000000000) where id % 7 = 9 + id"
    for _ in range(2):
        assert spark.query(endless, statement_timeout="1s").code == "timeout"
    assert spark.rows("select count(*) as n from range(3)") == [{"n": 3}]


def test_copy_goes_to_another_engine_and_back(hive, new_hive, tmp_path):
    records = [awkward(n) for n in range(0, 150) if n % 5 < 3]
    source, target = new_hive(hive.server), new_hive(hive.server)
    source.sql(f"create table t ({COLUMNS}) stored as orc")
    source.write("t", records).ok()
    for ends in (source.name, f"sqlite:{tmp_path}/t.db"), (f"sqlite:{tmp_path}/t.db", target.name):
        copied = copy(hive, *ends)
        assert copied.status == 0, copied
    assert target.awkward_rows("t") == records


@pytest.mark.engines("postgres", "mariadb")
def test_awkward_rows_go_to_another_server_and_back(hive, new_hive, new_db, engine):
    """PostgreSQL has no NUL in text, and MariaDB no NaN."""
    records = [awkward(n) for n in range(150)]
    unfit = [row for row in records if ("\0" in (row["s"] or "") if engine == "postgres"
                                        else isinstance(row["d"], str))]
    records = [row for row in records if row not in unfit]
    source, other, target = new_hive(hive.server), new_db(engine), new_hive(hive.server)
    for table, rows in ("t", records), ("unfit", unfit):
        source.sql(f"create table {table} ({COLUMNS}) stored as orc")
        source.write(table, rows).ok()
    source.sql(f"create table nested (id int, {NESTED}) stored as orc")
    source.write("nested", NESTED_ROWS[1:]).ok()

    refused = copy(hive, source.name, other.url, "unfit")
    assert refused.status != 0 and other.count("unfit") == 0, refused
    target.sql(f"create table nested (id int, {NESTED}) stored as orc")
    for ends in (source.name, other.url), (other.url, target.name):
        copied = copy(hive, *ends, "t", "nested")
        assert copied.status == 0, copied
    assert other.rows("select s, y from t order by id") == [
        (row["s"], base64.b64decode(row["y"])) for row in records]
    assert target.awkward_rows("t") == records
    assert nested_rows(target, "nested") == NESTED_ROWS[1:]


# Each column's type, a value in SQL, and what Hive gives for it.
OWN_TYPES = {
    "postgres": [
        ("timestamptz", "'2026-01-02 03:04:05.678901+02'", "2026-01-02T01:04:05.678901"),
        ("numeric", "-1.000000000000000001", "-1.000000000000000001"),
        ("time", "'23:59:59.5'", "23:59:59.5"),
        ("uuid", f"'{uuid.UUID(int=1)}'", str(uuid.UUID(int=1))),
        ("json", """'{"a": "\\n"}'""", '{"a": "\\n"}'),
        ("text[]", "array['a,b', null, 'null']", '["a,b",null,"null"]'),
        ("char(3)", "'a'", "a  "),
        ("interval", "'1 day'", "1 day"),
        ("date", "'0001-01-01'", "0001-01-01"),
    ],
    "mariadb": [
        ("bigint unsigned", "18446744073709551615", 2**64 - 1),
        ("tinyint unsigned", "255", 255),
        ("bit(9)", "b'100000001'", 257),
        ("enum('a', 'it''s')", "'it''s'", "it's"),
        ("set('a', 'b')", "'a,b'", "a,b"),
        ("time", "'-838:59:59'", "-838:59:59"),
        ("year", "2155", 2155),
        ("binary(2)", "x'ff'", "/wA="),
        ("datetime(6)", "'1000-01-01 00:00:00.000001'", "1000-01-01T00:00:00.000001"),
    ],
}
UNFIT = {
    "postgres": [("numeric", "1e-19"), ("numeric", "'NaN'"), ("date", "'infinity'"),
                 ("timestamp", "'10000-01-01'"), ("date", "'1582-10-10'")],
    "mariadb": [("decimal(65,0)", "1"), ("date", "'0000-00-00'")],
}


@pytest.mark.engines("postgres", "mariadb")
def test_another_engines_own_types_arrive_exactly_or_are_refused(hive, new_hive, new_db, engine):
    source, target = new_db(engine), new_hive(hive.server)
    types, literals, expected = zip(*OWN_TYPES[engine])
    columns = ", ".join(f'"C{n}" {name}' for n, name in enumerate(types))
    source.execute(f"create table t ({columns}); insert into t values ({', '.join(literals)})")
    copied = copy(hive, source.url, target.name)
    assert copied.status == 0, copied
    assert [tuple(row.values()) for row in target.rows("select * from t")] == [expected]

    for n, (name, literal) in enumerate(UNFIT[engine]):
        source.execute(f"create table u{n} (v {name}); insert into u{n} values ({literal})")
        refused = copy(hive, source.url, target.name, f"u{n}")
        assert refused.status != 0 and '"v"' in refused.stderr, refused


NESTED = ("a array<string>, m map<int,array<decimal(20,10)>>, "
          "r struct<x:double,`at`:timestamp,s:string>")
NESTED_ROWS = [
    {"id": 0, "a": TEXTS, "m": {"1": ["1.0000000001", None], "-2": []}, "r": None},
    {"id": 1, "a": [], "m": {}, "r": {"x": "NaN", "at": "2026-01-02 03:04:05.123456", "s": ""}},
    {"id": 2, "a": None, "m": {"3": None}, "r": {"x": "0.1", "at": None, "s": "\x02\n"}},
]


def nested_rows(database, table):
    return database.rows(f"select id, a, m, r from {table} order by id")


def test_nested_values_are_written_exactly_or_refused(hive):
    hive.sql(f"create table nested (id int, {NESTED}) stored as orc")
    for bad in [{"m": {"x": []}}, {"m": {"1": [1e-11]}}, {"a": {}}, {"r": {"other": 1}},
                {"r": {"at": "2024-02-30 00:00:00"}}, {"a": [[1]]}]:
        assert hive.write("nested", bad).code == "bad_value"
    hive.write("nested", NESTED_ROWS).ok()
    assert nested_rows(hive, "nested") == NESTED_ROWS


PARTS = {
    "map<string,string>": {"": "", "\\N": "\\N", "null": None, 'a"\x03\\': "\u2028\0"},
    "map<boolean,date>": {"true": "0001-01-01", "false": "9999-12-31"},
    "map<timestamp,int>": {"2026-01-01 00:00:00.000001": 1, "2026-01-01 00:00:00.000002": 2},
    "map<double,float>": {"1.0E-300": "Infinity", "-0.5": "3.4028235E38", "NaN": "1.4E-45"},
    "map<decimal(38,10),decimal(38,0)>": {"0.0000000001": 10**38 - 1},
    "array<timestamp>": ["1800-01-01 00:00:00.000001", "2026-11-01 01:30:00.999999",
                         "1969-12-31 18:59:58.500001", "2026-11-01 05:30:00.000001"],
    "array<double>": ["4.9E-324", "-0.0", "-Infinity", "1.7976931348623157E308"],
    "array<struct<c:char(2),v:varchar(2)>>": [{"c": "é ", "v": "é "}, {"c": None, "v": None}, None],
    "struct<a:array<bigint>,m:map<int,int>>": {"a": [], "m": {}},
    "struct<s:string>": {"s": ""},
}


@pytest.mark.parametrize("storage", ["orc", "parquet"])
def test_each_type_is_exact_within_a_nested_value(hive, storage):
    columns = ", ".join(f"c{n} {name}" for n, name in enumerate(PARTS))
    record = {f"c{n}": value for n, value in enumerate(PARTS.values())}
    hive.sql(f"create table parts_{storage} (id int, {columns}) stored as {storage}")
    hive.write(f"parts_{storage}", record).ok()
    for order in "", "order by id":
        assert hive.rows(f"select * from parts_{storage} {order}") == [{"id": None, **record}]


@pytest.mark.parametrize("servers", [("hive", "spark"), ("spark", "hive")], ids="_to_".join)
def test_copy_keeps_partitions_formats_and_nested_types(new_hive, servers):
    source, target = map(new_hive, servers)
    source.sql(f"create table nested (id int, {NESTED}) stored as orc;"
               "create table parted (id int) partitioned by (p string, q int) stored as parquet;"
               "create table plain (s string) row format delimited fields terminated by '\\t' "
               "stored as textfile")
    parted = [{"id": 1, "p": "a/b", "q": 1}, {"id": 2, "p": "c", "q": 2}]
    source.write("nested", NESTED_ROWS).ok()
    source.write("parted", parted).ok()
    copied = copy(source, source.name, target.name)
    assert copied.status == 0, copied

    assert nested_rows(target, "nested") == NESTED_ROWS
    assert sorted(target.rows("select * from parted"), key=lambda row: row["id"]) == parted
    assert len(target.rows("show partitions parted")) == 2
    assert "ParquetHiveSerDe" in str(target.rows("describe formatted parted"))
    assert target.write("plain", {"s": "a\tb"}).code == "bad_value"


@pytest.mark.parametrize("servers", [("hive", "spark"), ("spark", "hive")], ids="_to_".join)
def test_a_list_of_databases_is_archived_with_many_partitions(new_hive, servers, start_daemon):
    sources = [new_hive(servers[0]) for _ in range(2)]
    target = new_hive(servers[1])
    tables = [("orc", [{"id": n, "p": f"day {n}"} for n in range(101)]),
              ("parquet", [{"id": n, "p": p} for n, p in enumerate(["a%2F=:b", " é ", "007"])])]
    for source, (storage, records) in zip(sources, tables):
        source.sql(f"create table t (id int) partitioned by (p string) stored as {storage}")
        source.write("t", records).ok()
        target.sql(f"create database archive_{source.name}")
    daemon = start_daemon("[defaults]\nmax_wait = 2m\nconnect_timeout = 2m\n" + "".join(
        f'[pool {pattern}]\nurl = "{server.url("${database.name}")}"\n'
        for pattern, server in [(f"{servers[0]}_*", sources[0]), ("archive_*", target)]))

    copied = daemon.run("copy", ",".join(source.name for source in sources),
                        "archive_${database.name}", timeout=600)
    assert copied.status == 0, copied
    for source, (storage, records) in zip(sources, tables):
        table = f"archive_{source.name}.t"
        assert sorted(target.rows(f"select * from {table}"), key=lambda row: row["id"]) == records
        assert len(target.rows(f"show partitions {table}")) == len(records)
        assert f".{storage}." in str(target.rows(f"describe formatted {table}"))


def test_two_databases_of_awkward_rows_go_from_server_to_server(new_hive):
    records = [awkward(n) for n in range(100_000)]
    ends = [(new_hive("hive"), new_hive("spark")), (new_hive("spark"), new_hive("hive"))]
    for source, target in ends:
        source.sql(f"create table t ({COLUMNS}) stored as orc")
        written = source.daemon.run("put", source.name, "t", "-", "--format", "ndjson",
                                    "--binary-format", "base64", stdin=ndjson(records), timeout=900)
        assert written.status == 0, written
        copied = source.daemon.run("copy", source.name, target.name, timeout=900)
        assert copied.status == 0, copied
        assert target.awkward_rows("t") == records


def test_upserts_and_deletes_on_an_acid_table_take_effect_in_their_order(new_hive):
    hive = new_hive("hive")
    hive.sql("create table t (id int, a string, day date) clustered by (id) into 1 buckets "
             "stored as orc tblproperties ('transactional' = 'true')")
    hive.write("t", [{"id": n, "a": "old", "day": "2020-01-01"} for n in range(1, 5)]).ok()
    changes = [("upsert", 1, {"a": "x"}), ("upsert", 1, {"a": "it's\n"}), ("delete", 2, {}),
               ("delete", 3, {}), ("upsert", 3, {"a": "anew"}), ("upsert", 4, {"day": None}),
               ("upsert", 5, {"a": "new"}), ("upsert", 6, {"a": "gone"}), ("delete", 6, {})]
    hive.write("t", [{"op": op, "id": n, **rest} for op, n, rest in changes], keys="id",
               type_field="op").ok()
    assert sorted(tuple(row.values()) for row in hive.rows("select * from t")) == [
        (1, "it's\n", "2020-01-01"), (3, "anew", None), (4, "old", None), (5, "new", None)]
    counted = hive.write("t", {"id": 1}, keys="id", statement_type="delete", no_match="reject")
    assert counted.code == "bad_request"

    target = new_hive("hive")
    assert copy(hive, hive.name, target.name).status == 0
    target.write("t", {"id": 1}, keys="id", statement_type="delete").ok()
    for existing in "replace", "mirror":
        refused = hive.daemon.run("copy", hive.name, target.name, "--existing", existing)
        assert refused.status != 0 and "cannot roll back" in refused.stderr, refused
    assert sorted(row["id"] for row in target.rows("select id from t")) == [3, 4, 5]


def test_upserts_of_one_new_key_at_the_same_time_insert_it_once(new_hive):
    hive = new_hive("hive")
    hive.sql("create table t (id int, a int) clustered by (id) into 1 buckets "
             "stored as orc tblproperties ('transactional' = 'true')")
    transactions = [hive.daemon.begin(hive.name) for _ in range(2)]
    for transaction in transactions:
        hive.write("t", {"id": 1, "a": 1}, keys="id", statement_type="upsert",
                   transaction=transaction).ok()
    with ThreadPoolExecutor() as threads:
        for reply in threads.map(hive.daemon.post,
                                 [f"/v1/transactions/{each}/commit" for each in transactions]):
            reply.ok()
    assert hive.rows("select * from t") == [{"id": 1, "a": 1}]


@pytest.mark.parametrize("qop", ["auth", "auth-conf"])
def test_tls_and_kerberos_check_both_sides(new_hive, cleanup, start_daemon, tmp_path, qop):
    keytabs = {name: tmp_path / f"{name.split('/')[0]}.keytab"
               for name in ("ann", "bob", "hive/localhost")}
    environment = cleanup.enter_context(kdc(tmp_path, keytabs))
    port = cleanup.enter_context(secure_front(tmp_path, new_hive("hive").port, qop))
    trust = f";sslrootcert={tmp_path}/cert.pem"
    pools = {"good": ("localhost", trust, "ann"), "stranger": ("localhost", trust, "bob"),
             "misnamed": ("127.0.0.1", trust, "ann"), "untrusted": ("localhost", "", "ann")}
    daemon = start_daemon("".join(
        f'[pool {name}]\nurl = "hive2://{host}:{port}/;principal=hive/_HOST@{REALM};ssl=true{ca}"\n'
        f"kerberos_keytab = {keytabs[user]}\nmax_wait = {'2m' if name == 'good' else '3s'}\n"
        for name, (host, ca, user) in pools.items()), env=environment)

    def ask(pool):
        return daemon.post("/v1/query", f"select '{'x' * 100_000}' as s", database=pool)

    assert ask("good").ok()["s"] == "x" * 100_000
    assert "refused the login" in ask("stranger").text
    assert "TLS failed" in ask("misnamed").text and "TLS failed" in ask("untrusted").text
