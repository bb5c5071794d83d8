"""put and put --follow drop nothing in silence, whatever the pool's defaults or the ending."""

import pytest

import test_follow
from test_follow import events, wait_for_rows

follow = test_follow.follow
pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def pool(db, start_daemon):
    """pool(defaults) gives the flag that leads to a daemon whose pool `a` has them."""
    def start(defaults):
        daemon = start_daemon(f"[pool a]\nurl = {db.url}\n{defaults}")
        return f"--socket={daemon.socket}"
    return start


@pytest.mark.parametrize("defaults, header", [("format = csv", "n,note\n"),
                                              ("format = csv\ncolumns = n,note", ""),
                                              ("format = csv\nheader_line = 2", "a,b\nn,note\n")])
def test_the_stream_is_cut_as_the_pool_reads_it(db, follow, pool, defaults, header):
    follower = follow(pool(defaults), database="a")
    follower.feed(header + '1,a\n2,"b\n')
    wait_for_rows(db, 1)
    follower.feed('c"\n3,{\n')
    wait_for_rows(db, 3)
    follower.feed("4,d\n")
    assert follower.end() == 0
    assert events(db) == [(1, "a"), (2, "b\nc"), (3, "{"), (4, "d")]


def test_the_pools_max_errors_counts_over_the_stream(db, follow, pool):
    follower = follow(pool("max_errors = 1"), database="a")
    follower.feed('{"n": "x"}\n{"n": 1}\n')
    wait_for_rows(db, 1)
    follower.feed('{"n": "y"}\n')
    assert follower.end() == 1


@pytest.mark.parametrize("default, complaint", [("skip = 1", "--skip 0"),
                                                ("encoding = UTF-16LE", "iconv"),
                                                ("format = xml", "needs a format with lines")])
def test_defaults_that_no_stream_can_have(follow, pool, default, complaint):
    follower = follow(pool(default), database="a")
    assert follower.end() == 1
    follower.wait_for(complaint)


@pytest.mark.parametrize("before", [0, 1])
def test_sigterm_under_an_open_quote(db, follow, before):
    follower = follow("--format=csv")
    # More than a pipe holds, so it has begun to read when this returns.
    follower.feed("n,note\n" + "1,a\n" * before + '2,"open\n' + f"3,{'x' * 200}\n" * 1000)
    follower.process.terminate()
    assert follower.status() == 4 and db.count("events") == before
    follower.wait_for(f"input:{2 + before}: stopped in mid-record, and left out 1001 lines")


def test_a_restart_keeps_the_earlier_rejects(follow, tmp_path):
    for bad in "xy":
        follower = follow("--max-errors=-1", "--rejects=bad.json")
        follower.feed(f'{{"n": "{bad}"}}\n')
        assert follower.end() == 3
    assert (tmp_path / "bad.json").read_text() == '{"n": "x"}\n'
    assert (tmp_path / "bad.2.json").read_text() == '{"n": "y"}\n'


def test_a_pools_dry_run_does_not_empty_an_input(db, follow, pool, penstock, tmp_path):
    (tmp_path / "bad.json").write_text('{"n": 1}\n')
    result = penstock("put", pool("dry_run = true"), "a", "events", "bad.json",
                      "--rejects=bad.json")
    assert result.status == 0, result
    assert (tmp_path / "bad.json").read_text() == '{"n": 1}\n'


def test_defaults_are_shown_without_the_operators_sql(db, start_daemon):
    daemon = start_daemon(f"[pool a]\nurl = {db.url}\nformat = csv\nlock_timeout = 2s\n"
                          "empty = absent\npre_sql = select 1")
    reply = daemon.get("/v1/defaults", **{"database.name": "a"}).ok()
    assert reply["defaults"] == {"format": "csv", "lock_timeout": "2000ms", "empty": "absent"}
