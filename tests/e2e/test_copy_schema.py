"""A table that copy creates behaves as its source does, and what it lacks is listed."""

import re
from contextlib import closing

import pytest

ENGINES = ("sqlite", "postgres", "mariadb")
NUMBERED = {"sqlite": "integer primary key autoincrement", "postgres": "serial primary key",
            "mariadb": "int auto_increment primary key"}
STATE = {"sqlite": "varchar(4) default 'new' check (state in ('new', 'it''s'))",
         "postgres": "state default 'new'", "mariadb": "enum('new', 'it''s') default 'new'"}
INDEXES = {
    "sqlite": "select name from sqlite_master where type = 'index'",
    "postgres": "select indexname from pg_indexes where schemaname = 'public'",
    "mariadb": "select index_name from information_schema.statistics"
               " where table_schema = database()",
}


def refuses(db, sql):
    try:
        db.execute(*(["pragma foreign_keys = on"] if db.engine == "sqlite" else []), sql)
    except Exception as error:  # each client has its own kinds
        assert "syntax" not in str(error), error
        return True
    return False


def indexes(db):
    return {name for (name,) in db.rows(INDEXES[db.engine])}


def left_out(result, status=0):
    assert result.status == status, result
    return {(item["kind"], item.get("table"), item.get("name"))
            for item in result.json.get("not_copied", []) if item["kind"] != "collation"}


def create_store(db):
    if db.engine == "postgres":
        db.execute("create type state as enum ('new', 'it''s')")
    clock = "datetime" if db.engine == "mariadb" else "timestamp"
    db.execute(f"create table buyer (id {NUMBERED[db.engine]}, email varchar(40) unique)",
               f"""create table sale (
                   id {NUMBERED[db.engine]}, buyer_id int, state {STATE[db.engine]},
                   qty int not null default -2, price decimal(6,2) default 4.99,
                   paid boolean default true, note varchar(9) default 'a''b',
                   at {clock} not null default current_timestamp,
                   twice int generated always as (qty * 2) stored,
                   constraint few check (qty between -5 and 9 and (qty <> 7 or paid is null)),
                   constraint by_buyer foreign key (buyer_id) references buyer (id)
                       on delete cascade)""",
               "create index sale_price on sale (price desc, qty)",
               "create view big as select id from sale where qty > 2",
               "create view a_bigger as select id from big",
               "insert into buyer (email) values ('a'), ('b'), ('gone')",
               "delete from buyer where id = 3",
               "insert into sale (buyer_id, qty) values (1, 3), (2, 1)")


@pytest.mark.parametrize("target_engine", ENGINES)
def test_the_application_can_go_on(db, new_db, penstock, target_engine):
    target = new_db(target_engine)
    create_store(db)
    views = {("view", None, "big"), ("view", None, "a_bigger")}
    assert left_out(penstock("copy", db.url, target.url, "--json")) == (
        set() if target_engine == db.engine else views)

    target.execute("insert into buyer (email) values ('c')",
                   "insert into sale (buyer_id) values (4)")
    [(*values, price, at)] = target.rows(
        "select id, state, qty, paid, note, twice, price, at from sale where buyer_id = 4")
    assert values == [3, "new", -2, True, "a'b", -4] and float(price) == 4.99 and at
    for sql in ("insert into buyer (email) values ('a')", "insert into sale (buyer_id) values (3)",
                "insert into sale (qty) values (10)", "insert into sale (qty) values (7)",
                "insert into sale (state) values ('old')"):
        assert refuses(target, sql), sql
    assert not refuses(target, "insert into sale (state, qty, paid) values ('it''s', 7, null)")
    assert not refuses(target, "delete from buyer where id = 2") and target.count("sale") == 3
    assert "sale_price" in indexes(target) and "unfinished" not in str(indexes(target))
    if target_engine == db.engine:
        db.execute("delete from sale")
        assert target.count("a_bigger") == 2


def test_a_sequence_that_was_restarted(db, new_db, penstock):
    source = new_db("postgres")
    source.execute("create table t (id serial primary key, v int); insert into t (v) values (1)",
                   "alter sequence t_id_seq restart with 1000")
    assert left_out(penstock("copy", source.url, db.url, "--json")) == set()
    db.execute("insert into t (v) values (2)")
    assert db.value("select max(id) from t") == 1000


def test_a_sequence_that_a_default_names_as_text(db, new_db, penstock):
    source = new_db("postgres")
    source.execute("""create sequence "it's"; create table t (
        id int primary key default nextval('"it''s"'::text), v int);
        insert into t (v) values (1)""")
    assert left_out(penstock("copy", source.url, db.url, "--json")) == set()
    db.execute("insert into t (v) values (2)")
    assert db.value("select max(id) from t") == 2

    db.execute("insert into t values (7, 7)")
    assert penstock("copy", db.url, source.url, "--existing", "upsert").status == 0
    assert source.value("insert into t (v) values (3) returning id") == 8


def test_a_not_null_column_that_loses_its_default(new_db, penstock):
    source, target = new_db("postgres"), new_db("mariadb")
    source.execute("""create table t (id int primary key, a int not null default pg_backend_pid(),
        b int default pg_backend_pid()); insert into t values (1, 2, 3)""")

    def copy():
        return penstock("copy", source.url, target.url, "--json", "--existing", "skip")

    for _ in range(2):
        assert left_out(copy(), 4) == {("default", "t", "a"), ("default", "t", "b")}
    assert target.rows("select * from t") == [(1, 2, 3)]
    target.execute("alter table t alter a set default 0")
    assert copy().status == 0


def test_a_not_null_column_that_loses_its_numbering(new_db, penstock):
    source = new_db("postgres")
    source.execute("create table t (id int primary key, n serial)")
    assert left_out(penstock("copy", source.url, "sqlite:t.db", "--json"), 4) == {
        ("identity", "t", "n")}


def test_sequences_that_number_no_column(new_db, penstock):
    source, target = new_db("postgres"), new_db("postgres")
    source.execute("""create sequence ids increment 50; select nextval('ids');
        create sequence codes; create table t (code text default 'A' || nextval('codes'));
        insert into t default values""")
    assert left_out(penstock("copy", source.url, target.url, "--json")) == set()
    assert target.value("select nextval('ids')") == 51
    assert target.value("insert into t default values returning code") == "A2"
    assert left_out(penstock("copy", source.url, "sqlite:t.db", "--json")) == {
        ("sequence", None, "ids"), ("sequence", None, "codes"), ("default", "t", "code")}


@pytest.mark.parametrize("target_engine", ENGINES)
def test_bytes_as_a_default(db, new_db, penstock, target_engine):
    kind = {"postgres": "bytea", "mariadb": "varbinary(9)", "sqlite": "blob"}[db.engine]
    db.execute(f"create table t (id int, a {kind} not null default '', b {kind} default 'a b')")
    target = new_db(target_engine)
    assert left_out(penstock("copy", db.url, target.url, "--json")) == set()
    target.execute("insert into t (id) values (1)")
    if (db.engine, target_engine) == ("sqlite", "sqlite"):
        assert target.rows("select a, b from t") == [("", "a b")]
    else:
        assert target.rows("select a, b from t") == [(b"", b"a b")]


def test_the_habits_of_sqlite(db, new_db, penstock):
    source = new_db("sqlite")
    source.execute("""create table t (id int, a text default "x" check ("A" <> "y"),
                      b text default bare, at text default (datetime('now')))""")
    assert left_out(penstock("copy", source.url, db.url, "--json")) == set()
    db.execute("insert into t (id) values (1)")
    [(a, b, at)] = db.rows("select a, b, at from t")
    assert (a, b) == ("x", "bare") and re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", at)
    assert refuses(db, "update t set a = 'y'")


@pytest.mark.engines("sqlite", "postgres")
def test_what_only_holds_in_mariadb(db, new_db, penstock):
    source = new_db("mariadb")
    source.execute("create table p (id varchar(3) primary key); insert into p values ('a')",
                   "create table c (id varchar(3),"
                   " constraint k foreign key (id) references p (id))",
                   "insert into c values ('A')",
                   "create table s (t text, at datetime(6) default '2020-01-10',"
                   " primary key (t(2)))")
    assert left_out(penstock("copy", source.url, db.url, "--json"), 4) == {
        ("foreign key", "c", "k"), ("rule of the primary key", "s", None)}
    db.execute("insert into s (t) values ('x')")
    assert db.count("c") == 1 and str(db.value("select at from s")) == "2020-01-10 00:00:00"


def test_data_only(db, new_db, penstock):
    target = new_db(db.engine)
    create_store(db)
    assert left_out(penstock("copy", db.url, target.url, "--data-only", "--json")) == set()
    assert not refuses(target, "insert into buyer values (9, 'a')")
    assert "sale_price" not in indexes(target) and target.count("sale") == 2


@pytest.mark.parametrize("flags", [(), ("--data-only",)])
def test_a_dry_run_prints_what_would_be_run(db, new_db, penstock, flags):
    source = new_db("postgres")
    create_store(source)
    result = penstock("copy", source.url, db.url, "--dry-run", *flags)
    assert result.status == 0 and penstock("tables", db.url, "--json").json["tables"] == [], result
    assert "CREATE TABLE" in penstock("copy", source.url, db.url, "--dry-run", "--json",
                                      *flags).json["ddl"][0]
    db.execute(result.stdout)
    assert db.count("sale") == 0 and ("sale_price" in indexes(db)) == (not flags)


@pytest.mark.parametrize("engines, column, carried", [
    ("postgres mariadb", "v int check (v / 2 = 1)", False),
    ("postgres sqlite", "v text check (v < 'b')", False),
    ("postgres sqlite", "v char(3) check (length(v) = 1)", False),
    ("postgres sqlite", "v numeric(30, 2) check (v > 9)", False),
    ("postgres sqlite", "v numeric(4, 2) check (v * 3 <> 0.3)", False),
    ("postgres mariadb", "v real check (v <> 0.1)", False),
    ("postgres mariadb", "v numeric(4, 2) check (v::int = 1)", False),
    ("postgres mariadb", "v date check (v < current_date)", False),
    ("mariadb postgres", "v varchar(9) check (v in ('a', 'b'))", False),
    ("mariadb postgres", "v varchar(9) check (length(v) = 2)", False),
    ("sqlite postgres", "v text collate nocase check (v = 'a')", False),
    ("sqlite postgres", "v text check (v like 'a%')", False),
    ("sqlite mariadb", "v datetime check (v > '2020-01-01 00:00:00')", False),
    ("postgres mariadb", r"v varchar(9) check (v in ('a\', 'b'))", (r"'a\\'", r"'A\\'")),
    ("postgres sqlite", "v int check (v not in (1, -2))", ("2", "-2")),
    ("postgres sqlite", "v date check (v >= '2020-01-02')", ("'2020-01-02'", "'2020-01-01'")),
    ("postgres mariadb", "v text check (length(v || 'x') = 2)", ("'é'", "'ab'")),
    ("mariadb postgres", "v int check (not (v * v > 4e0 or v = 1))", False),
    ("mariadb postgres", "v int check (not (v * v = 4 or v = 1))", ("2000000000", "-2")),
    ("mariadb sqlite", "v decimal(4, 2) check (coalesce(v, 0) > 0.5)", ("0.51", "null")),
    ("sqlite postgres", "v boolean check ([V] = 1)", ("true", "false")),
])
def test_a_check_is_carried_only_if_it_means_the_same(new_db, penstock, engines, column, carried):
    source, target = map(new_db, engines.split())
    source.execute(f"create table t ({column})")
    kinds = [kind for kind, _, _ in left_out(penstock("copy", source.url, target.url, "--json"))]
    assert kinds == ([] if carried else ["check"])
    if carried:
        assert [refuses(target, f"insert into t values ({v})") for v in carried] == [False, True]


def test_what_stays_behind_is_named(new_db, penstock):
    source, target, twin = new_db("postgres"), new_db("mariadb"), new_db("postgres")
    source.execute("""
        create schema other; create table other.o (id int primary key);
        create function f() returns int language sql immutable return 1;
        create function g() returns trigger language plpgsql as 'begin return new; end';
        create table t (id int primary key, a int default f(), b text default md5('x'),
            c text generated always as (upper(b)) stored, o int constraint far references other.o);
        create unique index low on t (lower(b)); create index few on t (a) where a > 1;
        create trigger tr before insert on t for each row execute function g();
        insert into t (id) values (1)""")
    always = {("schema", None, "other"), ("routine", None, "f"), ("routine", None, "g"),
              ("trigger", "t", "tr"), ("foreign key", "t", "far"), ("default", "t", "a")}

    assert left_out(penstock("copy", source.url, twin.url, "--json"), 4) == always
    assert {"low", "few"} <= indexes(twin)
    assert left_out(penstock("copy", source.url, target.url, "--json")) == always | {
        ("default", "t", "b"), ("generation", "t", "c"), ("unique index", "t", "low"),
        ("index", "t", "few")}
    assert target.rows("select * from t") == twin.rows("select * from t")
    assert 'not copied: trigger "tr" of "t"\n' in penstock("copy", source.url, "sqlite:t.db").stderr


def test_within_postgres_into_another_schema(new_db, penstock):
    db = new_db("postgres")
    db.execute("""
        create schema a; create schema b; set search_path = a;
        create type mood as enum ('sad', 'ok'); create domain small as int check (value < 9);
        create table t (id int generated always as identity (start 10 increment 5) primary key,
            m mood default 'ok', ms mood[], s small, code char(3) collate "C", during int4range,
            up int references t deferrable initially deferred, exclude using gist (during with &&));
        create view v with (security_barrier) as select id from t where m = 'ok';
        insert into t (ms, during) values ('{sad}', '[1,5)')""",
               "alter table t add constraint late check (id > 10) not valid")
    result = penstock("copy", db.url, db.url, "--from-schema", "a", "--to-schema", "b", "--json")
    assert left_out(result) == {("domain", None, "small")}

    db.execute("drop schema a cascade", "insert into b.t default values")
    assert db.rows("select * from b.v order by 1") == [(10,), (15,)]
    assert db.value("select ms::text from b.t where id = 10") == "{sad}"
    assert db.value("select reloptions from pg_class where relname = 'v'") == [
        "security_barrier=true"]
    for column, value in ("s", "9"), ("during", "'[4,6)'"), ("up", "1"):
        assert refuses(db, f"insert into b.t ({column}) values ({value})"), column


def test_within_mariadb_the_definition_is_the_same(new_db, penstock):
    source, target = new_db("mariadb"), new_db("mariadb")
    source.execute(r"""create table t (
        id bigint unsigned auto_increment primary key, a varchar(9) default 'x\\y', b text, j json,
        c char(2) collate latin1_bin, s set('a', 'b') default 'a', f bit(3) default b'101',
        at timestamp(3) null default current_timestamp(3) on update current_timestamp(3),
        g int as (char_length(a)) virtual, unique key u (a), key p (b(7)), fulltext key w (b)
        ) auto_increment = 70 collate utf8mb4_general_ci""", "insert into t (b) values ('one')")
    assert left_out(penstock("copy", source.url, target.url, "--json")) == set()
    assert target.rows("show create table t") == source.rows("show create table t")


def test_names_that_only_one_engine_lets_tables_share(new_db, db, penstock):
    source = new_db("mariadb")
    source.execute(*(f"create table {name} (id bigint unsigned auto_increment primary key, v int,"
                     f" unique key b (v), key {'k' * 64} (v, id))" for name in "ab"))
    assert left_out(penstock("copy", source.url, db.url, "--json")) == set()
    for name in "ab":
        db.execute(f"insert into {name} (v) values (1)")
        assert refuses(db, f"insert into {name} (v) values (1)")


def test_keys_that_mariadb_would_refuse_as_they_are(new_db, penstock):
    source, target = new_db("postgres"), new_db("mariadb")
    source.execute("create table p (id int primary key); create table q (id text primary key)",
                   "create table c (p smallint not null references p on delete set null,"
                   " q text references q, note text); create index on c (note)",
                   "insert into p values (1); insert into c values (1)")
    assert left_out(penstock("copy", source.url, target.url, "--json")) == set()
    assert refuses(target, "delete from p") and refuses(target, "update c set q = 'x'")


def test_a_key_that_is_refused_fails_the_copy_until_it_is_mended(db, new_db, penstock):
    source = new_db("sqlite")
    source.execute("create table p (id int primary key); create table c (id int references P)",
                   "insert into c values (1)")
    copy = ("copy", source.url, db.url, "--existing", "skip", "--json")
    for _ in range(2):
        result = penstock(*copy)
        assert left_out(result, 4) == {("foreign key", "c", "c_fkey1")}
        assert result.json["outcome"] == "partial" and db.count("c") == 1

    for database in source, db:
        database.execute("insert into p values (1)")
    if db.engine == "sqlite":
        assert "drop that first" in penstock(*copy).json["not_copied"][0]["reason"]
        db.execute("drop table c")
    assert left_out(penstock(*copy)) == set() and refuses(db, "insert into c values (2)")


def test_what_postgres_keeps_beside_its_tables_is_named(new_db, penstock):
    source = new_db("postgres")
    source.execute("""
        create table a (id int); grant select (id) on a to public;
        create table b (id int constraint few check (id < 9)); alter table b replica identity full;
        comment on constraint few on b is 'x';
        create table c (v text); alter table c alter v set storage external;
        alter table c owner to pg_monitor;
        create view v as select 1; grant select on v to public;
        create collation mine from "C"; select lo_create(0);
        alter default privileges grant select on tables to public;
        grant usage on schema public to pg_monitor""")
    result = penstock("copy", source.url, new_db("postgres").url, "--json")
    assert left_out(result) == {
        ("privileges", "a", None), ("replica identity", "b", None), ("comments", "b", None),
        ("storage options", "c", None), ("owner", "c", None), ("privileges", "v", None),
        ("large objects", None, None), ("default privileges", None, None),
        ("privileges", None, None)}
    assert {"kind": "collation", "name": "mine"} in result.json["not_copied"]


def test_mariadbs_grants_are_named(new_db, penstock):
    source = new_db("mariadb")
    source.execute("create table a (id int); create table b (id int); create table c (id int)",
                   "create table d (id int, key (id) comment 'x')", f"create role {source.name}",
                   f"grant select on a to {source.name}",
                   f"grant select (id) on b to {source.name}",
                   f"grant insert on {source.name}.* to {source.name}")
    result = penstock("copy", source.url, "sqlite:t.db", "--json")
    source.execute(f"drop role {source.name}")
    assert left_out(result) == {("privileges", "a", None), ("privileges", "b", None),
                                ("privileges", None, None), ("comments", "d", None)}


def test_a_copy_that_is_run_again_is_finished(db, new_db, penstock):
    source = new_db("sqlite")
    create_store(source)
    source.execute("update sale set price = x'ff' where id = 2")
    assert penstock("copy", source.url, db.url).status == 4
    assert (db.count("buyer"), db.count("sale")) == (2, 0) and "sale_price" not in indexes(db)

    source.execute("update sale set price = 1")
    result = penstock("copy", source.url, db.url, "--existing", "skip", "--json")
    assert {kind for kind, _, _ in left_out(result)} <= {"view"} and "sale_price" in indexes(db)
    for sql in ("insert into buyer (email) values ('a')", "insert into sale (buyer_id) values (3)",
                "insert into sale (id) values (1)"):
        assert refuses(db, sql), sql

    db.execute("drop index sale_price" + " on sale" * (db.engine == "mariadb"))
    assert penstock("copy", source.url, db.url, "--existing", "skip").status == 0
    assert "sale_price" not in indexes(db)


def test_a_client_without_sql_is_told_of_data_only(new_db, start_daemon, tmp_path):
    source, target = new_db("sqlite"), new_db("postgres")
    create_store(source)
    (tmp_path / "token").write_text("t" * 32)
    daemon = start_daemon(f"[client app]\ntoken_file = {tmp_path}/token\nallow = query, write, ddl",
                          {"a": source.url, "b": target.url})
    copy = ("copy", "a", "b", "--token-file", tmp_path / "token")
    result = daemon.run(*copy)
    assert result.status == 1 and "--data-only" in result.stderr, result
    assert daemon.run(*copy, "--data-only").status == 0 and target.count("sale") == 2


def create_cycle(db):
    later = db.engine != "sqlite"
    key = "foreign key (boss) references staff (id) on delete restrict"
    inline = "" if later else f", {key}"
    db.execute(f"create table store (id int primary key, boss int not null{inline})",
               "create table staff (id int primary key, store int not null, mentor int,"
               " foreign key (store) references store (id) on delete restrict,"
               " foreign key (mentor) references staff (id))",
               *[f"alter table store add {key}"] * later)


@pytest.mark.parametrize("is_there", [False, True])
def test_cycles(db, new_db, penstock, is_there):
    def rows(database):
        return [database.rows(f"select * from {name} order by 1") for name in ("store", "staff")]

    source = new_db("sqlite")
    create_cycle(source)
    source.execute("insert into store values (1, 2); insert into staff values (1, 1, 2), (2, 1, 1)")
    if is_there:
        create_cycle(db)
    assert left_out(penstock("copy", source.url, db.url, "--json")) == set()
    assert rows(db) == rows(source)

    for existing in "replace", "mirror":
        source.execute("update store set id = id + 5, boss = boss + 5",
                       "update staff set id = id + 5, store = store + 5, mentor = mentor + 5")
        result = penstock("copy", source.url, db.url, "--existing", existing)
        assert result.status == 0 and rows(db) == rows(source), result

    before = rows(db)
    source.execute("update store set boss = 99")
    assert penstock("copy", source.url, db.url, "--existing", "replace").status == 1
    assert rows(db) == before and "penstock" not in str(indexes(db))
    for sql in "insert into store values (2, 99)", "insert into staff values (3, 11, 99)":
        assert refuses(db, sql), sql


@pytest.mark.engines("odbc_postgres")
def test_odbc_says_that_it_carries_no_definitions(db, new_db, penstock):
    db.execute("create table t (id int default 1)")
    assert left_out(penstock("copy", db.url, new_db("sqlite").url, "--json")) == {
        ("defaults, indexes and keys", "t", None)}


@pytest.mark.engines("postgres")
def test_a_lock_that_is_not_granted_leaves_the_copy_unfinished(db, new_db, penstock):
    source = new_db("sqlite")
    source.execute("create table p (id bigint primary key); create table c (id int references p)")
    db.execute("create table p (id bigint primary key)")
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin; lock p in row exclusive mode")
        result = penstock("copy", source.url, db.url, "c", "--lock-timeout", "50ms")
        assert result.status == 4 and "foreign key" in result.stderr, result
    assert penstock("copy", source.url, db.url, "c").status == 0
    assert refuses(db, "insert into c values (1)")
