"""The commands, as they are typed. What the server does with their requests is tested elsewhere."""

import gzip
import json
import os
import pty
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest

from harness import PENSTOCK, ROOT, ndjson, start_penstock, wait_until

sqlite_only = pytest.mark.engines("sqlite")
postgres_only = pytest.mark.engines("postgres")
MIXED = "id,qty\n1,10\n2,ten\n3,30\n"


@pytest.fixture
def orders(db):
    """Makes the table, and gives a function that reads it."""
    db.execute("create table orders (id int primary key, qty int, note text)")
    return lambda: db.rows("select id, qty from orders order by id")


@pytest.fixture
def run(daemon, tmp_path):
    return partial(daemon.run, cwd=tmp_path)


@pytest.fixture
def put(run, db, orders):
    return partial(run, "put", db.name, "orders")


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name
    return write


class Terminal:
    """A command whose output goes to a terminal."""

    def __init__(self, *arguments):
        self.master, slave = pty.openpty()
        self.process = start_penstock(*arguments, stdin=subprocess.DEVNULL, stdout=slave,
                                      stderr=slave)
        os.close(slave)
        os.set_blocking(self.master, False)
        self.seen = b""

    def text(self):
        with suppress(OSError):
            self.seen += os.read(self.master, 1 << 16)
        return self.seen.decode(errors="replace").replace("\r\n", "\n")

    def wait_for(self, text):
        wait_until(lambda: text in self.text(), f"{text!r} on the terminal")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)


def test_every_command_has_help_and_a_place_in_the_manual(penstock):
    manual = (ROOT / "docs/commands.md").read_text()
    listing = penstock("--help").stdout.split("Commands:")[1].split("\n\n")[0]
    names = re.findall(r"^  (\w+)", listing, re.M)
    assert {"serve", "put", "query"} <= set(names)
    for name in names:
        result = penstock(name, "--help")
        assert result.status == 0 and f"penstock {name}" in result.stdout.split("Examples:")[1]
        assert f"`{name}" in manual
    assert "--statement-type insert|update" in penstock("help", "put").stdout
    assert re.fullmatch(r"penstock \d+\.\d+\.\d+\n", penstock("--version").stdout)


def test_an_unrelated_flag_is_not_suggested(penstock):
    result = penstock("queue", "list", "--format", "json")
    assert "there is no flag --format" in result.stderr and "did you mean" not in result.stderr


@pytest.mark.parametrize("words, message", [
    ("", "Commands:"),
    ("pt", "did you mean put?"),
    ("--socket s status", "the command comes first"),
    ("put acme", "TABLE is missing"),
    ("put acme t --max-erors 1", "did you mean --max-errors?"),
    ("put acme t --upsert", "did you mean --statement-type upsert?"),
    ("put acme t --flush-interval 1s", "goes with --follow"),
    ("put acme t --max-errors", "--max-errors needs a value"),
    ("put acme t -t merge", "--statement-type must be one of insert, update"),
    ("put acme t --lock-timeout 5", "a duration with its unit"),
    ("put acme orders.csv", "the table's name goes before it"),
    ("put acme t orders.csv orders.csv --skip 1", "--skip resumes one file"),
    ("put acme t --follow --idempotency-key k", "--idempotency-key cannot apply"),
    ("put acme t --follow --encoding utf-16", "cannot find line ends"),
    ("query acme select 1", "too many operands"),
    ("serve", "nothing to serve"),
])
def test_misuse(penstock, save, words, message):
    save("orders.csv", MIXED)
    result = penstock(*words.split(), env={"PENSTOCK_SOCKET": "none.sock"})
    assert (result.status, result.stdout) == (2, "") and message in result.stderr


def test_a_url_needs_no_daemon(db, orders, penstock, save):
    result = penstock("put", db.url, "orders", save("a.csv", "id,qty,colour\n1,10,\n").name)
    assert (result.status, result.stdout) == (0, "a.csv: 1 written\n")
    assert '"colour"' in result.stderr
    assert penstock("sql", db.url, "update orders set qty = ?", "--arg", -7).status == 0
    assert orders() == [(1, -7)]


def test_without_a_daemon(penstock, save):
    result = penstock("put", save("shop.db", "").name, "t", "--socket", "none.sock",
                      "--retry-for", 0, "--json", stdin="{}")
    assert (result.status, result.json["outcome"]) == (75, "retry")
    assert "none.sock" in result.stderr and "sqlite:shop.db" in result.stderr


@sqlite_only
def test_files_of_several_kinds(put, orders, save):
    save("a.CSV", "id;qty\r\n1;10\r\n")
    save("b.ndjson.gz", gzip.compress(b'{"id": 2, "qty": 20}'))
    result = put("a.CSV", "b.ndjson.gz", "-", "--json", stdin=gzip.compress(b'[{"id": 3}]'))
    assert [json.loads(line)["written"] for line in result.stdout.splitlines()] == [1, 1, 1]
    assert orders() == [(1, 10), (2, 20), (3, None)]


@sqlite_only
def test_failures_say_where_and_what_was_kept(put, orders, save):
    save("good.csv", "id,qty\n7,70\n")
    save("mixed.csv", MIXED)
    result = put("good.csv", "missing.csv")
    assert result.status == 1 and "cannot read missing.csv" in result.stderr
    result = put("mixed.csv")
    assert result.status == 1 and 'mixed.csv:3: column "qty"' in result.stderr
    assert "--format csv" in put(stdin=MIXED).stderr
    assert orders() == []

    result = put("good.csv", "mixed.csv", "good.csv")
    assert result.status == 4 and "good.csv: not sent" in result.stderr
    assert "--skip 1 resumes" in put("mixed.csv", "--commit", 1).stderr
    assert orders() == [(1, 10), (7, 70)]


@sqlite_only
def test_hints(db, put, run, save):
    assert 'did you mean "orders"?' in run("put", db.name, "ordres", stdin="{}").stderr
    assert "--create-table" in run("put", db.name, "items", stdin="{}").stderr
    assert "set --encoding to" in put("--format=tsv", stdin=b"id\tnote\n1\t\xe9").stderr
    assert "--delimiter or --header-line" in put("--format=csv", stdin="id,qty\n1,2,3").stderr
    assert "fields with --columns" in put("--format=csv", stdin="1,10,a\n").stderr
    assert put("--format=csv", stdin="id,qty\n").status == 0
    assert "--autocommit" in run("sql", db.name, "vacuum").stderr
    assert "needs a FILE" in run("sql", db.name, "delete from orders where id = $id").stderr
    assert "- < a.sql" in run("sql", db.name, save("a.sql", "select 1").name).stderr
    result = run("sql", db.name, "select 1" + " " * 100000, "-", stdin="{}")
    assert result.status == 1 and "too long" in result.stderr


@pytest.mark.parametrize("words", [["tables"], ["query", "select 1"]])
def test_reading_creates_no_file(penstock, tmp_path, words):
    result = penstock(words[0], "sqlite:misspelt.db", *words[1:])
    assert result.status == 1 and "misspelt.db" in result.stderr
    assert not list(tmp_path.iterdir())


@sqlite_only
def test_dry_run(put, orders, save):
    mixed = save("mixed.csv", MIXED)
    result = put(mixed, "--dry-run", "--max-errors", -1, "--rejects", mixed)
    assert result.status == 3 and "insert into" in result.stdout.lower()
    assert "3 checked, 1 rejected" in result.stdout
    assert (orders(), mixed.read_text()) == ([], MIXED)


@sqlite_only
@pytest.mark.parametrize("name, content, flags", [
    ("a.csv", 'Orders\n\nid;qty;note\n1;10;a\n2;ten;"é\n""b"""\n'.encode(), []),
    ("a.csv", 'id,qty,note\n1,10,a\n2,ten,"é\n""b"""'.encode("latin1"), ["--encoding=latin1"]),
    ("a.json", json.dumps({"data": [{"id": 1, "qty": 10}, {"id": 2, "qty": "ten",
                                                           "note": 'é\n"b"'}]}, indent=1),
     ["--data-path=/data"]),
])
def test_rejects_are_mended_and_sent_again(db, put, orders, save, name, content, flags):
    bad = save("bad" + name[1:], "left by an earlier run")
    flags = ["--max-errors", 5, "--rejects", bad, *flags]
    result = put(save(name, content), *flags)
    assert result.status == 3 and "1 written, 1 rejected" in result.stdout

    assert put(bad, *flags).status == 3
    bad.write_bytes(bad.read_bytes().replace(b"ten", b"20"))
    assert put(bad, *flags).status == 0
    assert (orders(), bad.read_text()) == ([(1, 10), (2, 20)], "")
    assert db.value("select note from orders where id = 2") == 'é\n"b"'


@sqlite_only
def test_rejects_never_cost_the_input(put, orders, save, tmp_path):
    mixed = save("mixed.csv", MIXED)
    assert put(mixed, "--rejects", mixed).status == 1
    assert put("--format=csv", "--rejects", mixed, stdin=MIXED).status == 1
    assert put(mixed, "--max-errors=1", "--rejects", "no/such/directory").status == 1
    assert (orders(), list(tmp_path.iterdir()), mixed.read_text()) == ([], [mixed], MIXED)


@sqlite_only
def test_rejects_with_another_header_get_their_own_file(put, save, tmp_path):
    inputs = save("a.csv", MIXED), save("b.csv", "qty,id\nx,4\n"), save("c.csv", "id,qty\n5,y\n")
    assert put(*inputs, "--max-errors=1", "--rejects=bad.csv.gz").status == 3
    assert gzip.decompress((tmp_path / "bad.csv.gz").read_bytes()) == b"id,qty\n2,ten\n5,y\n"
    assert gzip.decompress((tmp_path / "bad.2.csv.gz").read_bytes()) == b"qty,id\nx,4\n"


@sqlite_only
def test_rejects_of_another_format_than_a_pipes_get_a_file_each(put, save, tmp_path):
    (tmp_path / "bad.json").symlink_to("/dev/null")
    inputs = (save("a.csv", "id,qty\n1,x\n"), save("b.csv", "qty,id\ny,2\n"),
              save("c.json", '{"id": 3, "qty": 3}'))
    assert put(*inputs, "--max-errors=1", "--rejects=bad.json").status == 3
    assert [path.read_text() for path in sorted(tmp_path.glob("bad*.csv"))] == [
        "id,qty\n1,x\n", "qty,id\ny,2\n"]


@sqlite_only
def test_many_rejects_and_returned_rows(put, tmp_path):
    records = [{"id": n, "qty": n if n % 2 else ']}"\\\0'} for n in range(20000)]
    result = put("--max-errors=-1", "--rejects=bad", "--returning=id", "--returned=ids",
                 stdin=ndjson(records))
    assert result.status == 3 and "and 9990 more rejects" in result.stderr
    assert (tmp_path / "bad").read_bytes() == ndjson(records[::2])
    assert (tmp_path / "ids").read_text() == "".join(f'{{"id":{n}}}\n' for n in range(1, 20000, 2))


@sqlite_only
def test_sql(db, orders, run, save):
    template = "-- a comment\ninsert into orders (id, qty) values ($id, ${a&b=c}) returning qty"
    result = run("sql", db.name, template, save("a.csv", "id,a&b=c\n1,10\n2,20\n"))
    assert (result.status, result.stdout) == (0, '{"qty":10}\n{"qty":20}\n')
    result = run("sql", db.name, "-", stdin="\ufeffdelete from orders where id = 1;\r\n")
    assert (result.status, result.stdout, orders()) == (0, "done, 1 row\n", [(2, 20)])
    assert run("sql", db.name, "selec 1").status == 1


@sqlite_only
def test_each_file_has_a_key_of_its_own(put, orders, save):
    files = save("a.csv", "id,qty\n1,10\n"), save("b.csv", "id,qty\n2,20\n")
    assert put(files[0], "--idempotency-key", "k").status == 0
    result = put(*files, "--idempotency-key", "k")
    assert result.status == 0 and result.stdout.count("an earlier attempt") == 1
    assert put(files[1], "--idempotency-key", "k", "--json").json["error"]["code"] == "key_reused"
    assert put(files[1], "--idempotency-key", "k\r\nX: y").status == 1
    assert orders() == [(1, 10), (2, 20)]


@postgres_only
def test_a_lost_commit_is_sent_again_only_with_a_key(db, start_proxy, penstock):
    db.execute("create table log (n int)")
    proxy = start_proxy(db)
    put = partial(penstock, "put", proxy.url(db), "log", stdin='{"n": 1}')
    assert put("--idempotency-key=makes the ledger").status == 0

    for count, (flags, status) in enumerate([([], 4), (["--idempotency-key=k"], 0)], 2):
        cut = proxy.cut_at(b"commit\0", "after")
        assert put(*flags).status == status and cut.is_set()
        wait_until(lambda: db.count("log") == count)


@pytest.mark.parametrize("flags, status, attempts", [([], 4, 1), (["--idempotency-key=k"], 0, 2)])
def test_a_daemon_that_hangs_up(penstock, tmp_path, flags, status, attempts):
    def serve(listener):
        for attempt in range(attempts):
            with closing(listener.accept()[0]) as client, client.makefile("rb") as request:
                while request.readline() not in (b'{"id": 1}\n', b""):
                    pass
                if attempt > 0:
                    client.sendall(b'HTTP/1.1 200 OK\r\n\r\n{"outcome":"success"}')

    with socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX) as listener:
        listener.settimeout(20)
        with ThreadPoolExecutor() as threads:
            served = threads.submit(serve, listener)
            assert penstock("put", "a", "t", "--socket=s", *flags,
                            stdin='{"id": 1}\n').status == status
            served.result()


@sqlite_only
def test_operating(db, orders, start_daemon, cleanup):
    daemon = start_daemon(f"[pool acme]\nurl = {db.url}\nmax_wait = 0")
    watch = cleanup.enter_context(closing(Terminal("status", "--watch", "--interval=20ms",
                                                   "--socket", daemon.socket)))
    watch.wait_for("ready")
    assert daemon.run("pause", "acme").stdout == "paused acme\n"
    watch.wait_for("paused")
    assert daemon.run("put", "acme", "orders", "--retry-for=0", stdin='{"id": 1}').status == 75

    # What was refused is known not to be written, so standard input is sent again.
    with start_penstock("put", "acme", "orders", "--retry-for=-1", "--socket", daemon.socket,
                        stdin=subprocess.PIPE, stderr=subprocess.PIPE) as patient:
        cleanup.callback(patient.kill)
        patient.stdin.write(b'{"id": 1}')
        patient.stdin.close()
        assert b"trying again" in patient.stderr.readline()
        assert daemon.run("resume", "acme").status == 0
        assert (patient.wait(30), orders()) == (0, [(1, None)])

    heading, _, row = daemon.run("status", "acme").stdout.splitlines()
    pool = dict(zip(heading.split(), row.split(), strict=True))
    assert [pool[key] for key in ("pool", "active", "max_total")] == ["acme", "0", "8"]
    assert daemon.run("status", "--json").json["pools"][0]["name"] == "acme"
    assert daemon.run("pause", "../reload?").status == 1
    assert daemon.run("reconnect", "acme").status == daemon.run("reload").status == 0
    daemon.configure("[pool acme]\nmax_totl = 1")
    result = daemon.run("reload")
    assert result.status == 1 and "penstock.ini:2" in result.stderr


@postgres_only
def test_progress_on_a_terminal(db, orders, save, cleanup):
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin; insert into orders values (1, 1)")
        terminal = Terminal("put", db.url, "orders", save("a.csv", "id,qty\n1,10\n"))
        cleanup.callback(terminal.close)
        terminal.wait_for("% of 12")
    terminal.wait_for("a.csv: 1 written\n")
    assert (terminal.process.wait(30), orders()) == (0, [(1, 10)])


@postgres_only
def test_check_names_the_step_that_failed(db, penstock, save):
    save("p.ini", f"""
[pool good]
url = {db.url}
[pool locked]
url = {db.url}
password = wrong-pw
[pool unready]
url = {db.url}
init_sql = select nothing
[pool unfit]
url = {db.url}
validation_query = select 1 where false
""")
    result = penstock("check", "-c", "p.ini", "good", "locked", "unready", "unfit", "absent",
                      "--json")
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.status == 1 and {f["name"]: f["step"] for f in findings if not f["ok"]} == {
        "locked": "connect", "unready": "init_sql", "unfit": "validation", "absent": "lookup"}

    result = penstock("check", "-c", "p.ini")
    assert "good: ok" in result.stdout and "locked: connect failed" in result.stderr
    assert not re.search("wrong-pw|s3cret", result.stdout + result.stderr)
    assert penstock("check", "-c", "p.ini", "--offline").status == 0
    assert "q.ini:2" in penstock("check", "-c", save("q.ini", "[pool a]\nulr = x")).stderr


def test_check_leaves_a_new_file_to_the_daemon(penstock, save, tmp_path):
    config = save("p.ini", "[pool a]\nurl = sqlite:a.db\n[pool t_*]\nurl = sqlite:${match}.db\n")
    result = penstock("check", "-c", config)
    assert result.status == 0 and "will be created" in result.stdout
    assert penstock("check", "-c", config, "t_1").status == 1
    assert list(tmp_path.iterdir()) == [config]


@sqlite_only
@pytest.mark.parametrize("words, status", [(["query"], 1), (["query", "--format=table"], 1),
                                           (["sql"], 4)])
def test_output_that_is_lost_is_no_success(db, words, status):
    with open("/dev/full", "wb") as full:
        assert start_penstock(*words, db.url, "select 1", stdout=full).wait(60) == status


@pytest.mark.parametrize("layout", ["json", "csv"])
def test_put_reads_back_what_query_prints(db, run, layout):
    binary = "bytea" if db.engine == "postgres" else "blob"
    columns = f"(id bigint, t text, d decimal(9, 3), f double precision, day date, b {binary})"
    db.execute(f"create table a {columns}", f"create table b {columns}")
    records = [{"id": 2**53 + 1, "t": ' é,"\r\n\\;', "d": "1.234", "f": 0.1, "day": "2026-03-04",
                "b": "00ff80"}, {"id": 2, "t": "", "b": ""}, {"id": 3, "t": "NULL"}]
    assert run("put", db.name, "a", "--binary-format=hex", stdin=ndjson(records)).status == 0

    printed = run("query", db.name, "select * from a", "--format", layout)
    result = run("put", db.name, "b", "--format", layout, stdin=printed.stdout)
    assert result.status == 0, result
    assert db.rows("select * from b order by id") == db.rows("select * from a order by id")


@sqlite_only
def test_csv_keeps_a_row_of_nulls_with_a_marker(db, run):
    printed = run("query", db.name, "select null as note", "--format=csv", "--null=NULL").stdout
    db.execute("create table notes (note text)")
    assert run("put", db.name, "notes", "--format=csv", "--null=NULL", stdin=printed).status == 0
    assert db.rows("select * from notes") == [(None,)]


@sqlite_only
def test_query_prints_a_table_on_a_terminal(db, cleanup):
    terminal = Terminal("query", db.url, "select 7 as id, '日本' as t, null as z "
                        "union all select 1000, ?, 'x'", "--arg", "a\n\x1b")
    cleanup.callback(terminal.close)
    terminal.wait_for("x\n")
    assert terminal.text().splitlines() == [
        "  id  t        z",
        "----  -------  ----",
        "   7  日本     NULL",
        r"1000  a\n\x1b  x",
    ]


@postgres_only
def test_rows_that_stop_short_are_a_failure(db, run):
    result = run("query", db.name, "select 1 / (99999 - n) from generate_series(1, 99999) n")
    assert result.status == 1 and "cut short" in result.stderr and result.stdout
    assert "division by zero" in result.stderr


def test_tables(db, orders, run):
    assert run("tables", db.name).stdout == "orders\n"
    lines = run("tables", db.name, "ORDERS").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["id", "qty", "note"]
    assert "primary key (id)" in lines
    assert run("tables", db.name, "absent").status == 1


def test_demo():
    path = f"{PENSTOCK.parent}:{os.environ['PATH']}"
    shown = subprocess.check_output(ROOT / "conf/demo/run", env={**os.environ, "PATH": path},
                                    text=True, timeout=60)
    assert re.search(r"1 +valve +5 +2026-03-01", shown)
    assert re.search(r"2 +Rückschlagventil +3 +2026-02-28", shown)
