"""A command waits for a daemon whose backlog of connections is full."""

import socket
import subprocess

import pytest

from harness.program import start_penstock


def test_waits_for_room_in_the_backlog(tmp_path):
    path = str(tmp_path / "p.sock")
    with socket.socket(socket.AF_UNIX) as listener, socket.socket(socket.AF_UNIX) as earlier:
        listener.bind(path)
        listener.listen(0)
        listener.settimeout(30)
        earlier.connect(path)
        with start_penstock("reload", "--socket", path) as command:
            with pytest.raises(subprocess.TimeoutExpired):
                command.wait(1)

            listener.accept()[0].close()
            with listener.accept()[0] as connection:
                assert connection.recv(4096).startswith(b"POST /v1/reload ")
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
            assert command.wait(30) == 0
