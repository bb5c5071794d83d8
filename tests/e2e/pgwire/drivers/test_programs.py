"""PostgreSQL's own programs: psql, pg_dump, pg_restore and pgbench."""

import re
import signal

import pytest

from harness import wait_until
from harness.engines import Postgres

from ..checks import value
from .conftest import directly

PSQL = [Postgres.program("psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only",
        "--set=ON_ERROR_STOP=1"]
PG_DUMP, PG_RESTORE, PGBENCH = map(Postgres.program, ["pg_dump", "pg_restore", "pgbench"])

SHOP = r"""
    create schema shop;
    create type shop.size as enum ('small', 'large');
    create table shop.customer (id serial primary key, name text not null, photo bytea);
    create table shop.sale (id bigint generated always as identity, day date, size shop.size,
        price float8, customer int references shop.customer) partition by range (day);
    create table shop.sale_old partition of shop.sale for values from (minvalue) to ('2020-06-01');
    create table shop.sale_new partition of shop.sale default;
    create index on shop.sale (customer);
    create function shop.total(int) returns float8 language sql
        as 'select sum(price) from shop.sale where customer = $1';
    create materialized view shop.best as select id, shop.total(id) from shop.customer;
    comment on table shop.customer is 'it''s é';
    insert into shop.customer (name, photo)
        select E'Zoë\t\\\n' || n, sha256(n::text::bytea) from generate_series(1, 100) n;
    insert into shop.sale (day, size, price, customer)
        select date '2020-01-01' + n % 365, 'small', n / 7.0, 1 + n % 100
        from generate_series(1, 5000) n;
    select lo_from_bytea(4242, convert_to(repeat('large', 20000), 'UTF8'));
    """


def without_keys(script):
    """pg_dump makes up a new key for these lines each time."""
    return re.sub(r"(?m)^\\(un)?restrict .*$", "", script)


def dump(address, *options):
    return without_keys(address.run(PG_DUMP, *options))


def bystanders(pooled):
    """Other clients of the pool, each with a setting of its own."""
    return [pooled.connect(options=f"-c search_path=path{n}") for n in range(3)]


def assert_undisturbed(clients):
    for n, client in enumerate(clients):
        assert value(client, "show search_path") == f"path{n}"
        assert value(client, "show row_security") == "on"


def test_psql(pg, pooled, items):
    others = bystanders(pooled)
    assert pooled.run(*PSQL, stdin=r"""
        set timezone = 'Asia/Tokyo';
        copy item from stdin csv;
1,Zoë
2,
\.
        begin; delete from item; rollback;
        begin; insert into item values (3, 'c'); commit;
        \copy item to stdout csv
        select timestamptz '2020-01-01 00:00Z';
        prepare named(int) as select name from item where id = $1;
        execute named(1);
        \set FETCH_COUNT 2
        select id from item order by id desc;
        \d item
        """).splitlines() == ["1,Zoë", "2,", "3,c", "2020-01-01 09:00:00+09", "Zoë", "3", "2", "1",
                              "id|integer||not null|", "name|text|||"]
    assert pg.count("item") == 3
    assert_undisturbed(others)


def test_psql_cancels_on_an_interrupt(pooled, sleepers):
    with pooled.start(*PSQL, "--command=select pg_sleep(60)") as psql:
        wait_until(sleepers, "the statement to run")
        psql.send_signal(signal.SIGINT)
        assert "canceling statement due to user request" in psql.communicate()[1]
    assert sleepers() == 0


def test_a_plain_dump_and_its_restore(pg, new_db, start_pooled):
    pg.execute(SHOP)
    copy = new_db("postgres")
    source, target = start_pooled(1), start_pooled(1, copy.url)
    readers, writers = bystanders(source), bystanders(target)

    script = dump(source)
    assert script == dump(directly(pg))
    target.run(*PSQL, stdin=script)
    assert dump(directly(copy)) == script
    assert copy.count("shop.sale") == 5000
    assert_undisturbed(readers)
    assert_undisturbed(writers)


def test_a_parallel_dump_and_its_restore(pg, new_db, start_pooled, tmp_path):
    pg.execute(SHOP)
    copy, archive = new_db("postgres"), tmp_path / "archive"
    # The leader and each job hold a transaction for as long as the dump takes.
    source, target = start_pooled(3), start_pooled(2, copy.url)
    readers, writers = bystanders(source), bystanders(target)

    source.run(PG_DUMP, "--format=directory", "--jobs=2", "--no-sync", "--file", archive)
    target.run(PG_RESTORE, "--exit-on-error", "--jobs=4", "--dbname=app", archive)
    assert dump(directly(copy)) == dump(directly(pg))
    assert copy.count("shop.sale") == 5000
    assert_undisturbed(readers)
    assert_undisturbed(writers)


@pytest.mark.parametrize("mode", ["simple", "extended", "prepared"])
def test_pgbench(pg, pooled, mode):
    pooled.run(PGBENCH, "--initialize", "--quiet")
    assert pg.count("pgbench_accounts") == 100_000

    report = pooled.run(PGBENCH, f"--protocol={mode}", "--client=8", "--jobs=2",
                        "--transactions=25")
    assert "actually processed: 200/200" in report
    assert pg.count("pgbench_history") == 200
    for table, key, balance in [("accounts", "aid", "abalance"), ("tellers", "tid", "tbalance")]:
        assert (pg.rows(f"select {key}, {balance} from pgbench_{table}"
                        f" where {balance} <> 0 order by 1") ==
                pg.rows(f"select {key}, sum(delta) from pgbench_history"
                        " group by 1 having sum(delta) <> 0 order by 1"))
