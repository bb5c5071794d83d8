"""database_field: one body, many tenants."""

import gzip
import io
import json
import random
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import avro.datafile
import avro.io
import avro.schema
import openpyxl
import pytest

from bench.tenants import megabytes
from harness import wait_until
from harness.client import ndjson
from harness.parquet import run_writers

sqlite_only = pytest.mark.engines("sqlite")
postgres_only = pytest.mark.engines("postgres")

TABLE = "create table t (id int primary key, a int, day date, price decimal(10, 3))"


class Fleet:
    """The databases PREFIX_a, PREFIX_b and PREFIX_c, which one pattern serves."""

    def __init__(self, new_db, engine, start_daemon):
        self.prefix = f"f{uuid.uuid4().hex[:8]}_"
        self.pattern = self.prefix + "*"
        self.databases = {key: new_db(engine, self.prefix + key) for key in "abc"}
        self.server = self["a"].server
        self.start_daemon = start_daemon
        for database in self.databases.values():
            database.execute(TABLE)

    def __getitem__(self, key):
        return self.databases[key]

    def serve(self, more="", **options):
        """`more` goes on in the pattern's section."""
        self.daemon = self.start_daemon(
            f"[pool {self.pattern}]\nurl = \"{self.server.url('${database.name}')}\"\n{more}",
            **options)
        return self.daemon

    def write(self, body, key=None, **options):
        options = {"database_field": "tenant", "database": self.pattern, "table": "t", **options}
        return self.daemon.post("/v1/records", body,
                                headers={"Idempotency-Key": key} if key else {}, **options)

    def ids(self):
        return {key: [id for id, in database.rows("select id from t order by id")]
                for key, database in self.databases.items()}

    def each(self, reply, member):
        return {name.removeprefix(self.prefix): own.get(member)
                for name, own in reply["databases"].items()}


@pytest.fixture
def fleet(new_db, engine, start_daemon):
    return Fleet(new_db, engine, start_daemon)


def records(tenants):
    return [{"tenant": tenant, "id": id} for id, tenant in enumerate(tenants, 1)]


NOTHING = {"a": [], "b": [], "c": []}


def test_each_tenant_gets_its_own_records_in_order(fleet):
    fleet.serve()
    chance = random.Random(16)
    changes = [{"tenant": chance.choice("abcA"), "id": chance.randrange(300), "a": number,
                "op": chance.choice(["upsert", "upsert", "delete"])} for number in range(9000)]
    expected = {key: {} for key in "abc"}
    for change in changes:
        rows = expected[change["tenant"].lower()]
        rows[change["id"]] = change["a"]
        if change["op"] == "delete":
            del rows[change["id"]]

    reply = fleet.write(changes, type_field="op").ok()
    assert {key: dict(fleet[key].rows("select id, a from t")) for key in "abc"} == expected
    assert reply["records"] == reply["committed"] == sum(fleet.each(reply, "records").values())
    assert reply["records"] == 9000
    assert fleet.each(reply, "database") == {key: fleet.prefix + key for key in "abc"}


@pytest.mark.parametrize("bad, code", [
    ({"tenant": "nope"}, "unknown_database"), ({"tenant": "../a"}, "unknown_database"),
    ({"tenant": "a\0b"}, "unknown_database"), ({"tenant": None}, "bad_value"), ({}, "bad_input")])
def test_a_bad_name_is_found_before_anything_is_written(fleet, bad, code):
    fleet.serve()
    body = [*records("ab"), {**bad, "id": 3}, {"tenant": "c", "id": 4}]
    error = fleet.write(body)["error"]
    assert (error["code"], error["record"], error["column"]) == (code, 3, "tenant")
    assert fleet.ids() == NOTHING

    reply = fleet.write(body, max_errors=1).ok()
    assert [(reject["line"], reject["code"]) for reject in reply["rejects"]] == [(3, code)]
    assert (reply["written"], reply["rejected"]) == (3, 1)
    assert fleet.ids() == {"a": [1], "b": [2], "c": [4]}


@sqlite_only
def test_access_is_checked_for_each_name_and_hides_which_exist(fleet):
    daemon = fleet.serve(f"""
        [client app]
        token_file = token
        allow = write
        databases = {fleet["a"].name}
        [lookup]
        {fleet.prefix}old = {fleet["b"].name}
        """, files={"token": "a-token-of-some-length"})

    def send(tenants, **options):
        return daemon.write(fleet.pattern, "t", records(tenants), database_field="tenant",
                            headers={"Authorization": "Bearer a-token-of-some-length"}, **options)

    assert (send("ab").status, fleet.ids()) == (403, NOTHING)
    reply = send(["a", "b", "nope", "old"], max_errors=-1).ok()
    assert [reject["code"] for reject in reply["rejects"]] == ["forbidden"] * 3
    assert fleet.ids() == {"a": [1], "b": [], "c": []}


def test_a_tenant_that_fails_leaves_the_others_written(fleet):
    fleet.serve()
    fleet["b"].execute("insert into t (id) values (5)")
    reply = fleet.write(records("abcabc"))
    assert (reply.status, reply["outcome"], reply["written"]) == (409, "partial", 4)
    assert fleet.each(reply, "outcome") == {"a": "success", "b": "failure", "c": "success"}
    assert (reply["error"]["record"], reply["committed"]) == (5, 0)
    assert fleet.ids() == {"a": [1, 4], "b": [5], "c": [3, 6]}


def test_rejects_and_returned_rows_stay_with_their_tenants(fleet):
    fleet.serve()
    fleet["b"].execute("insert into t (id) values (4)")
    reply = fleet.write(records("abab"), max_errors=1, returning="id", reject_source=True).ok()
    reject, = reply["databases"][fleet["b"].name]["rejects"]
    assert (reject["record"], reject["source"]) == (4, '{"tenant": "b", "id": 4}\n')
    assert fleet.each(reply, "returned") == {"a": [{"id": 1}, {"id": 3}], "b": [{"id": 2}]}


def test_a_key_completes_the_rest_once(fleet):
    daemon = fleet.serve()
    daemon.post(f"/v1/pools/{fleet['a'].name}/pause").ok()
    reply = fleet.write(records("abc"), key="k", max_wait="300ms")
    assert (reply.status, fleet.each(reply, "written")) == (503, {"a": 0, "b": 1, "c": 1})

    daemon.post(f"/v1/pools/{fleet['a'].name}/resume").ok()
    reply = fleet.write(records("abc"), key="k").ok()
    assert fleet.each(reply, "replayed") == {"a": None, "b": True, "c": True}
    assert fleet.write(records("abc"), key="k").ok()["replayed"]
    assert fleet.write(records("abca"), key="k").code == "key_reused"
    assert fleet.ids() == {"a": [1], "b": [2], "c": [3]}


def test_once_after_a_file_is_corrected_for_one_tenant(fleet):
    def load(lines):
        return fleet.write("tenant,n\n" + lines, format="csv", table="log", once=True)

    def numbers():
        return [[n for n, in fleet[key].rows("select n from log order by n")] for key in "abc"]

    for database in fleet.databases.values():
        database.execute("create table log (n int)")
    fleet.serve()
    assert load("b,x\nb,y\na,1\nc,3\na,2\n").code == "bad_value"
    assert numbers() == [[1, 2], [], [3]]
    for _ in range(2):
        assert load("b,4\na,1\nc,3\na,2\n").ok()["written"] == 4
    assert numbers() == [[1, 2], [4], [3]]
    load("b,5\na,12\n").ok()
    assert numbers() == [[1, 2, 12], [4, 5], [3]]


@sqlite_only
def test_once_does_not_pass_over_equal_records_in_another_file(fleet):
    def load(name, a, b, **options):
        return fleet.write(f"tenant,id,a\na,1,{a}\nb,{b},0\n", format="csv", once=True,
                           file_name=name, **options)

    fleet.serve()
    for day, a in enumerate([7, 8, 7]):
        load(f"{day}.csv", a, day, statement_type="upsert").ok()
    assert fleet["a"].rows("select a from t") == [(7,)]

    assert fleet.each(load("3.csv", 7, 3), "outcome") == {"a": "failure", "b": "success"}
    assert load("3.csv", 7, 3).code == "key_reused"
    load("0.csv", 7, 3).ok()
    assert fleet.ids() == {"a": [1], "b": [0, 1, 2, 3], "c": []}

    for day, a in enumerate([5, 6, 5]):
        load("today.csv", a, day, statement_type="upsert").ok()
    assert fleet["a"].rows("select a from t") == [(5,)]


@sqlite_only
def test_once_resumes_parts_that_a_bad_name_has_cut_short(fleet):
    fleet.serve()
    assert fleet.write(records("abdab"), once=True, on_error="commit").code == "unknown_database"
    fleet.write(records("abdab"), once=True, max_errors=1).ok()
    assert fleet.ids() == {"a": [1, 4], "b": [2, 5], "c": []}


@sqlite_only
def test_two_names_of_one_database_do_not_pass_over_each_others_records(fleet):
    fleet.serve("".join(f"[pool {name}]\nurl = {fleet['a'].url}\n" for name in ("x", "y")))
    for options in {"key": "k"}, {"once": True}:
        fleet["a"].execute("delete from t")
        for _ in range(2):
            assert fleet.write(records("xy"), database=None, **options).ok()["written"] == 2
        assert fleet.ids()["a"] == [1, 2]


@sqlite_only
def test_on_error_commit_stops_every_tenant_at_the_bad_name_and_a_key_resumes(fleet, new_db):
    fleet.serve()
    reply = fleet.write(records("abdabc"), key="k", on_error="commit")
    assert (reply["outcome"], reply.code, reply["written"]) == ("failure", "unknown_database", 2)
    assert fleet.ids() == {"a": [1], "b": [2], "c": []}

    new_db("sqlite", fleet.prefix + "d").execute(TABLE)
    assert fleet.write(records("abdabc"), key="k", on_error="commit").ok()["written"] == 6
    assert fleet.ids() == {"a": [1, 4], "b": [2, 5], "c": [6]}


@postgres_only
def test_tenants_that_are_down_hold_up_no_other(fleet, start_proxy):
    proxy = start_proxy(fleet["a"])
    down = [f"down{number}" for number in range(40)]
    fleet.serve("".join(f"[pool {fleet.prefix}{name}]\nurl = {proxy.url(fleet['a'])}\n"
                        for name in down))
    proxy.stall()
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(fleet.write, records([*down, "b"]), max_wait="50s")
        wait_until(lambda: fleet["b"].count("t") == 1)
        assert not sending.done()
        proxy.resume()
        assert sending.result().ok()["written"] == 41


@postgres_only
def test_a_hang_up_rolls_back_the_tenants_that_have_not_committed(fleet):
    daemon = fleet.serve()
    with closing(fleet["a"].connect()) as other, closing(daemon.connect()) as client:
        other.cursor().execute("begin; lock table t")
        client.request("POST", f"/v1/records?database.name={fleet.pattern}&table=t"
                               "&database_field=tenant", ndjson(records("ab")))
        wait_until(lambda: fleet["b"].count("t") == 1)
        client.close()
        wait_until(lambda: daemon.pool(fleet["a"])["active"] == 0)
    assert fleet.ids() == {"a": [], "b": [2], "c": []}


@postgres_only
@pytest.mark.parametrize("patience, outcome", [("60s", "success"), ("0", "partial")])
def test_a_stop_lets_it_finish_or_says_who_has_what(fleet, patience, outcome):
    daemon = fleet.serve(f"[server]\ndrain_timeout = {patience}")
    with closing(fleet["a"].connect()) as other, ThreadPoolExecutor(1) as thread:
        other.cursor().execute("begin; lock table t")
        sending = thread.submit(fleet.write, records("ab"))
        wait_until(lambda: fleet["b"].count("t") == 1 and daemon.pool(fleet["b"])["active"] == 0)
        daemon.process.terminate()
        if outcome == "success":
            other.cursor().execute("rollback")
        reply = sending.result()
    daemon.wait()
    assert reply["outcome"] == outcome
    assert fleet.each(reply, "written") == {key: fleet[key].count("t") for key in "ab"}


@postgres_only
def test_another_tenants_rows_settle_dates_and_numbers(fleet):
    fleet.serve()
    filler = "".join(f"c;{id};;\n" for id in range(3, 30_000))
    fleet.write(f"tenant;id;day;price\na;1;03/04/2026;1.234\n{filler}b;2;25/04/2026;2,5\n",
                format="csv").ok()
    assert fleet["a"].rows("select day::text, price from t") == [("2026-04-03", 1234)]


def zipped(name, text):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)
    return file.getvalue()


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def avro_file(rows):
    fields = [{"name": "tenant", "type": "string"}, {"name": "id", "type": "long"}]
    schema = avro.schema.parse(json.dumps({"type": "record", "name": "r", "fields": fields}))
    file = io.BytesIO()
    with avro.datafile.DataFileWriter(file, avro.io.DatumWriter(), schema) as writer:
        for row in rows:
            writer.append(row)
        writer.flush()
        return file.getvalue()


def event(op, **row):
    return {"op": op, "before": row if op == "d" else None, "after": None if op == "d" else row,
            "source": {"db": "b"}}


@sqlite_only
@pytest.mark.parametrize("body, options", [
    ("Sales\n\nTenant,id\na,1\nb,2\n", {"format": "csv"}),
    (zipped("x.csv", "tenant,id\na,1\nb,2\n"), {"Content-Encoding": "zip"}),
    (gzip.compress(ndjson(records("ab"))), {"Content-Encoding": "gzip"}),
    ("<r><o tenant='a'><id>1</id></o><o tenant='b'><id>2</id></o></r>", {"format": "xml"}),
    (workbook(["tenant", "id"], ["a", 1], ["b", 2]), {"format": "xlsx"}),
    (avro_file(records("ab")), {"format": "avro"}),
    ("a 1\nb 2\n", {"format": "regex", "pattern": r"(?<tenant>\w) (?<id>\d)"}),
    ([{"m": {"t": "a"}, "id": 1}, {"m": {"t": "b"}, "id": 2}], {"database_field": "m.t"}),
    ([{"rows": [{"id": 1}, {"id": 2, "tenant": "b"}], "tenant": "a"}], {"data_path": "rows"}),
    ([{"tenant": "a", "n": 1, "rows": [{}]}, {"tenant": "b", "n": 2, "rows": [{}]}],
     {"data_path": "rows", "map": "../n:id"}),
    ([event("c", tenant="a", id=1), event("c", tenant="b", id=2), event("c", tenant="b", id=3),
      event("d", tenant="b", id=3), None], {"format": "debezium"}),
    (records("ab"), {"table": None, "sql": "insert into t (id) values ($id)"}),
], ids=["csv", "zip", "gzip", "xml", "xlsx", "avro", "regex", "path", "envelope",
        "climb", "debezium", "template"])
def test_other_inputs(fleet, body, options):
    headers = {name: value for name, value in options.items() if name == "Content-Encoding"}
    options = {"database_field": "tenant", "table": "t",
               **{name: value for name, value in options.items() if name not in headers}}
    fleet.serve().post("/v1/records", body, database=fleet.pattern, headers=headers, **options).ok()
    assert fleet.ids() == {"a": [1], "b": [2], "c": []}


@sqlite_only
def test_a_plain_name_serves_records_without_the_field_but_not_deletes(fleet):
    fleet.serve()
    options = {"database": fleet["a"].name, "delete_field": "gone"}
    fleet.write([{"id": 1}, {"id": 2, "tenant": fleet["b"].name}], **options).ok()
    assert fleet.write([{"gone": {"id": 1}}], **options).code == "bad_input"
    assert fleet.ids() == {"a": [1], "b": [2], "c": []}


@postgres_only
def test_parquets_types_make_each_tenants_columns(fleet, tmp_path):
    run_writers("""
        columns = {"tenant": ["a", "b"], "n": pa.array([1, 2], pa.int16()), "b": [b"", b"\\xff"]}
        pq.write_table(pa.table(columns), "x.parquet")
        """, tmp_path)
    fleet.serve()
    fleet.write((tmp_path / "x.parquet").read_bytes(), format="parquet", table="made",
                create_table=True).ok()
    assert fleet["b"].rows("select pg_typeof(n)::text, b::text from made") == [
        ("smallint", "\\xff")]


SCRIPT = """
function transform(record)
  local made = {}
  for i, tenant in ipairs(record.to) do
    made[i] = {tenant = tenant, id = record.n * 10 + i, a = record.a}
  end
  return #made > 0 and made or nil
end
"""


@sqlite_only
def test_the_patterns_script_runs_once_and_before_routing(fleet):
    fleet.serve("script = spread\n[script spread]\nfile = s.lua", files={"s.lua": SCRIPT})
    fleet["b"].execute("insert into t (id) values (52)")
    body = [{"n": n, "to": list(to)} for n, to in enumerate(["aa", "", "ab", "b", "bb"], 1)]
    reply = fleet.write(body, max_errors=1).ok()
    assert fleet.ids() == {"a": [11, 12], "b": [41, 52], "c": []}
    assert (reply["skipped"], reply["rejects"][0]["record"]) == (1, 3)
    assert reply["databases"][fleet["b"].name]["rejects"][0]["data"] == body[4]

    refusal = fleet.write([{"tenant": fleet["c"].name, "id": 1}], database="*")
    assert "has its own default for script" in refusal["error"]["message"]


def test_tables_are_made_and_tried_for_each_tenant(fleet):
    fleet.serve()
    options = {"table": "made", "create_table": True, "set": "owner:@database"}
    assert fleet.write(records("ab"), dry_run=True, **options).ok()["dry_run"]
    assert fleet.write(records("ab"), table="made").code == "unknown_table"
    fleet.write(records("ab"), **options).ok()
    assert fleet["b"].rows("select * from made") == [(2, fleet["b"].name)]


@sqlite_only
def test_a_row_that_is_newer_than_the_directorys_list_serves(fleet, start_daemon):
    fleet["c"].execute("create table tenants (name text, file text)",
                       f"insert into tenants values ('t_one', '{fleet['a'].name}')")
    fleet.daemon = start_daemon(f"""
        [pool control]
        url = {fleet["c"].url}
        [pool t_*]
        directory = control
        directory_query = select name, file from tenants
        directory_refresh = -1
        url = {fleet.server.url("${row.file}")}
        """)
    assert fleet.write(records(["one", "two"]), database="t_*").code == "unknown_database"
    fleet["c"].execute(f"insert into tenants values ('t_two', '{fleet['b'].name}')")
    fleet.write(records(["one", "two"]), database="t_*").ok()
    assert fleet.ids() == {"a": [1], "b": [2], "c": []}


@sqlite_only
def test_what_cannot_be_routed_is_refused(fleet):
    daemon = fleet.serve()
    for options in ({"skip": 1}, {"transaction": daemon.begin(fleet["a"])}, {"watermark": "w"},
                    {"route": "list", "database_field": None}):
        assert fleet.write(records("a"), **options).code == "bad_request", options
    assert daemon.sql(fleet.pattern, "delete from t", database_field="x").code == "bad_request"
    assert fleet.write(records(map(str, range(100_001))), max_errors=-1).code == "too_large"
    assert fleet.write("").ok()["databases"] == {}
    assert fleet.ids() == NOTHING


@sqlite_only
def test_memory_does_not_grow_with_the_body(fleet):
    daemon = fleet.serve()

    def peak_after(count):
        lines = (b'{"tenant":"%c","id":%d,"pad":"%s"}\n' % (b"abc"[id % 3], id, b"x" * 1000)
                 for id in range(count))
        reply = fleet.write(b"".join(lines), drop="pad", statement_type="upsert").ok()
        assert reply["written"] == count
        return megabytes(daemon)

    before = peak_after(25_000)
    growth = peak_after(125_000) - before
    # A sanitizer holds on to freed memory.
    assert growth < 25 or "san.so" in Path(f"/proc/{daemon.pid}/maps").read_text()


@sqlite_only
def test_put_saves_rejects_that_can_be_sent_again(fleet, new_db, tmp_path):
    daemon = fleet.serve()
    (tmp_path / "in.csv").write_text("tenant,id,a\na,1,x\nb,2,y\nd,3,3\na,4,4\nb,5,5\n")
    put = ["put", fleet.pattern, "t", "--database-field=tenant"]
    result = daemon.run(*put, "in.csv", "--max-errors=1", "--rejects=bad.csv", "--returning=id",
                        "--returned=ids.json", cwd=tmp_path)
    assert (result.status, result.stdout) == (3, "in.csv: 2 written, 3 rejected, in 2 databases\n")
    returned = map(json.loads, (tmp_path / "ids.json").read_text().splitlines())
    assert sorted((row["database"][-1], row["id"]) for row in returned) == [("a", 4), ("b", 5)]

    new_db("sqlite", fleet.prefix + "d").execute(TABLE)
    bad = tmp_path / "bad.csv"
    bad.write_text(bad.read_text().replace("x", "1").replace("y", "2"))
    result = daemon.run(*put, bad, "--json", "--returning=id")
    assert fleet.each(result.json, "returned") == {"a": [{"id": 1}], "b": [{"id": 2}],
                                                   "d": [{"id": 3}]}
    assert fleet.ids() == {"a": [1, 4], "b": [2, 5], "c": []}


@sqlite_only
def test_put_names_the_tenants_that_failed(fleet):
    fleet["b"].execute("drop table t")
    result = fleet.serve().run("put", fleet.pattern, "t", "--database-field=tenant",
                               stdin=ndjson(records("abc")))
    assert result.status == 4
    assert f"database {fleet['b'].name}, with 0 written: " in result.stderr
    assert "2 written, in 2 databases before it stopped" in result.stdout
