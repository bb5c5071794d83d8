"""What is particular to MariaDB and MySQL. `./dev test mysql` runs this against the latter."""

import json
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest

from harness import wait_until
from harness.certificate import make_certificate

pytestmark = pytest.mark.engines("mariadb")

# One record goes alone, three are pipelined, and more take the bulk path.
SIZES = (1, 3, 600)


@pytest.fixture
def query(daemon, db):
    return lambda sql: rows_of(daemon, db, sql)


def rows_of(daemon, database, sql):
    reply = daemon.post("/v1/query", sql, database=database).ok()
    return [json.loads(line, parse_float=str) for line in reply.text.splitlines()]


def status(db, name):
    return int(db.rows(f"show global status like '{name}'")[0][1])


def sessions(db, condition="true"):
    return db.value(f"select count(*) from information_schema.processlist where db = '{db.name}'"
                    f" and id <> connection_id() and {condition}")


def test_jdbc_url_as_nifi_users_have_it(db, start_daemon):
    server = db.server
    url = (f"jdbc:mysql://localhost:{server.port}/{db.name}?useUnicode=true&useSSL=false"
           "&characterEncoding=UTF-8&zeroDateTimeBehavior=convertToNull&tinyInt1isBit=false"
           f"&serverTimezone=UTC&user={server.user}&password={server.password}")
    db.execute("set sql_mode = ''; create table t (flag tinyint(1), day date);"
               "insert into t values (1, '0000-00-00')")
    daemon = start_daemon(pools={"jdbc": url, "plain": db.url,
                                 "strict": db.url + "?zeroDateTimeBehavior=exception",
                                 "round": db.url + "?zeroDateTimeBehavior=round"})

    daemon.write("jdbc", "t", {"flag": 7, "day": "2026-12-31"}).ok()
    assert rows_of(daemon, "jdbc", "select * from t") == [
        {"flag": 1, "day": None}, {"flag": 7, "day": "2026-12-31"}]
    assert rows_of(daemon, "round", "select * from t") == [
        {"flag": True, "day": "0001-01-01"}, {"flag": 7, "day": "2026-12-31"}]
    assert rows_of(daemon, "plain", "select day from t")[0] == {"day": "0000-00-00"}
    refused = daemon.post("/v1/query", "select * from t", database="strict")
    assert "zeroDateTimeBehavior" in refused["error"]["hint"]


@pytest.mark.parametrize("tail, told", [
    ("?useSLL=true", "did you mean useSSL"),
    ("?ssl_mode=sometimes", "verify_identity"),
    ("?serverTimezone=Asia/Tokyo", "database_time_zone"),
    ("?password=s3cret&pw=1", "not shown"),
])
def test_mistakes_in_a_url(db, penstock, tail, told):
    result = penstock("sql", db.url + tail, "select 1")
    assert result.status != 0 and told in result.stderr and "s3cret" not in result.stderr


def test_socket_and_missing_database(db, penstock):
    server = db.server
    account = f"{server.user}:{server.password}"
    server.execute(f"create user if not exists {server.user}@localhost"
                   f" identified by '{server.password}';"
                   f"grant all on *.* to {server.user}@localhost")
    path = quote(str(server.directory / "socket"), safe="")
    for url in (f"mysql://{account}@/{db.name}?socket={path}",
                f"mysql://{account}@{path}/{db.name}"):
        assert penstock("sql", url, "do 1").status == 0
    missing = penstock("sql", server.url("nowhere"), "do 1", "--json")
    assert missing.json["error"]["code"] == "unknown_database"


def test_session_ignores_the_servers_defaults(db, cleanup, start_daemon):
    db.execute("create table t (id int auto_increment primary key, s text, at timestamp null)")
    mode = db.value("select @@global.sql_mode")
    cleanup.callback(db.execute, f"set global sql_mode = '{mode}', global time_zone = 'SYSTEM',"
                                 " global autocommit = 1")
    db.execute("set global sql_mode = 'NO_BACKSLASH_ESCAPES', global time_zone = '+08:00',"
               " global autocommit = 0")
    daemon = start_daemon(pools={"a": db.url})

    daemon.write("a", "t", {"id": 0, "s": "\\' 😀", "at": "2024-03-01T09:00:00+09:00"}).ok()
    assert db.rows("select id, s, unix_timestamp(at) from t") == [(0, "\\' 😀", 1709251200)]
    assert daemon.sql("a", "insert into t (id) values ('x')").code == "bad_value"


COLUMNS = {
    "bigint unsigned": 18446744073709551615,
    "bigint": -9223372036854775808,
    "int(6) zerofill": 42,
    "bit(64)": 18446744073709551615,
    "bit(1)": True,
    "year": 2026,
    "decimal(65,30)": "12345678901234567890123456789012345.000000000000000000000000000001",
    "float": "1234.567",
    "double": "0.30000000000000004",
    "time(6)": "23:59:59.000001",
    "datetime(6)": "9999-12-31T23:59:59.999999",
    "enum('2','1','it''s','a\\\\b')": "a\\b",
    "set('a','b')": "a,b",
    "varchar(300)": "x\0y" + "😀" * 297,
    "varchar(5) character set latin1": "café",
    "json": {"a": [1, None]},
}


@pytest.mark.parametrize("size", (1, 5))
def test_every_type_comes_back_as_it_went(db, write, query, size):
    record = {f"c{i}": value for i, value in enumerate(COLUMNS.values())}
    db.execute("create table t (" + ", ".join(f"c{i} {t}" for i, t in enumerate(COLUMNS)) + ")")
    write("t", [record] * size + [dict.fromkeys(record)] * size).ok()
    assert query("select * from t") == [record] * size + [dict.fromkeys(record)] * size

    del record["c15"]
    assert write("t", record, statement_type="delete", keys="*").ok()["written"] == 1
    assert db.count("t") == size


@pytest.mark.parametrize("size", SIZES)
def test_keys_are_compared_as_their_column_is(db, write, size):
    db.execute("create table words (k varchar(9) primary key); create table longs (k bigint primary"
               " key); insert into words values ('0'), ('a'), ('0x');"
               "insert into longs values (9007199254740992), (9007199254740993)")
    others = [{"k": n} for n in range(1, size)]
    assert write("words", [{"k": 0}, *others], statement_type="delete").ok()["written"] == 1
    write("longs", [{"k": "9007199254740993"}, *others], statement_type="delete").ok()
    assert db.rows("select k from words order by k") == [("0x",), ("a",)]
    assert db.rows("select k from longs") == [(9007199254740992,)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("statement_type", ("upsert", "insert_ignore"))
def test_unique_index_added_behind_the_cache(db, daemon, write, size, statement_type):
    db.execute("create table t (id int primary key, sku varchar(9), q int);"
               "insert into t values (0, 'k', 10)")
    records = [{"id": n, "sku": f"s{n}", "q": 1} for n in range(1, size)]
    # Penstock has described the table by the time pre_sql runs.
    reply = write("t", [*records, {"id": -1, "sku": "k", "q": 99}], statement_type=statement_type,
                  pre_sql="create unique index by_sku on t (sku)")
    assert (reply.code, reply["error"]["record"]) == ("constraint", size)
    assert db.rows("select * from t") == [(0, "k", 10)]


@pytest.mark.parametrize("size", (1, 5, 513))
def test_counts_of_set_based_changes(db, write, size):
    db.execute("create table t (a int, b varchar(9), v int, primary key (a, b))")

    def counts(statement_type, keys, v, **options):
        reply = write("t", [{"a": a, "b": "x", "v": v} for a in keys],
                      statement_type=statement_type, **options).ok()
        return reply["written"], reply["skipped"]

    half, whole = range(size), range(2 * size)
    assert counts("insert_ignore", half, 5) == (size, 0)
    assert counts("update", whole, 5) == (size, size)
    assert counts("upsert", half, 5) == (size, 0)
    assert counts("upsert", whole, 4, version_field="v") == (size, size)
    assert counts("insert_ignore", range(3 * size), 6) == (size, 2 * size)
    assert db.rows("select v, count(*) from t group by v order by v") == [
        (4, size), (5, size), (6, size)]
    assert counts("delete", range(4 * size), 5, version_field="v") == (2 * size, 2 * size)
    assert counts("delete", range(4 * size), 5) == (size, 3 * size)


def test_bulk_delete_waits_only_for_its_own_rows(db, write):
    db.execute("create table t (id int primary key, v int)")
    write("t", [{"id": n} for n in range(65)]).ok()
    with closing(db.connect()) as rival:
        rival.begin()
        rival.cursor().execute("update t set v = 1 where id = 64")
        write("t", [{"id": n} for n in range(64)], statement_type="delete", lock_timeout=0).ok()
    assert db.count("t") == 1


def test_statements_are_prepared_once_and_carry_many_rows(db, start_daemon):
    db.execute("create table t (id int primary key, v int)")
    daemon = start_daemon(f"[pool a]\nurl = {db.url}\nmax_total = 1")
    records = [{"id": n, "v": n} for n in range(1024)]
    daemon.write("a", "t", records, statement_type="upsert").ok()
    before = status(db, "Com_stmt_prepare"), status(db, "Com_stmt_execute")
    daemon.write("a", "t", records, statement_type="upsert").ok()
    assert status(db, "Com_stmt_prepare") == before[0]
    assert 0 < status(db, "Com_stmt_execute") - before[1] < len(records) / 20


def test_prepared_statement_does_not_outlive_its_column(db, write):
    db.execute("create table t (v int)")
    write("t", {"v": 1}).ok()
    db.execute("alter table t modify v varchar(9) character set latin1")
    write("t", {"v": "é"}).ok()
    assert db.rows("select v from t") == [("1",), ("é",)]


def test_max_allowed_packet(db, cleanup, start_daemon):
    db.execute("create table t (id int, s longtext)")
    cleanup.callback(db.execute, "set global max_allowed_packet = default")
    db.execute("set global max_allowed_packet = 65536")
    daemon = start_daemon(pools={"a": db.url})
    records = [{"id": n, "s": "x" * (70000 if n == 7 else 20000)} for n in range(20)]
    [reject] = daemon.write("a", "t", records, max_errors=1).ok()["rejects"]
    assert reject["record"] == 8 and "max_allowed_packet" in reject["message"]
    assert db.count("t") == 19 and daemon.pool("a")["closed"] == 0


@pytest.mark.parametrize("size", SIZES)
def test_what_only_the_server_can_refuse(db, write, size):
    db.execute("create table t (id int primary key, s varchar(5) character set latin1,"
               " tags set('a'), n int check (n > 0))")
    records = [{"id": n, "s": "é", "tags": "a", "n": 1} for n in range(3 * size)]
    records[0]["s"], records[size]["tags"], records[-1]["n"] = "😀", "b", 0
    reply = write("t", records, max_errors=3).ok()
    assert [(reject["record"], reject["code"]) for reject in reply["rejects"]] == [
        (1, "bad_value"), (size + 1, "bad_value"), (3 * size, "constraint")]
    assert reply["rejects"][1]["column"] == "tags" and db.count("t") == 3 * size - 3


def test_bad_row_while_later_rows_are_in_flight(db, write):
    db.execute("create table t (id int primary key, s text)")
    records = [{"id": 0 if n in (1, 140) else n, "s": "x" * 2000} for n in range(300)]
    reply = write("t", records, max_errors=2).ok()
    assert [reject["record"] for reject in reply["rejects"]] == [2, 141] and db.count("t") == 298


def test_keys_that_the_collation_takes_for_equal(db, write):
    db.execute("create table t (k varchar(9) collate utf8mb4_general_ci primary key, v int)")
    records = [{"k": k, "v": v} for v, k in enumerate(["a", "b", "c", "d", "A ", "é", "E", "f"])]
    write("t", records, statement_type="upsert").ok()
    assert db.rows("select k, v from t order by k") == [
        ("a", 4), ("b", 1), ("c", 2), ("d", 3), ("é", 6), ("f", 7)]


def test_triggers_see_an_upsert_as_an_update(db, write):
    db.execute("create table t (id int primary key, v int); create table log (event text);"
               "insert into t values (1, 1);"
               "create trigger a before insert on t for each row insert into log values ('new');"
               "create trigger b before update on t for each row insert into log values ('old')")
    write("t", [{"id": n, "v": 2} for n in range(1, 6)], statement_type="upsert").ok()
    assert db.rows("select * from log") == [("old",)] + [("new",)] * 4


def test_table_that_cannot_roll_back(db, write):
    db.execute("create table t (id int) engine = MyISAM")
    assert write("t", {"id": 1}).code == "nontransactional" and db.count("t") == 0


def test_generated_keys_are_returned(db, write):
    db.execute("create table t (id int auto_increment primary key, v int, w int as (v + 1))")
    reply = write("t", [{"v": 5}, {"v": 7}], returning="id,w").ok()
    assert [(row["id"], row["w"]) for row in reply["returned"]] == [(1, 6), (2, 8)]


@pytest.mark.parametrize("sql", [
    "truncate t", "drop table t", "delete from t", "select 1; delete from t",
    "set statement tx_read_only = 0 for truncate t", "/*!truncate t -- */ select 1",
    "begin not atomic commit; set session transaction read write; delete from t; end",
    "select wipe()", "select * from t into outfile 'rows.txt'",
])
def test_a_query_changes_nothing(db, daemon, write, sql):
    db.execute("create table t (id int); insert into t values (1)",
               "create function wipe() returns int deterministic"
               " begin delete from t; return 1; end")
    assert daemon.post("/v1/query", sql, database=db)["outcome"] == "failure"
    write("t", {"id": 2}).ok()
    assert db.count("t") == 2


def test_implicit_commit_is_reported(db, daemon):
    db.execute("create table t (id int)")
    transaction = daemon.post("/v1/transactions", database=db).ok()["transaction"]
    daemon.write(db, "t", {"id": 1}, transaction=transaction).ok()
    reply = daemon.sql(db, "create table u (id int)", transaction=transaction).ok()
    assert "ended the transaction" in reply.text and db.count("t") == 1


def test_procedure_with_several_results(db, daemon):
    db.execute("create table t (id int)",
               "create procedure p(n int) begin select n as a; insert into t values (n);"
               " select n + 1 as b, 'x' as c; end")
    reply = daemon.sql(db, [{"n": 1}, {"n": 5}], sql="call p($n)").ok()
    assert [row.get("a", row.get("b")) for row in reply["returned"]] == [1, 2, 5, 6]
    assert db.count("t") == 2


@pytest.mark.parametrize("sql", [
    "set @left = 1, time_zone = '+05:00', sql_mode = ''", "use mysql",
    "create temporary table t (id int)", "set session transaction read only", "lock tables u write",
])
def test_next_borrower_sees_a_clean_session(db, start_daemon, sql):
    db.execute("create table t (id int); create table u (id int)")
    daemon = start_daemon(f"[pool a]\nurl = {db.url}\nmax_total = 1\ninit_sql = set @kept = 7")
    daemon.sql("a", sql).ok()
    daemon.sql("a", "insert into t select @kept from dual where @left is null"
                    " and @@time_zone = '+00:00' and @@sql_mode like '%STRICT%'").ok()
    assert db.rows("select * from t") == [(7,)]


def test_timeouts_end_the_work_on_the_server(db, daemon, write):
    db.execute("create table t (id int primary key, v int); insert into t values (1, 0), (2, 0)")
    records = [{"id": 1, "v": 1}, {"id": 2, "v": 1}]
    with closing(db.connect()) as rival:
        rival.begin()
        rival.cursor().execute("update t set v = 9")
        for limit in ({"lock_timeout": "10ms"}, {"statement_timeout": "50ms"}):
            reply = write("t", records, statement_type="update", **limit)
            assert (reply["outcome"], reply.code) == ("retry", "timeout")
            wait_until(lambda: sessions(db, "info like 'UPDATE%'") == 0, "the update to end")
    assert db.rows("select v from t") == [(0,), (0,)]


def test_statements_sent_after_a_deadlock_are_not_kept(db, write):
    db.execute("create table t (id int primary key, v int); create table ballast (id int);"
               "insert into t values (1, 0), (2, 0), (3, 0)")
    with closing(db.connect()) as rival, ThreadPoolExecutor() as threads:
        cursor = rival.cursor()
        rival.begin()
        # The server gives up the transaction that has done less.
        cursor.execute("insert into ballast values " + ",".join(["(0)"] * 50))
        cursor.execute("update t set v = v + 10 where id = 2")
        sent = threads.submit(write, None, [{"id": n} for n in (1, 2, 3)], statement_type="sql",
                              sql="update t set v = v + 1 where id = $id")
        wait_until(lambda: dirty_value(db) == 1, "the first update")
        cursor.execute("update t set v = v + 10 where id = 1")
        rival.commit()
        sent.result().ok()
    assert db.rows("select v from t order by id") == [(11,), (11,), (1,)]


def dirty_value(db):
    with closing(db.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute("set session transaction isolation level read uncommitted")
        cursor.execute("select v from t where id = 1")
        return cursor.fetchone()[0]


def test_account_that_may_only_write(db, cleanup, start_daemon):
    db.execute("create table t (id int primary key, v int); create table log (id int);"
               "insert into t values (1, 1);"
               "create trigger a before insert on t for each row insert into log values (new.id);"
               "create user writer identified by 'pw';"
               "grant select, insert, update, delete on t to writer")
    cleanup.callback(db.execute, "drop user writer")
    daemon = start_daemon(f"[pool a]\nurl = {db.url}\nuser = writer\npassword = pw")
    daemon.write("a", "t", [{"id": n, "v": 2} for n in range(1, 6)], statement_type="upsert").ok()
    assert db.rows("select * from log") == [(2,), (3,), (4,), (5,)]


def test_load_data_local_is_refused(db, daemon, tmp_path):
    db.execute("create table t (line text)")
    (tmp_path / "secret").write_text("for the daemon's eyes\n")
    reply = daemon.sql(db, f"load data local infile '{tmp_path}/secret' into table t")
    assert reply["outcome"] == "failure" and db.count("t") == 0


def test_server_that_asks_for_a_file_gets_none(db, penstock, tmp_path):
    """A mock that lets anyone in, and answers the first query with a request for a file."""
    (tmp_path / "secret").write_text("for the daemon's eyes")

    def packet(number, payload):
        return struct.pack("<I", len(payload) | number << 24) + payload

    def serve(listener):
        with listener.accept()[0] as client:
            listener.close()
            client.sendall(packet(0, b"\x0a8.0.0\0\1\0\0\0abcdefgh\0\xff\xf7\x2d\2\0\x0f\0\x15"
                                  + bytes(10) + b"ijklmnopqrst\0mysql_native_password\0"))
            client.recv(4096)
            client.sendall(packet(2, b"\0\0\0\2\0\0\0"))
            client.recv(4096)
            client.sendall(packet(1, b"\xfb" + bytes(tmp_path / "secret")))
            return client.recv(4096)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        listener.settimeout(20)
        url = f"mysql://u@127.0.0.1:{listener.getsockname()[1]}/d"
        received = threads.submit(serve, listener)
        assert penstock("sql", url, "do 1", "--retry-for=0").status != 0
        assert received.result() == packet(2, b"")


def test_server_without_tls_never_sees_the_password(db, cleanup, start_daemon, start_proxy):
    """On MySQL, an account's first login is the one that needs more than a hash."""
    db.execute("create user newcomer identified by 'open-sesame'; grant all on * to newcomer")
    cleanup.callback(db.execute, "drop user newcomer")
    proxy = start_proxy(db)
    overheard = proxy.cut_at(b"open-sesame")
    url = proxy.url(db) + "?user=newcomer&password=open-sesame"
    daemon = start_daemon(pools={"required": url + "&useSSL=true", "preferred": url})
    assert "SSL is required" in daemon.sql("required", "do 1")["error"]["message"]
    daemon.sql("preferred", "do 1").ok()
    assert not overheard.is_set()


def test_tls(db, cleanup, start_daemon, start_proxy):
    server = db.server
    own, key = make_certificate(server.directory, "own", "DNS:localhost")
    other, _ = make_certificate(server.directory, "other", "DNS:localhost")
    key.chmod(0o644)
    cleanup.callback(server.restart)
    cleanup.callback(server.options.clear)
    server.options += [f"--ssl-cert={own}", f"--ssl-key={key}", "--tls-version=TLSv1.3"]
    server.restart()
    proxy = start_proxy(db)
    by_name = db.url.replace("127.0.0.1", "localhost")
    encrypted = {"usual": db.url, "chain": f"{db.url}?ssl_ca={own}", "slow": proxy.url(db),
                 "required": by_name + "?useSSL=true",
                 "full": f"{by_name}?sslMode=verify-full&serverSslCert={own}"}
    refused = {"stranger": f"{db.url}?ssl_mode=verify_ca&ssl_ca={other}",
               "misnamed": f"{db.url}?ssl_mode=verify_identity&ssl_ca={own}",
               "unvouched": f"{by_name}?useSSL=true&verifyServerCertificate=true"}
    daemon = start_daemon("[defaults]\nmax_wait = 5s\nvalidation_timeout = 2s\n"
                          "validation_bypass = 0\nconnect_timeout = 2s",
                          pools={**encrypted, **refused, "clear": db.url + "?useSSL=false"})

    def cipher(name):
        return rows_of(daemon, name, "show session status like 'Ssl_cipher'")[0]["Value"]

    assert all(map(cipher, encrypted)) and not cipher("clear")
    for name in refused:
        assert "TLS/SSL error" in daemon.sql(name, "do 1")["error"]["message"]
    for link in list(proxy.links):
        link.stall()
    assert cipher("slow") and proxy.accepted == 2


def test_a_query_follows_a_write_that_failed(db, write, query):
    db.execute("create table t (id int primary key)")
    write("t", {"id": 1}).ok()
    for bad in ({"id": "x"}, {"id": 1}, {"di": 1}):
        assert write("t", bad)["outcome"] == "failure"
        assert query("select id from t") == [{"id": 1}]
