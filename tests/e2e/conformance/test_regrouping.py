"""Triggers, unique indexes and cascades get the results of record order, whatever is regrouped."""

import pytest

from .checks import counts
from .flavours import each_flavour, on

pytestmark = each_flavour
native_postgres = pytest.mark.engines("postgres")

# Enough rows for every engine to regroup them.
FILL = [{"op": "u", "id": key} for key in range(100, 200)]


def upsert(key, **values):
    return {"op": "u", "id": key, **values}


def delete(key):
    return {"op": "d", "id": key}


def rejected(write, records, **options):
    reply = write("t", records, type_field="op", max_errors=-1, **options)
    assert reply["outcome"] == "success", reply.json
    return [reject["record"] for reject in reply.json.get("rejects", [])]


def coded(records):
    return [*records, *({**record, "code": record["id"]} for record in FILL)]


@pytest.mark.parametrize("release", [upsert(1, code=9), delete(1)], ids=["update", "delete"])
def test_a_unique_value_is_free_only_after_its_release(db, write, release):
    db.execute("create table t (id int primary key, code int unique); insert into t values (1, 5)")
    assert rejected(write, coded([upsert(2, code=6), upsert(2, code=5), release])) == [2]

    db.execute("delete from t; insert into t values (1, 5)")
    assert rejected(write, coded([release, upsert(2, code=5)])) == []
    assert db.value("select id from t where code = 5") == 2


def test_a_new_row_does_not_pass_an_update_with_a_version(db, write):
    db.execute("create table t (id int primary key, code int unique, v int);"
               "insert into t values (1, 5, 0), (2, 6, 0)")
    records = [{**record, "v": 1} for record in coded([upsert(1, code=7), upsert(3, code=7)])]
    assert rejected(write, records, version_field="v") == [2]


def test_a_referenced_value_is_not_handed_from_row_to_row(db, write):
    db.execute("create table t (id int primary key, code int unique);"
               "create table c (code int, foreign key (code) references t (code));"
               "insert into t values (1, 5); insert into c values (5)")
    assert rejected(write, coded([upsert(1, code=6), upsert(2, code=5)])) == [1, 2]


@pytest.mark.parametrize("depth", [1, 2])
def test_a_delete_is_refused_before_the_cascade_that_would_allow_it(db, write, depth):
    db.execute("create table t (id int primary key);"
               "create table c (id int primary key, owner int,"
               " foreign key (owner) references t (id) on delete cascade);"
               "create table d (owner int, other int, foreign key (other) references t (id),"
               f" foreign key (owner) references {'tc'[depth - 1]} (id) on delete cascade);"
               "insert into t values (1), (2), (3), (4), (5);"
               "insert into c values (1, 1); insert into d values (1, 2)")
    assert rejected(write, [upsert(2), *map(delete, (2, 1, 3, 4, 5)), *FILL]) == [2]
    assert db.rows("select id from t where id < 100") == [(2,)]


@on("postgres", "mariadb")
def test_a_cascade_that_leads_back_comes_before_later_records(db, write):
    db.execute("create table t (id int primary key, c int);"
               "create table c (id int primary key, t int,"
               " foreign key (t) references t (id) on delete cascade);"
               "alter table t add foreign key (c) references c (id) on delete cascade;"
               "insert into t values (1, null); insert into c values (1, 1);"
               "insert into t values (2, 1)")
    assert rejected(write, [upsert(1), delete(1), upsert(2), *FILL]) == []
    assert db.rows("select id, c from t where id < 100") == [(2, None)]


@on("postgres")
@pytest.mark.parametrize("watched", ["c", "grandchild"])
def test_a_new_trigger_on_a_child_sees_deletes_in_order(db, write, flavour, watched):
    db.execute("create table t (id int primary key); create table log (n serial, id int);"
               "create table c (id int primary key references t on delete cascade);"
               "insert into t select generate_series(1, 9); insert into c table t")
    assert rejected(write, [delete(9), *FILL]) == []
    db.execute("create table grandchild (id int references c on delete cascade);"
               "insert into grandchild table c",
               flavour.trigger("note", "after delete", watched,
                               "insert into log (id) values (old.id)"))
    assert rejected(write, [upsert(5), *map(delete, (5, 4, 3, 2, 1)), *FILL]) == []
    assert db.rows("select id from log order by n") == [(5,), (4,), (3,), (2,), (1,)]


@on("postgres", "mariadb")
def test_a_clock_trigger_that_becomes_another_sees_records_in_order(db, write, flavour):
    db.execute(f"create table t (id int primary key, at {flavour.timestamp});"
               f"create table log (n {flavour.serial}, id int)",
               flavour.clock_trigger("touch", "before update", "t", "at"))
    assert rejected(write, FILL) == []
    note = "insert into log (id) values (new.id)"
    if flavour.name == "postgres":
        db.execute("create or replace function touch() returns trigger language plpgsql"
                   f" as $$ begin new.at := now(); {note}; return new; end $$")
    else:
        db.execute("drop trigger touch", flavour.trigger("touch", "before update", "t",
                                                         f"set new.at = now(); {note}"))
    records = [FILL[5], *FILL[::-1], FILL[5]]
    assert rejected(write, records) == []
    assert db.rows("select id from log order by n") == [(record["id"],) for record in records]


@on("postgres", "mariadb")
def test_an_update_keeps_the_time_that_only_an_insert_would_replace(db, write, flavour):
    db.execute(f"create table t (id int primary key, at {flavour.timestamp})",
               flavour.clock_trigger("made", "before insert", "t", "at"))
    records = [{**record, "at": "2001-02-03 04:05:06"} for record in FILL]
    assert rejected(write, records + records[:60]) == []
    assert db.value("select count(*) from t where at = '2001-02-03 04:05:06'") == 60


@on("postgres")
def test_an_upsert_fires_only_the_statement_trigger_of_what_it_does(db, write):
    db.execute("create table t (id int primary key); create table log (op text);"
               "create function note() returns trigger language plpgsql"
               " as $$ begin insert into log values (tg_op); return null; end $$;"
               "create trigger note after insert or update on t execute function note()")
    assert rejected(write, FILL + FILL[:7]) == []
    assert db.rows("select op, count(*) from log group by 1 order by 1") == [
        ("INSERT", 100), ("UPDATE", 7)]


@native_postgres
@pytest.mark.parametrize("body, together", [
    ("BEGIN NEW.at = now(); RETURN NEW; END;", True),
    ('begin -- why\n new."at" := current_timestamp(3) at time zone \'UTC\'; return new; end', True),
    ("begin new.at := timezone('utc'::text, clock_timestamp()); return new; end", True),
    (None, True),
    ("begin new.at := (select max(at) from t); return new; end", False),
    ("begin new.at := now(); perform 1; return new; end", False),
])
def test_which_triggers_let_rows_go_together(db, write, body, together):
    """Rows that one statement wrote have one command number."""
    db.execute("create table t (id int primary key, at timestamp)",
               "create extension moddatetime" if body is None else
               f"create function moddatetime() returns trigger language plpgsql as $$ {body} $$",
               "create trigger touch before update on t for each row"
               " execute function moddatetime(at)")
    assert rejected(write, FILL) == []
    assert db.value("select count(distinct cmin::text) from t") == (1 if together else len(FILL))


@on("postgres")
@pytest.mark.parametrize("kind", ["upsert", "insert_ignore"])
@pytest.mark.parametrize("key_type", ["int", "text"])
@pytest.mark.parametrize("present", [None, -1500, -9, 1, 1498])
def test_many_new_keys_with_at_most_one_old(db, write, kind, key_type, present):
    db.execute(f"create table t (id {key_type} primary key, a int)",
               *([f"insert into t values ({present}, 0)"] if present else []))
    keys = [*range(0, 1500, 2), *range(-1500, 0, 3)]
    skipped = present in keys and kind == "insert_ignore"
    errors = db.server.log.count("duplicate key")

    reply = write("t", [{"id": key, "a": 1} for key in keys], statement_type=kind)
    assert counts(reply) == (len(keys) - skipped, skipped, 0)
    assert db.rows("select count(*), sum(a) from t") == [
        (len({*keys, present} - {None}), len(keys) - skipped)]
    assert db.server.log.count("duplicate key") == errors


@on("postgres")
def test_a_long_run_of_rising_keys_that_turns_back(db, write):
    db.execute("create table t (id int primary key, a int)")
    keys = [*range(40_000), *range(39_990, 80_000)]
    errors = db.server.log.count("duplicate key")

    reply = write("t", [{"id": key, "a": n} for n, key in enumerate(keys)], statement_type="upsert")
    assert counts(reply) == (len(keys), 0, 0)
    assert db.rows("select a - id, count(*) from t group by 1 order by 1") == [
        (0, 39_990), (10, 40_010)]
    assert db.server.log.count("duplicate key") == errors


@native_postgres
def test_a_hot_key_under_a_clock_trigger_leaves_few_versions(db, write, flavour):
    """Each version that a transaction keeps is one more for its later changes to step over."""
    db.execute("create extension pageinspect; create table t (id int primary key, a int, at date)",
               flavour.clock_trigger("touch", "before update", "t", "at"))
    assert rejected(write, [upsert(1, a=n) for n in range(2000)]) == []
    assert db.value(
        "select count(*) from generate_series(0, pg_relation_size('t')::int / 8192 - 1) page,"
        " heap_page_items(get_raw_page('t', page))"
        " where pg_xact_status(t_xmin::text::xid8) = 'committed'") < 100
    # Only now, since a read prunes the versions.
    assert db.rows("select a, at is not null from t") == [(1999, True)]
