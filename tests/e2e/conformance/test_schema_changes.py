"""A table that changes before or during a write: every value is stored exactly, or refused."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal

import pytest

from harness import wait_until

from .checks import counts, failure, ids, rejects, table
from .flavours import each_flavour, on

pytestmark = each_flavour
on_servers = on("postgres", "mariadb")

PRICES = "create table t (id int primary key, price decimal(10,4))"
WAITERS = {
    "postgres": "select count(*) from pg_stat_activity"
                " where datname = current_database() and wait_event_type = 'Lock'",
    "mariadb": "select count(*) from information_schema.processlist"
               " where db = database() and state like 'Waiting for table%'",
}


def retype(flavour, column, new_type, name="t"):
    if flavour.name == "postgres":
        return f"alter table {name} alter {column} type {new_type}"
    return f"alter table {name} modify {column} {new_type}"


def prices(first, last, price="1.2345"):
    return [{"id": n, "price": price} for n in range(first, last + 1)]


@pytest.fixture
def behind(db, flavour):
    """behind(ddl, request) has the request wait for the table while the DDL runs."""
    @contextmanager
    def locked(name):
        with closing(db.connect()) as rival:
            is_postgres = flavour.name == "postgres"
            db.server.run_script(rival, f"begin; lock table {name} in exclusive mode"
                                 if is_postgres else f"lock tables {name} write")
            yield rival
            db.server.run_script(rival, "commit" if is_postgres else "unlock tables")

    def run(ddl, request, name="t"):
        with ThreadPoolExecutor() as threads:
            with locked(name) as rival:
                reply = threads.submit(request)
                wait_until(lambda: db.value(WAITERS[flavour.name]), "the write to wait")
                db.server.run_script(rival, ddl)
            return reply.result()

    return run


@on_servers
@pytest.mark.parametrize("kind", ("insert", "upsert"))
@pytest.mark.parametrize("count", (1, 50))
def test_a_write_that_waits_behind_a_smaller_scale(db, write, flavour, behind, kind, count):
    db.execute(PRICES)
    reply = behind(retype(flavour, "price", "decimal(10,2)"),
                   lambda: write("t", prices(1, count), statement_type=kind))
    assert failure(reply) == "bad_value" and db.count("t") == 0


@on_servers
@pytest.mark.parametrize("count", (1, 50))
def test_a_write_that_waits_behind_a_time_zone(db, start_daemon, flavour, behind, count):
    db.execute(f"create table t (id int primary key, at {flavour.timestamp})")
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\ndatabase_time_zone = America/Chicago')
    records = [{"id": n, "at": "2026-01-05T12:00:00Z"} for n in range(count)]
    reply = behind(retype(flavour, "at", flavour.instant), lambda: daemon.write("a", "t", records))
    assert counts(reply) == (count, 0, 0)
    in_utc = ("select distinct at at time zone 'UTC' from t" if flavour.name == "postgres" else
              "select distinct convert_tz(at, @@time_zone, '+00:00') from t")
    assert db.value(in_utc) == datetime(2026, 1, 5, 12)


@on_servers
def test_a_record_is_not_rejected_by_a_type_that_is_gone(db, write, flavour, behind):
    db.execute("create table t (id int primary key, price decimal(10,2))")
    reply = behind(retype(flavour, "price", "decimal(10,4)"),
                   lambda: write("t", prices(1, 1, "1") + prices(2, 2), max_errors=-1))
    assert counts(reply) == (2, 0, 0) and table(db)[1] == (2, Decimal("1.2345"))


@on_servers
def test_in_a_client_transaction(db, daemon, write, flavour, behind):
    db.execute(PRICES, "create table other (id int)")
    held = daemon.begin(db)
    write("other", {"id": 1}, transaction=held).ok()
    reply = behind(retype(flavour, "price", "decimal(10,2)"),
                   lambda: write("t", prices(1, 1) + prices(2, 2, "1.5"), max_errors=1,
                                 transaction=held))
    daemon.post(f"/v1/transactions/{held}/commit").ok()
    assert rejects(reply) == {1: "bad_value"}
    assert (ids(db), ids(db, "other")) == ([2], [1])


@on_servers
def test_rows_that_sql_follows(db, write, flavour, behind):
    """On MariaDB that SQL commits them."""
    db.execute(PRICES)
    reply = behind(retype(flavour, "price", "decimal(10,2)"),
                   lambda: write("t", prices(1, 1), post_sql="create table other (id int)"))
    assert failure(reply) == "bad_value" and db.count("t") == 0


def test_a_request_may_alter_its_own_table(db, write):
    db.execute(PRICES)
    assert counts(write("t", prices(1, 2), post_sql="alter table t add a int")) == (2, 0, 0)
    assert ids(db) == [1, 2]


def test_a_stream_that_alters_its_table_and_has_rejects(db, write):
    db.execute(PRICES)
    stream = [{"op": "u", "id": 1}, {"op": "sql", "q": "alter table t add a int"},
              {"op": "u", "id": 2, "a": 5}, {"op": "u", "id": "x"}]
    reply = write("t", stream, type_field="op", sql_field="q", max_errors=1, reject_table="bad")
    assert rejects(reply) == {4: "bad_value"} and db.count("bad") == 1
    assert table(db, "t", "id, a") == [(1, None), (2, 5)]


@on("postgres")
def test_a_snapshot_that_is_older_than_the_change(db, write, flavour, behind):
    db.execute(PRICES)
    reply = behind(retype(flavour, "price", "decimal(10,2)"),
                   lambda: write("t", prices(1, 1),
                                 pre_sql="set transaction isolation level repeatable read"))
    assert db.count("t") == 0 and failure(reply) == "bad_value"

    db.execute("begin; alter table t add a int; rollback")
    reply = write("t", prices(1, 1, "1.5"), pre_sql="set transaction isolation level serializable")
    assert counts(reply) == (1, 0, 0)


@on_servers
def test_a_reject_table_that_changes(db, start_daemon, flavour, behind):
    db.execute(PRICES, f"create table bad (record int, rejected_at {flavour.timestamp})")
    daemon = start_daemon(f'[pool a]\nurl = "{db.url}"\ndatabase_time_zone = America/Chicago')
    reply = behind(retype(flavour, "rejected_at", flavour.instant, "bad"),
                   lambda: daemon.write("a", "t", {"id": "x"}, max_errors=1, reject_table="bad"),
                   "bad")
    assert counts(reply) == (0, 0, 1)
    assert db.value("select count(*) from bad where rejected_at > now() - interval '1' hour") == 1


@on_servers
def test_a_change_between_two_commits(db, start_daemon, start_proxy, flavour):
    db.execute(PRICES)
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"a": proxy.url(db)})
    daemon.write("a", "t", prices(0, 0)).ok()
    committed = proxy.stall_at(b"commit", "after")
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(daemon.write, "a", "t", prices(1, 30), commit=10)
        assert committed.wait(60)
        db.execute(retype(flavour, "price", "decimal(10,2)"))
        proxy.resume()
    assert reply.result().code == "bad_value" and reply.result()["committed"] == 10
    assert ids(db) == list(range(11))


@on("sqlite")
def test_a_table_replaced_between_two_commits(db, daemon, write):
    db.execute(PRICES)
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(write, "t", prices(1, 1000), commit=2)
        wait_until(lambda: db.count("t"), "the first commit")
        daemon.sql(db, "alter table t rename to old;"
                       "create table t (id int primary key, price decimal(10,2))").ok()
    assert reply.result()["committed"] == db.count("old") and db.count("t") == 0


@on_servers
def test_under_steady_load(db, write, flavour):
    """Writes are merged, and on PostgreSQL share a round trip with their commit."""
    db.execute("create table t (id int primary key, price decimal(10,4), narrow int default 0)")
    also = ", alter narrow set default 1"

    def write_until_refused(first):
        for n in range(first, first + 100_000):
            if (reply := write("t", prices(n, n))).status != 200:
                return failure(reply)

    with ThreadPoolExecutor(4) as threads:
        codes = threads.map(write_until_refused, range(0, 400_000, 100_000))
        wait_until(lambda: db.count("t") > 150, "steady load")
        db.execute(retype(flavour, "price", "decimal(10,2)") + also)
    assert set(codes) == {"bad_value"}
    assert db.value("select count(*) from t where narrow = 1") == 0


def logged_stream(db, write, make_triggers):
    """The order in which triggers see a stream, if they are made just after an earlier one."""
    db.execute("insert into t (id) values (2), (4), (6)")
    stream = [{"op": "u" if n % 2 else "d", "id": n} for n in range(1, 7)]
    write("t", [{"op": "u", "id": 8}, {"op": "d", "id": 8}], type_field="op").ok()
    db.execute(*make_triggers)
    assert counts(write("t", stream, type_field="op")) == (6, 0, 0)
    return [row[0] for row in db.rows("select id from log order by n")]


def logging(flavour, name):
    return [f"create table log (n {flavour.serial}, id int)",
            flavour.trigger("added", "after insert", name, "insert into log (id) values (new.id)"),
            flavour.trigger("gone", "after delete", name, "insert into log (id) values (old.id)")]


def test_a_new_trigger_sees_records_in_order(db, write, flavour):
    db.execute("create table t (id int primary key)")
    assert logged_stream(db, write, logging(flavour, "t")) == [1, 2, 3, 4, 5, 6]


@on("postgres")
def test_a_new_trigger_on_a_partition_sees_records_in_order(db, write, flavour):
    db.execute("create table t (id int primary key) partition by range (id)",
               "create table middle partition of t default partition by range (id)",
               "create table leaf partition of middle default")
    assert logged_stream(db, write, logging(flavour, "leaf")) == [1, 2, 3, 4, 5, 6]


def test_a_new_foreign_key_keeps_deletes_in_order(db, write):
    """Row 4 is free to go only once row 5 has taken the child with it."""
    db.execute("create table t (id int primary key)", "create table spare (id int)",
               "insert into t values (1), (2), (3), (4), (5)")
    write("t", [{"id": 8}, {"id": 9}], statement_type="delete").ok()
    db.execute("drop table spare",
               "create table child (a int, b int, foreign key (a) references t (id)"
               " on delete cascade, foreign key (b) references t (id))",
               "insert into child values (5, 4)")
    stream = [{"op": "d", "id": 1}, {"op": "d", "id": 4}, {"op": "d", "id": 4, "x": None},
              {"op": "d", "id": 2}, {"op": "d", "id": 3}, {"op": "d", "id": 5}]
    reply = write("t", stream, type_field="op", max_errors=-1)
    assert rejects(reply) == {2: "constraint", 3: "constraint"} and ids(db) == [4]


@on("mariadb")
def test_cascades_from_a_column_that_is_not_unique(db, write):
    if db.server.scheme == "mysql":
        pytest.skip("MySQL refuses such a foreign key")
    db.execute("create table t (id int primary key, code int, a int, index (code))",
               "insert into t (id, code) values (1, 0), (2, 5), (3, 5)")
    write("t", [{"id": 1, "a": 1}, {"id": 2, "a": 1}], statement_type="update").ok()
    db.execute("create table child (code int, foreign key (code) references t (code)"
               " on update cascade)", "insert into child values (5)")
    stream = [{"id": 2, "a": 2}, {"id": 2, "code": 6}, {"id": 3, "code": 7}]
    assert counts(write("t", stream, statement_type="update")) == (3, 0, 0)
    assert db.value("select code from child") == 6


def test_tables_that_swap_names(db, write):
    db.execute(PRICES, "create table next (id int primary key, price decimal(10,2))")
    write("t", prices(1, 1)).ok()
    db.execute("alter table t rename to old", "alter table next rename to t")
    assert failure(write("t", prices(2, 2))) == "bad_value" and db.count("t") == 0


def test_a_table_that_is_gone_takes_not_even_an_empty_body(db, write):
    db.execute(PRICES)
    write("t", prices(1, 1)).ok()
    db.execute("drop table t")
    assert failure(write("t", "")) == "unknown_table"


@on_servers
def test_a_name_in_another_case_gives_way_to_the_exact_one(db, write):
    db.execute("create table items (id int)")
    write("Items", {"id": 1}).ok()
    db.execute('create table "Items" (id int)')
    write("Items", {"id": 2}).ok()
    assert (ids(db, "items"), ids(db, '"Items"')) == ([1], [2])


@on("postgres")
def test_a_domain_that_changes(db, write):
    db.execute("create domain required as int not null", "create domain outer_one as required",
               "create table t (id int, a required)")
    assert failure(write("t", {"id": 1})) in ("unmatched_column", "constraint")
    db.execute("alter domain required drop not null")
    assert counts(write("t", {"id": 1})) == (1, 0, 0)


@on("postgres")
def test_a_trigger_that_creates_children_of_its_table(db, write, flavour):
    db.execute("create table t (id int)", flavour.trigger(
        "split", "before insert", "t",
        "execute format('create table t%s (primary key (id)) inherits (t)', new.id)"))
    assert counts(write("t", [{"id": 1}, {"id": 2}])) == (2, 0, 0)


@on("mariadb")
def test_the_table_behind_a_view(db, write, flavour):
    db.execute(PRICES, "create view v as select * from t")
    write("v", prices(1, 1)).ok()
    db.execute(retype(flavour, "price", "decimal(10,2)"))
    assert failure(write("v", prices(2, 2))) == "bad_value" and ids(db) == [1]


@on("mariadb")
def test_an_engine_that_cannot_roll_back(db, write):
    db.execute(PRICES)
    write("t", prices(1, 1)).ok()
    db.execute("alter table t engine = MyISAM")
    assert failure(write("t", prices(2, 2))) == "nontransactional" and ids(db) == [1]
    db.execute("alter table t engine = InnoDB")
    assert counts(write("t", prices(2, 2))) == (1, 0, 0)


@on("mariadb")
def test_rows_that_a_rollback_leaves_are_not_sent_again(db, write, flavour):
    db.execute("create table t (id int check (id > 0))",
               "create table log (id int) engine = MyISAM",
               flavour.trigger("added", "after insert", "t", "insert into log values (new.id)"))
    assert write("t", [{"id": 1}, {"id": 0}])["outcome"] == "unknown" and ids(db, "log") == [1]


@pytest.mark.engines("mariadb")
def test_an_engine_that_cannot_roll_back_behind_views(db, write):
    db.execute('create table "a`b" (id int)', 'create view near as select * from "a`b"',
               "create view v as select * from near")
    write("v", {"id": 1}).ok()
    db.execute('alter table "a`b" engine = MyISAM')
    assert failure(write("v", {"id": 2})) == "nontransactional" and ids(db, "v") == [1]


@on_servers
def test_an_account_that_may_only_insert(db, start_daemon, flavour, behind, cleanup):
    if db.engine.startswith("pgbouncer"):
        pytest.skip("the pooler knows only one account")
    user, password = f"only_{db.name}", db.server.password
    db.execute(PRICES)
    if flavour.name == "postgres":
        db.execute(f"create user {user} password '{password}'",
                   f"grant insert (id, price) on t to {user}")
        cleanup.callback(db.execute, f"drop owned by {user}; drop user {user}")
    else:
        db.execute(f"create user {user} identified by '{password}'", f"grant insert on t to {user}")
        cleanup.callback(db.execute, f"drop user {user}")
    daemon = start_daemon(pools={"a": db.url.replace(db.server.user, user, 1)})
    assert counts(daemon.write("a", "t", prices(1, 1))) == (1, 0, 0)
    reply = behind(retype(flavour, "price", "decimal(10,2)"),
                   lambda: daemon.write("a", "t", prices(2, 2)))
    assert failure(reply) == "bad_value" and ids(db) == [1]
