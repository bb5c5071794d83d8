"""Two servers of HiveServer2's protocol, from Spark's package.

`python3 -m harness.hive NAME PORT` keeps one running, for PENSTOCK_NAME_PORT to point tests at.
"""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .certificate import make_certificate
from .process import LOOPBACK, free_port, listens, spawn, wait_until

PREFIX = Path(os.environ.get("PENSTOCK_HIVE_PREFIX", "/opt/penstock-hive"))
SOURCES = Path(__file__).with_name("hive_front")
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]
# In UTC, no time could be moved by a change of the clocks.
ZONE = "-Duser.timezone=America/New_York"
OPENED_PACKAGES = "net lang util util.concurrent util.concurrent.atomic util.regex nio io".split()


def _home() -> Path:
    return next(PREFIX.glob("lib/python3*/site-packages/pyspark"))


def _spark_command(home: Path, directory: Path, port: int) -> list[object]:
    settings = ["ui.enabled=false", f"driver.host={LOOPBACK}", f"driver.bindAddress={LOOPBACK}",
                f"sql.warehouse.dir={directory}/warehouse", f"local.dir={directory}/local",
                "sql.shuffle.partitions=1", "driver.memory=2g",
                f"driver.extraJavaOptions={' '.join(QUICK_START)} {ZONE}"]
    hive_settings = [f"server2.thrift.bind.host={LOOPBACK}", f"server2.thrift.port={port}",
                     "server2.enable.doAs=false", f"exec.scratchdir={directory}/scratch"]
    return [home / "bin/spark-submit", "--master", "local[2]",
            "--class", "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2",
            *(word for setting in settings for word in ("--conf", f"spark.{setting}")),
            "spark-internal",
            *(word for setting in hive_settings for word in ("--hiveconf", f"hive.{setting}"))]


def _hive_command(home: Path, directory: Path, port: int) -> list[object]:
    settings = {
        "datanucleus.schema.autoCreateAll": "true",
        "datanucleus.connectionPoolingType": "dbcp",
        "hadoop.tmp.dir": directory / "hadoop",
        "hive.auto.convert.join": "false",
        "hive.cbo.enable": "false",
        "hive.downloaded.resources.dir": directory / "resources",
        "hive.exec.counters.pull.interval": "50",
        "hive.exec.local.scratchdir": directory / "local",
        "hive.exec.scratchdir": directory / "scratch",
        "hive.exec.submit.local.task.via.child": "false",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file:{directory}/warehouse",
        "hive.stats.autogather": "false",
        "hive.support.concurrency": "true",
        "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
        "list.sink.output.formatter": "org.apache.hadoop.hive.serde2.thrift.ThriftFormatter",
        "list.sink.output.protocol": "9",
        "mapreduce.framework.name": "local",
    }
    properties = "".join(f"<property><name>{name}</name><value>{value}</value></property>"
                         for name, value in settings.items())
    (directory / "hive-site.xml").write_text(f"<configuration>{properties}</configuration>")
    class_path = f"{directory}:{home}/jars/*"
    sources = SOURCES.glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", class_path, "-d", directory, *sources],
                   check=True)
    return ["java", *QUICK_START, "-Xmx2g", ZONE, "-cp", class_path,
            *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in OPENED_PACKAGES),
            "HiveFront", port]


@contextmanager
def _running(command: Sequence[object], directory: Path, port: int) -> Iterator[None]:
    environment = {**os.environ, "SPARK_HOME": str(_home()), "SPARK_LOCAL_IP": LOOPBACK,
                   "LC_ALL": "C.UTF-8"}
    log = directory / "log"
    with log.open("wb") as output, spawn(command, cwd=directory, env=environment, stdout=output,
                                         stderr=output) as server:
        try:
            wait_until(lambda: listens(port) or server.poll() is not None, "Java", timeout=600)
            assert server.poll() is None, log.read_text()[-4000:]
            yield
        finally:
            server.kill()


@contextmanager
def hive_server(name: str, port: int) -> Iterator[None]:
    """`name` is spark, which takes SASL PLAIN, or hive, which takes no SASL."""
    make_command = _spark_command if name == "spark" else _hive_command
    with tempfile.TemporaryDirectory(prefix=f"penstock-{name}-") as directory:
        with _running(make_command(_home(), Path(directory), port), Path(directory), port):
            yield


@contextmanager
def secure_front(directory: Path, server_port: int, qop: str) -> Iterator[int]:
    """Gives a port with TLS and Kerberos. `directory` has a realm, and gets the CA as cert.pem."""
    certificate, key = make_certificate(directory)
    certificate = certificate.rename(directory / "cert.pem")
    subprocess.run(["openssl", "pkcs12", "-export", "-inkey", key, "-in", certificate, "-out",
                    directory / "keys.p12", "-passout", "pass:secret"],
                   check=True, capture_output=True)
    (directory / "jaas.conf").write_text(
        "com.sun.security.jgss.krb5.accept { com.sun.security.auth.module.Krb5LoginModule required "
        'useKeyTab=true keyTab="hive.keytab" storeKey=true isInitiator=false principal="*"; };')
    properties = ["javax.net.ssl.keyStore=keys.p12", "javax.net.ssl.keyStorePassword=secret",
                  "java.security.krb5.conf=krb5.conf", "java.security.auth.login.config=jaas.conf",
                  "javax.security.auth.useSubjectCredsOnly=false"]
    port = free_port()
    with _running(["java", *QUICK_START, *(f"-D{setting}" for setting in properties),
                   "-cp", f"{_home()}/jars/*", SOURCES / "SecureFront.java",
                   port, server_port, qop], directory, port):
        yield port


if __name__ == "__main__":
    with hive_server(sys.argv[1], int(sys.argv[2])):
        print("ready", flush=True)
        signal.pause()
