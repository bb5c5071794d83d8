"""Neither users' settings nor an answer of the wrong shape can mislead the PostgreSQL driver."""

import pytest

pytestmark = pytest.mark.engines("postgres")


@pytest.mark.engines("postgres", "pgbouncer_postgres")
def test_sql_cannot_change_the_encoding(db, write):
    db.execute("create table t (name text)")
    reply = write("t", {"name": "Müller"}, pre_sql="set local client_encoding = latin1")
    assert (reply.code, db.count("t")) == ("sql_error", 0)
    write("t", {"name": "Müller"}).ok()
    assert db.value("table t") == "Müller"


@pytest.mark.engines("postgres", "pgbouncer_postgres")
def test_init_sql_cannot_change_how_values_are_printed(db, start_daemon):
    sql = "select date '2026-02-01' as d, 0.1::float8 + 0.2 as f"
    daemon = start_daemon(f'[pool p]\nurl = "{db.url}"\nmax_total = 1\n'
                          "init_sql = set datestyle = german; set extra_float_digits = -5")
    for _ in "after the login", "after a reset":
        assert daemon.post("/v1/query", sql, database="p").ok().json == {
            "d": "2026-02-01", "f": 0.1 + 0.2}


@pytest.mark.parametrize("stand_in", [
    "view odd.pg_namespace as select oid, null::name as nspname from pg_catalog.pg_namespace",
    "view odd.pg_enum as select enumtypid, enumsortorder, null::name as enumlabel,"
    " 0 as xmin, 0 as ctid from pg_catalog.pg_enum",
    "function odd.format_type(oid, int) returns text language sql as 'select null::text'",
])
def test_a_null_where_the_catalog_has_none_is_an_error(db, start_daemon, stand_in):
    db.execute("create type mood as enum ('good'); create table t (m mood)",
               f"create schema odd; create {stand_in}")
    daemon = start_daemon(f'[pool p]\nurl = "{db.url}"\n'
                          "init_sql = set search_path = odd, pg_catalog, public")
    reply = daemon.write("p", "t", {"m": "good"}, schema="public")
    assert "does not answer as PostgreSQL does" in reply["error"]["message"]
