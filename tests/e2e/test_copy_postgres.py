"""Within PostgreSQL, copy passes COPY's data on unread, and splits large tables among its jobs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import start_penstock, wait_until
from harness.pgbouncer import PgBouncer

# Checks that tell by which statement a row came. Records name their columns.
BINARY = r"check (current_query() ~ 'COPY \S+ FROM STDIN [(]FORMAT binary')"
TEXT = r"check (current_query() ~ 'COPY \S+ FROM STDIN [(]FORMAT text')"
RECORDS = r"check (current_query() !~ 'COPY \S+ FROM STDIN')"

# Few rows on many pages, so that it is split in three.
LARGE = """create table t (id serial primary key, v text) with (fillfactor = 10);
           insert into t (v) select repeat(md5(n::text), 20) from generate_series(1, 3300) n"""
# More than the pieces that are held in memory.
WIDE = "insert into t select n, repeat(md5(n::text), 10000) from generate_series(1, 100) n"


@pytest.fixture
def source(new_db):
    return new_db("postgres")


@pytest.fixture
def target(new_db):
    return new_db("postgres")


def digest(db, table="t"):
    return db.rows(f"select count(*), sum(hashtextextended(t::text, 0)) from {table} t")


def copied(result):
    assert result.status == 0, result


def mark(db):
    return db.value("select obj_description(to_regclass('t'), 'pg_class')")


@pytest.mark.parametrize("way, columns, rows", [
    (BINARY, "a float8, b real, c numeric, d timestamptz, e date, f json, g bytea, h int[], m mood",
     r"""('-0', 1e-45, 1.50, '0044-03-15 12:00+00 BC', 'infinity', '{"a": 1,  "a": 2}', '\xffff',
          '[0:1]={1,null}', 'ok'), ('NaN', null, 'NaN', null, null, 'null', '', '{}', null)"""),
    (TEXT, "a interval, b text, c mood[], d float8, e tstzrange, f xml, g bit(3), h text[]",
     r"""('-1 day -2 hours', E'\\.\n\t\\N\r', '{ok,null}', 0.1::float8 + 0.2,
          '[1800-01-01 00:00+00,)', 'a<b/>', '101', '{null,"NULL"}')"""),
    (RECORDS, "a money", "(1.25)"),
])
def test_values_are_exact_under_any_settings(source, target, penstock, way, columns, rows):
    for db in source, target:
        db.execute("create type mood as enum ('ok')", f"create table t ({columns})")
    source.execute(f"insert into t values {rows}")
    target.execute(f"alter table t add {way}")
    odd = ("?options=-cIntervalStyle%3Dsql_standard%20-cDateStyle%3DSQL,DMY"
           "%20-cextra_float_digits%3D-5%20-cTimeZone%3DAsia/Kathmandu")
    copied(penstock("copy", source.url + odd, target.url + "?options=-carray_nulls%3Doff"))
    assert target.rows("select t::text from t") == source.rows("select t::text from t")


@pytest.mark.parametrize("way, column", [(BINARY, "text"), (TEXT, "long_text")])
def test_pieces_end_between_rows_through_the_daemon(source, target, start_daemon, way, column):
    source.execute("create table t (id int, v text)", WIDE,
                   "insert into t values (0, repeat('x', 7000000)), (null, null)")
    target.execute("create domain long_text as text", f"create table t (id int, v {column} {way})")
    copied(start_daemon(pools={"a": source.url, "b": target.url}).run("copy", "a", "b"))
    assert digest(target) == digest(source)


def test_a_new_table_is_frozen(source, target, penstock):
    source.execute("create table t (id int primary key, v text)",
                   "insert into t select n, repeat('x', 900) from generate_series(1, 10000) n")
    copied(penstock("copy", source.url, target.url))
    assert digest(target) == digest(source)
    assert target.value("select relallvisible > 0.9 * relpages from pg_class where relname = 't'")


def test_freezing_loses_no_row_of_another_client(source, target, penstock):
    source.execute("create table t as select generate_series(1, 10000) as id")
    target.execute("""
        create function add_row() returns event_trigger language plpgsql as
            'begin insert into t values (0); end';
        create event trigger e on ddl_command_end when tag in ('CREATE TABLE')
            execute function add_row()""")
    result = penstock("copy", source.url, target.url)
    assert "has 10001 rows" in result.stderr and target.count("t") == 10001, result


def test_columns_are_matched_by_name(source, target, penstock):
    source.execute("create table t (a int, b int, c int generated always as (a + b) stored,"
                   " d int generated always as (a - b) stored); insert into t values (5, 2)")
    target.execute("create table t (d int, c int generated always as (a + b) stored, b int,"
                   f" a int generated always as identity {BINARY})")
    copied(penstock("copy", source.url, target.url))
    assert target.rows("select a, b, c, d from t") == [(5, 2, 7, 3)]


@pytest.mark.parametrize("wide, narrow, value", [
    ("numeric(4, 2)", "numeric(4, 1)", "1.25"),
    ("timestamp", "timestamp(0)", "'2020-01-01 00:00:00.5'"),
    ("interval", "interval day", "'1 day 2 hours'"),
    ("numeric(4, 2)[]", "numeric(4, 1)[]", "'{1.25}'"),
])
@pytest.mark.parametrize("own_type", [None, "domain own as {}", "type own as (f {})"])
def test_what_the_target_would_round_is_refused(source, target, penstock, wide, narrow, value,
                                                own_type):
    for db, spelling in (source, wide), (target, narrow):
        db.execute(*[f"create {own_type}".format(spelling)] * bool(own_type),
                   f"create table t (v {'own' if own_type else spelling})")
    source.execute(f"insert into t values ({'row' * ('(f' in str(own_type))}({value}))")
    result = penstock("copy", source.url, target.url)
    assert result.status == 1 and 'table "t", row 1, column "v"' in result.stderr, result


def test_a_failure_names_its_row(source, target, penstock):
    source.execute("create table t (id int, v text)", WIDE)
    target.execute("create table t (id int constraint not_25 check (id <> 25), v text)")
    result = penstock("copy", source.url, target.url)
    assert result.status == 1 and 'table "t", row 25' in result.stderr, result
    assert "not_25" in result.stderr and target.count("t") == 0


@pytest.mark.parametrize("engine_of_target", ["postgres", "mariadb"])
def test_a_large_cycle_keeps_its_snapshot_for_the_second_attempt(source, new_db, penstock,
                                                                 engine_of_target):
    target = new_db(engine_of_target)
    text = "text" if target.engine == "postgres" else "longtext"
    source.execute("create table t (id int primary key, v text, next int)", WIDE,
                   "update t set next = 100")
    target.execute(f"create table t (id int primary key, v {text}, next int,"
                   " foreign key (next) references t (id))")
    copied(penstock("copy", source.url, target.url))
    assert target.count("t") == 100


def test_rules_and_the_pools_sql_still_apply(source, target, start_daemon):
    source.execute("create table t (id int); insert into t values (1)")
    target.execute("create table t (id int); create table seen (what text)")
    daemon = start_daemon(f"[pool b]\nurl = {target.url}\n"
                          "post_sql = insert into seen values ('sql')",
                          {"a": source.url, "c": target.url})
    copied(daemon.run("copy", "a", "b"))
    target.execute("create rule r as on insert to t do also insert into seen values ('rule')")
    copied(daemon.run("copy", "a", "c", "--existing", "append"))
    assert set(target.rows("select * from seen")) == {("sql",), ("rule",)}


def test_tenants_keep_their_schemas(source, start_daemon):
    source.execute("create schema a; create schema b; set search_path = a; " + LARGE,
                   "create table public.t (id int)")
    daemon = start_daemon(f"[pool t_*]\nurl = {source.url}\ntenant_schema = ${{match}}")
    copied(daemon.run("copy", "t_a", "t_b", "--jobs", "3"))
    assert digest(source, "b.t") == digest(source, "a.t") and source.count("public.t") == 0


def test_behind_a_pooler(source, target, penstock):
    source.execute(LARGE, "create table u as select 1 as id")
    target.execute(f"create table u (id int {BINARY})")
    with PgBouncer(source.server) as pooler:
        copied(penstock("copy", pooler.url(source.name), pooler.url(target.name), "--jobs", "3"))
    assert digest(target) == digest(source) and target.count("u") == 1


def test_who_may_send_unread_rows(target, start_daemon, tmp_path):
    def send(client, database, table="t", **options):
        headers = {"Authorization": f"Bearer {client * 32}"}
        transaction = daemon.post("/v1/transactions", database=database,
                                  headers=headers)["transaction"]
        reply = daemon.post("/v1/copy_in", "1\tx\n", transaction=transaction, table=table,
                            format="postgres_text", headers=headers, **options)
        daemon.post(f"/v1/transactions/{transaction}/commit", headers=headers)
        return reply

    target.execute("create table t (id int, who text); create schema s; create table s.t (like t)",
                   "create table guarded (like t); alter table guarded enable row level security")
    for client in "w", "s":
        (tmp_path / client).write_text(client * 32)
    daemon = start_daemon(f"[client w]\ntoken_file = {tmp_path}/w\nallow = write\n"
                          f"[client s]\ntoken_file = {tmp_path}/s\nallow = write, sql\n"
                          f"[pool own]\nurl = {target.url}\nschemas = public\n"
                          f"[pool shared]\nurl = {target.url}\ntenant_column = who=me")
    assert send("w", "own").code == send("s", "shared").code == "forbidden"
    assert send("s", "own", schema="s").code == "forbidden"
    assert send("s", "own", "guarded").code == send("s", "own", dry_run=True).code == "bad_request"
    assert send("s", "own")["written"] == 1 and target.rows("select * from t") == [(1, "x")]


@pytest.mark.engines("postgres")
def test_a_query_in_these_formats_stays_a_query(db, daemon):
    def ask(sql, **options):
        return daemon.post("/v1/query", sql, database=db, **{"format": "postgres_text", **options})

    assert ask("select 1, null -- a comment").body == b"1\t\\N\n"
    assert ask("select 7::int2", format="postgres_binary").body == b"\0\1\0\0\0\2\0\7"
    assert ask("select 1 where false", format="postgres_binary").ok().body == b""
    assert ask("select 1) to stdout (format csv").code == "sql_error"
    assert ask("select 1 / 0").status == 422
    assert ask("select 1", strict=True).code == "bad_request"


@pytest.mark.engines("postgres")
def test_transactions_share_a_snapshot(db, daemon):
    def begin(**options):
        return daemon.post("/v1/transactions", database=db, read_only=True, **options)

    db.execute("create table t (id int)")
    first = begin(export_snapshot=True)
    db.execute("insert into t values (1)")
    second = begin(snapshot=first["snapshot"])
    assert daemon.post("/v1/query", "select count(*) as n from t",
                       transaction=second["transaction"]).json == {"n": 0}
    assert begin(snapshot="1'").code == "bad_request"
    for reply in first, second:
        daemon.post(f"/v1/transactions/{reply['transaction']}/rollback").ok()


def hold_up_row(target, condition):
    """In a table t that is yet to be created, such a row waits for advisory lock 1."""
    target.execute(f"""
        create function wait(id int) returns bool language plpgsql as $$ begin
            if {condition} then perform pg_advisory_xact_lock_shared(1); end if;
            return true; end $$;
        create function add_check() returns event_trigger language plpgsql as
            'begin alter table t add check (wait(id)); end';
        create event trigger e on ddl_command_end when tag in ('CREATE TABLE')
            execute function add_check()""")
    rival = target.connect()
    rival.cursor().execute("select pg_advisory_lock(1)")
    return closing(rival)


def has_some_rows(db):
    return mark(db) == "penstock_partial_copy" and db.count("t") > 0


@pytest.mark.parametrize("source_connections, target_connections", [(8, 8), (1, 8), (8, 2)])
def test_ranges_go_side_by_side_from_one_snapshot(source, target, start_daemon, source_connections,
                                                  target_connections):
    source.execute(LARGE)
    before = digest(source)
    daemon = start_daemon(f"[pool a]\nurl = {source.url}\nmax_total = {source_connections}\n"
                          f"[pool b]\nurl = {target.url}\nmax_total = {target_connections}")
    with ThreadPoolExecutor() as threads, hold_up_row(target, "id = 1"):
        copying = threads.submit(daemon.run, "copy", "a", "b", "t", "--jobs", "3")
        wait_until(lambda: has_some_rows(target), "a later range to commit")
        source.execute("update t set v = 'new'")
    copied(copying.result())
    assert digest(target) == before and mark(target) is None
    assert target.value("insert into t (v) values ('x') returning id") == 3301


def test_jobs_that_come_later_see_the_first_snapshot(source, target, penstock):
    source.execute(LARGE)
    before = digest(source)
    target.execute("""
        create function wait() returns event_trigger language plpgsql as
            'begin perform pg_advisory_xact_lock(1); end';
        create event trigger e on ddl_command_end execute function wait()""")
    with ThreadPoolExecutor() as threads, closing(target.connect()) as rival:
        rival.cursor().execute("select pg_advisory_lock(1)")
        copying = threads.submit(penstock, "copy", source.url, target.url, "--jobs", "3")
        wait_until(lambda: target.count("pg_locks where locktype = 'advisory' and not granted"
                                        " and database = (select oid from pg_database"
                                        " where datname = current_database())"), "the DDL")
        source.execute("update t set v = 'new'")
    copied(copying.result())
    assert digest(target) == before


@pytest.mark.parametrize("flags", [("--existing", "skip", "--jobs", "3"), ("--existing", "append"),
                                   ("--existing", "mirror"), ("--data-only",)])
def test_a_copy_that_is_killed_between_ranges_can_be_run_again(source, target, penstock, flags):
    source.execute(LARGE)
    with hold_up_row(target, "id = 1"), start_penstock("copy", source.url, target.url, "t",
                                                       "--jobs", "3") as copying:
        try:
            wait_until(lambda: has_some_rows(target), "a later range to commit")
        finally:
            copying.kill()
    assert 0 < target.count("t") < 3300
    copied(penstock("copy", source.url, target.url, "t", *flags))
    assert digest(target) == digest(source)


@pytest.mark.threads
def test_a_range_that_fails_leaves_the_table_empty(source, target, penstock):
    source.execute(LARGE)
    with hold_up_row(target, "1 / (id - 3300) > 0"):
        result = penstock("copy", source.url, target.url, "--jobs", "3")
    assert result.status == 1 and 'table "t"' in result.stderr and "zero" in result.stderr, result
    assert target.count("t") == 0 and mark(target) == "penstock_unfinished_copy"
