"""A value for an identity that is GENERATED ALWAYS is data: it is stored, or it is refused."""

import pytest

pytestmark = pytest.mark.engines("odbc_postgres")


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int generated always as identity primary key,"
               " email text unique, qty int)")


def people(ids, qty):
    return [{"id": n, "email": f"e{n}", "qty": qty} for n in ids]


@pytest.mark.parametrize("count", [1, 150])
def test_a_new_row_keeps_the_value(db, write, count):
    ids = range(500, 500 + 4 * count)
    write("t", people(ids[0::4], 1)).ok()
    write("t", people(ids[1::4], 1), statement_type="upsert").ok()
    write("t", people(ids[2::4], 1), statement_type="upsert", keys="email").ok()
    write("t", people(ids[3::4], 1), statement_type="insert_ignore", keys="email").ok()
    assert db.rows("select id, email from t order by 1") == [(n, f"e{n}") for n in ids]


@pytest.mark.parametrize("statement_type", ["update", "upsert"])
def test_a_change_by_another_key_must_agree_with_the_row(db, write, statement_type):
    db.execute("insert into t (email, qty) select 'e' || n, 0 from generate_series(1, 6) n")
    records = people(range(1, 7), 9)
    records[2]["id"] = 77
    records[4]["id"] = None
    reply = write("t", records, statement_type=statement_type, keys="email", max_errors=1).ok()
    assert [(reject["record"], reject["column"]) for reject in reply["rejects"]] == [(3, "id")]
    assert db.rows("select id, qty from t order by 1") == [
        (n, 0 if n == 3 else 9) for n in range(1, 7)]


@pytest.mark.parametrize("keys, fields", [("id", ["id"]), ("email", ["id", "email"])])
def test_an_upsert_that_has_nothing_to_set(db, write, keys, fields):
    db.execute("insert into t (email) values ('e1')")
    records = [{field: record[field] for field in fields} for record in people(range(1, 7), 0)]
    assert write("t", records, statement_type="upsert", keys=keys).ok()["written"] == 6
    assert db.rows("select id from t order by 1") == [(n,) for n in range(1, 7)]


def test_it_is_no_rest_column(write):
    assert write("t", {"email": "e", "other": 1}, rest_column="id").code == "bad_request"
