"""Debezium's events where they say less than they seem to: placeholders, fillers, bare numbers."""

import base64
import hashlib
import json
from datetime import date, timedelta
from uuid import UUID

import pytest

from .checks import counts, failure, ids, rejects, table
from .flavours import each_flavour

pytestmark = each_flavour

UNAVAILABLE = "__debezium_unavailable_value"
AS_BYTES = base64.b64encode(UNAVAILABLE.encode()).decode()
PLACEHOLDERS = [
    UNAVAILABLE, AS_BYTES, [UNAVAILABLE], [AS_BYTES], list(UNAVAILABLE.encode()),
    [str(date(1970, 1, 1) + timedelta(code)) for code in UNAVAILABLE.encode()],
    {UNAVAILABLE: UNAVAILABLE}, json.dumps({UNAVAILABLE: UNAVAILABLE}, separators=(",", ":")),
    ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
]


def upsert(**row):
    return {"op": "u", "before": None, "after": row, "source": {"connector": "postgresql"}}


def delete(source=None, **row):
    return {"op": "d", "before": row, "after": None,
            "source": {"connector": "postgresql", **(source or {})}}


def with_defaults(event, **defaults):
    fields = [{"field": name, "type": "string" if isinstance(value, str) else "int32",
               **({"default": defaults[name]} if name in defaults else {})}
              for name, value in event["before"].items()]
    return {"schema": {"fields": [{"field": "before", "fields": fields}]}, "payload": event}


@pytest.fixture
def send(write):
    return lambda *events, **options: write("t", list(events), format="debezium", **options)


def test_each_placeholder_leaves_its_column_alone(db, send):
    db.execute("create table t (id int primary key, big varchar(500), n int)")
    keys = range(len(PLACEHOLDERS))
    send(*(upsert(id=key, big="kept", n=0) for key in keys),
         *(upsert(id=key, big=PLACEHOLDERS[key], n=1) for key in keys)).ok()
    assert table(db) == [(key, "kept", 1) for key in keys]


@pytest.mark.parametrize("setting", ['not "here"', "hex:" + b'not "here"'.hex()])
def test_a_placeholder_of_the_connectors_own(db, send, setting):
    db.execute("create table t (id int primary key, big varchar(500))")
    text = 'not "here"'
    forms = [text, base64.b64encode(text.encode()).decode(), list(text.encode()), {text: text},
             json.dumps({text: text}, separators=(",", ":")),
             [str(UUID(bytes=hashlib.md5(text.encode()).digest(), version=3))]]
    keys = range(len(forms))
    send(*(upsert(id=key, big="kept") for key in keys),
         *(upsert(id=key, big=forms[key]) for key in keys), unavailable_value=setting).ok()
    assert table(db) == [(key, "kept") for key in keys]
    assert failure(send(upsert(id=0), unavailable_value="hex:abc")) == "bad_request"


def test_a_placeholder_cannot_become_a_new_row(db, send):
    db.execute("create table t (id int primary key, big varchar(9), rest varchar(99))")
    reply = send(upsert(id=1, big="kept"), upsert(id=1, big=UNAVAILABLE),
                 upsert(id=2, big=UNAVAILABLE), upsert(id=3), max_errors=-1)
    assert rejects(reply) == {3: "bad_value"} and reply["rejects"][0]["column"] == "big"
    assert table(db, columns="id, big") == [(1, "kept"), (3, None)]

    assert counts(send(upsert(id=2, big=UNAVAILABLE), drop="big")) == (1, 0, 0)
    assert failure(send(upsert(id=1, a=1, b=UNAVAILABLE), rest_column="rest")) == "bad_value"


@pytest.fixture
def people(db):
    db.execute("create table t (id int primary key, email varchar(9) not null unique,"
               " version int not null)",
               "insert into t values (0, 'zero', 0), (1, '', 5), (2, 'b', 5), (3, 'none', 5)")


def test_a_filler_is_no_version(db, send, people):
    for event in (delete(id=2, email="", version=0), delete(id=2, email="", version=1),
                  delete(id=2, email="none", version=0),
                  with_defaults(delete(id=2, email="none", version=2), email="none", version=2),
                  {"id": 2, "email": "", "version": 0, "__deleted": "true"}):
        reply = send(event, version_field="version")
        assert failure(reply) == "bad_value" and "source.lsn" in reply["error"]["hint"]

    reply = send(delete(id=2, email="b", version=1),
                 delete({"connector": "mysql"}, id=2, email="", version=0),
                 delete(id=9, email="", version=0), delete(id=0, email="zero", version=0),
                 version_field="version")
    assert counts(reply) == (1, 3, 0) and ids(db) == [1, 2, 3]


def test_the_logs_position_is_a_version(db, send):
    db.execute("create table t (id int primary key, n int, lsn bigint)",
               "insert into t values (1, 1, 5), (2, 2, 5)")
    reply = send(delete({"lsn": 4}, id=1, n=0), delete({"lsn": 6}, id=2, n=0),
                 event_fields="source.lsn", version_field="source.lsn", map="source.lsn:lsn")
    assert counts(reply) == (1, 1, 0) and ids(db) == [1]


def test_a_filler_is_no_key(db, send, people):
    for event in (delete(id=2, email="", version=0), delete(id=0, email="", version=0),
                  with_defaults(delete(id=2, email="none", version=0), email="none")):
        assert failure(send(event, keys="email")) == "missing_key"
    assert ids(db) == [0, 1, 2, 3]

    send(delete(id=2, email="b", version=5), keys="email").ok()
    send(delete(id=0, email="", version=0)).ok()
    assert ids(db) == [1, 3]


def test_a_default_is_no_key_without_a_schema(db, send):
    db.execute("create table t (id int primary key, email varchar(9) not null default 'none')",
               "insert into t values (1, 'none'), (2, 'b')")
    assert failure(send(delete(id=2, email="none"), keys="email")) == "missing_key"
    send(with_defaults(delete(id=2, email="b"), email="none"), keys="email").ok()
    assert ids(db) == [1]


def test_a_filler_is_no_primary_key_of_the_targets_own(db, send):
    db.execute("create table t (email varchar(9) primary key, id int)",
               "insert into t values ('', 1), ('b', 2)")
    assert failure(send(delete(id=2, email=""))) == "missing_key"
    assert db.count("t") == 2


def test_a_tombstone_is_not_taken_to_another_table(db, send, people):
    options = {"table_field": "__table", "delete_field": "key"}
    assert failure(send({"key": {"id": 2}}, **options)) == "missing_key"
    assert counts(send({"key": {"id": 2}}, **options, event_fields="source.table")) == (0, 1, 0)
    assert ids(db) == [0, 1, 2, 3]


@pytest.mark.parametrize("column, number, unit, stored", [
    ("time(3)", 45296000, None, None),
    ("time(3)", 45296000, "us", None),
    ("time(3)", 45296000, "ms", "12:34:56"),
    ("time(3)", 45296000000, None, "12:34:56"),
    ("time(6)", 45296000, None, None),
    ("time(6)", 45000000, "us", "00:00:45"),
    ("time(6)", 45296000000, "ms", "12:34:56"),
    ("time(6)", 45296000000, "ns", None),
    ("timestamp", 1767225600000, None, "2026-01-01 00:00:00"),
    ("timestamp", 1767225600000, "us", None),
    ("timestamp", 850101120000, None, "1996-12-09 03:12:00"),
    ("timestamp", 86400000, None, None),
    ("timestamp", 86400000, "ms", "1970-01-02 00:00:00"),
    ("timestamp", 157766400000000, None, None),
    ("timestamp", 157766400000000, "us", "1975-01-01 00:00:00"),
])
def test_a_number_without_its_schema(db, send, flavour, column, number, unit, stored):
    db.execute(f"create table t (id int primary key,"
               f" at {flavour.timestamp if column == 'timestamp' else column})")
    reply = send(upsert(id=1, at=number), epoch_unit=unit)
    if stored:
        reply.ok()
        assert str(db.value("select at from t")).zfill(8) == stored
    else:
        assert failure(reply) == "bad_value" and "schemas.enable" in reply["error"]["hint"]
