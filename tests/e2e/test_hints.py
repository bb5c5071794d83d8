"""A command's hints name its flags, and lead to the right value."""

import pytest

EVENT = '{"op": "c", "after": {"id": 1, "at": 253402300799000}}'


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("record, given, advice, stored", [
    ('{"id": 1, "note": "x"}', "", "--drop note", (None, None)),
    ('{"id": 1, "clock": 45296000}', "", "--epoch-unit ms", ("12:34:56", None)),
    (EVENT, "--format debezium", "--epoch-unit ms", (None, "9999-12-31 23:59:59")),
], ids=("drop", "after a colon", "debezium"))
def test_following_a_hint(db, penstock, record, given, advice, stored):
    db.execute("create table t (id int primary key, clock time, at timestamp)")
    command = ["put", db.url, "t", *given.split()]

    refused = penstock(*command, stdin=record)
    assert refused.status == 1 and advice.removesuffix(" note") in refused.stderr
    assert penstock(*command, *advice.split(), stdin=record).status == 0
    assert db.rows("select clock, at from t") == [stored]
