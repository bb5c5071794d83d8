"""A command's hints name its flags, and lead to the right value."""

import pytest

EVENT = '{"op": "c", "after": {"id": 1, "at": 253402300799000}}'


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("record, given, advice, stored", [
    ('{"id": 1, "note": "x"}', "", "--drop note", (None, None)),
    ('{"id": 1, "clock": 45296000}', "", "--epoch-unit ms", ("12:34:56", None)),
    (EVENT, "--format debezium", "--epoch-unit ms", (None, "9999-12-31 23:59:59")),
], ids=("drop", "after a colon", "debezium"))
def test_following_a_hint(db, penstock, record, given, advice, stored):
    db.execute("create table t (id int primary key, clock time, at timestamp)")
    command = ["put", db.url, "t", *given.split()]

    refused = penstock(*command, stdin=record)
    assert refused.status == 1 and advice.removesuffix(" note") in refused.stderr
    assert penstock(*command, *advice.split(), stdin=record).status == 0
    assert db.rows("select clock, at from t") == [stored]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("name, text, advice, column, stored", [
    ("a.json", '{"a_n": NaN, "x": NaN}', "--null NaN", "x", None),
    ("a.json", '{"a_n": NaN, "note": "NaN"}', "--null NaN", "note", "NaN"),
    ("a.csv", "a_n\n1.234\n", "--decimal comma", "a_n", 1234),
    ("a.csv", "at\n46024.25\n", "--epoch-unit excel", "at", "2026-01-02 06:00:00"),
    ("a.csv", "a_n;at\n1;46024,25\n", "--epoch-unit excel", "at", "2026-01-02 06:00:00"),
    ("a.csv", "at\n1767225600.5\n", "--epoch-unit s", "at", "2026-01-01 00:00:00.5"),
    ("a.csv", "clock\n0.75\n", "--epoch-unit excel", "clock", "18:00:00"),
])
def test_following_a_hint_for_a_file(db, penstock, tmp_path, name, text, advice, column, stored):
    db.execute("create table t (a_n int, x real, clock time, at timestamp, note text)")
    (tmp_path / name).write_text(text)

    refused = penstock("put", db.url, "t", name)
    assert refused.status == 1 and advice in refused.stderr
    assert penstock("put", db.url, "t", name, *advice.split()).status == 0
    assert db.rows(f"select {column} from t") == [(stored,)]


@pytest.mark.engines("sqlite")
def test_a_row_of_units_is_left_out(db, penstock):
    command = ["put", db.url, "t", "--format=csv", "--create-table"]
    text = "depth,mass\nm,kg\n3,40\n"

    refused = penstock(*command, stdin=text)
    assert refused.status == 1 and "--header-line 1 (and --skip 1 " in refused.stderr
    assert penstock(*command, "--header-line=1", "--skip=1", stdin=text).status == 0
    assert db.rows("select depth, mass from t") == [("3", "40")]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("text, options", [
    ("id\tnote\r1\ta\r2\tb\r", {}), ("a\rb", {"columns": "note"})])
def test_text_whose_lines_end_in_cr_is_not_one_row(db, write, text, options):
    db.execute("create table t (id int, note text)")

    error = write("t", text, format="text", **options)["error"]
    assert (error["code"], error["line"]) == ("bad_input", 1) and "LF" in error["hint"]
    write("t", text.replace("\r", "\n"), format="text", **options).ok()
    assert db.rows("select note from t order by 1") == [("a",), ("b",)]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("options", [{"format": "text"}, {"format": "tsv", "quote": "none"}])
def test_no_hint_asks_for_quotes_where_they_are_text(db, write, options):
    db.execute("create table t (id int, note text)")

    hint = write("t", 'id\tnote\n1\t"a\tb"\n', **options)["error"]["hint"]
    assert "quotes are plain text" in hint and "quote cells" not in hint


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("name, content, advice", [
    ("a.xml", "<part><no>7</no><town>Orléans</town></part>".encode(), "--record-element part"),
    ("a.csv", "no,town\r\n7,Orléans\r\n".encode("cp1252"), "--encoding windows-1252"),
    ("a.txt", "no\ttown\r\n7\tOrléans\r\n".encode("utf-16"), ""),
], ids=("one XML record", "Windows", "Excel's Unicode Text"))
def test_a_new_table_from_a_file_of_one_record(db, penstock, tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    command = ["put", db.url, "t", name, "--create-table"]

    if advice:
        refused = penstock(*command)
        assert refused.status == 1 and advice.split()[0] in refused.stderr
    assert penstock(*command, *advice.split()).status == 0
    assert db.rows("select no, town from t") == [(7, "Orléans")]
