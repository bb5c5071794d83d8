"""No client reaches another tenant, and no token crosses a network in clear, by default."""

import json
import os
import subprocess
import sys

import pytest


@pytest.mark.engines("postgres")
def test_a_tenants_query_is_refused_where_it_could_read_the_others(db, start_daemon, penstock):
    db.execute("create schema a", "create schema b", "create table b.t as select 1 as id")
    config = f"""
        [pool *]
        url = {db.url}
        init_sql = set search_path = ${{database.name}}
        [client a]
        uid = {os.getuid()}
        databases = a
        allow = admin"""
    daemon = start_daemon(config)

    daemon.configure(config + ", query")
    refused = daemon.post("/v1/reload")
    assert refused.code == "bad_config" and "trusted_sql" in refused["error"]["hint"]
    assert 'penstock.ini:8: client "a" may not use "*"' in refused["error"]["message"]
    assert daemon.post("/v1/query", "select * from b.t", database="a").code == "forbidden"
    assert penstock("serve", "-c", daemon.config, "--socket", "p.sock").status == 1

    daemon.configure(config + ", query\ntrusted_sql = true")
    daemon.post("/v1/reload").ok()
    assert daemon.post("/v1/query", "select * from b.t", database="a").ok()["id"] == 1


def check(penstock, tmp_path, config):
    (tmp_path / "p.ini").write_text(config)
    result = penstock("check", "-c", "p.ini")
    return result.stdout + result.stderr


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("setting, cause", [
    ("tenant_role = ${match}", "share a login"),
    ("tenant_schema = ${match}", "share a login"),
    ("tenant_setting = app.tenant=${match}\nallow_any_name = true", "share a login"),
    ("user = ${match}", "share a ledger"),
    ("user = ${match}\ntenant_role = tenant", "share a ledger"),
])
def test_sql_is_refused_where_it_could_read_anothers_ledger(db, penstock, tmp_path, setting, cause):
    client = f"[client a]\nuid = {os.getuid()}\ndatabases = t_a\nallow = query"
    assert cause in check(penstock, tmp_path, f"[pool t_*]\nurl = {db.url}\n{setting}\n{client}")


@pytest.mark.engines("postgres")
def test_a_ledger_for_each_account_keeps_replies_apart(db, cleanup, start_daemon):
    mine, theirs = users = [f"{name}_{db.name}" for name in "ab"]
    token = "mine-0123456789abcdef"
    db.execute("create table t (id int)")
    for user in users:
        cleanup.callback(db.execute, f"drop owned by {user}", f"drop user {user}")
        db.execute(f"create user {user} password 'pw'", f"grant create on schema public to {user}",
                   f"grant all on t to {user}")
    daemon = start_daemon(f"""
        [pool *]
        url = {db.url}
        user = ${{match}}
        password = pw
        ledger_table = l_${{match}}
        [client mine]
        token_file = token
        databases = {mine}
        allow = query
        [client writer]
        uid = {os.getuid()}""", files={"token": token})
    for user in users:
        daemon.write(user, "t", {"id": 1}, returning="id", headers={"Idempotency-Key": "k"}).ok()

    def read_ledger(user):
        return daemon.post("/v1/query", f"select returned from l_{user}", database=mine,
                           headers={"Authorization": f"Bearer {token}"})

    assert "id" in read_ledger(mine).ok()["returned"]
    assert "permission denied" in read_ledger(theirs)["error"]["message"]


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("setting", ["tenant_setting = app.tenant", "tenant_column = tenant"])
@pytest.mark.parametrize("more, is_refused", [
    ("", True),
    ("tenant_role = everyone", True),
    ("allow_any_name = true", False),
    ("directory = control\ndirectory_query = select 't_a' as name", False),
    ("tenant_schema = ${match}", False),
    ("tenant_role = ${match}", False),
    ("user = ${match}", False),
])
def test_a_pattern_must_know_its_tenants(db, penstock, tmp_path, setting, more, is_refused):
    said = check(penstock, tmp_path, f"[defaults]\nurl = {db.url}\n[pool control]\nmax_total = 1\n"
                 f"[pool t_*]\n{setting}=${{match}}\n{more}")
    assert ("mistyped name" in said) == ("p.ini: ok" not in said) == is_refused


@pytest.mark.engines("sqlite")
def test_a_sqlite_tenants_sql_stays_in_its_file(db, new_db, start_daemon):
    other = new_db("sqlite")
    other.execute("create table t (id int)")
    daemon = start_daemon(f"""
        [pool *]
        url = {db.server.url("${database.name}")}
        [client a]
        uid = {os.getuid()}
        databases = {db.name}
        allow = sql
        """)
    refused = daemon.sql(db, f"attach '{other.server.path(other.name)}' as other")
    assert "cannot reach other files" in refused["error"]["message"]


@pytest.mark.engines("postgres", "mariadb")
def test_a_named_pools_writer_cannot_name_its_neighbours_schema(db, new_db, start_daemon):
    if db.engine == "postgres":
        mine, theirs = "a", "b"
        db.execute("create schema a", "create schema b")
    else:
        mine, theirs = db.name, new_db("mariadb").name
    db.execute(f"create table {mine}.t (id int)", f"create table {theirs}.t (id int)")
    config = f"""
        [defaults]
        url = {db.url}
        [pool a]
        schema = {mine}
        [pool b]
        schema = {theirs}
        [client a]
        uid = {os.getuid()}
        allow = write, admin
        """
    daemon = start_daemon(config)
    daemon.write("a", "t", {"id": 1}, schema=theirs).ok()

    daemon.configure(config + "databases = a")
    daemon.post("/v1/reload").ok()
    assert daemon.write("a", "t", {"id": 2}, schema=theirs).code == "forbidden"
    daemon.write("a", "t", {"id": 3}).ok()
    assert [db.rows(f"select id from {name}.t") for name in (mine, theirs)] == [[(3,)], [(1,)]]


@pytest.mark.engines("postgres")
def test_a_writer_with_a_database_to_itself_may_name_any_schema(db, new_db, start_daemon):
    db.execute("create schema sales", "create table sales.t (id int)")
    daemon = start_daemon(f"[client a]\nuid = {os.getuid()}\ndatabases = a",
                          pools={"a": db.url, "b": new_db("postgres").url})
    daemon.write("a", "t", {"id": 1}, schema="sales").ok()


@pytest.mark.engines("postgres")
def test_a_name_is_never_sql(db, start_daemon):
    db.execute("create schema a", "create table a.t (id int)",
               'create schema "a--b"', 'create table "a--b".t (id int)')
    daemon = start_daemon(f"""
        [defaults]
        url = {db.url}
        [pool bare_*]
        init_sql = set search_path = ${{match}}
        [pool quoted_*]
        init_sql = set search_path = "${{match}}"
        """)
    assert daemon.write("bare_a--b", "t", {"id": 1}).code == "unknown_database"
    daemon.write("bare_a", "t", {"id": 2}).ok()
    daemon.write("quoted_a--b", "t", {"id": 3}).ok()
    assert (db.rows("table a.t"), db.rows('table "a--b".t')) == ([(2,)], [(3,)])


@pytest.mark.engines("sqlite")
def test_metrics_name_only_the_clients_pools(db, start_daemon):
    daemon = start_daemon(f"""
        [client everyone]
        token_file = token
        [client acme]
        uid = {os.getuid()}
        databases = acme
        allow = metrics
        """, pools={"rival": db.url, "acme": db.url}, files={"token": "secret"})
    for name in "rival", "acme":
        daemon.write(name, "missing", {"id": 1}, headers={"Authorization": "Bearer secret"})
    assert "rival" not in daemon.get("/metrics").ok().text
    assert daemon.metric('requests_total{pool="acme",outcome="failure"}') == 1
    assert daemon.metric('pool_connections{pool="acme",state="idle"}') == 1


# Runs in a network namespace that has only loopback, where "every address" is no more than that.
PROBE_EVERY_ADDRESS = """
import fcntl, http.client, json, socket, struct
from harness import Daemon

def statuses():
    for path in "/healthz", "/readyz", "/v1/pools":
        connection = http.client.HTTPConnection("127.0.0.1", 8471)
        connection.request("GET", path, headers={"Authorization": "Bearer secret"})
        yield connection.getresponse().status

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
config = "[client c]\\ntoken_file = token\\nallow = admin\\n[server]\\nlisten = 0.0.0.0:8471\\n"
with Daemon(config, files={"token": "secret"}) as daemon:
    by_default = list(statuses())
    daemon.configure(config + "allow_plaintext = true")
    daemon.post("/v1/reload", headers={"Authorization": "Bearer secret"})
    print(json.dumps([by_default, list(statuses()), daemon.log]))
"""


def test_plain_tcp_off_loopback_serves_only_the_probes():
    isolated = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"]).returncode != 0:
        pytest.skip("this system gives no network namespace")
    output = subprocess.check_output([*isolated, sys.executable, "-c", PROBE_EVERY_ADDRESS],
                                     env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)})
    by_default, allowed, log = json.loads(output)
    assert (by_default, allowed) == ([200, 200, 403], [200, 200, 200])
    assert "for the probes alone" in log
