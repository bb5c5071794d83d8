"""Who may do what: [client] sections, tokens, TCP and TLS."""

import http.client
import json
import os
import ssl
from contextlib import closing

import pytest

from harness import ByHand, free_port
from harness.certificate import make_certificate

pytestmark = [pytest.mark.threads, pytest.mark.engines("sqlite")]

PERMISSIONS = "write", "sql", "query", "admin", "metrics"


def bearer(name):
    return {"Authorization": f"Bearer {name}-0123456789abcdef"}


def token_files(*names):
    return {name: f"{name}-0123456789abcdef\n" for name in names}


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (id int)")


@pytest.fixture
def guarded(db, new_db, start_daemon):
    """Has a client named after each permission, which may use `acme` and not `beta`."""
    clients = {**{name: name for name in PERMISSIONS}, "rival": "write", "builder": "write, ddl"}
    return start_daemon(f"""
        [server]
        log_level = debug
        [pool acme]
        url = {db.url}
        pre_sql = select 1
        [pool beta]
        url = {new_db(db.engine).url}
        [lookup]
        acme-too = acme
        acme-not = beta
        """ + "".join(f"[client {name}]\ntoken_file = {name}\nallow = {allow}\n"
                      "databases = acme, acme-*\n"
                      for name, allow in clients.items()), files=token_files(*clients))


def test_each_route_needs_its_permission(guarded):
    acme = {"database": "acme"}
    routes = [
        ("POST", "/v1/records", '{"id":1}', {**acme, "table": "t"}, {"write"}),
        ("POST", "/v1/sql", "select 1", acme, {"sql"}),
        ("POST", "/v1/query", "select 1", acme, {"query"}),
        ("GET", "/v1/tables", None, acme, {"query"}),
        ("GET", "/v1/tables/t", None, acme, {"query"}),
        ("POST", "/v1/transactions", None, acme, {"write", "sql"}),
        ("POST", "/v1/transactions", None, {**acme, "read_only": True}, {"query"}),
        ("GET", "/v1/pools", None, {}, {"admin", "metrics"}),
        ("GET", "/v1/pools/acme", None, {}, {"admin", "metrics"}),
        *(("POST", f"/v1/pools/acme/{verb}", None, {}, {"admin"})
          for verb in ("pause", "resume", "reconnect")),
        ("POST", "/v1/reload", None, {}, {"admin"}),
        ("GET", "/metrics", None, {}, {"metrics"}),
    ]
    for method, path, body, options, allowed in routes:
        for name in PERMISSIONS:
            reply = guarded.request(method, path, body, bearer(name), **options)
            assert reply.status == (200 if name in allowed else 403), (path, name, reply)
            if path == "/v1/transactions" and reply.status == 200:
                guarded.post(f"{path}/{reply['transaction']}/rollback", headers=bearer(name)).ok()
        assert guarded.request(method, path, body, **options).status == 403
        assert guarded.request(method, path, body, bearer("wrong"), **options).status == 401
    guarded.get("/readyz").ok()
    assert "client=admin" in guarded.log and "0123456789abcdef" not in guarded.log


def test_write_alone_runs_no_sql_and_no_ddl(db, guarded):
    for options in ({"pre_sql": "drop table t"}, {"post_sql": "drop table t"},
                    {"sql": "drop table t"}, {"sql_field": "s", "type_field": "type"},
                    {"statement_type": "sql", "sql_field": "s"}):
        reply = guarded.write("acme", "t", {"id": 1, "s": "drop table t", "type": "sql"},
                              headers=bearer("write"), **options)
        assert (reply.status, reply.code) == (403, "forbidden"), options
    for table, option in ("u", "create_table"), ("t", "add_columns"):
        reply = guarded.write("acme", table, {"id": 1, "new": 2}, headers=bearer("write"),
                              **{option: True})
        assert (reply.status, reply.code) == (403, "forbidden"), option
    keeping_rejects = {"max_errors": 1, "reject_table": "bad"}
    assert guarded.write("acme", "t", {"id": "x"}, headers=bearer("write"),
                         **keeping_rejects).status != 200
    assert db.rows("select name from sqlite_master") == [("t",)] and db.count("t") == 0

    guarded.write("acme", "t", {"id": "x"}, headers=bearer("builder"), **keeping_rejects).ok()
    assert db.count("bad") == 1


def test_other_databases_are_out_of_reach_and_out_of_sight(guarded):
    guarded.write("acme-too", "t", {"id": 1}, headers=bearer("write")).ok()
    for name in "beta", "acme-not", "nobody":
        assert guarded.write(name, "t", {"id": 1}, headers=bearer("write")).code == "forbidden"
    pools = guarded.get("/v1/pools", headers=bearer("admin"))["pools"]
    assert [pool["name"] for pool in pools] == ["acme"]
    assert guarded.post("/v1/pools/beta/pause", headers=bearer("admin")).code == "forbidden"


def test_what_one_client_began_is_not_for_another(db, guarded):
    mine, theirs = bearer("write"), bearer("rival")
    transaction = guarded.begin("acme", headers=mine)
    for reply in (guarded.write("acme", "t", {"id": 1}, headers=theirs, transaction=transaction),
                  guarded.post(f"/v1/transactions/{transaction}/rollback", headers=theirs)):
        assert reply.code == "unknown_transaction"
    guarded.post(f"/v1/transactions/{transaction}/commit", headers=mine).ok()

    with ByHand(guarded, "/v1/records?database.name=acme&table=t", size=9,
                headers=f"X-Request-Id: a\r\nAuthorization: {mine['Authorization']}\r\n"):
        guarded.get("/healthz").ok()
        assert guarded.get("/v1/requests/a", headers=mine).status == 200
        assert guarded.get("/v1/requests/a", headers=theirs).status == 404

    for headers in mine, theirs, mine:
        guarded.write("acme", "t", {"id": 1}, headers={**headers, "Idempotency-Key": "k"}).ok()
    assert db.count("t") == 2


def test_access_is_checked_before_the_body_is_read(guarded):
    with ByHand(guarded, "/v1/records?database.name=acme&table=t", size=1 << 30) as request:
        assert request.reply().code == "forbidden"


@pytest.mark.engines("mariadb")
def test_a_patterns_tenant_cannot_name_its_neighbour(db, new_db, start_daemon):
    neighbour = new_db("mariadb")
    neighbour.execute("create table t (id int)")
    daemon = start_daemon(f"[pool *]\nurl = {db.server.url('${database.name}')}")
    for place in {"schema": neighbour.name}, {"catalog": neighbour.name}:
        assert daemon.write(db, "t", {"id": 1}, **place).code == "forbidden"
        assert daemon.get("/v1/tables", database=db, **place).code == "forbidden"
        assert daemon.get("/v1/tables/t", database=db, **place).code == "forbidden"
    assert daemon.write(db, None, {"id": 1, "to": f"{neighbour.name}.t"},
                        table_field="to").status != 200
    assert neighbour.count("t") == 0


@pytest.mark.engines("postgres")
def test_write_does_not_reach_the_engines_own_tables(db, start_daemon):
    db.execute("create schema a", "create schema b", "create table a.t (id int)",
               "create table b.t (id int)")
    daemon = start_daemon(f"""
        [pool *]
        url = {db.url}
        init_sql = set search_path = ${{database.name}}
        [pool named]
        url = {db.url}
        """)
    for name, schema in ("a", None), ("named", None), ("named", "pg_catalog"):
        reply = daemon.write(name, "pg_settings", {"name": "search_path", "setting": "b"},
                             schema=schema, statement_type="update", keys="name")
        assert reply.code in ("forbidden", "unknown_table"), (name, schema, reply)
    daemon.write("a", "t", {"id": 1}).ok()
    assert (db.count("a.t"), db.count("b.t")) == (1, 0)


def test_write_cannot_switch_off_the_pools_sql(db, start_daemon):
    daemon = start_daemon(f"""
        [pool acme]
        url = {db.url}
        pre_sql = insert into t values (0)
        [client writer]
        uid = {os.getuid()}
        allow = write
        """)
    for option in "pre_sql", "post_sql", "sql":
        assert daemon.write("acme", "t", {"id": 1}, **{option: ""}).code == "forbidden", option
    assert db.count("t") == 0


def test_a_peer_is_known_by_uid_and_gid(db, start_daemon):
    def status_with(client):
        daemon.configure(f"{common}[client c]\n{client}\nallow = write")
        daemon.post("/v1/reload", headers=bearer("admin")).ok()
        return daemon.write("acme", "t", {"id": 1}).status

    common = f"[pool acme]\nurl = {db.url}\n[client admin]\ntoken_file = admin\nallow = admin\n"
    daemon = start_daemon(common, files=token_files("admin"))
    uid, gid, stranger = os.getuid(), os.getgid(), 54321
    assert status_with(f"uid = {uid}") == status_with(f"gid = {gid}") == 200
    assert status_with(f"uid = {stranger}") == status_with(f"gid = {stranger}") == 403
    assert status_with(f"uid = {uid}\ngid = {stranger}") == 403


def ask(connection, path, body=None, headers={}):
    with closing(connection):
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read())


def test_tcp_needs_a_token_even_where_the_socket_does_not(db, start_daemon):
    def status(*arguments):
        return ask(http.client.HTTPConnection("127.0.0.1", port), *arguments)[0]

    port = free_port()
    start_daemon(f"""
        [server]
        listen = 127.0.0.1:{port}
        [pool acme]
        url = {db.url}
        [client local]
        uid = {os.getuid()}
        allow = write, admin
        [client remote]
        token_file = remote
        allow = write
        """, files=token_files("remote"))
    records = "/v1/records?database.name=acme&table=t", '{"id":1}'
    assert status("/healthz") == status("/readyz") == 200
    assert status("/v1/pools") == status(*records) == status(*records, bearer("remot")) == 401
    assert status(*records, bearer("remote")) == 200 and db.count("t") == 1


def test_tls(db, start_daemon, penstock, tmp_path):
    def connect():
        return http.client.HTTPSConnection(
            "127.0.0.1", port, context=ssl.create_default_context(cafile=certificate))

    certificate, key = make_certificate(tmp_path, alt_name="IP:127.0.0.1")
    port = free_port()
    config = f"""
        [server]
        listen = 127.0.0.1:{port}
        tls_certificate = {certificate}
        tls_key = {key}
        max_body = 100KiB
        [pool acme]
        url = {db.url}
        [client remote]
        token_file = remote
        allow = write
        """
    daemon = start_daemon(config, files=token_files("remote"))
    records = "/v1/records?database.name=acme&table=t"
    assert ask(connect(), records, '{"id":1}\n' * 9000, bearer("remote"))[1]["written"] == 9000
    assert ask(connect(), records, '{"id":1}')[0] == 401
    assert ask(connect(), records, iter([b" " * 60000] * 3), bearer("remote"))[0] == 413
    with pytest.raises((http.client.HTTPException, OSError)):
        ask(http.client.HTTPConnection("127.0.0.1", port), "/healthz")

    daemon.configure(config.replace(key.name, certificate.name))
    refused = penstock("serve", "-c", daemon.config, "--socket", "p.sock")
    assert refused.status == 1 and "cannot start TLS" in refused.stderr
