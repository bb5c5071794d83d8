"""A primary key is the key, even if the server checks it only at the commit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.engines("postgres")


@pytest.fixture(autouse=True, params=["immediate", "deferred"])
def table(db, request):
    db.execute(f"create table t (id int primary key deferrable initially {request.param}, n int)")


@pytest.mark.parametrize("count", [1, 200])
def test_every_statement_goes_by_it(db, write, daemon, count):
    def send(kind, ids, n):
        return write("t", [{"id": key, "n": n} for key in ids], statement_type=kind).ok()["written"]

    assert daemon.get("/v1/tables/t", database=db)["primary_key"] == ["id"]
    assert send("insert", range(count), 0) == count
    assert send("upsert", [*range(2 * count)] * 2, 1) == 4 * count
    assert send("insert_ignore", range(3 * count), 2) == count
    assert send("update", range(count), 3) == count
    assert send("delete", range(count, 2 * count), 0) == count
    assert db.rows("select n, count(*) from t group by 1 order by 1") == [(2, count), (3, count)]
    assert write("t", {"id": 0}).code == "constraint"


def test_upserts_of_the_same_new_keys_all_succeed(db, write):
    def client(n):
        return write("t", [{"id": key, "n": n} for key in range(3000)], statement_type="upsert")

    with ThreadPoolExecutor(4) as threads:
        assert [reply["outcome"] for reply in threads.map(client, range(4))] == ["success"] * 4
    assert db.count("t") == 3000
