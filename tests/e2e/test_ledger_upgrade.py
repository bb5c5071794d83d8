"""What an earlier release stored in the ledger goes on working, though defaults have changed."""

import pytest

from ledger_format_1 import ENGINES, REQUESTS, WATERMARK, restore, send

pytestmark = pytest.mark.engines(*ENGINES)
FINISHED = [key for key in REQUESTS if key != "half"]


@pytest.fixture(autouse=True)
def replies(db):
    return restore(db)


@pytest.fixture
def shared(db, start_daemon):
    return start_daemon(f'[pool t_*]\nurl = "{db.url}"')


def test_keys_replay(db, daemon, replies):
    for key in FINISHED * 2:
        assert send(daemon, db, key).json == {**replies[key], "database": db.name, "replayed": True}
    assert db.count("t") == 6


def test_keys_replay_with_the_former_defaults_spelt_out(db, daemon, start_daemon):
    ignoring = start_daemon(f'[pool a]\nurl = "{db.url}"\nunmatched_fields = ignore')
    for key in ("lists", "epoch"):
        assert send(ignoring, "a", key).ok()["replayed"]
        for more in ({"unmatched_fields": "ignore"}, {"epoch_unit": "ms"},
                     {"unmatched_fields": "ignore", "epoch_unit": "ms"}):
            assert send(daemon, db, key, **more).ok()["replayed"]
    assert db.count("t") == 6


def test_keys_are_not_for_other_requests(db, daemon):
    for key, more in (("plain", {"max_errors": 1}), ("epoch", {"epoch_unit": "s"}),
                      ("strict", {"unmatched_fields": "ignore"}), ("lists", {"drop": "colour"})):
        assert send(daemon, db, key, **more).code == "key_reused"


def test_a_stopped_request_resumes(db, daemon):
    resumed = send(daemon, db, "half").ok().json
    assert resumed["returned"] == [{"n": n} for n in range(1, 7)] and db.count("u") == 6
    assert send(daemon, db, "half").json == {**resumed, "replayed": True}


def test_a_watermark_holds(db, write):
    def advance(start, end):
        return write("t", {"n": 9}, watermark_from=start, watermark_to=end, **WATERMARK)

    assert advance(0, 5).code == "fenced"
    advance(5, 6).ok()
    assert write("t", "", watermark="stream", watermark_owner="next").ok()["watermark"] == 6
    assert db.count("t") == 7


def test_an_old_key_serves_one_tenant_only(db, shared):
    assert send(shared, "t_b", "plain", max_errors=1).code == "key_reused"
    assert send(shared, "t_a", "plain").ok()["replayed"]
    assert "replayed" not in send(shared, "t_b", "plain").ok().json
    assert all(send(shared, name, "plain").ok()["replayed"] for name in ("t_a", "t_b"))
    assert db.count("t") == 7


def test_an_old_watermark_serves_one_tenant_only(shared):
    claims = [shared.write(name, "t", "", **WATERMARK).ok() for name in ("t_a", "t_b", "t_a")]
    assert [claim["watermark"] for claim in claims] == [5, 0, 5]
