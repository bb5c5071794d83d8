"""The bytes on a connection: framing, pipelining, keep-alive and TLS."""

import http.client
import json
import socket
import ssl
from contextlib import closing

import pytest

from harness import free_port, wait_until
from harness.certificate import make_certificate

pytestmark = [pytest.mark.threads, pytest.mark.engines("sqlite")]

TOKEN = "0123456789abcdef0123"
RECORDS = "/v1/records?database.name=acme&table=t"
CHUNKED = "Transfer-Encoding: chunked\r\n"
COUNT_TO = "with n(i) as (select 1 union all select i + 1 from n limit {}) select i from n"


class Wire:
    """One connection, whose responses are read from a single buffer."""

    def __init__(self, sock):
        self.socket = sock
        self.file = sock.makefile("rb")

    def send(self, text):
        self.socket.sendall(text.encode())

    def response(self, has_body=True):
        status = int(self.file.readline().split()[1])
        headers = http.client.parse_headers(self.file)
        return status, headers, self.file.read(int(headers["Content-Length"]) if has_body else 0)

    def close(self):
        self.file.close()
        self.socket.close()


def request(target, body="", headers="", method="POST", version="1.1"):
    size = "" if CHUNKED in headers else f"Content-Length: {len(body.encode())}\r\n"
    return (f"{method} {target} HTTP/{version}\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n"
            f"{size}{headers}\r\n{body}")


@pytest.fixture(params=["unix", "tcp", "tls"])
def transport(request):
    return request.param


@pytest.fixture
def served(db, start_daemon, transport, tmp_path):
    """The daemon, and a connection to it."""
    db.execute("create table t (id int, a text)")
    port = free_port()
    settings = f"listen = 127.0.0.1:{port}"
    if transport == "tls":
        certificate, key = make_certificate(tmp_path, alt_name="IP:127.0.0.1")
        settings += f"\ntls_certificate = {certificate}\ntls_key = {key}"
    daemon = start_daemon(f"[server]\nmax_header = 4KiB\nmax_body = 1MiB\n{settings}\n"
                          "[client remote]\ntoken_file = token\nallow = write, query\n"
                          f"[client local]\nuid = {tmp_path.stat().st_uid}\nallow = admin",
                          pools={"acme": db.url}, files={"token": TOKEN})
    if transport == "unix":
        sock = daemon.connect().sock
    else:
        sock = socket.create_connection(("127.0.0.1", port), timeout=30)
    if transport == "tls":
        context = ssl.create_default_context(cafile=certificate)
        sock = context.wrap_socket(sock, server_hostname="127.0.0.1")
    with closing(Wire(sock)) as wire:
        yield daemon, wire


@pytest.fixture
def wire(served):
    return served[1]


unix_only = pytest.mark.parametrize("transport", ["unix"])


def test_pipelined_requests_are_answered_in_order(db, wire):
    wire.send("".join(request(RECORDS, json.dumps({"id": n, "a": "x" * 40 * n}),
                              f"X-Request-Id: r{n}\r\n") + request("/healthz", method="HEAD")
                      for n in range(50)))
    for n in range(50):
        status, headers, _ = wire.response()
        assert (status, headers["X-Request-Id"]) == (200, f"r{n}")
        assert wire.response(has_body=False)[0] == 200
    assert db.rows("select id, length(a) from t order by rowid") == [(n, 40 * n) for n in range(50)]


def test_a_request_may_come_a_byte_at_a_time(db, wire):
    for character in request(RECORDS, '5;note=1\r\n{"id"\r\n3\r\n:7}\r\n0\r\n'
                             "statement.type: delete\r\n\r\n", f"Empty:\r\n{CHUNKED}"):
        wire.send(character)
    assert wire.response()[0] == 200
    assert db.rows("select id from t") == [(7,)]


def test_a_waiter_that_has_sent_more_is_still_seen_to_leave(db, served):
    daemon, wire = served
    daemon.post("/v1/pools/acme/pause").ok()
    wire.send(request(RECORDS, '{"id":1}'))
    wait_until(lambda: daemon.pool("acme")["waiting"] == 1)
    wire.send(request(RECORDS, '{"id":2}'))
    wire.close()
    wait_until(lambda: daemon.pool("acme")["waiting"] == 0)
    daemon.post("/v1/pools/acme/resume").ok()
    assert db.count("t") == 0


def test_a_long_result_arrives_whole(wire):
    wire.send(request("/v1/query?database.name=acme&format=csv", COUNT_TO.format(300_000)))
    with http.client.HTTPResponse(wire.socket) as response:
        response.begin()
        assert response.read().split() == [b"i", *(b"%d" % n for n in range(1, 300_001))]
    wire.send(request("/healthz", method="GET"))
    assert wire.response()[0] == 200


def test_half_a_request_waits_behind_a_long_result(db, wire):
    record = json.dumps({"id": 1, "a": "x" * 9000})
    wire.send(request("/v1/query?database.name=acme&format=csv", COUNT_TO.format(300_000))
              + request(RECORDS, record, "Expect: 100-continue\r\n")[:-100])
    assert wire.response(has_body=False)[0] == 200
    while size := int(wire.file.readline(), 16):
        wire.file.read(size + 2)
    assert wire.file.readline() == b"\r\n"
    assert wire.response(has_body=False)[0] == 100
    wire.send(record[-100:])
    assert wire.response()[0] == 200
    assert db.rows("select id, length(a) from t") == [(1, 9000)]


def test_an_endless_upload_is_refused_at_once(wire):
    wire.send(request(RECORDS, "", CHUNKED) + f"100000\r\n{' ' * (1 << 20)}\r\n" * 8)
    status, headers, _ = wire.response()
    assert (status, headers["Connection"], wire.file.read()) == (413, "close", b"")


@unix_only
@pytest.mark.parametrize("version, asked, answered", [
    ("1.1", "", None), ("1.1", "close", "close"),
    ("1.0", "", "close"), ("1.0", "Keep-Alive", "keep-alive"),
    ("1.1", "Upgrade\r\nUpgrade: h2c", None),
])
def test_keep_alive(db, wire, version, asked, answered):
    wire.send(request(RECORDS, '{"id":1}', f"Connection: {asked}\r\n", version=version) * 2)
    status, headers, _ = wire.response()
    assert (status, headers["Connection"]) == (200, answered)
    assert wire.file.read() == b"" if answered == "close" else wire.response()[0] == 200
    assert db.count("t") == (1 if answered == "close" else 2)


@unix_only
def test_parameters_are_decoded(wire):
    wire.send(request("/v1/%71uery?&database%2ename=acme&&sql.args.1.value=ü+%2B%zz=#?%",
                      "select ? a"))
    assert json.loads(wire.response()[2]) == {"a": "ü +%zz=#?%"}


CHUNKS = '8\r\n{"id":1}\r\n0\r\n\r\n'
INVALID = {
    "not HTTP": (400, "hello\r\n\r\n"),
    "version": (400, request(RECORDS, '{"id":1}', version="2.0")),
    "two lengths": (400, request(RECORDS, '{"id":1}', "Content-Length: 0\r\n")),
    "length and chunks": (400, request(RECORDS, CHUNKS, f"Content-Length: 8\r\n{CHUNKED}")),
    "two codings": (400, request(RECORDS, CHUNKS, f"{CHUNKED}Transfer-Encoding: gzip\r\n")),
    "unknown coding": (400, request(RECORDS, CHUNKS, f"Transfer-Encoding: gzip\r\n{CHUNKED}")),
    "chunks in 1.0": (400, request(RECORDS, CHUNKS, f"Connection: keep-alive\r\n{CHUNKED}",
                                   version="1.0")),
    "space in a name": (400, request(RECORDS, '{"id":1}', "Transfer-Encoding : chunked\r\n")),
    "NUL in a header": (400, request(RECORDS, '{"id":1}', "A: \0\r\n")),
    "NUL in the path": (400, request(RECORDS.replace("?", "%00x?"), '{"id":1}')),
    "bad chunk size": (400, request(RECORDS, '8\r\n{"id":1}\r\nz\r\n\r\n', CHUNKED)),
    "overlong chunk": (400, request(RECORDS, '8\r\n{"id":1}{}0\r\n\r\n', CHUNKED)),
    "long URL": (414, request(RECORDS + "&" * 5000, '{"id":1}')),
    "long header": (431, request(RECORDS, '{"id":1}', f"A: {'a' * 5000}\r\n")),
    "long trailer": (431, request(RECORDS, f"{CHUNKS[:-2]}A: {'a' * 5000}\r\n\r\n", CHUNKED)),
}


@unix_only
@pytest.mark.parametrize("case", INVALID)
def test_what_is_not_valid_ends_the_connection(db, wire, case):
    expected, text = INVALID[case]
    wire.send(text + request(RECORDS, '{"id":2}'))
    status, _, body = wire.response()
    assert (status, json.loads(body)["outcome"], wire.file.read()) == (expected, "failure", b"")
    assert db.count("t") == 0


@unix_only
def test_max_header_is_the_size_of_the_line_and_headers(wire):
    room = 4096 - len(request("/healthz?", method="GET"))
    wire.send(request("/healthz?" + "&" * room, method="GET"))
    assert wire.response()[0] == 200
    wire.send(request("/healthz?" + "&" * (room + 1), method="GET"))
    assert wire.response()[0] == 431
