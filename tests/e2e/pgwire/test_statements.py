"""The extended protocol, against a direct connection as the measure of what is right."""

import random

import pytest

from harness.pgwire import (FLUSH, SYNC, TERMINATE, WireClient, bind, close, describe, execute,
                            message, parse, query, summary)

from .checks import value

pytestmark = pytest.mark.threads


@pytest.fixture
def direct(pg, cleanup):
    server = pg.server
    return cleanup.enter_context(WireClient((server.host, server.port))).log_in(
        pg.name, server.user, server.password)


def run(name, *values):
    return bind(name, *values), execute(), SYNC


def replace_connection(front):
    front.daemon.post("/v1/pools/app/reconnect").ok()


def test_clients_use_one_name_for_different_statements(front):
    one, other = front.raw(), front.raw()
    one.ask(parse("s", "select 'one'"), SYNC)
    other.ask(parse("s", "select 'other'"), SYNC)
    for _ in range(2):
        assert ("one",) in one.ask(*run("s")) and ("other",) in other.ask(*run("s"))
        replace_connection(front)
    assert front.raw().ask(*run("s")) == ["26000", "ZI"]


def test_the_unnamed_statement_outlasts_a_sync_and_is_nobody_elses(front):
    one, other = front.raw(), front.raw()
    one.ask(parse("", "select 'one'"), describe(""), SYNC)
    other.ask(parse("", "select 'other'"), SYNC)
    assert front.raw().ask(*run("")) == ["26000", "ZI"]
    assert ("one",) in one.ask(*run(""))


def test_clients_share_the_servers_statement(front):
    for client in [front.raw() for _ in range(5)]:
        client.ask(parse("s", "select 'shared'"), *run("s"))
    count = "select count(*) from pg_prepared_statements where statement = 'select ''shared'''"
    assert value(front.connect(), count, prepare=False) <= 2  # one may be yet to be closed


def test_more_statements_than_a_connection_keeps(front):
    client = front.raw()
    client.ask(*(parse(f"s{i}", f"select {i}") for i in range(600)), SYNC)
    for i in range(600):
        assert (str(i),) in client.ask(*run(f"s{i}"))
    assert value(front.connect(), "select count(*) from pg_prepared_statements") < 300


@pytest.mark.parametrize("name", ["s", ""])
def test_results_never_change_type_unnoticed(pg, front, name):
    pg.execute("create table t as select 1::int a")
    old, new = front.raw(), front.raw()
    old.ask(parse(name, "select a from t"), describe(name), SYNC)
    pg.execute("alter table t alter a type real")
    assert ("1",) in new.ask(parse(name, "select a from t"), *run(name))
    for _ in range(2):
        assert old.ask(*run(name)) == ["0A000", "ZI"]
        assert ("1",) in new.ask(*run(name))
        replace_connection(front)


def test_parameters_keep_the_types_that_the_client_was_told(pg, front):
    pg.execute("create table t (a int)")
    old, new = front.raw(), front.raw()
    old.ask(parse("s", "insert into t values ($1)"), SYNC)
    pg.execute("alter table t alter a type numeric")
    assert "INSERT 0 1" in new.ask(parse("s", "insert into t values ($1)"), *run("s", "1.5"))
    assert old.ask(*run("s", "2.5")) == ["22P02", "ZI"]
    assert "INSERT 0 1" in old.ask(*run("s", "2")) and "INSERT 0 1" in new.ask(*run("s", "3.5"))


def test_constants_are_read_in_each_clients_time_zone(front):
    clients = {zone: front.raw(timezone=zone) for zone in ("UTC", "Asia/Tokyo")}
    for client in clients.values():
        client.ask(parse("s", "select extract(epoch from timestamptz '1970-01-01')::int"), SYNC)
    assert ("0",) in clients["UTC"].ask(*run("s"))
    assert ("-32400",) in clients["Asia/Tokyo"].ask(*run("s"))


def test_a_time_zone_that_is_set_in_the_same_batch_reaches_no_other_client(front):
    sql = "select extract(epoch from timestamptz '1970-01-01')::int"
    usual, other = front.raw(), front.raw()
    usual.ask(parse("s", sql), SYNC)
    assert ("-32400",) in other.ask(parse("", "set timezone = 'Asia/Tokyo'"), bind(""), execute(),
                                    parse("s", sql), *run("s"))
    assert ("0",) in usual.ask(*run("s"))


def test_now_is_not_the_moment_when_another_client_prepared(front):
    one, other = front.raw(), front.raw()
    one.ask(parse("s", "select 'now'::timestamptz"), SYNC)
    before = one.ask(*run("s"))
    other.ask(parse("s", "select 'now'::timestamptz"), SYNC)
    assert one.ask(*run("s")) == before != other.ask(*run("s"))


def test_a_client_that_prepares_without_a_sync_gives_its_connection_up(front):
    client = front.raw()
    client.send(parse("s", "select 7"), describe("s"), FLUSH)
    client.read_until("T")
    assert value(front.connect(), "select 1") == 1
    assert client.ask(*run("s")) == ["2", ("7",), "SELECT 1", "ZI"]


def test_preparing_and_connecting_do_not_wait_for_a_full_pool(front):
    holder = front.raw()
    holder.ask(query("begin"))
    late = front.raw()
    assert late.ask(parse("s", "select 7"), SYNC) == ["1", "ZI"]
    assert late.ask(parse("bad", "selec"), SYNC) == ["1", "ZI"]
    holder.ask(query("commit"))
    assert ("7",) in late.ask(*run("s"))
    assert late.ask(*run("bad")) == ["42601", "ZI"]


@pytest.mark.parametrize("sql, replies, left", [
    ("deallocate a; deallocate prepare b", ["DEALLOCATE"] * 2, "c"),
    ("prepare p as select; deallocate p; deallocate c", ["PREPARE"] + ["DEALLOCATE"] * 2, "ab"),
    ("deallocate a; deallocate a; deallocate b", ["DEALLOCATE", "26000"], "bc"),
    ("deallocate all; deallocate b", ["DEALLOCATE ALL", "26000"], ""),
])
def test_several_deallocates_in_one_query(front, sql, replies, left):
    client = front.raw()
    client.ask(*(parse(name, "select 7") for name in "abc"), SYNC)
    assert client.ask(query(sql)) == [*replies, "ZI"]
    for name in "abc":
        assert front.raw().ask(query(f"execute {name}")) == ["26000", "ZI"]
    for name in "abc":
        assert (("7",) if name in left else "26000") in client.ask(*run(name))


STATEMENTS = ["select 1", "select generate_series(1, 3)", "selec", "select 1 / (random() * 0)::int",
              "begin", "commit", "rollback", "", "deallocate a", "deallocate all", "discard all",
              "set work_mem = '7MB'", "reset all", "show work_mem", "show search_path",
              "copy (select 1) to stdout"]


def spell(sent):
    return f"{chr(sent[0])}({sent[5:].replace(bytes(1), b' ').decode().strip()})"


def essence(replies):
    """Less what may differ: which of two errors comes, and a description just before an error."""
    return ["error" if each in ("42P05", "42601", "25P02") else each
            for each in replies if each not in ("t", "n")]


def random_batch(chance):
    def step():
        name, sql = chance.choice("ab"), chance.choice(STATEMENTS)
        return chance.choice([
            [parse(name, sql)],
            [close(name), parse(name, sql), bind(name), execute()],
            [parse("", sql), bind(""), execute()],
            [SYNC, parse("", sql), describe(""), SYNC, bind(""), execute()],
            [bind(name), describe("", b"P"), execute(rows=2), execute()],
            [describe(name), bind(name), execute()],
            [close(name)],
            [FLUSH],
        ])

    if chance.random() < 0.2:
        return [query(chance.choice(STATEMENTS))]
    return [each for _ in range(chance.randrange(4)) for each in step()] + [SYNC]


@pytest.mark.parametrize("seed", range(4))
def test_random_pipelines_get_the_servers_own_replies(pg, front, cleanup, seed):
    chance = random.Random(seed)
    server, settings = pg.server, {"search_path": "mine"} if seed % 2 else {}
    pairs = [(front.raw(**settings), cleanup.enter_context(WireClient((server.host, server.port)))
              .log_in(pg.name, server.user, server.password, **settings)) for _ in range(2)]
    for _ in range(400):
        pooled, direct = chance.choice(pairs)
        messages = [each for _ in range(chance.randint(1, 4)) for each in random_batch(chance)]
        messages.append(query("rollback") if chance.random() < 0.3 else SYNC)
        wanted = direct.ask(*messages)
        sent = " ".join(map(spell, messages))
        print(pooled.key.hex(), sent, wanted)
        assert essence(pooled.ask(*messages)) == essence(wanted), sent
        if wanted[-1] != "ZI":
            assert pooled.ask(query("rollback")) == direct.ask(query("rollback"))
        if chance.random() < 0.02:
            replace_connection(front)


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize("data, end", [
    (b"1\n2\n", message("c")), (b"1\nx\n", message("c")), (b"1\n", message("f", "no")),
])
def test_copy_from_the_client(pg, front, direct, extended, data, end):
    pg.execute("create table t (a int)")
    sql = "copy t from stdin"

    def copy(client):
        client.send(*[parse("", sql), *run("")] if extended else [query(sql)])
        replies = client.read_until("G")
        client.send(message("d", data), end, SYNC * extended)
        return summary(replies + client.read_until("Z")) + client.ask(query("select 1"))

    assert copy(front.raw()) == copy(direct)
    assert pg.count("t") == (4 if data == b"1\n2\n" else 0)
    front.await_pool(active=0, closed=0)


def test_large_values_and_results_both_ways(pg, front):
    pg.execute("create table t (a text)")
    client, text = front.connect(), "é" * 3_000_000
    assert value(client, "select %s::text", text) == text
    assert value(client, f"select length('{text}')") == len(text)
    with client.cursor().copy("copy t from stdin") as copy:
        copy.write("row\n" * 200_000)
    with client.cursor().copy("copy t to stdout") as copy:
        assert b"".join(copy) == b"row\n" * 200_000


def test_a_slow_reader_holds_the_server_back(pg, front):
    pg.execute("create sequence sent")
    client = front.raw()
    client.send(query("select nextval('sent'), repeat('x', 10000) from generate_series(1, 20000)"))
    client.read_until("D", 100)
    for _ in range(20):
        assert pg.value("select last_value from sent") < 2000
    assert summary(client.read_until("Z")[-2:]) == ["SELECT 20000", "ZI"]


def test_what_came_before_a_terminate_is_finished(pg, front):
    pg.execute("create table t (a int)")
    client = front.raw()
    client.send(query("insert into t select 1 from pg_sleep(0.05)"),
                query("insert into t values (2)"), TERMINATE)
    client.close()
    front.raw().ask(query("select 1"))
    front.await_pool(active=0, waiting=0)
    assert pg.count("t") == 2


@pytest.mark.parametrize("messages, last", [
    ([query("begin; insert into t values (1)")], "Z"),
    ([parse("", "insert into t values (1)"), bind(""), execute(), FLUSH], "C"),
    ([query("copy t from stdin"), message("d", b"1\n")], "G"),
])
def test_a_client_that_vanishes_commits_nothing(pg, front, messages, last):
    pg.execute("create table t (a int)")
    client = front.raw()
    client.send(*messages)
    client.read_until(last)
    client.close()
    assert value(front.connect(), "select count(*) from t") == 0
