"""The Hive driver, against Spark's Thrift server and Apache Hive's engine.

Run by `./dev test hive`.
"""

import base64
import json
import os
import re
import uuid
from contextlib import ExitStack
from functools import cache

import pytest

from harness import Daemon, Proxy, free_port, ndjson
from harness.hive import hive_server, secure_front
from harness.kerberos import REALM, kdc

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


@pytest.fixture(scope="session")
def new_hive():
    """new_hive("spark") is an empty database. One daemon serves them all."""
    ports = {name: os.environ.get(f"PENSTOCK_{name.upper()}_PORT") for name in ("spark", "hive")}
    running = {name for name, port in ports.items() if port}
    ports = {name: int(port or free_port()) for name, port in ports.items()}
    urls = {"spark": f"hive2://app:secret@127.0.0.1:{ports['spark']}/%s",
            "hive": f"jdbc:hive2://127.0.0.1:{ports['hive']}/%s;auth=noSasl"}
    config = "[defaults]\nmax_wait = 2m\nconnect_timeout = 2m\n" + "".join(
        f'[pool {name}]\nurl = "{url % "default"}"\n'
        f'[pool {name}_*]\nurl = "{url % "${database.name}"}"\n' for name, url in urls.items())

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
    (row,) = hive.rows("""select map(1, array(named_struct('a', 'x"y'))) as m""")
    assert (json.loads(row["m"]) if hive.server == "spark" else row["m"]) == {"1": [{"a": 'x"y'}]}


def test_a_slow_statement_is_stopped(new_hive):
    spark = new_hive("spark")
    slow = "insert into slow select count(*) from range(1000000000000) where id % 7 = 9 - id"
    spark.sql("create table slow (n bigint) stored as orc")
    assert spark.daemon.sql(spark.name, slow, statement_timeout="3s").code in (
        "timeout", "commit_unknown")
    assert spark.rows("select count(*) as n from slow") == [{"n": 0}]


def test_copy_goes_to_another_engine_and_back(hive, new_hive, tmp_path):
    records = [awkward(n) for n in range(0, 150) if n % 5 < 3]
    source, target = new_hive(hive.server), new_hive(hive.server)
    source.sql(f"create table t ({COLUMNS}) stored as orc")
    source.write("t", records).ok()
    for ends in (source.name, f"sqlite:{tmp_path}/t.db"), (f"sqlite:{tmp_path}/t.db", target.name):
        copied = hive.daemon.run("copy", *ends, timeout=600)
        assert copied.status == 0, copied
    assert target.awkward_rows("t") == records


NESTED = ("a array<string>, m map<int,array<decimal(20,10)>>, "
          "r struct<x:double,`at`:timestamp,s:string>")
NESTED_ROWS = [
    {"id": 0, "a": TEXTS, "m": {"1": ["1.0000000001", None], "-2": []}, "r": None},
    {"id": 1, "a": [], "m": {}, "r": {"x": "NaN", "at": "2026-01-02 03:04:05.123456", "s": ""}},
    {"id": 2, "a": None, "m": {"3": None}, "r": {"x": "0.1", "at": None, "s": "\x02\n"}},
]


def nested_rows(database, table):
    return [{name: json.loads(value, parse_float=str) if isinstance(value, str) else value
             for name, value in row.items()}
            for row in database.rows(f"select id, a, m, r from {table} order by id")]


def test_nested_values_are_written_exactly_or_refused(hive):
    hive.sql(f"create table nested (id int, {NESTED}) stored as orc")
    for bad in [{"m": {"x": []}}, {"m": {"1": [1e-11]}}, {"a": {}}, {"r": {"other": 1}},
                {"r": {"at": "2024-02-30 00:00:00"}}, {"a": [[1]]}]:
        assert hive.write("nested", bad).code == "bad_value"
    hive.write("nested", NESTED_ROWS).ok()
    assert nested_rows(hive, "nested") == NESTED_ROWS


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
    copied = source.daemon.run("copy", source.name, target.name, timeout=600)
    assert copied.status == 0, copied

    assert nested_rows(target, "nested") == NESTED_ROWS
    assert sorted(target.rows("select * from parted"), key=lambda row: row["id"]) == parted
    assert len(target.rows("show partitions parted")) == 2
    assert "ParquetHiveSerDe" in str(target.rows("describe formatted parted"))
    assert target.write("plain", {"s": "a\tb"}).code == "bad_value"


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
    assert hive.daemon.run("copy", hive.name, target.name, timeout=600).status == 0
    target.write("t", {"id": 1}, keys="id", statement_type="delete").ok()
    for existing in "replace", "mirror":
        refused = hive.daemon.run("copy", hive.name, target.name, "--existing", existing)
        assert refused.status != 0, refused
    assert sorted(row["id"] for row in target.rows("select id from t")) == [3, 4, 5]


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
