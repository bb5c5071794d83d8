"""Tenants that share tables: nothing that one sends reaches or reveals another's row."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until

pytestmark = pytest.mark.engines("sqlite", "postgres", "mariadb", "odbc_sqlite", "odbc_postgres")
one_engine = pytest.mark.engines("sqlite")
KEY = {"Idempotency-Key": "k"}

# One row goes by the plain path, and many in bulk.
SIZES = pytest.mark.parametrize("count", [1, 40])


@pytest.fixture
def serve(db, start_daemon):
    def start(setting="tenant=${match}", more="", **options):
        return start_daemon(f'[pool t_*]\nurl = "{db.url}"\nallow_any_name = true\n'
                            f'tenant_column = {setting}\n{more}',
                            **options)
    return start


@pytest.fixture
def fleet(serve):
    return serve()


def create(db, key="primary key (tenant, id)", tenant="varchar(20)"):
    db.execute(f"create table t (tenant {tenant} not null, id int not null, v varchar(20)"
               f"{', ' if key else ''}{key})")


def records(count, v):
    return [{"id": n, "v": v} for n in range(count)]


def rows(db, tenant):
    return db.rows(f"select id, v from t where tenant = '{tenant}' order by id")


@SIZES
@pytest.mark.parametrize("key", ["primary key (tenant, id)", ""])
def test_every_change_stays_in_its_tenant(db, fleet, key, count):
    create(db, key)
    fleet.write("t_a", "t", records(count, "secret")).ok()

    def change(kind, v, **options):
        reply = fleet.write("t_b", "t", records(count, v), statement_type=kind,
                            **{"keys": None if key else "id", **options}).ok()
        assert "secret" not in reply.text
        assert rows(db, "a") == [(n, "secret") for n in range(count)]
        return reply["written"], {v for _, v in rows(db, "b")}

    assert change("update", "x") == change("update", "x", returning="*") == (0, set())
    assert change("delete", "x") == change("delete", "x", returning="*") == (0, set())
    assert change("delete", "secret", keys="*") == (0, set())
    assert change("insert_ignore", "new") == (count, {"new"})
    assert change("upsert", "up") == (count, {"up"})
    assert change("update", "again", returning="*") == (count, {"again"})
    assert change("update", "keyed", keys="tenant,id") == (count, {"keyed"})
    assert change("delete", "x") == (count, set())
    assert change("upsert", "back", returning="*") == (count, {"back"})
    assert change("delete", "back", keys="*") == (count, set())


@SIZES
@pytest.mark.parametrize("key", ["primary key (id)", "primary key (tenant, id), unique (id)"])
def test_a_key_that_lacks_the_column_leads_to_no_other_row(db, fleet, key, count):
    create(db, key)
    fleet.write("t_a", "t", records(count, "secret")).ok()
    for kind in "insert", "upsert", "insert_ignore":
        for returning in None, "*":
            reply = fleet.write("t_b", "t", records(count, "x"), statement_type=kind,
                                returning=returning, max_errors=-1).ok()
            assert {reject["code"] for reject in reply["rejects"]} == {"constraint"}
            assert reply["rejected"] == count and "secret" not in reply.text
    for kind in "update", "delete":
        assert not fleet.write("t_b", "t", records(count, "x"), statement_type=kind).ok()["written"]
    assert rows(db, "a") == [(n, "secret") for n in range(count)] and db.count("t") == count

    for kind, v in ("upsert", "up"), ("update", "again"):
        fleet.write("t_a", "t", records(count + 1, v), statement_type=kind).ok()
        assert rows(db, "a") == [(n, v) for n in range(count + 1)]
    fleet.write("t_a", "t", records(count, None), statement_type="delete").ok()
    assert db.count("t") == 1


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("key", ["primary key (tenant, id)", "primary key (id)"])
@pytest.mark.parametrize("has_trigger", [False, True])
def test_upserts_that_are_many_enough_to_be_copied(db, fleet, key, has_trigger):
    create(db, key)
    if has_trigger:
        db.execute("create function f() returns trigger language plpgsql"
                   " as 'begin new.v = lower(new.v); return new; end';"
                   "create trigger f before update on t for each row execute function f()")
    for v in "old", "secret":
        fleet.write("t_a", "t", records(1500, v), statement_type="upsert").ok()
    reply = fleet.write("t_b", "t", records(1500, "x"), statement_type="upsert")
    assert reply.code == (None if "tenant" in key else "constraint")
    assert rows(db, "a") == [(n, "secret") for n in range(1500)]


def test_a_record_that_names_another_tenant_is_bad(db, fleet):
    create(db)
    reply = fleet.write("t_a", "t", [{"id": 1, "tenant": "a"}, {"id": 2, "Tenant": "b"},
                                     {"id": 3, "tenant": None}, {"id": 4, "tenant": "A"}],
                        max_errors=-1).ok()
    assert [(r["record"], r["code"], r["column"]) for r in reply["rejects"]] == [
        (2, "bad_value", "tenant"), (4, "bad_value", "tenant")]
    for options in {"set": "tenant:b"}, {"map": "v:tenant"}, {"rest_column": "tenant"}:
        assert fleet.write("t_a", "t", {"id": 5, "v": "b"}, **options)["outcome"] == "failure"
    fleet.write("t_a", "t", {"id": 6, "tenant": "b"}, drop="tenant", ignore_defaults="all").ok()
    assert db.rows("select tenant, id from t order by id") == [("a", 1), ("a", 3), ("a", 6)]


@one_engine
def test_the_column_alone_matches_nothing(db, fleet):
    create(db, "")
    fleet.write("t_a", "t", records(2, "x")).ok()
    assert fleet.write("t_a", "t", {"id": 1}, statement_type="delete").code == "missing_key"
    for record in {}, {"tenant": None}:
        assert fleet.write("t_a", "t", [record], statement_type="delete", keys="*").status == 422
    assert fleet.write("t_a", "t", {"x": 1}, unmatched_fields="ignore").code == "unmatched_field"
    assert db.count("t") == 2


def test_change_events(db, fleet):
    create(db)
    for name in "t_a", "t_b":
        fleet.write(name, "t", {"op": "c", "after": {"id": 1, "v": name}}, format="debezium").ok()
    fleet.write("t_b", "t", {"op": "d", "before": {"id": 1, "v": None}}, format="debezium").ok()
    assert fleet.write("t_b", "t", {"op": "t", "source": {}}, format="debezium").status == 400
    assert db.rows("select * from t") == [("a", 1, "t_a")]


def test_a_table_without_the_column_is_refused(db, fleet):
    db.execute("create table t (id int primary key)")
    for options in {}, {"add_columns": True}, {"max_errors": -1}:
        assert fleet.write("t_a", "t", {"id": 1, "tenant": "a"}, **options).code == "forbidden"
    assert fleet.write("t_a", None, {"id": 1, "to": "t"}, table_field="to").code == "forbidden"
    db.execute("insert into t values (1)")
    assert db.rows("select * from t") == [(1,)]


def test_two_spellings_of_a_number_are_not_two_tenants(db, fleet):
    create(db, tenant="int")
    fleet.write("t_7", "t", [{"id": 1, "tenant": 7}, {"id": 2, "tenant": "7"}, {"id": 3}]).ok()
    for name in "t_007", "t_7.0", "t_x":
        assert fleet.write(name, "t", {"id": 1}, statement_type="delete").code == "forbidden"
    assert db.rows("select tenant from t") == [(7,)] * 3


@pytest.mark.engines("sqlite", "mariadb")
def test_a_collation_that_ignores_case_does_not_join_tenants(db, serve):
    create(db, tenant="varchar(20) collate " +
           ("nocase" if db.engine == "sqlite" else "utf8mb4_general_ci"))
    db.execute("insert into t values ('xa', 1, 'secret')")
    daemon = serve("tenant=X${match}")
    assert daemon.write("t_a", "t", {"id": 1}, statement_type="delete").code == "forbidden"
    daemon.write("t_a", "made", {"id": 1}, create_table=True).ok()
    assert db.count("t") == 1 and db.value("select tenant from made") == "Xa"


@pytest.mark.engines("postgres", "odbc_postgres")
def test_a_collation_that_ignores_punctuation_is_refused(db, fleet):
    db.execute("create collation loose (provider = icu, locale = 'und-u-ka-shifted', "
               "deterministic = false)")
    create(db, tenant="text collate loose")
    db.execute("insert into t values ('ab', 1, 'secret')")
    reply = fleet.write("t_a-b", "t", {"id": 1}, statement_type="delete", returning="*")
    assert (reply.code, db.count("t")) == ("forbidden", 1)


@pytest.mark.engines("postgres", "odbc_postgres")
def test_an_index_that_ignores_punctuation_leads_to_no_other_row(db, fleet):
    db.execute("create collation loose (provider = icu, locale = 'und-u-ka-shifted', "
               "deterministic = false)")
    create(db, "", tenant="text")
    db.execute("create unique index on t (tenant collate loose, id)",
               "insert into t values ('ab', 1, 'secret')")
    reply = fleet.write("t_a-b", "t", records(40, "x"), statement_type="upsert", keys="id")
    assert (reply.code, db.rows("select * from t")) == ("constraint", [("ab", 1, "secret")])


@pytest.mark.engines("mariadb", "odbc_mariadb")
@pytest.mark.parametrize("collation, owner, other", [
    ("utf8mb4_roman_ci", "ian", "jan"), ("utf8mb4_lithuanian_ci", "ida", "yda")])
def test_a_collation_of_a_language_is_refused(db, fleet, collation, owner, other):
    create(db, tenant=f"varchar(20) collate {collation}")
    db.execute(f"insert into t values ('{owner}', 1, 'secret')")
    assert rows(db, other) == [(1, "secret")]
    reply = fleet.write(f"t_{other}", "t", {"id": 1}, statement_type="delete")
    assert (reply.code, db.count("t")) == ("forbidden", 1)


@pytest.mark.engines("mariadb")
def test_no_collation_that_is_accepted_joins_two_values(db, fleet):
    db.execute("create table letters (c varbinary(1))",
               "insert into letters select char(seq) from seq_33_to_126"
               " where seq not between 65 and 90 union select ''",
               "create table words as select distinct concat(a.c, b.c) as w"
               " from letters a, letters b")
    accepted = set()
    for charset, name in db.rows(
            "select character_set_name, collation_name from information_schema.collations"
            " where character_set_name in ('utf8mb4', 'latin1', 'ascii')"):
        db.execute(f"create table {name} (tenant varchar(9) collate {name}, id int)")
        if fleet.write("t_a", name, {"id": 1}).code != "forbidden":
            accepted.add(name)
            assert db.value(f"select count(distinct convert(w using {charset}) collate {name})"
                            " from words") == db.count("words"), name
    assert accepted >= {"utf8mb4_general_ci", "utf8mb4_unicode_ci", "latin1_swedish_ci"}


@pytest.mark.engines("sqlite", "odbc_sqlite")
def test_a_table_that_replaces_on_conflict(db, fleet):
    create(db, "unique (id) on conflict replace")
    db.execute("insert into t values ('a', 1, 'secret')",
               "create table own (tenant text, id int, unique (tenant, id) on conflict replace)")
    assert fleet.write("t_b", "t", {"id": 1}).code == "forbidden"
    assert db.rows("select tenant from t") == [("a",)]
    fleet.write("t_b", "own", {"id": 1}).ok()


@pytest.mark.engines("postgres", "odbc_postgres")
def test_an_exclusion_does_not_show_the_other_row(db, fleet):
    db.execute("create table t (tenant text, span int4range, exclude using gist (span with &&))",
               "insert into t values ('a', '[31337,40000)')")
    reply = fleet.write("t_b", "t", {"span": "[35000,36000)"})
    assert reply.code == "constraint" and "31337" not in reply.text


@pytest.mark.engines("odbc_mariadb")
def test_a_row_that_is_read_back_is_the_tenants_own(db, serve):
    db.execute("create table t (id int auto_increment primary key, tenant varchar(9), v text,"
               " other int)")
    daemon = serve(more="[server]\nmax_connections = 1")
    assert daemon.write("t_a", "t", {"v": "secret"}, returning="v").ok()["returned"] == [
        {"v": "secret"}]
    reply = daemon.write("t_b", "t", {"id": 9, "v": "x"}, keys="other", returning="*").ok()
    assert "secret" not in reply.text


def test_a_new_table_has_the_column_in_its_key(db, fleet):
    assert fleet.write("t_1", "t", "", create_table=True).code == "unknown_table"
    fleet.write("t_1", "t", {"id": 1, "tenant": 1}, create_table=True, keys="id").ok()
    fleet.write("t_b", "t", {"id": 1, "v": "x"}, add_columns=True, statement_type="upsert").ok()
    assert db.rows("select * from t order by tenant") == [("1", 1, None), ("b", 1, "x")]
    assert fleet.get("/v1/tables/t", database="t_b")["primary_key"] == ["tenant", "id"]

    fleet.write("t_2", "u", {"id": 1}, create_table=True, keys="id,tenant",
                column_types="tenant:integer").ok()
    assert db.rows("select * from u") == [(2, 1)]


def test_rejects_are_marked_as_their_tenants(db, fleet):
    create(db)
    for name in "ab":
        fleet.write(f"t_{name}", "t", {"id": name}, max_errors=1, reject_table="bad").ok()
    assert db.rows("select tenant, data from bad order by tenant") == [
        ("a", '{"id":"a"}'), ("b", '{"id":"b"}')]


def test_keys_loads_and_watermarks_are_each_tenants_own(db, start_daemon):
    """The two pools differ in nothing else, and each sidecar knows only one of them."""
    create(db, "")
    for name, end in ("a", 5), ("b", 7):
        daemon = start_daemon(f'[pool {name}]\nurl = "{db.url}"\ntenant_column = tenant={name}')
        for is_repeat in False, True:
            keyed = daemon.write(name, "t", {"id": 1}, headers=KEY, keys="id",
                                 returning="tenant").ok()
            loaded = daemon.write(name, "t", {"id": 2}, once=True).ok()
            assert keyed["returned"] == [{"tenant": name}]
            assert {reply.json.get("replayed", False) for reply in (keyed, loaded)} == {is_repeat}
        mark = {"watermark": "w", "watermark_owner": "me"}
        assert daemon.write(name, "t", "", **mark).ok()["watermark"] == 0
        daemon.write(name, "t", "", watermark_from=0, watermark_to=end, **mark).ok()
    assert rows(db, "a") == rows(db, "b") == [(1, None), (2, None)]


@one_engine
def test_sql_is_refused(db, serve):
    create(db)
    db.execute("insert into t values ('a', 1, 'secret')", "create table log (n int)")
    daemon = serve(more="pre_sql = insert into log values (1)")
    snapshot = daemon.begin("t_b", read_only=True)
    wipe = "delete from t"
    replies = [
        daemon.sql("t_b", wipe),
        daemon.sql("t_b", {"id": 1}, sql=f"{wipe} where id = $id"),
        daemon.write("t_b", None, {"s": wipe}, statement_type="sql", sql_field="s"),
        daemon.write("t_b", "t", {"id": 1}, pre_sql=wipe),
        daemon.write("t_b", "t", {"id": 1}, post_sql=wipe),
        daemon.post("/v1/query", "select * from t", database="t_b"),
        daemon.post("/v1/query", "select * from t", transaction=snapshot),
        daemon.post("/v1/ledger/entries", "", database="t_b"),
    ]
    assert [reply.code for reply in replies] == ["forbidden"] * len(replies)
    daemon.post(f"/v1/transactions/{snapshot}/rollback").ok()
    daemon.write("t_c", "t", {"id": 1}).ok()
    assert rows(db, "a") == [(1, "secret")] and db.count("log") == 1


@one_engine
def test_a_trusted_client_may_run_sql_but_not_copy(db, new_db, serve):
    create(db)
    db.execute("insert into t values ('a', 1, 'secret')")
    other = new_db("sqlite")
    create(other)
    daemon = serve(more="[client ops]\ntoken_file = token\ndatabases = *\n"
                        "allow = write, sql, query, ddl\ntrusted_sql = true",
                   files={"token": "a-long-enough-token\n"})
    token = ("--token-file", daemon.directory / "token")
    assert daemon.run("query", "t_b", "select count(*) as n from t", *token).json == {"n": 1}
    for ends in (other.url, "t_b"), ("t_b", other.url):
        result = daemon.run("copy", *ends, "--existing", "replace", *token)
        assert result.status == 1 and "tenant_column" in result.stderr
    assert (db.count("t"), other.count("t")) == (1, 0)


@pytest.mark.parametrize("setting", ["tenant", "tenant=", "=a", "tenant = a", "${EMPTY}"])
def test_a_setting_without_both_parts_is_refused(penstock, tmp_path, setting):
    (tmp_path / "p.ini").write_text(f"[pool a]\nurl = sqlite:a.db\ntenant_column = {setting}\n")
    result = penstock("check", "-c", "p.ini", "--offline", env={"EMPTY": ""})
    assert result.status == 1 and "tenant_column needs" in result.stdout + result.stderr


@pytest.mark.engines("postgres")
def test_a_key_is_not_saved_for_one_value_and_its_rows_for_another(db, start_daemon):
    db.execute("create table log (place text, n int)")
    config = f'[pool t]\nurl = "{db.url}"\ntenant_column = place='
    daemon = start_daemon(config + "old")

    def send():
        return daemon.write("t", "log", {"n": 1}, headers={"Idempotency-Key": "k"})

    daemon.post("/v1/pools/t/pause").ok()
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(send)
        wait_until(lambda: daemon.pool("t")["waiting"], "the request to wait")
        daemon.configure(config + "new")
        daemon.post("/v1/reload").ok()
        daemon.post("/v1/pools/t/resume").ok()
        first = waiting.result()
    send().ok()
    assert db.rows("select * from log") == [("new", 1)] and first["outcome"] == "retry"
