"""A number becomes a time only where its unit is known."""

import pytest

from .checks import failure


@pytest.mark.parametrize("declared, number, hint", [
    ("timestamp", 1767225600, "epoch_unit=s"), ("time", 1745, "17:45"),
    ("timestamp", 202601011200, "date_format")])
def test_a_number_of_unknown_unit_is_refused(db, write, declared, number, hint):
    db.execute(f"create table t (id int primary key, at {declared} null)")
    for body, name in (({"id": 1, "at": number}, "json"), (f"id,at\n1,{number}\n", "csv")):
        reply = write("t", body, format=name)
        assert failure(reply) == "bad_value" and hint in reply["error"]["hint"]


def test_a_number_of_known_unit_is_stored(db, write):
    db.execute("create table t (id int primary key, at timestamp null)")
    write("t", {"id": 1, "at": 1767225600000}).ok()
    write("t", {"id": 2, "at": 1767225600}, epoch_unit="s").ok()
    write("t", {"id": 3, "at": 46023}, epoch_unit="excel").ok()
    assert db.rows("select count(*) from t where at = '2026-01-01 00:00:00'") == [(3,)]
