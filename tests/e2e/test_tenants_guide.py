"""The commands of docs/tenants.md, as they stand there, with two sidecars under load."""

import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import wait_until
from harness.engines import Postgres
from harness.manual import examples, run_commands
from harness.queue import backlogs, drain, queued


def blocks(title, language="sh"):
    return [text for kind, text in examples("tenants.md", title) if kind == language]


class Guide:
    """Only addresses and the login are changed."""

    def __init__(self, control, old, new, start_daemon, folder, scope=None):
        self.old, self.new, self.folder = old, new, folder
        self.servers = {"control": control.server, "db1": old.server, "db2": new.server}
        config = self.localize(blocks("Setting up", "ini")[0])
        if scope:
            config = config.replace("tenant_schema = ${match}", scope)
            config += "[server]\nqueue_dir = queue\n"
        self.sidecars = [start_daemon(config) for _ in "ab"]
        self.variables, create_directory = blocks("Setting up")
        for name, sidecar in zip("ab", self.sidecars, strict=True):
            self.variables = self.variables.replace(f"/run/penstock/{name}.sock",
                                                    str(sidecar.socket))
        self.run(create_directory)

    def localize(self, text):
        for name, server in self.servers.items():
            address = rf"{server.host}\g<1>{server.port}"
            text = re.sub(rf"{name}\.internal(:|', )5432", address, text)
        return text.replace("//app@", f"//{Postgres.user}:{Postgres.password}@")

    def run(self, script, status=0):
        result = run_commands(self.localize(self.variables + script), self.folder,
                              self.sidecars[0].socket)
        assert result.returncode == status, result
        return result


@pytest.fixture
def guide(new_db, cleanup, start_daemon, tmp_path):
    second = cleanup.enter_context(Postgres())
    made = Guide(new_db("postgres", "fleet"), new_db("postgres", "saas"), second.database("saas"),
                 start_daemon, tmp_path)
    for script in blocks("Adding a tenant"):
        made.run(script)
    return made


def test_adding_and_migrating(guide):
    assert guide.old.rows("select * from acme.orders order by id") == [(1, "anvil"), (2, "rope")]
    assert guide.old.rows("select * from beta.orders") == [(1, "tent")]
    assert guide.sidecars[1].write("t_acne", "orders", {"id": 1}).code == "unknown_database"

    migrate, check = blocks("Migrating every tenant")
    guide.old.execute("alter table beta.orders add column qty text")
    assert "failed on 1 of 2 databases: t_beta" in guide.run(migrate, status=4).stderr
    guide.old.execute("alter table beta.orders drop column qty")
    assert "t_acme: done earlier" in guide.run(migrate).stderr
    assert guide.old.value("select count(*) from pg_indexes where tablename = 'orders'") == 2
    assert guide.run(check).stdout == "database,orders,items\nt_acme,2,2\nt_beta,1,1\n"


class Load:
    """Orders with even ids have a key. The table has none, so one that is doubled would show."""

    def __init__(self, sidecars):
        self.sidecars = sidecars
        self.ids = itertools.count(100)
        self.written = {"t_acme": [], "t_beta": []}
        self.is_over = threading.Event()

    def send(self, sidecar, name, number):
        headers = {"Idempotency-Key": f"order-{number}"} if number % 2 == 0 else None
        return sidecar.write(name, "orders", {"id": number}, headers=headers, max_wait="200ms")

    def work(self, sidecar, name):
        while not self.is_over.is_set():
            number = next(self.ids)
            while (reply := self.send(sidecar, name, number)).status != 200:
                assert reply["outcome"] == "retry", reply
                if self.is_over.is_set():
                    return
            self.written[name].append((sidecar, number))

    def await_more(self, name):
        start = len(self.written[name])
        wait_until(lambda: {(sidecar, number % 2) for sidecar, number in self.written[name][start:]}
                   == set(itertools.product(self.sidecars, (0, 1))), f"more writes to {name}")

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(6) as threads:
            workers = [threads.submit(self.work, sidecar, name) for sidecar in self.sidecars
                       for name in ("t_acme", "t_acme", "t_beta")]
            try:
                yield self
            finally:
                self.is_over.set()
                for worker in workers:
                    worker.result()


def test_moving_a_tenant_under_load(guide):
    pause, copy, switch, drop = blocks("Moving a tenant to another server")
    with Load(guide.sidecars).running() as load:
        load.await_more("t_acme")
        guide.run(pause)
        left_behind = guide.old.count("acme.orders")
        guide.run(copy)
        load.await_more("t_beta")
        guide.run(switch)
        load.await_more("t_acme")
        assert guide.old.count("acme.orders") == left_behind
        guide.run(drop)

    for number in [number for _, number in load.written["t_acme"] if number % 2 == 0][:20]:
        assert load.send(guide.sidecars[1], "t_acme", number).ok()["replayed"]
    for db, tenant in (guide.new, "acme"), (guide.old, "beta"):
        assert db.rows(f"select id from {tenant}.orders where id >= 100 order by id") == sorted(
            (number,) for _, number in load.written[f"t_{tenant}"])


@pytest.mark.parametrize("scope", ["tenant_column = tenant_id=${match}",
                                   "tenant_setting = app.tenant=${match}"])
def test_moving_a_tenant_that_shares_its_tables(new_db, cleanup, start_daemon, tmp_path, scope):
    """t_beta stays behind and t_cato is there already. All three have used the same keys."""
    control, second = new_db("postgres", "fleet"), cleanup.enter_context(Postgres())
    guide = Guide(control, new_db("postgres", "saas"), second.database("saas"), start_daemon,
                  tmp_path, scope)
    homes = {"t_beta": guide.old, "t_acme": guide.old, "t_cato": guide.new}
    for name, db in homes.items():
        control.execute(f"insert into tenants values ('{name}', '{db.server.host}',"
                        f" {db.server.port})")
        db.execute("create table if not exists orders (id bigint,"
                   " tenant_id text default current_setting('app.tenant'))")
    sidecar = guide.sidecars[0]
    mark = {"watermark": "w", "watermark_owner": "me"}

    def send(name):
        replies = [sidecar.write(name, "orders", {"id": 1}, headers={"Idempotency-Key": "all"},
                                 returning="tenant_id").ok(),
                   sidecar.write(name, "orders", {"id": 2}, headers={"Idempotency-Key": name}).ok(),
                   sidecar.write(name, "orders", {"id": 3}, once=True).ok()]
        assert replies[0]["returned"] == [{"tenant_id": name[2:]}]
        return sidecar.write(name, "orders", "", **mark).ok()["watermark"]

    for end, name in enumerate(homes, 1):
        send(name)
        sidecar.write(name, "orders", "", watermark_from=0, watermark_to=end, **mark).ok()
        queued(sidecar.write(name, "orders", {"id": 4}, delivery="queued"))
    drain(sidecar)

    pause, _, switch, _ = blocks("Moving a tenant to another server")
    copy, delete = blocks("Moving a tenant that shares its tables")
    guide.run(pause)
    queued(sidecar.write("t_acme", "orders", {"id": 5}, delivery="queued"))
    assert "ledger: 6 rows copied" in guide.run(copy).stdout
    guide.run(copy.splitlines()[-1] + "\n" + switch + delete)
    drain(sidecar)

    assert [send(name) for name in homes] == [1, 2, 3]
    assert backlogs(sidecar) == {} and sidecar.metric("queue_data_losses_total") == 0
    totals = "select tenant_id, count(*), sum(id) from orders group by 1 order by 1"
    assert guide.old.rows(totals) == [("beta", 4, 10)]
    assert guide.new.rows(totals) == [("acme", 5, 15), ("cato", 4, 10)]
    assert not guide.new.rows("select from penstock_ledger where remarks like '%t_beta%'")
