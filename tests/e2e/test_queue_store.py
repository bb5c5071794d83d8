"""The queue's files: their limits, their damage, and their format."""

import resource
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness import wait_until
from harness.queue import backlogs, drain, entry, queued

pytestmark = pytest.mark.engines("sqlite")

FORMAT_1 = Path(__file__).parent / "queue_format_1"
PADDING = "x" * 1000


@pytest.fixture
def queue_dir(tmp_path):
    return tmp_path / "queue"


@pytest.fixture
def start(db, queue_dir, start_daemon):
    """Its pools are paused."""
    def start_paused(server=""):
        daemon = start_daemon(f"[server]\nqueue_dir = {queue_dir}\n{server}\n"
                              f"[pool acme]\nurl = {db.url}\n[pool bolt]\nurl = {db.url}")
        for pool in "acme", "bolt":
            daemon.post(f"/v1/pools/{pool}/pause").ok()
        return daemon

    db.execute("create table t (id int, v text)")
    return start_paused


def send(daemon, n, v=PADDING, database="acme"):
    return daemon.write(database, "t", {"id": n, "v": v}, delivery="queued")


def resume(daemon):
    for pool in "acme", "bolt":
        daemon.post(f"/v1/pools/{pool}/resume").ok()
    drain(daemon)


def ids(db):
    return [row[0] for row in db.rows("select id from t order by rowid")]


def change(queue_dir, sql):
    with closing(sqlite3.connect(queue_dir / "queue.db")) as store:
        store.executescript(sql)


def refusal_to_start(daemon, penstock):
    result = penstock("serve", "-c", daemon.config, "--socket", "other.sock")
    assert result.status != 0
    return result.stderr


def test_the_files_are_private_and_have_one_owner(start, queue_dir, penstock):
    daemon = start()
    queued(send(daemon, 1, PADDING * 300))
    files = [queue_dir, *queue_dir.rglob("*")]
    assert len(files) == 6 and [path for path in files if path.stat().st_mode & 0o077] == []
    assert "another daemon has it open" in refusal_to_start(daemon, penstock)


def test_requests_that_arrive_together_share_a_commit(db, start, queue_dir):
    daemon = start()
    body = b'{"id":1}'
    head = (b"POST /v1/records?database.name=acme&table=t&delivery=queued HTTP/1.1\r\nHost: h\r\n"
            b"Content-Length: %d\r\n\r\n" % len(body))
    connections = [daemon.connect() for _ in range(100)]
    daemon.signal(signal.SIGSTOP)  # so that it finds them all at once
    for connection in connections:
        connection.sock.sendall(head + body)
    daemon.signal(signal.SIGCONT)
    for connection in connections:
        with closing(connection):
            assert b" 202 " in connection.sock.recv(1000)
    assert int((queue_dir / "lock").read_bytes()[:19]) < 100


def test_a_full_queue_says_retry_and_drops_nothing(db, start):
    daemon = start("max_queue = 20kB")
    assert send(daemon, 0, PADDING * 15).code == "too_large"
    replies = [send(daemon, n) for n in range(20)]
    assert [reply.status for reply in replies] == [202] * 13 + [503] * 7
    assert replies[-1].code == "queue_full"
    assert [send(daemon, n, database="bolt").status for n in range(20, 26)] == [202] * 5 + [503]
    resume(daemon)
    assert sorted(ids(db)) == [*range(13), *range(20, 25)]
    queued(send(daemon, 30))


@pytest.mark.parametrize("size", [1, 300])
def test_a_full_disk_says_retry_and_drops_nothing(db, start, size):
    daemon = start()
    queued(send(daemon, 0))
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (280_000, resource.RLIM_INFINITY))
    n = 1
    while (reply := send(daemon, n, PADDING * size)).status == 202:
        n += 1
    assert reply["outcome"] == "retry" and (size > 1 or reply.code == "queue_full")
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    queued(send(daemon, n))
    daemon.kill()
    daemon.start()
    drain(daemon)
    assert ids(db) == list(range(n + 1))


def test_delivered_space_is_given_back(db, start, queue_dir):
    daemon = start()
    with ThreadPoolExecutor(4) as senders:
        list(senders.map(lambda n: queued(send(daemon, n, PADDING * 100)), range(300)))
    assert (queue_dir / "queue.db").stat().st_size > 20_000_000
    resume(daemon)
    wait_until(lambda: (queue_dir / "queue.db").stat().st_size < 2_000_000, "the file to shrink")
    assert db.count("t") == 300


def test_a_torn_tail_loses_only_what_was_never_acknowledged(db, start, queue_dir):
    daemon = start()
    for n in range(5):
        queued(send(daemon, n))
    log, lock = queue_dir / "queue.db-wal", queue_dir / "lock"
    size, commit_count = log.stat().st_size, lock.read_bytes()
    queued(send(daemon, 5))
    daemon.kill()
    # As the files would be if the power had failed before that last fsync.
    log.write_bytes(log.read_bytes()[:size + 5000])
    lock.write_bytes(commit_count)
    (queue_dir / "contents/0b2f6c1e-8d55-4a36-9f0a-3c1d2e4f5a6b").write_text("half a bo")
    daemon.start()
    drain(daemon)
    assert ids(db) == list(range(5)) and list((queue_dir / "contents").iterdir()) == []


@pytest.mark.parametrize("damage", ["a bad frame", "no log"])
def test_damage_to_the_log_stops_the_start(db, start, queue_dir, penstock, damage):
    daemon = start()
    for n in range(9):
        queued(send(daemon, n, f"number {n}."))
    daemon.kill()
    log = queue_dir / "queue.db-wal"
    if damage == "no log":
        log.unlink()
    else:
        log.write_bytes(log.read_bytes().replace(b"number 4.", b"number ?.", 1))
    assert "commits are missing" in refusal_to_start(daemon, penstock)
    (queue_dir / "lock").unlink()
    daemon.start()
    drain(daemon)
    assert ids(db) == ([] if damage == "no log" else [0, 1, 2, 3])


@pytest.mark.parametrize("sql", [
    "update entries set bytes = cast(replace(bytes, 'x', 'y') as blob) where id % 16 = 2",
    "update entries set accepted_at = 5 where id % 16 = 2",
    "update entries set size = 9999 where id % 16 = 2",
    "update entries set envelope = null where id % 16 = 2",
    "delete from entries where id % 16 = 2",
    "update envelopes set text = replace(text, 'table=t', 'table=u') where text like '%csv%'",
])
def test_a_damaged_entry_fails_and_the_rest_are_written(db, start, queue_dir, sql):
    daemon = start()
    queued(send(daemon, 1))
    damaged = queued(daemon.write("acme", "t", "id,v\n2,x\n", format="csv", delivery="queued"))
    queued(send(daemon, 3))
    daemon.stop()
    change(queue_dir, sql)
    daemon.start()
    drain(daemon)
    assert ids(db) == [1, 3] and backlogs(daemon)["acme"]["failed"] == 1
    assert entry(daemon, damaged)["reply"]["error"]["code"] == "queue_damaged"
    daemon.post("/v1/queue/retry", database="acme").ok()
    drain(daemon)
    assert daemon.post("/v1/queue/drop", database="acme").ok()["dropped"] == 1
    assert ids(db) == [1, 3] and daemon.metric("queue_bytes") == 0


@pytest.mark.parametrize("sql", ["update series set pending = 0", "update series set accepted = 2",
                                 "update series set settled = 1", "delete from series"])
def test_a_damaged_series_stops_the_start(start, queue_dir, penstock, sql):
    daemon = start()
    for n in range(3):
        queued(send(daemon, n))
    daemon.stop()
    change(queue_dir, sql)
    assert "does not match its entries" in refusal_to_start(daemon, penstock)


def test_a_count_that_is_too_low_loses_nothing(db, start, queue_dir):
    daemon = start()
    for n in range(3):
        queued(send(daemon, n, PADDING * 300))
    daemon.stop()
    change(queue_dir, "update series set pending = 1")
    daemon.start()
    drain(daemon)
    assert ids(db) == [0, 1, 2]


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data.replace(b"x", b"y"),
                                    None])
def test_a_damaged_body_file_fails(db, start, queue_dir, damage):
    daemon = start()
    damaged = queued(send(daemon, 1, PADDING * 300))
    [path] = (queue_dir / "contents").iterdir()
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    resume(daemon)
    assert ids(db) == [] and entry(daemon, damaged)["reply"]["error"]["code"] == "queue_damaged"


def test_a_queue_restored_from_a_backup_neither_doubles_nor_skips(db, start, queue_dir, tmp_path):
    daemon = start()
    queued(send(daemon, 1))
    shutil.copytree(queue_dir, tmp_path / "backup")
    for n in 2, 3:
        queued(send(daemon, n))
    resume(daemon)
    daemon.stop()
    shutil.rmtree(queue_dir)
    shutil.copytree(tmp_path / "backup", queue_dir)
    daemon.start()
    queued(send(daemon, 4))
    drain(daemon)
    assert ids(db) == [1, 2, 3, 4]


@pytest.mark.parametrize("sql, message", [("pragma user_version = 2", "needs a newer Penstock"),
                                          ("pragma application_id = 7", "another program's")])
def test_another_format_is_refused(start, queue_dir, penstock, sql, message):
    daemon = start()
    daemon.stop()
    change(queue_dir, sql)
    assert message in refusal_to_start(daemon, penstock)


def test_format_1_is_delivered_whole(db, queue_dir, start_daemon):
    (queue_dir / "contents").mkdir(parents=True)
    (queue_dir / "contents/dacb7123-e429-4885-8328-743cf89f3f58").write_text(
        '{"id":12,"v":"large"}' + "\n" * 300_000)
    change(queue_dir, (FORMAT_1 / "queue.sql").read_text())
    db.execute((FORMAT_1 / "database.sql").read_text())
    # These entries grow older every day, and a retry is refused once its key may have expired.
    daemon = start_daemon(f"[server]\nqueue_dir = {queue_dir}\n"
                          f"[pool acme]\nurl = {db.url}\nledger_keep = -1")
    drain(daemon)

    assert db.rows("select * from t order by rowid") == [
        (2, "old"), (1, "done"), (4, "written"), (5, "keyed"), (7, "packed"), (8, "scripted"),
        (9, "2027-01-01T00:13:00.281425Z"), (10, "a&b=c"), (11, "routed"), (12, "large")]
    assert daemon.write("acme", "t", {"id": 5, "v": "keyed"},
                        headers={"Idempotency-Key": "k"}).ok()["replayed"]
    failed, rejected = "ffe8a2e3dc714371-2", "ffe8a2e3dc714371-3"
    assert entry(daemon, failed)["reply"]["error"]["code"] == "unknown_table"
    assert entry(daemon, rejected)["rejects"][0]["code"] == "constraint"

    db.execute("create table later (id int, v text); delete from t")
    for one in failed, rejected:
        daemon.post(f"/v1/queue/{one}/retry").ok()
    drain(daemon)
    assert db.rows("select * from t union all select * from later") == [(2, "rejected"),
                                                                        (3, "failed")]
    assert backlogs(daemon) == {}
