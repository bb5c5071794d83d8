"""Reading workbooks."""

import gzip
import io
import re
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial

import openpyxl
import pytest
from openpyxl.chart import BarChart

from harness.workbook import relationships, text_cell, workbook_parts, zip_of

CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
HEADER = text_cell("id") + text_cell("a")

on_sqlite = pytest.mark.engines("sqlite")


def saved(book):
    body = io.BytesIO()
    book.save(body)
    return body.getvalue()


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def column_of(cells, **options):
    """The parts of a workbook whose column a has those cells."""
    rows = [f"<c><v>{number}</v></c>{cell}" for number, cell in enumerate(cells, 1)]
    return workbook_parts([HEADER, *rows], **options)


@pytest.fixture
def load(db, write):
    """load(body, **options) fills t (id, a) afresh, and returns the Reply."""
    db.execute("create table t (id int, a text)")

    def run(body, **options):
        db.execute("delete from t")
        body = zip_of(body) if isinstance(body, dict) else body
        return write("t", body, format="xlsx", **options)

    return run


@pytest.fixture
def texts(db, load):
    """texts(body, **options) is what the column a then holds."""
    def run(body, **options):
        load(body, **options).ok()
        return [row[0] for row in db.rows("select a from t order by id")]

    return run


def test_cells_make_a_table_of_their_types(db, write):
    rows = [[1, "00501", 0.1 + 0.2, True, date(2026, 3, 4), datetime(2026, 3, 4, 5, 6, 7),
             time(9, 5)],
            [2, "12345", 2.25, False, None, datetime(1999, 12, 31, 23, 59, 59), None]]
    book = book_of(Orders=[["Orders of March"], [], "id zip price ok day at opens".split(), *rows])
    reply = write("t", saved(book), headers={"Content-Type": CONTENT_TYPE}, create_table=True).ok()
    assert reply["written"] == 2
    assert db.rows("select id, zip from t where price in (0.3, 2.25) order by id") == [
        (1, "00501"), (2, "12345")]
    assert db.rows("select id from t where ok and day = '2026-03-04' and opens = '09:05:00' "
                   "and at = '2026-03-04 05:06:07'") == [(1,)]


@on_sqlite
def test_numbers_are_as_the_sheet_has_them(texts):
    formats = ["00000", "0.00", r"000\-00\-0000", "0.0%", "0.00E+00", '#,##0 "days"',
               "[Red]General"]
    cases = [
        (0, "0.30000000000000004", "0.3"), (0, "-1234.5599999999999", "-1234.56"),
        (0, "9.9999999999999995E-8", "0.0000001"), (0, "0.99999999999999989", "1"),
        (0, "1.2345678901234499E+17", "123456789012345000"), (0, "-0", "0"), (0, "7.0", "7"),
        (0, "1234567890123456789", "1234567890123456789"), (0, "1.5E+300", "1.5e+300"),
        (0, "0.33333333333333331", "0.333333333333333"), (1, "501", "00501"), (1, "-5", "-5"),
        (1, "1.5", "1.5"), (2, "12.5", "12.50"), (2, "3", "3.00"), (2, "1.005", "1.005"),
        (3, "12345678", "012345678"), (4, "0.125", "0.125"), (5, "1500", "1500"),
        (6, "46000", "46000"), (7, "46000", "46000"), (99, "5", "5")]
    cells = [f'<c s="{style}"><v>{stored}</v></c>' for style, stored, _ in cases]
    assert texts(column_of(cells, formats=formats)) == [text for *_, text in cases]


@on_sqlite
@pytest.mark.parametrize("properties, cases", [
    ("", [(14, 46085, "2026-03-04"), (14, 46085.5, "2026-03-04T12:00:00"), (14, 1, "1900-01-01"),
          (14, 59, "1900-02-28"), (14, 60, "1900-02-29"), (14, 61, "1900-03-01"),
          (14, 0, "1900-01-00"), (14, -1, "1899-12-29"), (14, 2958465, "9999-12-31"),
          (14, 20260304, "20260304"), (22, 46085.999999999, "2026-03-05T00:00:00"),
          (22, 46085.000011585646, "2026-03-04T00:00:01.001"), (20, 0.375, "09:00:00"),
          (20, 0, "00:00:00"), (20, 1.5, "36:00:00"), (20, 46085.25, "2026-03-04T06:00:00"),
          (46, 100.5, "2412:00:00"), ("[mm]:ss", -0.25, "-06:00:00"), (31, 46085, "2026-03-04"),
          ("mm:ss.0", 0.5, "12:00:00"), ("[$-409]MMM\\-YY;@", 46085, "2026-03-04"),
          ("h:mm AM/PM", 0.75, "18:00:00"),
          ('yyyy-mm-dd"T"hh:mm:ss"Z"', 46085, "2026-03-04T00:00:00Z")]),
    ('<workbookPr date1904="true"/>',
     [(14, 0, "1904-01-01"), (14, 59, "1904-02-29"), (14, 44623, "2026-03-04"),
      (20, 0.5, "12:00:00"), (46, -1.5, "-36:00:00")])], ids=["1900", "1904"])
def test_a_style_makes_a_number_a_time(texts, properties, cases):
    cells = [f'<c s="{style}"><v>{case[1]}</v></c>' for style, case in enumerate(cases, 1)]
    parts = column_of(cells, formats=[case[0] for case in cases], properties=properties)
    assert texts(parts) == [case[2] for case in cases]


@on_sqlite
def test_the_false_leap_day_is_no_date(db, write):
    db.execute("create table t (id int, a date)")
    parts = column_of(['<c s="1"><v>60</v></c>'], formats=[14])
    assert write("t", zip_of(parts), format="xlsx").code == "bad_value"


@on_sqlite
def test_every_kind_of_cell(texts):
    strings = ['<r><rPr><b/></rPr><t>rich</t></r> <r><t xml:space="preserve"> text</t></r>',
               '<t>東京</t><rPh sb="0" eb="2"><t>トウキョウ</t></rPh><phoneticPr fontId="1"/>',
               "<t>a_x000D_\n_x005F_x0041__xD83D__xDE00_ _xD83D_ &lt;</t>", "<t/>"]
    cases = [*((f'<c t="s"><v>{number}</v></c>', text) for number, text in
               enumerate(["rich text", "東京", "a\r\n_x0041_😀 _xD83D_ <", None])),
             (text_cell("007"), "007"), (text_cell(""), ""), ('<c s="0"/>', None), ("", None),
             ('<c t="b"><v>1</v></c>', "true"), ("<c><f>1+1</f><v>2</v></c>", "2"),
             ("<c><f>1-1</f><v>0</v></c>", "0"), ('<c t="str"><f>"x"</f><v>x</v></c>', "x"),
             ('<c t="str"><f>""</f><v></v></c>', None),
             ('<c t="d"><v>2026-03-04T10:10:09.99999999999975</v></c>', "2026-03-04T10:10:10"),
             ('<c t="d"><v>9999-12-31T23:59:59.9999999999</v></c>',
              "9999-12-31T23:59:59.9999999999"),
             ('<c t="d"><v>2026-03-04T10:10:10.123456</v></c>', "2026-03-04T10:10:10.123456")]
    assert texts(column_of([cell for cell, _ in cases], strings=strings)) == [
        text for _, text in cases]


@on_sqlite
def test_a_cell_without_a_value_is_refused(load, texts):
    errors = column_of([text_cell("x"), '<c t="e"><f>NA()</f><v>#N/A</v></c>'])
    error = load(errors)["error"]
    assert error["line"] == 3 and "#N/A" in error["message"] and 'null to "#N/A"' in error["hint"]
    assert texts(errors, null="#N/A") == ["x", None]

    uncalculated = saved(book_of(Data=[["id", "a"], [1, "=A2*2"]]))
    zero = partial(column_of, ["<c><f>A2*2</f><v>0</v></c>"])
    for body in uncalculated, zero(properties='<calcPr calcId="124519" fullCalcOnLoad="1"/>'):
        assert load(body)["error"]["message"] == '"a" has a formula, but no result'
    assert texts(zero(properties='<calcPr calcId="152511" fullCalcOnLoad="1"/>')) == ["0"]


@on_sqlite
def test_a_table_may_start_anywhere_and_have_gaps(db, load):
    book = book_of(Data=[])
    for name, value in {"C4": "id", "E4": "a", "C5": 1, "E7": "x", "C1000": "bad"}.items():
        book["Data"][name] = value
    reply = load(saved(book), max_errors=1, skip_footer="none").ok()
    assert [reject["line"] for reject in reply["rejects"]] == [1000]
    assert db.rows("select * from t") == [(1, None), (None, "x")]


@on_sqlite
def test_a_value_merged_down_is_in_each_row(db, load):
    book = book_of(Data=[["Title"], ["id", "a"], [1, "north"], [2], [3], [4], [5, "tall"], []])
    for cells in "A1:B1", "B3:B5", "A7:A8", "B7:B8":
        book["Data"].merge_cells(cells)
    load(saved(book)).ok()
    assert db.rows("select * from t") == [(1, "north"), (2, "north"), (3, "north"), (4, None),
                                          (5, "tall")]


@on_sqlite
def test_the_second_row_of_a_header_is_no_record(db, write):
    book = book_of(Data=[["name", "from", "to"], [None, "city", "town"], ["x", "Oslo", "Bergen"]])
    book["Data"].merge_cells("A1:A2")
    db.execute('create table t (name text, "from" text, "to" text, city text, town text)')
    assert "header_line=2" in write("t", saved(book), format="xlsx")["error"]["hint"]
    write("t", saved(book), format="xlsx", header_line=2).ok()
    assert db.rows("select * from t") == [("x", None, None, "Oslo", "Bergen")]


@on_sqlite
def test_the_sheet_is_chosen_or_asked_for(load, texts):
    book = book_of(Lists=[["id", "a"], [1, "hidden"]], Empty=[], Süd=[["id", "a"], [1, "south"]])
    book["Lists"].sheet_state = "hidden"
    book.active = 2
    book.create_chartsheet("Chart").add_chart(BarChart())
    assert texts(saved(book)) == ["south"]

    for row in ["id", "a"], [1, "named"]:
        (book["1"] if "1" in book else book.create_sheet("1")).append(row)
    body = saved(book)
    assert load(body)["error"]["message"] == 'several sheets hold data: "Süd", "1"'
    assert [texts(body, sheet=sheet) for sheet in ("SÜD", 2, 1, "lists", "Empty")] == [
        ["south"], ["south"], ["named"], ["hidden"], []]
    assert "is a chart" in load(body, sheet=3)["error"]["message"]
    assert '"Lists" (hidden), "Empty"' in load(body, sheet=5)["error"]["hint"]


@on_sqlite
def test_other_spellings_of_the_package(texts):
    parts = column_of(['<c t="s"><v>0</v></c>'], strings=["<t>é</t>"])
    strict = "http://purl.oclc.org/ooxml/officeDocument/relationships"

    def prefixed(xml):
        return re.sub(r"<(/?)(\w)", r"<\1x:\2", xml)

    assert texts({
        "Data/My Sheet.xml": prefixed(parts["xl/sheet.xml"]).encode("utf-16"),
        "_rels/.rels": relationships({"officeDocument": "/book/main.xml"}, strict),
        "book/main.xml": prefixed(parts["xl/workbook.xml"]),
        "book/_rels/main.xml.rels": relationships(
            {"worksheet": "../data/My%20Sheet.xml", "sharedStrings": "/strings.xml"}, strict),
        "strings.xml": prefixed(parts["xl/strings.xml"]),
    }) == ["é"]


@on_sqlite
def test_many_shared_strings_in_any_order(texts):
    strings = [f"string {number} " + "x" * (number % 700) for number in range(6000)]
    order = [number * 2477 % len(strings) for number in range(len(strings))]
    parts = column_of([f'<c t="s"><v>{number}</v></c>' for number in order],
                      strings=[f"<t>{string}</t>" for string in strings])
    assert texts(parts) == [strings[number] for number in order]


@on_sqlite
def test_damage_is_refused_and_nothing_stored(db, load):
    parts = column_of([text_cell("first"), text_cell("second")])
    sheet = parts["xl/sheet.xml"]
    for cause, changed in {
        "not valid XML": sheet[:-30],
        "DOCTYPE": '<!DOCTYPE w [<!ENTITY a "b">]>' + sheet,
        "lacks the shared string": sheet.replace(text_cell("second"), '<c t="s"><v>0</v></c>'),
        "out of order": sheet.replace("<row>", '<row r="1">'),
        "outside the sheet": sheet.replace("<c>", '<c r="XFE1">'),
    }.items():
        assert cause in load(parts | {"xl/sheet.xml": changed})["error"]["message"]
    assert "cut short" in load(zip_of(parts)[:-30])["error"]["message"]
    assert db.rows("select * from t") == []


@on_sqlite
def test_limits_count_what_is_unpacked(db, start_daemon):
    db.execute("create table t (id int, a text)")
    daemon = start_daemon("[server]\nmax_body = 200KiB\nmax_record = 20KiB\nmax_fields = 8\n"
                          "max_depth = 10\n", pools={"acme": db.url})
    large = ["<t>" + "x" * 15_000 + "</t>"]
    shared = '<c t="s"><v>0</v></c>'
    for limit, parts in [
        ("max_body", column_of([text_cell("x")] * 5000)),
        ("max_body", column_of([shared] * 20, strings=large)),
        ("max_record", column_of([text_cell("x" * 30_000)])),
        ("max_record", column_of([shared * 2], strings=large)),
        ("max_fields", column_of(['<c r="I2"><v>1</v></c>'])),
        ("max_depth", column_of(["<x>" * 10 + "</x>" * 10])),
    ]:
        reply = daemon.write("acme", "t", zip_of(parts), format="xlsx")
        assert reply.code == "too_large" and limit in reply["error"]["hint"], limit
        assert "quote" not in reply["error"]["hint"]


def test_files_are_known_by_their_names(penstock, tmp_path):
    put = partial(penstock, "put", "sqlite:db", "t", "--create-table")
    body = saved(book_of(Data=[["id", "a"], [1, "x"]]))
    compound = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1024, b"\0")

    for name, content in {"a.XLSX": body, "a.xlsm": body, "a.xlsx.gz": gzip.compress(body),
                          "a.xlsx.zip": zip_of({"a.xlsx": body})}.items():
        (tmp_path / name).write_bytes(content)
        assert put(name, "--json").json["written"] == 1, name
    assert put("--json", stdin=body).json["written"] == 1
    for name, content, cause in [
        ("a.xls", compound, "an .xls workbook"),
        ("b.xlsx", compound + "EncryptedPackage\0".encode("utf-16-le"), "a password"),
        ("a.xlsb", zip_of({"[Content_Types].xml": "", "xl/workbook.bin": ""}), "an .xlsb workbook"),
        ("a.ods", zip_of({"mimetype": "", "content.xml": ""}), "an .ods workbook"),
        ("b.xls", b"id\ta\n1\tx\n", "--format csv"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert cause in put(name).stderr, name
    assert "a format with lines" in put("--follow", "--format", "xlsx", stdin=body).stderr


@on_sqlite
def test_rejects_can_be_sent_again(db, penstock, tmp_path):
    db.execute("create table t (id int, a decimal(8, 3), constraint small check (id < 2))")
    book = book_of(Data=[["Title"], ["id", "a"], [1, 1], [2, 1.234], [3, "#DIV/0!"]])
    (tmp_path / "a.xlsx").write_bytes(saved(book))
    put = partial(penstock, "put", db.url, "t", "--decimal", "comma", "--max-errors", "9", "--json")
    assert put("a.xlsx", "--rejects", "bad.json").json["rejected"] == 2

    db.execute("drop table t", "create table t (id int, a decimal(8, 3))")
    assert put("bad.json").json["rejected"] == 1
    assert [Decimal(str(row[0])) for row in db.rows("select a from t")] == [Decimal("1.234")]
