"""The commands of docs/guides, as they stand there, print what the guides show."""

import re
import shlex
import sqlite3
from contextlib import closing

from harness.manual import examples, run_commands
from harness.queue import backlogs, drain


class Reader:
    """Follows one guide. Only the URLs are changed: each host's to that of a test's database."""

    def __init__(self, name, folder, **databases):
        self.page, self.folder, self.databases = f"guides/{name}.md", folder, databases
        self.variables = ""

    def localize(self, text):
        return re.sub(r"\w+://app@(\w+)\.internal:\d+/\w+",
                      lambda url: self.databases[url[1]].url, text)

    def blocks(self, title, language):
        return [self.localize(text) for kind, text in examples(self.page, title)
                if kind == language]

    def serve(self, start_daemon, config, arguments=("--config", "penstock.conf")):
        daemon = start_daemon(arguments=arguments, files={"penstock.conf": config})
        self.folder = daemon.directory
        return daemon

    def start_the_daemon(self, start_daemon):
        (config,), (command,) = (self.blocks("Start the daemon", kind) for kind in ("ini", "sh"))
        assert command.startswith("penstock serve ")
        return self.serve(start_daemon, config, shlex.split(command)[2:])

    def follow(self, title, status=0):
        """A block of text is the output of the block before it, where `...` stands for any text."""
        output = None
        for language, text in examples(self.page, title):
            if language == "sh":
                script = f"exec 2>&1\n{self.variables}{self.localize(text)}"
                result = run_commands(script, self.folder, self.folder / "p.sock")
                assert result.returncode == status, result
                output = result.stdout.strip()
            elif language == "text":
                shown = ".*".join(map(re.escape, text.strip().split("...")))
                assert re.fullmatch(shown, output, re.DOTALL), output
        return output


def test_load_a_file(tmp_path):
    reader = Reader("load_a_file", tmp_path)
    reader.follow("Create a table from the file")
    reader.follow("Update rows", status=1)
    reader.follow("Set bad records aside", status=3)
    reader.follow("Correct the bad records")
    reader.follow("Load each new file once")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        assert shop.execute("select item from items where id > 4 order by id").fetchall() == [
            ("rivet",), ("nail",)]


def test_run_a_sidecar(new_db, start_daemon, tmp_path):
    db = new_db("postgres")
    reader = Reader("run_a_sidecar", tmp_path, db1=db)
    daemon = reader.start_the_daemon(start_daemon)
    reader.follow("Create a table")
    assert '"replayed":true' not in reader.follow("Write records over HTTP")
    assert '"replayed":true' in reader.follow("Write records over HTTP")
    reader.follow("Keep writing while the database is down")
    drain(daemon)
    assert backlogs(daemon) == {} and db.count("orders") == 3
    reader.follow("Connect a PostgreSQL driver")


def test_serve_many_tenants(new_db, start_daemon, tmp_path):
    db = new_db("postgres")
    reader = Reader("serve_many_tenants", tmp_path, db1=db)
    reader.start_the_daemon(start_daemon)
    for title in "Add tenants", "Write to a tenant", "Read from several tenants":
        reader.follow(title)
    assert db.rows("select * from beta.orders") == [(1, "tent")]


def test_move_a_database(new_db, start_daemon, tmp_path):
    old, new = new_db("mariadb"), new_db("postgres")
    old.execute("""
        create table customers (id int auto_increment primary key, name varchar(40));
        create table orders (id int auto_increment primary key, customer int, qty int,
                             foreign key (customer) references customers (id));
        create trigger audit before insert on orders for each row set @last = new.id;
        insert into customers (name) values ('Ada'), ('Bo');
        insert into orders (customer, qty) values (1, 10), (1, 20), (2, 30)""")
    reader = Reader("move_a_database", tmp_path, old=old, new=new)
    reader.variables = reader.blocks("Preview the copy", "sh")[0]
    reader.follow("Preview the copy")
    reader.follow("Copy the tables")

    old.execute("""update customers set name = 'Bob' where id = 2; delete from orders where id = 1;
                   insert into orders (customer, qty) values (2, 40)""")
    reader.follow("Bring the copy up to date")

    daemon = reader.serve(start_daemon, *reader.blocks("Switch to the new database", "ini"))

    def order(qty):
        return daemon.write("shop", "orders", {"customer": 1, "qty": qty},
                            headers={"Idempotency-Key": f"order-{qty}"}).ok()

    order(50)
    reader.follow("Switch to the new database")
    assert order(50)["replayed"]
    order(60)
    assert new.rows("select qty from orders order by id") == [(20,), (30,), (40,), (50,), (60,)]
    assert old.count("orders") == 4
