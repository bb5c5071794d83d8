"""Quotes, escapes and marks for NULL as other programs write them, and how the format is told."""

import csv
import io
import subprocess

import pytest

from harness.engines import Postgres

only_sqlite = pytest.mark.engines("sqlite")

NOTES = "create table t (id int, note text)"
TEXTS = ["plain", "", " ", None, "a\tb", "two\nlines", "cr\r", "crlf\r\n", "C:\\new", "end\\",
         "\\N", "\\.", '"Heroes"', "'=1", "\b\f\v\x1a", "Zoë"]


def notes(db, table="t"):
    return [note for note, in db.rows(f"select note from {table} order by id")]


def fill_source(db, texts):
    db.execute(NOTES, "create table source (id int, note text)")
    connection = db.connect()
    for row in enumerate(texts):
        connection.cursor().execute("insert into source values (%s, %s)", row)
    connection.close()


@pytest.mark.engines("postgres")
def test_what_psql_copies(db, write):
    fill_source(db, TEXTS)
    for clause, options in (("", {"columns": "id,note"}), ("(header)", {}),
                            ("(delimiter 'Z')", {"columns": "id,note", "delimiter": "Z"})):
        copied = subprocess.check_output(
            [Postgres.program("psql"), "-X", db.url, "-c", f"\\copy source to stdout {clause}"])
        db.execute("delete from t")
        write("t", copied, format="text", **options).ok()
        assert notes(db) == TEXTS


@pytest.mark.engines("mariadb")
def test_what_mariadb_exports(db, write):
    texts = [*TEXTS, "nul\x0012"]
    fill_source(db, texts)
    outfile = db.server.directory / f"{db.name}.txt"
    db.execute(f"select * from source into outfile '{outfile}'")
    write("t", outfile.read_bytes(), format="text", columns="id,note").ok()
    assert notes(db) == texts

    db.execute("delete from t")
    batch = subprocess.check_output(
        ["mariadb", "--no-defaults", "--batch", "--default-character-set=utf8mb4",
         f"--host={db.server.host}", f"--port={db.server.port}", f"--user={db.server.user}",
         f"--password={db.server.password}", db.name, "--execute=select * from source"])
    write("t", batch, format="text", null="NULL").ok()
    assert notes(db) == texts


@only_sqlite
def test_tabs_that_need_no_option(db, write):
    db.execute(NOTES)
    texts = ["a\tb", "two\nlines", 'say "hi"', '5" nail', "C:\\new\\table", "\\\\server\\share"]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL):
        text = io.StringIO()
        writer = csv.writer(text, "excel-tab", quoting=quoting)
        writer.writerows([("id", "note"), *enumerate(texts)])
        db.execute("delete from t")
        write("t", text.getvalue(), format="tsv").ok()
        assert notes(db) == texts


@only_sqlite
@pytest.mark.parametrize("rows, option, value, stored", [
    ('1\t"open\n2\tx\n3\tnail 5"\n', "quote", "none", ['"open', "x", 'nail 5"']),
    ('1\t"Heroes"\n', "quote", "none", ['"Heroes"']),
    ('1\t"Heroes"\n', "quote", '"', ["Heroes"]),
    ('1\t"Heroes" live\n', "quote", "none", ['"Heroes" live']),
    ('1\t"open\n', "quote", "none", ['"open']),
    ("1\ta\\nb\n2\tC:\\\\new\n", "format", "text", ["a\nb", "C:\\new"]),
    ("1\tOFFICE\\tom\n", "quote", "none", ["OFFICE\\tom"]),
    ("1\t\\N\n", "format", "text", [None]),
    ("1\t\\N\n", "null", "\\N", [None]),
])
def test_tabs_that_can_be_read_in_two_ways(db, write, rows, option, value, stored):
    db.execute(NOTES)
    body = "id\tnote\n" + rows
    error = write("t", body, format="tsv")["error"]
    assert error["line"] == 2 and f"{option}={value}" in error["hint"].replace("'", "")
    write("t", body, **{"format": "tsv", option: value}).ok()
    assert notes(db) == stored


@only_sqlite
def test_text_refuses_a_backslash_that_is_no_escape(db, write):
    db.execute(NOTES)
    body = "id\tnote\r\n1\tC:\\data\r\n2\tx\r\n\r\n"
    assert "format=tsv" in write("t", body, format="text")["error"]["hint"]
    write("t", body, format="text", max_errors=1).ok()
    write("t", body, format="tsv").ok()
    assert notes(db) == ["C:\\data", "x", "x"]


@only_sqlite
def test_an_empty_line_is_a_value_in_text_of_one_column(db, write):
    db.execute(NOTES)
    write("t", "\nx\n\\N\n", format="text", columns="note").ok()
    assert notes(db) == ["", "x", None]


def test_a_quoted_empty_cell_is_null_unless_the_column_holds_text(db, write):
    db.execute("create table t (id int, n int, day date, note varchar(9))")
    write("t", '"id","n","day","note"\n"1","","",""\n"2","4","2026-01-02","x"\n', format="csv").ok()
    first, second = db.rows("select n, day, note from t order by id")
    assert first == (None, None, "") and str(second[1]) == "2026-01-02"
    assert write("t", {"id": 3, "n": ""}).code == "bad_value"


@only_sqlite
def test_marks_for_null(db, write):
    db.execute(NOTES)
    assert "null=NA" in write("t", "id,note\nNA,x\n", format="csv")["error"]["hint"]
    write("t", '"id","note"\n"NA","NA"\n', format="csv", null="NA").ok()
    assert db.rows("select * from t") == [(None, "NA")]
    body = 'id;note\n1;NA\n2;-\n3;"NA"\n4;-9,0\n5;0\n'
    for marks, stored in (("NA, -", [None, None, "NA", "-9,0", "0"]),
                          ('"-9,0",NA', [None, "-", "NA", None, "0"])):
        db.execute("delete from t")
        write("t", body, format="csv", null=marks).ok()
        assert notes(db) == stored
    assert write("t", body, format="csv", null="-9,0").code == "bad_request"


@only_sqlite
def test_a_name_or_a_content_type_gives_the_delimiter(db, write, penstock, tmp_path):
    db.execute(NOTES)
    write("t", "note\na, b\n", headers={"Content-Type": "text/tab-separated-values"}).ok()
    files = {"a.TSV": b"note\na, b\n", "a.psv": b"note\na, b\n", "b.tsv": b'id,note\n1,"a, b"\n',
             "excel.txt": "id\tnote\r\n1\ta, b\r\n".encode("utf-16"),
             "json.txt": b'{"id":\t1, "note": "a, b"}\n'}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert penstock("put", db.url, "t", *files).status == 0
    assert notes(db) == ["a, b"] * 6


@only_sqlite
def test_input_of_no_stated_format_gets_a_hint(db, write):
    db.execute(NOTES)
    for body in (b"id,note\n1,a\n", b'"id","note"\n1,a\n', b"1,a\n", b"\x89PNG\r\n\x1a\n\0\0",
                 b"\0\0\0\x18ftyp", b"%PDF-1.7\n"):
        assert "set format" in write("t", body)["error"]["hint"], body
    assert "set format" in write("t", b"\x7fELF\2\1\xff\0\n", format="csv")["error"]["hint"]
    assert "format" not in write("t", b'{"id": x}\n')["error"].get("hint", "")


@only_sqlite
def test_a_key_replays_under_another_file_name(db, penstock, tmp_path):
    db.execute(NOTES)
    for name in ("a.tsv", "b.tsv"):
        (tmp_path / name).write_text("id\tnote\n1\tx\n")
        assert penstock("put", db.url, "t", name, "--idempotency-key=k").status == 0
    assert notes(db) == ["x"]
