"""The engines that tests run against. A new one is a class and a row of ENGINES."""

import os
import signal
import sqlite3
import subprocess
from collections.abc import Sequence
from pathlib import Path

import psycopg2
import pymysql

from .database import Connection, NetworkServer, Server
from .odbc import External, Virtuoso, odbc_url
from .pgbouncer import PgBouncer

IS_MYSQL = "PENSTOCK_MYSQLD" in os.environ


class Sqlite(Server):
    engine = "sqlite"

    def path(self, database: str) -> Path:
        return self.directory / f"{database}.db"

    def url(self, database: str, port: int | None = None) -> str:
        return f"sqlite:{self.path(database)}"

    def connect(self, database: str | None = None) -> Connection:
        return sqlite3.connect(self.path(database) if database else ":memory:", timeout=20,
                               isolation_level=None, check_same_thread=False)

    def run_script(self, connection: Connection, sql: str) -> None:
        connection.executescript("pragma synchronous = off;" + sql)

    def create(self, database: str) -> None:
        self.path(database).touch(exist_ok=False)

    def drop(self, database: str) -> None:
        for file in self.directory.glob(f"{database}.db*"):
            file.unlink(missing_ok=True)


class Postgres(NetworkServer):
    engine = "postgres"
    scheme = "postgresql"
    system_user = "postgres"
    client_error = psycopg2.OperationalError
    stop_signal = signal.SIGINT
    kill_signal = signal.SIGQUIT

    @staticmethod
    def program(name: str) -> Path:
        return Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip(), name)

    def install_command(self) -> Sequence[object]:
        (self.directory / "password").write_text(self.password)
        # With md5 a login costs a tenth of what it does with SCRAM.
        return [self.program("initdb"), "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8",
                "--auth=md5", f"--username={self.user}", "--pwfile=password", self.data]

    def serve_command(self) -> Sequence[object]:
        return [self.program("postgres"), "-D", self.data, "-h", self.host, "-p", self.port,
                "-k", self.directory, "--max_connections=300", "--timezone=UTC",
                *([] if self.durable else ["--fsync=off", "--full_page_writes=off"])]

    def connect(self, database: str | None = None) -> Connection:
        connection = psycopg2.connect(NetworkServer.url(self, database or "postgres"),
                                      application_name="tests", sslmode="disable",
                                      gssencmode="disable")
        connection.autocommit = True
        return connection

    def create(self, database: str) -> None:
        self.execute(f'create database "{database}"')

    def drop(self, database: str) -> None:
        self.execute(f'drop database if exists "{database}" with (force)')


class PooledPostgres(Postgres):
    """Penstock reaches it through PgBouncer in transaction mode; tests connect directly."""

    engine = "pgbouncer_postgres"
    pooler: PgBouncer | None = None

    @property
    def front_port(self) -> int:
        self.pooler = self.pooler or PgBouncer(self)
        return self.pooler.port

    def url(self, database: str, port: int | None = None) -> str:
        return super().url(database, port or self.front_port)

    def close(self) -> None:
        if self.pooler:
            self.pooler.close()
        super().close()


class MariaDb(NetworkServer):
    engine = "mariadb"
    scheme = "mariadb"
    system_user = "mysql"
    client_error = pymysql.OperationalError
    stop_signal = signal.SIGTERM
    kill_signal = signal.SIGKILL

    def storage_options(self) -> list[str]:
        hasty = ["--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2",
                 "--innodb-doublewrite=0", "--innodb-log-file-size=16M", "--debug-no-sync"]
        return ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.directory}",
                *([] if self.durable else hasty)]

    def serve_options(self) -> list[str]:
        return [f"--bind-address={self.host}", f"--port={self.port}",
                f"--socket={self.directory}/socket", "--skip-name-resolve",
                f"--init-file={self.directory}/account.sql", "--character-set-server=utf8mb4",
                "--max-connections=300", "--max-connect-errors=1000000"]

    def write_account(self) -> None:
        (self.directory / "account.sql").write_text(
            f"create user if not exists {self.user}@'%' identified by '{self.password}';\n"
            f"grant all on *.* to {self.user}@'%' with grant option;\n")

    def install_command(self) -> Sequence[object]:
        self.write_account()
        return ["mariadb-install-db", *self.storage_options(), "--skip-test-db",
                "--skip-name-resolve"]

    def serve_command(self) -> Sequence[object]:
        return ["/usr/sbin/mariadbd", *self.storage_options(), *self.serve_options()]

    def connect(self, database: str | None = None) -> Connection:
        return pymysql.connect(
            host=self.host, port=self.port, user=self.user, password=self.password,
            database=database, charset="utf8mb4", autocommit=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
            init_command="set sql_mode = concat(@@sql_mode, ',ANSI_QUOTES')")

    def run_script(self, connection: Connection, sql: str) -> None:
        # Closing the cursor reads every statement's result, and so raises a late one's error.
        with connection.cursor() as cursor:
            cursor.execute(sql)

    def create(self, database: str) -> None:
        self.execute(f'create database "{database}"')

    def drop(self, database: str) -> None:
        self.execute(f'set lock_wait_timeout = 10; drop database if exists "{database}"')


class MySql(MariaDb):
    """Takes MariaDB's place where $PENSTOCK_MYSQLD names its server."""

    scheme = "mysql"

    def storage_options(self) -> list[str]:
        hasty = ["--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2",
                 "--innodb-doublewrite=0"]
        return ["--no-defaults", f"--datadir={self.data}", f"--tmpdir={self.directory}",
                "--skip-log-bin", "--performance-schema=0", *([] if self.durable else hasty)]

    def install_command(self) -> Sequence[object]:
        self.write_account()
        return [os.environ["PENSTOCK_MYSQLD"], *self.storage_options(), "--initialize-insecure"]

    def serve_command(self) -> Sequence[object]:
        # Without TLS, so that a proxy can read what passes.
        return [os.environ["PENSTOCK_MYSQLD"], *self.storage_options(), *self.serve_options(),
                "--mysqlx=0", "--tls-version="]


class OdbcSqlite(Sqlite):
    engine = "odbc_sqlite"

    def url(self, database: str, port: int | None = None) -> str:
        return f"odbc:Driver=SQLite3;Database={self.path(database)}"


class OdbcPostgres(Postgres):
    engine = "odbc_postgres"

    def url(self, database: str, port: int | None = None) -> str:
        return odbc_url("PostgreSQL Unicode", self, database, port)


class OdbcMariaDb(MariaDb):
    engine = "odbc_mariadb"

    def url(self, database: str, port: int | None = None) -> str:
        return odbc_url("MariaDB Unicode", self, database, port)


ENGINES: dict[str, type[Server]] = {
    "sqlite": Sqlite,
    "postgres": Postgres,
    "pgbouncer_postgres": PooledPostgres,
    "mariadb": MySql if IS_MYSQL else MariaDb,
    "odbc_sqlite": OdbcSqlite,
    "odbc_postgres": OdbcPostgres,
    "odbc_mariadb": OdbcMariaDb,
    "virtuoso": Virtuoso,
    "external": External,
}


class Servers(dict[str, Server]):
    """A server per engine, each started when it is first asked for."""

    def __init__(self, durable: bool = False) -> None:
        self.durable = durable

    def __missing__(self, engine: str) -> Server:
        self[engine] = ENGINES[engine](self.durable)
        return self[engine]

    def close(self) -> None:
        while self:
            self.popitem()[1].close()
