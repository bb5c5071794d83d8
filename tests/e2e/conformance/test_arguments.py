"""Statements with their arguments in a JSON body, and numbered parameters."""

import base64
import json
from decimal import Decimal

import pytest

from .checks import failure, ids, table
from .flavours import each_flavour, on

pytestmark = each_flavour

AS_JSON = {"Content-Type": "application/vnd.penstock.statement+json; charset=utf-8"}
PLAIN = "create table t (id int primary key, s text)"


@pytest.fixture
def send(db, daemon):
    """send(route, sql, *args, types=..., formats=..., key=..., **options)"""
    def post(route, sql, *args, types=None, formats=None, key=None, **options):
        body = {"sql": sql, "args": args, "types": types, "formats": formats}
        headers = {**AS_JSON, **({"Idempotency-Key": key} if key else {})}
        return daemon.post(f"/v1/{route}", body, database=db, headers=headers, **options)
    return post


def message(reply):
    assert failure(reply) == "bad_request"
    return reply["error"]["message"]


@pytest.mark.parametrize("count", [800, 30_000])
@pytest.mark.parametrize("spell", ["?", "${}"])
def test_a_long_list(db, send, count, spell):
    db.execute(PLAIN, f"insert into t (id) values (1), ({count}), ({count + 1})")
    numbers = range(1, count + 1)
    listed = f"t where id in ({','.join(map(spell.format, numbers))})"
    assert send("query", f"select count(*) as n from {listed}", *numbers).ok()["n"] == 2
    send("sql", f"delete from {listed}", *numbers).ok()
    assert ids(db) == [count + 1]


def test_a_long_text(db, send, flavour):
    db.execute(f"create table t (s {'longtext' if flavour.name == 'mariadb' else 'text'})")
    text = "0123456é\n" * 1_000_000
    send("sql", "insert into t values (?)", text).ok()
    assert db.rows("select s from t") == [(text,)]


def test_values_stay_exact(db, daemon, flavour):
    wide = "text" if flavour.name == "sqlite" else "decimal(40, 10)"
    db.execute(f"create table t (i bigint, w {wide}, d {wide}, n text, s text, e text, "
               f"j {flavour.json}, b boolean)")
    body = """{"sql": "insert into t values (?, ?, ?, ?, ?, ?, ?, ?)", "args": [9007199254740993,
        123456789012345678901234567890, 1234567890123456789.0123456789, null, "null", "",
        {"type": "BLOB", "value": [9007199254740993, null]}, true]}"""
    daemon.sql(db, body, headers=AS_JSON).ok()
    [(i, w, d, *texts, j, b)] = db.rows("select * from t")
    assert (i, Decimal(w), Decimal(d)) == (2**53 + 1, 123456789012345678901234567890,
                                           Decimal("1234567890123456789.0123456789"))
    assert texts == [None, "null", ""] and b == 1
    assert (j if isinstance(j, dict) else json.loads(j)) == {"type": "BLOB",
                                                             "value": [2**53 + 1, None]}


def test_types_and_formats(db, send, flavour):
    db.execute(f"create table t (id int, b {flavour.binary}, day date)")
    insert = "insert into t values ($1, $2, $3)"
    photo = bytes(range(256))
    labels = {"types": [4, "BLOB", "DATE"], "formats": [None, "base64", "dd/MM/yyyy"]}
    send("sql", insert, "7", base64.b64encode(photo).decode(), "02/03/2026", **labels).ok()
    [(number, stored, day)] = table(db)
    assert (number, bytes(stored), str(day)) == (7, photo, "2026-03-02")
    refusal = send("sql", insert, 8, "!", None, **labels)
    assert failure(refusal) == "bad_value" and "argument 2" in refusal["error"]["message"]


def test_numbered_parameters_repeat_in_any_order(db, daemon, send):
    db.execute("create table t (id int, s text, again text)")
    send("sql", "insert into t values ($2, $1, $1); insert into t values ($3, '$2', $1)",
         "a", 1, 2).ok()
    daemon.sql(db, "insert into t values ($2, $1, $1)",
               **{"sql.args.1.value": "b", "sql.args.2.value": 3}).ok()
    assert table(db) == [(1, "a", "a"), (2, "$2", "a"), (3, "b", "b")]


def test_parameters_and_arguments_must_agree(db, send):
    db.execute(PLAIN)
    for values, args, words in [("$1, ?", (1, "a"), "mixes"), ("?, $1", (1,), "mixes"),
                                ("$1, $3", (1, 2, 3), "has $3 and no $2"),
                                ("$1, 'a'", (1, 2), "has no $2"), ("$1, $2", (1,), "only 1"),
                                ("?, ?", (1,), "2 parameters")]:
        assert words in message(send("sql", f"insert into t values ({values})", *args))
    failure(send("sql", "insert into t values (1, $1)"))
    assert ids(db) == []


@pytest.mark.engines("postgres", "pgbouncer_postgres")
def test_beside_numbers_a_question_mark_is_an_operator(send):
    reply = send("query", "select $1::jsonb ? $2 as one, $1 ?| array['x', $2] as some, "
                 "$1 ?& array['x', $2] as every, $2 is null as absent", {"k": 1}, "k")
    assert reply.ok().json == {"one": True, "some": True, "every": False, "absent": False}


def test_the_arguments_are_part_of_what_a_key_stands_for(db, daemon, send):
    db.execute(PLAIN)
    insert = "insert into t values (?, ?)"
    daemon.sql(db, insert, headers={"Idempotency-Key": "k"},
               **{"sql.args.1.value": 1, "sql.args.2.value": "null"}).ok()
    assert send("sql", insert, "1", "null", key="k").ok()["replayed"]
    for args in ("2", "null"), (1, "null"), ("1", None), ("1", "null\0"):
        assert failure(send("sql", insert, *args, key="k")) == "key_reused"
    assert table(db) == [(1, "null")]


def test_in_a_transaction(db, daemon, send):
    db.execute(PLAIN)
    transaction = daemon.begin(db)
    send("sql", "insert into t values ($1, $2)", 1, "a", transaction=transaction).ok()
    assert send("query", "select s from t where id = $1", 1, transaction=transaction)["s"] == "a"
    daemon.post(f"/v1/transactions/{transaction}/rollback").ok()
    assert ids(db) == []


@on("sqlite")
def test_a_body_of_another_form_is_refused(db, daemon, send):
    for body in ('["select 1"]', '{"args": []}', '{"sql": 1}', '{"sql": "select 1", "arg": []}',
                 '{"sql": "select 1", "sql": "select 2"}', '{"sql": "select ?", "args": 1}',
                 '{"sql": "select 1"} {}', "", '{"sql": "select ?", "args": ["\\ud800"]}',
                 '{"sql": "select 1\\u0000"}', '{"sql": "select ?", "args": [NaN]}'):
        assert daemon.sql(db, body, headers=AS_JSON).status in (400, 422), body
    assert "as long as" in message(send("sql", "select ?", 1, types=[]))
    assert "as long as" in message(send("sql", "select ?", 1, types=[4, 4]))
    assert "no type" in message(send("sql", "select ?", "00", formats=["hex"]))
    assert "sql.args" in message(send("sql", "select ?", **{"sql.args.1.value": 1}))
    assert "/v1/sql" in message(send("records", "select 1", table="t"))
    assert failure(send("sql", "select ?", *[1] * 65_536)) == "too_large"
    assert failure(send("sql", "select $1" + ", $1" * 99, "x" * 10**6)) == "too_large"
