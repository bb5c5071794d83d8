"""asyncpg, which prepares every statement by name, and resets each connection of its own pool."""

import asyncio
import io
from contextlib import AsyncExitStack

import asyncpg
import pytest

from harness import wait_until

CLIENTS = 6


@pytest.fixture
def with_pool(pooled):
    """with_pool(scenario) awaits scenario(pool)."""
    async def run(scenario):
        async with asyncpg.create_pool(**pooled.login, database=pooled.database, min_size=CLIENTS,
                                       max_size=CLIENTS) as pool:
            await scenario(pool)

    return lambda scenario: asyncio.run(run(scenario))


def test_a_wrong_password(pooled):
    with pytest.raises(asyncpg.InvalidPasswordError):
        asyncio.run(asyncpg.connect(**pooled.login | {"password": "no"}, database=pooled.database))


def test_tasks_keep_their_statements_settings_and_transactions(pg, with_pool, items):
    async def work(pool, n):
        async with pool.acquire() as client:
            assert await client.fetchval("show work_mem") == "4MB"
            await client.execute(f"set work_mem = '{5 + n}MB'")
            async with client.transaction(isolation="repeatable_read"):
                await client.execute("insert into item values ($1, current_setting('work_mem'))", n)
                with pytest.raises(asyncpg.UniqueViolationError):
                    async with client.transaction():
                        await client.execute("insert into item values ($1)", n)
            add = await client.prepare(f"select {n} + $1::int")
            assert [await add.fetchval(i) for i in range(5)] == [n + i for i in range(5)]

    with_pool(lambda pool: asyncio.gather(*(work(pool, n) for n in range(30))))
    assert pg.rows("select * from item order by id") == [(n, f"{5 + n}MB") for n in range(30)]


def test_a_prepared_statement_runs_on_either_connection(with_pool):
    async def scenario(pool):
        async with pool.acquire() as client, pool.acquire() as one, pool.acquire() as other:
            pid = await client.prepare("select pg_backend_pid()")
            async with one.transaction():
                first = await pid.fetchval()
                await other.execute("begin")
            assert await pid.fetchval() != first
            await other.execute("commit")

    with_pool(scenario)


def test_clients_that_have_only_prepared_hold_no_connection(pooled, with_pool):
    """asyncpg ends a prepare with Flush, and sends no Sync until its next statement."""
    async def scenario(pool):
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(pool.acquire()) for _ in range(CLIENTS)]
            adders = [await client.prepare(f"select {n} + $1::int")
                      for n, client in enumerate(clients)]
            assert [await add.fetchval(10) for add in adders] == [10 + n for n in range(CLIENTS)]
        pooled.front.await_pool(active=0)

    with_pool(scenario)


def test_a_cached_statement_outlives_a_change_of_its_table(pg, with_pool, items):
    async def scenario(pool):
        async with pool.acquire() as client:
            await client.execute("insert into item values (1, 'a')")
            assert tuple(await client.fetchrow("table item")) == (1, "a")
            pg.execute("alter table item add price int default 7")
            assert tuple(await client.fetchrow("table item")) == (1, "a", 7)

    with_pool(scenario)


def test_copy_cursors_and_types_of_the_database(pg, with_pool):
    pg.execute("create type size as enum ('s', 'l'); create table box (id int, sizes size[])")
    rows = [(n, ["s", "l"][:n % 3]) for n in range(3000)]

    async def scenario(pool):
        await asyncio.gather(*(pool.copy_records_to_table("box", records=rows[n::CLIENTS])
                               for n in range(CLIENTS)))
        async with pool.acquire() as client, client.transaction():
            assert [tuple(row) async for row in client.cursor("table box order by id")] == rows
        output = io.BytesIO()
        await pool.copy_from_query("select * from box where id = $1", 2, output=output)
        assert output.getvalue() == b"2\t{s,l}\n"

    with_pool(scenario)


def test_a_listener_holds_a_connection_until_the_pool_takes_it_back(pooled, with_pool):
    async def scenario(pool):
        heard = asyncio.Queue()

        def hear(_client, _pid, _channel, payload):
            heard.put_nowait(payload)

        async with pool.acquire() as client:
            await client.add_listener("news", hear)
            await pool.execute("notify news, 'hello'")
            assert await asyncio.wait_for(heard.get(), 60) == "hello"
            pooled.front.await_pool(pinned=1)
            await client.remove_listener("news", hear)
            await client.execute("select pg_advisory_lock(1)")
        pooled.front.await_pool(pinned=0, active=0)

    with_pool(scenario)


def test_a_cancelled_task_stops_its_statement(with_pool, sleepers):
    async def scenario(pool):
        async with pool.acquire() as client:
            sleep = asyncio.create_task(client.execute("select pg_sleep($1)", 600))
            await asyncio.to_thread(wait_until, sleepers, "the statement to run")
            sleep.cancel()
            with pytest.raises(asyncio.CancelledError):
                await sleep
            assert await client.fetchval("select 1") == 1
            assert sleepers() == 0

    with_pool(scenario)
