"""add_columns resolves `map` exactly as the write after it does."""

import pytest

pytestmark = pytest.mark.engines("sqlite", "postgres")


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int, name text)")


def test_a_mapped_name_finds_its_column_in_any_case(db, write):
    reply = write("t", {"id": 1, "who": "ann"}, map="who:NAME", translate_field_names="false",
                  add_columns="true").ok()
    assert "ddl" not in reply.json
    assert db.rows("select * from t") == [(1, "ann")]


def test_a_field_that_matches_two_pairs_gets_no_column(db, write):
    reply = write("t", {"AB": 1}, map="a_b:id,ab:name", add_columns="true")
    assert reply.code == "unmatched_field"
    assert "ddl" not in reply.json


def test_a_header_is_recognised_by_its_mapped_fields(db, write):
    body = "id,,\nnum,who,note\n1,ann,x\n"
    write("t", body, format="csv", map="num:id,who:name", add_columns="true").ok()
    assert db.rows("select * from t") == [(1, "ann", "x")]
