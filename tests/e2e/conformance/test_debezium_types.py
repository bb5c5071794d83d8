"""Debezium's logical types, as its PostgreSQL and MySQL connectors spell them."""

import io
import json
from typing import NamedTuple

import avro.datafile
import avro.io
import avro.schema
import pytest

from .flavours import on


class Field(NamedTuple):
    column: str
    name: str
    value: object
    stored: str
    needs_schema: bool = False


DAY = {"year": 2026, "month": 12, "day": 31}
CLOCK = {"hour": 23, "minute": 5, "second": 9, "nanos": 500_000, "precision": 6}
EXACT = {"scale": 2, "value": "MDk="}

FIELDS = {
    "postgres": [
        *(Field("date", "time.Date", days, "infinity") for days in (-2147472692, -622191234)),
        *(Field("date", "time.Date", days, "-infinity") for days in (-2147472691, -625821272)),
        Field("date", "time.Date", -735160, "0044-03-15 BC", True),
        Field("date", "time.Date", 2932897, "10000-01-01", True),
        Field("timestamp", "time.Timestamp", -9223372036832400, "-infinity"),
        Field("timestamp", "time.MicroTimestamp", 9223372036825200000, "infinity"),
        Field("timestamp", "time.NanoTimestamp", -2 ** 63, "-infinity"),
        Field("timestamp", "time.MicroTimestamp", 253402300800000001, "10000-01-01 00:00:00.000001",
              True),
        Field("timestamptz", "time.ZonedTimestamp", "-infinity", "-infinity"),
        Field("date", "time.IsoDate", "2026-12-31Z", "2026-12-31"),
        Field("date", "time.IsoDate", "-0043-03-15Z", "0044-03-15 BC"),
        Field("date", "time.IsoDate", "-5877611-06-21Z", "infinity"),
        Field("time", "time.IsoTime", "23:05:09.5Z", "23:05:09.5"),
        Field("timestamp", "time.IsoTimestamp", "2026-12-31T23:05:00Z", "2026-12-31 23:05:00"),
        Field("timestamp", "time.IsoTimestamp", "+294247-01-10T04:00:25.2Z", "infinity"),
        Field("timetz", "time.ZonedTime", "23:05:09Z", "23:05:09+00"),
        Field("time", "time.MicroTime", 86400000000, "24:00:00"),
        Field("interval", "time.MicroDuration", -90000000001, "-25:00:00.000001"),
        Field("interval", "time.Interval", "P1Y2M-3DT-4H-5M-6.78S",
              "1 year 2 mons -3 days -04:05:06.78"),
        Field("date", "time.StructuredDate", {**DAY, "specialValue": None}, "2026-12-31"),
        Field("date", "time.StructuredDate", {**DAY, "year": -43}, "0044-12-31 BC"),
        Field("date", "time.StructuredDate", {"year": None, "specialValue": "NEGATIVE_INFINITY"},
              "-infinity"),
        Field("time", "time.StructuredTime", CLOCK, "23:05:09.0005"),
        Field("timetz", "time.StructuredZonedTime", {**CLOCK, "offsetSeconds": -12600},
              "23:05:09.0005-03:30"),
        Field("timestamp", "time.StructuredZonedTimestamp",
              {**DAY, **CLOCK, "offsetSeconds": -3600, "zoneId": "-01:00"},
              "2027-01-01 00:05:09.0005"),
        Field("interval", "time.StructuredDuration",
              {"years": 1, "days": -2, "hours": 0, "seconds": -3, "nanos": -500_000_000},
              "1 year -2 days -00:00:03.5"),
        Field("hstore", "data.Json", '{"a":"b","c":null}', '"a"=>"b", "c"=>NULL'),
        Field("hstore", "map", {"a": "b"}, '"a"=>"b"'),
        Field("ltree", "data.Ltree", "a.b", "a.b"), Field("xml", "data.Xml", "<a/>", "<a/>"),
        Field("tsvector", "data.Tsvector", "'a':1", "'a':1"),
        Field("money", "decimal", "1234.50", "$1,234.50"),
        Field("real[]", "data.FloatVector", [1.5, -2.0], "{1.5,-2}"),
        Field("point", "data.geometry.Point", {"x": 1.0, "y": 2.0, "wkb": None, "srid": None},
              "(1,2)"),
        Field("date[]", "time.Date", [-2147472692, 0], "{infinity,1970-01-01}"),
        Field("time[]", "time.IsoTime", ["01:02:03Z"], "{01:02:03}"),
    ],
    "mariadb": [
        Field("time(6)", "time.MicroTime", -3020398999999, "-838:59:58.999999"),
        Field("time", "time.MicroTime", 91800000000, "25:30:00"),
        Field("time", "time.StructuredDuration", {"hours": -25, "minutes": -30, "days": 0},
              "-25:30:00"),
        Field("year", "time.Year", 0, "0000"), Field("tinyint(1)", "int16", 5, "5"),
        Field("set('a', 'b')", "data.EnumSet", "a,b", "a,b"),
        Field("enum('a', 'b')", "data.Enum", "b", "b"),
    ],
}


def connect_schema(name, value):
    if isinstance(value, list):
        return {"type": "array", "items": connect_schema(name, value[0])}
    return {"type": {int: "int64", str: "string"}.get(type(value), "struct"),
            "name": f"io.debezium.{name}"}


def avro_schema(name, value, place):
    if isinstance(value, list):
        return {"type": "array", "items": avro_schema(name, value[0], place)}
    if isinstance(value, dict):
        return {"type": "record", "name": place, "connect.name": f"io.debezium.{name}", "fields": [
            {"name": key, "type": ["null", "long", "double", "string"]} for key in value]}
    return {"type": {int: "long", str: "string", float: "double"}[type(value)],
            "connect.name": f"io.debezium.{name}"}


def encode(form, fields):
    """The body and its format, for a row with an id and a column for each field."""
    row = {"id": 1, **{f"c{i}": field.value for i, field in enumerate(fields)}}
    if form == "avro":
        schema = {"type": "record", "name": "row", "fields": [{"name": "id", "type": "int"}, *(
            {"name": f"c{i}", "type": avro_schema(field.name, field.value, f"c{i}")}
            for i, field in enumerate(fields))]}
        body = io.BytesIO()
        writer = avro.datafile.DataFileWriter(body, avro.io.DatumWriter(),
                                              avro.schema.parse(json.dumps(schema)))
        writer.append(row)
        writer.flush()
        return body.getvalue(), "avro"
    event = {"op": "c", "after": row}
    if form == "schema":
        event = {"payload": event, "schema": {"fields": [{"field": "after", "fields": [
            {"field": f"c{i}", **connect_schema(field.name, field.value)}
            for i, field in enumerate(fields)]}]}}
    return event, "debezium"


@on("postgres", "mariadb")
@pytest.mark.parametrize("form", ("schema", "bare", "avro"))
def test_each_type_is_stored(db, write, flavour, form):
    fields = [field for field in FIELDS[flavour.name] if form != "bare" or not field.needs_schema]
    if flavour.name == "postgres":
        db.execute("create extension hstore; create extension ltree")
    columns = ", ".join(f"c{i} {field.column}" for i, field in enumerate(fields))
    db.execute(f"create table t (id int primary key, {columns})")
    body, input_format = encode(form, fields)
    write("t", body, format=input_format).ok()
    stored, = db.rows(f"select {', '.join(f'concat(c{i})' for i in range(len(fields)))} from t")
    assert [(field, text) for field, text in zip(fields, stored) if text != field.stored] == []


@on("postgres")
def test_an_array_of_decimals_needs_no_schema(db, write):
    db.execute("create table t (id int primary key, v numeric[])")
    write("t", {"op": "c", "after": {"id": 1, "v": [None, EXACT]}}, format="debezium").ok()
    assert db.value("select v::text from t") == "{NULL,123.45}"


@on("postgres")
def test_a_type_that_debezium_does_not_know_comes_as_the_bytes_of_its_text(db, write):
    db.execute("create type pair as (n int, t text); create table t (id int primary key, v pair)")
    write("t", {"schema": {"fields": [{"field": "v", "type": "bytes"}]},
                "payload": {"id": 1, "v": "KDEsYSk="}}, format="debezium").ok()
    assert db.value("select v::text from t") == "(1,a)"


@on("postgres", "mariadb")
@pytest.mark.parametrize("form", ("schema", "avro"))
def test_a_local_time_in_iso_does_not_move(db, start_daemon, flavour, form):
    db.execute(f"create table t (id int primary key, c0 {flavour.timestamp})")
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\ndatabase_time_zone = Asia/Tokyo')
    body, input_format = encode(form, [Field("", "time.IsoTimestamp", "2026-12-31T23:05:00Z", "")])
    daemon.write("a", "t", body, format=input_format).ok()
    assert str(db.value("select c0 from t")) == "2026-12-31 23:05:00"
