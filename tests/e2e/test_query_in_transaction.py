"""What a query locks or writes in a client's transaction stays until that ends."""

import os
from functools import partial

import pytest

pytestmark = pytest.mark.threads

ROW_LOCKS = "postgres", "mariadb", "odbc_postgres"
INSERTING = {
    "sqlite": "with new as (select 2) insert into t select *, 0 from new returning id",
    "odbc_sqlite": "with new as (select 2) insert into t select *, 0 from new",
    "postgres": "with new as (insert into t values (2, 0) returning id) select * from new",
    "odbc_postgres": "with new as (insert into t values (2, 0) returning id) select * from new",
    "mariadb": "select add_row() as id",
}
every_engine = pytest.mark.engines(*INSERTING)


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int primary key, n int)", "insert into t values (1, 100)")
    if db.engine == "mariadb":
        db.execute("create function add_row() returns int modifies sql data "
                   "begin insert into t values (2, 0); return 2; end")


def commit(daemon, transaction):
    daemon.post(f"/v1/transactions/{transaction}/commit").ok()


@pytest.mark.engines(*ROW_LOCKS)
def test_a_row_stays_locked(db, daemon, write):
    def lock(transaction):
        return daemon.post("/v1/query", "select n from t where id = 1 for update",
                           transaction=transaction, lock_timeout=0)

    def add_ten(transaction, row):
        write("t", {"id": 1, "n": row.ok()["n"] + 10}, statement_type="update",
              transaction=transaction).ok()
        commit(daemon, transaction)

    first, second = daemon.begin(db), daemon.begin(db)
    row = lock(first)
    assert lock(second).code == "timeout"
    add_ten(first, row)
    add_ten(second, lock(second))
    assert db.value("select n from t") == 120


@every_engine
def test_a_row_that_it_inserts_is_committed(db, daemon):
    transaction = daemon.begin(db)
    daemon.post("/v1/query", INSERTING[db.engine], transaction=transaction).ok()
    commit(daemon, transaction)
    assert db.count("t") == 2


@pytest.mark.engines("postgres")
def test_one_that_fails_or_is_only_described_leaves_nothing(db, daemon):
    transaction = daemon.begin(db)
    query = partial(daemon.post, "/v1/query", transaction=transaction)
    assert query(INSERTING["postgres"] + " where 1 / (id - 2) = 1").status == 422
    query(INSERTING["postgres"] + " where false", describe=True).ok()
    commit(daemon, transaction)
    assert db.count("t") == 1


@every_engine
def test_without_the_permission_for_sql_a_query_cannot_write(db, start_daemon):
    daemon = start_daemon(f"""
        [pool acme]
        url = "{db.url}"
        [client reader]
        uid = {os.getuid()}
        allow = query, write
        """)
    query = partial(daemon.post, "/v1/query", INSERTING[db.engine], database="acme")
    assert query().code == "sql_error"
    for read_only, code in (True, "sql_error"), (False, "forbidden"):
        transaction = daemon.begin("acme", read_only=read_only)
        assert query(transaction=transaction).code == code
        commit(daemon, transaction)
    assert db.count("t") == 1
