"""tenant_schema, tenant_role and tenant_setting, with every tenant on one connection."""

import json
import re

import pytest

from harness import wait_until

pytestmark = pytest.mark.engines("postgres", "pgbouncer_postgres", "mariadb")
on_postgres = pytest.mark.engines("postgres", "pgbouncer_postgres")

TABLE = "(id int primary key, v varchar(60))"


class Schemas:
    """The tenant t_NAME has the schema DATABASE_NAME, which on MariaDB is a database."""

    def __init__(self, db, new_db):
        self.db, self.new_db = db, new_db
        self.setting = f"tenant_schema = {db.name}_${{match}}"

    def of(self, tenant):
        return f"{self.db.name}_{tenant}"

    def create(self, *tenants, columns=TABLE):
        for tenant in tenants:
            if self.db.engine == "mariadb":
                self.new_db("mariadb", self.of(tenant))
            else:
                self.db.execute(f"create schema {self.of(tenant)}")
            self.db.execute(f"create table {self.of(tenant)}.t {columns}")

    def drop(self, tenant):
        cascade = "" if self.db.engine == "mariadb" else "cascade"
        self.db.execute(f"drop schema {self.of(tenant)} {cascade}")

    def rows(self, tenant, table="t"):
        return self.db.rows(f"select * from {self.of(tenant)}.{table} order by 1")


@pytest.fixture
def schemas(db, new_db):
    """Tenants a and b. The table of the same name in the URL's own schema must stay empty."""
    made = Schemas(db, new_db)
    db.execute(f"create table t {TABLE}")
    made.create("a", "b")
    yield made
    assert db.count("t") == 0


@pytest.fixture
def roles(db, cleanup):
    """The roles DATABASE_a and DATABASE_b, which belong to the whole server."""
    names = [f"{db.name}_{tenant}" for tenant in "ab"]
    for name in names:
        db.execute(f"create role {name}", f"grant {name} to {db.server.user}")
        cleanup.callback(db.execute, f"drop role if exists {name}")
        if db.engine != "mariadb":
            cleanup.callback(db.execute, f"""do $$ begin
                if to_regrole('{name}') is not null then drop owned by {name}; end if; end $$""")
    return names


@pytest.fixture
def serve(db, start_daemon):
    return lambda settings, url=db.url: start_daemon(
        f'[pool t_*]\nurl = "{url}"\nmax_shared = 1\nallow_any_name = true\n{settings}')


def query(daemon, tenant, sql, **options):
    reply = daemon.post("/v1/query", sql, database=tenant, **options).ok()
    return [tuple(json.loads(line).values()) for line in reply.text.splitlines()]


def test_every_operation_stays_in_the_tenants_schema(db, schemas, serve, start_proxy):
    proxy = start_proxy(db)
    daemon = serve(schemas.setting, proxy.url(db))

    def for_both(step):
        for name in "ab":
            step(f"t_{name}", name).ok()

    for_both(lambda t, v: daemon.write(t, "t", {"id": 1, "v": "old"}))
    for_both(lambda t, v: daemon.write(t, "t", {"id": 1, "v": v}, statement_type="upsert"))
    for_both(lambda t, v: daemon.sql(t, f"insert into t values (2, '{v}')"))
    for_both(lambda t, v: daemon.sql(t, f"insert into t values (3, '{v}')", autocommit=True))
    for_both(lambda t, v: daemon.sql(t, f"insert into t values (4, '{v}'); commit;"
                                        f"insert into t values (5, '{v}'); commit; begin;"
                                        f"insert into t values (6, '{v}')"))
    for_both(lambda t, v: daemon.write(t, None, {"id": 7, "v": v},
                                       sql="insert into t values ($id, $v)"))
    for_both(lambda t, v: daemon.write(t, "t", {"id": 9, "v": v},
                                       pre_sql=f"insert into t values (8, '{v}')"))
    for_both(lambda t, v: daemon.write(t, "t", [{"id": i, "v": v} for i in range(10, 3000)]))
    for_both(lambda t, v: daemon.write(t, f"made_{v}", {"n": 1}, create_table=True))
    for_both(lambda t, v: daemon.sql(t, f"create table ddl_{v} (n int);"
                                        f"insert into ddl_{v} values (1)"))
    for name in "ab":
        tenant = f"t_{name}"
        transaction = daemon.begin(tenant)
        daemon.write(tenant, "t", {"id": 3000, "v": name}, transaction=transaction).ok()
        assert daemon.sql(tenant, "insert into missing values (1)",
                          transaction=transaction).code == "sql_error"
        daemon.sql(tenant, f"insert into t values (3001, '{name}')", transaction=transaction).ok()
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()

        assert schemas.rows(name) == [(i, name) for i in range(1, 3002)]
        assert query(daemon, tenant, "select distinct v from t") == [(name,)]
        assert daemon.get("/v1/tables", database=tenant).ok()["tables"] == [
            f"ddl_{name}", f"made_{name}", "t"]
        assert schemas.rows(name, f"made_{name}") == schemas.rows(name, f"ddl_{name}") == [(1,)]
    assert proxy.accepted == 1


def test_a_missing_schema_or_table_never_falls_through(db, schemas, serve, start_proxy):
    db.execute("create table only_here (id int)")
    proxy = start_proxy(db)
    daemon = serve(schemas.setting, proxy.url(db))
    daemon.write("t_a", "t", {"id": 1}).ok()

    def codes(tenant):
        return {daemon.write(tenant, "t", {"id": 2}).code,
                daemon.write(tenant, "fresh", {"id": 2}, create_table=True).code,
                daemon.write(tenant, "t", {"id": 2}, headers={"Idempotency-Key": "k"}).code,
                daemon.get("/v1/tables", database=tenant).code}

    assert codes("t_typo") == {"unknown_database"}
    assert daemon.sql("t_typo", "insert into t values (2, '')").code == "unknown_database"
    assert daemon.write("t_a", "only_here", {"id": 1}).code == "unknown_table"
    assert daemon.sql("t_a", "insert into only_here values (1)").code == "sql_error"
    assert daemon.write("t_a", "t", {"id": 2}, schema=schemas.of("b")).code == "forbidden"
    assert proxy.accepted == 1

    # The tenant's descriptions and statements are at hand, and another tenant came last.
    for step in (lambda: daemon.write("t_b", "t", {"id": 3}),
                 lambda: daemon.sql("t_b", "insert into t values (4, '')", autocommit=True)):
        schemas.db.execute(f"drop table if exists {schemas.of('b')}.t",
                           f"create table {schemas.of('b')}.t {TABLE}")
        step().ok()
        query(daemon, "t_a", "select 1")
        schemas.drop("b")
        assert step()["outcome"] == "failure"
        assert codes("t_b") == {"unknown_database"}
        db.execute(f"create schema {schemas.of('b')}")
    assert schemas.rows("a") == [(1, None)] and db.count("only_here") == 0


def test_tables_of_one_name_keep_their_own_types(schemas, serve):
    schemas.create("dated", columns="(id int primary key, v date)")
    daemon = serve(schemas.setting)
    for i in range(3):
        for tenant, value in ("t_dated", "2026-01-02"), ("t_a", "words"):
            daemon.write(tenant, "t", {"id": i, "v": value}).ok()
            daemon.write(tenant, None, [{"id": 10 + i, "v": value}, {"id": 20 + i, "v": value}],
                         sql="insert into t values ($id, $v)").ok()
    assert [str(v) for _, v in schemas.rows("dated")] == ["2026-01-02"] * 9
    assert [v for _, v in schemas.rows("a")] == ["words"] * 9


@pytest.mark.parametrize("by", ["schema", "setting"])
def test_keys_and_watermarks_are_each_tenants_own(db, schemas, serve, by):
    db.execute("create table common (v varchar(9))")
    db.execute(*(f"create table {schemas.of(name)}.common (v varchar(9))" for name in "ab"))
    daemon = serve(schemas.setting if by == "schema" else "tenant_setting = app.tenant=${match}")
    for replayed in False, True:
        for tenant in "t_a", "t_b":
            reply = daemon.write(tenant, "common", {"v": "key"}, headers={"Idempotency-Key": "k"})
            assert reply.ok().json.get("replayed", False) == replayed
            mark = {"watermark": "w", "watermark_owner": "me"}
            assert daemon.write(tenant, "common", "", **mark).ok()["watermark"] == int(replayed)
            if not replayed:
                daemon.write(tenant, "common", {"v": "mark"}, watermark_from=0, watermark_to=1,
                             **mark).ok()
    if by == "schema":
        assert schemas.rows("a", "common") == schemas.rows("b", "common") == [("key",), ("mark",)]
    else:
        assert db.rows("select * from common order by 1") == [("key",)] * 2 + [("mark",)] * 2


# On MariaDB, where nothing else is held. The test after next shows that it is not waited for.
SCOPE_ALONE = re.compile(rb"SET ROLE [^;]*;USE [^;]*;SET @[^;]*")


def count_requests(engine, stream):
    """Of the messages in `stream`, those that the server answers and the client waits for."""
    at = count = 0
    while at < len(stream):
        if engine == "mariadb":
            end = at + 4 + int.from_bytes(stream[at:at + 3], "little")
            closes_statement = stream[at + 4] == 0x19
            count += not closes_statement and not SCOPE_ALONE.fullmatch(stream[at + 5:end])
            at = end
        else:
            count += stream[at] in b"QS"
            at += 1 + int.from_bytes(stream[at + 1:at + 5], "big")
    return count


def test_a_scope_costs_no_round_trip(db, schemas, roles, start_daemon, start_proxy):
    db.execute("create table plain " + TABLE,
               *(f"create table {schemas.of(name)}.plain {TABLE}" for name in "ab"))
    if db.engine != "mariadb":
        db.execute(*(f"alter role {role} superuser" for role in roles))
    proxy = start_proxy(db)
    # The timeout keeps inserts from joining their commits, which depends on the pace.
    daemon = start_daemon(f"""
        [defaults]
        url = "{proxy.url(db)}"
        statement_timeout = 50s
        [pool plain]
        [pool t_*]
        max_shared = 1
        {schemas.setting}
        tenant_role = {db.name}_${{match}}
        tenant_setting = app.tenant=${{match}}
        allow_any_name = true
        """)
    ids = iter(range(1000))
    steps = {
        "write": lambda t: daemon.write(t, "plain", {"id": next(ids)}),
        "key": lambda t: daemon.write(t, "plain", {"id": (n := next(ids))},
                                      headers={"Idempotency-Key": str(n)}),
        "tables": lambda t: daemon.get("/v1/tables", database=t),
        "query": lambda t: daemon.post("/v1/query", "select 1 from plain", database=t),
        "sql": lambda t: daemon.sql(t, "delete from plain"),
        "autocommit": lambda t: daemon.sql(t, "delete from plain", autocommit=True),
    }

    def cost(step, *tenants):
        """The least of several rounds, since checks that are due now and then add to some."""
        counts = []
        for _ in range(4):
            proxy.recording = bytearray()
            for tenant in tenants:
                step(tenant).ok()
                # A session may be reset after the reply.
                wait_until(lambda: daemon.pool(tenant)["active"] == 0, "the connection's return")
            counts.append(count_requests(db.engine, proxy.recording) if _ else 1000)
        return min(counts)

    for tenant in "plain", "t_a":
        steps["write"](tenant).ok()
    scoped = {name: cost(step, "t_a", "t_b") for name, step in steps.items()}
    assert scoped == {name: cost(step, "plain", "plain") for name, step in steps.items()}
    assert min(scoped.values()) > 0


@pytest.mark.engines("mariadb")
def test_the_answer_to_a_scope_is_not_waited_for(db, schemas, serve, start_proxy):
    proxy = start_proxy(db)
    daemon = serve(schemas.setting, proxy.url(db))
    for tenant in "t_a", "t_b":
        daemon.write(tenant, "t", {"id": 1}, headers={"Idempotency-Key": "1"}).ok()
    proxy.recording = bytearray()
    sprung = proxy.trap(b"use `", "after", lambda _: wait_until(
        lambda: b"SHOW CREATE TABLE" in proxy.recording, "the statement behind the scope"))
    daemon.write("t_a", "t", {"id": 2}, headers={"Idempotency-Key": "2"}).ok()
    assert sprung.is_set()


@on_postgres
def test_row_security_by_role_and_setting(db, roles, serve):
    db.execute(f"""
        create table t (id int primary key, v text, tenant text default current_setting('app.id'),
                        author text default current_user);
        grant all on t to {roles[0]}""")
    daemon = serve(f"tenant_role = {roles[0]}\ntenant_setting = app.id=${{match}}'s \\ id")
    daemon.write("t_a", "t", [{"id": i} for i in range(2000)]).ok()
    # COPY is refused from now on, and the description at hand does not say so.
    db.execute("alter table t enable row level security",
               "create policy own on t using (tenant = current_setting('app.id'))")
    daemon.write("t_a", "t", [{"id": i} for i in range(2000, 4000)]).ok()
    daemon.write("t_b", "t", [{"id": i} for i in range(4000, 6000)]).ok()

    theirs = {"id": 1, "v": "taken"}
    assert daemon.write("t_b", "t", theirs, statement_type="upsert").code == "constraint"
    for action in "update", "delete":
        reply = daemon.write("t_b", "t", theirs, statement_type=action, returning="tenant")
        assert reply["written"] == 0 and "a's" not in reply.text
    assert daemon.write("t_b", "t", {"id": -1, "tenant": "a's \\ id"}).code == "constraint"
    assert query(daemon, "t_b", "select count(*) from t") == [(2000,)]
    assert db.rows("select tenant, author, count(*), count(v) from t group by 1, 2 order by 1") == [
        ("a's \\ id", roles[0], 4000, 0), ("b's \\ id", roles[0], 2000, 0)]


@on_postgres
def test_a_deferred_trigger_runs_in_the_tenants_schema(db, schemas, serve):
    db.execute("""create function copy_row() returns trigger language plpgsql
                  as $$ begin insert into t values (new.id); return null; end $$""")
    for name in "ab":
        db.execute(f"""create table {schemas.of(name)}.source (id int);
            create constraint trigger copy after insert on {schemas.of(name)}.source
            initially deferred for each row execute function copy_row()""")
    daemon = serve(schemas.setting)
    for i, name in enumerate("ababab"):
        daemon.write(f"t_{name}", "source", {"id": i}).ok()
    assert [[id for id, _ in schemas.rows(name)] for name in "ab"] == [[0, 2, 4], [1, 3, 5]]


def test_a_change_to_one_tenants_table_is_noticed(db, schemas, serve):
    daemon = serve(schemas.setting)
    for i, name in enumerate("abab"):
        daemon.write(f"t_{name}", "t", {"id": i}).ok()
    former = f"{schemas.of('a')}.former" if db.engine == "mariadb" else "former"
    db.execute(f"alter table {schemas.of('a')}.t rename to {former}",
               f"create table {schemas.of('a')}.t (id int, v date)")
    for name in "ab":
        daemon.write(f"t_{name}", "t", {"id": 9, "v": "2026-01-02"}).ok()
    db.execute(f"alter table {schemas.of('a')}.t drop column v")
    assert daemon.write("t_a", "t", {"id": 10, "v": "2026-01-02"}).code == "unmatched_field"
    assert schemas.rows("a") == [(9,)] and len(schemas.rows("a", "former")) == 2
    assert schemas.rows("b")[-1] == (9, "2026-01-02")


@on_postgres
def test_a_plan_with_a_tenants_constant_is_not_reused(db, serve):
    db.execute("""
        create function tenant() returns text immutable language plpgsql
            as $$ begin return current_setting('app.tenant'); end $$;
        create table t (meant_for text, tenant text default tenant())""")
    daemon = serve("tenant_setting = app.tenant=${match}")
    for name in "aabb" * 5:
        daemon.write(f"t_{name}", "t", {"meant_for": name}).ok()
    assert db.rows("select distinct * from t order by 1") == [("a", "a"), ("b", "b")]


@pytest.mark.engines("mariadb")
def test_a_role_and_a_variable_on_mariadb(db, schemas, roles, serve, cleanup):
    user = f"{db.name}_user"
    db.execute(f"create user {user} identified by 'pw'")
    cleanup.callback(db.execute, f"drop user {user}")
    for name, role in zip("ab", roles):
        db.execute(f"grant all on {schemas.of(name)}.* to {role}", f"grant {role} to {user}",
                   f"""create trigger {schemas.of(name)}.mark before insert on {schemas.of(name)}.t
                       for each row set new.v = @app.tenant""")
    daemon = serve(f"user = {user}\npassword = pw\n{schemas.setting}\n"
                   f"tenant_role = {db.name}_${{match}}\ntenant_setting = app.tenant=${{match}}'s",
                   db.server.url(""))
    for i, name in enumerate("abab"):
        daemon.write(f"t_{name}", "t", {"id": i}).ok()
    assert daemon.sql("t_a", f"delete from {schemas.of('b')}.t").code == "sql_error"
    assert schemas.rows("a") == [(0, "a's"), (2, "a's")]
    assert schemas.rows("b") == [(1, "b's"), (3, "b's")]


def test_a_role_that_is_gone_is_not_blamed_on_records(db, roles, serve):
    db.execute(f"create table t {TABLE}", *(f"grant all on t to {role}" for role in roles))
    daemon = serve(f"tenant_role = {db.name}_${{match}}")
    for i, name in enumerate("ba"):
        daemon.write(f"t_{name}", "t", {"id": i}).ok()
    db.execute(f"revoke all on t from {roles[1]}", f"drop role {roles[1]}")
    for tenant in "t_b", "t_typo":
        for count in 1, 2000:
            reply = daemon.write(tenant, "t", [{"id": 10 + i} for i in range(count)], max_errors=-1)
            assert reply.code == "unknown_database", reply
    daemon.write("t_a", "t", {"id": 2}).ok()
    assert db.count("t") == 3


@pytest.mark.engines("postgres")
def test_statements_that_refuse_a_transaction(db, schemas, serve):
    daemon = serve(schemas.setting)
    daemon.sql("t_a", "create index concurrently by_v on t (v); vacuum t", autocommit=True).ok()
    daemon.sql("t_b", "do $$ begin commit; insert into t values (1, 'b'); end $$",
               autocommit=True).ok()
    assert db.rows("select schemaname from pg_indexes where indexname = 'by_v'") == [
        (schemas.of("a"),)]
    assert schemas.rows("b") == [(1, "b")]


@pytest.mark.engines("pgbouncer_postgres")
def test_a_pooler_refuses_those_that_cannot_take_the_scope(db, schemas, serve):
    reply = serve(schemas.setting).sql("t_a", "create index concurrently by_v on t (v)",
                                       autocommit=True)
    assert reply.code == "sql_error" and "behind a pooler" in reply.text
    assert db.count("pg_indexes where indexname = 'by_v'") == 0


@on_postgres
def test_nothing_is_left_for_the_next_tenant(db, schemas, roles, start_daemon, start_proxy):
    db.execute(f"alter role {roles[0]} superuser", """
        create table seen (id int, path text default current_setting('search_path'),
            author text default current_user, a text default current_setting('app.a', true))""")
    proxy = start_proxy(db)
    daemon = start_daemon(f"""
        [defaults]
        url = "{proxy.url(db)}"
        max_shared = 1
        [pool full]
        tenant_schema = {schemas.of("a")}
        tenant_role = {roles[0]}
        tenant_setting = app.a=1
        [pool bare]
        tenant_setting = app.b=1
        """)
    for step in (lambda: daemon.write("full", "t", {"id": 1}).ok(),
                 lambda: daemon.write("full", "t", {"id": 1}),
                 lambda: daemon.sql("full", "select 1", autocommit=True).ok(),
                 lambda: daemon.sql("full", "select 1 / 0", autocommit=True),
                 lambda: daemon.sql("full", "select 1; commit; select 2").ok(),
                 lambda: daemon.get("/v1/tables/t", database="full").ok()):
        step()
        daemon.write("bare", "seen", {"id": 1}).ok()
    assert db.rows("select distinct path, author, coalesce(a, '') from seen") == [
        ('"$user", public', db.server.user, "")]
    assert proxy.accepted == 1


@on_postgres
def test_sql_does_not_drop_the_scope_by_accident(db, schemas, roles, serve):
    db.execute(f"alter role {roles[0]} superuser")
    daemon = serve(f"{schemas.setting}\ntenant_role = {roles[0]}\ntenant_setting = app.id=1")
    for sql in ("reset all", "discard all", "reset search_path", "reset role", "reset app.id",
                "set local search_path to default", "set local role none",
                "reset session authorization", "commit and chain", "rollback work and chain"):
        reply = daemon.sql("t_a", f"select 1; {sql}; insert into t values (1, '')")
        assert reply.code == "bad_request", sql
    daemon.sql("t_a", "set transaction isolation level serializable;"
                      "set local work_mem to default; set local app.id_2 to default;"
                      "insert into t select 1, current_setting('transaction_isolation')").ok()
    assert schemas.rows("a") == [(1, "serializable")]


@pytest.mark.engines("postgres")
def test_prepared_statements_are_bounded(db, serve):
    count = 300
    db.execute("""
        create function prepared() returns int stable language sql
            as 'select count(*)::int from pg_prepared_statements'""",
               *(f"create schema s{i}; create table s{i}.t (id int, held int default prepared())"
                 for i in range(count)))
    daemon = serve("tenant_schema = s${match}")
    for i in range(count):
        daemon.write(f"t_{i}", "t", [{"id": 1}, {"id": 2}]).ok()
    assert 0 < db.value(f"select max(held) from s{count - 1}.t") <= 130


@pytest.mark.engines("mariadb")
def test_validation_runs_in_the_urls_database(db, schemas, serve):
    db.execute("create table heartbeat as select 1 as n")
    daemon = serve(f"{schemas.setting}\ntest_on_borrow = true\ntest_on_return = true\n"
                   "validation_query = select n from heartbeat\n"
                   "init_sql = set @n = (select n from heartbeat)")
    sessions = {query(daemon, f"t_{name}", "select connection_id(), @n")[0] for name in "abab"}
    assert [n for _, n in sessions] == [1]


@pytest.mark.engines("postgres")
def test_a_key_outlasts_the_renaming_of_its_schema(db, schemas, serve):
    daemon = serve(schemas.setting)
    daemon.write("t_a", "t", {"id": 1}, headers={"Idempotency-Key": "k"}).ok()
    db.execute(f"alter schema {schemas.of('a')} rename to {schemas.of('c')}")
    assert daemon.write("t_c", "t", {"id": 1}, headers={"Idempotency-Key": "k"})["replayed"]


def test_check_tries_the_scope(schemas, serve, penstock):
    config = serve(schemas.setting).config
    assert penstock("check", "-c", config, "t_a").status == 0
    result = penstock("check", "-c", config, "t_typo")
    assert result.status != 0 and schemas.of("typo") in result.stdout + result.stderr


POSTGRES = "url = postgresql://app@127.0.0.1:1/shop"
ONE_TENANTS_CLIENT = "[client c]\nuid = 0\ndatabases = t_a\nallow = "


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("settings, complaint", [
    ("url = sqlite:a.db\ntenant_schema = a", "do not work with the sqlite driver"),
    ("url = odbc:DSN=a\ntenant_role = a", "do not work with the odbc driver"),
    (f"{POSTGRES}\ntenant_schema = ${{NOTHING}}", "tenant_schema is empty"),
    (f"{POSTGRES}\ntenant_schema = {'s' * 64}", "longer than"),
    (f"{POSTGRES}\ntenant_schema = pg_temp", "PostgreSQL's own"),
    (f"{POSTGRES}\ntenant_schema = a\nschema = public", "past tenant_schema"),
    (f"{POSTGRES}\ntenant_role = none", "stands for no role"),
    (f"{POSTGRES}\ntenant_setting = app.tenant=", "needs a name, an = and a value"),
    (f"{POSTGRES}\ntenant_setting = role=admin", "needs a dot"),
    ("url = mariadb://app@127.0.0.1:1/\ntenant_schema = mysql", "the server's own"),
    (f"{POSTGRES}\ntenant_role = ${{match}}\n{ONE_TENANTS_CLIENT}sql", "could reach it"),
    (f"{POSTGRES}\ntenant_schema = ${{match}}\n{ONE_TENANTS_CLIENT}query", "could reach it"),
])
def test_settings_that_are_refused(engine, penstock, tmp_path, settings, complaint):
    (tmp_path / "p.ini").write_text(f"[pool t_*]\n{settings}\n")
    result = penstock("check", "--offline", "-c", "p.ini", env={"NOTHING": ""})
    assert result.status != 0 and complaint in result.stdout + result.stderr


@pytest.mark.engines("postgres")
def test_a_name_cannot_choose_the_logins_own_role(db, serve):
    db.execute(f"create table t {TABLE}")
    daemon = serve("tenant_role = ${match}")
    assert daemon.write("t_none", "t", {"id": 1}).code == "unknown_database"
    assert db.count("t") == 0
