"""Upserts without a unique index, on engines that have no advisory lock."""

import pytest

from harness.tds import Column, Table, TdsPeer

pytestmark = pytest.mark.engines("odbc_postgres")


@pytest.mark.parametrize("kind", ["upsert", "insert_ignore"])
@pytest.mark.parametrize("end", ["commit", "rollback", "lost"])
def test_they_take_turns_across_a_daemons_pools(db, start_daemon, kind, end):
    db.execute("create table t (id int, a int); create table u (id int)")
    daemon = start_daemon("[defaults]\ndialect = generic\n" + "".join(
        f'[pool {name}]\nurl = "{db.url}"\n' for name in "ab"))
    options = {"statement_type": kind, "keys": "id"}
    transaction = daemon.begin("a")
    for key in 1, 2:
        daemon.write("a", "t", {"id": key}, transaction=transaction, **options).ok()

    assert daemon.write("b", "t", {"id": 1}, lock_timeout=0, **options).code == "timeout"
    daemon.write("b", "u", {"id": 1}, lock_timeout=0, **options).ok()
    if end == "lost":
        db.execute("select pg_terminate_backend(pid, 60000) from pg_stat_activity"
                   " where datname = current_database() and state = 'idle in transaction'")
    daemon.post(f"/v1/transactions/{transaction}/{end.replace('lost', 'commit')}")
    daemon.write("b", "t", [{"id": 1}, {"id": 2}], **options).ok()
    assert db.rows("select id from t order by 1") == [(1,), (2,)]


@pytest.mark.parametrize("dialect", ["oracle", "db2"])
def test_oracle_and_db2_lock_the_table_first(db, cleanup, start_daemon, dialect):
    peer = cleanup.enter_context(TdsPeer(Table(
        [Column("id", 4, "int", 10, 0), Column("name", 12, "varchar", 20)], ["id"])))
    daemon = start_daemon(f'[pool shop]\nurl = "{peer.url}"\ndialect = {dialect}')
    record = {"id": 1, "name": "a"}
    daemon.write("shop", "t", record, statement_type="upsert").ok()
    assert not peer.seen("^LOCK")

    before = len(peer.statements)
    daemon.write("shop", "t", record, statement_type="upsert", keys="name").ok()
    writes = [sent.sql for sent in peer.statements[before:]
              if sent.sql.startswith(("LOCK", "MERGE", "UPDATE", "INSERT"))]
    assert writes[0] == 'LOCK TABLE "dbo"."t" IN EXCLUSIVE MODE' and len(writes) > 1
