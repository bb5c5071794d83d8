"""sql, query and tables, with a list or pattern for DB."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openpyxl
import pytest

from harness import wait_until

NAMES = ["t_a", "t_b", "t_c"]
one_engine = pytest.mark.engines("sqlite")
postgres = pytest.mark.engines("postgres")


@pytest.fixture
def tenants(new_db, engine):
    made = {name: new_db(engine) for name in NAMES}
    for n, tenant in enumerate(made.values()):
        tenant.execute(f"create table t (n int); insert into t values ({n})")
    return made


@pytest.fixture
def serve(tenants, start_daemon):
    pools = "".join(f'[pool {name}]\nurl = "{db.url}"\n' for name, db in tenants.items())
    return lambda more="", **options: start_daemon(pools + more, **options)


@pytest.fixture
def fleet(serve):
    return serve()


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_migration_runs_again_only_where_it_failed(tenants, fleet):
    tenants["t_b"].execute("alter table t rename to away")
    command = ("sql", "t_*", "-", "--idempotency-key", "v2")
    migration = "update t set n = n + 10; insert into t values (7)"

    first = fleet.run(*command, stdin=migration)
    assert first.status == 4 and "failed on 1 of 3 databases: t_b\n" in first.stderr
    assert "t_a: done, 2 rows" in first.stderr and "t_b: statement 1: " in first.stderr

    tenants["t_b"].execute("alter table away rename to t")
    second = fleet.run(*command, "--json", stdin=migration)
    assert second.status == 0
    assert {reply["database"]: reply.get("replayed", False) for reply in lines(second)} == {
        "t_a": True, "t_b": False, "t_c": True}
    assert [db.rows("select n from t order by n") for db in tenants.values()] == [
        [(7,), (10,)], [(7,), (11,)], [(7,), (12,)]]


@one_engine
def test_each_database_is_taken_once(tenants, serve):
    daemon = serve(f'[pool acme]\nurl = "{tenants["t_c"].url}"\n[lookup]\nold = t_a\nx_1 = acme')
    assert daemon.run("sql", "t_b, OLD,t_a,*_b,x_*", "update t set n = n + 10").status == 0
    assert [db.value("select n from t") for db in tenants.values()] == [10, 11, 12]


@one_engine
@pytest.mark.parametrize("operand", ["t_a,t_x", "t_a,x_*", "t_a,", "t_a,*_*"])
def test_a_slip_in_a_list_runs_nothing(tenants, fleet, operand):
    assert fleet.run("sql", operand, "delete from t").status == 1
    assert tenants["t_a"].count("t") == 1


@one_engine
def test_templates_arguments_and_returned_rows(tenants, fleet):
    result = fleet.run("sql", "t_a,t_c", "insert into t values ($n) returning n", "-",
                       stdin='{"n":5}')
    assert sorted(lines(result), key=str) == [{"database": "t_a", "n": 5},
                                              {"database": "t_c", "n": 5}]
    assert fleet.run("sql", "t_*", "delete from t where n < ?", "--arg", "5").status == 0
    assert [db.count("t") for db in tenants.values()] == [1, 0, 1]


def test_rows_are_merged_in_order_of_name(tenants, fleet):
    tenants["t_b"].execute("insert into t values (null)")
    statement = "select n, 'x' as \"database\" from t order by coalesce(n, 9)"
    if tenants["t_a"].engine == "mariadb":
        statement = statement.replace('"', "`")
    assert [list(row.items()) for row in lines(fleet.run("query", "t_*", statement))] == [
        [("database", name), ("n", n), ("database_2", "x")]
        for name, n in [("t_a", 0), ("t_b", 1), ("t_b", None), ("t_c", 2)]]
    assert fleet.run("query", "t_c,t_b", "select n from t order by coalesce(n, 9)",
                     "--format", "csv").stdout == "database,n\nt_b,1\nt_b,\nt_c,2\n"
    assert fleet.run("query", "t_*", "select n from t where n = 9",
                     "--format", "csv").stdout == "database,n\n"
    assert fleet.run("query", "t_*", "select count(*) as n from t", "--format", "table"
                     ).stdout.split()[-6:] == ["t_a", "1", "t_b", "2", "t_c", "1"]


@postgres
def test_merged_values_are_spelt_as_one_databases_are(fleet, tmp_path):
    statement = r"""select 12345678901234567890.120 as a, 1e300::float8 as b, 'NaN'::float8 as c,
        true as d, '' as e, E'=A1(),"\n' as f, '\xff00'::bytea as g, '{"k": [1]}'::jsonb as h,
        array[1, 2] as i, '2026-03-01 08:00:00.5Z'::timestamptz as j, '2026-03-01'::date as k,
        null::int as l, -5 as m, '2026-03-01' as n"""

    def both(*flags):
        return (fleet.run("query", name, statement, *flags).stdout for name in ("t_a", "t_a,t_a"))

    one, merged = both()
    assert merged == '{"database":"t_a",' + one[1:]
    one, merged = both("--format", "csv", "--null", "NULL")
    assert merged == "database," + one.replace("\n", "\nt_a,", 1)

    sheets = []
    for name in "t_a", "t_*":
        assert fleet.run("query", name, statement, "-o", tmp_path / "r.xlsx").status == 0
        sheets.append(list(openpyxl.load_workbook(tmp_path / "r.xlsx").active.values))
    head, row = sheets[0]
    assert sheets[1] == [("database", *head), *((name, *row) for name in NAMES)]


@one_engine
def test_a_query_that_fails_somewhere_says_so(tenants, fleet, tmp_path):
    tenants["t_b"].execute("alter table t add column m int")
    assert len(lines(fleet.run("query", "t_*", "select * from t"))) == 3
    result = fleet.run("query", "t_*", "select * from t", "--format", "csv")
    assert (result.status, result.stdout) == (4, "database,n\nt_a,0\nt_c,2\n")
    assert "t_b: its columns are not those" in result.stderr

    assert fleet.run("query", "t_*", "select m from t", "-o", tmp_path / "r.csv").status == 4
    assert not (tmp_path / "r.csv").exists()
    assert fleet.run("query", "t_*", "select nothing from t").status == 1


@one_engine
def test_tables(tenants, fleet):
    tenants["t_c"].execute("create table u (n int)")
    assert fleet.run("tables", "t_*").stdout == "t_a\tt\nt_b\tt\nt_c\tt\nt_c\tu\n"
    result = fleet.run("tables", "t_b,t_c", "u", "--json")
    assert [(reply["database"], reply["outcome"]) for reply in lines(result)] == [
        ("t_b", "failure"), ("t_c", "success")]
    assert fleet.run("tables", "t_a,t_b", "t").stdout.count("table ") == 2


@postgres
def test_one_that_hangs_holds_only_its_own_job(tenants, fleet):
    def waiting(db):
        return db.value("select count(*) from pg_locks where not granted")

    with ThreadPoolExecutor() as threads, closing(tenants["t_a"].connect()) as blocker:
        for jobs, others in (1, 1), (2, 0):
            blocker.cursor().execute("begin; lock table t")
            running = threads.submit(fleet.run, "sql", "t_*", "delete from t", "--jobs", jobs)
            wait_until(lambda n=others: waiting(tenants["t_a"]) and tenants["t_c"].count("t") == n,
                       "the others to be done, or left waiting")
            blocker.cursor().execute("commit")
            assert running.result().status == 0
            tenants["t_c"].execute("insert into t values (1)")


@one_engine
def test_paused_databases_are_to_be_tried_again(fleet):
    for name in "t_a", "t_b":
        fleet.post(f"/v1/pools/{name}/pause").ok()
    flags = ("delete from t", "--max-wait", "1ms", "--retry-for", "0")
    assert fleet.run("sql", "t_a,t_b", *flags).status == 75
    assert fleet.run("sql", "t_*", *flags).status == 4


@one_engine
@pytest.mark.parametrize("pattern", ["t_*", "*", "t_x*", "*_x"])
def test_names_that_cannot_be_known_are_not_guessed(tenants, serve, pattern):
    daemon = serve(f'[pool {pattern}]\nurl = "{tenants["t_a"].url}"')
    result = daemon.run("sql", "t_*", "delete from t")
    assert result.status == 1 and "give that pattern a directory" in result.stderr
    assert tenants["t_a"].count("t") == 1


@one_engine
def test_a_directory_is_read_anew(tenants, new_db, start_daemon):
    control = new_db("sqlite")
    control.execute("create table tenants (name text, db text)")
    daemon = start_daemon(f"""
        [pool control]
        url = "{control.url}"
        [pool *]
        url = "{control.url}"
        [pool t_*]
        url = "{control.server.url("${row.db}")}"
        directory = control
        directory_query = select name, db from tenants
        directory_refresh = 1 hour
        """)
    for count, (name, db) in enumerate(tenants.items(), 1):
        control.execute(f"insert into tenants values ('{name}', '{db.name}')")
        result = daemon.run("query", "t_*", "select n from t")
        assert [row["database"] for row in lines(result)] == NAMES[:count]

    control.execute("drop table tenants")
    result = daemon.run("query", "t_*", "select n from t")
    assert (result.status, result.stdout) == (75, "") and "cannot be read" in result.stderr
    assert daemon.run("query", "t_a,t_b", "select n from t").status == 0


@one_engine
def test_a_client_reaches_and_learns_only_its_own(serve):
    daemon = serve("[client app]\ntoken_file = token\ndatabases = t_a, t_b\nallow = query",
                   files={"token": "a-long-enough-token\n"})
    flags = ("select n from t", "--token-file", daemon.directory / "token")
    result = daemon.run("query", "t_*", *flags)
    assert [row["database"] for row in lines(result)] == ["t_a", "t_b"]
    assert 'that client "app" may use' in result.stderr and "t_c" not in result.stderr
    for other in "t_c", "t_x":
        result = daemon.run("query", f"t_a,{other}", *flags)
        assert (result.status, result.stdout) == (1, "") and "may not use" in result.stderr


@one_engine
def test_a_statement_can_be_queued_for_each(tenants, serve):
    result = serve("[server]\nqueue_dir = queue").run("sql", "t_*", "delete from t",
                                                      "--delivery", "queued")
    assert result.status == 0 and result.stderr.count(": queued as ") == 3
    wait_until(lambda: not any(db.count("t") for db in tenants.values()), "the deliveries")
