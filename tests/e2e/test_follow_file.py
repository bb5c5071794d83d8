"""put --follow FILE: every line lands once, through rotations and restarts."""

import gzip
import os
import random
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import test_follow
from harness import wait_until
from test_follow import Follower, wait_for_rows

follow = test_follow.follow
sqlite_only = pytest.mark.engines("sqlite")
postgres_only = pytest.mark.engines("postgres")

ROTATIONS = {
    "rename": "create",
    "nocreate": "nocreate",
    "compress": "create\ncompress",
    "delayed": "create\ncompress\ndelaycompress",
    "xz": "create\ncompress\ncompresscmd /usr/bin/xz\ncompressext .xz\ncompressoptions -1",
    "copytruncate": "copytruncate",
    "copy and compress": "copytruncate\ncompress",
}


class Log:
    """Numbers its lines from 0."""

    def __init__(self, path):
        self.path = path
        self.count = 0
        path.parent.mkdir()

    def lines(self, count):
        self.count += count
        return "".join(f'{{"n": {n}}}\n' for n in range(self.count - count, self.count))

    def append(self, text, suffix=""):
        with open(f"{self.path}{suffix}", "a") as file:
            file.write(self.lines(text) if isinstance(text, int) else text)

    def rotate(self, how="rename", keep=1000, more=""):
        config = self.path.parent.parent / "logrotate.conf"
        rules = f"rotate {keep}\nmissingok\n{ROTATIONS[how]}\n{more}"
        config.write_text(f"{self.path} {{\n{rules}\n}}\n")
        config.chmod(0o644)
        program = shutil.which("logrotate", path="/usr/sbin:/usr/bin")
        subprocess.run([program, "--force", "--state=/dev/null", config], check=True)


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "logs" / "app.log")


@pytest.fixture
def catch_up(db, follow, log, penstock):
    def run(*flags, status=0, table="events"):
        result = penstock("put", db.url, table, log.path, "--follow", "--until-end", *flags)
        assert result.status == status, result
        return result
    return run


def numbers(db):
    return [n for n, in db.rows("select n from events order by n")]


@pytest.mark.parametrize("loss", [["delete from events"],
                                  ["drop table events", "create table events (n int)"]])
def test_a_table_that_has_lost_its_rows(db, log, catch_up, loss):
    log.append(2)
    catch_up()
    db.execute(*loss)
    log.append(1)
    assert "--if-emptied continue" in catch_up(status=1).stderr
    catch_up("--if-emptied=continue")
    catch_up()
    assert numbers(db) == [2]


def test_a_run_may_itself_leave_the_table_empty(db, log, catch_up):
    db.execute("create table t (n int primary key)")
    for op in "udu":
        log.append(f'{{"op": "{op}", "n": 1}}\n')
        catch_up("--type-field=op", table="t")
    db.execute("delete from t")
    assert "emptied" in catch_up("--type-field=op", table="t", status=1).stderr

    for _ in range(2):
        log.append(1)
        catch_up("--post-sql=delete from events")


@sqlite_only
def test_a_watermark_goes_on_in_another_table(db, log, catch_up):
    db.execute("create table t (n int)")
    for table in "t", "events":
        log.append(1)
        catch_up("--watermark=w", table=table)
    assert numbers(db) == [1]


def age(path):
    """As if nothing had been written to it for ten seconds."""
    then = os.stat(path).st_mtime_ns - 10**10
    os.utime(path, ns=(then, then))


def test_it_waits_for_the_file_and_goes_on_where_it_was(db, follow, log, catch_up):
    follower = follow(log.path)
    follower.wait_for("is not there yet")
    log.append(log.lines(2) + '{"n": ')
    wait_for_rows(db, 2)
    follower.process.terminate()
    assert follower.status() == 0
    assert "app.log:3: this record lacks its end" in catch_up().stderr
    log.append('2}\n')
    catch_up()
    catch_up()
    assert numbers(db) == [0, 1, 2]


@sqlite_only
@pytest.mark.parametrize("how", ROTATIONS)
def test_rotations_while_it_runs_and_while_it_is_down(db, follow, log, catch_up, how):
    log.append('{"n": -1}\n')
    log.rotate(how)
    follower = follow(log.path)
    for _ in range(3):
        log.append(5)
        wait_for_rows(db, log.count)
        log.append(2)
        log.rotate(how)
    follower.process.kill()
    follower.status()
    for _ in range(20):
        log.append(3)
        log.rotate(how)
    log.append(1)
    catch_up()
    catch_up()
    assert db.rows("select n from events order by rowid") == [(n,) for n in range(log.count)]


@sqlite_only
def test_a_writer_that_keeps_the_old_file(db, follow, log, catch_up):
    with open(log.path, "a", buffering=1) as old:
        old.write(log.lines(1))
        follower = follow(log.path)
        wait_for_rows(db, 1)
        log.rotate()
        log.append(1)
        wait_for_rows(db, 2)
        old.write(log.lines(1))
        wait_for_rows(db, 3)
        follower.process.kill()
        old.write(log.lines(1))
        follower = follow(log.path)
        wait_for_rows(db, 4)
        log.rotate()
        os.unlink(f"{log.path}.2")
        old.write(log.lines(1))
        wait_for_rows(db, 5)
    follower.process.terminate()
    assert follower.status() == 0
    catch_up()
    assert numbers(db) == list(range(5))


@sqlite_only
def test_a_line_that_copytruncate_cuts_is_joined(db, log, catch_up):
    log.append('{"n": 0}\n{"n": ')
    catch_up()
    for piece in ("1", '}\n{"n'):
        log.rotate("copy and compress")
        log.append(piece)
    catch_up()
    log.rotate("copy and compress")
    catch_up()
    log.append('": 2}\n')
    catch_up()
    assert numbers(db) == [0, 1, 2]


@sqlite_only
def test_a_rotated_files_last_line_needs_no_end(db, log, catch_up):
    log.append("", ".9")
    os.utime(f"{log.path}.9", (1, 1))
    log.append('{"n": 0}\n{"n": 1}')
    catch_up()
    log.rotate()
    age(f"{log.path}.1")
    catch_up()
    assert numbers(db) == [0]
    log.append('{"n": 2}\n')
    catch_up()
    assert numbers(db) == [0, 1, 2]


@sqlite_only
def test_a_copy_that_is_ahead_of_its_truncation_or_behind_the_log(db, log, catch_up):
    log.append(2)
    catch_up()
    shutil.copy(log.path, f"{log.path}.1")
    log.append(1)
    catch_up()
    os.truncate(log.path, 0)
    log.append(9)
    catch_up()
    catch_up()
    assert numbers(db) == list(range(12))


@sqlite_only
def test_a_writer_that_keeps_its_offset_through_copytruncate(db, log, catch_up):
    with open(log.path, "w", buffering=1) as writer:
        for _ in range(3):
            writer.write(log.lines(600))
            catch_up()
            writer.write(log.lines(1))
            log.rotate("copytruncate")
    catch_up()
    assert numbers(db) == list(range(log.count))


@sqlite_only
def test_a_truncation_that_it_sees(db, follow, log):
    log.append(3)
    follower = follow(log.path)
    wait_for_rows(db, 3)
    with open(log.path, "r+") as file:
        file.write(log.lines(10))
    wait_for_rows(db, 13)
    follower.wait_for("was truncated")
    assert numbers(db) == list(range(13))


@sqlite_only
@pytest.mark.parametrize("loss", ["truncated", "replaced", "rotated away"])
def test_lines_that_may_be_gone_stop_it(db, log, catch_up, loss):
    log.append(2)
    catch_up()
    log.append('{"n": -1}\n')
    if loss == "truncated":
        os.truncate(log.path, 0)
    elif loss == "replaced":
        os.unlink(log.path)
    else:
        log.rotate(keep=1)
        log.append(1)
        log.rotate(keep=1)
    log.append(9)
    for _ in range(2):
        assert "--accept-data-loss" in catch_up(status=1).stderr
    assert numbers(db) == [0, 1]
    assert "may be gone" in catch_up("--accept-data-loss").stderr
    catch_up()
    assert numbers(db) == list(range(log.count))


@sqlite_only
def test_a_loss_after_an_empty_file_is_noticed(log, catch_up):
    log.append(1)
    catch_up()
    log.rotate("compress", keep=2)
    catch_up()
    for _ in range(3):
        log.append(1)
        log.rotate("compress", keep=2)
    assert "may be gone" in catch_up(status=1).stderr


@sqlite_only
def test_rotated_files_elsewhere_or_under_other_names(db, log, catch_up):
    folder = log.path.parent
    (folder / "old").mkdir()
    log.append(1)
    catch_up()
    for _ in range(2):
        log.append(1)
        log.rotate("compress", more="olddir old")
    assert "--rotated-dir" in catch_up(status=1).stderr
    catch_up(f"--rotated-dir={folder}/old")

    log.append(1)
    catch_up(f"--rotated-dir={folder}/old")
    (folder / "app-2.log").write_text('{"n": -1}\n')
    for day in ("2026-01-01", "2026-01-02"):
        log.append(1)
        (folder / f"app-{day}.log.gz").write_bytes(gzip.compress(log.path.read_bytes()))
        log.path.unlink()
    catch_up(f"--rotated-dir={folder}/old")
    assert numbers(db) == list(range(log.count))


@sqlite_only
def test_files_with_the_same_lines_are_each_read(db, log, catch_up):
    for catches_up in (True, False, False, True):
        log.append('{"n": 1}\n')
        if catches_up:
            catch_up()
        log.rotate()
    assert numbers(db) == [1] * 4


@sqlite_only
@pytest.mark.parametrize("how", ["compress", "copytruncate"])
def test_csv_with_a_header_in_each_file_or_in_the_first(db, log, catch_up, how):
    for text in ("n,note\n", '1,"a\nb"\n', "2,c\n", "note,n\nd,3\n", "e,4\n"):
        log.append(text)
        catch_up("--format=csv")
        log.rotate(how)
    assert db.rows("select n, note from events order by n") == [
        (1, "a\nb"), (2, "c"), (3, "d"), (4, "e")]


@sqlite_only
def test_a_bad_record_stops_it_there_and_rejects_have_their_lines(db, log, catch_up, tmp_path):
    log.append("n,note\n1,a\n")
    catch_up("--format=csv")
    log.append('2,"b\nb"\nx,c\n3,d\n')
    for _ in range(2):
        assert "app.log:5: " in catch_up("--format=csv", status=1).stderr
    assert numbers(db) == [1, 2]
    log.rotate()
    log.append("y,e\n")
    flags = ["--format=csv", "--max-errors=2", "--rejects=bad.csv", "--reject-table=bad"]
    said = catch_up(*flags, status=3).stderr
    assert "app.log.1:5: rejected" in said and "app.log:1: rejected" in said
    catch_up(*flags)
    assert (tmp_path / "bad.csv").read_text() == "n,note\nx,c\ny,e\n"
    assert db.rows("select line from bad order by line") == [(1,), (5,)]


@sqlite_only
def test_it_creates_its_table(db, log, catch_up):
    catch_up("--create-table", "--format=csv", table="new")
    log.append("a,b\n1,x\n")
    catch_up("--create-table", "--format=csv", table="new")
    assert db.rows("select a, b from new") == [(1, "x")]


@sqlite_only
def test_of_two_followers_one_goes_on(db, follow, log, tmp_path, cleanup):
    log.append(1)
    followers = [follow(log.path), Follower(tmp_path / "other", db.url, "events", log.path)]
    cleanup.enter_context(followers[1].process)
    cleanup.callback(followers[1].process.kill)

    def one_has_stopped():
        log.append(1)
        return any(follower.process.poll() is not None for follower in followers)
    wait_until(one_has_stopped, "one to give way")
    log.append(1)
    wait_for_rows(db, log.count)
    stopped, = [follower for follower in followers if follower.process.poll() is not None]
    stopped.wait_for("another command follows it")
    assert stopped.status() == 1 and numbers(db) == list(range(log.count))


@postgres_only
def test_kill_between_a_commit_and_its_rejects(db, follow, log, catch_up, start_proxy, tmp_path):
    flags = ["--max-errors=-1", "--rejects=bad.json"]
    log.append(1)
    proxy = start_proxy(db)
    follower = follow(log.path, *flags, database=proxy.url(db))
    wait_for_rows(db, 1)
    committed = proxy.stall_at(b"commit\0", "after")
    log.append('{"n": "x"}\n' + log.lines(1))
    assert committed.wait(20)
    wait_for_rows(db, 2)
    follower.process.kill()
    assert "app.log:2: rejected" in catch_up(*flags, status=3).stderr
    catch_up(*flags)
    assert numbers(db) == [0, 1] and (tmp_path / "bad.json").read_text() == '{"n": "x"}\n'


@postgres_only
def test_outages_and_lost_answers(db, follow, log, start_daemon, start_proxy):
    proxy = start_proxy(db)
    daemon = start_daemon(pools={"acme": proxy.url(db)})
    log.append(1)
    follower = follow(log.path, "--socket", daemon.socket, database="acme")
    wait_for_rows(db, 1)

    committed = proxy.stall_at(b"commit\0", "after")
    log.append(1)
    assert committed.wait(20)
    wait_for_rows(db, 2)
    daemon.kill()
    follower.wait_for("trying again")
    daemon.start()
    log.append(1)
    wait_for_rows(db, 3)

    said = follower.log.read_text()
    db.server.stop()
    log.append(1)
    wait_until(lambda: follower.log.read_text() != said, "the outage to be noticed")
    for _ in range(3):
        log.rotate("compress")
        log.append(1)
    db.server.start()
    wait_for_rows(db, log.count)
    assert numbers(db) == list(range(log.count))


@sqlite_only
@pytest.mark.parametrize("seed",
                         range(int(os.environ.get("PENSTOCK_FOLLOW_SEEDS", len(ROTATIONS)))))
def test_random_appends_rotations_and_kills(db, follow, log, catch_up, seed):
    chance = random.Random(seed)
    how = list(ROTATIONS)[seed % len(ROTATIONS)]
    log.append(1)
    catch_up()
    follower = follow(log.path)
    unwritten = ""
    for _ in range(150):
        step = chance.random()
        if step < 0.6:
            unwritten += log.lines(chance.choice([1, 1, 3, 40, 500]))
            size = chance.choice([len(unwritten), chance.randint(0, len(unwritten))])
            log.append(unwritten[:size])
            unwritten = unwritten[size:]
        elif step < 0.82:
            # A writer that reopens its file finishes its line first.
            if "copy" not in how:
                log.append(unwritten)
                unwritten = ""
            log.rotate(how)
        elif step < 0.87 and how in ("rename", "delayed") and os.path.exists(f"{log.path}.1"):
            log.append(1, ".1")
        elif step < 0.93:
            assert follower.process.poll() is None, follower.log.read_text()
            follower.process.kill()
            follower.status()
            follower = follow(log.path)
        else:
            before = db.count("events")
            log.append(unwritten + log.lines(1))
            unwritten = ""
            wait_until(lambda: db.count("events") > before or follower.process.poll(), "a write")
    log.append(unwritten)
    follower.process.kill()
    follower.status()
    catch_up()
    assert numbers(db) == list(range(log.count))


@pytest.mark.engines("mariadb")
def test_tables_of_one_name_in_two_catalogs_each_have_a_position(db, log, catch_up, new_db):
    other = new_db("mariadb")
    other.execute("create table events (n int)")
    log.append(2)
    catch_up()
    catch_up(f"--catalog={other.name}")
    assert numbers(db) == numbers(other) == [0, 1]


@sqlite_only
def test_a_restart_keeps_the_rejects_of_a_partition(db, follow, penstock, tmp_path):
    log = Log(tmp_path / "note=a" / "app.json")
    for bad in "xy":
        log.append(f'{{"n": "{bad}"}}\n')
        result = penstock("put", db.url, "events", log.path, "--follow", "--until-end",
                          "--partitions", "--max-errors=-1", "--rejects=bad.json")
        assert result.status == 3, result
    saved = [path.read_text() for path in (tmp_path / "bad.json.d" / "note=a").iterdir()]
    assert sorted(saved) == ['{"n": "x"}\n', '{"n": "y"}\n']


@sqlite_only
def test_a_claim_with_kept_rejects_counts_records_and_not_the_position(db, follow, write):
    options = {"watermark": "w", "watermark_owner": "a", "reject_source": True, "max_errors": 1}
    write("events", b"", **options).ok()
    write("events", b'{"n": 1}\n{"n": "x"}', watermark_from=0, watermark_to=500, **options).ok()
    claim = write("events", b"", **options).ok()
    assert (claim["rejected"], claim["committed"]) == (1, 2)


@sqlite_only
def test_an_empty_file_that_is_compressed_meanwhile_is_no_sign_of_loss(db, log, catch_up):
    def rename(suffix):
        log.path.rename(f"{log.path}{suffix}")
        log.path.touch()

    log.append(1)
    for suffix in ("-1", "-2"):
        catch_up()
        rename(suffix)
    catch_up()
    log.append(1)
    rename("-3")
    subprocess.run(["gzip", f"{log.path}-2", f"{log.path}-3"], check=True)
    catch_up()
    assert numbers(db) == [0, 1]


@sqlite_only
def test_an_empty_log_that_is_written_and_compressed_between_two_looks(db, follow, log):
    log.append(0)
    follower = follow(log.path)

    def has_it_open():
        for link in Path(f"/proc/{follower.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):  # closed meanwhile
                if link.readlink() == log.path:
                    return True
    wait_until(has_it_open, "the log to be open")
    follower.process.send_signal(signal.SIGSTOP)
    log.append(2)
    log.rotate("compress")
    log.append(1)
    follower.process.send_signal(signal.SIGCONT)
    wait_until(lambda: 2 in numbers(db), "the last line")
    assert numbers(db) == [0, 1, 2]
