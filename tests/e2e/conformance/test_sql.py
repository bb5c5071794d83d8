"""Users' own SQL: templates, arguments, statements in records, and before and after."""

from functools import partial

import pytest

from .checks import counts, failure, ids, rejects, table
from .flavours import each_flavour, on, portable

pytestmark = each_flavour

PLAIN = "create table t (id int primary key, s varchar(40))"


@pytest.fixture
def sql(db, daemon):
    return partial(daemon.sql, db)


def arguments(*given):
    """Each is a value, then perhaps a type and a format."""
    return {f"sql.args.{number}.{part}": text for number, argument in enumerate(given, 1)
            for part, text in zip(("value", "type", "format"), argument)}


@portable
def test_fields_are_bound_and_never_spliced(db, sql):
    db.execute(PLAIN)
    hostile = "'); delete from t; --$id ?"
    template = "insert into t values ($id, ${the text})"
    reply = sql([{"id": 1, "the text": hostile}, {"id": 2, "the text": None}, {"id": 3}],
                sql=template, max_errors=1)
    assert rejects(reply) == {3: "unmatched_column"}
    sql("Title\nThe Text;ID\n007;3\n", sql=template, format="csv").ok()

    reply = sql([{"id": 2}, {"id": 9}], sql="update t set s = 'a;b $x' where id = $id")
    assert counts(reply) == (1, 1, 0)
    assert table(db) == [(1, hostile), (2, "a;b $x"), (3, "007")]
    assert failure(sql({"id": 9}, sql="delete from t where id = $id", no_match="reject")) == (
        "no_match")


def test_a_record_stands_or_falls_with_all_its_statements(db, sql):
    db.execute(PLAIN, "create table log (id int check (id <> 13))")
    reply = sql([{"id": n} for n in range(20)], max_errors=1,
                sql="insert into t (id) values ($id); /* ; */ insert into log values ($id);")
    assert rejects(reply) == {14: "constraint"}
    assert ids(db) == ids(db, "log") == [n for n in range(20) if n != 13]


def test_a_template_returns_rows_in_batches_too(db, sql):
    db.execute("create table t (id int primary key, total decimal(9, 2))")
    reply = sql([{"n": n % 30, "amount": 1.25} for n in range(32)], max_errors=2,
                sql="insert into t values ($n, $amount); select id, total from t where id = $n")
    assert reply.ok()["returned"] == [{"id": n, "total": 1.25} for n in range(30)]


def test_wrong_sql_is_no_records_fault(db, sql):
    db.execute(PLAIN)
    for template, code in (("insert into nowhere values ($id)", "sql_error"),
                           ("insert into t (id) values ($id); commit", "bad_request"),
                           ("insert into t values ($id, 'a)", "bad_request"),
                           ("-- nothing", "bad_request")):
        reply = sql([{"id": 1}, {"id": 2}], sql=template, max_errors=-1)
        assert (failure(reply), reply["rejected"]) == (code, 0)
    assert ids(db) == []


def test_arguments(db, sql, flavour):
    db.execute(f"create table t (id int, s text, at {flavour.timestamp}, b {flavour.binary})")
    insert = "insert into t values (?, ?, ?, ?)"
    sql(insert, **arguments(("1", 4), ("it's ?",), ("03/04/2026 10:00", 93, "dd/MM/yyyy HH:mm"),
                            ("00ff", -3, "hex"))).ok()
    sql(insert, headers={name: str(text) for name, text in arguments(
        ("2", -5), (None, 12), ("1767225601000", 93), ("hi", -2)).items()
        if text is not None}).ok()
    assert [(*row[:2], str(row[2]), row[3]) for row in table(db)] == [
        (1, "it's ?", "2026-04-03 10:00:00", b"\0\xff"), (2, None, "2026-01-01 00:00:01", b"hi")]

    delete = "delete from t where id = ?"
    assert failure(sql(delete, **arguments(("one", 4)))) == "bad_value"
    assert failure(sql(delete, **arguments(("1",), ("2",)))) == "bad_request"
    assert sql(f"{delete}; {delete}", **arguments(("1",), ("2",))).ok()["rows"] == 2


def test_a_script_is_one_transaction(db, sql, flavour):
    sql(f"{PLAIN}; create table log (id int);\n"
        + flavour.trigger("keep", "after insert", "t", "insert into log values (new.id)")).ok()
    assert failure(sql("insert into t (id) values (1); insert into t (id) values (1)")) == (
        "constraint")
    assert ids(db) == []

    reply = sql("begin; insert into t (id) values (2); commit; insert into t (id) values (3)").ok()
    assert reply["transaction_ended"] and ids(db) == ids(db, "log") == [2, 3]

    reply = sql("insert into t (id) values (4); commit; insert into nowhere values (1)")
    assert (reply.code, reply["transaction_ended"], ids(db)) == ("sql_error", True, [2, 3, 4])


@on("sqlite", "postgres")
def test_autocommit(sql):
    assert failure(sql("vacuum")) == "sql_error"
    sql("vacuum", autocommit=True).ok()


def test_statements_in_records(db, write):
    db.execute(PLAIN)
    two = "insert into t (id) values (2); insert into t (id) values (3)"
    records = [{"q": "insert into t values (1, '$a;')"}, {"q": two}, {"q": "nonsense"}, {"q": None},
               {"id": 1}]
    reply = write(None, records, statement_type="sql", sql_field="q", max_errors=-1)
    assert list(rejects(reply)) == [2, 3, 4, 5] and table(db) == [(1, "$a;")]

    stream = [{"op": "sql", "q": two}, {"op": "d", "id": 2},
              {"op": "sql", "q": "alter table t add extra int"}, {"op": "u", "id": 3, "extra": 5}]
    write("t", stream, type_field="op", sql_field="q", multiple_statements=True).ok()
    assert table(db) == [(1, "$a;", None), (3, None, 5)]


@portable
def test_pre_sql_and_post_sql(db, write):
    db.execute(PLAIN, "create table seen (id int)", "insert into t (id) values (9)")
    around = {"pre_sql": "delete from t", "post_sql": "insert into seen select count(*) from t"}
    assert failure(write("t", [{"id": 1}, {"id": 1}], **around)) == "constraint"
    assert failure(write("t", {"id": 1}, post_sql="delete from nowhere")) == "sql_error"
    assert (ids(db), ids(db, "seen")) == ([9], [])

    write("t", [{"id": n} for n in range(6)], commit=2, **around).ok()
    write("t", [{"id": n} for n in range(8)], skip=6, **around).ok()
    assert (ids(db), ids(db, "seen")) == (list(range(8)), [6, 8])


@on("mariadb")
def test_ddl_that_commits_is_owned_up_to(db, write):
    db.execute(PLAIN)
    stream = [{"op": "c", "id": 1}, {"op": "sql", "q": "create table other (id int)"},
              {"op": "c", "id": 2}, {"op": "c", "id": "x"}]
    reply = write("t", stream, type_field="op", sql_field="q")
    assert (reply.code, reply["transaction_ended"], reply["committed"]) == ("bad_value", True, 2)
    assert ids(db) == [1]


def test_a_query_cannot_write(db, daemon):
    db.execute(PLAIN, "insert into t (id) values (1)")
    for statement in ("truncate table t", "delete from t", "drop table t"):
        assert daemon.post("/v1/query", statement, database=db)["outcome"] == "failure"
    assert ids(db) == [1]


def test_statement_timeout(db, sql, flavour):
    endless = {"sqlite": "with recursive n as (select 1 union all select 1 from n)"
                         " select count(*) from n",
               "postgres": "select pg_sleep(100)",
               "mariadb": "select 1 from (select 1 union select 2) n where sleep(100) = 0"}
    reply = sql(endless[flavour.name], statement_timeout="30ms")
    assert (reply["outcome"], reply.code) == ("retry", "timeout")


def test_a_borrowed_transaction(db, daemon, write, sql):
    def begin():
        return daemon.post("/v1/transactions", database=db).ok()["transaction"]

    db.execute(PLAIN)
    held = begin()
    reply = write("t", [{"id": 1}, {"id": 1}, {"id": 2}], transaction=held, max_errors=1, commit=1)
    assert (counts(reply), reply["committed"]) == ((2, 0, 1), 0)
    assert failure(write("t", [{"id": n} for n in (3, 4, 5, 6, 2)], transaction=held)) == (
        "constraint")
    assert write("t", [{"id": 7}, {"id": 2}], transaction=held, on_error="commit")["written"] == 1
    assert failure(sql("insert into t (id) values (8); insert into nowhere values (1)",
                       transaction=held)) == "sql_error"
    assert ids(db) == []
    daemon.post(f"/v1/transactions/{held}/commit").ok()
    assert ids(db) == [1, 2, 7]

    held = begin()
    sql("delete from t", transaction=held).ok()
    daemon.post(f"/v1/transactions/{held}/rollback").ok()
    assert failure(write("t", {"id": 9}, transaction=held)) == "unknown_transaction"
    assert ids(db) == [1, 2, 7]


@on("sqlite")
def test_options_that_contradict_each_other(write):
    for options in ({"type_map": "0:delete"}, {"statement_type": "sql"}, {"keys": "*"},
                    {"sql": "select $a", "type_field": "a"}, {"sql": "select $a", "returning": "a"},
                    {"autocommit": True}, {"sql.args.1.value": 1}, {"time_zone": "Mars/Olympus"}):
        assert failure(write("t", {"a": 1}, **options)) == "bad_request", options
    assert failure(write(None, {"a": 1})) == "bad_request"
