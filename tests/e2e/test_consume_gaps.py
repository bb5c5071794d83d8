"""`penstock consume` passes over no message, and holds up none for another's sake."""

import json
from contextlib import closing
from datetime import date

import avro.schema
import pytest

import test_consume
from harness import wait_until
from harness.kafka import Kafka, TopicSwap
from test_consume import encode, record

kafka, flags, start_consumer = test_consume.kafka, test_consume.flags, test_consume.start_consumer
sqlite_only = pytest.mark.engines("sqlite")


def numbers(start, stop, padding=0):
    return [(b"", b'{"n":%d%s}' % (n, b" " * padding)) for n in range(start, stop)]


def written(db):
    return [n for n, in db.rows("select n from t order by n")]


def expire(kafka, start):
    """Adds 70 messages, of which retention takes the first. Gives the first offset left."""
    for n in range(start, start + 70, 10):
        kafka.produce("t", numbers(n, n + 10, padding=100_000))
    first = kafka.first_offset("t")
    assert first > start
    return first


@pytest.fixture
def other_kafka():
    """Its topics count from 0, and it has no group's offsets: as after deleting a topic."""
    with closing(Kafka()) as cluster:
        yield cluster


@pytest.fixture
def consume(db, flags, penstock):
    db.execute("create table t (n int)")
    return lambda *extra: penstock("consume", db.url, "t", *flags("t"), "--until-end", *extra)


@sqlite_only
def test_retention_passes_the_groups_offset(kafka, db, consume):
    kafka.produce("t", numbers(0, 5))
    assert consume().status == 0
    first = expire(kafka, 5)
    gone = f"t, partition 0: offsets 5 to {first - 1} are gone"

    stopped = consume()
    assert stopped.status == 1 and gone in stopped.stderr, stopped
    assert "--accept-data-loss" in stopped.stderr and written(db) == list(range(5))
    went_on = consume("--accept-data-loss")
    assert went_on.status == 0 and f"warning: {gone}" in went_on.stderr, went_on
    assert written(db) == [*range(5), *range(first, 75)]


@sqlite_only
def test_retention_passes_the_watermark_of_a_group_that_has_lost_its_offset(
        kafka, other_kafka, db, consume):
    kafka.produce("t", numbers(0, 5))
    assert consume().status == 0
    other_kafka.produce("t", numbers(0, 5))
    first = expire(other_kafka, 5)

    stopped = consume("--brokers", other_kafka.brokers)
    assert stopped.status == 1 and f"offsets 5 to {first - 1} are gone" in stopped.stderr, stopped
    assert consume("--brokers", other_kafka.brokers, "--accept-data-loss").status == 0
    assert written(db) == [*range(5), *range(first, 75)]


@sqlite_only
def test_retention_passes_a_paused_partition(kafka, flags, db, start_daemon, start_consumer):
    db.execute("create table t (n int)")
    daemon = start_daemon(pools={"a": db.url})
    daemon.stop()
    kafka.produce("t", numbers(0, 5))
    consumer = start_consumer(daemon, "log", "a", "t", *flags("t"))
    wait_until(lambda: "partition 0: paused" in consumer.log, "a pause", 60)
    first = expire(kafka, 5)
    daemon.start()
    assert consumer.process.wait(60) == 1
    assert f"offsets 5 to {first - 1} are gone" in consumer.log
    assert written(db) == list(range(5))


def test_a_topic_made_anew_has_grown_past_the_watermark(kafka, other_kafka, db, consume):
    kafka.produce("t", numbers(0, 100))
    assert consume().status == 0
    other_kafka.produce("t", numbers(100, 250))

    stopped = consume("--brokers", other_kafka.brokers)
    assert stopped.status == 1 and "made anew" in stopped.stderr, stopped
    assert "--accept-data-loss" in stopped.stderr and written(db) == list(range(100))
    assert consume("--brokers", other_kafka.brokers, "--accept-data-loss").status == 0
    assert written(db) == list(range(250))


@sqlite_only
@pytest.mark.parametrize("accepts", [False, True])
def test_a_topic_is_made_anew_and_outgrows_the_old_between_two_fetches(
        kafka, flags, db, cleanup, start_daemon, start_consumer, accepts):
    db.execute("create table t (n int)")
    daemon = start_daemon(pools={"a": db.url})
    proxy = cleanup.enter_context(closing(TopicSwap(kafka, "log_a", "log_b")))
    arguments = ["a", "t", *flags("log_a"), "--brokers", proxy.brokers]
    kafka.produce("log_a", numbers(0, 5))
    consumer = start_consumer(daemon, "log", *arguments, *["--accept-data-loss"] * accepts)
    wait_until(lambda: db.count("t") == 5, "the rows", 60)
    kafka.produce("log_b", numbers(5, 20))
    proxy.swap()
    wait_until(lambda: 19 in written(db) or consumer.process.poll() is not None, "an outcome", 60)
    assert "another message at offset 4" in consumer.log, written(db)

    if not accepts:
        assert consumer.process.wait() == 1
        # The group's offset is still 5, so it alone can tell the next consumer.
        again = daemon.run("consume", *arguments, "--until-end")
        assert again.status == 1 and "made anew" in again.stderr, again
        assert written(db) == list(range(5))
        assert daemon.run("consume", *arguments, "--until-end", "--accept-data-loss").status == 0
    assert written(db) == list(range(20))


@sqlite_only
def test_a_restored_database_gets_what_it_has_lost(kafka, db, consume):
    kafka.produce("t", numbers(0, 5))
    assert consume().status == 0
    db.execute("create table backup as select * from penstock_ledger")
    kafka.produce("t", numbers(5, 10))
    assert consume().status == 0
    db.execute("delete from t where n >= 5", "delete from penstock_ledger",
               "insert into penstock_ledger select * from backup")

    result = consume()
    assert result.status == 0 and "reading again from offset 5" in result.stderr, result
    assert written(db) == list(range(10))

    db.execute("delete from penstock_ledger")
    result = consume()
    assert result.status == 1 and "the ledger's record of that is gone" in result.stderr, result


@pytest.mark.engines("postgres")
def test_a_tenant_falls_back_under_a_running_consumer(
        kafka, flags, db, start_daemon, start_consumer):
    db.execute("create table t (n int)")
    daemon = start_daemon(pools={"b": db.url})

    def write(start):
        kafka.produce("t", numbers(start, start + 5), database="b")
        wait_until(lambda: start + 4 in written(db), "the rows", 60)

    kafka.produce("t", numbers(0, 1), database="b")
    consumer = start_consumer(daemon, "log", "nobody", "t", *flags("t"))
    write(1)
    db.execute("create table backup as select * from penstock_ledger")
    write(6)
    db.execute("delete from t where n >= 6; delete from penstock_ledger;"
               "insert into penstock_ledger select * from backup")
    write(11)
    assert consumer.stop() == 0 and written(db) == list(range(16))


@pytest.mark.engines("postgres")
def test_it_stays_in_its_group_while_writes_wait(kafka, flags, db, start_daemon, start_consumer):
    db.execute("create table t (n int)")
    daemon = start_daemon(pools={"a": db.url})
    for partition in range(4):
        kafka.produce("t", numbers(partition, partition + 1), partition)
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin; lock table t in exclusive mode")
        consumer = start_consumer(daemon, "log", "a", "t", *flags("t"), "--lock-timeout", "1500ms",
                                  "-X", "max.poll.interval.ms=3000")
        wait_until(lambda: consumer.log.count(": paused") >= 4, "every partition to wait", 60)
    wait_until(lambda: db.count("t") == 4, "the rows", 60)
    assert consumer.stop() == 0
    assert consumer.log.count("assigned") == 1 and "maximum poll interval" not in consumer.log


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_a_member_joins_while_a_write_waits(
        kafka, flags, db, start_daemon, start_consumer, strategy):
    db.execute("create table t (n int)")
    daemon = start_daemon(pools={"a": db.url})
    arguments = ["a", "t", *flags("t"), "-X", f"partition.assignment.strategy={strategy}"]

    def produce(start):
        for partition in range(4):
            kafka.produce("t", numbers(start + partition, start + partition + 1), partition)

    produce(0)
    with closing(db.connect()) as rival:
        rival.cursor().execute("begin; lock table t in exclusive mode")
        first = start_consumer(daemon, "first", *arguments)
        wait_until(lambda: db.count("pg_locks where not granted"), "a write to wait", 60)
        second = start_consumer(daemon, "second", *arguments)
        wait_until(lambda: "assigned" in second.log, "a rebalance", 60)
    wait_until(lambda: first.log.count("assigned") > 1, "the first to follow it", 60)
    produce(4)
    wait_until(lambda: db.count("t") >= 8, "the rows", 60)
    assert (first.stop(), second.stop()) == (0, 0)
    assert written(db) == list(range(8))


@sqlite_only
@pytest.mark.parametrize("refusals", [0, 2])
def test_a_large_bad_message_is_set_aside_whole(kafka, db, consume, refusals):
    large = json.dumps({"n": "".join(f"x{n:06}" for n in range(144_300))})
    kafka.produce("t", [*numbers(0, 1), (b"k", large.encode()), *numbers(1, 2)])
    kafka.refuse_as_too_large(refusals)
    result = consume("--dead-letter-topic", "dead")
    assert result.status == 3 and written(db) == [0, 1], result

    parts = {}
    for letter in kafka.read("dead"):
        headers = dict(zip(letter["headers"][::2], letter["headers"][1::2]))
        assert (headers["penstock.offset"], headers["penstock.size"]) == ("1", str(len(large)))
        parts[int(headers.get("penstock.part_start", 0))] = letter["payload"]
    assert len(parts) == refusals + 1
    assert "".join(parts[start] for start in sorted(parts)) == large


@sqlite_only
def test_a_pools_defaults_neither_drop_nor_alter_messages(kafka, flags, db, start_daemon, tmp_path):
    db.execute("create table t (who text, data blob, day date)")
    daemon = start_daemon(f"""
        [pool a]
        url = {db.url}
        skip = 1
        format = csv
        encoding = latin1
        binary_format = hex
        decimal = comma
        date_format = dd/MM/yyyy
        """)
    schema = json.dumps(record("R", who="string", data="bytes",
                               day={"type": "int", "logicalType": "date"}))
    (tmp_path / "r.avsc").write_text(schema)
    datum = {"who": "Müller", "data": b"\0\xff", "day": date(2026, 1, 2)}
    kafka.produce("t", [(b"", encode(avro.schema.parse(schema), datum))])
    result = daemon.run("consume", "a", "t", *flags("t"), "--avro-schema", tmp_path / "r.avsc",
                        "--until-end")
    assert result.status == 0, result
    assert db.rows("select * from t") == [("Müller", b"\0\xff", "2026-01-02")]
