"""Which table a request goes to, and which column a field."""

from .checks import counts, failure, ids, rejects, table
from .flavours import each_flavour, on, portable

pytestmark = each_flavour


def test_exact_names_come_first(db, write):
    db.execute("create table t (id int primary key, a_b int, ab int, unit_price int)")
    write("T", [{"id": 1, "a_b": 1}, {"ID": 2, "Unit Price": 2}, {"id": 3, "unitPrice": 3}]).ok()
    assert table(db) == [(1, 1, None, None), (2, None, None, 2), (3, None, None, 3)]

    assert failure(write("t", {"id": 4, "A_B_": 1})) == "unmatched_field"
    assert failure(write("t", {"id": 4, "unit_price": 1, "UnitPrice": 2})) == "unmatched_field"
    reply = write("t", {"id": 4, "unitPrice": 1}, translate_field_names=False)
    assert failure(reply) == "unmatched_field"
    assert failure(write("nowhere", {"id": 1})) == "unknown_table"


def test_any_name_works(db, write):
    db.execute('create table "Заказы ""1""" ("order" int primary key, "名前" varchar(9),'
               ' "a""b`c" int, "Цена" int, "x;$y?" int)')
    for kind in ("insert", "upsert", "update"):
        records = [{"order": n, "名前": kind, 'a"b`c': 1, "цена": 2, "x;$y?": 3} for n in range(5)]
        write('Заказы "1"', records, statement_type=kind).ok()
    assert table(db, '"Заказы ""1"""') == [(n, "update", 1, 2, 3) for n in range(5)]


@portable
def test_map(db, write):
    db.execute("create table t (id int primary key, a int, b int)")
    write("t", {"no": 1, "a": 2, "b": 3}, map="no:id, a:b, b:a").ok()
    assert table(db) == [(1, 3, 2)]
    update = {"map": "no:id,x:a", "statement_type": "update", "keys": "no"}
    assert failure(write("t", {"no": 1, "x": 5, "a": 6}, **update)) == "unmatched_field"
    write("t", {"no": 1, "x": 5, "a": 6}, drop="a", **update).ok()
    assert table(db) == [(1, 5, 2)]
    for bad in ("no:nothing", "no"):
        assert failure(write("t", {"no": 2}, map=bad)) == "bad_request"


def test_unmatched_fields_and_columns(db, write):
    db.execute("create table t (id int primary key, req int not null)")
    extra = {"id": 1, "req": 1, "colour": "red"}
    assert failure(write("t", extra)) == "unmatched_field"
    assert failure(write("t", {"colour": "red"}, unmatched_fields="ignore")) == "unmatched_field"
    assert write("t", extra, unmatched_fields="ignore").ok()["ignored_fields"] == ["colour"]

    reply = write("t", {"id": 2})
    assert (failure(reply), reply["error"]["column"]) == ("unmatched_column", "req")
    assert failure(write("t", {"id": 2}, unmatched_columns="ignore")) == "constraint"
    reply = write("t", {"id": 1}, statement_type="upsert", unmatched_columns="warn").ok()
    assert "req" in reply["warnings"][0]
    assert ids(db) == [1]


def test_the_cache_follows_the_table(db, write):
    db.execute("create table t (id int primary key, a smallint)")
    write("t", {"id": 1, "a": 1}).ok()

    db.execute("alter table t add b int")
    assert "ignored_fields" not in write("t", {"id": 2, "b": 2}).ok().json
    assert table(db) == [(1, 1, None), (2, None, 2)]

    db.execute("alter table t drop a")
    assert failure(write("t", {"id": 3, "a": 3})) == "unmatched_field"

    db.execute("drop table t", "create table t (id varchar(9) primary key)")
    write("t", {"id": "four"}).ok()
    assert ids(db) == ["four"]


@portable
def test_each_pool_has_its_own_cache(db, new_db, daemon, engine):
    other = new_db(engine)
    db.execute("create table t (id int primary key, a int)")
    other.execute("create table t (id varchar(9) primary key, b int)")
    for n in (1, 2):
        daemon.write(db, "t", {"id": f"0{n}", "a": 5}).ok()
        daemon.write(other, "t", {"id": f"0{n}", "b": 6}).ok()
    assert table(db) == [(1, 5), (2, 5)] and table(other) == [("01", 6), ("02", 6)]


def test_a_generated_column_is_left_out(db, write):
    db.execute("create table t (id int primary key, a int,"
               " twice int generated always as (a * 2) stored)")
    for a, kind in enumerate(("insert", "upsert", "update")):
        reply = write("t", [{"id": n, "a": a, "twice": 99} for n in range(5)], statement_type=kind)
        assert reply.ok()["ignored_fields"] == ["twice"]
        assert table(db) == [(n, a, a * 2) for n in range(5)]


def test_a_generated_key_moves_with_its_row(db, write):
    db.execute("create table t (a int, twice int generated always as (a * 2) stored unique)",
               "insert into t (a) values (1)")
    records = [{"twice": 2 * a, "a": a + 1} for a in range(1, 9)]
    assert counts(write("t", records, statement_type="update", keys="twice")) == (8, 0, 0)
    assert table(db) == [(9, 18)]


def test_a_view(db, write, flavour):
    db.execute("create table t (id int primary key, a int)", "create view v as select * from t")
    if flavour.name == "sqlite":
        db.execute(flavour.trigger("put", "instead of insert", "v",
                                   "insert into t values (new.id, new.a)"))
    assert counts(write("v", [{"id": n, "a": n} for n in range(50)])) == (50, 0, 0)
    reply = write("v", [{"id": n} for n in range(49, 60)], max_errors=1)
    assert rejects(reply) == {1: "constraint"}
    assert ids(db) == list(range(60))


@on("postgres", "mariadb")
def test_a_partitioned_table(db, write, flavour):
    db.execute("create table t (id int primary key, a int) partition by range (id)" + (
        " (partition low values less than (20), partition high values less than (40))"
        if flavour.name == "mariadb" else
        "; create table low partition of t for values from (0) to (20)"
        "; create table high partition of t for values from (20) to (40)"))
    for a, kind in enumerate(("insert", "upsert")):
        reply = write("t", [{"id": n, "a": a} for n in range(41)], statement_type=kind,
                      max_errors=1)
        assert list(rejects(reply)) == [41] and table(db) == [(n, a) for n in range(40)]


@on("postgres")
def test_identity_rules_and_row_security(db, write):
    db.execute("create table t (id int generated always as identity primary key, a int)",
               "create table ruled (id int); create table log (id int)",
               "create rule r as on insert to ruled do also insert into log values (new.id)",
               "create table guarded (id int); alter table guarded enable row level security",
               "create policy p on guarded using (id < 50)",
               "grant all on guarded to pg_monitor")
    write("t", [{"a": n} for n in range(2)]).ok()
    for first, kind in (100, "insert"), (200, "upsert"), (300, "insert_ignore"):
        write("t", [{"id": first + n, "a": n} for n in range(50)], statement_type=kind).ok()
    write("t", {"id": 900, "a": 0}, statement_type="upsert").ok()
    write("t", {"id": None, "a": 0}).ok()
    assert ids(db) == [1, 2, 3, *range(100, 150), *range(200, 250), *range(300, 350), 900]
    assert counts(write("t", [{"id": 1}, {"id": 2, "a": 0}], statement_type="upsert")) == (2, 0, 0)

    records = [{"id": n} for n in range(51)]
    write("ruled", records).ok()
    assert db.count("log") == 51

    reply = write("guarded", records, pre_sql="set local role pg_monitor", max_errors=1)
    assert list(rejects(reply)) == [51] and db.count("guarded") == 50


@on("postgres")
def test_schema(db, write):
    db.execute('create schema "Other"; create table "Other".t (id int); create table t (id int)')
    write("t", {"id": 1}, schema="other", catalog=db.name).ok()
    assert ids(db, '"Other".t') == [1] and ids(db) == []
    assert "schema option" in write("other.t", {"id": 1})["error"]["hint"]


@on("postgres")
def test_a_pools_schemas_and_a_cache_of_one_table(db, start_daemon):
    db.execute("create schema mine; create schema theirs",
               *(f"create table {schema}.t (id int)" for schema in ("public", "mine", "theirs")))
    daemon = start_daemon(f'[pool acme]\nurl = "{db.url}"\nschemas = mine\nschema_cache_size = 1')
    for n, schema in enumerate((None, "mine", "public", "mine")):
        daemon.write("acme", "t", {"id": n}, schema=schema).ok()
    for name, options in (("t", {}), ("missing", {}), ("missing", {"create_table": True})):
        assert failure(daemon.write("acme", name, {"id": 9}, schema="theirs", **options)) == (
            "forbidden")
    assert (ids(db), ids(db, "mine.t"), ids(db, "theirs.t")) == ([0, 2], [1, 3], [])
