"""What is particular to PostgreSQL in writing and reading. Logins are in test_postgres_login.py."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import Daemon, wait_until

pytestmark = pytest.mark.engines("postgres")

# A type, a value as a client sends it, and the server's own literal for the same value.
BINARY = [
    ("boolean", False, "f"),
    ("smallint", -32768, "-32768"),
    ("integer", -2147483648, "-2147483648"),
    ("bigint", -9223372036854775808, "-9223372036854775808"),
    ("numeric", "-123456789012345678901.000120", "-123456789012345678901.000120"),
    ("numeric", "0.00001", "0.00001"),
    ("numeric", "10000", "10000"),
    ("numeric", "NaN", "NaN"),
    ("numeric", "-Infinity", "-Infinity"),
    ("numeric(8,3)", 0, "0.000"),
    ("numeric(3,-2)", 12300, "12300"),
    ("real", 0.1, "0.1"),
    ("real", "Infinity", "Infinity"),
    ("float8", 5e-324, "5e-324"),
    ("text", "a\tb\\N\r\n\\.\n😀", "a\tb\\N\r\n\\.\n😀"),
    ("varchar(3)", "", ""),
    ("char(4)", "éé", "éé"),
    ("bytea", "a\0\\", "\\x61005c"),
    ("date", "0001-01-01", "0001-01-01"),
    ("date", "2024-02-29", "2024-02-29"),
    ("date", "-infinity", "-infinity"),
    ("time", "23:59:59.5", "23:59:59.5"),
    ("timestamp", "1899-12-31T23:59:59.000001", "1899-12-31 23:59:59.000001"),
    ("timestamp", "infinity", "infinity"),
    ("timestamptz", "2100-03-01T09:00:00.25+09:00", "2100-03-01 00:00:00.25+00"),
    ("timestamptz", "0900-01-01T00:00:00Z", "0900-01-01 00:00:00+00"),
    ("uuid", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
    ("json", {"a": [1]}, '{"a": [1]}'),
    ("jsonb", {"b": None, "a": 1}, '{"a": 1, "b": null}'),
    ("mood", "so so", "so so"),
    ("code", "abc", "abc"),
    ("text", None, None),
]
TEXTUAL = [
    ("interval", "1 day 02:00", "1 day 02:00"),
    ("inet", "10.0.0.1/8", "10.0.0.1/8"),
    ("bit(3)", "101", "101"),
    ("point", "(1,2)", "(1,2)"),
    ("int4range", "[1,5)", "[1,5)"),
    ("integer[]", [[1, 2], [3, None]], "{{1,2},{3,NULL}}"),
    ("text[]", ['a,"b\\', None, "NULL", ""], '{"a,\\"b\\\\",NULL,"NULL",""}'),
    ("boolean[]", [True, False], "{t,f}"),
    ("bytea[]", ["a\0"], '{"\\\\x6100"}'),
    ("timestamptz[]", ["2026-01-01T01:00:00+01:00", "infinity"], '{"2026-01-01 0:0+00",infinity}'),
    ("mood[]", ["so so"], '{"so so"}'),
    ("code[]", ["abc"], "{abc}"),
]
USERS_TYPES = """
    create type mood as enum ('good', 'so so');
    create domain code as varchar(3) check (value <> 'bad');
    """
ONE, ARRAYS, COPY = 1, 10, 300  # as many records as take each path


def make_typed_table(db, types):
    """Row 0 holds the literals. Returns the record. The session's zone is far from UTC."""
    db.execute(USERS_TYPES, f"alter database {db.name} set timezone = 'Asia/Kathmandu'",
               "create table t (id int primary key, %s)"
               % ", ".join(f"c{i} {name}" for i, (name, _, _) in enumerate(types)))
    with closing(db.connect()) as connection:
        connection.cursor().execute(f"insert into t values (0{', %s' * len(types)})",
                                    [literal for _, _, literal in types])
    return {f"c{i}": value for i, (_, value, _) in enumerate(types)}


def distinct_rows(db):
    return db.rows("select distinct substring(t::text from ',.*') from t")


def query(daemon, db, sql):
    reply = daemon.post("/v1/query", sql, database=db).ok()
    return [json.loads(line) for line in reply.text.splitlines()]


def numbered(count, start=1, **fields):
    return [{"id": i, **fields} for i in range(start, start + count)]


@pytest.mark.parametrize("types", [BINARY, BINARY + TEXTUAL], ids=["binary", "text"])
def test_every_path_stores_what_the_servers_own_literal_does(db, write, types):
    record = make_typed_table(db, types)
    start = 1
    for statement_type in "insert", "upsert", "insert_ignore":
        for count in ONE, 2, ARRAYS, COPY:
            reply = write("t", numbered(count, start, **record), statement_type=statement_type)
            assert reply.ok()["written"] == count
            start += count
    db.execute(f"insert into t (id) select generate_series({start}, {start + ARRAYS - 1})")
    write("t", numbered(ARRAYS, start, **record), statement_type="update").ok()
    assert len(distinct_rows(db)) == 1 and db.count("t") == start + ARRAYS


def test_rows_that_were_read_can_be_written_back(db, daemon, write):
    make_typed_table(db, [row for row in BINARY + TEXTUAL if "bytea" not in row[0]])
    line = daemon.post("/v1/query", "table t", database=db).ok().text
    write("t", line.replace('"id":0', '"id":1')).ok()
    assert len(distinct_rows(db)) == 1
    assert query(daemon, db, """select timestamptz '2026-01-01 00:10:00.5+00' as a, true as b,
        array[timestamptz '1900-01-01 00:00+00'] as c, date '0044-03-15 BC' as d,
        '[0:1]={7,8}'::int[] as e""") == [
            {"a": "2026-01-01T00:10:00.5Z", "b": True, "c": ["1900-01-01T00:00:00Z"],
             "d": "0044-03-15 BC", "e": "[0:1]={7,8}"}]


@pytest.mark.parametrize("count", [ONE, ARRAYS, COPY])
def test_values_that_only_the_server_can_judge(db, write, count):
    db.execute(USERS_TYPES, "create table t (id int, c code, b bit(3), q tsquery, i interval)")
    for column, value in ("c", "bad"), ("b", "1011"), ("q", "a &"), ("i", "soon"), ("i", "1\0h"):
        records = numbered(count, **{column: None})
        records[count // 2][column] = value
        reply = write("t", records, max_errors=1).ok()
        assert [reject["record"] for reject in reply["rejects"]] == [count // 2 + 1]
    assert db.count("t") == 5 * (count - 1)


@pytest.mark.parametrize("later", [{"id": "x"}, {"a": 1}, {"id": 7, "op": "delete"}, {"id": 0}])
def test_a_late_error_of_copy_is_still_the_first(db, write, later):
    db.execute("create table t (id int primary key, a int)")
    records = numbered(COPY, op="insert") + [{"op": "insert", **later}]
    records[200]["id"] = 1
    reply = write("t", records, type_field="op")
    assert (reply.code, reply["error"]["record"], db.count("t")) == ("constraint", 201, 0)
    reply = write("t", records, type_field="op", commit=150)
    assert (reply["error"]["record"], reply["committed"], db.count("t")) == (201, 150, 150)


def test_a_late_error_of_copy_spares_a_borrowed_transaction(db, daemon, write):
    db.execute("create table t (id int primary key)")
    borrowed = daemon.post("/v1/transactions", database=db).ok()["transaction"]
    write("t", numbered(COPY), transaction=borrowed).ok()
    assert write("t", numbered(COPY, 2 - COPY), transaction=borrowed)["error"]["record"] == COPY
    daemon.post(f"/v1/transactions/{borrowed}/commit").ok()
    assert db.count("t") == COPY


def test_inserts_that_share_a_round_trip_with_their_commit(db, daemon):
    """They do when requests follow at once, as these do by being sent before any reply is read."""
    db.execute("create table t (id int primary key)")
    keys = [key // 2 if key % 23 == 0 else key for key in range(1, 300)]
    bodies = [json.dumps({"id": key}) for key in keys]
    with closing(daemon.connect()) as connection, connection.sock.makefile() as replies:
        connection.sock.sendall("".join(
            f"POST /v1/records?database.name={db.name}&table=t HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies).encode())
        answers = (json.loads(line) for line in replies if line.startswith("{"))
        for i, (key, answer) in enumerate(zip(keys, answers)):
            error = answer.get("error", {})
            expected = ("constraint", 1, 0) if key in keys[:i] else (None, None, 1)
            assert (error.get("code"), error.get("record"), answer["written"]) == expected
    assert db.count("t") == len(set(keys))


def test_where_copy_differs_from_insert(db, write):
    db.execute("""
        create table base (id int, n int generated always as identity,
                           twice int generated always as (id * 2) stored);
        create view seen as select id from base where id > 0 with check option;
        create table ruled (id int);
        create rule divert as on insert to ruled do instead insert into base values (new.id);
        create table parts (id int) partition by range (id);
        create table low partition of parts for values from (1) to (100);
        create table high partition of parts for values from (100) to (300);
        create function spare() returns trigger language plpgsql as
            $$begin if new.id = 150 then return null; end if; return new; end$$;
        create trigger spare before insert on high for each row execute function spare();
        """)
    assert write("base", numbered(COPY, twice=7)).ok()["ignored_fields"] == ["twice"]
    assert write("seen", numbered(COPY, 0), max_errors=1).ok()["rejects"][0]["record"] == 1
    write("ruled", numbered(COPY)).ok()
    assert db.rows("select count(distinct n), bool_and(twice = id * 2) from base") == [
        (3 * COPY - 1, True)]

    reply = write("parts", numbered(COPY), max_errors=1).ok()
    assert (reply["written"], reply["skipped"], reply["rejects"][0]["record"]) == (298, 1, 300)


def test_row_security_rejects_the_record_but_a_missing_privilege_fails(db, start_daemon):
    db.execute(f"""
        create table t (id int); create table closed (id int); create table blind (id int);
        alter table t enable row level security;
        create policy small on t using (id < {COPY});
        grant all on t to public; grant insert on blind to public""")
    daemon = start_daemon(f'[pool p]\nurl = "{db.url}"\ninit_sql = set role pg_monitor')
    assert daemon.write("p", "t", numbered(COPY), max_errors=-1).ok()["rejected"] == 1
    assert daemon.write("p", "closed", numbered(COPY), max_errors=-1).code == "sql_error"
    assert daemon.write("p", "blind", numbered(COPY)).ok()["written"] == COPY


@pytest.mark.parametrize("count", [2, ARRAYS])
def test_partial_upserts_leave_sequences_and_checks_alone(db, write, count):
    db.execute(f"""
        create table t (id int primary key, n serial, a text, v int,
                        needed int check (needed is not null or id > 1));
        insert into t (id, needed, v) select i, 5, i from generate_series(1, {count}) i""")
    reply = write("t", numbered(count + 1, a="new", v=1), statement_type="upsert",
                  version_field="v").ok()
    assert (reply["written"], reply["skipped"]) == (2, count - 1)
    assert db.rows("select id, n, needed from t where a = 'new' order by id") == [
        (1, 1, 5), (count + 1, count + 1, None)]


def test_a_table_does_not_inherit_the_defaults_of_an_earlier_one_of_its_name(db, write):
    db.execute("create sequence codes")
    for default in ["'A'", "'A' || nextval('codes')"]:
        db.execute(f"""drop table if exists t;
            create table t (id int primary key, a text, code text default {default})""")
        write("t", numbered(50, a="old", code="B")).ok()
        write("t", numbered(50, a="new"), statement_type="upsert").ok()
    assert db.value("select nextval('codes')") == 1


@pytest.mark.parametrize("statement_type", ["update", "upsert", "delete"])
def test_rows_are_found_by_index_when_statistics_call_the_table_empty(db, statement_type):
    db.execute("""
        create table t (code varchar(9), id int, a int, b int, primary key (code, id));
        insert into t select 'c', generate_series(1, 20000);
        update pg_class set reltuples = 0, relpages = 90 where relname in ('t', 't_pkey')""")
    with Daemon(pools={"p": db.url}) as daemon:
        reply = daemon.write("p", "t", numbered(COPY, code="c", a=1), version_field="a",
                             statement_type=statement_type)
        assert reply.ok()["written"] == COPY
    read = "select seq_tup_read + idx_tup_fetch from pg_stat_user_tables"
    assert wait_until(lambda: db.value(read), "the session's statistics") <= 2 * COPY


def test_keys_of_unusual_types_match_in_sets(db, write):
    keyed = [row for row in BINARY + TEXTUAL
             if row[0] in ("mood", "code", "char(4)", "timestamptz", "bit(3)", "text[]")]
    record = make_typed_table(db, keyed)
    for column in record:
        db.execute(f"create unique index i on t ({column}, id)")
        rows = numbered(ARRAYS, **{column: record[column]})
        for statement_type in "upsert", "upsert", "delete":
            reply = write("t", rows, statement_type=statement_type, keys=f"id,{column}")
            assert reply.ok()["written"] == ARRAYS, column
        db.execute("drop index i")


def test_upserts_return_their_rows_in_order(db, write):
    db.execute("create table t (id int primary key, n serial, a int); insert into t values (2)")
    reply = write("t", numbered(3, a=1), statement_type="upsert", returning="id,n").ok()
    assert reply["returned"] == [{"id": 1, "n": 2}, {"id": 2, "n": 1}, {"id": 3, "n": 3}]


def test_kept_statements_follow_an_altered_column(db, write):
    db.execute("create type mood as enum ('good'); create table t (id int, m mood)")
    write("t", {"id": 1, "m": "good"}, returning="id").ok()
    db.execute("alter table t alter id type bigint", "alter type mood add value 'new'")
    assert write("t", {"id": 2**40, "m": "new"}, returning="id").ok()["returned"] == [{"id": 2**40}]


@pytest.mark.parametrize("extras", ["", "references parent"])
def test_a_trigger_added_behind_the_cache_is_obeyed(db, write, extras):
    db.execute("create table parent (id int primary key)",
               f"create table t (id int primary key, p int {extras})")
    write("t", numbered(1, 0)).ok()
    db.execute("""
        create function veto() returns trigger language plpgsql as $$begin return null; end$$;
        create trigger veto before insert on t for each row execute function veto();
        select pg_sleep(0.01)""")
    assert write("t", numbered(COPY)).ok()["skipped"] == COPY


def test_binary_copy_is_not_misread_by_a_column_altered_under_it(db, write):
    db.execute("create table t (id bigint)")
    write("t", numbered(1, 0)).ok()
    with closing(db.connect()) as rival, ThreadPoolExecutor() as threads:
        rival.cursor().execute("begin; alter table t alter id type float8")
        writing = threads.submit(write, "t", numbered(COPY))
        wait_until(lambda: db.rows("select from pg_locks where not granted"))
        rival.cursor().execute("commit")
        writing.result().ok()
    assert db.value("select sum(id) from t") == sum(range(COPY + 1))


def test_more_statements_than_are_kept(db, write):
    db.execute("create table t (%s)" % ", ".join(f"c{i} int" for i in range(9)))
    shapes = [{f"c{i}": 1 for i in range(9) if bits >> i & 1} for bits in range(1, 512)]
    for _ in range(2):
        write("t", shapes).ok()
    assert db.rows("select count(*), sum(c0) from t") == [(1022, 512)]


def test_a_deferred_constraint_fails_the_commit(db, write):
    db.execute("create table t (id int unique deferrable initially deferred)")
    assert write("t", [{"id": 1}, {"id": 1}]).code == "constraint"
    write("t", {"id": 1}, statement_type="upsert", keys="id").ok()
    assert db.count("t") == 1


def test_timeouts_outlast_a_rollback(db, daemon, write):
    db.execute("create table t (id int primary key); insert into t values (1)")
    assert write("t", {"id": 1}, lock_timeout="20ms").code == "constraint"
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin; lock table t")
        assert write("t", {"id": 2}, lock_timeout="20ms").code == "timeout"
    assert daemon.sql(db, "select pg_sleep(30)", statement_timeout="20ms").code == "timeout"


def test_a_silent_server_is_given_up(db, start_daemon, start_proxy):
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"p": proxy.url(db) + "?sslmode=disable"})
    db.execute("create table t (id int)")
    proxy.stall_at(b"insert into")
    assert daemon.write("p", "t", {"id": 1}, statement_timeout="200ms")["outcome"] != "success"
    assert db.count("t") == 0


def test_a_read_only_server_costs_the_connection_and_never_a_record(db, start_daemon):
    db.execute("create table t (id int)",
               f"alter database {db.name} set default_transaction_read_only = on")
    daemon = start_daemon(pools={"p": db.url})
    reply = daemon.write("p", "t", numbered(3), max_errors=-1)
    assert (reply["outcome"], reply["rejected"]) == ("retry", 0)
    assert reply["error"]["sqlstate"] == "25006"
    db.server.execute(f"alter database {db.name} reset default_transaction_read_only")
    assert daemon.write("p", "t", numbered(3)).ok()["written"] == 3


def test_sql_that_the_protocol_treats_apart(db, start_daemon):
    db.execute("create table t (id int)")
    daemon = start_daemon(f'[pool p]\nurl = "{db.url}"\nmax_total = 1')
    for sql in "copy t from stdin", "copy t to stdout":
        assert daemon.sql("p", sql).code == "sql_error"
    for sql in "deallocate all", "do $$begin raise warning 'noisy'; end$$", "listen x; notify x":
        daemon.sql("p", sql).ok()
        daemon.write("p", "t", {"id": 1}).ok()
    daemon.sql("p", "vacuum t", autocommit=True).ok()
    assert "noisy" not in daemon.log


def test_names_follow_the_search_path(db, start_daemon):
    db.execute('''create schema "My App"; create table "My App"."Ёж" (id int);
                  create table public.ёж (id int)''')
    daemon = start_daemon(pools={"p": f'jdbc:{db.url}?currentSchema="My%20App"&prepareThreshold=0'})
    daemon.write("p", "ёж", {"id": 1}).ok()
    daemon.write("p", "ЁЖ", {"id": 2}, schema="PUBLIC", catalog=db.name).ok()
    assert (db.value('table "My App"."Ёж"'), db.value("table ёж")) == (1, 2)
    assert daemon.write("p", "pg_class", {"relname": "x"}).code == "unknown_table"
    assert daemon.write("p", "ёж", {"id": 1}, catalog="postgres").code == "unknown_table"


def test_greenplum_gets_no_on_conflict(db, start_daemon, start_proxy):
    db.execute("create table t (id int primary key, a int); insert into t values (1, 1)")
    proxy = start_proxy(db)
    server = db.server
    daemon = start_daemon(pools={"p": (
        f"jdbc:pivotal:greenplum://{server.host}:{proxy.port};DatabaseName={db.name};"
        f"User={server.user};Password={server.password};EncryptionMethod=noEncryption")})
    sent = proxy.cut_at(b"on conflict")
    daemon.write("p", "t", numbered(ARRAYS, a=2), statement_type="upsert").ok()
    assert not sent.is_set() and db.value("select sum(a) from t") == 2 * ARRAYS


@pytest.mark.parametrize("layout", ["", "partition by hash (a)"])
def test_many_inserts_return_their_rows_in_order_from_few_statements(db, write, layout):
    db.execute("create table t (id bigint generated always as identity, a int check (a <> 7),"
               f" sent text default current_query()) {layout}")
    for n in range(3 * bool(layout)):
        db.execute(f"create table t{n} partition of t for values with (modulus 3, remainder {n})")
    values = [n * 7919 % 5000 for n in range(5000)]
    reply = write("t", [{"a": a} for a in values], returning="id,a", max_errors=1)
    assert [row["a"] for row in reply["returned"]] == [a for a in values if a != 7]
    assert sorted((row["id"], row["a"]) for row in reply["returned"]) == db.rows(
        "select id, a from t order by id")
    assert db.rows("select count(*) from t where sent like '%unnest%'")[0][0] > 4000
