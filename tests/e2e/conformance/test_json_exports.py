"""JSON as Python, MongoDB, pandas and web APIs write it."""

import json
import math
import re
from decimal import Decimal

import pytest

from .checks import counts, failure, rejects, table
from .flavours import each_flavour, on

pytestmark = each_flavour

OID = "507f1f77bcf86cd799439011"
UUID = "c8edabc3-f738-4ca3-b68d-ab92a91478a3"


def document(cell):
    """Python's own parser would let a bare NaN pass."""
    return json.loads(cell, parse_constant=pytest.fail) if isinstance(cell, str) else cell


def test_non_finite_numbers_where_the_column_holds_them(db, write, flavour):
    db.execute("create table t (id int, x double precision)")
    records = json.dumps([{"id": n, "x": x} for n, x in enumerate((math.nan, math.inf, -math.inf))])
    held = {"postgres": ["nan", "inf", "-inf"], "sqlite": ["inf", "-inf"], "mariadb": []}
    reply = write("t", records, max_errors=3).ok()
    assert [str(x) for _, x in table(db)] == held[flavour.name]
    assert set(rejects(reply).values()) <= {"bad_value"}

    write("new", records, create_table=True).ok()
    assert [str(float(x)) for _, x in table(db, "new")] == ["nan", "inf", "-inf"]


def test_non_finite_numbers_inside_a_document(db, write, flavour):
    db.execute(f"create table t (id int, doc {flavour.json}, rest {flavour.json})")
    doc = {"a": [math.nan, -math.inf, -1, {"b": math.inf}], 'N"I\\': "NaN -Infinity"}
    write("t", json.dumps({"id": 1, "doc": doc, "x": math.nan, "y": [math.inf]}),
          rest_column="rest").ok()
    [(_, stored, rest)] = table(db)
    assert document(stored) == {**doc, "a": ["NaN", "-Infinity", -1, {"b": "Infinity"}]}
    assert document(rest) == {"x": "NaN", "y": ["Infinity"]}

    write("new", json.dumps({"a": {"x": math.nan, "list": [math.inf]}}), create_table=True,
          record_column="whole").ok()
    [(x, listed, whole)] = table(db, "new", "a_x, a_list, whole")
    assert (x, document(listed)) == ("NaN", ["Infinity"])
    assert document(whole) == {"a": {"x": "NaN", "list": ["Infinity"]}}

    for text in ('{"doc": "[NaN]"}', '{"doc": NaN}'):
        assert failure(write("t", text)) == "bad_value"
    for text in ('{"id": Nan}', '{"id": -NaN}', '{"id": Inf}', '{"id": NaNa}', '{"id": -}'):
        assert failure(write("t", text)) == "bad_input"


@pytest.mark.parametrize("date, number", [
    ("2026-01-02T03:04:05.006Z", 7),
    ({"$numberLong": "1767323045006"}, {"$numberInt": "7"}),
    (1767323045006, {"$numberDouble": "7.0"}),
])
def test_extended_json(db, write, flavour, date, number):
    db.execute(f"create table t (_id text, at {flavour.timestamp}, n int, big bigint,"
               f" price decimal(9, 2), raw {flavour.binary}, uid text, doc {flavour.json},"
               " stamp text, gone int)")
    write("t", {"_id": {"$oid": OID}, "at": {"$date": date}, "n": number,
                "big": {"$numberLong": "9007199254740993"}, "price": {"$numberDecimal": "12.50"},
                "raw": {"$binary": {"base64": "AP8=", "subType": "00"}},
                "uid": {"$binary": "yO2rw/c4TKO2jauSqRR4ow==", "$type": "04"},
                "doc": {"$oid": OID}, "stamp": {"$timestamp": {"t": 1, "i": 2}},
                "gone": {"$undefined": True}}).ok()
    [(oid, at, n, big, price, raw, uid, doc, stamp, gone)] = table(db)
    assert (oid, n, big, Decimal(price), raw) == (OID, 7, 2 ** 53 + 1, 12.5, b"\x00\xff")
    assert str(at).startswith("2026-01-02 03:04:05.006") and (uid, gone) == (UUID, None)
    assert document(doc) == {"$oid": OID} and json.loads(stamp) == {"$timestamp": {"t": 1, "i": 2}}


@on("sqlite")
def test_a_table_from_extended_json(db, write, daemon):
    record = {"_id": {"$oid": OID}, "at": {"$date": {"$numberLong": "-1000"}},
              "n": {"$numberLong": "5"}, "x": {"$numberDouble": "1.5E+300"},
              "odd": {"$numberInt": "[1]"}, "ref": {"$oid": OID, "note": 1}}
    write("t", record, create_table=True).ok()
    columns = daemon.get("/v1/tables/t", database=db)["columns"]
    assert [each["kind"] for each in columns] == ["text", "instant", "integer", "float", "json",
                                                  "json"]
    [(oid, at, n, x, *_)] = table(db)
    assert (oid, at[:19], n, x) == (OID, "1969-12-31 23:59:59", 5, 1.5e300)


@on("sqlite")
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("frame", [
    {"id": {"0": 1, "1": 2}, "name": {"0": "a", "1": "b"}},
    {"id": {"1767225600000": 1}, "name": {"1767225600000": "a"}},
    {"0": {"id": 1, "name": "a"}, "1": {"id": 2, "name": "b"}},
    {"columns": ["id", "name"], "index": [0], "data": [[1, "a"]]},
    {"columns": ["id", "name"], "data": [[1, "a"]]},
    [[1, "a"]],
])
def test_a_dataframe_without_records(db, write, frame, exists):
    if exists:
        db.execute("create table t (id text, name text)")
    reply = write("t", json.dumps(frame), create_table=not exists)
    assert failure(reply) == "bad_input" and 'orient="records"' in reply["error"]["hint"]


@on("sqlite")
def test_a_record_that_looks_like_a_dataframe(db, write):
    db.execute("create table t (a json_text, b json_text)")
    write("t", {"a": {"0": 1}, "b": {"0": 2}}, data_path="/").ok()
    write("t", [{"a": {"0": 1}, "b": {"1": 2}}, {"a": {"x": 1}, "b": {"x": 2}}]).ok()
    assert db.count("t") == 3


@on("sqlite")
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("wrap", [
    lambda rows: {"data": rows},
    lambda rows: {"type": "FeatureCollection", "features": rows},
    lambda rows: {"count": 2, "hits": {"total": 2, "hits": rows}},
    lambda rows: {"a/b": rows},
])
def test_the_hint_for_a_wrapper_leads_to_its_records(db, write, wrap, exists):
    if exists:
        db.execute("create table t (id int, type text)")
    body = wrap([{"id": 1, "type": "Feature"}, {"id": 2, "type": "Feature"}])
    reply = write("t", body, create_table=not exists)
    assert failure(reply)
    path = re.search(r"data_path=([^;, ]+)", reply["error"]["hint"])[1]
    write("t", body, create_table=not exists, data_path=path).ok()
    assert table(db) == [(1, "Feature"), (2, "Feature")]


@on("sqlite")
def test_a_record_that_only_looks_like_a_wrapper(write):
    reply = write("a", {"order": 1, "lines": [{"sku": "a"}, {"sku": "b"}]}, create_table=True)
    assert counts(reply) == (1, 0, 0) and "data_path=/lines" in reply["warnings"][0]

    wrapper = {"data": [{"id": 1}]}
    assert counts(write("b", wrapper, create_table=True, data_path="/")) == (1, 0, 0)
    assert counts(write("c", wrapper, create_table=True, stream=True)) == (1, 0, 0)
    assert counts(write("d", [wrapper, wrapper], create_table=True)) == (2, 0, 0)
