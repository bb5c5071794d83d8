"""A request that resumes, perhaps in another session, has the settings of its pre_sql again."""

import pytest

from harness.proxy import Proxy

pytestmark = pytest.mark.engines("postgres")

RECORDS = [{"n": 1}, {"n": 424242}, {"n": 3}]
each_setting = pytest.mark.parametrize("setting", [
    "set search_path = a", "set local search_path = a",
    "select set_config('search_path', 'a', true)"])


@pytest.fixture(autouse=True)
def tables(db):
    db.execute("create table t (n int)", "create schema a", "create table a.t (n int)")


@each_setting
def test_after_a_lost_connection(db, cleanup, start_daemon, setting):
    proxy = cleanup.enter_context(Proxy(db.server.port))
    daemon = start_daemon(pools={"p": proxy.url(db)})
    was_cut = proxy.cut_at(b"424242")
    daemon.write("p", "t", RECORDS, pre_sql=f"{setting}; delete from t", commit=1).ok()
    assert was_cut.is_set() and (db.count("t"), db.count("a.t")) == (0, 3)


@each_setting
def test_with_skip(db, write, setting):
    db.execute("insert into a.t values (1)")
    write("t", RECORDS, pre_sql=f"{setting}; delete from t", skip=1).ok()
    assert (db.count("t"), db.count("a.t")) == (0, 3)
