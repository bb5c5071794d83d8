"""Rows that break off never look complete, whatever HTTP the client speaks."""

import http.client

import pytest

pytestmark = [pytest.mark.threads, pytest.mark.engines("postgres")]

FAILING_LATE = "select 1 / (30000 - i) from generate_series(1, 30000) as i"


def ask(daemon, db, version, sql):
    with daemon.connect().sock as socket:
        socket.sendall(f"POST /v1/query?database.name={db.name} {version}\r\nHost: x\r\n"
                       f"Connection: close\r\nContent-Length: {len(sql)}\r\n\r\n{sql}".encode())
        with http.client.HTTPResponse(socket) as response:
            response.begin()
            return response.status, response.read()


def test_http_1_0_gets_only_results_of_known_size(db, daemon):
    assert ask(daemon, db, "HTTP/1.0", "select 1 as n") == (200, b'{"n":1}\n')
    status, body = ask(daemon, db, "HTTP/1.0", FAILING_LATE)
    assert status == 413 and b"HTTP/1.1" in body


def test_a_connection_that_is_to_close_still_gets_chunks(db, daemon):
    with pytest.raises(http.client.IncompleteRead):
        ask(daemon, db, "HTTP/1.1", FAILING_LATE)
