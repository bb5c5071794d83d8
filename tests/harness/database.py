"""What every engine offers a test: a throwaway server, and databases on it."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar, Self

from .process import LOOPBACK, free_port, spawn, wait_until

Row = tuple[Any, ...]
Connection = Any  # of Python's database API, in autocommit mode


class Server(ABC):
    """Made running. Unless `durable`, commits outlast a killed server but not a power cut."""

    engine: ClassVar[str]
    port = 0

    def __init__(self, durable: bool = False) -> None:
        self.durable = durable
        self.directory = Path(tempfile.mkdtemp(prefix=f"penstock-{self.engine}-"))
        self._serial = itertools.count(1)

    @abstractmethod
    def url(self, database: str, port: int | None = None) -> str:
        """For Penstock; `port` is that of a proxy."""

    @abstractmethod
    def connect(self, database: str | None = None) -> Connection:
        """Through a client that shares no code with Penstock. "x" is a name on every engine."""

    @abstractmethod
    def create(self, database: str) -> None: ...

    @abstractmethod
    def drop(self, database: str) -> None: ...

    @property
    def front_port(self) -> int:
        """Where Penstock connects."""
        return self.port

    def run_script(self, connection: Connection, sql: str) -> None:
        connection.cursor().execute(sql)

    def database(self, name: str | None = None) -> "Database":
        """A new, empty database."""
        name = name or f"{self.engine}_{next(self._serial)}"
        self.create(name)
        return Database(self, name)

    def start(self) -> None:
        """Does nothing if the server is running."""

    def close(self) -> None:
        shutil.rmtree(self.directory)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class NetworkServer(Server):
    """A process on a free loopback port, with one account that may do everything."""

    scheme: ClassVar[str]
    system_user: ClassVar[str]
    client_error: ClassVar[type[Exception]]
    stop_signal: ClassVar[signal.Signals]
    kill_signal: ClassVar[signal.Signals]
    host = LOOPBACK
    user = "penstock"
    password = "s3cret-pw"

    def __init__(self, durable: bool = False, options: Sequence[str] = ()) -> None:
        """`options` go on the server's command line."""
        super().__init__(durable)
        self.options = list(options)
        self.port = free_port()
        self.data = self.directory / "data"
        self.process: subprocess.Popen[bytes] | None = None
        if os.geteuid() == 0:
            shutil.chown(self.directory, self.system_user)
        try:
            if self._spawn(self.install_command()).wait() != 0:
                raise RuntimeError(f"could not set up {self.engine}:\n{self.log}")
            self.start()
        except BaseException:
            self.close()
            raise

    @abstractmethod
    def install_command(self) -> Sequence[object]: ...

    @abstractmethod
    def serve_command(self) -> Sequence[object]: ...

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def url(self, database: str, port: int | None = None) -> str:
        return (f"{self.scheme}://{self.user}:{self.password}"
                f"@{self.host}:{port or self.port}/{database}")

    def execute(self, sql: str) -> None:
        """Outside any test's database."""
        with closing(self.connect()) as connection:
            self.run_script(connection, sql)

    def start(self) -> None:
        if not self.process:
            self.process = self._spawn([*self.serve_command(), *self.options])
            wait_until(self._answers, f"{self.engine} to start", timeout=60)

    def stop(self) -> None:
        self._end(self.stop_signal)

    def kill(self) -> None:
        """As a crash would: the next start goes through recovery."""
        self._end(self.kill_signal)

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        self.kill()
        super().close()

    def _spawn(self, command: Sequence[object]) -> "subprocess.Popen[bytes]":
        with open(self.directory / "log", "ab") as log:
            return spawn(command, self.system_user, cwd=self.directory, stdin=subprocess.DEVNULL,
                         stdout=log, stderr=log)

    def _answers(self) -> bool:
        if not self.process or self.process.poll() is not None:
            raise RuntimeError(f"{self.engine} would not start:\n{self.log}")
        try:
            self.connect().close()
        except self.client_error:
            return False
        return True

    def _end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)
            self.process = None


class Database:
    """Each call has a connection of its own, so a test adds no lasting session or lock."""

    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name
        self.engine = server.engine
        self.url = server.url(name)

    def connect(self) -> Connection:
        return self.server.connect(self.name)

    def execute(self, *scripts: str) -> None:
        """Each script may hold several statements."""
        with closing(self.connect()) as connection:
            for script in scripts:
                self.server.run_script(connection, script)

    def rows(self, sql: str) -> list[Row]:
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return [tuple(bytes(cell) if isinstance(cell, memoryview) else cell for cell in row)
                    for row in cursor.fetchall()]

    def value(self, sql: str) -> Any:
        [(value,)] = self.rows(sql)
        return value

    def count(self, table: str) -> int:
        return int(self.value(f"select count(*) from {table}"))

    def drop(self) -> None:
        self.server.drop(self.name)
