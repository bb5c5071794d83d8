"""Through ODBC, a table's name means what init_sql or pre_sql has made it mean."""

import pytest


@pytest.mark.engines("odbc_postgres")
@pytest.mark.parametrize("option", ["init_sql", "pre_sql"])
def test_a_search_path(db, start_daemon, option):
    db.execute("create table t (n int)", "create schema a", "create table a.t (n int)")
    daemon = start_daemon(f'[pool t_*]\nurl = "{db.url}"\n{option} = set search_path = ${{match}}')
    daemon.write("t_a", "t", {"n": 1}).ok()
    assert daemon.write("t_missing", "t", {"n": 2}).code == "unknown_table"
    assert (db.count("t"), db.rows("select n from a.t")) == (0, [(1,)])


@pytest.mark.engines("odbc_mariadb")
def test_another_database(db, new_db, start_daemon):
    other = new_db(db.engine)
    db.execute("create table t (n decimal(5, 2))")
    other.execute("create table t (n decimal(5, 1))")
    daemon = start_daemon(f'[pool p]\nurl = "{db.url}"\ninit_sql = use {other.name}')
    assert daemon.write("p", "t", {"n": 1.25}).code == "bad_value"
    daemon.write("p", "t", {"n": 1.5}).ok()
    assert (db.count("t"), other.count("t")) == (0, 1)
