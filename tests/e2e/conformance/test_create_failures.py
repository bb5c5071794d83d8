"""A request that fails leaves no table or column behind, and says why it failed."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import start_penstock, wait_until
from harness.engines import IS_MYSQL

from .checks import counts, failure, ids, table
from .flavours import each_flavour, on

pytestmark = each_flavour

LATIN_1 = "name,zip\nAda,12345\nJosé,00501\n".encode("latin-1")


@pytest.fixture
def tables(db, daemon):
    return lambda: daemon.get("/v1/tables", database=db).ok()["tables"]


@pytest.fixture
def columns(db, daemon):
    return lambda: [column["name"] for column in daemon.get("/v1/tables/t", database=db)["columns"]]


def test_the_second_run_is_as_if_the_first(db, write, tables):
    reply = write("t", LATIN_1, format="csv", create_table=True)
    assert failure(reply) == "bad_input" and "encoding" in reply["error"]["hint"]
    assert tables() == [] and "ddl" not in reply.json
    write("t", LATIN_1, format="csv", create_table=True, encoding="windows-1252").ok()
    assert table(db) == [("Ada", "12345"), ("José", "00501")]


def test_an_ambiguous_number_is_refused_and_each_hint_works(db, write, tables):
    body = 'id,w\n1,"1,234"\n2,"2,500"\n'
    reply = write("t", body, format="csv", create_table=True)
    assert failure(reply) == "bad_value" and tables() == [] and "ddl" not in reply.json
    assert "decimal" in reply["error"]["hint"] and "column_types=w:text" in reply["error"]["hint"]

    for name, options in (("t", {"decimal": "comma"}), ("u", {"decimal": "point"}),
                          ("v", {"column_types": "w:text"})):
        write(name, body, format="csv", create_table=True, **options).ok()
    assert [float(w) for w, in table(db, "t", "w")] == [1.234, 2.5]
    assert table(db, "u", "w") == [(1234,), (2500,)]
    assert table(db, "v", "w") == [("1,234",), ("2,500",)]


def test_ambiguous_rejects_come_back_in_either_reading(db, write):
    body = 'id,w\n1,"1,234"\n'
    assert counts(write("t", body, format="csv", create_table=True, max_errors=1)) == (0, 0, 1)
    write("t", body, format="csv", decimal="comma").ok()
    assert float(db.value("select w from t")) == 1.234


def test_a_failure_in_the_database_takes_back_every_table(db, write, tables):
    records = [{"to": "a", "id": 1}, {"to": "b", "id": 1}, {"to": "b", "id": 1}]
    options = {"table_field": "to", "create_table": True, "keys": "id"}
    assert failure(write(None, records, **options)) == "constraint"
    assert tables() == []

    write(None, [{"to": "b", "id": "007"}], **options).ok()
    assert ids(db, "b") == ["007"]


def test_added_columns_are_taken_back(db, write, columns):
    db.execute("create table t (id int primary key)", "insert into t values (1)")
    reply = write("t", [{"id": 2, "a": 1, "b": 2}, {"id": 1, "a": 3}], add_columns=True)
    assert failure(reply) == "constraint" and "ddl" not in reply.json
    assert columns() == ["id"]

    write("t", {"id": 2, "a": "007"}, add_columns=True).ok()
    assert table(db) == [(1, None), (2, "007")]


@pytest.mark.parametrize("options", [{"commit": 1}, {"on_error": "commit"}])
def test_a_table_with_committed_rows_stays(db, write, options):
    reply = write("t", [{"id": 1}, {"id": 1}], create_table=True, keys="id", **options)
    assert failure(reply) == "constraint" and reply["committed"] == 1
    assert len(reply["ddl"]) == 1 and ids(db) == [1]


def test_a_second_attempt_makes_the_table_again(db, write):
    records = [{"id": n % 200} for n in range(201)]
    reply = write("t", records, create_table=True, keys="id", max_errors=1)
    assert counts(reply) == (200, 0, 1) and len(reply["ddl"]) == 1


@on("sqlite")
@pytest.mark.parametrize("body, options, cause", [
    (b"id,name\r\n1,Caf\xe9\r\n", {"format": "csv"}, "UTF-8"),
    (b"id,name\r\n1,Caf\xe9\r\n", {"format": "csv", "max_errors": -1}, "UTF-8"),
    ("<person><name>Ada</name></person>", {"format": "xml"}, "no children"),
    ("[1, 2]", {}, "must be a JSON object"),
    ('{"a": 1}', {"data_path": "/rows"}, "nothing at data_path"),
    ("not a log line\n", {"format": "regex", "pattern": "^(?<n>[0-9]+)"}, "match"),
    ('[{"a', {"on_error": "commit"}, "invalid JSON"),
    ("{}", {}, "no record has a field"),
])
def test_the_cause_is_the_readers(write, tables, body, options, cause):
    reply = write("t", body, create_table=True, **options)
    assert failure(reply) and cause in reply["error"]["message"]
    assert tables() == []


def test_a_reject_can_be_sent_again_without_loss(db, write):
    reply = write("t", LATIN_1, format="csv", create_table=True, max_errors=1)
    assert counts(reply) == (1, 0, 1) and "record 2" in reply["warnings"][0]
    write("t", "name,zip\nJosé,00501\n", format="csv").ok()
    assert table(db) == [("Ada", "12345"), ("José", "00501")]

    write("u", b"name,n\nAda,1\nJos\xe9,2\n", format="csv", create_table=True, max_errors=1).ok()
    assert table(db, "u") == [("Ada", 1)]


class Gate:
    """Holds a write, by its pre_sql, after its DDL and before its first row."""

    sql = "update gate set n = 2"

    def __init__(self, db, cleanup):
        self.db = db
        db.execute("create table gate (n int primary key)", "insert into gate values (1)")
        self.holder = cleanup.enter_context(closing(db.connect())).cursor()
        self.holder.execute("begin")
        self.holder.execute("select n from gate for update")

    def wait_for_arrival(self):
        waiting = ("pg_locks where not granted" if "postgres" in self.db.engine
                   else "information_schema.processlist where info like 'update gate%'")
        wait_until(lambda: self.db.value(f"select count(*) from {waiting}"),
                   "the write to reach the gate")

    def open(self):
        self.holder.execute("rollback")


@on("mariadb")
@pytest.mark.parametrize("exists", [False, True])
def test_what_another_has_written_to_is_not_dropped(db, write, cleanup, columns, exists):
    if exists:
        db.execute("create table t (id int primary key)")
    gate = Gate(db, cleanup)
    with ThreadPoolExecutor() as threads:
        doomed = threads.submit(write, "t", [{"id": 1, "a": 1, "b": 1}] * 2, create_table=True,
                                add_columns=True, keys="id", pre_sql=gate.sql)
        gate.wait_for_arrival()
        write("t", {"id": 2, "a": 2}).ok()
        gate.open()
        reply = doomed.result()
    assert failure(reply) == "constraint" and len(reply["ddl"]) == 1
    assert "could not be taken back" in reply["warnings"][0]
    assert table(db, columns="id, a") == [(2, 2)]
    assert columns() == (["id", "a"] if exists else ["id", "a", "b"])


@on("postgres")
def test_a_killed_daemon_leaves_nothing(db, start_daemon, cleanup, tables):
    doomed = start_daemon(pools={"acme": db.url})
    gate = Gate(db, cleanup)
    with ThreadPoolExecutor() as threads:
        sent = threads.submit(doomed.write, "acme", "t", {"id": 1}, create_table=True,
                              pre_sql=gate.sql)
        gate.wait_for_arrival()
        doomed.kill()
        assert sent.exception()
    gate.open()
    doomed.start()
    assert tables() == ["gate"]
    doomed.write("acme", "t", {"id": "007"}, create_table=True).ok()
    assert ids(db) == ["007"]


@on("postgres", "mariadb")
def test_a_client_that_hangs_up_leaves_nothing(db, daemon, cleanup, tables):
    gate = Gate(db, cleanup)
    with closing(daemon.connect()) as client:
        client.request("POST", f"/v1/records?database.name={db.name}&table=t&create_table=true"
                               f"&pre_sql={gate.sql.replace(' ', '+')}", '{"id": 1}')
        gate.wait_for_arrival()
    daemon.get("/v1/tables", database=db).ok()
    gate.open()
    wait_until(lambda: daemon.pool(db)["active"] == 0, "the write to end")
    assert tables() == ["gate"]


@on("postgres", "mariadb")
def test_an_interrupted_command_leaves_nothing(db, cleanup, tables, tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n")
    gate = Gate(db, cleanup)
    with start_penstock("put", db.url, "t", tmp_path / "a.csv", "--create-table", "--pre-sql",
                        gate.sql) as put:
        gate.wait_for_arrival()
        put.terminate()
        assert put.wait(20) == -signal.SIGTERM
    gate.open()
    assert tables() == ["gate"]


def test_failing_creators_do_not_fail_the_others(db, write):
    def client(n):
        reply = write("t", [{"id": n}] * (1 + n % 2), create_table=True, keys="id")
        return reply["outcome"] if reply["outcome"] == "success" else reply.code

    with ThreadPoolExecutor(6) as threads:
        outcomes = list(threads.map(client, (1, 3, 5, 0, 2, 4)))
    assert outcomes == ["constraint"] * 3 + ["success"] * 3
    assert ids(db) == [0, 2, 4]


CREATE, DROP = "create table t (id int primary key)", "drop table t"

# What others have run at the start, and what they run just before the request sends each text.
RACES = {
    "comes and goes": (None, [("create table", CREATE), ("information_schema", DROP)]),
    "goes and comes": (CREATE, [("start transaction", DROP), ("rollback", CREATE)]),
    "goes before its columns are read": (CREATE, [("information_schema.columns", DROP)]),
    "goes before its keys are read": (CREATE, [("information_schema.columns", "do 0"),
                                               ("statistics", DROP)]),
}


@on("mariadb")
@pytest.mark.parametrize("race", RACES)
def test_a_table_that_others_create_and_take_back(db, start_daemon, start_proxy, race):
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    start, steps = RACES[race][0], list(RACES[race][1])

    def take_step(_):
        db.execute(steps.pop(0)[1])
        set_trap()

    def set_trap():
        if steps:
            proxy.trap(steps[0][0].encode(), "before", take_step)

    if start:
        db.execute(start)
    set_trap()
    daemon.write("acme", "t", {"id": 1}, create_table=True, keys="id").ok()
    assert (steps, ids(db)) == ([], [1])


@on("mariadb")
@pytest.mark.skipif(IS_MYSQL, reason="MySQL describes the table as it was before the drop")
def test_a_table_that_goes_while_it_is_described_is_unknown(db, start_daemon, start_proxy):
    db.execute(CREATE)
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    proxy.trap(b"information_schema.columns", "before", lambda _: db.execute(DROP))
    assert daemon.get("/v1/tables/t", database="acme").code == "unknown_table"


@on("mariadb")
def test_a_table_that_a_trigger_lacks_is_no_race(db, write):
    db.execute(CREATE, "create trigger audit after insert on t for each row delete from absent")
    reply = write("t", {"id": 1}, create_table=True)
    assert failure(reply) == "sql_error" and "absent" in reply["error"]["message"]


@pytest.mark.engines("odbc_mariadb")
def test_ddl_that_cannot_be_taken_back_waits_for_a_dry_run(db, start_daemon):
    daemon = start_daemon(f'[pool acme]\nurl = "{db.url}"\ndialect = generic')
    body = 'id,w\n1,"1,234"\n'
    reply = daemon.write("acme", "t", body, format="csv", create_table=True)
    assert reply["error"]["hint"].count("column_types") == 1 and db.rows("show tables") == []
    daemon.write("acme", "t", body, format="csv", create_table=True, decimal="point").ok()
    assert db.rows("select * from t") == [(1, 1234)]
