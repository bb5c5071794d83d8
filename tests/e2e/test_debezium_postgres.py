"""Debezium's events into the types that only PostgreSQL has."""

import pytest

from conformance.test_debezium import PLACEHOLDERS, UNAVAILABLE, upsert

pytestmark = pytest.mark.engines("postgres")


def test_placeholders_leave_arrays_and_maps_alone(db, write):
    db.execute("create extension hstore",
               "create table t (id int primary key, u uuid[], h hstore, j hstore, d date[], n int)",
               "insert into t values (1, array[gen_random_uuid()], 'a=>1', 'b=>2', '{2026-01-01}')")
    before = db.rows("select u::text, h::text, j::text, d::text from t")
    event = upsert(id=1, u=PLACEHOLDERS[-1], h=PLACEHOLDERS[-3], j=PLACEHOLDERS[-2],
                   d=list(UNAVAILABLE.encode()), n=7)
    write("t", [event], format="debezium").ok()
    assert db.rows("select u::text, h::text, j::text, d::text from t where n = 7") == before
