"""psycopg 3, which is built on libpq."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import wait_until

from ..checks import fails_with, value

CLIENTS = 6


def test_clients_keep_their_statements_settings_and_transactions(pg, pooled, items):
    def work(n, client):
        client.execute(f"set app.who = {n}")
        for i in range(20):
            with client.transaction():
                client.execute("insert into item values (%s, current_setting('app.who'))",
                               [100 * n + i], prepare=True)
                with fails_with("23505"), client.transaction():
                    client.execute("insert into item values (%s)", [100 * n + i])
                if i % 2:
                    raise psycopg.Rollback
            assert value(client, f"select {n} + %s", i, prepare=True, binary=True) == n + i

    clients = [pooled.connect() for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as threads:
        list(threads.map(work, range(CLIENTS), clients))
    assert pg.rows("select * from item order by id") == [
        (100 * n + i, str(n)) for n in range(CLIENTS) for i in range(0, 20, 2)]


def test_a_prepared_statement_runs_on_either_connection(pooled):
    client, one, other = (pooled.connect() for _ in range(3))
    one.execute("begin")
    first = value(client, "select pg_backend_pid()", prepare=True)
    other.execute("begin")
    one.execute("commit")
    assert value(client, "select pg_backend_pid()", prepare=True) != first


def test_a_pipeline_is_undone_up_to_its_error(pg, pooled, items):
    client = pooled.connect()
    client.cursor().executemany("insert into item values (%s)", [[n] for n in range(500)])
    with fails_with("23505"), client.pipeline():
        for n in [500, 0, 501]:
            client.execute("insert into item values (%s)", [n])
    assert value(client, "select count(*) from item") == pg.count("item") == 500


@pytest.mark.parametrize("form", ["text", "binary"])
def test_copy_both_ways(pooled, items, form):
    rows = [(n, f"Zoë\t\\{n}" if n % 3 else None) for n in range(3000)]
    *writers, reader = (pooled.connect().cursor() for _ in range(4))
    for n, writer in enumerate(writers):
        with writer.copy(f"copy item from stdin (format {form})") as copy:
            copy.set_types(["int4", "text"])
            for row in rows[n::len(writers)]:
                copy.write_row(row)
    with reader.copy(f"copy (table item order by id) to stdout (format {form})") as copy:
        copy.set_types(["int4", "text"])
        assert list(copy.rows()) == rows


def test_cancel_stops_only_its_own_client(pooled, sleepers):
    one, other, idle = (pooled.connect() for _ in range(3))
    with ThreadPoolExecutor(2) as threads:
        sleeps = [threads.submit(client.execute, "select pg_sleep(60)") for client in (one, other)]
        wait_until(lambda: sleepers() == 2, "both statements to run")
        idle.cancel()
        for client, sleep, left in zip((one, other), sleeps, (1, 0)):
            client.cancel()
            with fails_with("57014"):
                sleep.result()
            assert value(client, "select 1") == 1
            assert sleepers() == left
