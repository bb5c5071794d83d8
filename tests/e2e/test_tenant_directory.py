"""A pattern whose tenants are listed in a control table."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import ByHand, Proxy, wait_until
from harness.queue import drain, queued

pytestmark = pytest.mark.threads

ON_SQLITE = pytest.mark.engines("sqlite")
ON_POSTGRES = pytest.mark.engines("postgres")
NEVER = "1h"
OFTEN = "20ms"


def configuration(control_url, server, refresh=NEVER, settings="", query="select * from tenants"):
    return f"""
        [pool control]
        url = "{control_url}"
        [pool t_*]
        directory = control
        directory_query = {query}
        directory_refresh = {refresh}
        url = "{server.url("${row.db}")}"
        {settings}
        """


@pytest.fixture
def control(db):
    db.execute("create table tenants "
               "(name varchar(99), db varchar(99), paused boolean, x varchar(99))")
    return db


@pytest.fixture
def new_home(control, new_db):
    def make():
        home = new_db(control.engine)
        home.execute("create table t (id int primary key, note varchar(99))")
        return home

    return make


@pytest.fixture
def home(control, new_home):
    """The database of the tenant t_a."""
    home = new_home()
    add_row(control, "t_a", home.name)
    return home


@pytest.fixture
def serve(control, start_daemon):
    def start(*arguments, control_url=control.url, **options):
        daemon = start_daemon(configuration(control_url, control.server, *arguments, **options))
        wait_until(lambda: directory(daemon)["refreshes"] > 0)
        return daemon

    return start


def add_row(control, name, database):
    control.execute(f"insert into tenants (name, db) values ('{name}', '{database}')")


def directory(daemon):
    return daemon.get("/v1/pools").ok()["directories"][0]


def refresh(daemon, name="t_a", **options):
    return daemon.post(f"/v1/pools/{name}/refresh", **options)


def write(daemon, number, name="t_a", **options):
    return daemon.write(name, "t", {"id": number}, **options)


def ids(database):
    return [row[0] for row in database.rows("select id from t order by id")]


def test_only_listed_names_exist_and_a_new_row_serves_at_once(control, home, new_home, serve):
    daemon = serve()
    write(daemon, 1, "T_A").ok()
    other = new_home()
    add_row(control, "T_b", other.name)
    write(daemon, 2, "t_b").ok()

    unknown = write(daemon, 3, "t_c")
    assert (unknown.status, unknown.code) == (404, "unknown_database")
    assert (ids(home), ids(other)) == ([1], [2])


def test_the_refresh_moves_and_removes_a_tenant(control, home, new_home, serve):
    daemon = serve(OFTEN)
    write(daemon, 1).ok()
    other = new_home()
    control.execute(f"update tenants set db = '{other.name}'")
    wait_until(lambda: other.name in daemon.pool("t_a")["url"])
    write(daemon, 2).ok()
    assert (ids(home), ids(other)) == ([1], [2])

    control.execute("delete from tenants")
    wait_until(lambda: directory(daemon)["tenants"] == 0)
    assert write(daemon, 3).code == "unknown_database"


@ON_SQLITE
def test_a_change_that_leaves_the_login_keeps_the_connections(control, home, serve):
    daemon = serve(settings="max_total = ${row.x}")
    write(daemon, 1).ok()
    default = daemon.pool("control")["max_total"]
    assert daemon.pool("t_a")["max_total"] == default

    control.execute(f"update tenants set x = '{default + 1}'")
    pool = refresh(daemon).ok()
    assert (pool["max_total"], pool["idle"], pool["closed"]) == (default + 1, 1, 0)


@ON_SQLITE
def test_unknown_names_share_their_refreshes(home, serve):
    daemon = serve()
    before = directory(daemon)["refreshes"]
    requests = [ByHand(daemon, f"/v1/records?database.name=t_{n}&table=t", b"{}")
                for n in range(100)]
    for request in requests:
        with request:
            assert request.reply().code == "unknown_database"
    assert 1 <= directory(daemon)["refreshes"] - before <= 10


@ON_SQLITE
def test_a_request_that_waited_gets_its_pools_settings(control, home, serve):
    daemon = serve(settings="table = t\nset = note:${row.x}")
    control.execute(f"insert into tenants values ('t_b', '{home.name}', null, 'b')")
    records = [{"id": n} for n in range(100_000)]
    assert daemon.write("t_b", None, records).ok()["written"] == len(records)
    assert home.rows("select note, count(*) from t group by note") == [("b", len(records))]


@ON_SQLITE
def test_a_body_for_an_unknown_name_is_refused_before_its_end(home, serve):
    daemon = serve()
    with ByHand(daemon, "/v1/records?database.name=t_b&table=t") as request:
        wait_until(lambda: directory(daemon)["refreshes"] == 2)
        request.send_chunk(b"{}")
        assert request.reply().code == "unknown_database"


@ON_SQLITE
def test_a_long_list(control, home, serve):
    control.execute("with recursive n(i) as (select 1 union all select i + 1 from n limit 100000) "
                    f"insert into tenants (name, db) select 't_' || i, '{home.name}' from n")
    daemon = serve()
    write(daemon, 1, "t_100000").ok()
    assert (directory(daemon)["tenants"], daemon.metric("tenants")) == (100_001, 2)


@ON_SQLITE
def test_missing_database_applies_to_names_that_are_not_listed(home, serve):
    reply = write(serve(settings="missing_database = retry"), 1, "t_b")
    assert (reply.code, reply["outcome"]) == ("unknown_database", "retry")


def test_a_paused_row_holds_requests_until_the_tenant_has_moved(control, home, new_home, serve):
    daemon = serve()
    transaction = daemon.begin("t_a")
    daemon.write(None, "t", {"id": 1}, transaction=transaction).ok()
    control.execute("update tenants set paused = true")
    with ByHand(daemon, "/v1/pools/t_a/refresh", b"") as refreshing:
        wait_until(lambda: daemon.pool("t_a")["paused_by_row"])
        daemon.post(f"/v1/transactions/{transaction}/commit").ok()
        pool = refreshing.reply().ok()
    assert [pool[state] for state in ("active", "idle", "opening", "closing")] == [0] * 4

    other = new_home()
    with ByHand(daemon, "/v1/records?database.name=t_a&table=t", b'{"id": 2}') as held:
        wait_until(lambda: daemon.pool("t_a")["waiting"] == 1)
        control.execute(f"update tenants set paused = false, db = '{other.name}'")
        assert daemon.run("refresh", "t_a").stdout == "refreshed t_a\n"
        held.reply().ok()
    assert (ids(home), ids(other)) == ([1], [2])


@pytest.fixture
def move_table(control, home, new_home):
    """Moves t_a from its table t to the table u of another database, where t is a stranger's."""
    other = new_home()
    for database in home, other:
        database.execute("create table u (id int primary key, note varchar(99))")
    control.execute("update tenants set x = 't'")

    def move(daemon):
        control.execute(f"update tenants set paused = false, db = '{other.name}', x = 'u'")
        refresh(daemon).ok()
        return other

    return move


@ON_SQLITE
@pytest.mark.parametrize("merges", [True, False])
def test_a_waiter_does_not_take_its_old_table_to_the_new_place(control, serve, move_table, merges):
    control.execute("update tenants set paused = true")
    daemon = serve(settings=f"table = ${{row.x}}\nmerge_commits = {merges}")
    with ByHand(daemon, "/v1/records?database.name=t_a", b'{"id": 1}') as held:
        wait_until(lambda: daemon.pool("t_a")["waiting"] == 1)
        other = move_table(daemon)
        assert held.reply()["outcome"] == "retry"
    daemon.write("t_a", None, {"id": 1}).ok()
    assert (other.count("t"), other.count("u")) == (0, 1)


@ON_SQLITE
def test_a_transaction_does_not_take_the_new_table_to_its_old_place(home, serve, move_table):
    daemon = serve(settings="table = ${row.x}")
    transaction = daemon.begin("t_a")
    move_table(daemon)
    daemon.write(None, None, {"id": 1}, transaction=transaction).ok()
    daemon.post(f"/v1/transactions/{transaction}/commit").ok()
    assert (home.count("t"), home.count("u")) == (1, 0)


@ON_SQLITE
def test_a_queued_write_follows_its_row(control, serve, move_table, tmp_path):
    control.execute("update tenants set paused = true")
    daemon = serve(settings=f"table = ${{row.x}}\n[server]\nqueue_dir = {tmp_path}/queue")
    queued(daemon.write("t_a", None, {"id": 1}, delivery="queued"))
    queued(daemon.write("t_a", "t", {"id": 2}, delivery="queued"))
    other = move_table(daemon)
    drain(daemon)
    assert (other.rows("select id from u"), ids(other)) == ([(1,)], [2])


@ON_SQLITE
def test_routed_records_go_to_the_table_that_their_row_names(control, home, serve):
    control.execute("update tenants set x = 't'")
    daemon = serve(settings="table = ${row.x}")
    daemon.write("t_*", None, {"to": "a", "id": 1}, database_field="to").ok()
    assert ids(home) == [1]


@ON_SQLITE
def test_a_pause_by_row_and_one_by_request_end_apart(control, home, serve):
    control.execute("update tenants set paused = 'yes'")
    daemon = serve()
    assert write(daemon, 1, max_wait="0")["outcome"] == "retry"
    resumed = daemon.post("/v1/pools/t_a/resume").ok()
    assert resumed["paused"] and "stays paused" in resumed["warnings"][0]

    daemon.post("/v1/pools/t_a/pause").ok()
    control.execute("update tenants set paused = 0")
    assert refresh(daemon).ok()["paused"]
    daemon.post("/v1/pools/t_a/resume").ok()
    write(daemon, 1).ok()
    assert refresh(daemon, "control").code == "bad_request"


@pytest.mark.engines("postgres", "mariadb")
def test_the_last_list_serves_while_the_control_database_is_down(control, home, serve):
    with Proxy(control.server.front_port) as proxy:
        daemon = serve(OFTEN, control_url=proxy.url(control))
    wait_until(lambda: daemon.metric('directory_failing{pool="t_*"}') == 1)
    daemon.post("/v1/reload").ok()

    write(daemon, 1).ok()
    assert write(daemon, 2, "t_b").code == "unknown_database"
    assert refresh(daemon).code == "unavailable"
    assert daemon.metric('directory_tenants{pool="t_*"}') == 1
    assert "cannot be read" in daemon.run("status").stdout
    assert daemon.log.count("the last list serves") == 1


def test_without_a_list_the_answer_is_retry(control, home, serve):
    daemon = serve(query="select * from later")
    for name in ("t_a", "t_b"):
        reply = write(daemon, 1, name)
        assert (reply.code, reply["outcome"]) == ("unavailable", "retry")
    assert "no list yet" in daemon.run("status").stdout

    control.execute("create table later as select * from tenants")
    wait_until(lambda: directory(daemon).get("tenants") == 1)
    write(daemon, 1).ok()


@ON_POSTGRES
def test_a_control_database_that_hangs_holds_up_no_tenant_and_no_stop(control, home, serve,
                                                                      start_proxy):
    proxy = start_proxy(control)
    daemon = serve(control_url=proxy.url(control))
    stalled = proxy.stall_at(b"from tenants")
    assert refresh(daemon, timeout="50ms").code == "timeout"
    assert stalled.wait(30)
    write(daemon, 1).ok()
    with ByHand(daemon, "/v1/records?database.name=t_b&table=t", b"{}"):
        write(daemon, 2).ok()
    assert write(daemon, 3, "t_b")["outcome"] == "retry"
    daemon.stop()
    assert "no longer waiting" not in daemon.log


@ON_SQLITE
@pytest.mark.parametrize(("query", "cause"), [
    ("select name from tenants", 'no column "db"'),
    ("select db from tenants", 'no column "name"'),
    ("select name, db, x as db from tenants", 'the column "db" twice'),
    ("delete from tenants returning name, db", ""),
])
def test_a_query_that_is_wrong_gives_no_list(control, home, serve, query, cause):
    state = directory(serve(query=query))
    assert "tenants" not in state and cause in state["last_error"]
    assert control.count("tenants") == 1


@ON_SQLITE
def test_bad_rows_harm_no_others(control, home, serve):
    for name, database in [("t_a", home.name), ("other", "x"), ("t_!", "x"), ("t_b", "x"),
                           ("T_B", "y"), ("t_c", "x" * 5000)]:
        add_row(control, name, database)
    control.execute("insert into tenants values (null, 'x', 0, ''), ('t_d', 'x', 'perhaps', '')")
    daemon = serve()
    write(daemon, 1).ok()
    assert directory(daemon)["bad_rows"] == 6
    assert '"other" does not match "t_*"' in daemon.log

    with ThreadPoolExecutor() as threads:
        replies = list(threads.map(lambda name: write(daemon, 2, name), ["t_b", "t_c", "t_d"]))
    for reply, cause in zip(replies, ["the same name", "4096 bytes", "nor false"], strict=True):
        assert reply["outcome"] == "retry" and cause in reply.text


@ON_SQLITE
def test_a_row_that_turns_bad_stops_its_tenant(control, home, new_home, serve):
    daemon = serve()
    write(daemon, 1).ok()
    control.execute("update tenants set db = null")
    assert "is NULL" in refresh(daemon).text
    assert write(daemon, 2)["outcome"] == "retry"

    other = new_home()
    control.execute(f"update tenants set db = '{other.name}'")
    refresh(daemon).ok()
    write(daemon, 3).ok()
    assert (ids(home), ids(other)) == ([1], [3])


@ON_SQLITE
def test_a_reload_that_changes_the_query_uses_no_old_row(control, home, new_home, serve):
    daemon = serve()
    write(daemon, 1).ok()
    daemon.configure(configuration(control.url, control.server, query="select * from later"))
    daemon.post("/v1/reload").ok()
    assert write(daemon, 2)["outcome"] == "retry"

    other = new_home()
    control.execute(f"create table later as select 't_a' as name, '{other.name}' as db")
    write(daemon, 3).ok()
    daemon.configure(f"[pool t_*]\nurl = {home.url}")
    daemon.post("/v1/reload").ok()
    write(daemon, 4).ok()
    assert (ids(home), ids(other)) == ([1, 4], [3])


@ON_POSTGRES
def test_rows_give_schemas_and_settings_on_shared_connections(control, home, serve):
    note = "o'brien; $$ \\ \"x\""
    for schema in ("a", "b"):
        home.execute(f"create schema {schema}", f"create table {schema}.t "
                     "(id int, note text default current_setting('app.note'))")
    control.execute("delete from tenants", "alter table tenants add s text",
                    f"insert into tenants values ('t_a', '{home.name}', false, $q${note}$q$, 'a'),"
                    f"('t_b', '{home.name}', false, 'plain', 'b')")
    daemon = serve(settings="tenant_schema = ${row.s}\ntenant_setting = app.note=${row.x}")
    write(daemon, 1).ok()
    write(daemon, 2, "t_b").ok()
    assert home.rows("select * from a.t") == [(1, note)]
    assert home.rows("select * from b.t") == [(2, "plain")]
    assert daemon.pool("t_b")["opened"] == 0


def test_tenants_of_one_database_keep_their_own_keys_when_one_leaves(control, home, serve):
    add_row(control, "t_b", home.name)
    add_row(control, "t_c", home.name)
    daemon = serve()
    key = {"headers": {"Idempotency-Key": "k"}}
    write(daemon, 1, "t_a", **key).ok()
    write(daemon, 2, "t_b", **key).ok()
    control.execute("delete from tenants where name = 't_a'")
    refresh(daemon, "t_c").ok()
    write(daemon, 3, "t_c", **key).ok()
    assert write(daemon, 2, "t_b", **key).ok()["replayed"]
    assert ids(home) == [1, 2, 3]


@ON_SQLITE
def test_a_template_takes_the_rows_value_and_not_the_records(control, home, serve):
    control.execute("update tenants set x = 'of the row'")
    daemon = serve(settings="sql = insert into t values (${id}, '${row.x}')")
    daemon.write("t_a", None, {"id": 1, "row.x": "of the record"}, unmatched_fields="ignore").ok()
    assert home.rows("select * from t") == [(1, "of the row")]


@ON_POSTGRES
def test_secrets_in_rows_are_never_shown(control, home, serve):
    secret = "s3cr3t/?@#"
    control.execute(f"update tenants set x = '{secret}'",
                    f"insert into tenants values ('t_b', '{secret}', false, '{secret}')")
    daemon = serve(settings="user = nobody\npassword = ${row.x}")
    replies = [write(daemon, 1, "t_a"), write(daemon, 1, "t_b")]
    assert [reply["outcome"] for reply in replies] == ["retry"] * 2
    replies += [daemon.get(path) for path in ("/v1/pools", "/v1/pools/t_b", "/metrics")]
    checked = daemon.run("check", "-c", daemon.config)
    assert checked.status == 1
    assert "s3cr3t" not in "".join([daemon.log, checked.stderr, *(r.text for r in replies)])


@pytest.fixture
def check_row(tmp_path, penstock):
    """check_row(settings, value) has `check` put the value in for ${row.x}."""
    def check(settings, value):
        with closing(sqlite3.connect(tmp_path / "control.db")) as control, control:
            control.execute("create table tenants (name, x)")
            control.execute("insert into tenants values ('t_a', ?)", [value])
        url = "" if settings.startswith("url") else "url = sqlite:a.db"
        (tmp_path / "p.ini").write_text(
            "[pool control]\nurl = sqlite:control.db\n[pool t_*]\ndirectory = control\n"
            f"directory_query = select * from tenants\n{url}\n{settings}\n")
        found = penstock("check", "-c", "p.ini", "--json").stdout.splitlines()
        return json.loads(found[1])

    return check


@pytest.mark.parametrize(("settings", "value"), [
    ("url = postgresql://${row.x}/d", "localhost:1"),
    ("url = postgresql://${row.x}/d", "other@localhost"),
    ("url = postgresql://${row.x}/d", "localhost,localhost"),
    ("url = postgresql://${row.x}/d", "%2Fsock"),
    ("url = postgresql://localhost/${row.x}", "d?sslmode=disable"),
    ("url = postgresql://localhost/${row.x}", ""),
    ("url = postgresql://localhost/${row.x}", None),
    ("url = postgresql://localhost:${row.x}/d", "port"),
    ("url = postgresql://localhost/d?options=-csearch_path%3D${row.x}", "a -crole"),
    ("url = postgresql://localhost/d?sslmode=${row.x}", "perhaps"),
    ("url = sqlite:data/${row.x}.db", "../control"),
    ("url = sqlite:data/${row.x}/a.db", ".."),
    ("url = sqlite:${row.x}", ":memory:"),
    ("url = odbc:DSN=${row.x}", "a;UID=other"),
    ("password_file = keys/${row.x}", "../other"),
    ("password = ${row.x}", "a\nb"),
    ("init_sql = select ${row.x}", "1; drop table t"),
    ("init_sql = select '${row.x}'", "x', 'y"),
    ("init_sql = select '${row.x}'", "x\\"),
    ("init_sql = select 1 /* ${row.x} */", "*/, 2 /*"),
    ("pre_sql = do $$ select ${row.x} $$", "1, 2"),
    ("set = note:${row.x}", "a,id:1"),
    ("set = note:${row.x}", "@now"),
    ("schemas = ${row.x}", "*"),
    ("table = ${row.x}", "other.t"),
    ("max_total = ${row.x}", "many"),
    ("time_zone = ${row.x}", "Nowhere/Land"),
])
def test_a_value_cannot_add_to_a_setting(check_row, settings, value):
    result = check_row(settings, value)
    assert (result["name"], result["ok"]) == ("t_*", False)
    assert 'the directory\'s row of "t_a" cannot be used' in result["error"]["message"]


@pytest.mark.parametrize(("settings", "value"), [
    ("url = postgresql://[${row.x}]/d", "::1"),
    ("url = postgresql://localhost:${row.x}/d", 5432),
    ("url = postgresql://app:${row.x}@localhost/d", "p@ss/w:rd?%"),
    ("url = postgresql://localhost/d?sslmode=${row.x}&connect_timeout=1", "require"),
    ("init_sql = select '${row.x}'", "Müller & Söhne; -- GmbH"),
    ("password = ${row.x}", "${row.x} ${HOME}"),
    ("set = owner:${row.x}", "a@example.com"),
    ("time_zone = ${row.x}", "Europe/Berlin"),
    ("max_wait = ${row.x}", "5s"),
    ("missing_database = ${row.x}", None),
])
def test_values_that_fit(check_row, settings, value):
    assert check_row(settings, value)["detail"] == "its directory lists 1 tenant"


PATTERN = "[pool t_*]\ndirectory = control\ndirectory_query = select 1\n"
CLIENT = "\n[client a]\nuid = 1\nallow = query\ndatabases = "


@pytest.mark.parametrize(("text", "cause"), [
    ("[pool t_*]\nurl = sqlite:${row.x}", "only in a pattern that has a directory"),
    ("[pool t_*]\nurl = sqlite:a\ndirectory = control", "needs a directory_query"),
    ("[pool t_*]\nurl = sqlite:a\ndirectory_query = select 1", "names no directory"),
    (PATTERN.replace("t_*", "t") + "url = sqlite:a", "whose name has a *"),
    (PATTERN.replace("control", "contrl") + "url = sqlite:a", 'serves the database "contrl"'),
    (PATTERN.replace("control", "t_1") + "url = sqlite:a", "itself comes from a directory"),
    (PATTERN.replace("1", "${match}") + "url = sqlite:a", "the same for all of the names"),
    (PATTERN.replace("1", "${row.x}") + "url = sqlite:a", "cannot come from a row"),
    (PATTERN + "url = ${row.url}", "not its scheme"),
    (PATTERN + "url = sqlite:a\ndirectory_refresh = 0", "at least 10ms"),
    (PATTERN + "url = postgresql://${row.user}@localhost/d" + CLIENT + "t_a", "one login"),
    (PATTERN + "url = postgresql://app@${row.host}/d" + CLIENT + "control", "one login"),
    (PATTERN + "url = postgresql://app@${row.host}/d" + CLIENT + "t_*", "one login"),
    (PATTERN + "url = sqlite:${row.x}.db" + CLIENT + "t_a", "one login or file"),
    (PATTERN + "url = postgresql://u_${match}@${row.host}/${row.db}" + CLIENT + "t_a", "a ledger"),
    (PATTERN + "url = postgresql://u_${match}@${row.host}/db_${match}" + CLIENT + "t_a", None),
    (PATTERN + "url = postgresql://u_${match}@${row.host}/${row.db}\nledger_table = l_${match}"
     + CLIENT + "t_a", None),
    (PATTERN + "url = postgresql://other@${row.host}/d" + CLIENT + "t_*", None),
    (PATTERN + "url = sqlite:${row.x}/${match}.db" + CLIENT + "t_a", None),
])
def test_the_configuration_is_checked(tmp_path, penstock, text, cause):
    (tmp_path / "p.ini").write_text(f"[pool control]\nurl = postgresql://app@localhost/c\n{text}\n")
    result = penstock("check", "-c", "p.ini", "--offline")
    assert result.status == (1 if cause else 0), result.stderr
    assert (cause or "") in result.stderr


def test_check_tries_a_listed_name(home, serve):
    daemon = serve()
    result = daemon.run("check", "-c", daemon.config, "t_a", "t_b")
    assert result.status == 1
    assert "t_a: ok" in result.stdout and 'does not list "t_b"' in result.stderr
