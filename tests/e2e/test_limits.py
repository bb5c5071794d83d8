"""Each limit gets a quick, clear refusal, and the daemon goes on."""

import gzip
import json
import os
import resource
from contextlib import ExitStack, closing

import pytest

from harness import ByHand, wait_until

pytestmark = [pytest.mark.threads, pytest.mark.engines("sqlite")]

RECORDS = "/v1/records?database.name=acme&table=t"
MIB = 1 << 20


@pytest.fixture
def limited(db, start_daemon):
    """limited("max_body = 1MiB") serves one database as `acme` and as `beta`."""
    db.execute("create table t (id int, a text)")
    return lambda settings: start_daemon(f"[server]\n{settings}",
                                         pools={"acme": db.url, "beta": db.url})


def assert_too_large(reply, limit):
    assert (reply.status, reply["outcome"], reply.code) == (413, "failure", "too_large")
    assert limit in reply.text


def assert_retry(reply, cause):
    assert (reply.status, reply["outcome"], reply.headers["Retry-After"]) == (503, "retry", "1")
    assert cause in reply.text


def test_max_body(db, limited):
    daemon = limited("max_body = 1MiB")
    with ByHand(daemon, RECORDS, size=MIB + 1) as announced:
        assert_too_large(announced.reply(), "max_body")
    with ByHand(daemon, RECORDS) as endless:
        endless.send_chunk(b" " * MIB)
        endless.send_chunk(b" ")
        assert_too_large(endless.reply(), "max_body")
    bomb = gzip.compress(b'{"id":1}' + b"\n" * MIB) * 200
    assert_too_large(daemon.write("acme", "t", bomb, headers={"Content-Encoding": "gzip"}),
                     "max_body")
    assert db.count("t") == 0 and daemon.metric("spool_disk_bytes") == 0
    assert daemon.write("acme", "t", b'{"id":1}'.ljust(MIB, b"\n")).ok()["written"] == 1


def test_limits_on_a_record_and_a_request(db, limited):
    daemon = limited("max_record = 1KiB\nmax_depth = 4\nmax_fields = 3")
    assert_too_large(daemon.write("acme", "t", {"a": "x" * 2000}), "max_record")
    unclosed = daemon.write("acme", "t", '{"a": [' + "1," * 2000)
    assert "look for a quote" in unclosed["error"]["hint"]
    assert_too_large(daemon.write("acme", "t", {"a": [[[[[1]]]]]}), "max_depth")
    assert_too_large(daemon.write("acme", "t", dict.fromkeys("abcd", 1)), "max_fields")
    for route in "sql", "query":
        with ByHand(daemon, f"/v1/{route}?database.name=acme", size=2000) as statement:
            assert_too_large(statement.reply(), "max_record")
    assert_too_large(daemon.post("/v1/reload", b" " * MIB), "takes no body")
    assert db.count("t") == 0


def test_max_header(limited):
    long_sql = {"pre_sql": f"select '{'x' * 20000}'"}
    assert limited("").write("acme", "t", None, **long_sql).status == 414
    limited("max_header = 32KiB").write("acme", "t", None, **long_sql).ok()


def test_one_tenant_cannot_take_the_whole_spool(db, limited):
    daemon = limited("max_spool = 4MiB")
    large = b'{"id":1}'.ljust(MIB // 2, b"\n")
    with ByHand(daemon, RECORDS) as hog:
        hog.send_chunk(b"\n" * (3 * MIB))
        wait_until(lambda: daemon.metric("spool_disk_bytes") == 3 * MIB)
        assert_retry(daemon.write("acme", "t", large), "max_spool")
        daemon.write("beta", "t", large).ok()
        daemon.write("acme", "t", {"id": 2}).ok()
    wait_until(lambda: daemon.metric("spool_disk_bytes") == 0)
    daemon.write("acme", "t", large).ok()
    assert db.count("t") == 3


def test_a_spool_that_cannot_be_written(limited, tmp_path):
    (tmp_path / "spool").mkdir()
    daemon = limited(f"spool_dir = {tmp_path}/spool")
    daemon.write("acme", "t", b"\n" * MIB).ok()
    (tmp_path / "spool").rmdir()
    assert_retry(daemon.write("acme", "t", b"\n" * MIB), "cannot spool")


def test_memory_is_shared_by_all_clients(limited):
    def spooled():
        return daemon.metric("spool_memory_bytes"), daemon.metric("spool_disk_bytes")

    daemon = limited("")
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(ByHand(daemon, RECORDS)).send_chunk(b"\n" * 200_000)
        wait_until(lambda: sum(spooled()) == 150 * 200_000)
        assert spooled()[0] <= 16 * MIB
    wait_until(lambda: spooled() == (0, 0))


def count_clients(connection):
    """As the daemon tells it on this connection, which stays open; None if it is turned away."""
    connection.request("GET", "/v1/pools")
    return json.load(connection.getresponse()).get("clients")


def test_max_clients(limited):
    daemon = limited("max_clients = 2")
    with closing(daemon.connect()) as first:
        wait_until(lambda: count_clients(first) == 1)
        with closing(daemon.connect()) as second:
            assert count_clients(second) == 2
            for _ in range(40):
                assert_retry(daemon.write("acme", "t", {"id": 1}), "max_clients")
            daemon.get("/healthz").ok()
    wait_until(lambda: daemon.write("acme", "t", {"id": 1}).status == 200)


def test_running_out_of_descriptors(limited):
    daemon = limited("")
    daemon.write("acme", "t", {"id": 1}).ok()
    usual = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        first = stack.enter_context(closing(daemon.connect()))
        wait_until(lambda: count_clients(first) == 1)
        limit = max(map(int, os.listdir(f"/proc/{daemon.pid}/fd"))) + 3
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (limit, usual[1]))
        while count_clients(stack.enter_context(closing(daemon.connect()))):
            pass
        for _ in range(3):
            assert_retry(daemon.write("acme", "t", None), "open files")
    wait_until(lambda: daemon.write("acme", "t", {"id": 2}).status == 200)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, usual)


def test_clients_that_stall_lose_all_they_hold(limited):
    daemon = limited("client_timeout = 1s")
    endless = b"with recursive n(i) as (select 1 union all select i + 1 from n) select i from n"
    with (ByHand(daemon, RECORDS) as sender,
          ByHand(daemon, "/v1/query?database.name=beta", endless) as reader):
        sender.send_chunk(b"\n" * MIB)
        assert reader.socket.recv(12) == b"HTTP/1.1 200"
        assert sender.socket.recv(1) == b""
        wait_until(lambda: daemon.pool("beta")["active"] == 0)
        assert daemon.metric("spool_disk_bytes") == 0
