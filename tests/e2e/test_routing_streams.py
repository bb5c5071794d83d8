"""database_field under put --follow and consume."""

import json
import random
import subprocess

import pytest

import test_consume
import test_routing
from harness import start_penstock, wait_until
from harness.client import ndjson
from test_routing import postgres_only, records, sqlite_only

fleet = test_routing.fleet
kafka, flags, start_consumer = test_consume.kafka, test_consume.flags, test_consume.start_consumer


@pytest.fixture
def log(fleet, tmp_path):
    """Its tables have no key, so that a record that is written twice shows."""
    for database in fleet.databases.values():
        database.execute("drop table t", "create table t (id int)")
    fleet.serve()
    return tmp_path / "app.ndjson"


def append(log, lines):
    with open(log, "ab") as file:
        file.write(ndjson(lines))


def follow(fleet, log):
    return ["put", fleet.pattern, "t", log, "--follow", "--database-field=tenant",
            "--position-database", fleet["c"].name, "--flush-interval=10ms"]


def start(fleet, cleanup, *arguments):
    process = start_penstock(*arguments, "--socket", fleet.daemon.socket, stdout=subprocess.DEVNULL)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    return process


def by_tenant(lines):
    return {key: [line["id"] for line in lines if line["tenant"] == key] for key in "abc"}


def test_a_batch_that_some_tenants_have_is_completed_after_a_kill(fleet, log, cleanup):
    lines = records("abababab")
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/pause").ok()
    append(log, lines[:4])
    process = start(fleet, cleanup, *follow(fleet, log))
    wait_until(lambda: fleet["b"].count("t") == 2)
    process.kill()
    fleet.daemon.kill()
    fleet.daemon.start()

    append(log, lines[4:6])
    log.rename(f"{log}.1")
    append(log, lines[6:])
    for _ in range(2):
        assert fleet.daemon.run(*follow(fleet, log), "--until-end").status == 0
        assert fleet.ids() == by_tenant(lines)


@postgres_only
def test_kills_at_any_moment_lose_and_double_nothing(fleet, log, cleanup):
    chance = random.Random(16)
    lines = records(chance.choices("abc", k=6000))
    for first in range(0, len(lines), 500):
        witness = fleet[chance.choice("abc")]
        before = witness.count("t")
        append(log, lines[first:first + 500])
        process = start(fleet, cleanup, *follow(fleet, log))
        wait_until(lambda: witness.count("t") > before)  # noqa: B023
        process.kill()
        process.wait()
    assert fleet.daemon.run(*follow(fleet, log), "--until-end").status == 0
    assert fleet.ids() == by_tenant(lines)


@sqlite_only
def test_a_bad_record_stops_it_until_rejects_are_allowed(fleet, log, tmp_path):
    command = [*follow(fleet, log), "--until-end"]
    append(log, [*records("ab"), {"tenant": "a", "id": "x"}, {"tenant": "b", "id": 4}])
    assert fleet.daemon.run(*command).status == 1
    assert fleet.ids() == {"a": [], "b": [2, 4], "c": []}

    original = log.read_text()
    log.write_text(original.replace('"x"', "3"))
    assert fleet.daemon.run(*command).status == 1
    log.write_text(original)
    result = fleet.daemon.run(*command, "--max-errors=1", "--rejects", tmp_path / "bad")
    assert (result.status, json.loads((tmp_path / "bad").read_text())["id"]) == (3, "x")
    assert fleet.ids() == {"a": [1], "b": [2, 4], "c": []}


@sqlite_only
def test_an_unknown_name_stops_it_at_its_line(fleet, log, new_db):
    append(log, records("abdab"))
    result = fleet.daemon.run(*follow(fleet, log), "--until-end")
    assert (result.status, fleet.ids()) == (1, {"a": [1], "b": [2], "c": []})
    assert "app.ndjson:3: " in result.stderr
    new_db("sqlite", fleet.prefix + "d").execute("create table t (id int)")
    assert fleet.daemon.run(*follow(fleet, log), "--until-end").status == 0
    assert fleet.ids() == {"a": [1, 4], "b": [2, 5], "c": []}


@sqlite_only
def test_a_pipe_needs_no_position_but_a_file_does(fleet, log):
    put = ["put", fleet.pattern, "t", "--follow", "--database-field=tenant", "--format=csv"]
    assert "--position-database" in fleet.daemon.run(*put, log).stderr
    assert fleet.daemon.run(*put, stdin="tenant,id\na,1\nb,2\n").status == 0
    assert fleet.ids() == {"a": [1], "b": [2], "c": []}


@sqlite_only
def test_consume_routes_each_message_once(fleet, log, kafka, flags, tmp_path):
    values = [{"tenant": "a", "rows": [{"id": 1}, {"id": 2}]}, {"tenant": "b", "rows": [{"id": 3}]},
              {"tenant": "nope", "rows": [{"id": 4}]}, {"tenant": "a", "rows": []},
              {"tenant": "a", "rows": [{"id": 5}, {"id": 6, "tenant": "b"}]},
              {"tenant": "b", "rows": [{"id": "x"}]}, {"tenant": "c", "rows": [{"id": 7}]}]
    kafka.produce("orders", [(b"k", json.dumps(value).encode()) for value in values])
    command = ["consume", fleet.pattern, "t", *flags("orders"), "--database-field=tenant",
               "--data-path=rows", "--until-end", "--rejects", tmp_path / "bad", "--json"]
    result = fleet.daemon.run(*command)
    assert (result.status, result.json["written"], result.json["rejected"]) == (3, 4, 3)
    assert fleet.daemon.run(*command).status == 0
    assert fleet.ids() == {"a": [1, 2], "b": [3], "c": [7]}


@sqlite_only
@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("by_field", [False, True])
def test_consume_goes_on_without_a_tenant_that_is_down(fleet, log, kafka, flags, start_consumer,
                                                       tmp_path, by_field, restarts):
    def produce(key, *numbers):
        values = [{"id": n, "tenant": key} if by_field else {"id": n} for n in numbers]
        kafka.produce("orders", [(b"k", json.dumps(value).encode()) for value in values],
                      database=None if by_field else fleet.prefix + key)

    def operate(action, key):
        fleet.daemon.post(f"/v1/pools/{fleet[key].name}/{action}").ok()

    target = [fleet.pattern, "t", "--database-field=tenant"] if by_field else [fleet["a"].name, "t"]
    command = [*target, *flags("orders"), "--rejects", tmp_path / "bad"]
    for key in "ac":
        operate("pause", key)
    for key, number in ("a", 1), ("c", 2), ("nope", 3), ("b", 4):
        produce(key, number)
    consumer = start_consumer(fleet.daemon, "log", *command)
    wait_until(lambda: fleet.ids()["b"] == [4], "the first of b", 60)
    for key, number in ("a", 5), ("c", 6), ("b", 7):
        produce(key, number)
    wait_until(lambda: fleet.ids()["b"] == [4, 7])

    operate("resume", "c")
    produce("b", 8)
    wait_until(lambda: fleet.ids() == {"a": [], "b": [4, 7, 8], "c": [2, 6]})
    if restarts:
        assert consumer.stop() == 3
    operate("resume", "a")
    if restarts:
        fleet.daemon.run("consume", *command, "--until-end")
    else:
        wait_until(lambda: fleet["a"].count("t") == 2)
        assert consumer.stop() == 3 and "7 written" in consumer.log
        assert len((tmp_path / "bad").read_text().splitlines()) == 1
    assert fleet.ids() == {"a": [1, 5], "b": [4, 7, 8], "c": [2, 6]}


@sqlite_only
def test_consume_does_not_end_before_a_tenant_that_is_down(fleet, log, kafka, flags,
                                                           start_consumer):
    kafka.produce("orders", [(b"k", json.dumps(line).encode()) for line in records("abab")])
    command = [fleet.pattern, "t", "--database-field=tenant", *flags("orders"), "--until-end",
               "--max-wait=100ms"]
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/pause").ok()
    assert fleet.daemon.run("consume", *command, "--retry-for=1s").status == 75
    assert fleet.ids() == {"a": [], "b": [2, 4], "c": []}

    consumer = start_consumer(fleet.daemon, "log", *command)
    wait_until(lambda: "going on without" in consumer.log, "the outage", 60)
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/resume").ok()
    assert consumer.process.wait(60) == 0 and fleet.ids() == {"a": [1, 3], "b": [2, 4], "c": []}


@sqlite_only
def test_a_pipe_goes_on_without_a_tenant_through_the_queue(fleet, log, cleanup, tmp_path):
    fleet.daemon.stop()
    fleet.serve(f"[server]\nqueue_dir = {tmp_path}/queue")
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/pause").ok()
    put = ["put", fleet.pattern, "t", "--follow", "--database-field=tenant", "--delivery=auto"]
    for lines in records("ab"), records("abab")[2:]:
        assert fleet.daemon.run(*put, stdin=ndjson(lines).decode()).status == 0
    assert fleet.ids() == {"a": [], "b": [2, 4], "c": []}
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/resume").ok()
    wait_until(lambda: fleet.ids()["a"] == [1, 3])


@sqlite_only
def test_consume_starts_without_its_default_tenant(fleet, log, kafka, flags, start_consumer):
    command = [fleet["a"].name, "t", *flags("orders")]
    kafka.produce("orders", [(b"k", b'{"id":1}')])
    assert fleet.daemon.run("consume", *command, "--until-end").status == 0
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/pause").ok()
    kafka.produce("orders", [(b"k", b'{"id":2}')], database=fleet["b"].name)
    kafka.produce("orders", [(b"k", b'{"id":3}')])
    consumer = start_consumer(fleet.daemon, "log", *command, "--until-end")
    wait_until(lambda: fleet.ids()["b"] == [2], "the message of b", 60)
    fleet.daemon.post(f"/v1/pools/{fleet['a'].name}/resume").ok()
    assert consumer.process.wait(60) == 0 and fleet.ids() == {"a": [1, 3], "b": [2], "c": []}
