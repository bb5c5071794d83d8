"""The records that a script makes of one are written all or none."""

import random

import pytest

from .checks import counts, failure, ids, rejects
from .flavours import on, portable

pytestmark = portable

CHECKED = "create table {} (id int primary key, qty int check (qty >= 0))"


@pytest.fixture
def daemon(db, start_daemon):
    db.execute(CHECKED.format("t"))
    return start_daemon(f"""
        [script rows]
        file = rows.lua
        [pool {db.name}]
        url = "{db.url}"
        script = rows
        """, files={"rows.lua": "function transform(record) return record.rows end"})


def family(number, *quantities, **more):
    return {"rows": [{"id": number * 10 + i, "qty": qty, **more}
                     for i, qty in enumerate(quantities)]}


def test_a_reject_is_the_whole_record_and_can_be_sent_again(db, write):
    body = [family(1, 1, 1), family(2, 1, -1, 1), family(3), family(4, 1, "x"), family(5, 1)]
    reply = write("t", body, max_errors=2, reject_source=True)
    assert counts(reply) == (3, 1, 2) and reply["committed"] == 5
    assert rejects(reply) == {2: "constraint", 4: "bad_value"} and ids(db) == [10, 11, 50]
    assert [(each["line"], each["data"]) for each in reply["rejects"]] == [(2, body[1]),
                                                                           (4, body[3])]

    mended = "".join(each["source"] for each in reply["rejects"])
    assert counts(write("t", mended.replace("-1", "1").replace('"x"', "1"))) == (5, 0, 0)
    assert ids(db) == [10, 11, 20, 21, 22, 40, 41, 50]


def test_commits_fall_between_records_and_skip_resumes(db, write):
    good = [family(n, 1, 1, 1) for n in range(1, 6)]
    bad = [*good[:3], family(4, 1, 1, -1), good[4]]
    for options, kept in (({}, 0), ({"on_error": "commit"}, 3), ({"commit": 1}, 3),
                          ({"commit": 4}, 2), ({"commit": "batch", "batch_size": 2}, 3)):
        db.execute("delete from t")
        reply = write("t", bad, **options)
        assert (failure(reply), reply["error"]["record"]) == ("constraint", 4)
        assert (reply["committed"], reply["written"], db.count("t")) == (kept, kept * 3, kept * 3)
        assert write("t", good, skip=kept, **options).ok()["committed"] == 5
        assert db.count("t") == 15, options


@on("sqlite", "postgres", "mariadb")
def test_a_key_resumes_at_the_same_record_after_the_script_has_changed(db, daemon, write):
    body = [family(1, 1, 1, 1), family(2, 1, -1), family(3, 1, 1)]
    options = {"commit": 1, "headers": {"Idempotency-Key": "k"}}
    assert write("t", body, **options)["committed"] == 1

    (daemon.directory / "rows.lua").write_text("function transform(r) return r.rows[1] end")
    daemon.post("/v1/reload").ok()
    for replayed in (False, True):
        reply = write("t", body, **options)
        assert (counts(reply), reply["committed"]) == ((5, 0, 0), 3)
        assert reply.json.get("replayed", False) == replayed
    assert ids(db) == [10, 11, 12, 20, 30]


@on("sqlite", "postgres", "mariadb")
def test_siblings_for_other_tables_are_taken_back(db, daemon, write):
    db.execute(CHECKED.format("u"), CHECKED.format("v"))
    body = [{"rows": [{"to": "t", "id": 1}, {"to": "u", "id": 1}, {"to": "none", "id": 1},
                      {"to": "t", "id": 2}]},
            {"rows": [{"to": "u", "id": 3}, {"to": "v", "id": 3, "qty": -1}]},
            {"rows": [{"to": "t", "id": 4}, {"to": "u", "id": 4}]}]
    options = {"table_field": "to", "max_errors": -1}
    assert counts(write(None, body, dry_run=True, **options)) == (0, 4, 1)

    transaction = daemon.begin(db)
    reply = write(None, body, transaction=transaction, returning="id", **options)
    daemon.post(f"/v1/transactions/{transaction}/commit").ok()
    assert rejects(reply) == {1: "unknown_table", 2: "constraint"}
    assert reply["returned"] == [{"id": 4}, {"id": 4}]
    assert [ids(db, name) for name in "tuv"] == [[4], [4], []]


def test_random_families_against_a_model(db, write):
    rng = random.Random(15)
    for options in ({}, {"commit": 7}, {"batch_size": 2}, {"commit": "batch", "batch_size": 5}):
        db.execute("delete from t")
        body = [family(n, *rng.choices([1, -1, "x"], [24, 1, 1], k=rng.randrange(6)))
                for n in range(1, 61)]
        bad = [n for n, each in enumerate(body, 1) if any(r["qty"] != 1 for r in each["rows"])]
        kept = [r["id"] for n, each in enumerate(body, 1) if n not in bad for r in each["rows"]]
        reply = write("t", body, max_errors=-1, **options).ok()
        assert (list(rejects(reply)), ids(db)) == (bad, kept), options
        assert (reply["written"], reply["committed"]) == (len(kept), 60)
