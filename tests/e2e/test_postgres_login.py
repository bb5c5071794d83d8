"""Reaching PostgreSQL: URLs, TLS, passwords and Kerberos, on a server that is set up for them."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import free_port, wait_until
from harness.certificate import make_certificate
from harness.engines import Postgres
from harness.kerberos import REALM, kdc


@pytest.fixture(scope="module")
def server():
    """Has TLS as localhost. Users ann and bob log in by Kerberos, and carl by SCRAM."""
    with Postgres() as server:
        make_certificate(server.data, "server")
        make_certificate(server.data, "other")
        shutil.chown(server.data / "server.key", server.data.owner())
        rules = server.data / "pg_hba.conf"
        rules.write_text("host all ann,bob 127.0.0.1/32 gss include_realm=0\n" + rules.read_text())
        server.execute("""create user ann; create user bob;
                          set password_encryption = "scram-sha-256";
                          create user carl password 'first-secret'""")
        server.options += ["--ssl=on", f"--krb_server_keyfile={server.directory}/postgres.keytab"]
        server.restart()
        yield server


@pytest.fixture
def kerberos(server, tmp_path):
    """Runs a KDC. Gives the environment that leads to it; tmp_path has the users' keytabs."""
    keytabs = {"ann": tmp_path / "ann.keytab", "bob": tmp_path / "bob.keytab",
               "postgres/localhost": server.directory / "postgres.keytab"}
    with kdc(tmp_path, keytabs) as settings:
        keytabs["postgres/localhost"].chmod(0o644)
        yield settings


def ask(daemon, pool, expression):
    return daemon.post("/v1/query", f"select {expression} as answer", database=pool)


@pytest.mark.parametrize("host, parameters, answer", [
    ("localhost", "sslmode=verify-full&sslrootcert={data}/server.crt", True),
    ("localhost", "ssl=true&sslrootcert={data}/server.crt", True),
    ("127.0.0.1", "ssl=true&sslmode=verify-ca&sslrootcert={data}/server.crt", True),
    ("127.0.0.1", "sslmode=disable", False),
    ("127.0.0.1", "ssl=true&sslrootcert={data}/server.crt", "does not match host name"),
    ("localhost", "sslmode=verify-full&sslrootcert={data}/other.crt", "certificate verify failed"),
])
def test_tls(server, start_daemon, host, parameters, answer):
    url = server.url("postgres").replace(server.host, host)
    daemon = start_daemon(pools={
        "p": f"{url}?hostaddr={server.host}&{parameters.format(data=server.data)}"})
    reply = ask(daemon, "p", "(select ssl from pg_stat_ssl where pid = pg_backend_pid())")
    if isinstance(answer, bool):
        assert reply.ok()["answer"] is answer
    else:
        assert reply.code == "unavailable" and answer in reply["error"]["message"]


def test_a_load_through_tls(server, start_daemon):
    db = server.database()
    db.execute("create table t (a text)")
    daemon = start_daemon(pools={"p": db.url + "?sslmode=require"})
    daemon.write("p", "t", [{"a": "x" * 20_000}] * 200).ok()
    assert len(daemon.post("/v1/query", "table t", database="p").ok().body) > 200 * 20_000


def test_the_password_file_is_read_at_each_login(server, start_daemon):
    daemon = start_daemon(f"""
        [pool p]
        url = postgresql://carl@{server.host}:{server.port}/postgres
        password_file = secret
        max_idle = 0
        """, files={"secret": "first-secret\n"})
    assert ask(daemon, "p", "user").ok()["answer"] == "carl"
    server.execute("alter user carl password 'second-secret'")
    refused = ask(daemon, "p", "user")
    assert (refused["outcome"], refused["error"]["sqlstate"]) == ("retry", "28P01")
    (daemon.directory / "secret").write_text("second-secret\r\n")
    wait_until(lambda: ask(daemon, "p", "user").status == 200, "the new password to be used")
    assert "-secret" not in daemon.log + refused.text


@pytest.mark.parametrize("parameters, view", [
    ("user=ann&gssencmode=require", "encrypted from pg_stat_gssapi"),
    ("user=ann&gssencmode=disable&sslmode=require", "ssl from pg_stat_ssl"),
])
def test_postgres_clients_are_relayed_under_encryption(server, kerberos, start_daemon, tmp_path,
                                                       parameters, view):
    daemon = start_daemon(f"""
        [server]
        postgres_socket = .s.PGSQL.5432
        [pool p]
        url = postgresql://localhost:{server.port}/postgres?hostaddr={server.host}&{parameters}
        kerberos_keytab = {tmp_path}/ann.keytab
        max_total = 1
        """, env=kerberos)
    text = "x" * 2_000_000
    with psycopg.connect(host=daemon.directory, port=5432, dbname="p", autocommit=True) as client:
        for _ in range(2):
            assert client.execute(f"select %s::text, {view} where pid = pg_backend_pid()",
                                  [text]).fetchall() == [(text, True)]
            assert ask(daemon, "p", "user").ok()["answer"] == "ann"
    assert daemon.pool("p")["opened"] == 1


def test_each_pool_has_its_own_kerberos_identity(server, kerberos, start_daemon, tmp_path):
    url = f"postgresql://localhost:{server.port}/postgres?hostaddr={server.host}"
    daemon = start_daemon(f"""
        [defaults]
        max_idle = 0
        [pool ann]
        url = {url}&user=ann
        kerberos_principal = ann@{REALM}
        kerberos_keytab = {tmp_path}/ann.keytab
        [pool bob]
        url = {url}&user=bob&gssencmode=disable
        kerberos_keytab = {tmp_path}/bob.keytab
        [pool without_ticket]
        url = {url}&user=ann
        [pool wrong_keytab]
        url = {url}&user=ann
        kerberos_principal = ann
        kerberos_keytab = {tmp_path}/bob.keytab
        """, env=kerberos)
    principal = "(select principal from pg_stat_gssapi where pid = pg_backend_pid())"
    names = ["ann", "bob"] * 4
    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda name: ask(daemon, name, principal).ok()["answer"], names)
        assert list(answers) == [f"{name}@{REALM}" for name in names]
    assert ask(daemon, "without_ticket", 1).code == "unavailable"
    assert "Kerberos gave no ticket" in ask(daemon, "wrong_keytab", 1)["error"]["message"]


def test_a_list_of_hosts_leads_past_dead_and_silent_ones(server, start_daemon):
    with socket.create_server((server.host, 0)) as silent:
        others = f"{server.host}:{free_port()},{server.host}:{silent.getsockname()[1]},"
        url = server.url("postgres").replace("@", "@" + others)
        daemon = start_daemon(f"[pool p]\nurl = {url}?target_session_attrs=read-write\n"
                              "connect_timeout = 3s")
        assert ask(daemon, "p", "inet_server_port()").ok()["answer"] == server.port


def test_a_unix_socket_and_a_missing_database(server, start_daemon):
    url = (f"postgres://{server.user}:{server.password}@/%s"
           f"?host={server.directory}&port={server.port}")
    daemon = start_daemon(pools={"p": url % "postgres", "gone": url % "nowhere"})
    assert ask(daemon, "p", "inet_server_port()").ok()["answer"] is None
    assert ask(daemon, "gone", 1)["error"]["sqlstate"] == "3D000"


def test_a_long_name_does_not_reach_the_database_that_it_starts_with(server, start_daemon):
    db = server.database("t_" + "x" * 61)
    daemon = start_daemon(f"[pool x*]\nurl = {server.url('t_${database.name}')}")
    assert ask(daemon, "x" * 61, "current_database()").ok()["answer"] == db.name
    assert ask(daemon, "x" * 62, 1).code == "unknown_database"


@pytest.mark.parametrize("tail, cause", [
    ("?sslmod=require", '"sslmod" is unknown'),
    ("?sslmode=verify", "sslmode is unknown"),
    ("?ssl=maybe", '"ssl" has an unknown value'),
    ("?replication=true", '"replication" is unknown'),
    (",127.0.0.1:port/db", "port is malformed"),
])
def test_a_mistake_in_the_url_is_named(penstock, tail, cause):
    result = penstock("sql", f"postgresql://app:hunter2@127.0.0.1:1{tail}", "select 1")
    assert result.status != 0 and cause in result.stderr and "hunter2" not in result.stderr
