"""What a query gives to a spreadsheet: workbooks, and CSV whose text is not run."""

import csv
import http.client
import io
import os
import subprocess
import zipfile
from datetime import datetime, time
from functools import partial

import openpyxl
import pytest

from harness import PENSTOCK

FORMULAS = ["=1+1", "=", " =1", "\t=1", "＝1", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "@SUM (1)",
            "-[1]Sheet1!A1", '=HYPERLINK("x","y")', "'=1", "''=1", "' +LOG10(1)"]
HARMLESS = ["-5", "+49 30 123", "+1 (555) 123 ext. 4", "@name", "@bob thanks!", "-", "'", "''",
            "'tis", "'-5", "a=b", "- item"]
AWKWARD = ["", " ", " padded ", "007", "1e5", "TRUE", "2026-03-04", "#N/A", "\\N", "a\r\nb\rc\t",
           "\x01\x1f\ufffe", "_x0041_", "_x0041\x02", "<&>", "ü中😀", None]

on_sqlite = pytest.mark.engines("sqlite")


@pytest.fixture
def query(db, daemon):
    return partial(daemon.post, "/v1/query", database=db)


def cells_of(body):
    return list(openpyxl.load_workbook(io.BytesIO(body)).active.iter_rows())


def fill(db, write, texts):
    db.execute(*(f'create table {name} (id int, "=a" text)' for name in "tu"))
    write("t", [{"id": -number, "=a": text} for number, text in enumerate(texts)]).ok()


@pytest.mark.parametrize("options", [{"format": "csv"}, {"format": "csv", "formulas": "raw"},
                                     {"format": "xlsx"}, {"format": "xlsx", "null": "NA,007"}],
                         ids=str)
@on_sqlite
def test_every_text_is_read_back(db, query, write, options):
    fill(db, write, FORMULAS + HARMLESS + AWKWARD)
    write("u", query("select * from t", **options).ok().body, **options).ok()
    assert db.rows("select * from u") == db.rows("select * from t")


@on_sqlite
def test_a_row_that_looks_blank_survives_a_workbook(db, query, write):
    fill(db, write, ["x", "", " ", "\n", None, "\\N"])
    write("u", query('select "=a" from t', format="xlsx").ok().body, format="xlsx").ok()
    assert db.rows('select "=a" from u') == db.rows('select "=a" from t')


@on_sqlite
def test_csv_escapes_only_what_would_run(db, query, write):
    fill(db, write, FORMULAS + HARMLESS)

    def printed(**options):
        text = query("select * from t", format="csv", **options).ok().text
        return [row[1] for row in csv.reader(io.StringIO(text))]

    assert printed() == ["'" + text for text in ["=a", *FORMULAS]] + HARMLESS
    assert printed(formulas="raw") == ["=a", *FORMULAS, *HARMLESS]


@on_sqlite
def test_the_commands_say_what_they_changed(db, write, penstock):
    fill(db, write, (FORMULAS + HARMLESS + ["a,\"'=1\""]) * 400)
    printed = penstock("query", db.url, "select * from t", "--format", "csv")
    assert f"{len(FORMULAS) * 400 + 1} cells that a spreadsheet would run" in printed.stderr
    loaded = penstock("put", db.url, "u", "--format", "csv", stdin=printed.stdout)
    assert "apostrophe" in loaded.stderr
    assert penstock("query", db.url, "select * from t", "--format", "csv",
                    "--formulas", "raw").stderr == ""


@on_sqlite
def test_saved_rejects_do_not_run(db, penstock, tmp_path):
    db.execute('create table t (id int check (id < 0), "=a" text)')
    (tmp_path / "a.csv").write_text("id;=a\n1;=1+1\n2;\"=A1&\"\"x\"\"\"\n3;'=2\n4;-5\n")
    penstock("put", db.url, "t", "a.csv", "--max-errors", "-1", "--rejects", "bad.csv")
    assert (tmp_path / "bad.csv").read_text() == (
        "id;'=a\n1;'=1+1\n2;\"'=A1&\"\"x\"\"\"\n3;'=2\n4;-5\n")

    db.execute("drop table t", 'create table t (id int, "=a" text)')
    assert penstock("put", db.url, "t", "bad.csv").status == 0
    assert db.rows("select * from t") == [(1, "=1+1"), (2, '=A1&"x"'), (3, "=2"), (4, "-5")]


@on_sqlite
def test_copy_leaves_formulas_alone(db, new_db, write, penstock):
    fill(db, write, FORMULAS)
    target = new_db("sqlite")
    assert penstock("copy", db.url, target.url).status == 0
    assert target.rows("select * from t") == db.rows("select * from t")


@pytest.mark.engines("postgres")
def test_a_cell_has_a_type_only_where_that_is_exact(query):
    cases = {
        "'=1+1'::text": "=1+1", "'007'::text": "007", "true": True, "null": None,
        "999999999999999": 999999999999999, "1234567890123456": "1234567890123456",
        "-12.50": -12.5, "0.1234567890123456": "0.1234567890123456", "'NaN'::numeric": "NaN",
        "1.5e300::float8": 1.5e300, "0.1::float8 + 0.2": "0.30000000000000004",
        "1e-310::float8": "1e-310", "'-0'::float8": "-0",
        "date '2026-03-04'": datetime(2026, 3, 4), "date '1900-02-28'": "1900-02-28",
        "date 'infinity'": "infinity", "time '09:05:00.25'": time(9, 5, 0, 250000),
        "timestamp '9999-12-31 23:59:59.999'": datetime(9999, 12, 31, 23, 59, 59, 999000),
        "timestamp '2026-03-04 05:06:07.000001'": "2026-03-04T05:06:07.000001",
        "timestamptz '2026-03-04 09:00+09'": datetime(2026, 3, 4)}
    _, row = cells_of(query("select " + ", ".join(cases), format="xlsx").ok().body)
    assert [cell.value for cell in row] == list(cases.values())
    assert {cell.data_type for cell in row if isinstance(cell.value, str)} == {"s"}
    assert row[6].number_format == "0.00" and "UTC" in row[-1].number_format


def test_a_workbook_is_read_back_unchanged(db, query, write):
    blob, moment, instant = {"postgres": ("bytea", "timestamp", "timestamptz"),
                             "mariadb": ("blob", "datetime(6)", "timestamp(6) null"),
                             "sqlite": ("blob", "timestamp", "timestamptz")}[db.engine]
    db.execute(*(f"create table {name} (id bigint, price decimal(12, 2), ratio double precision, "
                 f"raw {blob}, day date, opens time(6), at {moment}, seen {instant}, ok boolean, "
                 "doc json)" for name in "tu"))
    write("t", b"""
        {"id": 9007199254740993, "price": 1234567890.10, "ratio": 0.30000000000000004, "doc": 1.50}
        {"id": 1, "raw": "\\\\x00ff", "day": "1899-12-31", "opens": "23:59:59.999", "doc": "x"}
        {"id": 2, "day": "1900-03-01", "opens": "00:00:00", "at": "2024-02-29 23:59:59.000001"}
        {"id": 3, "ratio": 1e-20, "at": "2024-02-29 00:00:00", "seen": "2024-02-29T01:02:03.5Z"}
        {"id": 4, "price": 0, "ok": false, "doc": {"a": [true]}}
        {"id": null}""").ok()

    printed = query("select * from t", format="xlsx").ok()
    write("u", printed.body, headers={"Content-Type": printed.headers["Content-Type"]}).ok()
    assert query("select * from u").ok().text == query("select * from t").ok().text


@on_sqlite
def test_the_zip_is_one_that_excel_opens(query):
    body = query("select 1 as a where false", format="xlsx").ok().body
    entries = zipfile.ZipFile(io.BytesIO(body)).infolist()
    assert entries[0].filename == "[Content_Types].xml"
    assert {entry.extract_version for entry in entries} == {20}  # so not Zip64
    assert body[-22:-18] == b"PK\5\6"  # with no padding after it
    assert [[cell.value for cell in row] for row in cells_of(body)] == [["a"]]


def numbered(count, value="null"):
    return ("with recursive n(i) as (select 1 union all select i + 1 from n) "
            f"select i, {value} as a from n limit {count}")


@on_sqlite
def test_a_failure_leaves_no_workbook(db, query, penstock, tmp_path):
    def text_of(length):
        return f"select replace(hex(zeroblob({length})), '00', '😀') || 'x' as a"

    assert len(cells_of(query(text_of(16383), format="xlsx").ok().body)[1][0].value) == 16384
    assert "at most 32767" in query(text_of(16384), format="xlsx")["error"]["message"]

    late = numbered(20000, "case when i = 20000 then hex(zeroblob(20000)) end")
    with pytest.raises(http.client.IncompleteRead) as cut:
        query(late, format="xlsx")
    assert not zipfile.is_zipfile(io.BytesIO(cut.value.partial))

    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.xlsx").write_text("old")
    result = penstock("query", db.url, numbered(1_048_576), "-o", "out/a.xlsx")
    assert result.status == 1 and "at most 1048575 rows" in result.stderr
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["old"]


@on_sqlite
def test_the_output_file_gives_the_format(db, penstock, tmp_path):
    db.execute("create table t (a int)")
    run = partial(penstock, "query", db.url, "select 1 as a", "-o")
    assert [run(name).status for name in ("a.XLSX", "a.csv", "a.txt")] == [0, 0, 2]
    assert cells_of((tmp_path / "a.XLSX").read_bytes())[1][0].value == 1
    assert (tmp_path / "a.csv").read_text() == "a\n1\n"

    terminal, line = os.openpty()
    with open(terminal), open(line) as screen:
        refused = subprocess.run([PENSTOCK, "query", db.url, "select 1", "--format", "xlsx"],
                                 stdout=screen, stderr=subprocess.PIPE, text=True)
    assert refused.returncode == 2 and "-o FILE.xlsx" in refused.stderr
