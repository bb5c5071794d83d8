"""What the Hive driver does without a real server. hive_servers.py has the rest."""

import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from harness import free_port

REPLY = struct.pack(">Iii", 0x80010002, 0, 0)


@pytest.mark.parametrize("reply, complaint", [
    (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not in HiveServer2's protocol"),
    (REPLY + b"\x0b\0\0\x7f\xff\xff\xff", "larger than 128 MiB"),
    (REPLY + b"\x0f\0\0\x02\x7f\xff\xff\xff", "larger than 128 MiB"),
    (REPLY + b"\x0c\0\0" * 1000, "not in HiveServer2's protocol"),
    (REPLY + b"\x02\0\x01\x01" * 1000, "not in HiveServer2's protocol"),
    (REPLY + b"\x0c\0", "connection to Hive is lost"),
], ids=["http", "long text", "long list", "deep", "wide", "cut short"])
def test_a_reply_that_is_malformed_or_too_large_is_refused(penstock, reply, complaint):
    def answer(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.recv(65536)
                    client.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as threads:
        threads.submit(answer, listener)
        url = f"hive2://127.0.0.1:{listener.getsockname()[1]}/;auth=noSasl"
        try:
            result = penstock("query", url, "select 1", "--max-wait", "1s")
        finally:
            listener.shutdown(socket.SHUT_RDWR)
    assert result.status != 0 and complaint in result.stderr, result


@pytest.mark.parametrize("parameter", ["transportMode=http", "sslTrustStore=a.jks", "ssl=yes"])
def test_a_parameter_that_the_driver_cannot_honour_is_refused(penstock, parameter):
    result = penstock("query", f"hive2://127.0.0.1:1/logs;{parameter}", "select 1")
    assert result.status != 0 and parameter.split("=")[0] in result.stderr, result


def test_a_jdbc_url_goes_to_odbc_only_if_its_pool_names_a_driver(start_daemon, tmp_path):
    """SQLite's ODBC driver stands in for Hive's, and takes an attribute that ours refuses."""
    url = f"jdbc:hive2://127.0.0.1:{free_port()}/logs;Database={tmp_path}/t.db"
    daemon = start_daemon(f'[pool odbc]\nurl = "{url}"\nodbc_driver = SQLite3\n'
                          f'[pool native]\nurl = "{url}"\nmax_wait = 1s\n')
    query = "select substr(sqlite_version(), 1, 2) as version"
    assert daemon.post("/v1/query", query, database="odbc").ok()["version"] == "3."
    assert "the Hive driver cannot do" in daemon.post("/v1/query", query, database="native").text
