"""create_table, add_columns and column_types."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from .checks import counts, failure, ids, table
from .flavours import each_flavour, on

pytestmark = each_flavour


def kinds(daemon, db, name="t"):
    columns = daemon.get(f"/v1/tables/{name}", database=db).ok()["columns"]
    return {column["name"]: column["kind"] for column in columns}


@on("sqlite")
def test_inferred_types(db, write, daemon):
    expected = {
        "integer": [("1", "-9223372036854775808"), (" 5 ", ""), ("1,234,567", "101,102,103")],
        "decimal": [("1", "2.50"), ("1", "9223372036854775808"), ("1,234.5", "1e-3"),
                    ("1.10", "1.25"), ("-0.0", "1.5"), ("12,05", "3,5"), ("12.5", "1.50")],
        "float": [("1.5", "2.5e-300")],
        "boolean": [("TRUE", "false")],
        "date": [("2026-12-31", "31.12.2026"), ("1066-10-14", "31/12/9999")],
        "time": [("10:00", "23:59:59.5")],
        "timestamp": [("2026-12-31", "2026-12-31 10:00")],
        "instant": [("2026-12-31 10:00+09:00", "2026-12-31T10:00Z")],
        "uuid": [("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "")],
        "text": [("1", "007"), ("+4930123", "1"), ("12E45", "1"), ("555 123 456", "1"), ("", ""),
                 ("192.168.100.200", "1"), ("1.2.3", "10.11.12"), ("yes", "no"), ("1", "true"),
                 ("2026-12-31", "20261231"), ("2026-02-30", ""), ("9" * 40, "1"),
                 ("a0eebc999c0b4ef8bb6d6bb9bd380a11", ""), ("1,2", "3,10"), ("1.9", "1.10"),
                 ("101,102,103", "101"), ("+1.5551234567", ""), ("-0", "1"), ("2024.1.3", ""),
                 ("10.1.1024", ""), ("1234-5-6", ""),
                 ("3:16", "10:00"), ("24:00", ""), ("Nan", "1"), ("y", "n"),
                 ("A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", ""), ("9007199254740993", "1e-300"),
                 ("2026-12-31 10:00", "2026-12-31T10:00+09:00"),
                 ("2026-12-31T10:00+01:00[Europe/Paris]", "")],
    }
    expected["text" if "odbc" in db.engine else "float"].append(("-Inf", "0.30000000000000004"))
    expected["text" if "odbc" in db.engine else "decimal"].append(("NaN", "1"))
    columns = {f"{kind}{n}": cells for kind, cases in expected.items()
               for n, cells in enumerate(cases, 10)}
    body = "\n".join("\t".join(row) for row in (columns, *zip(*columns.values())))
    assert counts(write("t", body, format="csv", create_table=True)) == (2, 0, 0)
    assert kinds(daemon, db) == {name: name[:-2] for name in columns}

    write("j", [{"a": "1", "b": 1, "c": {}, "d": [], "e": True}, {"b": "x", "c": [1], "d": 1}],
          create_table=True).ok()
    assert list(kinds(daemon, db, "j").values()) == ["text", "text", "json", "text", "boolean"]


def test_codes_stay_as_they_were_written(db, write):
    write("t", 'id,tags\n1,"1,2"\n2,"3,10"\n3,7\n', format="csv", create_table=True).ok()
    assert table(db) == [(1, "1,2"), (2, "3,10"), (3, "7")]
    write("u", [{"v": "2024.1.3"}, {"v": "2023.12.1"}], create_table=True).ok()
    assert table(db, "u") == [("2023.12.1",), ("2024.1.3",)]
    write("w", f"id,n\n{10 ** 19 + 1},1\n", format="csv", create_table=True, keys="id").ok()
    assert [str(key) for key in ids(db, "w")] == [str(10 ** 19 + 1)]


def test_a_mark_for_a_missing_value(db, write):
    body = ('id,n,country,quoted,dash,two,both\n'
            '1,NA,NA,"",-,NA,NA\n2,3,DE,"4",5,NULL,\n3,4,FR,"5",6,7,8\n')
    reply = write("t", body, format="csv", create_table=True).ok()
    assert table(db) == [(1, None, "NA", None, "-", "NA", "NA"), (2, 3, "DE", 4, "5", "NULL", None),
                         (3, 4, "FR", 5, "6", "7", "8")]
    assert [warning.split('"')[1] for warning in reply["warnings"]] == ["n", "dash", "both"]
    assert counts(write("t", body, format="csv", create_table=True)) == (3, 0, 0)
    assert "null=NA" in write("t", body, format="csv")["error"]["hint"]


@on("sqlite")
def test_a_later_file_cannot_lose_its_zeros(db, write):
    write("t", "name,zip\nAda,12345\n", format="csv", create_table=True).ok()
    later = "name,zip\nBob,00501\n"
    assert failure(write("t", later, format="csv", create_table=True)) == "bad_value"
    write("u", later, format="csv", create_table=True, column_types="zip:bigint").ok()
    assert table(db, "u") == [(501, "Bob")]


@on("sqlite")
def test_the_reply_tells_of_digits_that_are_cut(db, write):
    record = {"at": "2026-12-31T10:00:00.123456789"}
    assert "microseconds" in write("t", record, create_table=True).ok()["warnings"][0]
    write("u", record, create_table=True, excess_digits="fail").ok()
    assert table(db, "u") == [(record["at"],)]


def test_a_table_from_its_records(db, write, daemon):
    rows = "".join(f"{n};{n};1;31.12.2026\n" for n in range(1, 9000))
    body = f"Stock\nItem No;code;price;day\n{rows}9000;007;12345678901234567,89;\n"
    reply = write("t", body, format="csv", create_table=True, keys="item_no", map="code:sku",
                  statement_type="upsert")
    assert counts(reply) == (9000, 0, 0) and reply["ddl"][0].startswith("CREATE TABLE")
    assert daemon.get("/v1/tables/t", database=db)["primary_key"] == ["Item No"]
    [(sku, price)] = db.rows('select sku, price from t where "Item No" = 9000')
    assert (sku, Decimal(price)) == ("007", Decimal("12345678901234567.89"))

    reply = write("t", {"item no": 0, "new": 1}, create_table=True)
    assert reply.code == "unmatched_field" and "ddl" not in reply.json


def test_add_columns(db, write):
    db.execute("create table t (id int primary key)", "insert into t values (1)")
    records = [{"op": "c", "ID": 2, "a_b": 1, "ab": "x"}, {"op": "u", "id": 1, "C": 2.5},
               {"op": "u", "id": 2, "c": 10}]
    assert len(write("t", records, add_columns=True, type_field="op").ok()["ddl"]) == 3
    assert table(db) == [(1, None, None, 2.5), (2, 1, "x", 10)]
    assert db.rows('select id from t where "C" > 3') == [(2,)]
    assert failure(write("missing", records, add_columns=True)) == "unknown_table"


def test_a_table_for_each_name(db, write):
    records = [{"to": "a", "id": 1}, {"to": "b", "id": "x"}, {"to": "A", "id": 2, "n": 3},
               {"id": 4}]
    reply = write(None, records, table_field="to", create_table=True, max_errors=1)
    assert counts(reply) == (3, 0, 1)
    assert table(db, "a") == [(1, None), (2, 3)] and table(db, "b") == [("x",)]


def test_column_types(db, write, daemon):
    stated = 'id:integer not null, "a,""b":Decimal(7, 2), code:text(3), tags:text[], n:smallint'
    assert counts(write("t", "", create_table=True, column_types=stated, keys="id")) == (0, 0, 0)
    assert list(kinds(daemon, db)) == ["id", 'a,"b', "code", "tags", "n"]
    for bad in ({'a,"b': 1.005}, {"code": "abcd"}):
        assert failure(write("t", {"id": 1, **bad})) == "bad_value"

    write("t", {"id": 1, "tags": ["x"], "zip": 10115, "more": 1}, add_columns=True,
          column_types="id:text,zip:text not null").ok()
    [(tags, *rest)] = table(db, columns="tags, zip, more")
    assert (tags if isinstance(tags, list) else json.loads(tags), rest) == (["x"], ["10115", 1])

    for bad in ("a", "a:nothing", "a:text,a:text", "a:date(3)", "a:int; drop table t", ":int"):
        assert failure(write("u", "", create_table=True, column_types=bad)) == "bad_request"


def test_nothing_is_made_by_a_dry_run_or_a_bad_request(db, write, daemon):
    db.execute("create table old (id int primary key)")
    reply = write("t", [{"id": 1, "day": "03/04/2026"}, {"id": 2, "day": "2026-01-01"}],
                  create_table=True, dry_run=True, max_errors=1)
    assert counts(reply) == (0, 1, 1) and "date_format" in reply["rejects"][0]["hint"]
    assert reply["ddl"][0].startswith("CREATE TABLE")
    reply = write("old", {"id": 1, "a": 1}, add_columns=True, dry_run=True, statement_type="upsert")
    assert reply.ok()["plans"][0]["mapping"] == {"id": "id", "a": "a"}

    assert failure(write("t", {"id": 1}, create_table=True, keys="no")) == "missing_key"
    assert failure(write("t", '[{"id": 1}, {', create_table=True)) == "bad_input"
    assert failure(write("t", "", create_table=True)) == "unknown_table"
    assert failure(write("penstock_ledger", {"id": 1}, create_table=True)) == "forbidden"

    held = daemon.post("/v1/transactions", database=db)["transaction"]
    assert failure(write("t", {"id": 1}, create_table=True, transaction=held)) == "bad_request"
    write("old", {"id": 1}, create_table=True, add_columns=True, transaction=held).ok()
    daemon.post(f"/v1/transactions/{held}/commit").ok()
    assert daemon.get("/v1/tables", database=db)["tables"] == ["old"] and table(db, "old") == [(1,)]


def test_racing_creators_all_succeed(db, write):
    def client(n):
        return write("t", {"id": n, f"c{n % 3}": n}, create_table=True, add_columns=True, keys="id")

    with ThreadPoolExecutor(6) as threads:
        assert [counts(reply) for reply in threads.map(client, range(6))] == [(1, 0, 0)] * 6
    assert table(db, columns="id, coalesce(c0, c1, c2)") == [(n, n) for n in range(6)]


@on("sqlite")
def test_it_takes_the_ddl_permission(db, start_daemon):
    db.execute("create table t (id int)")
    daemon = start_daemon(f'[pool acme]\nurl = "{db.url}"\nadd_columns = true\n'
                          "[client app]\ntoken_file = token\ndatabases = acme\nallow = write",
                          files={"token": "a-long-enough-token-for-a-test"})
    known = {"Authorization": "Bearer a-long-enough-token-for-a-test"}
    daemon.write("acme", "t", {"id": 1}, headers=known).ok()
    assert failure(daemon.write("acme", "t", {"id": 2, "a": 1}, headers=known)) == "forbidden"
    assert ids(db) == [1]


@on("postgres")
def test_the_name_of_a_table_is_never_cut_short(db, write):
    db.execute("create schema other")
    assert failure(write("t" * 64, {"id": 1}, create_table=True)) == "bad_request"
    write("t", {"x" * 64: 1}, create_table=True, map="x" * 64 + ":id", schema="other").ok()
    assert ids(db, "other.t") == [1]


@on("sqlite")
def test_input_that_would_make_nonsense(write):
    assert failure(write("t", [{f"c{n}": 1} for n in range(10_001)], create_table=True)) == (
        "too_large")
    assert failure(write(None, [{"to": f"t{n}", "a": 1} for n in range(1001)], table_field="to",
                         create_table=True)) == "too_large"
