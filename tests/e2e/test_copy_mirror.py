"""copy --existing mirror, and --jobs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import wait_until
from harness.shop import create_shop, fill_shop, shop_digest


def mirror(penstock, source, target, *arguments):
    result = penstock("copy", source.url, target.url, "--existing", "mirror", "--json", *arguments)
    assert result.status == 0, result
    return {table["table"]: (table["inserted"], table["updated"], table["deleted"])
            for table in result.json["tables"]}


def test_only_what_differs_is_written(db, new_db, penstock):
    source = new_db("postgres")
    source.execute("""
        create table p (id int primary key, email varchar(9) unique, price numeric(6, 2),
                        ok boolean, at timestamptz, doc jsonb, photo bytea);
        create table c (p int references p on delete cascade, n text, primary key (n));
        create table log (line text);
        insert into p select n, 'e' || n, 1.5, true, '2026-01-02 03:04:05.5', '{"a": 1}', 'x'
            from generate_series(1, 4) n;
        insert into c values (1, 'a'), (2, 'b'); insert into log values ('x'), ('x'), (null)""")
    assert mirror(penstock, source, db) == {"p": (4, 0, 0), "c": (2, 0, 0), "log": (3, 0, 0)}
    assert set(mirror(penstock, source, db).values()) == {(0, 0, 0)}

    # A new row takes the unique value of a deleted one.
    source.execute("delete from p where id = 4; insert into p (id, email) values (5, 'e4')",
                   "update p set doc = 'null' where id = 3; update log set line = null")
    assert mirror(penstock, source, db) == {"p": (1, 1, 1), "c": (0, 0, 0), "log": (3, 0, 3)}

    # A child leaves a parent that is deleted.
    source.execute("update c set p = 5 where n = 'a'; delete from p where id in (1, 2)",
                   "update p set doc = null where id = 3")
    assert mirror(penstock, source, db) == {"p": (0, 1, 2), "c": (0, 1, 1), "log": (0, 0, 0)}
    for sql in "select id, email, doc from p order by 1", "select * from c", "select * from log":
        assert db.rows(sql) == source.rows(sql)


@pytest.mark.parametrize("action, change", [
    ("on delete set null", "update p set id = 2"),
    ("on update cascade", "update p set code = 'b'; insert into p values (2, 'a')")])
def test_a_value_that_moves_to_another_parent_keeps_its_children(db, new_db, penstock, action,
                                                                 change):
    source = new_db("sqlite")  # whose client leaves foreign keys off
    source.execute(f"""
        create table p (id int primary key, code varchar(9) unique);
        create table c (id int primary key, code varchar(9) references p (code) {action});
        create table keyless (code varchar(9) references p (code) {action});
        insert into p values (1, 'a'); insert into c values (1, 'a');
        insert into keyless values ('a')""")
    mirror(penstock, source, db)
    source.execute(change)
    assert mirror(penstock, source, db)["c"] == (0, 0, 0)
    for table in "p", "c", "keyless":
        sql = f"select * from {table} order by 1"
        assert db.rows(sql) == source.rows(sql)


def test_a_unique_value_is_taken_again_while_children_change(db, new_db, penstock):
    source = new_db("sqlite")
    source.execute("""
        create table p (id int primary key, email varchar(9) unique);
        create table c (id int primary key, p int references p on delete cascade, n int);
        insert into p values (1, 'a'), (2, 'b'); insert into c values (1, 2, 0)""")
    mirror(penstock, source, db)
    db.execute("alter table c add own int; update c set own = 7")
    source.execute("update p set id = 3 where id = 1; update c set n = 1")
    assert mirror(penstock, source, db) == {"p": (1, 0, 1), "c": (0, 1, 0)}

    # Here the cascade would take the child, and its own column with it.
    source.execute("update p set id = 4 where id = 2; update c set p = 4")
    result = penstock("copy", source.url, db.url, "--existing", "mirror")
    assert result.status == 1 and "--existing replace" in result.stderr, result
    assert db.rows("select * from p order by 1") == [(2, "b"), (3, "a")]
    assert db.rows("select * from c") == [(1, 2, 1, 7)]


def test_new_columns(db, new_db, penstock):
    source = new_db("sqlite")
    source.execute("create table t (id int primary key); insert into t values (1), (2)")
    mirror(penstock, source, db)
    source.execute("alter table t add a int not null default 7; alter table t add b text",
                   "update t set b = 'x' where id = 2")
    assert mirror(penstock, source, db) == {"t": (0, 1, 0)}
    db.execute("insert into t (id) values (3)")
    assert db.rows("select * from t order by 1") == [(1, 7, None), (2, 7, "x"), (3, 7, None)]


@pytest.mark.parametrize("origin", ["postgres", "mariadb"])
def test_what_a_table_has_gained_in_the_source_is_listed(db, new_db, penstock, origin):
    def left_out(*arguments):
        result = penstock("copy", source.url, db.url, "--existing", "mirror", "--json", *arguments)
        assert result.status == 0, result
        return {(item["kind"], item.get("name")) for item in result.json.get("not_copied", [])}

    source = new_db(origin)
    source.execute("create table p (id int primary key, code int unique, doc json)",
                   """create table c (id int primary key, p int, q int, n int,
                      constraint old_check check (n > 0),
                      constraint old_key foreign key (p) references p (id))""",
                   "create index old_index on c (q, n)")
    mirror(penstock, source, db)
    assert left_out() == set()

    source.execute("create index new_index on c (n, q)", "create unique index once on c (q, n)",
                   "alter table c add constraint new_key foreign key (q) references p (id)",
                   "alter table c add constraint new_check check (n < 9)",
                   "create view v as select id from c")
    gained = {("unique index", "once"), ("foreign key", "new_key"), ("check", "new_check")}
    if db.engine != origin:
        gained.add(("view", "v"))
    assert left_out() == gained | {("index", "new_index")}
    assert left_out("--data-only") == set()
    if db.engine == origin:
        assert db.rows("select * from v") == []

    db.execute("create index by_another_name on c (n, q)")
    assert left_out() == gained


def test_a_failed_mirror_changes_nothing(db, new_db, penstock):
    source = new_db("sqlite")
    source.execute("create table t (id int primary key); insert into t values (-1), (2)")
    db.execute("create table t (id int primary key check (id > 0)); insert into t values (1), (2)")
    assert penstock("copy", source.url, db.url, "--existing", "mirror").status == 1

    source.execute("delete from t where id < 0")
    db.execute("create table outside (id int, foreign key (id) references t (id)"
               " on delete cascade); insert into outside values (1)")
    result = penstock("copy", source.url, db.url, "--existing", "mirror")
    assert result.status == 1 and '"outside"' in result.stderr, result
    assert db.rows("select * from t order by 1") == [(1,), (2,)]


def test_a_table_of_several_parts(new_db, penstock):
    source, target = new_db("postgres"), new_db("postgres")
    create_shop(source)
    fill_shop(source, 60_000)
    mirror(penstock, source, target)
    source.execute("update orders set note = repeat('x', 300000) where id % 20000 = 0",
                   "delete from order_lines where line = 2")
    assert mirror(penstock, source, target) == {
        "customers": (0, 0, 0), "orders": (0, 3, 0), "order_lines": (0, 0, 3000)}
    assert shop_digest(target) == shop_digest(source)


@pytest.mark.parametrize("is_there", [False, True])
def test_jobs(new_db, penstock, is_there):
    source, target = new_db("postgres"), new_db("postgres")
    create_shop(source)
    fill_shop(source, 60_000)
    if is_there:
        create_shop(target)
    result = penstock("copy", source.url, target.url, "--jobs", "3")
    assert result.status == 0 and shop_digest(target) == shop_digest(source), result
    assert target.value("select count(*) from pg_constraint where contype = 'f'") == 2


def test_jobs_pass_a_table_that_is_held_up_and_share_one_snapshot(db, new_db, penstock):
    target = new_db("postgres")
    if db.engine == "sqlite":
        db.execute("pragma journal_mode = wal")
    for database in db, target:
        text = "longtext" if database.engine == "mariadb" else "text"
        database.execute(*(f"create table {name} (id int, v {text})" for name in "abc"))
    # More than the pieces that are held in memory.
    db.execute(*(f"insert into a values ({i}, '{'x' * 500_000}')" for i in range(40)),
               "insert into c (id) values (1)")

    with ThreadPoolExecutor() as threads, closing(target.connect()) as rival:
        rival.cursor().execute("begin; lock a in share mode")
        copying = threads.submit(penstock, "copy", db.url, target.url, "--jobs", "2")
        wait_until(lambda: target.count("c") == 1, "the other job to go on")
        db.execute("insert into a (id) values (99)")
        rival.cursor().execute("rollback")
    assert copying.result().status == 0, copying.result()
    assert target.rows("select id, length(v) from a") == [(i, 500_000) for i in range(40)]


def test_a_job_that_fails_stops_the_copy(new_db, penstock):
    source, target = new_db("sqlite"), new_db("postgres")
    source.execute("create table a (id int primary key); insert into a values (-1)",
                   "create table b (id int); insert into b values (-1)")
    target.execute("create table a (id int primary key check (id > 0))",
                   "create table b (id int references a)")
    result = penstock("copy", source.url, target.url, "--jobs", "2")
    assert result.status == 1 and 'table "a"' in result.stderr, result


def test_a_sequence_that_numbers_no_column_moves_on_and_never_back(new_db, penstock):
    source, target = new_db("postgres"), new_db("postgres")
    source.execute("""create table t (id int primary key); create sequence ahead;
        create sequence "it's" increment 50; create sequence down increment -1""")
    assert penstock("copy", source.url, target.url).status == 0
    source.execute("""select setval('"it''s"', 101), setval('down', -7), setval('ahead', 5);
        create sequence later start 9""")
    target.execute("select setval('ahead', 20)")
    assert penstock("copy", source.url, target.url, "--existing", "mirror").status == 0
    assert target.rows("""select nextval('"it''s"'), nextval('down'), nextval('ahead'),
        nextval('later')""") == [(151, -8, 21, 9)]


@pytest.mark.engines("postgres", "mariadb")
@pytest.mark.parametrize("existing", ["replace", "mirror"])
def test_a_cascade_into_another_schema_is_refused(db, new_db, cleanup, penstock, existing):
    source = new_db("sqlite")
    source.execute("create table t (id int primary key); insert into t values (2)")
    own = "public" if db.engine == "postgres" else db.name
    other = f"{db.name}_other"
    db.execute(f"create table t (id int primary key); insert into t values (1);"
               f"create schema {other}; create table {other}.c (id int,"
               f" foreign key (id) references {own}.t (id) on delete cascade);"
               f"insert into {other}.c values (1)")
    cleanup.callback(db.execute, f"drop table {other}.c; drop schema {other}")

    refused = penstock("copy", source.url, db.url, "--existing", existing)
    assert db.count(f"{other}.c") == 1
    assert refused.status == 1 and f'"{other}.c"' in refused.stderr, refused
    db.execute(f"delete from {other}.c")
    assert penstock("copy", source.url, db.url, "--existing", existing).status == 0
    assert db.rows("select id from t") == [(2,)]
