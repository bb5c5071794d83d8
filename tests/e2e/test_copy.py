"""penstock copy. tests/bench/copy.py makes the same round trip with a million rows."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until
from harness.shop import SHOP_TABLES, create_shop, fill_shop, shop_digest

FAMILY = ("create table b_parent (id int primary key, name varchar(9))",
          "create table a_child (id int primary key, parent_id int,"
          " foreign key (parent_id) references b_parent (id))")
FAMILY_ROWS = ("insert into b_parent values (1, 'one'), (2, 'two')",
               "insert into a_child values (1, 1), (2, 2), (3, 2)")
MANY_ROWS = ("with recursive n(i) as (select 1 union all select i + 1 from n where i < 9000)"
             " insert into t (id) select i from n")


def contents(db):
    return [db.rows(f"select * from {table} order by 1") for table in ("b_parent", "a_child")]


@pytest.fixture
def source(new_db):
    database = new_db("sqlite")
    database.execute(*FAMILY, *FAMILY_ROWS)
    return database


def test_there_and_back(new_db, penstock):
    first, last, twin = (new_db("postgres") for _ in range(3))
    mariadb, sqlite = new_db("mariadb"), new_db("sqlite")
    create_shop(first)
    fill_shop(first, 20_000)  # more than one piece
    create_shop(last)

    results = [penstock("copy", source.url, target.url) for source, target in
               ((first, mariadb), (mariadb, sqlite), (sqlite, last), (first, twin))]
    assert [result.status for result in results] == [0] * 4, results
    assert "orders: 20000 rows copied\n" in results[0].stdout
    assert 'column "lead_time": interval is stored as longtext' in results[0].stderr
    assert shop_digest(last) == shop_digest(first) == shop_digest(twin)

    columns = ("select table_name, column_name, udt_name, is_nullable, character_maximum_length,"
               " numeric_precision, numeric_scale from information_schema.columns"
               f" where table_name in {SHOP_TABLES} order by 1, 2")
    assert twin.rows(columns) == first.rows(columns)
    assert results[3].stderr == ""
    for copied in (mariadb, sqlite, twin):
        described = penstock("tables", copied.url, "order_lines", "--json").json
        assert described["primary_key"] == ["order_id", "line"]


def test_existing_rows(source, db, penstock):
    def copy(*flags):
        return penstock("copy", source.url, db.url, *flags)

    db.execute(*FAMILY, "insert into b_parent values (2, 'old'), (9, 'nine')")
    result = copy()
    assert result.status == 1 and "already has 2 rows" in result.stderr and db.count("a_child") == 0

    assert copy("--existing", "upsert", "--json").json == {"outcome": "success", "tables": [
        {"table": "b_parent", "skipped": False, "source_rows": 2, "target_rows": 3},
        {"table": "a_child", "skipped": False, "source_rows": 3, "target_rows": 3}]}
    assert contents(db)[0] == [(1, "one"), (2, "two"), (9, "nine")]

    result = copy("--existing", "append")
    assert result.status == 1 and 'table "b_parent", row 1' in result.stderr

    assert copy("--existing", "replace").status == 0 and contents(db) == contents(source)

    source.execute("delete from a_child", "update b_parent set id = id + 2")
    assert copy("--existing", "append", "B_PARENT").stdout == (
        "b_parent: 2 rows copied, 4 in the target\n")


def test_an_interrupted_copy_is_resumed(source, new_db, penstock):
    target = new_db("postgres")
    target.execute(*FAMILY, "alter table a_child add constraint picky check (id <> 3)")
    result = penstock("copy", source.url, target.url)
    assert result.status == 4 and "row 3" in result.stderr and "--existing skip" in result.stderr
    assert (target.count("b_parent"), target.count("a_child")) == (2, 0)

    target.execute("alter table a_child drop constraint picky")
    result = penstock("copy", source.url, target.url, "--existing", "skip")
    assert result.stdout == "b_parent: skipped, 2 in the target\na_child: 3 rows copied\n"
    assert result.status == 0 and contents(target) == contents(source)


def await_sign_of_life(db):
    """A transaction that sends nothing would be ended after abandoned_timeout."""
    since = db.value("select now()::text")
    wait_until(lambda: db.value("select count(*) from pg_stat_activity"
                                " where datname = current_database()"
                                f" and xact_start < '{since}' and query_start > '{since}'"),
               "the snapshot to be kept alive")


@pytest.mark.engines("postgres", "mariadb")
def test_one_snapshot_outlasts_a_slow_target(db, new_db, start_daemon):
    target = new_db("postgres")
    db.execute(*FAMILY, *FAMILY_ROWS)
    target.execute(*FAMILY)
    before = contents(db)
    daemon = start_daemon(pools={"a": db.url, "b": target.url})

    with ThreadPoolExecutor() as threads, closing(target.connect()) as rival:
        rival.cursor().execute("begin; lock b_parent in share mode")
        copying = threads.submit(daemon.run, "copy", "a", "b")
        wait_until(lambda: target.value("select count(*) from pg_locks where not granted"),
                   "the copy to be held up")
        daemon.write("a", "a_child", {"id": 4, "parent_id": 1}).ok()
        if db.engine == "postgres":
            await_sign_of_life(db)
            await_sign_of_life(db)
        rival.cursor().execute("rollback")
    assert copying.result().status == 0 and contents(target) == before


def test_many_databases(source, new_db, start_daemon, tmp_path):
    other = new_db("sqlite")
    other.execute(*FAMILY, "insert into b_parent values (7, 'seven')",
                  "create view v as select * from b_parent")
    daemon = start_daemon(pools={"acme": source.url, "beta": other.url,
                                 **{f"old_{name}": f"sqlite:{tmp_path}/{name}.db"
                                    for name in ("acme", "beta", "all")}})
    daemon.write("beta", "a_child", {"id": 7}, headers={"Idempotency-Key": "k"}).ok()

    result = daemon.run("copy", "acme, beta", "old_${database.name}")
    assert result.status == 0 and "beta: b_parent: 1 row copied\n" in result.stdout
    assert daemon.get("/v1/tables", database="old_beta")["tables"] == ["a_child", "b_parent",
                                                                       "penstock_ledger", "v"]

    result = daemon.run("copy", "acme,beta", "old_all", "a_child", "--existing", "append")
    assert result.stdout.endswith("beta: a_child: 1 row copied, 4 in the target\n")
    assert daemon.run("copy", "beta", "old_all", "v").stdout == "v: 1 row copied\n"


def test_a_query(db, new_db, penstock):
    target = new_db("sqlite")
    db.execute(*FAMILY, *FAMILY_ROWS)
    result = penstock("copy", db.url, target.url, "totals", "--query",
                      "select name, count(*) as n from b_parent p join a_child c"
                      " on p.id = parent_id group by name;")
    assert result.stdout == "totals: 2 rows copied\n", result
    assert target.rows("select * from totals order by 1") == [("one", 1), ("two", 2)]


def test_schemas_and_rows_that_point_at_each_other(new_db, penstock):
    db = new_db("postgres")
    tree = 'tree (id int primary key, "a,""b" int references {0}.tree)'
    db.execute("create schema a; create schema b", *(f"create table {schema}.{tree.format(schema)}"
                                                     for schema in "ab"),
               "insert into a.tree values (3, 2), (2, 1), (1, null)")
    assert penstock("copy", db.url, db.url, "--from-schema", "a", "--to-schema", "b").status == 0
    assert db.rows("select * from b.tree order by 1") == [(1, None), (2, 1), (3, 2)]


@pytest.mark.parametrize("engines, made, there, said", [
    ("postgres mariadb", "v float8); insert into t values (1, 'NaN')", None, "not a finite"),
    ("postgres mariadb", "v numeric(80, 2))", None, "no type that holds"),
    ("sqlite sqlite", "v); insert into t values (1, x'00')", None, "is bytes"),
    ("sqlite sqlite", "v text); insert into t values (1, x'41')", None, "is bytes"),
    ("sqlite postgres", f"v datetime); {MANY_ROWS}; insert into t values (0, 1700000000)", None,
     "is a number"),
    ("sqlite sqlite", "v decimal(5, 2)); insert into t values (1, 9e999)", None, "not a finite"),
    ("sqlite sqlite", "v blob)", "v text)", "bytes in only one"),
    ("sqlite sqlite", "v int)", "w int)", "no such column"),
    ("sqlite postgres", "v int)", "v int generated always as (1) stored)", "generates it"),
])
def test_what_cannot_be_carried_is_named(new_db, penstock, engines, made, there, said):
    source, target = map(new_db, engines.split())
    source.execute(f"create table t (id int, {made}")
    if there:
        target.execute(f"create table t (id int, {there}")
    result = penstock("copy", source.url, target.url)
    assert result.status == 1 and 'column "v"' in result.stderr and said in result.stderr, result


@pytest.mark.parametrize("existing", ["fail", "upsert"])
def test_two_tables_are_never_poured_into_one(new_db, penstock, existing):
    source, target = new_db("postgres"), new_db("sqlite")
    source.execute('create table "T" (id int primary key)', "create table t (id int primary key)",
                   'insert into "T" values (1)', "insert into t values (2)")
    result = penstock("copy", source.url, target.url, "--existing", existing)
    assert result.status == 1 and "the same table" in result.stderr, result
    assert target.count("t") == 0


def test_text_in_a_binary_column_stays_what_it_was(new_db, penstock):
    source, target = new_db("sqlite"), new_db("sqlite")
    source.execute("create table t (v blob); insert into t values ('text')")
    assert penstock("copy", source.url, target.url).status == 0
    assert target.value("select v from t") == b"text"


def test_counts_that_differ(source, new_db, penstock):
    target = new_db("sqlite")
    target.execute(*FAMILY, "create trigger lose after insert on a_child when new.id = 2"
                            " begin delete from a_child where id = 1; end")
    result = penstock("copy", source.url, target.url)
    assert result.status == 4 and "has 2 rows, and should have 3" in result.stderr


def test_misuse(source, penstock, tmp_path):
    for arguments in (("a", "a"), ("a,b", "c"), ("a,", "c"), ("a", "b", "--query", "select 1"),
                      (source.url, "${database.name}")):
        assert penstock("copy", *arguments).status == 2
    for arguments, said in (((source.url, "sqlite:b.db", "nothing"), "nothing"),
                            (("sqlite:typo.db", "sqlite:b.db"), "typo.db")):
        result = penstock("copy", *arguments)
        assert result.status == 1 and said in result.stderr
    assert not (tmp_path / "typo.db").exists()
