"""Every input format, from the socket to the table."""

import gzip
import io
import json
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import avro.datafile
import avro.io
import avro.schema
import pytest

only_sqlite = pytest.mark.engines("sqlite")
only_postgres = pytest.mark.engines("postgres")

ORDERS = "create table orders (id integer primary key, customer_name text, total double)"
ROWS = [(1, "Zoë; \"Z\"", 1.5), (2, None, 20.25)]
CLEAN = 'id,customer_name,total\n1,"Zoë; ""Z""",1.5\n2,,20.25\n'


@only_sqlite
def test_files_as_people_save_them(db, write):
    saved = {
        "clean": (CLEAN, {}),
        "excel": ('\ufeffID;Customer Name;Total\r\n1;"Zoë; ""Z""";1,5\r\n;;\r\n2;;20,25\r\n', {}),
        "title": ("Orders, March\n\n" + CLEAN, {}),
        "unicode text": (CLEAN.replace(",", "\t").encode("utf-16"), {}),
        "ansi": (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
        "no header": (CLEAN.split("\n", 1)[1], {"columns": "id,customer_name,total"}),
        "joined gzip": (gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
                        {"headers": {"Content-Encoding": "gzip"}}),
    }
    for name, (body, options) in saved.items():
        db.execute("drop table if exists orders", ORDERS)
        reply = write("orders", body, format="csv", **options).ok()
        assert db.rows("select * from orders order by id") == ROWS, name
        assert ("Orders, March" in reply.text) == (name == "title")


@only_sqlite
def test_a_wrong_encoding_is_named_and_nothing_is_written(db, write):
    db.execute(ORDERS)
    error = write("orders", CLEAN.encode("cp1252"), format="csv")["error"]
    assert (error["code"], error["line"]) == ("bad_input", 2) and "encoding" in error["hint"]
    assert db.count("orders") == 0


@only_sqlite
def test_damaged_and_explosive_gzip(db, start_daemon):
    db.execute(ORDERS)
    daemon = start_daemon("[server]\nmax_body = 1MiB", pools={"a": db.url})
    packed = gzip.compress(b'{"id":1}\n')
    for body, code in [(packed[:-4], "bad_input"), (packed[:-5] + b"xxxxx", "bad_input"),
                       (gzip.compress(b'{"id":1}' + b"\n" * 2**21), "too_large")]:
        assert daemon.write("a", "orders", body, headers={"Content-Encoding": "gzip"}).code == code
    assert db.count("orders") == 0


@only_sqlite
def test_a_broken_line_is_one_reject(db, write):
    db.execute(ORDERS)
    reply = write("orders", '{"id":1}\n{"id":2,"tot\n{"id":3}\n', max_errors=1).ok()
    assert [(r["line"], r["data"]) for r in reply["rejects"]] == [(2, '{"id":2,"tot')]
    assert db.rows("select id from orders") == [(1,), (3,)]


def test_debezium(db, write):
    stamp = "datetime(6)" if db.engine == "mariadb" else "timestamp"
    db.execute(f"create table t (id int primary key, n decimal(9,2), d date, at {stamp}, s text)")
    row = {"type": "struct", "fields": [
        {"field": "n", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",
         "parameters": {"scale": "2"}},
        {"field": "d", "type": "int32", "name": "io.debezium.time.Date"},
        {"field": "at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"}]}
    schema = {"fields": [{**row, "field": "before"}, {**row, "field": "after"}]}
    first = {"id": 1, "n": "z8c=", "d": 19783, "at": 1709283600123456, "s": "kept"}
    reply = write(None, [
        {"schema": schema, "payload": {"op": "c", "after": first, "source": {"table": "t"}}},
        {"op": "r", "after": {"id": 2}, "source": {"table": "t"}},
        {"op": "u", "after": {"id": 1, "d": 19784, "s": "__debezium_unavailable_value"},
         "source": {"table": "t"}},
        {"op": "d", "before": {"id": 2, "s": None}, "source": {"table": "t"}},
        None,
    ], format="debezium", event_fields="source.table", table_field="source.table").ok()
    assert (reply["written"], reply["skipped"]) == (4, 1)
    assert [list(map(str, row)) for row in db.rows("select * from t")] == [
        ["1", "-123.45", "2024-03-02", "2024-03-01 09:00:00.123456", "kept"]]


@pytest.mark.engines("postgres", "mariadb")
def test_debezium_bits(db, write):
    db.execute("create table t (id int primary key, b bit(10))")
    bits = {"field": "b", "type": "bytes", "name": "io.debezium.data.Bits",
            "parameters": {"length": "10"}}
    write("t", {"schema": {"fields": [bits]}, "payload": {"id": 1, "b": "BQA="}},
          format="debezium").ok()
    assert db.value("select count(*) from t where b = b'0000000101'") == 1


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("kind, length", [("varbit", 2**31 - 1), ("bit varying(10)", 10)])
def test_debezium_bits_of_unknown_length(db, write, kind, length):
    db.execute(f"create table t (id int primary key, b {kind})")
    bits = {"field": "b", "type": "bytes", "name": "io.debezium.data.Bits",
            "parameters": {"length": str(length)}}
    reply = write("t", {"schema": {"fields": [bits]}, "payload": {"id": 1, "b": "BQ=="}},
                  format="debezium")
    assert "leading zeros" in reply.text and db.count("t") == 0
    write("t", {"op": "c", "after": {"id": 1, "b": "0101"}}, format="debezium").ok()
    assert db.value("select b::text from t") == "0101"


def avro_file(fields, records, codec="null"):
    schema = {"type": "record", "name": "R", "namespace": "test",
              "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}
    file = io.BytesIO()
    writer = avro.datafile.DataFileWriter(file, avro.io.DatumWriter(),
                                          avro.schema.parse(json.dumps(schema)), codec)
    for record in records:
        writer.append(record)
    writer.flush()
    return file.getvalue()


@only_postgres
def test_avro_types(db, write):
    def logical(kind, name, /, **more):
        return {"type": kind, "logicalType": name, **more}

    link = {"type": "record", "name": "Link", "fields": [{"name": "n", "type": ["null", "Link"]}]}
    moment = datetime(1969, 7, 20, 20, 17, 40, 123456, timezone.utc)
    columns = {
        "a": ("bigint", "long", -2**63),
        "b": ("double precision", "double", 0.1 + 0.2),
        "c": ("real", "float", 0.1),
        "d": ("text", ["null", "string"], "Zoë\n\"😀\""),
        "e": ("bytea", ["null", "bytes"], b"\0\xff"),
        "f": ("numeric", logical("bytes", "decimal", precision=25, scale=3),
              Decimal("-1234567890123456789012.345")),
        "g": ("numeric", logical("fixed", "decimal", name="D", size=8, precision=9, scale=4),
              Decimal("0.0256")),
        "h": ("date", logical("int", "date"), date(1900, 2, 28)),
        "i": ("time", logical("int", "time-millis"), time(23, 59, 59, 5000)),
        "j": ("timestamptz", logical("long", "timestamp-micros"), moment),
        "k": ("text", {"type": "enum", "name": "E", "symbols": ["X", "Y"]}, "Y"),
        "l": ("int[]", {"type": "array", "items": ["null", "int"]}, [1, None]),
        "m": ("jsonb", {"type": "map", "values": link}, {"x": {"n": {"n": None}}}),
        "n": ("boolean", "boolean", True),
    }
    db.execute(f"create table t ({', '.join(f'{n} {c[0]}' for n, c in columns.items())})")
    body = avro_file({n: c[1] for n, c in columns.items()}, [{n: c[2] for n, c in columns.items()}])
    write("t", body, format="avro").ok()
    assert db.rows("select * from t") == [tuple(c[2] for c in columns.values())]


@only_sqlite
@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_avro_blocks(db, write, codec):
    db.execute(ORDERS)
    rows = [(i, str(i) * 500) for i in range(300)]
    body = avro_file({"id": "int", "customer_name": "string"},
                     [{"id": i, "customer_name": name} for i, name in rows], codec)
    for damaged in body[:-20], body[:-1] + bytes([body[-1] ^ 1]):
        error = write("orders", damaged, format="avro")["error"]
        assert error["code"] == "bad_input" and error["record"] > 1
    write("orders", body, format="avro").ok()
    assert db.rows("select id, customer_name from orders order by id") == rows


@only_sqlite
def test_xml(db, write):
    db.execute(ORDERS)
    write("orders", """<?xml version="1.0" encoding="ISO-8859-1"?>
        <orders>
          <order id="1"><customerName>Zoë; &quot;Z"</customerName><total>1.5</total></order>
          <order id="2"><customerName/><total> 20.25 </total></order>
        </orders>""".encode("latin-1"), headers={"Content-Type": "application/xml"}).ok()
    assert db.rows("select * from orders order by id") == ROWS


@only_sqlite
def test_xml_entities_cannot_multiply_without_bound(db, write):
    db.execute(ORDERS)
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(9))
    body = f'<!DOCTYPE r [<!ENTITY e0 "{"x" * 999}">{entities}]><r><o><id>&e9;</id></o></r>'
    assert "amplification" in write("orders", body, format="xml")["error"]["message"]


@only_postgres
def test_syslog_without_a_year_is_from_the_past_year(db, write):
    db.execute('create table log ("timestamp" timestamp, severity int, procid int, message text)')
    today = datetime.now(timezone.utc).replace(tzinfo=None, microsecond=0)
    times = [today - timedelta(days=300), today + timedelta(days=1)]
    write("log", "".join(f"<13>{at:%b %e %T} host cron[7]: ran\n" for at in times),
          format="syslog").ok()
    assert db.rows("select * from log order by 1") == [(at, 5, 7, "ran") for at in times]


@only_sqlite
def test_regex(db, write):
    db.execute(ORDERS)
    reply = write("orders", '#1 Zoë; "Z" paid 1.5\nnoise\n#2 paid 20.25\n', format="regex",
                  pattern=r"^#(?<id>\d+) (?:(?<customer_name>.+) )?paid (?<total>\S+)",
                  max_errors=1).ok()
    assert [reject["line"] for reject in reply["rejects"]] == [2]
    assert db.rows("select * from orders order by id") == ROWS


@only_sqlite
def test_a_lone_record_is_not_taken_for_a_header(db, write):
    db.execute(ORDERS)
    reply = write("orders", "1,Ada,1.5\n", format="csv")
    assert reply.code == "bad_input" and "columns" in reply["error"]["hint"]
    assert write("orders", "id,total\n", format="csv").ok()["records"] == 0


@only_sqlite
def test_saved_rejects_keep_bytes_that_are_not_utf8(db, penstock, tmp_path):
    db.execute(ORDERS)
    (tmp_path / "a.csv").write_bytes(CLEAN.encode("cp1252"))
    penstock("put", db.url, "orders", "a.csv", "--max-errors", 1, "--rejects", "r.csv")
    assert penstock("put", db.url, "orders", "r.csv", "--encoding", "windows-1252").status == 0
    assert db.rows("select * from orders order by id") == ROWS


@only_sqlite
def test_avro_records_inside_records(db, write):
    db.execute("create table t (n int check (n < 9), photo blob, cart int)")
    item = {"type": "record", "name": "Item",
            "fields": [{"name": "n", "type": "int"}, {"name": "photo", "type": "bytes"}]}
    body = avro_file({"items": ["null", {"type": "array", "items": item}], "id": "int"}, [
        {"items": [{"n": 1, "photo": b"\xff"}, {"n": 9, "photo": b"a"}], "id": 1},
        {"items": None, "id": 2}, {"items": [{"n": 2, "photo": b""}], "id": 3}])
    options = {"data_path": "items.*", "map": "../id:cart"}
    assert "binary_format=base64" in write("t", body, format="avro", **options)["error"]["hint"]

    options["binary_format"] = "base64"
    [reject] = write("t", body, format="avro", max_errors=1, reject_source=True,
                     **options).ok()["rejects"]
    assert reject["record"] == 2 and "line" not in reject
    write("t", reject["source"].replace("9", "3"), format="json", **options).ok()
    assert db.rows("select * from t order by n") == [(1, b"\xff", 1), (2, b"", 3), (3, b"a", 1)]
