"""An operator sees PostgreSQL's clients among the rest, and can cancel them."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import wait_until

from .checks import running

pytestmark = pytest.mark.threads


def await_states(front, *states):
    def in_those_states():
        requests = front.daemon.get("/v1/activity").ok()["requests"]
        return tuple(one["state"] for one in requests) == states and requests

    return wait_until(in_those_states, str(states))


def cancel(front, one):
    return front.daemon.post(f"/v1/activity/{one['id']}/cancel").ok()["result"]


def test_an_idle_transaction_gives_way_to_a_waiting_client(pg, front):
    pg.execute("create table t (id int)")
    holder, waiter = front.connect(), front.connect()
    holder.execute("begin; insert into t values (1)")
    with ThreadPoolExecutor() as threads:
        counted = threads.submit(lambda: waiter.execute("select count(*) from t").fetchone())
        idle, _ = await_states(front, "idle", "waiting")
        assert (idle["kind"], idle["database"]) == ("postgres", "app")
        assert cancel(front, idle) == "rolled_back"
        assert counted.result() == (0,)


def test_a_statement_stops_on_the_server(pg, front):
    client = front.connect()
    with ThreadPoolExecutor() as threads:
        slept = threads.submit(client.execute, "select pg_sleep(100)")
        wait_until(lambda: running(pg, "select pg_sleep"))
        assert cancel(front, *await_states(front, "running")) == "unknown"
        with pytest.raises(psycopg.OperationalError, match="an operator cancelled"):
            slept.result()
    wait_until(lambda: not running(pg, "select pg_sleep"))


def test_a_pinned_client_gives_up_its_connection(front):
    front.connect().execute("create temporary table mine (id int)")
    assert cancel(front, *await_states(front, "pinned")) == "rolled_back"
    front.await_pool(active=0, pinned=0)


def test_a_slow_transaction_is_logged(start_front):
    front = start_front(server="log_slow = 0")
    front.connect().execute("select 'private'")
    wait_until(lambda: front.daemon.log.count("route=postgres database=app") == 2)
    assert " wait_ms=" in front.daemon.log and "private" not in front.daemon.log
