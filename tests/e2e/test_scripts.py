"""Scripts and files of patterns: from the configuration or a flag to the table."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import test_consume
from harness import ROOT

kafka, flags = test_consume.kafka, test_consume.flags

pytestmark = pytest.mark.engines("sqlite")

TWICE = "function transform(r) return {{n = r.n}, {n = r.n * 10}} end"


def adding(amount):
    return f"function transform(r)\n  r.n = r.n + {amount}\n  return r\nend\n"


def serve(start_daemon, db, files, settings=""):
    sections = "".join(f"[script {name[:-4]}]\nfile = {name}\n"
                       for name in files if name.endswith(".lua"))
    return start_daemon(f'[pool shop]\nurl = "{db.url}"\n{settings}\n{sections}', files=files)


def numbers(db):
    return [n for n, in db.rows("select n from t order by n")]


def test_a_request_names_a_script_and_never_a_file(db, start_daemon):
    db.execute("create table t (n int)")
    daemon = serve(start_daemon, db, {"add.lua": adding(1), "twice.lua": TWICE}, "script = add")
    for n, options in enumerate(({}, {"script": "Twice"}, {"script": ""}), 1):
        daemon.write("shop", "t", {"n": n * 100}, **options).ok()
    assert numbers(db) == [101, 200, 300, 2000]

    path = daemon.directory / "add.lua"
    for options in ({"script": path}, {"script": TWICE}, {"patterns": path}):
        reply = daemon.write("shop", "t", {"n": 1}, **options)
        assert reply.code == "bad_request" and "URL for DB" in reply["error"]["hint"], reply


def test_a_reload_reads_scripts_and_patterns_again(db, start_daemon):
    db.execute("create table t (n int)")
    daemon = serve(start_daemon, db, {"add.lua": adding(1), "own": "MINE a=%{INT:n:int}"},
                   "script = add\nformat = grok\npattern = %{MINE}\npatterns = own")
    assert "own" not in daemon.get("/v1/defaults", database="shop").ok().text

    def body_across_a_reload():
        yield b"a=10 b=20\n" * 100_000  # more than the socket holds, so it has been admitted
        (daemon.directory / "add.lua").write_text(adding(2))
        (daemon.directory / "own").write_text("MINE b=%{INT:n:int}")
        daemon.post("/v1/reload").ok()

    daemon.write("shop", "t", body_across_a_reload(), skip=99_999).ok()
    daemon.write("shop", "t", "a=10 b=20").ok()
    (daemon.directory / "add.lua").write_text("function (")
    assert 'script "add", line 1' in daemon.post("/v1/reload")["error"]["message"]
    assert daemon.run("put", "shop", "t", "--follow", stdin="a=30 b=40\n").status == 0
    assert numbers(db) == [11, 22, 42]


def test_check_gives_the_line_of_a_mistake(engine, penstock, tmp_path):
    (tmp_path / "conf").mkdir()
    for name, text in {"good.lua": "\ufeff" + adding(1).replace("\n", "\r\n"), "own": "A\n",
                       "bad.lua": "\nx = = 1", "wide.lua": "x\0"}.items():
        (tmp_path / "conf" / name).write_text(text)
    pool = "[pool p*]\nurl = sqlite:x.db\n"
    for config, expected in {
        "[script a]\nfile = good.lua": "0 clients, 1 script",
        pool + "script = s${match}": "ok",
        "[script a]\nfile = bad.lua": 'p.ini:2: script "a", line 2: unexpected symbol',
        "[script a]\nfile = wide.lua": "wide.lua is not text in UTF-8",
        "[script a]\nfile = none.lua": "none.lua",
        "[script a]": "p.ini:1: the script has no file",
        "[script a]\nfile = good.lua\n[script A]": "p.ini:3: this is defined twice",
        pool + "script = b": 'p.ini:3: there is no script "b"',
        pool + "patterns = own": "p.ini:3: line 1 of patterns",
        pool + "patterns = ${match}": "p.ini:3: patterns must be one file",
        pool + "format = grok\npattern = %{A:a}": 'p.ini:4: there is no Grok pattern "A"',
    }.items():
        (tmp_path / "conf/p.ini").write_text(config)
        result = penstock("check", "-c", "conf/p.ini")
        assert expected in result.stdout + result.stderr, result


def test_concurrent_requests_get_their_own_results(db, start_daemon):
    db.execute("create table t (n int)")
    daemon = serve(start_daemon, db, {"s.lua": """
        function transform(r)
          calls = (calls or 0) + 1
          while r.n % 10 == 0 do end
          return {{n = r.n * calls}, {n = -r.n}}
        end"""})
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda n: daemon.write("shop", "t", {"n": n}, script="s"),
                                range(1, 41)))
    good = [n for n in range(1, 41) if n % 10]
    assert [(r["written"], r["committed"]) for r in replies] == [
        (2, 1) if n in good else (0, 0) for n in range(1, 41)]
    assert replies[9]["error"]["message"].startswith('script "s", line 4: it takes over')
    assert numbers(db) == sorted(good + [-n for n in good])


def test_a_header_need_not_name_the_columns_and_rejects_keep_it(db, penstock, tmp_path):
    db.execute("create table t (n int)")
    (tmp_path / "s.lua").write_text("function transform(r) return {{n = r.a}, {n = r.b}} end")
    (tmp_path / "in.csv").write_text("a,b\n1,2\n3,x\n")
    put = ["put", db.url, "t", "--script", "s.lua"]
    result = penstock(*put, "in.csv", "--max-errors", 1, "--rejects", "bad.csv")
    assert result.status == 3 and "in.csv:3" in result.stdout + result.stderr, result
    assert (tmp_path / "bad.csv").read_text() == "a,b\n3,x\n"
    assert penstock(*put, "--format", "csv", "--follow", stdin="a,b\n3,4\n").status == 0
    assert numbers(db) == [1, 2, 3, 4]


def test_the_manual_s_script_makes_its_table(db, penstock, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/scripts.md").read_text(), re.DOTALL)
    first = dict(reversed(blocks))
    (tmp_path / "items.lua").write_text(first["lua"])
    result = penstock("put", db.url, "items", "--script", "items.lua", "--create-table",
                      stdin=first["json"])
    assert result.status == 0 and "2 written, 1 skipped" in result.stdout, result
    assert db.rows("select * from items") == [(7, "ada@example.org", "A1", 2),
                                              (7, "ada@example.org", "B2", 1)]


def test_a_dead_letter_has_none_of_its_records_written(kafka, flags, db, penstock, tmp_path):
    db.execute("create table t (n int check (n < 100))")
    (tmp_path / "s.lua").write_text(TWICE)
    kafka.produce("s", [(b"", value) for value in (b'{"n":1}', b'{"n":20}', b"{", b'{"n":3}')])
    for status in (3, 0):
        result = penstock("consume", db.url, "t", *flags("s"), "--until-end", "--script", "s.lua",
                          "--rejects", "bad")
        assert result.status == status, result
    lines = (tmp_path / "bad").read_text().splitlines()
    assert [json.loads(line)["offset"] for line in lines] == [1, 2]
    assert numbers(db) == [1, 3, 10, 30]


def test_change_events_keep_their_kind_placeholders_and_fillers(db, penstock, tmp_path):
    db.execute("create table t (n int primary key, body text)",
               "insert into t values (0, 'kept'), (1, 'long'), (2, 'gone')")
    (tmp_path / "s.lua").write_text("function transform(r) return {n = r.n, body = r.text} end")
    events = [{"op": "u", "after": {"n": 1, "text": "__debezium_unavailable_value"}},
              {"op": "d", "before": {"n": 2, "text": ""}},
              {"op": "d", "before": {"id": 9, "n": 0, "text": ""}}]
    result = penstock("put", db.url, "t", "--script", "s.lua", "--format", "debezium", "--json",
                      "--max-errors", 1, stdin="\n".join(map(json.dumps, events)))
    assert [(r["record"], r["code"]) for r in result.json["rejects"]] == [(3, "missing_key")]
    assert db.rows("select * from t order by n") == [(0, "kept"), (1, "long")]


@pytest.mark.engines("mariadb")
def test_siblings_need_a_table_that_can_roll_back(db, start_daemon):
    db.execute("create table t (n int) engine = MyISAM")
    daemon = serve(start_daemon, db, {"add.lua": adding(1), "twice.lua": TWICE},
                   "allow_nontransactional = true")
    assert daemon.write("shop", "t", {"n": 1}, script="twice").code == "nontransactional"
    daemon.write("shop", "t", {"n": 1}, script="add").ok()
    assert numbers(db) == [2]


@pytest.mark.engines("odbc_postgres")
def test_siblings_are_taken_back_where_there_are_no_savepoints(db, start_daemon):
    db.execute("create table t (n int check (n not in (20, 4)))")
    daemon = serve(start_daemon, db, {"twice.lua": TWICE}, "dialect = generic")
    reply = daemon.write("shop", "t", [{"n": n} for n in range(1, 6)], script="twice",
                         max_errors=2).ok()
    assert [reject["record"] for reject in reply["rejects"]] == [2, 4]
    assert numbers(db) == [1, 3, 5, 10, 30, 50]
