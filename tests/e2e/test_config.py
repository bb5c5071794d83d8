"""The configuration file as the program uses it. tests/unit/test_config.c has its grammar."""

import re
import sqlite3
from contextlib import closing

import pytest

from harness import ROOT
from harness.certificate import make_certificate


def test_a_mistake_stops_serve_and_check_with_its_place_and_no_password(penstock, tmp_path):
    (tmp_path / "p.conf").write_text("[pool a]\nurl = mysql://app:hunter2@db:port/a\n")
    for command in "serve", "check":
        result = penstock(command, "-c", "p.conf")
        assert result.status == 1 and "p.conf:2: the URL's port is malformed" in result.stderr
        assert "hunter2" not in result.stdout + result.stderr


def test_paths_start_from_the_file(penstock, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "p.conf").write_text("[pool a]\nurl = sqlite:a#1;.db\n")
    with closing(sqlite3.connect(tmp_path / "etc" / "a#1;.db")) as connection:
        connection.execute("create table t (a)")
    assert penstock("check", "-c", "etc/p.conf").status == 0


@pytest.mark.engines("postgres")
def test_an_awkward_password_arrives_whole_by_each_way(db, start_daemon, cleanup):
    password = "a;b#c%41 \"d\\"
    db.execute(f"create role awkward login password $${password}$$")
    cleanup.callback(db.server.execute, "drop role awkward")
    daemon = start_daemon(f"""
        [defaults]
        url = postgresql://127.0.0.1:{db.server.port}/{db.name}
        user = awkward
        password = wrong
        [pool quoted]
        password = '{password}'  ; as issued
        [pool variable]
        password = ${{SECRET}}
        [pool file]
        password_file = secret
        [pool inherited]
        """, files={"secret": password + "\n"}, env={"SECRET": password})
    assert [daemon.sql(pool, "select 1").code for pool in (
        "quoted", "variable", "file", "inherited")] == [None, None, None, "unavailable"]
    assert "a;b" not in daemon.log + daemon.get("/v1/pools").text


@pytest.mark.engines("sqlite")
def test_a_request_overrides_its_pool_which_overrides_the_defaults(db, start_daemon):
    db.execute("create table t (id int primary key, a int)")
    daemon = start_daemon(f"""
        [defaults]
        url = {db.url}
        table = t
        statement.type = insert_ignore
        [pool plain]
        [pool upserting]
        statement.type = upsert
        """, pools={"extra": db.url})
    for pool, options, value, stored in [
            ("plain", {}, 1, 1), ("extra", {}, 2, 1), ("upserting", {}, 3, 3),
            ("upserting", {"statement_type": "insert_ignore"}, 4, 3)]:
        daemon.write(pool, None, {"id": 1, "a": value}, **options).ok()
        assert db.value("select a from t") == stored


def test_a_missing_spool_dir_is_noticed_at_the_start(start_daemon):
    daemon = start_daemon("[server]\nspool_dir = nowhere")
    assert f"spool_dir {daemon.directory}/nowhere cannot be written to" in daemon.log


def test_the_manual_has_every_setting(penstock):
    listed = penstock("help", "settings").stdout.partition("where a request does not say")[0]
    names = re.findall(r"^  (\S+) = ", listed, re.MULTILINE)
    manual = "".join((ROOT / "docs" / page).read_text()
                     for page in ("configuration.md", "pools.md"))
    assert len(names) > 50 and [name for name in names if f"`{name}`" not in manual] == []


def test_the_samples_are_valid(penstock, tmp_path):
    sample = (ROOT / "conf/penstock.conf").read_text()
    manual = (ROOT / "docs/configuration.md").read_text()
    pod = (ROOT / "docs/deployment.md").read_text()
    for made, name in zip(make_certificate(tmp_path), ("chain.pem", "key.pem")):
        made.rename(tmp_path / name)
    for text, summary in [
            (sample, "0 pools"), (re.sub(r"(?m)^#(?=\S)", "", sample), "2 pools, 1 pattern, 2"),
            (re.search(r"(?s)```ini\n(.*?)```", manual)[1], "1 pool, 1 pattern, 1"),
            (re.search(r"(?s)penstock.conf: \|\n(.*?)---", pod)[1], "0 pools, 1 pattern")]:
        (tmp_path / "p.conf").write_text(text)
        result = penstock("check", "--offline", "-c", "p.conf",
                          env={"SCHOOLS_PASSWORD": "x", "POD_IP": "127.0.0.1"})
        assert result.status == 0 and summary in result.stdout, result
