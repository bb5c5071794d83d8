"""A trigger or users' SQL may write to a MariaDB table that cannot roll back."""

import pytest

from harness.proxy import Proxy

pytestmark = pytest.mark.engines("mariadb", "odbc_mariadb")


@pytest.mark.parametrize("options", [{}, {"sql": "insert into log values ($id)"}],
                         ids=["trigger", "template"])
@pytest.mark.parametrize("storage, outcome", [("MyISAM", "unknown"), ("InnoDB", "success")])
def test_a_lost_connection_sends_no_row_twice(db, cleanup, start_daemon, options, storage, outcome):
    db.execute(f"create table log (id int) engine = {storage}", "create table t (id int)",
               "create trigger logs after insert on t for each row insert into log values (new.id)")
    proxy = cleanup.enter_context(Proxy(db.server.port))
    daemon = start_daemon(pools={"a": proxy.url(db)})

    was_cut = proxy.cut_at(b"424242")
    reply = daemon.write("a", None if options else "t", [{"id": 1}, {"id": 2}],
                         post_sql="delete from t where id = 424242", **options)
    assert was_cut.is_set()
    assert (reply["outcome"], db.rows("select id from log order by 1")) == (outcome, [(1,), (2,)])
