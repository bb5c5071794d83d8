"""FreeTDS against a scripted peer: what goes over the wire, and what is made of each answer."""

import json
import ssl
from datetime import date, datetime
from decimal import Decimal

import pytest

from harness.certificate import make_certificate
from harness.tds import Column, Table, TdsPeer
from harness.tds_wire import Raw

ID = Column("id", 4, "int", 10, 0)
NAME = Column("name", -9, "nvarchar", 20)
PLAIN = Table([ID, NAME], ["id"])
GUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.fixture
def serve(cleanup, start_daemon):
    def start(*tables):
        peer = cleanup.enter_context(TdsPeer(*tables))
        return peer, start_daemon(pools={"shop": peer.url})

    return start


def named(count):
    return [{"id": n, "name": f"n{n}"} for n in range(count)]


def test_login(cleanup, penstock):
    peer = cleanup.enter_context(TdsPeer())
    url = (f"jdbc:sqlserver://127.0.0.1:{peer.port};DatabaseName=Läden;user=app;"
           "password={p;w}}=é};encrypt=false;loginTimeout=30")
    assert penstock("sql", url, "exec tidy_up").status == 0
    assert peer.logins == [
        {"user": "app", "password": "p;w}=é", "application": "Penstock", "database": "Läden"}]
    assert peer.seen("ANSI_WARNINGS.* ON") and peer.seen("^exec tidy_up$")
    assert peer.seen("SET DATEFORMAT mdy")

    peer.on("LOGIN", error=18456)
    refused = penstock("sql", url, "exec tidy_up", "--retry-for=0")
    assert refused.status == 75 and "Login failed with 18456" in refused.stderr


@pytest.fixture
def secure(cleanup, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.load_cert_chain(*make_certificate(tmp_path))
    return cleanup.enter_context(TdsPeer(tls=context))


@pytest.fixture
def connect(penstock, tmp_path):
    """Logs in by a JDBC URL, with `conf` as freetds.conf."""
    def log_in(peer, properties, conf=""):
        (tmp_path / "conf").write_text(conf.format(
            address=f"host = localhost\nport = {peer.port}", ours=tmp_path / "server.crt"))
        url = f"jdbc:sqlserver://127.0.0.1:{peer.port};user=app;password=pw;{properties}"
        return penstock("sql", url, "exec p", "--retry-for=0",
                        env={"FREETDSCONF": str(tmp_path / "conf")})

    return log_in


@pytest.mark.parametrize("properties, conf", [
    ("", ""), ("encrypt=true", ""), ("trustServerCertificate=true", ""),
    ("freetdsServer=db", "[db]\n{address}\nca file = system")])
def test_no_password_is_sent_without_tls(cleanup, connect, properties, conf):
    plain = cleanup.enter_context(TdsPeer())
    assert connect(plain, properties, conf).status != 0
    assert plain.logins == []


@pytest.mark.parametrize("conf, told", [
    ("[db]\n{address}\nca file = system", "connect"),
    ("[db]\n{address}\n; ca file = {ours}\n[other]\nca file = {ours}", "has no ca file"),
    ("[db]\n{address}\nca file = ; none\n[global]\nca file = {ours}", "has no ca file"),
    ("[other]\n{address}\nca file = {ours}", "has no section")])
def test_a_certificate_that_is_not_verified_is_not_accepted(secure, connect, conf, told):
    refused = connect(secure, "encrypt=true;trustServerCertificate=false;freetdsServer=db", conf)
    assert secure.logins == [] and told in refused.stderr


@pytest.mark.parametrize("properties, conf", [
    ("trustServerCertificate=true", ""),
    ("freetdsServer=db", "[DB]\n{address}\n\tCA  File={ours} # ours"),
    ("freetdsServer=db", "[global]\nca file = {ours}\n[db]\n{address}")])
def test_encryption(secure, connect, properties, conf):
    assert connect(secure, properties, conf).status == 0
    assert len(secure.logins) == 1


TYPED = [
    (Column("big", -5, "bigint", 19, 0), 2**63 - 1, "bigint", 2**63 - 1),
    (Column("tiny", -6, "tinyint", 3, 0), 255, "smallint", 255),
    (Column("flag", -7, "bit", 1), "yes", "bit", True),
    (Column("price", 3, "decimal", 38, 2), "-" + "9" * 36 + ".25", "decimal(38,2)",
     Decimal("-" + "9" * 36 + ".25")),
    (Column("ratio", 6, "float", 53), 0.30000000000000004, "float", 0.30000000000000004),
    (Column("code", 12, "varchar", 9, code_page=1252), "abc", "varchar", "abc"),
    (Column("city", 12, "varchar", 9, code_page=1251), "Тверь", "nvarchar", "Тверь"),
    (Column("empty", -9, "nvarchar", 9), "", "nvarchar", ""),
    (Column("nothing", -9, "nvarchar", 9), None, "nvarchar", None),
    (Column("story", -10, "nvarchar"), "😀\0é" * 9000, "nvarchar(max)", "😀\0é" * 9000),
    (Column("bytes", -3, "varbinary", 9), "\\x00ff", "varbinary", b"\0\xff"),
    (Column("picture", -4, "varbinary"), "x" * 9000, "varbinary(max)", b"x" * 9000),
    (Column("day", 91, "date", 10), "1601-01-01", "date", date(1601, 1, 1)),
    (Column("first_day", 91, "date", 10), "0001-01-01", "varchar", "0001-01-01"),
    (Column("hour", -154, "time", 16, 7), "23:59:59.5", "varchar", "23:59:59.5"),
    (Column("at", 93, "datetime2", 27, 7), "9999-12-31 23:59:59.999999", "datetime2", datetime.max),
    (Column("sent", -155, "datetimeoffset", 34, 7), "2024-03-01T09:00:00+09:00", "datetime2",
     datetime(2024, 3, 1)),
    (Column("guid", -11, "uniqueidentifier", 36), GUID.upper(), "uniqueidentifier", GUID),
]


def test_parameters_are_typed_as_their_columns(serve):
    peer, daemon = serve(Table([column for column, *_ in TYPED]))
    daemon.write("shop", "T", {column.name: given for column, given, *_ in TYPED}).ok()
    [insert] = peer.seen(r"^INSERT INTO \[dbo\].\[t\] \(\[big\], \[tiny\]")
    assert insert.parameters == [(sql_type, value) for *_, sql_type, value in TYPED]

    for bad in ({"tiny": -1}, {"code": "Тверь"}, {"empty": "x" * 10}):
        error = daemon.write("shop", "t", bad)["error"]
        assert (error["code"], error["column"]) == ("bad_value", *bad)
    assert len(peer.seen("^INSERT")) == 1


def test_batches_stay_within_the_limit_on_parameters(serve):
    names = [f"c{n}" for n in range(33)]
    peer, daemon = serve(Table([Column(name, 4, "int") for name in names]))
    records = [dict.fromkeys(names, n) for n in range(200)]
    assert daemon.write("shop", "t", records).ok()["written"] == 200
    inserts = peer.seen("^INSERT")
    assert [len(insert.parameters) // 33 for insert in inserts] == [32] * 6 + [8]
    assert [n for insert in inserts for n in insert.values[::33]] == list(range(200))
    assert [statement.sql for statement in peer.seen(" TRANSACTION")] == [
        "BEGIN TRANSACTION", "WHILE @@TRANCOUNT > 1 COMMIT TRANSACTION COMMIT TRANSACTION"]


def test_a_table_with_triggers_gets_an_array_of_single_rows(serve):
    peer, daemon = serve(Table([ID, NAME], ["id"], has_triggers=True))
    assert daemon.write("shop", "t", named(20)).ok()["written"] == 20
    assert [insert.values for insert in peer.seen("^INSERT")] == [[n, f"n{n}"] for n in range(20)]

    peer.on("^UPDATE", counts=[5, 0])
    assert daemon.write("shop", "t", named(1), statement_type="update").ok()["skipped"] == 1


@pytest.mark.parametrize("trigger", [
    {"error": 50000, "counts": [1]},
    {"error": 50000, "counts": [1], "notices": 1100},
    {"error": 50000, "counts": [1], "names": ["debug"], "rows": [["x"]]},
    {"error": 3609, "counts": [1], "rolls_back": True},
    {"error": 3609, "rolls_back": True}])
def test_a_trigger_refuses_a_row_of_an_array(serve, trigger):
    peer, daemon = serve(Table([ID, NAME], ["id"], has_triggers=True))
    peer.on("^INSERT", value="n5", **trigger)
    reply = daemon.write("shop", "t", named(300), max_errors=1).ok()
    assert [(reject["record"], reject["code"]) for reject in reply["rejects"]] == [
        (6, "constraint")]
    assert reply["written"] == 299 and peer.autocommitted == []


def test_no_row_of_an_array_runs_after_a_deadlock(serve):
    peer, daemon = serve(Table([ID, NAME], ["id"], has_triggers=True))
    peer.on("^INSERT", value="n5", error=1205, rolls_back=True, times=1)
    assert daemon.write("shop", "t", named(20)).ok()["written"] == 20
    assert peer.autocommitted == []


def test_merge_identity_and_output(serve):
    peer, daemon = serve(Table([ID._replace(identity=True), NAME], ["id"]))
    assert daemon.write("shop", "t", named(4), statement_type="upsert").ok()["written"] == 4
    [merge] = peer.seen("MERGE")
    assert merge.sql == (
        "SET IDENTITY_INSERT [dbo].[t] ON; MERGE INTO [dbo].[t] WITH (HOLDLOCK) AS t USING "
        "(VALUES (@P1, @P2), (@P3, @P4), (@P5, @P6), (@P7, @P8)) s ([id], [name]) "
        "ON (t.[id] = s.[id]) WHEN MATCHED THEN UPDATE SET [name] = s.[name] "
        "WHEN NOT MATCHED THEN INSERT ([id], [name]) VALUES (s.[id], s.[name]);")

    peer.on(r"^INSERT INTO \S+ \(\[name\]\) OUTPUT INSERTED.\[id\] VALUES", names=["id"],
            rows=[[Raw(b"\x26\4", b"\4\x07\0\0\0")]])
    assert daemon.write("shop", "t", {"name": "x"}, returning="id").ok()["returned"] == [{"id": 7}]

    peer.on("^SELECT 1 FROM", names=["one"], rows=[[1]])
    assert daemon.write("shop", "t", {"id": 1}, statement_type="update").ok()["written"] == 1


def test_an_identity_is_compared_and_never_set(serve):
    peer, daemon = serve(Table([ID._replace(identity=True), NAME, Column("qty", 4, "int")], ["id"]))
    records = [{"id": n, "name": f"n{n}", "qty": 50} for n in range(5)]
    peer.on("sp_getapplock", names=["granted"], rows=[[1]])
    peer.on("^SELECT 1 FROM .* AND NOT ", value="n3", names=["one"], rows=[[1]])
    reply = daemon.write("shop", "t", records, statement_type="upsert", keys="name", max_errors=1)
    assert [(reject["record"], reject["column"]) for reject in reply.ok()["rejects"]] == [(4, "id")]
    assert {update.sql for update in peer.seen("UPDATE")} == {
        "UPDATE [dbo].[t] SET [qty] = @P1 WHERE [name] = @P2 AND [id] = COALESCE(@P3, [id])"}


def test_an_upsert_without_a_unique_index_needs_the_tables_lock(serve):
    peer, daemon = serve(Table([ID, NAME], ["id"]))
    peer.on("sp_getapplock", names=["granted"], rows=[[0]])
    reply = daemon.write("shop", "t", {"id": 1, "name": "a"}, statement_type="upsert", keys="name")
    assert (reply["outcome"], reply.code) == ("retry", "timeout")
    assert not peer.seen("^UPDATE|^INSERT")


def test_a_query(serve):
    peer, daemon = serve()
    noon, day = (12 * 3600 * 10**7 + 5000001).to_bytes(5, "little"), (738945).to_bytes(3, "little")
    cells = {
        "text": "😀" * 2000, "none": None,
        "at": Raw(b"\x2A\7", b"\x08" + noon + day),
        "sent": Raw(b"\x2B\7", b"\x0A" + noon + day + (540).to_bytes(2, "little")),
        "hour": Raw(b"\x29\7", b"\5" + noon),
        "first": Raw(b"\x28", b"\3\0\0\0"),
        "price": Raw(b"\x6A\5\x09\2", b"\5\0\x19\0\0\0"),
        "guid": Raw(b"\x24\x10", b"\x10" + bytes.fromhex("99bceea00b9cf84ebb6d6bb9bd380a11")),
        "bytes": Raw(b"\xA5\x09\0", b"\2\0\0\xff"), "flag": Raw(b"\x68\1", b"\1\1")}
    peer.on("^select", names=list(cells), rows=[list(cells.values())])
    assert json.loads(daemon.post("/v1/query", "select * from t", database="shop").ok().text) == {
        "text": "😀" * 2000, "none": None, "at": "2024-03-01T12:00:00.5000001",
        "sent": "2024-03-01T12:00:00.5000001Z", "hour": "12:00:00.5000001", "price": -0.25,
        "guid": GUID, "bytes": "\\x00ff", "flag": True, "first": "0001-01-01"}
    assert not peer.seen("COMMIT TRAN")

    for sql in ("drop table t", "select 1 delete t commit", "select * into u from t"):
        assert daemon.post("/v1/query", sql, database="shop").code == "sql_error"
    assert not peer.seen("drop|delete|into")


def test_errors(serve):
    peer, daemon = serve(PLAIN)
    for number, outcome, code in (
            (2627, "failure", "constraint"), (547, "failure", "constraint"),
            (50001, "failure", "constraint"), (2628, "failure", "bad_value"),
            (229, "failure", "sql_error"), (1222, "retry", "timeout"), (1205, "retry", "deadlock"),
            (13535, "retry", "deadlock"),
            *((number, "retry", "unavailable")
              for number in (9002, 3906, 40613, 615, 926, 40143, 40540, 42108))):
        peer.on("^INSERT", error=number)
        reply = daemon.write("shop", "t", named(1))
        assert (reply["outcome"], reply.code, reply["error"]["message"]) == (
            outcome, code, f"Error {number}.")
    assert not peer.seen("COMMIT TRAN")


def test_a_deadlock_and_a_failover_are_outlived(serve):
    peer, daemon = serve(PLAIN)
    peer.on("^INSERT", error=1205, times=1)
    daemon.write("shop", "t", named(1)).ok()
    assert len(peer.logins) == 1

    peer.on("^INSERT", error=3906, times=1)
    if daemon.write("shop", "t", named(1))["outcome"] == "retry":
        daemon.write("shop", "t", named(1)).ok()
    assert len(peer.logins) == 2


@pytest.mark.parametrize("error_ends_transaction", [False, True])
def test_rejects(serve, error_ends_transaction):
    peer, daemon = serve(PLAIN)
    peer.on("^INSERT", value="n5", error=245 if error_ends_transaction else 547)
    if error_ends_transaction:
        peer.on("^ROLLBACK TRANSACTION penstock", error=3903)
    reply = daemon.write("shop", "t", named(9), max_errors=1).ok()
    assert [reject["record"] for reject in reply["rejects"]] == [6]

    kept, marks = [], []
    for statement in peer.statements:
        if statement.sql.startswith("INSERT") and "n5" not in statement.values:
            kept += statement.values[::2]
        elif statement.sql.startswith("SAVE"):
            marks.append(len(kept))
        elif "ROLLBACK" in statement.sql:
            del kept[marks[-1] if "penstock" in statement.sql else 0:]
    assert kept == [0, 1, 2, 3, 4, 6, 7, 8]


def test_a_timeout_cancels_the_statement_and_keeps_the_connection(serve):
    peer, daemon = serve(PLAIN)
    daemon.write("shop", "t", named(1), lock_timeout="250ms").ok()
    assert peer.seen("^SET LOCK_TIMEOUT 250$")

    peer.on("^INSERT", then="hang", times=1)
    reply = daemon.write("shop", "t", named(1), statement_timeout="500ms")
    assert (reply["outcome"], reply.code, peer.cancellations) == ("retry", "timeout", 1)
    daemon.write("shop", "t", named(1)).ok()
    assert len(peer.logins) == 1

    peer.on("^INSERT", then="ignore", times=1)
    assert daemon.write("shop", "t", named(1), statement_timeout="500ms").code == "timeout"
    daemon.write("shop", "t", named(1)).ok()


@pytest.fixture
def watched(cleanup, start_daemon):
    peer = cleanup.enter_context(TdsPeer(PLAIN))
    return peer, start_daemon(f'[pool shop]\nurl = "{peer.url}"\nreply_check_interval = 100ms')


@pytest.mark.parametrize("statement, outcome", [("^INSERT", "retry"), ("COMMIT TRAN", "unknown")])
def test_a_lost_reply(watched, statement, outcome):
    peer, daemon = watched
    peer.on(statement, then="ignore", times=1)
    peer.on("session_id = 51 .*dm_exec_sessions", names=["at_work"], rows=[[0]])
    assert daemon.write("shop", "t", named(1))["outcome"] == outcome
    daemon.write("shop", "t", named(1)).ok()


@pytest.mark.parametrize("at_work", [1, None], ids=["running", "hidden"])
def test_a_statement_that_may_be_running_is_waited_for(watched, at_work):
    peer, daemon = watched
    peer.on("^INSERT", then="hang", times=1)
    peer.on("dm_exec_sessions", names=["at_work"], rows=[[0]])
    peer.on("dm_exec_sessions", names=["at_work"], rows=[[at_work]], times=4)
    assert daemon.write("shop", "t", named(1)).code == "timeout"
    assert len(peer.seen("dm_exec_sessions")) == 4 + 3


def test_a_dropped_line(serve):
    peer, daemon = serve(PLAIN)
    peer.on("^INSERT", then="drop")
    reply = daemon.write("shop", "t", named(9), max_errors=-1)
    assert (reply["outcome"], reply.code, reply["rejected"]) == ("retry", "unavailable", 0)

    peer.rules.clear()
    peer.on("COMMIT TRAN", then="drop", times=1)
    assert daemon.write("shop", "t", named(1))["outcome"] == "unknown"
    daemon.write("shop", "t", named(1)).ok()
