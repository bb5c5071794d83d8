"""Who may connect, and how: by uid on the socket, and by SCRAM and TLS over TCP."""

import os

import psycopg
import pytest

from harness import free_port
from harness.certificate import make_certificate

from .checks import value

TOKEN = "s3cret,=token"
CLIENTS = """
    [client web]
    token_file = token
    trusted_sql = true
    databases = app
    allow = sql
    [client writer]
    token_file = other-token
    allow = write
    """


@pytest.fixture
def start_guarded(pg, start_front):
    def start(server="", clients=CLIENTS):
        port = free_port()
        front = start_front(server=f"postgres_listen = 127.0.0.1:{port}\n{server}",
                            more=f'[pool other]\nurl = "{pg.url}"\n{clients}',
                            files={"token": TOKEN, "other-token": "other"})
        return front, {"host": "127.0.0.1", "port": port, "user": "web", "password": TOKEN}

    return start


def refused(front, text, *database, **options):
    with pytest.raises(psycopg.OperationalError, match=text) as caught:
        front.connect(*database, **options)
    return str(caught.value)


def test_a_token_is_the_password(pg, start_guarded):
    front, tcp = start_guarded()
    assert value(front.connect(**tcp), "select current_user") == pg.server.user
    assert value(front.connect(user="web", password=TOKEN), "select 1") == 1

    wrong = refused(front, "password authentication failed", **tcp | {"password": "other"})
    assert refused(front, "password", **tcp | {"user": "bew"}) == wrong.replace("web", "bew")
    refused(front, "password authentication failed", user="web", password="other")
    refused(front, "password authentication failed",
            **tcp | {"user": pg.server.user, "password": pg.server.password})
    refused(front, 'may not use database "other"', "other", **tcp)
    refused(front, 'may not use database "nonesuch"', "nonesuch", **tcp)
    refused(front, 'that takes "sql"', **tcp | {"user": "writer", "password": "other"})
    refused(front, "is not a known client")
    assert TOKEN not in front.daemon.log


def test_the_socket_knows_its_peer_and_tcp_does_not(start_guarded):
    front, tcp = start_guarded(clients=f"[client me]\nuid = {os.getuid()}\nallow = sql")
    assert value(front.connect(), "select 1") == 1
    refused(front, "password authentication failed", **tcp | {"user": "me"})


def test_tcp_needs_a_client_even_where_none_is_configured(start_guarded):
    front, tcp = start_guarded(clients="")
    refused(front, "password authentication failed", **tcp)


def test_a_reload_takes_a_token_away(start_guarded):
    operator = f"[client me]\nuid = {os.getuid()}\nallow = admin"
    front, tcp = start_guarded(clients=CLIENTS + operator)
    client = front.connect(**tcp)
    (front.daemon.directory / "token").write_text("new")
    front.daemon.post("/v1/reload").ok()
    with pytest.raises(psycopg.OperationalError, match="the token is not that of any client"):
        client.execute("select 1")
    assert value(front.connect(**tcp | {"password": "new"}), "select 1") == 1


@pytest.mark.parametrize("binding", ["require", "disable"])
def test_tls(start_guarded, tmp_path, binding):
    certificate, key = make_certificate(tmp_path)
    front, tcp = start_guarded(f"tls_certificate = {certificate}\ntls_key = {key}")
    client = front.connect(**tcp | {"host": "localhost"}, hostaddr="127.0.0.1",
                           sslmode="verify-full", sslrootcert=certificate, channel_binding=binding)
    assert client.pgconn.ssl_in_use
    assert value(client, "select %s::text", "x" * 1_000_000) == "x" * 1_000_000


def test_tls_that_is_not_set_up(start_guarded):
    front, tcp = start_guarded()
    refused(front, "server does not support SSL", **tcp, sslmode="require")


@pytest.mark.parametrize("setting, cause", [
    ("postgres_socket = /tmp/postgres.sock", "cannot find a socket of this name"),
    ("postgres_listen = 6432", "postgres_listen must be HOST:PORT"),
])
def test_bad_settings(penstock, tmp_path, setting, cause):
    (tmp_path / "p.ini").write_text(f"[server]\n{setting}\n[pool a]\nurl = sqlite:a.db\n")
    assert cause in penstock("check", "-c", "p.ini").stderr
