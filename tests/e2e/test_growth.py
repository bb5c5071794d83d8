"""The work that a request makes grows no faster than its records. Work is counted, not timed."""

from contextlib import closing
from itertools import cycle

import pytest

from harness import Daemon, wait_until

postgres = pytest.mark.engines("postgres")

SMALL_TABLE = """
    create table t (id int primary key, code int, ref int, filler text, spare int)
        with (autovacuum_enabled = off);
    insert into t (id) values (0)"""

OBSERVERS = {
    "second index": "create unique index on t (code)",
    "trigger": """
        create function look() returns trigger language plpgsql
            as $$ begin perform from t where id = new.id; return new; end $$;
        create trigger look before insert on t for each row execute function look()""",
    "own parent": "alter table t add foreign key (ref) references t",
}


def write_and_leave(db, records, **options):
    """The server publishes a session's statistics when it ends."""
    with Daemon(pools={"p": db.url}) as daemon:
        reply = daemon.write("p", "t", records, **options).ok()
    wait_until(lambda: db.value(
        "select count(*) = 1 from pg_stat_activity where datname = current_database()"
        " and backend_type = 'client backend'"), "the sessions to end")
    return reply


@postgres
@pytest.mark.parametrize("observer, kinds, options", [
    ("second index", "upsert", {}),
    ("second index", "insert update", {}),
    ("second index", "insert insert delete", {"returning": "id"}),
    ("second index", "upsert", {"commit": 10}),
    ("trigger", "upsert", {}),
    ("own parent", "insert", {}),
])
def test_a_small_analysed_table_is_not_scanned_as_it_grows(db, observer, kinds, options):
    db.execute(SMALL_TABLE, OBSERVERS[observer], "analyze t")
    # An update or a delete is of the row that the record before it made.
    records = [{"op": kind, "id": n + (kind in ("insert", "upsert")), "code": n,
                "ref": max(n - 1, 0), "filler": "." * 100}
               for n, kind in zip(range(6000), cycle(kinds.split()))]
    assert write_and_leave(db, records, type_field="op", **options)["written"] == len(records)
    # Only the first thousand records scan: for the update, for the key and in the trigger.
    assert db.value("select seq_tup_read from pg_stat_user_tables") < 1600 * 1000


@postgres
@pytest.mark.parametrize("keys", [1, 5])
@pytest.mark.parametrize("variety", ["plain", "versions", "optional field", "deletes", "unique"])
def test_changes_to_a_hot_key_leave_few_versions(db, keys, variety):
    """Each version that a transaction keeps is a step for each of its later changes."""
    db.execute("""
        create extension pageinspect;
        create table t (id int primary key, a int, b int) with (autovacuum_enabled = off)""",
               "create unique index on t (a)" if variety == "unique" else "select")
    records = [{"op": "delete" if variety == "deletes" and n % 7 == 6 else "upsert",
                "id": n % keys, "a": n,
                **({} if variety == "optional field" and n % 3 else {"b": n})}
               for n in range(3000)]
    # An old snapshot keeps the server from pruning what was committed.
    with closing(db.connect()) as with_snapshot:
        with_snapshot.cursor().execute("begin isolation level repeatable read; select 1")
        with Daemon(pools={"p": db.url}) as daemon:
            reply = daemon.write("p", "t", records, type_field="op",
                                 version_field="a" if variety == "versions" else None).ok()
        assert reply["written"] == len(records)
        assert db.value("""
            select count(*) from generate_series(0, pg_relation_size('t') / 8192 - 1) page,
                heap_page_items(get_raw_page('t', page::int))
            where pg_xact_status(t_xmin::text::xid8) = 'committed'""") <= 6 * keys
    assert db.rows("select a from t order by 1") == [
        (last["a"],) for last in records[-keys:] if last["op"] == "upsert"]


@postgres
def test_an_overwritten_change_to_a_hot_key_is_still_judged(db, write):
    db.execute("create table t (id int primary key, a int check (a >= 0))")
    records = [{"id": 1, "a": -1 if n in (400, 900) else n} for n in range(1, 1001)]
    assert write("t", records, statement_type="upsert")["error"]["record"] == 400
    reply = write("t", records, statement_type="upsert", max_errors=-1).ok()
    assert [reject["record"] for reject in reply["rejects"]] == [400, 900]
    assert reply["written"] == 998 and db.rows("select id, a from t") == [(1, 1000)]


@pytest.mark.engines("sqlite")
def test_records_that_each_roll_the_transaction_back_have_a_limit(db, write):
    db.execute("""
        create table t (id integer primary key);
        create trigger picky before insert on t when new.id < 0
            begin select raise(rollback, 'not that one'); end""")
    good = [{"id": n} for n in range(1, 20001)]
    bad = [{"id": -n} for n in range(1, 201)]

    reply = write("t", good + bad, max_errors=-1, commit=20000)
    assert (reply["outcome"], reply.code, reply["committed"]) == ("failure", "constraint", 20000)
    assert "RAISE(ABORT)" in reply["error"]["hint"]
    assert write("t", bad, max_errors=-1).ok()["rejected"] == 200


@postgres
@pytest.mark.parametrize("statement_type", ["insert", "upsert", "update"])
@pytest.mark.parametrize("gap", [1, 2, 50])
def test_rejects_do_not_have_the_rest_sent_again_and_again(db, write, statement_type, gap):
    db.execute("""
        create sequence tries;
        create table t (id int primary key, a int check (nextval('tries') > 0 and a > 0))""")
    if statement_type == "update":
        db.execute("insert into t select generate_series(1, 1000), 1; alter sequence tries restart")
    records = [{"id": n, "a": n % gap} for n in range(1, 1001)]
    reply = write("t", records, statement_type=statement_type, max_errors=-1).ok()
    assert reply["rejected"] == 1000 // gap
    assert db.value("select last_value from tries") <= 8 * len(records)
