"""With a URL, the writer reads `penstock consume`'s messages directly, bad ones included."""

import json

import pytest

import test_consume

kafka, flags = test_consume.kafka, test_consume.flags


@pytest.mark.engines("sqlite")
def test_bad_messages_keep_their_own_faults(kafka, flags, db, penstock, tmp_path):
    db.execute("create table t (n int)")
    values = [b'[{"n":1},{"n":2}]', b'{"n":', b'{"n":3}', b'{"n":"x"}', b"false", b'{"n":4}']
    kafka.produce("t", [(b"", value) for value in values])
    arguments = ["consume", db.url, "t", *flags("t"), "--until-end"]

    stopped = penstock(*arguments)
    assert stopped.status == 1 and "offset 1: " in stopped.stderr, stopped
    assert "false" not in stopped.stderr
    assert db.rows("select n from t order by n") == [(1,), (2,)]

    went_on = penstock(*arguments, "--rejects", "bad")
    assert (went_on.status, went_on.stdout) == (3, "t: 2 written, 3 rejected; lag 0\n"), went_on
    rejects = [json.loads(line) for line in (tmp_path / "bad").read_text().splitlines()]
    assert [(each["offset"], each["code"], "false" in each["message"]) for each in rejects] == [
        (1, "bad_input", False), (3, "bad_value", False), (4, "bad_input", True)]
    assert db.rows("select n from t order by n") == [(1,), (2,), (3,), (4,)]
