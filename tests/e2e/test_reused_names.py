"""A name that passes to another customer takes none of the first one's writes or keys along."""

import pytest

from harness import wait_until
from harness.queue import backlogs, drain, entry, queued

pytestmark = pytest.mark.engines("postgres")
KEY = {"Idempotency-Key": "k"}


class Fleet:
    """The one tenant is t_a. Its row says which database and, if that is used, which value."""

    def __init__(self, control, new_db, start_daemon, settings):
        self.control, self.new_db = control, new_db
        control.execute("create table tenants (name text, db text, id text, paused boolean)")
        self.home = self.new_home()
        self.add(self.home)
        self.daemon = start_daemon(f"""
            [server]
            queue_dir = queue
            [pool control]
            url = "{control.url}"
            [pool t_*]
            directory = control
            directory_query = select * from tenants
            directory_refresh = 1h
            url = "{control.server.url("${row.db}")}"
            {settings}""")
        self.refresh()

    def new_home(self):
        home = self.new_db("postgres")
        home.execute("create table t (tenant text, id int)")
        return home

    def add(self, home):
        self.control.execute(f"insert into tenants values ('t_a', '{home.name}', 'first')")

    def refresh(self):
        self.daemon.post("/v1/pools/t_a/refresh")

    def change(self, assignments):
        self.control.execute(f"update tenants set {assignments}")
        self.refresh()

    def send(self, number, table="t", **options):
        return queued(self.daemon.write("t_a", table, {"id": number}, delivery="queued", **options))

    def leave_pending(self, **options):
        """Has the record 1 delivered, and the record 2 wait."""
        self.send(1)
        drain(self.daemon)
        self.change("paused = true")
        return self.send(2, **options)

    def restart_after(self, assignments):
        self.daemon.stop()
        self.control.execute(f"update tenants set {assignments}")
        self.daemon.start()

    def decide(self, action):
        return self.daemon.run("queue", action, "--database", "t_a", "--only", "held").stdout


@pytest.fixture
def serve(db, new_db, start_daemon):
    return lambda settings="": Fleet(db, new_db, start_daemon, settings)


def ids(db):
    return [row[0] for row in db.rows("select id from t order by id")]


def is_held(daemon, code="tenant_changed"):
    """Waits until that is so, or the queue has drained."""
    def state():
        return backlogs(daemon).get("t_a", {"pending": 0})

    wait_until(lambda: (now := state())["pending"] == 0
               or now["held"] and now["waits_for"]["code"] == code)
    return state()["pending"] > 0


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("is_same_place", [False, True])
def test_a_name_that_was_removed_waits_for_an_operator(serve, is_same_place, restarts):
    fleet = serve()
    old = fleet.leave_pending(headers=KEY)
    fleet.control.execute("delete from tenants")
    fleet.refresh()
    if restarts:
        fleet.daemon.stop()
    home = fleet.home if is_same_place else fleet.new_home()
    home.execute("delete from t")
    fleet.add(home)
    if restarts:
        fleet.daemon.start()
    fleet.refresh()
    fleet.send(3, headers=KEY)
    assert is_held(fleet.daemon) and ids(home) == []

    listed = fleet.daemon.get("/v1/queue/list", database="t_a", only="held").ok()["requests"]
    assert [one["id"] for one in listed] == [old]
    assert fleet.decide("drop") == "dropped 1 request\n"
    drain(fleet.daemon)
    assert ids(home) == [3]


def test_an_operator_can_say_that_it_is_the_same_tenant(serve):
    fleet = serve()
    fleet.leave_pending()
    fleet.control.execute("delete from tenants")
    fleet.refresh()
    refusal = fleet.daemon.post("/v1/queue/retry", database="t_a", only="held")
    assert refusal.code == "unknown_database"
    fleet.add(fleet.home)
    fleet.refresh()
    fleet.send(3)
    assert is_held(fleet.daemon) and fleet.decide("retry") == "retried 1 request\n"
    drain(fleet.daemon)
    assert fleet.home.rows("select id from t order by ctid") == [(1,), (2,), (3,)]


def test_a_failed_request_is_not_retried_for_the_next_customer(serve):
    fleet = serve()
    failed = fleet.send(1, "later")
    drain(fleet.daemon)
    fleet.control.execute("delete from tenants")
    fleet.refresh()
    fleet.home.execute("create table later (id int)")
    fleet.add(fleet.home)
    fleet.refresh()
    assert entry(fleet.daemon, failed)["state"] == "failed"
    fleet.daemon.post("/v1/queue/retry", database="t_a").ok()
    assert is_held(fleet.daemon) and fleet.home.count("later") == 0


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("has_moved", [False, True])
def test_a_move_is_told_from_a_new_customer_by_the_ledger(serve, penstock, has_moved, restarts):
    fleet = serve()
    fleet.leave_pending()
    home = fleet.new_home()
    if has_moved:
        assert penstock("copy", fleet.home.url, home.url).status == 0
    (fleet.restart_after if restarts else fleet.change)(f"db = '{home.name}', paused = false")
    assert (is_held(fleet.daemon), ids(home)) == ((False, [1, 2]) if has_moved else (True, []))


@pytest.mark.parametrize("restarts", [False, True])
def test_a_move_of_which_the_ledger_knows_nothing_must_have_been_seen(serve, restarts):
    fleet = serve()
    fleet.change("paused = true")
    fleet.send(1)
    home = fleet.new_home()
    if not restarts:
        fleet.change(f"db = '{home.name}'")
    fleet.restart_after(f"db = '{home.name}', paused = false")
    assert (is_held(fleet.daemon), ids(home)) == ((True, []) if restarts else (False, [1]))


def test_a_database_that_was_made_anew_while_the_daemon_was_down(serve):
    fleet = serve()
    fleet.leave_pending()
    fleet.home.execute("delete from t; drop table penstock_ledger")
    fleet.restart_after("paused = false")
    assert is_held(fleet.daemon) and ids(fleet.home) == []
    fleet.decide("retry")
    drain(fleet.daemon)
    assert ids(fleet.home) == [2]


@pytest.mark.parametrize("restarts", [False, True])
def test_another_value_in_shared_tables_is_another_tenant(serve, restarts):
    fleet = serve("tenant_column = tenant=${row.id}")
    fleet.leave_pending()
    (fleet.restart_after if restarts else fleet.change)("id = 'second', paused = false")
    assert is_held(fleet.daemon) and ids(fleet.home) == [1]


@pytest.mark.parametrize("setting", ["tenant_column = tenant", "tenant_setting = app.tenant"])
def test_keys_and_watermarks_stay_with_the_value(serve, setting):
    fleet = serve(setting + "=${row.id}")
    mark = {"watermark": "w", "watermark_owner": "me"}
    for is_repeat in False, True:
        for end, value in enumerate(["first", "second", "third"], 1):
            fleet.change(f"id = '{value}'")
            reply = fleet.daemon.write("t_a", "t", {"id": 1}, headers=KEY).ok()
            assert reply.json.get("replayed", False) == is_repeat
            at = fleet.daemon.write("t_a", "t", "", **mark).ok()["watermark"]
            assert at == (end if is_repeat else 0)
            if not is_repeat:
                fleet.daemon.write("t_a", "t", "", watermark_from=0, watermark_to=end, **mark).ok()
    assert ids(fleet.home) == [1, 1, 1]


@pytest.mark.parametrize("missing, arrives", [("fail", False), ("retry", True)])
def test_a_pattern_without_a_directory_loses_a_name_with_its_schema(db, start_daemon, missing,
                                                                    arrives):
    daemon = start_daemon(f"""[server]\nqueue_dir = queue\n[pool t_*]\nurl = "{db.url}"
                              tenant_schema = ${{match}}\nmissing_database = {missing}""")
    queued(daemon.write("t_a", "t", {"id": 1}, delivery="queued"))
    wait_until(lambda: "waits_for" in backlogs(daemon)["t_a"])
    db.execute("create schema a create table t (id int)")
    assert (is_held(daemon), db.count("a.t")) == (not arrives, int(arrives))
