"""put --follow: a stream lands as it comes, once, whatever restarts."""

import signal
import subprocess

import pytest

from harness import ndjson, start_penstock, wait_until
from harness.program import assert_no_report

sqlite_only = pytest.mark.engines("sqlite")


class Follower:
    def __init__(self, log, *arguments):
        self.log = log
        with open(log, "wb") as output:
            self.process = start_penstock("put", "--follow", "--flush-interval=10ms", *arguments,
                                          stdin=subprocess.PIPE, stdout=output, stderr=output,
                                          cwd=log.parent, bufsize=0)

    def feed(self, text):
        self.process.stdin.write(text.encode() if isinstance(text, str) else text)

    def wait_for(self, text):
        wait_until(lambda: text in self.log.read_text(), repr(text))

    def status(self):
        status = self.process.wait(60)
        assert_no_report(self.log.read_text())
        return status

    def end(self):
        self.process.stdin.close()
        return self.status()


@pytest.fixture
def follow(db, tmp_path, cleanup):
    """follow(*flags) writes to a table that has no key, so that a repeat would show."""
    db.execute("create table events (n int, note text)")

    def start(*flags, database=db.url):
        follower = Follower(tmp_path / "log", database, "events", *flags)
        cleanup.enter_context(follower.process)
        cleanup.callback(follower.process.kill)
        return follower
    return start


def events(db):
    return db.rows("select n, note from events order by n")


def wait_for_rows(db, count):
    wait_until(lambda: db.count("events") >= count, f"{count} rows")


@sqlite_only
def test_csv_keeps_its_header_and_its_quoted_line_breaks(db, follow, tmp_path):
    follower = follow("--format=csv", "--max-errors=-1", "--rejects=bad.csv")
    follower.feed('\ufeffEvents\r\n\r\nn;note\r\n1;5" nail\r\n2;"two ""\r\n')
    wait_for_rows(db, 1)
    follower.feed('lines"\r\nx;bad\r\n')
    wait_until(lambda: (tmp_path / "bad.csv").read_text() == "n;note\nx;bad\n", "the reject")
    follower.feed("y;worse\r\n3;no line end")
    assert follower.end() == 3
    assert events(db) == [(1, '5" nail'), (2, 'two "\r\nlines'), (3, "no line end")]
    assert (tmp_path / "bad.csv").read_text() == "n;note\nx;bad\ny;worse\n"
    follower.wait_for("standard input:8: rejected")


@sqlite_only
def test_a_quoted_line_break_is_kept_where_spaces_divide_the_cells(db, follow):
    follower = follow("--format=csv", "--delimiter= ")
    follower.feed('n note\n1 a\n2 "two\n')
    wait_for_rows(db, 1)
    follower.feed('lines"\n')
    assert follower.end() == 0
    assert events(db) == [(1, "a"), (2, "two\nlines")]


@sqlite_only
def test_a_title_that_arrives_alone_is_not_taken_for_the_header(db, follow):
    follower = follow("--format=csv", "--flush-interval=0")
    # Reading more than a pipe holds takes a turn of its own, with a flush before the next.
    follower.feed("Events\nin March\nn,note\n1," + "x" * 200000)
    follower.feed("\n")
    wait_for_rows(db, 1)
    follower.feed("2,b\n")
    assert follower.end() == 0
    assert [n for n, _ in events(db)] == [1, 2]


@sqlite_only
def test_a_stream_without_a_header_is_refused(db, follow):
    follower = follow("--format=csv")
    follower.feed("1,a\n2,b\n")
    assert follower.end() == 1 and events(db) == []
    follower.wait_for("--columns")


@sqlite_only
def test_json_may_span_lines_and_a_broken_line_holds_nothing_up(db, follow):
    follower = follow("--max-errors=1")
    follower.feed('{"n": 1, "note": "}\\"{"}\n{\n  "n": 2,\n')
    wait_for_rows(db, 1)
    follower.feed('  "note": "b"\n}\n{"n": 9\n{"n": 3}\n')
    wait_for_rows(db, 3)

    # The allowance is for the whole stream, which stops at the record that passes it.
    follower.feed('{"n": 4}\n{"n": "five"}\n{"n": 6}\n')
    assert follower.status() == 1
    assert events(db) == [(1, '}"{'), (2, "b"), (3, None), (4, None)]
    follower.wait_for("standard input:9: ")


@sqlite_only
def test_sigterm_writes_what_has_come_but_not_half_a_record(db, follow):
    follower = follow("--format=csv", "--flush-interval=1h")
    # More than a pipe holds, so it has begun to read when this returns.
    follower.feed("n,note\n" + "".join(f"{n},whole\n" for n in range(20000)) + "20000,ha")
    follower.process.terminate()
    assert follower.status() == 4
    assert events(db) == [(n, "whole") for n in range(20000)]
    follower.wait_for('left out 1 line: "20000,ha"')


@sqlite_only
def test_a_fast_stream_is_not_held_until_the_interval_ends(db, follow):
    follower = follow("--flush-interval=1h")
    follower.feed(ndjson({"n": n, "note": "x" * 1000} for n in range(5000)))
    wait_for_rows(db, 1)
    assert follower.end() == 0
    assert db.rows("select count(*), count(distinct n) from events") == [(5000, 5000)]


@sqlite_only
def test_an_open_quote_does_not_fill_memory(follow):
    follower = follow("--format=csv")
    follower.feed('n,note\n1,a\n2,"')
    with pytest.raises(BrokenPipeError):
        for _ in range(100):
            follower.feed(b"x" * 2**20)
    assert follower.status() == 1
    follower.wait_for("standard input:3: no record ends")


@sqlite_only
def test_utf16_is_refused_before_it_is_cut_in_mid_character(db, follow):
    follower = follow("--format=csv")
    follower.feed("n,note\n1,a\n".encode("utf-16"))
    assert (follower.status(), events(db)) == (1, [])
    follower.wait_for("iconv")


@sqlite_only
def test_signals_end_an_outage_with_a_warning(follow):
    follower = follow("--socket=none.sock", database="acme")
    follower.feed('{"n": 1}\n')
    follower.wait_for("trying again")
    follower.process.send_signal(signal.SIGTERM)
    follower.process.send_signal(signal.SIGINT)
    assert follower.status() == 4
    follower.wait_for("from line 1 on")


@pytest.mark.engines("postgres")
def test_restarts_lose_and_repeat_nothing(db, follow, start_daemon, start_proxy):
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    follower = follow("--socket", daemon.socket, database="acme")
    follower.feed('{"n": 1}\n')
    wait_for_rows(db, 1)

    # The daemon dies between a commit and its answer.
    committed = proxy.stall_at(b"commit\0", "after")
    follower.feed('{"n": 2}\n')
    assert committed.wait(20)
    wait_for_rows(db, 2)
    daemon.kill()
    follower.feed('{"n": 3}\n')
    follower.wait_for("trying again")
    daemon.start()
    wait_for_rows(db, 3)

    said = follower.log.read_text()
    db.server.stop()
    follower.feed('{"n": 4}\n')
    wait_until(lambda: follower.log.read_text() != said, "the outage to be noticed")
    db.server.start()
    assert follower.end() == 0
    assert events(db) == [(n, None) for n in (1, 2, 3, 4)]
