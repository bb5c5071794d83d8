"""A request that its pool's share of max_spool could never hold is not told to come again."""

import pytest

from harness import ByHand

pytestmark = [pytest.mark.threads, pytest.mark.engines("sqlite")]

RECORDS = "/v1/records?database.name=acme&table=t"
SHARE = 768 * 1024


@pytest.fixture
def daemon(db, start_daemon):
    db.execute("create table t (id int, a text default (hex(zeroblob(500))))")
    return start_daemon("[server]\nmax_spool = 1MiB", pools={"acme": db.url})


def assert_too_large(reply):
    assert (reply.status, reply["outcome"], reply.code) == (413, "failure", "too_large")
    assert "max_spool" in reply["error"]["message"]


def test_a_body(daemon):
    assert_too_large(daemon.write("acme", "t", b"\n" * (SHARE + 1)))
    assert_too_large(daemon.write("acme", "t", iter([b"\n" * SHARE, b"\n"])))
    with ByHand(daemon, RECORDS, size=SHARE + 1) as announced:
        assert_too_large(announced.reply())
    assert daemon.write("acme", "t", b'{"id":1}'.ljust(SHARE, b"\n")).ok()["written"] == 1


def test_a_body_that_fits_but_not_with_its_reply(db, daemon):
    padding = b"\n" * (SHARE // 2)
    assert_too_large(daemon.write("acme", "t", b'{"id":1}\n' * 500 + padding, returning="a"))
    assert_too_large(daemon.write("acme", "t", b'{"id":"x"}\n' * 9000 + padding, max_errors=-1))
    assert db.count("t") == 0 and daemon.metric("spool_disk_bytes") == 0
