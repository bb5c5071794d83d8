"""Nested records: flattening, paths, data_path's wildcards, and the columns that options fill."""

import json

from .checks import counts, failure, ids, rejects, table
from .flavours import each_flavour, portable

pytestmark = each_flavour


def parsed(value):
    return json.loads(value) if isinstance(value, (str, bytes)) else value


def json_column(db, column, name="t"):
    return [parsed(row[1]) for row in table(db, name, f"id, {column}")]


def column_names(db, daemon, name="t"):
    return [column["name"] for column in
            daemon.get(f"/v1/tables/{name}", database=db).ok()["columns"]]


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


@portable
def test_objects_fill_columns_at_any_depth(db, write):
    db.execute("create table t (id int primary key, user_name varchar(9), user_home_city"
               " varchar(9), stamp int, user_agent varchar(9))")
    write("t", [{"id": 1, "user": {"name": 'A"é', "home": {"city": "Oslo"}}, "@stamp": 5},
                {"user": {"Name": "Bo", "home": {}}, "id": 2, "user-agent": "curl"},
                {"id": 3, "user.name": "Cy", "other": {"a": None, "b": {}}}]).ok()
    assert table(db) == [(1, 'A"é', "Oslo", 5, None), (2, "Bo", None, None, "curl"),
                         (3, "Cy", None, None, None)]


def test_an_object_with_a_column_stays_whole(db, write, flavour):
    db.execute(f"create table t (id int, who {flavour.json}, who_name varchar(9), n varchar(9))")
    write("t", {"id": 1, "who": {"name": "Ada"}}).ok()
    write("t", {"id": 2, "who": {"name": "Bo", "pin": 1, "cards": [{"pin": 2, "k": 3}]}},
          map="who.name:n", drop="who.pin,who.cards.*.pin").ok()
    assert json_column(db, "who") == [{"name": "Ada"}, {"name": "Bo", "cards": [{"k": 3}]}]
    assert table(db, "t", "id, who_name, n") == [(1, None, None), (2, None, "Bo")]


@portable
def test_no_nested_value_is_lost(db, write):
    db.execute("create table t (id int, user_id int, a_b_c int, x int)")
    records = [{"id": 1, "user": {"id": 1, "age": 3}}, {"id": 2, "user": {"id": 1}, "user_id": 2},
               {"id": 3, "a": {"b_c": 1}, "a_b": {"c": 2}}, {"id": 4, "p": {"q": 1, "r": 2}},
               {"id": 5, "v": [1, 2]}, {"id": 6, "p": {"q": 1, "r": None}}]
    reply = write("t", records, max_errors=-1, map="p.q:x,v.0:user_id")
    assert rejects(reply) == dict.fromkeys(range(1, 6), "unmatched_field")
    assert [reject["column"] for reject in reply["rejects"]] == [
        "user.age", "user_id", "a_b_c", "p.r", "v.1"]
    assert "both go to" in reply["rejects"][1]["message"]
    assert [reject["data"] for reject in reply["rejects"]] == records[:5]

    assert failure(write("t", '{"id":7,"user":{"id":1,"id":2}}')) == "bad_input"
    write("t", records[:2], drop="user.age,user_id").ok()
    assert table(db, "t", "id, user_id, x") == [(1, 1, None), (2, 1, None), (6, None, 1)]


def test_the_rest_keeps_its_nesting(db, write, flavour):
    db.execute(f"create table t (id int, user_id int, user_home_city varchar(9), x int,"
               f" rest {flavour.json})")
    write("t", [{"id": 1, "user": {"age": 3, "home": {"city": "Oslo", "zip": "01"}, "pin": 1},
                 "far": {"a": [1]}},
                {"id": 2, "user": {"id": 8}, "user_id": 9, "v": [1, 2, {"k": 3}]}],
          rest_column="rest", map="v.1:x", drop="user.pin").ok()
    assert json_column(db, "rest") == [
        {"user": {"age": 3, "home": {"zip": "01"}}, "far": {"a": [1]}},
        {"user": {"id": 8}, "v": [1, None, {"k": 3}]}]
    assert table(db, "t", "id, user_id, x") == [(1, None, None), (2, 9, 2)]


@portable
def test_a_null_parent_clears_its_columns(db, write):
    db.execute("create table t (id int primary key, user_name varchar(9) default 'anon',"
               " user_home_city varchar(9), users int, n int)")
    write("t", [{"id": n, "user": {"name": "A", "home": {"city": "O"}}, "users": 1, "p": {"q": 1}}
                for n in range(1, 6)], map="p.q:n").ok()
    write("t", [{"id": 1, "user": None}, {"id": 2, "users": 2}, {"id": 3, "user": {"home": None}},
                {"id": 4, "user": None, "user_name": "B", "p": None}],
          statement_type="upsert", map="p.q:n").ok()
    write("t", "id,user,users\n5,,3\n", format="csv", statement_type="update").ok()
    write("t", {"id": 6, "user": None}).ok()
    assert table(db) == [(1, None, None, 1, 1), (2, "A", "O", 2, 1), (3, "A", None, 1, 1),
                         (4, "B", None, 1, None), (5, "A", "O", 3, 1),
                         (6, "anon", None, None, None)]


@portable
def test_a_name_with_a_dot_wins_over_a_path(db, write):
    db.execute("create table t (id int, x int, y int)")
    write("t", {"id": 1, "a": {"b": 2}, "a.b": 1}, map="a.b:x,/a/b:y").ok()
    write("t", {"id": 2, "a": {"b.c": 3, "d/e": [4]}}, map="a.b.c:x,/a/d~1e/0:y").ok()
    write("t", {"id": 3, "tags": [{"Key": "k.8", "Value": 5}, {"Key": "z", "Value": 6}]},
          map="tags.k.8:x", drop="tags").ok()
    assert table(db) == [(1, 1, 2), (2, 3, 4), (3, 5, None)]


@portable
def test_a_mapped_path_that_no_record_has_gets_a_warning(db, write):
    db.execute("create table t (id int, x int default 7, y int)")
    reply = write("t", [{"id": 1}, {"id": 2, "a": {"y": 1}}], map="a.typo:x,a.y:y").ok()
    assert reply["warnings"] == ['map names "a.typo", which no record has']
    assert table(db) == [(1, 7, None), (2, 7, 1)]


def test_paths_steer_the_write(db, write, flavour):
    db.execute(f"create table a (row_id int primary key, row_v int, meta_at int);"
               f" create table b (row_id int primary key, meta_at int, meta {flavour.json},"
               " row_v int)")

    def event(name, op, at, key, v):
        return {"meta": {"table": name, "op": op, "at": at}, "row": {"id": key, "v": v}}

    events = [event("a", "u", 2, 1, 1), event("a", "u", 1, 1, 2), event("b", "u", 1, 1, 3),
              event("a", "u", 1, 2, 4), event("a", "d", 3, 2, None), event("c", "u", 1, 1, 1)]
    reply = write(None, events, table_field="meta.table", type_field="/meta/op", keys="/row/id",
                  version_field="meta.at", max_errors=1)
    assert counts(reply) == (4, 1, 1) and table(db, "a") == [(1, 1, 2)]
    [(key, at, meta, v)] = table(db, "b")
    assert (key, at, parsed(meta), v) == (1, 1, events[2]["meta"], 3)

    write("a", {"op": {"gone": {"row": {"id": 1}}}}, delete_field="op.gone").ok()
    write(None, [{"k": {"id": 7}, "w": [8]}, {"k": {"id": 9}, "w": None}],
          sql="insert into a (row_id, row_v) values (${k.id}, ${w.0})").ok()
    write(None, {"q": {"sql": "delete from b"}}, statement_type="sql", sql_field="q.sql").ok()
    assert table(db, "a") == [(7, 8, None), (9, None, None)] and table(db, "b") == []

    write("a", '[{"row_id": 5}, {"gone": {"row_id": 7}}]', delete_field="gone").ok()
    assert table(db, "a") == [(5, None, None), (9, None, None)]


@portable
def test_later_rows_settle_a_nested_date(db, write):
    db.execute("create table t (id int, user_born date)")
    write("t", [{"id": 1, "user": {"born": "01/02/2000"}},
                {"id": 2, "user": {"born": "13/02/2000"}}]).ok()
    assert [str(row[1]) for row in table(db)] == ["2000-02-01", "2000-02-13"]


@portable
def test_other_formats_are_flattened_too(db, write):
    db.execute("create table t (id int, a_b int, structured_data_o_n int, message varchar(9))")
    write("t", "<r><x id='1'><a><b>2</b></a></x></r>", format="xml").ok()
    write("t", '<34>1 - - - - - [o n="3"] hi\n', format="syslog", set="id:2").ok()
    write("t", {"op": "c", "after": {"id": 3, "a": {"b": 4}}}, format="debezium", keys="id").ok()
    assert table(db) == [(1, 2, None, None), (2, None, 3, "hi"), (3, 4, None, None)]


GROUPS = {"groups": [{"name": "g1", "rows": [{"id": 1}, {"id": "x"}, {"id": 2}], "late": {"n": 5}},
                     {"name": "g2"}, {"rows": []}, {"rows": None},
                     {"rows": [{"id": "y"}, {"id": 3}], "name": "g3"}],
          "source": "s", "into": "t"}
GROUP_OPTIONS = {"data_path": "groups.*.rows", "table_field": "into",
                 "map": "../name:g,../late.n:n,../../source:s"}


@portable
def test_wildcards_and_the_envelope(db, write):
    db.execute("create table t (id int primary key, g varchar(9), n int, s varchar(9))")
    reply = write(None, json.dumps(GROUPS, indent=1), max_errors=2, reject_source=True,
                  **GROUP_OPTIONS)
    assert counts(reply) == (3, 0, 2)
    assert [reject["line"] for reject in reply["rejects"]] == [9, 31]

    mended = "".join(reject["source"] for reject in reply["rejects"])
    assert counts(write(None, mended.replace('"x"', "4").replace('"y"', "5"),
                        **GROUP_OPTIONS)) == (2, 0, 0)
    assert table(db) == [(1, "g1", 5, "s"), (2, "g1", 5, "s"), (3, "g3", None, "s"),
                         (4, "g1", 5, "s"), (5, "g3", None, "s")]


@portable
def test_a_data_path_that_finds_nothing_says_what_is_there(db, write):
    db.execute("create table t (id int)")
    reply = write("t", GROUPS, data_path="/groups/*/rowz")
    assert failure(reply) == "bad_input"
    assert '"rowz", there is an object with "name", "rows", "late"' in reply["error"]["message"]
    assert "*" in write("t", GROUPS, data_path="groups.rows")["error"]["message"]
    assert counts(write("t", {"groups": []}, data_path="groups.*.rows")) == (0, 0, 0)

    body = lines({"groups": [{}]}, {"other": 1}, {"groups": [{"rows": {"id": 1}}]})
    assert rejects(write("t", body, data_path="groups.*.rows", max_errors=1)) == {1: "bad_input"}
    assert counts(write("t", body, data_path="groups.*.rows", max_errors=2, stream=True)) == (
        1, 0, 2)
    write("t", [[{"id": 2}], [{"id": 3}]], data_path="*.*").ok()
    assert failure(write("t", '{"a":[{"id":4}],"a":[{"id":5}]}', data_path="a")) == "bad_input"
    assert ids(db) == [1, 1, 2, 3]


@portable
def test_an_envelope_may_be_larger_than_a_record(db, start_daemon):
    db.execute("create table t (id int primary key, g int, s varchar(9))")
    daemon = start_daemon("[server]\nmax_record = 1KiB", pools={"acme": db.url})
    groups = [{"noise": [{"a": "x" * 90}] * size, "g": g, "rows": [
        {"id": g * 10000 + n} for n in range(size)], "late": g} for g, size in
        enumerate((2, 6000, 1, 3000, 2))]
    body = lines({"groups": groups[:2], "s": "a"}, {"groups": groups[2:], "s": "b"})
    daemon.write("acme", "t", body, data_path="groups.*.rows", map="../late:g,../../s:s").ok()
    assert table(db) == [(row["id"], group["g"], "ab"[group["g"] > 1])
                         for group in groups for row in group["rows"]]


def test_set_and_record_column(db, write, flavour):
    db.execute(f"create table t (id int, url varchar(20), db varchar(60), f varchar(9), n int,"
               f" at varchar(40), raw {flavour.json})")
    records = [{"id": 1, "x": {"y": [1.50], "pin": 1}}, {"id": 2, "pin": 2}]
    options = {"set": "url:http://a,db:@database,f:@file,n:@line,at:@now", "record_column": "raw",
               "drop": "pin,x.pin"}
    reply = write("t", "\n" + lines(*records), file_name="a.json", **options).ok()
    assert "ignored_fields" not in reply.json
    assert table(db, "t", "id, url, db, f, n") == [
        (n, "http://a", db.name, "a.json", n + 1) for n in (1, 2)]
    [(at,)] = db.rows("select distinct at from t")
    assert at.startswith("20") and at.endswith("Z")
    assert json_column(db, "raw") == [{"id": 1, "x": {"y": [1.5]}}, {"id": 2}]

    assert failure(write("t", {"id": 3, "n": 1}, set="n:2")) == "unmatched_field"
    assert failure(write("t", {}, set="url:http://a", statement_type="delete", keys="*")) == (
        "unmatched_field")
    for wrong in ("nowhere:1", "n:@when", "n", "n:1,n:2"):
        assert failure(write("t", {"id": 3}, set=wrong)) == "bad_request"
    write("t", {"id": 3, "n": 1}, set="n:2,f:@@a", drop="n").ok()
    assert table(db, "t", "id, n, f")[2] == (3, 2, "@a")


def test_new_tables_get_flattened_columns(db, daemon, write):
    records = [
        {"id": 1, "user": {"id": 7, "home": {"city": "Oslo"}, "tags": ["a"]}, "user_id": 8,
         "mixed": {"a": 1}, "days": {"2026-01-01": 1}, "stated": {"a": 1}, "empty": {},
         "many": {f"k{n}": n for n in range(101)}},
        {"id": 2, "user": None, "mixed": "text"}]
    options = {"create_table": True, "column_types": "stated:json", "set": "batch:4"}
    assert "user_home_city" in write("t", records, dry_run=True, **options).ok()["ddl"][0]
    write("t", records, **options).ok()
    assert column_names(db, daemon) == [
        "stated", "id", "user.id", "user_home_city", "user_tags", "user_id", "mixed", "days",
        "empty", "many", "batch"]
    assert table(db, "t", 'id, "user.id", user_home_city, user_id, batch') == [
        (1, 7, "Oslo", 8, 4), (2, None, None, None, 4)]

    write("t", {"id": 3, "user": None}, add_columns=True).ok()
    write("t", {"id": 4, "user": {"home": {"city": "Rome", "9th": 1}}}, add_columns=True).ok()
    assert column_names(db, daemon)[11:] == ["user_home_9th"]
    assert table(db, "t", "id, user_home_city")[3] == (4, "Rome")


@portable
def test_each_new_table_is_flattened_by_its_own_records(db, daemon, write):
    body = lines({"to": "a", "rows": [{"id": 1, "v": {"x": 1}}], "by": "me"},
                 {"to": "b", "rows": [{"id": 2, "v": {"x": 1}}, {"id": 3, "v": 5}], "by": "me"})
    write(None, body, create_table=True, table_field="to", data_path="rows", map="../by:who").ok()
    assert column_names(db, daemon, "a") == ["id", "v_x", "who"]
    assert column_names(db, daemon, "b") == ["id", "v", "who"]
    assert table(db, "a") == [(1, 1, "me")]


def test_now_is_cut_to_what_its_column_keeps(db, write, flavour):
    kind = flavour.timestamp.removesuffix("(6)")
    db.execute(f"create table t (id int, coarse {kind}(0), fine varchar(40))")
    write("t", {"id": 1}, set="coarse:@now,fine:@now", date_format="dmy").ok()
    [(_, coarse, fine)] = table(db)
    assert str(coarse)[17:19] == fine[17:19]
