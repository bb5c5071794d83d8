"""Change streams: a statement type, a table and a version for each record."""

import random

from .checks import counts, failure, ids, rejects, table
from .flavours import each_flavour, portable

pytestmark = each_flavour


@portable
def test_rows_that_flip_between_live_and_deleted(db, write):
    db.execute("create table t (team int, person varchar(9), status int, seen int,"
               " primary key (team, person))")
    chance = random.Random(1)
    backlog = [{"team": chance.randrange(8), "person": chance.choice("abcdefgh"),
                "status": chance.choice((0, 0, 1, 2)), "seen": n} for n in range(1500)]
    write("t", backlog, type_field="status", type_map="0:delete,*:upsert").ok()

    last = {(record["team"], record["person"]): record for record in backlog}
    assert sorted(table(db)) == sorted(
        tuple(record.values()) for record in last.values() if record["status"])


@portable
def test_a_type_that_means_nothing_is_a_bad_record(db, write):
    db.execute("create table t (id int primary key)")
    records = [{"op": "C", "id": 1}, {"op": "x", "id": 2}, {"id": 3}, {"op": None, "id": 4},
               {"op": "sql", "id": 5}, {"op": " Insert ", "id": 6}]
    reply = write("t", records, type_field="op", max_errors=-1)
    assert list(rejects(reply)) == [2, 3, 4, 5] and "ignored_fields" not in reply.json
    assert failure(write("t", {"op": "c", "id": 7}, type_field="op", type_map="1:insert")) == (
        "bad_value")
    assert failure(write("t", records, type_field="op", type_map="1:merge")) == "bad_request"
    assert ids(db) == [1, 6]


def test_order_holds_across_tables(db, write):
    db.execute("create table parent (id int primary key)",
               "create table child (id int primary key, parent_id int,"
               " foreign key (parent_id) references parent (id))")
    stream = []
    for n in range(20):
        stream += [{"op": "c", "to": "parent", "id": n},
                   {"op": "c", "to": "CHILD", "id": n, "parent_id": n}]
        if n % 2:
            stream += [{"op": "d", "to": "child", "id": n}, {"op": "d", "to": "parent", "id": n}]
    stream += [{"op": "c", "to": "child", "id": 50, "parent_id": 50}, {"op": "c", "id": 50},
               {"op": "c", "to": "nowhere", "id": 1}, {"op": "c", "to": None, "id": 1}]
    reply = write("parent", stream, type_field="op", table_field="to", max_errors=3)
    assert rejects(reply) == {61: "constraint", 63: "unknown_table", 64: "bad_value"}
    assert ids(db, "child") == list(range(0, 20, 2))
    assert ids(db, "parent") == [*range(0, 20, 2), 50]


@portable
def test_an_older_version_changes_nothing(db, write):
    db.execute("create table t (id int primary key, v int, a int)")
    write("t", [{"id": n, "v": n or None, "a": 0} for n in range(10)]).ok()
    fifth = [{"id": n, "v": 5, "a": 1} for n in range(11)]

    assert counts(write("t", fifth, statement_type="upsert", version_field="v")) == (7, 4, 0)
    assert [row[2] for row in table(db)] == [1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1]
    assert counts(write("t", fifth, statement_type="delete", version_field="v",
                        no_match="reject")) == (7, 4, 0)
    assert ids(db) == [6, 7, 8, 9]

    reply = write("t", [{"id": 6, "a": 2}, {"id": 6, "v": None}], statement_type="update",
                  version_field="v", max_errors=2)
    assert rejects(reply) == {1: "bad_value", 2: "bad_value"}


@portable
def test_data_path(db, write):
    db.execute("create table t (id int primary key)")
    write("t", [{"a/b": {"rows": [{"id": 1}, {"id": 2}]}}, {"a/b": {"rows": {"id": 3}}}],
          data_path="/a~1b/rows").ok()
    assert failure(write("t", {"id": 4}, data_path="/rows")) == "bad_input"
    assert ids(db) == [1, 2, 3]


def event(op, before=None, after=None):
    return {"op": op, "before": before, "after": after, "source": {"table": "t"}}


def test_debezium(db, write, flavour):
    db.execute(f"create table t (id int primary key, big text, day date, at {flavour.timestamp},"
               " price decimal(7, 2))")
    schema = {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": [
        {"field": "id", "type": "int32"},
        {"field": "day", "type": "int32", "name": "io.debezium.time.Date"},
        {"field": "at", "type": "int64", "name": "io.debezium.time.MicroTimestamp"},
        {"field": "price", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",
         "parameters": {"scale": "2"}}]}]}
    stream = [
        event("r", after={"id": 1, "big": "kept", "day": 0, "at": 0, "price": "0"}),
        event("c", after={"id": 2}),
        event("u", after={"id": 1, "big": "__debezium_unavailable_value", "day": 20818,
                          "at": 1767225601000, "price": "1.25"}),
        event("d", before={"id": 2}),
        None,
        {"schema": schema,
         "payload": event("c", after={"id": 3, "day": -1, "at": 1000001, "price": "z8c="})},
    ]
    assert counts(write("t", stream, format="debezium")) == (5, 1, 0)
    assert [tuple(map(str, row)) for row in table(db)] == [
        ("1", "kept", "2026-12-31", "2026-01-01 00:00:01", "1.25"),
        ("3", "None", "1969-12-31", "1970-01-01 00:00:01.000001", "-123.45")]


def test_a_long_stream_whose_fields_and_tables_keep_changing(db, write):
    db.execute("create table t (id int primary key)", "create table late (id int primary key)")
    records = [{"to": "t" if n < 2900 else "late", "id": n,
                **{f"field {n} {part}": "." * 40 for part in range(8)}} for n in range(3000)]
    reply = write(None, [*records, {"to": "t", "id": 0}], table_field="to", commit="batch",
                  unmatched_fields="ignore")
    assert (failure(reply), reply["error"]["record"]) == ("constraint", 3001)
    assert 0 < reply["committed"] == db.count("t") + db.count("late")

    write(None, records, table_field="to", skip=reply["committed"], unmatched_fields="ignore").ok()
    assert ids(db) + ids(db, "late") == list(range(3000))


def test_a_watermark_fences_repeats_and_former_owners(db, write):
    def send(owner, start, end):
        return write("t", {"id": end}, watermark="w", watermark_owner=owner, watermark_from=start,
                     watermark_to=end)

    db.execute("create table t (id int)")
    assert write(None, "", watermark="w", watermark_owner="a").ok()["watermark"] == 0
    assert failure(send("a", None, None)) == "bad_request"
    send("a", 0, 5).ok()
    assert send("a", 0, 5).code == "fenced"
    assert write(None, "", watermark="w", watermark_owner="b").ok()["watermark"] == 5
    assert send("a", 5, 6).code == "fenced"
    send("b", 5, 7).ok()
    assert ids(db) == [5, 7]
    assert failure(write("penstock_ledger", {"id": 1})) == "forbidden"
