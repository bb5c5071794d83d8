"""Session state never leaks to another client, and never silently vanishes."""

import pytest

from .checks import fails_with, setting, value

pytestmark = pytest.mark.threads

SETTER = """create function remember(v text) returns void language plpgsql as
            $$ begin perform set_config('app.who', v, false); end $$"""


@pytest.mark.parametrize("name, wanted, sql", [
    ("work_mem", "7MB", "set work_mem = '7MB'"),
    ("TimeZone", "Asia/Tokyo", "/* a */ SET /* b */ TIME ZONE 'Asia/Tokyo'"),
    ("search_path", '"a b", c', 'select 1; set search_path = "a b", c; select 2'),
    ("work_mem", "7MB", "begin; set work_mem = '7MB'; commit"),
    ("work_mem", "7MB", "update pg_settings set setting = '7MB' where name = 'work_mem'"),
    ("default_transaction_read_only", "on", "set session characteristics as transaction read only"),
    ("role", "pg_monitor", "set role pg_monitor"),
    ("session_authorization", "pg_monitor", "set session authorization pg_monitor"),
    ("app.who", "it's \\ é", "set app.who = 'it''s \\ é'"),
    ("app.who", "a", 'set "App"."Who" to a'),
    ("local.who", "a", "set local.who to a"),
    ("app.who", "a", "select pg_catalog.\"set_config\"('app.who', 'a', false)"),
    ("app.who", "a", "do $$ begin execute 'set app.who = a'; end $$"),
    ("app.who", "a", "select remember('a')"),
    ("app.who", "a", "select outer_call()"),
    ("app.who", "a", "select * from by_view"),
    ("app.who", "a", "insert into by_trigger values (1)"),
])
def test_a_setting_follows_its_client(pg, front, name, wanted, sql):
    pg.execute(SETTER, "create function outer_call() returns void return remember('a')")
    if "by_view" in sql:
        pg.execute("create view by_view as select remember('a')::text")
    if "by_trigger" in sql:
        pg.execute("""create table by_trigger (a int);
            create function fired() returns trigger language plpgsql as
            $$ begin set app.who = 'a'; return new; end $$;
            create trigger t before insert on by_trigger for each row execute function fired()""")
    one, other = front.connect(), front.connect()
    usual = setting(other, name)
    one.execute(sql)
    for _ in range(2):
        assert setting(other, name) == usual != wanted
        assert setting(one, name) == wanted
    assert front.daemon.pool("app")["pinned"] == 0


def test_a_setting_whose_name_is_a_parameter(front):
    one, other = front.connect(), front.connect()
    one.execute("select set_config(%s, %s, %s)", ["app.who", "a", False])
    assert (setting(other, "app.who"), setting(one, "app.who")) == ("", "a")


def test_a_routine_that_a_client_has_just_made(roomy):
    one, other = roomy.connect(), roomy.connect()
    with one.transaction():
        other.execute("select 1")
        one.execute(SETTER)
    with one.transaction():
        other.execute("select remember('a')")
    with one.transaction(), other.transaction():
        assert (setting(one, "app.who"), setting(other, "app.who")) == ("", "a")
    with other.transaction(), one.transaction():
        assert (setting(one, "app.who"), setting(other, "app.who")) == ("", "a")


@pytest.mark.parametrize("sql", [
    "begin; set work_mem = '7MB'; rollback",
    "begin; set local work_mem = '7MB'; commit",
    "select set_config('work_mem', '7MB', true)",
    "set work_mem = '7MB'; reset work_mem",
])
def test_a_setting_that_did_not_last(front, sql):
    one, other = front.connect(), front.connect()
    one.execute(sql)
    assert setting(other, "work_mem") == setting(one, "work_mem") == "4MB"


def test_settings_of_the_login_and_of_init_sql(start_front):
    front = start_front("max_total = 1\ninit_sql = set work_mem = '5MB'")
    one = front.connect(options=r"-c search_path=a,\ b --lock-timeout=3s", application_name="one")
    other = front.connect(client_encoding="LATIN1")
    for _ in range(2):
        assert value(other, "select 'é' || length('é')") == "é1"
        assert setting(other, "search_path") == '"$user", public'
        assert [setting(one, name) for name in ("search_path", "lock_timeout", "work_mem")] == [
            "a, b", "3s", "5MB"]
    assert one.info.parameter_status("application_name") == "one"
    assert other.info.parameter_status("client_encoding") == "LATIN1"
    # Those under which Penstock writes are not for clients.
    assert setting(one, "extra_float_digits") == "1"


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize("sql", ["reset all", "discard all", "reset search_path",
                                 "set search_path to default"])
def test_reset_goes_back_to_the_login(front, sql, extended):
    one = front.connect(options="-c search_path=mine", client_encoding="LATIN1")
    one.execute("set search_path = other")
    if extended:
        with one.pipeline():
            one.execute(sql)
            shown = one.execute("show search_path")
        assert shown.fetchall() == [("mine",)]
    else:
        one.execute(sql)
    assert setting(one, "search_path") == "mine"
    assert one.info.parameter_status("client_encoding") == "LATIN1"


def test_reset_in_the_middle_of_a_query_is_refused(front):
    one = front.connect(options="-c search_path=mine")
    with fails_with("0A000"):
        one.execute("reset all; create table t (a int)")
    one.execute("select pg_advisory_unlock_all(); reset all; close all; unlisten *")
    front.connect(application_name="nothing to lose").execute("reset all; select 1")
    assert setting(one, "search_path") == "mine"


def test_a_bad_setting_fails_the_login_alone(front):
    with pytest.raises(Exception, match="unrecognized configuration parameter"):
        front.connect(options="-c nonsense=1")
    assert value(front.connect(), "select 1") == 1
    assert front.daemon.pool("app")["opened"] == 1


@pytest.mark.parametrize("make, count, free", [
    ("create temp table t (a int)", "select count(to_regclass('t'))", "drop table t"),
    ("select 1 into temp t", "select count(to_regclass('t'))", "discard temp"),
    ("select make_table()", "select count(to_regclass('t'))", "discard all"),
    ("listen news", "select count(*) from pg_listening_channels()", "unlisten *"),
    ("select pg_advisory_lock(1)",
     "select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()",
     "select pg_advisory_unlock(1)"),
    ("declare c cursor with hold for select 1",
     "select count(*) from pg_cursors where is_holdable", "close c"),
    ("prepare p as select 1",
     "select count(*) from pg_prepared_statements where name = 'p'", "deallocate p"),
    ("set temp_buffers = 999",
     "select (current_setting('temp_buffers') = '7992kB')::int", "reset temp_buffers"),
])
def test_other_state_pins_its_client(pg, start_front, make, count, free):
    pg.execute("create function make_table() returns void language plpgsql as"
               " $$ begin create temporary table t (a int); end $$")
    front = start_front("max_total = 2")
    one, other = front.connect(), front.connect()
    one.execute(make)
    front.await_pool(pinned=1)
    assert front.daemon.metric("pinned_connections") == 1
    assert (value(other, count), value(one, count)) == (0, 1)

    one.execute(free)
    front.await_pool(pinned=0, active=0)
    one.execute(make)
    one.close()
    front.await_pool(pinned=0, active=0)
    with other.transaction():
        assert value(other, count) == value(front.connect(), count) == 0
    assert front.daemon.pool("app")["closed"] == 0


@pytest.mark.parametrize("sql", [
    "select pg_advisory_xact_lock(1)",
    "begin; create temp table t (a int) on commit drop; commit",
    "begin; declare c cursor for select 1; commit",
    "begin; listen news; rollback",
    "select 'pg_advisory_lock(1)' -- listen",
])
def test_what_ends_with_its_transaction_pins_nobody(front, sql):
    front.connect().execute(sql)
    front.await_pool(active=0)


@pytest.mark.parametrize("sql", ["select setseed(0.5)",
                                 "select set_config('app.' || 'who', 'a', false)"])
def test_state_that_cannot_be_asked_about_costs_the_connection(front, sql):
    one = front.connect()
    one.execute(sql)
    one.execute("select 1")
    front.await_pool(pinned=1)
    one.close()
    front.await_pool(closed=1)


def test_what_init_sql_prepares_pins_only_a_client_that_changes_it(start_front):
    front = start_front("max_total = 1\ninit_sql = prepare seven as select 7")
    for change in "prepare eight as select 8", "deallocate seven", "discard all":
        one, other = front.connect(), front.connect()
        one.execute("set work_mem = '7MB'")
        assert value(one, "execute seven") == value(other, "execute seven") == 7
        one.execute(change)
        front.await_pool(pinned=1)
        one.close()


def test_state_from_what_init_sql_prepares(start_front):
    front = start_front("max_total = 1\n"
                        "init_sql = prepare put as select set_config($1, 'a', false)")
    one, other = front.connect(), front.connect()
    one.execute("execute put('app.who')")
    assert (setting(other, "app.who"), setting(one, "app.who")) == ("", "a")


def test_notifications_and_notices(pg, roomy):
    listener, heard = roomy.connect(), []
    listener.add_notice_handler(lambda notice: heard.append(notice.message_primary))
    listener.execute("do $$ begin raise notice 'hello'; end $$; listen news")
    roomy.connect().execute("notify news, 'first'")
    assert next(listener.notifies()).payload == "first"
    own = []
    listener.add_notify_handler(lambda notification: own.append(notification.pid))
    listener.execute("notify news")
    assert heard == ["hello"] and own == [listener.info.backend_pid]


def test_lastval_is_never_another_clients(pg, front):
    pg.execute("create table t (id serial)")
    one, other = front.connect(), front.connect()
    one.execute("insert into t default values")
    with other.transaction():
        other.execute("insert into t default values")
        assert value(other, "select lastval()") == 2
    with fails_with("55000"):
        one.execute("select currval('t_id_seq')")
    # Now that it has shown that it relies on them, it keeps its connection.
    front.await_pool(pinned=1)
    one.execute("insert into t default values")
    assert value(one, "select lastval()") == 3
    one.execute("discard all")
    front.await_pool(pinned=0)


def test_http_and_clients_take_turns_on_one_connection(pg, front):
    pg.execute("create table t (day date, name text)")
    one = front.connect(client_encoding="LATIN1")
    one.execute("set datestyle = 'SQL, DMY'; set search_path = nowhere; set role pg_monitor")
    for count in range(1, 4):
        assert value(one, "select '1/2/2003'::date::text", prepare=True) == "01/02/2003"
        front.daemon.write("app", "t", {"day": "2003-02-01", "name": "é"}).ok()
        front.daemon.sql("app", "select set_config('work_mem', '7MB', false)").ok()
        assert setting(one, "work_mem") == "4MB"
    assert pg.rows("select day::text, name, count(*) from t group by 1, 2") == [
        ("2003-02-01", "é", count)]
    assert front.daemon.pool("app")["opened"] == 1


def test_tenants_that_share_a_connection(pg, start_front):
    role = f"{pg.name}_tenant"
    pg.execute(f"create role {role}")
    for name in "ab":
        pg.execute(f"create schema {name}; create table {name}.t as select '{name}' as name;"
                   f"grant usage on schema {name} to public; grant all on {name}.t to public")
    front = start_front(more=f"""
        [pool t_*]
        url = "{pg.url}"
        max_shared = 1
        init_sql = set log_min_duration_statement = '1h'
        tenant_schema = ${{match}}
        tenant_role = {role}
        tenant_setting = app.tenant=${{match}}
        allow_any_name = true
        """)
    clients = {name: front.connect(f"t_{name}") for name in "ab"}
    sql = "select name || current_setting('app.tenant') || current_user from t"
    for reset in "select 1", "reset all", "discard all", "reset role", "reset app.tenant":
        for name, client in clients.items():
            assert value(client, sql, prepare=reset == "select 1") == f"{name}{name}{role}"
            with client.pipeline():
                client.execute(reset)
                after = client.execute(sql, prepare=False)
            assert after.fetchall() == [(f"{name}{name}{role}",)]
    # Npgsql's pool sends the first.
    for reset in ("reset all;close all;unlisten *;select pg_advisory_unlock_all();discard temp",
                  "do $$ begin reset role; reset all; end $$"):
        clients["a"].execute(reset)
        assert value(clients["a"], sql, prepare=False) == f"aa{role}"
    with pytest.raises(Exception, match="there is no schema"):
        front.connect("t_c")
