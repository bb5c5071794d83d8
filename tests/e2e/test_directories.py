"""A FILE that is a directory."""

import gzip
import os

import pytest

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def save(tmp_path):
    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return write_files


@pytest.fixture
def put(db, penstock):
    def run(*arguments, status=0):
        result = penstock("put", db.url, "t", *arguments)
        assert result.status == status, result
        return result
    return run


def numbers(db):
    return [n for n, in db.rows("select n from t order by rowid")]


def test_files_go_in_natural_order_and_what_is_no_data_is_named(db, put, save, tmp_path):
    save({"in/part-10.csv": "n\n3", "in/part-9.json": '{"n": 2}', "in/_own.csv": "n\n1",
          "in/sub/2/a.csv.gz": gzip.compress(b"n\n4"), "in/sub/11/a.csv": "n\n5"})
    junk = ["_SUCCESS", ".part-9.json.crc", ".hidden.csv", "~$book.xlsx", "a.csv.part", "b.TMP",
            "a.csv~"]
    save({f"in/{name}": "n\n0" for name in junk + ["_temporary/a.csv"]} | {"in/empty.csv": ""})
    os.mkfifo(tmp_path / "in/pipe.csv")
    result = put("in/", "--create-table")
    assert numbers(db) == [1, 2, 3, 4, 5] and "5 files: 5 written" in result.stdout
    for name in junk + ["_temporary", "empty.csv", "pipe.csv"]:
        assert f"in/{name}: left out" in result.stderr


def test_links_are_followed_once_and_never_in_circles(db, put, save, tmp_path):
    save({"in/z/a.csv": "n\n2", "outside/b.csv": "n\n1", "neighbour.csv": "n\n0"})
    for link, target in {"a.csv": "z/a.csv", "b": "../outside", "c": "../outside", "latest": "z",
                         "z/loop": "..", "up": ".."}.items():
        (tmp_path / "in" / link).symlink_to(target)
    assert put("in", "--create-table").stderr.count("left out") == 5
    (tmp_path / "in/gone.csv").symlink_to("nowhere")
    assert "gone.csv" in put("in", status=1).stderr
    assert numbers(db) == [1, 2]


def test_what_is_refused_before_anything_is_sent(db, put, save):
    db.execute("create table t (n int)")
    save({"in/a.csv": "n\n1", "in/notes.md": "words", "delta/_delta_log/0.json": "{}",
          "plain/a.csv": "n\n1"})
    assert "notes.md" in put("in", status=1).stderr
    assert "Delta Lake" in put("delta", status=1).stderr
    assert "inside the input" in put("plain", "--rejects=plain/bad.csv", status=2).stderr
    assert numbers(db) == []


def test_the_hint_for_a_text_export_among_other_formats_works(db, put, save, tmp_path):
    save({"in/a.json": '{"n": 1}', "in/b.txt": "n\tname\r\n2\tx\r\n".encode("utf-16")})
    db.execute("create table t (n int, name text)")
    assert "rename it to end in its format, such as .csv" in put("in", status=1).stderr
    (tmp_path / "in/b.txt").rename(tmp_path / "in/b.csv")
    put("in")
    assert db.rows("select * from t order by n") == [(1, None), (2, "x")]


def test_a_failure_does_not_list_every_file(db, put, save):
    db.execute("create table t (n int)")
    save({f"in/{n}.csv": "n\nx" if n == 1 else "n\n1" for n in range(50)})
    assert "and 38 more not sent" in put("in", status=4).stderr


def test_rejects_of_mixed_formats_can_be_sent_again(db, put, save, tmp_path):
    db.execute("create table t (n int check (n > 0))")
    save({"in/a.ndjson": '{"n": -1}\n', "in/b.csv": "n\n-2\n", "in/c.ndjson": '{"n": -3}\n'})
    (tmp_path / "out").mkdir()
    put("in", "--max-errors=-1", "--rejects=out/bad.csv", status=3)
    db.execute("drop table t")
    put("out", "--create-table")
    assert sorted(numbers(db)) == [-3, -2, -1]


PARTITIONS = {"in/year=2025/place=Korea%2C Rep./a.csv": "n\n1",
              "in/year=2026/place=@home/a.csv": "n\n1",
              "in/year=2026/place=__HIVE_DEFAULT_PARTITION__/a.csv": "n\n1"}
PARTITION_ROWS = [(1, 2025, "Korea, Rep."), (1, 2026, "@home"), (1, 2026, None)]


def test_partitions_give_their_values(db, put, save):
    save(PARTITIONS)
    for path in ("in", "in", "in/year=2026"):
        put(path, "--create-table", "--once")
    assert db.rows("select n, year, place from t order by rowid") == PARTITION_ROWS


def test_a_partition_without_a_column_is_not_dropped_unasked(db, put, save):
    db.execute("create table t (n int, year int)")
    save(PARTITIONS)
    assert "place" in put("in", status=1).stderr
    put("in/year=2025", "--drop=place")
    put("in/year=2025", "--partitions=false")
    put(next(iter(PARTITIONS)))
    assert db.rows("select n, year from t order by rowid") == [(1, 2025), (1, None), (1, None)]


def test_rejects_keep_their_partitions(db, put, save):
    db.execute("create table t (n int check (n > 1), year int, place text)")
    save(PARTITIONS)
    assert "bad.csv.d" in put("in", "--max-errors=-1", "--rejects=bad.csv", status=3).stderr
    db.execute("drop table t")
    put("bad.csv.d", "--create-table")
    assert db.rows("select n, year, place from t order by rowid") == PARTITION_ROWS


def test_a_partition_is_a_field_like_others_and_yields_to_the_files_own(db, put, save):
    db.execute("create table t (n int, y int, rest text)")
    save({"in/year=2025/place=a/a.csv": "n,year\n1,2025", "in/year=2026/a.json": '{"n": 2}'})
    put("in", "--map=year:y", "--rest-column=rest")
    assert db.rows("select n, y, rest from t") == [(1, 2025, '{"place":"a"}'), (2, 2026, None)]
