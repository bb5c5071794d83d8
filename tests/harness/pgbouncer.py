"""PgBouncer in transaction mode, to stand between Penstock and PostgreSQL."""

import os
import shutil
import socket
import tempfile
from pathlib import Path
from typing import Self

from .database import NetworkServer
from .process import LOOPBACK, free_port, spawn, wait_until


class PgBouncer:
    """Made running, in front of every database of `server`. `settings` go in its configuration."""

    def __init__(self, server: NetworkServer, **settings: object) -> None:
        self.server = server
        self.port = free_port()
        self.directory = Path(tempfile.mkdtemp(prefix="penstock-pgbouncer-"))
        # Taking the sessions in turn exposes whatever a client expects to find in one again.
        settings = {"listen_addr": LOOPBACK, "listen_port": self.port, "unix_socket_dir": "",
                    "auth_type": "md5", "auth_file": "users", "pool_mode": "transaction",
                    "server_round_robin": 1, "server_login_retry": 0.1, "max_client_conn": 300,
                    "log_connections": 0, "log_disconnections": 0, **settings}
        (self.directory / "users").write_text(f'"{server.user}" "{server.password}"\n')
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server.host} port={server.port}\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items()))
        if os.geteuid() == 0:
            shutil.chown(self.directory, server.system_user)
        with open(self.directory / "log", "ab") as log:
            self.process = spawn(["/usr/sbin/pgbouncer", "pgbouncer.ini"], server.system_user,
                                 cwd=self.directory, stdout=log, stderr=log)
        wait_until(self._listens, "PgBouncer to start")

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def url(self, database: str) -> str:
        return self.server.url(database, self.port)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.directory)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listens(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"PgBouncer would not start:\n{self.log}")
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0
