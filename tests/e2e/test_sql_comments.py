"""Penstock finds a statement's verb where the engine does, whatever comes before it."""

import pytest


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int primary key)", "insert into t values (1)")


@pytest.mark.engines("postgres")
def test_a_carriage_return_ends_a_comment(daemon, db):
    assert daemon.post("/v1/query", "-- one\rselect id from t", database=db.name).ok()["id"] == 1
    hidden = daemon.post("/v1/query", "--\rset role pg_monitor /*\nselect */", database=db.name)
    assert "cannot start with" in hidden["error"]["message"]


@pytest.mark.engines("odbc_mariadb")
def test_a_carriage_return_does_not_end_a_comment(daemon, db):
    hidden = "-- \rset statement tx_read_only = 0 for truncate t /*\nselect 1 -- */"
    daemon.post("/v1/query", hidden, database=db.name)
    assert db.count("t") == 1


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize("blank", ["\v", "--\x7f\n"])
def test_a_rare_blank_hides_no_commit(db, write, blank):
    reply = write("t", {"id": 2}, pre_sql=f"{blank}commit")
    assert "may not begin or end a transaction" in reply["error"]["message"]


def test_a_script_may_open_with_a_comment(daemon, db):
    daemon.sql(db, "-- Adds one.\nbegin; insert into t values (2); /* done */ commit").ok()
    assert db.count("t") == 2
