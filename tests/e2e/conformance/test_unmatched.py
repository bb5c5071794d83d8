"""A value that has no column is never dropped in silence."""

import json

from .checks import counts, failure, rejects, table


def test_a_misspelt_field_makes_a_bad_record(db, write):
    db.execute("create table t (id int primary key, amount int)", "insert into t values (1, 5)")
    reply = write("t", {"id": 1, "amuont": 9}, statement_type="upsert")

    assert (failure(reply), reply["error"]["column"]) == ("unmatched_field", "amuont")
    for advice in ("amount", "map", "drop", "rest_column", "add_columns"):
        assert advice in reply["error"]["hint"]
    assert table(db) == [(1, 5)]


def test_an_empty_object_whose_members_have_columns_is_not_ignored(db, write):
    db.execute("create table t (id int primary key, a_b int)")
    assert "ignored_fields" not in write("t", [{"id": 1, "a": {}}]).ok().json
    assert failure(write("t", {"id": 2, "a": 5})) == "unmatched_field"
    assert write("t", {"id": 3, "a": 5}, unmatched_fields="ignore").ok()["ignored_fields"] == ["a"]
    assert table(db) == [(1, None), (3, None)]


def test_only_records_that_would_lose_a_value_are_bad(db, write):
    db.execute("create table t (id int primary key)", "insert into t values (9)")
    records = [{"op": "c", "id": 1, "user": None}, {"op": "c", "id": 2, "user": {"name": "x"}},
               {"op": "d", "id": 9, "user": "gone"}, {"op": "c", "id": 3, "user": ""}]
    reply = write("t", records, type_field="op", max_errors=9)

    assert rejects(reply) == {2: "unmatched_field", 4: "unmatched_field"}
    assert table(db) == [(1,)]


def test_a_new_column_in_a_change_stream(db, write):
    db.execute("create table t (id int primary key)")
    event = {"op": "c", "before": None, "after": {"id": 1, "added": 2}}

    assert failure(write("t", event, format="debezium")) == "unmatched_field"
    write("t", event, format="debezium", add_columns=True).ok()
    assert table(db) == [(1, 2)]


def test_syslog_needs_no_columns_for_its_header(db, write):
    db.execute("create table t (message varchar(99))", "create table hosts (hostname varchar(99))")
    line = "<34>1 2026-01-01T00:00:00Z box su 77 ID47 - it failed\n"

    assert counts(write("t", line, format="syslog")) == (1, 0, 0)
    assert failure(write("hosts", line, format="syslog")) == "unmatched_field"


def test_drop(db, write):
    db.execute("create table t (id int primary key, secret int)")
    reply = write("t", {"id": 1, "Secret": 2, "note": 3}, drop="secret, note").ok()
    assert "ignored_fields" not in reply.json and table(db) == [(1, None)]

    write("made", {"id": 1, "note": 3}, drop="note", create_table=True).ok()
    assert table(db, "made") == [(1,)]


def test_rest_column(db, write):
    db.execute("create table t (id int primary key, rest varchar(99))")
    write("t", [{"id": 1, "a": 1.50, 'b"': {"c": [None]}, "d": "x"}, {"id": 2}],
          rest_column="rest", drop="d").ok()
    [(_, rest), second] = table(db)

    assert json.loads(rest) == {"a": 1.5, 'b"': {"c": [None]}} and second == (2, None)
    assert failure(write("t", {"id": 3, "rest": "x", "a": 1}, rest_column="rest")) == (
        "unmatched_field")
    assert failure(write("t", {"id": 3}, rest_column="nowhere")) == "bad_request"


def test_a_field_that_makes_a_reject_is_not_listed_as_ignored(db, write):
    db.execute("create table t (id int primary key)")
    reply = write("t", [{"id": 1}, {"id": 2, "note": "x"}], max_errors=1)

    assert rejects(reply) == {2: "unmatched_field"} and "ignored_fields" not in reply.json
