"""What Penstock is compared with: the engines' loaders, JDBC, and PgBouncer under pgbench."""

import re
import statistics
import subprocess
import time
from functools import cache
from pathlib import Path

from harness import Database, free_port, wait_until
from harness.engines import Postgres, Sqlite
from harness.process import spawn

from . import data
from .stage import POOL_SIZE, SOURCES, Sample, Stage, check_table, output_of, server_of

JARS = ["jackson-core", "jackson-databind", "jackson-annotations", "commons-dbcp2", "commons-pool2",
        "commons-logging", "postgresql", "mariadb-java-client"]
TUNED_FLAGS = {"postgres": "&reWriteBatchedInserts=true",
               "mariadb": "&rewriteBatchedStatements=true"}


def loader_command(database: Database, csv: Path) -> list[object]:
    if isinstance(database.server, Sqlite):
        return ["sqlite3", database.server.path(database.name), f".import --csv {csv} bench"]
    if database.engine == "postgres":
        return [Postgres.program("psql"), "-X", database.url, "-c", f"\\copy bench from {csv} csv"]
    server = server_of(database)
    return ["mariadb", "--no-defaults", "--local-infile", f"--host={server.host}",
            f"--port={server.port}", f"--user={server.user}", f"--password={server.password}",
            database.name, "-e",
            f"load data local infile '{csv}' into table bench fields terminated by ','"]


def loader(stage: Stage, engine: str, source: data.Input) -> Sample:
    database = stage.empty_table(engine)
    start = time.monotonic()
    output_of(*loader_command(database, source.path.with_suffix(".csv")))
    seconds = time.monotonic() - start
    check_table(database, source.totals)
    return Sample(source.count / seconds)


@cache
def class_path(stage: Stage) -> str:
    path = ":".join([str(stage.directory), *(f"/usr/share/java/{jar}.jar" for jar in JARS)])
    output_of("javac", "-cp", path, "-d", stage.directory, SOURCES / "JdbcWriter.java")
    return path


def java_command(stage: Stage, database: Database, tuned: bool = False) -> list[object]:
    server = server_of(database)
    url = (f"jdbc:{server.scheme}://{server.host}:{server.port}/{database.name}"
           f"?user={server.user}&password={server.password}")
    return ["java", "-cp", class_path(stage), "JdbcWriter",
            url + (TUNED_FLAGS[database.engine] if tuned else ""), POOL_SIZE]


def jdbc(stage: Stage, engine: str, source: data.Input, tuned: bool = False) -> Sample:
    """The rate leaves out the JVM's start; memory and CPU time are the whole process's."""
    database = stage.empty_table(engine, source)
    usage = stage.directory / "usage"
    seconds = output_of("/usr/bin/time", "-f", "%M %U %S", "-o", usage,
                        *java_command(stage, database, tuned), "file", source.path)
    check_table(database, source.totals)
    kilobytes, user, system = map(float, usage.read_text().split())
    return Sample(source.count / float(seconds), kilobytes / 1024,
                  (user + system) / source.count * 1e6)


def dbcp(stage: Stage, engine: str, count: int) -> Sample:
    database = stage.empty_table(engine)
    written, rate, p50, p99 = output_of(*java_command(stage, database), "clients", count,
                                        stage.seconds, data.AFTER_ID).split()
    check_table(database, data.totals_of_ids(int(written)))
    return Sample(float(rate), p50=float(p50), p99=float(p99))


@cache
def start_pgbouncer(stage: Stage) -> str:
    """Returns the URL. Its clients come by Unix socket, as Penstock's do."""
    server = server_of(stage.database("postgres"))
    port = free_port()
    config = server.directory / "pgbouncer.ini"
    config.write_text(
        f"[databases]\nbench = host={server.host} port={server.port} user={server.user}"
        f" password={server.password}\n"
        f"[pgbouncer]\nunix_socket_dir = {server.directory}\nlisten_port = {port}\n"
        f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {POOL_SIZE}\n"
        "max_client_conn = 3000\nlisten_backlog = 3000\n"
        "log_connections = 0\nlog_disconnections = 0\n")
    process = stage.enter_context(
        spawn(["/usr/sbin/pgbouncer", config], server.system_user, stderr=subprocess.DEVNULL))
    stage.callback(process.terminate)
    wait_until((server.directory / f".s.PGSQL.{port}").exists, "PgBouncer to start")
    return f"postgresql:///bench?host={server.directory}&port={port}"


def pgbench(stage: Stage, count: int, text: str) -> tuple[int, Sample]:
    """Runs a script through PgBouncer, and also returns how often it ran."""
    script = stage.directory / "pgbench.sql"
    script.write_text(text)
    report = output_of(Postgres.program("pgbench"), "--no-vacuum", "-D", "n=0", "-f", script,
                       "-c", count, "-T", round(stage.seconds), "--log", "--sampling-rate=0.1",
                       start_pgbouncer(stage), cwd=stage.directory)
    [(written, rate)] = re.findall(r"actually processed: (\d+).*tps = ([\d.]+)", report, re.DOTALL)

    [log] = stage.directory.glob("pgbench_log.*")
    percentiles = statistics.quantiles(
        (int(line.split()[2]) / 1000 for line in log.read_text().splitlines()), n=100)
    log.unlink()
    return int(written), Sample(float(rate), p50=percentiles[49], p99=percentiles[98])


def pgbouncer(stage: Stage, count: int, suffix: str = "") -> Sample:
    """One INSERT in autocommit and the simple protocol: the least that a client can send."""
    database = stage.empty_table("postgres")
    written, sample = pgbench(stage, count,
                              f"\\set n :n + 1\n\\set id :n * {count} + :client_id\n"
                              f"insert into bench values (:id, {data.SMALL_VALUES}){suffix}\n")
    check_table(database, (written,))
    return sample
