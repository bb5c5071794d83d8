"""Where a CSV file's header and records are: no record is passed over or made into names."""

import pytest

pytestmark = pytest.mark.engines("sqlite")

PEOPLE = "create table t (id text, name text)"
TWO = ["id|name", "1|Ada", "2|Bob"]


def contents(db):
    names = [name for name, in db.rows("select name from pragma_table_info('t')")]
    rows = db.rows("select * from t") if names else []
    return ["|".join(map(str, row)) for row in [names, *rows]]


@pytest.fixture
def load(db, write):
    """Into the table that `ddl` makes, or into a new one."""
    def run(body, ddl=None, **options):
        db.execute("drop table if exists t", *filter(None, [ddl]))
        return write("t", body, **{"format": "csv", "create_table": not ddl, **options})
    return run


def warnings(reply):
    return " ".join(reply.json.get("warnings", []))


EITHER_TABLE = {
    "title": ("People\n\nid,name\n1,Ada\n2,Bob\n", "People"),
    "title with delimiters": ("People,\n,\nid,name\n1,Ada\n2,Bob\n", "People"),
    "title that is a column's name": ("Name\nid;name\n1;Ada\n2;Bob\n", "line 2"),
    "title with another delimiter": ("People, March\nid;name\n1;Ada\n2;Bob\n", "People, March"),
    "comment": ("# exported by tool, v2\nid,name\n1,Ada\n2,Bob\n", "exported"),
    "many comments": ("# a, b; c\n" * 60 + "id,name\n1,Ada\n2,Bob\n", "line 61"),
    "separator line": ("sep=:\r\nid:name\r\n1:Ada\r\n2:Bob\r\n", ""),
    "carriage returns": ("People\rid\tname\r1\tAda\r2\tBob", "People"),
    "repeated header": ("id,name\n1,Ada\nid,name\n2,Bob\nid,name\n", "line 3"),
    "joined with marks": ('\ufeff"id","name"\n1,Ada\n\ufeff"id","name"\n2,Bob\n', "line 3"),
    "last delimiter": ("id,name\n1,Ada,\n2,Bob,\n", "delimiter"),
}


@pytest.mark.parametrize("ddl", [PEOPLE, None], ids=["existing", "new"])
def test_only_the_records_are_stored(db, load, ddl):
    for name, (body, warning) in EITHER_TABLE.items():
        reply = load(body, ddl).ok()
        assert contents(db) == TWO, name
        assert warning in warnings(reply) and bool(warning) == bool(warnings(reply)), name


@pytest.mark.parametrize("body, options, table", [
    ("Artikel;Preis, netto\nA;1,5\nB;2,5\n", {}, ["Artikel|Preis, netto", "A|1.5", "B|2.5"]),
    ("id,a;b\n1,c;d\n", {}, ["id|a;b", "1|c;d"]),
    ("id,tags\n1,a;b;c\n2,d;e;f\n", {}, ["id|tags", "1|a;b;c", "2|d;e;f"]),
    ("note\nfoo\nbar; baz\nqux\n", {}, ["note", "foo", "bar; baz", "qux"]),
    ("name\nSmith, John\nDoe, Jane\n", {"format": "tsv"}, ["name", "Smith, John", "Doe, Jane"]),
    ("a,b|c\nD,E|F\n", {"format": "psv"}, ["a,b|c", "D,E|F"]),
    (",value\na,1\nb,2\n", {}, ["column_1|value", "a|1", "b|2"]),
    (",value\na,x\nb,y\n", {}, ["column_1|value", "a|x", "b|y"]),
    ("# x,y\n1,2\n", {}, ["# x|y", "1|2"]),
    ("name,city\nAda,Paris\n", {}, ["name|city", "Ada|Paris"]),
    ("x,y\n1,y\n2,n\n", {}, ["x|y", "1|y", "2|n"]),
    ("land,2024,2025\nFR,15,25\n", {}, ["land|2024|2025", "FR|15|25"]),
    ("land,1/2/26,1/3/26\nFR,15,25\n", {}, ["land|1/2/26|1/3/26", "FR|15|25"]),
    ("Source,Bank\nland,a,b,c\nFR,1,2,3\n", {}, ["land|a|b|c", "FR|1|2|3"]),
    ("id,Why?,Why?,Why?_2\n1,a,b,c\n", {}, ["id|Why?|Why?_3|Why?_2", "1|a|b|c"]),
    ("id,,column_2\n1,a,b\n", {}, ["id|column_2_2|column_2", "1|a|b"]),
    ("item,n\na,1\nTotal,1\nb,2\n", {}, ["item|n", "a|1", "Total|1", "b|2"]),
    ("film,n\na,1\nTotal Recall,2\n", {}, ["film|n", "a|1", "Total Recall|2"]),
    ("item,n\nTotal,5\n", {}, ["item|n", "Total|5"]),
    ("item,n\na,1\nb,\n", {}, ["item|n", "a|1", "b|None"]),
    ('day,sum,unit\nMon,"1,200.50"\t,HKD\nTue,"7.25" \t\t,"CNY"\t\n', {},
     ["day|sum|unit", "Mon|1200.5|HKD", "Tue|7.25|CNY"]),
    ("Bill\nid,ref,n\n1\t,a\t,5,\n2\t,b\t,6,\n", {}, ["id|ref|n", "1|a\t|5", "2|b\t|6"]),
    ("id\tnote\n1\t,a\n2\t,b\n", {}, ["id|note", "1|,a", "2|,b"]),
    ("id,name\n1,'a,''b'''\n", {"quote": "'"}, ["id|name", "1|a,'b'"]),
])
def test_new_tables(db, load, body, options, table):
    load(body, **options).ok()
    assert contents(db) == table


def spelt(option, value):
    """As a hint has it: with its value, where the program can know that."""
    return f"{option}={value}" if option in ("header_line", "skip_footer", "short_rows") else option


@pytest.mark.parametrize("body, ddl, line, advice, table", [
    ("1,Ada\n2,Bob\n", None, 1, {"columns": "id,name"}, TWO),
    ("1,Ada\n2,Bob\n", PEOPLE, 1, {"columns": "id,name"}, TWO),
    ("1,name\n", PEOPLE, 1, {"columns": "id,name"}, ["id|name", "1|name"]),
    ("a,Ada\nb,Bob\n", PEOPLE, 1, {"columns": "id,name"}, ["id|name", "a|Ada", "b|Bob"]),
    ("Ada,Rome\nBob,Rome\n", None, 1, {"columns": "a,b"}, ["a|b", "Ada|Rome", "Bob|Rome"]),
    ("A01,Ada\nA02,Bob\n", None, 1, {"columns": "a,b"}, ["a|b", "A01|Ada", "A02|Bob"]),
    ("NO,Oslo\nSE,Lund\nFI,Turku\nDK,Ribe\nIS,Vik\nEE,Tartu\n", None, 1, {"columns": "a,b"},
     ["a|b", "NO|Oslo", "SE|Lund", "FI|Turku", "DK|Ribe", "IS|Vik", "EE|Tartu"]),
    ("Ada,a@example.org\n", None, 1, {"columns": "a,b"}, ["a|b", "Ada|a@example.org"]),
    ("A,1990,1991\nB,1985,2001\n", None, 1, {"columns": "a,b,c"},
     ["a|b|c", "A|1990|1991", "B|1985|2001"]),
    ("land,2025\nFR,15\n", None, 1, {"header_line": 1}, ["land|2025", "FR|15"]),
    ("made by,us\nid,name\n1,Ada\n2,Bob\n", PEOPLE, 1, {"header_line": 2}, TWO),
    ("made by,us\nid,name\n1,Ada\n2,Bob\n", None, 1, {"header_line": 2}, TWO),
    ("7,\nid,name\n1,Ada\n2,Bob\n", PEOPLE, 1, {"header_line": 2}, TWO),
    ("People\nname,city\nAda,Rome\n", None, 1, {"header_line": 2}, ["name|city", "Ada|Rome"]),
    ("People\n1,Ada\n2,Bob\n", None, 1, {"header_line": 1, "columns": "id,name"}, TWO),
    ("name\nSmith, J\nDoe, K\n", None, 1, {"header_line": 1, "delimiter": "tab"},
     ["name", "Smith, J", "Doe, K"]),
    ("name\nDoe, K\n", PEOPLE, 2, {"delimiter": "tab"}, ["id|name", "None|Doe, K"]),
    ("a;b|c\nD;E|F\n", None, 1, {"delimiter": ";"}, ["a|b|c", "D|E|F"]),
    ("time,cost\n,$\n1,2\n", None, 1, {"header_line": 1}, ["time|cost", "None|$", "1|2"]),
    ("name\nAda\nname\n", PEOPLE, 3, {"header_line": 1}, ["id|name", "None|Ada", "None|name"]),
    ("id,name\nname,id\n", PEOPLE, 2, {"header_line": 1}, ["id|name", "name|id"]),
    ("id,name\n1\n2,Bob\n", PEOPLE, 2, {"short_rows": "pad"}, ["id|name", "1|None", "2|Bob"]),
    ("id,name\n1,Ada,x\n", None, 2, {"columns": "a,b,c", "header_line": 1}, ["a|b|c", "1|Ada|x"]),
    ("id,name\n1,Ada,\n", PEOPLE, 2, {"columns": "id,name,"}, TWO[:2]),
    ("id,name\n1,Ada\n2,Bob\nTotal,2\n", PEOPLE, 4, {"skip_footer": 1}, TWO),
    ("id,name\n1,Ada\n2,Bob\nTotal,2\n", PEOPLE, 4, {"skip_footer": "none"}, [*TWO, "Total|2"]),
    ("id,name\n1,Ada\n2,Bob\n(2 rows)\n", None, 4, {"skip_footer": 1}, TWO),
    ("id,name\n1,Ada\n2,Bob\n,\nmade today,\n", None, 5, {"skip_footer": 1}, TWO),
    ("id,name\n1,Ada\n2,Bob\nTOTAL:,2\n\nSource: a, b\nand c,\n\n", None, 4,
     {"skip_footer": 3}, TWO),
])
def test_doubts_are_refused_and_the_hint_settles_them(db, load, body, ddl, line, advice, table):
    error = load(body, ddl)["error"]
    assert (error["code"], error["line"]) == ("bad_input", line)
    assert [item for item in advice.items() if spelt(*item) not in error["hint"]] == []
    assert len(contents(db)) == 1
    load(body, ddl, **advice).ok()
    assert contents(db) == table


def test_padding_short_rows_does_not_make_a_title_the_header(db, load):
    body = "Account,Savings\nBalance,12.5\nid,name,n\n1,Ada,5\n2,Bob\n3,Cy,7\n4,Di,8\n"
    assert "short_rows=pad" in load(body)["error"]["hint"]
    assert "header_line=3" in load(body, short_rows="pad")["error"]["hint"]
    load(body, short_rows="pad", header_line=3).ok()
    assert contents(db) == ["id|name|n", "1|Ada|5", "2|Bob|None", "3|Cy|7", "4|Di|8"]


def test_a_tsv_that_has_only_commas_is_not_made_one_column(db, load):
    body = "id,name\n1,Ada\n2,Bob\n"
    assert "delimiter" in load(body, format="tsv")["error"]["hint"]
    load(body, format="tsv", delimiter=",").ok()
    assert contents(db) == TWO


@pytest.mark.parametrize("mark", " :~")
def test_the_hint_names_an_unusual_delimiter_between_quoted_names(db, load, mark):
    body = '"id" "name"\n1 "Ada"\n2 "Bob"\n'.replace(" ", mark)
    assert f"set delimiter='{mark}'" in load(body)["error"]["hint"]
    load(body, delimiter=mark).ok()
    assert contents(db) == TWO


def test_other_stray_quotes_are_not_blamed_on_the_delimiter(load):
    for row in ('"Big" Ada,1', '"Big"Ada,1', '"Big" "Ada",1', '1,"Big" "Ada"'):
        hint = load(f"name,id\n{row}\nBob,2\n", PEOPLE)["error"]["hint"]
        assert "quote=none" in hint and "delimiter" not in hint, row


def test_a_record_does_not_name_added_columns(db, load):
    for options in ({}, {"map": "who:name"}, {"unmatched_fields": "ignore"}):
        assert load("x,Ada\ny,Bob\n", PEOPLE, add_columns=True, **options).code == "bad_input"
        assert contents(db) == ["id|name"]
    load("who,job,age\nAda,name,3\nid,name,4\n", PEOPLE, add_columns=True, map="who:name",
         drop="age").ok()
    assert contents(db) == ["id|name|job", "None|Ada|name", "None|id|name"]


def test_a_header_need_name_no_column_where_one_takes_any_field(db, load):
    load("a,b\nX,Y\n", PEOPLE, rest_column="name").ok()
    assert db.value("select name from t") == '{"a":"X","b":"Y"}'
    assert load("a,b\nx,y\n", PEOPLE, rest_column="name").code == "bad_input"


@pytest.mark.parametrize("options", [{}, {"add_columns": True}, {"stream": True}])
@pytest.mark.parametrize("body", [
    "Aachen\nBonn\nCelle\n", "Kansas City\nBoston\n", "USA\nFrance\nPeru\n", "apple\npear\n",
    "de Bilt\nUtrecht\n", "東京\n大阪\n", "Ada,Paris\nBob,Rome\n"])
def test_text_that_does_not_stand_out_is_no_header(db, load, body, options):
    hint = load(body, **options)["error"]["hint"]
    assert "columns" in hint and "header_line=1" in hint and contents(db) == [""]
    rows = body.replace(",", "|").splitlines()
    load(body, columns="a,b" if "," in body else "a").ok()
    assert contents(db)[1:] == rows
    load(body, header_line=1).ok()
    assert contents(db) == rows


@pytest.mark.parametrize("body", [
    "Contact\nada@example.com\n", "email\nada@example.com\n", "id\n1\n2\n", "place\nBonn\nCelle\n",
    "Town\nBonn\n", "First Name,Home\nAda,Paris\n", "Airport\nOSL\nCDG\nFRA\nLHR\nJFK\n"])
@pytest.mark.parametrize("stream", [False, True])
def test_text_that_stands_out_is_the_header(db, load, body, stream):
    load(body, stream=stream).ok()
    assert contents(db) == body.replace(",", "|").splitlines()


def test_a_followed_list_does_not_lose_its_first_record(db, penstock):
    put = "put", db.url, "t", "-", "--follow", "--format", "csv", "--create-table"
    assert "may be a record" in penstock(*put, stdin="Aachen\nBonn\n").stderr
    assert contents(db) == [""]
    assert penstock(*put, "--columns", "town", stdin="Aachen\nBonn\n").status == 0
    assert contents(db) == ["town", "Aachen", "Bonn"]


def test_a_repeated_name_is_not_lost_in_an_existing_table(db, load):
    body = "name,name\n1,Ada\n2,Bob\n"
    refused = load(body, PEOPLE)
    assert refused.code == "unmatched_field" and "name_2" in refused["error"]["message"]
    assert "name_2" in warnings(load(body, PEOPLE, map="name:id,name_2:name").ok())
    assert contents(db) == TWO


def test_a_stream_has_no_footer(db, load):
    for options in ({}, {"skip_footer": 1}):
        load("id,name\n1,Ada\nTotal,2\n", PEOPLE, stream=True, **options).ok()
        assert contents(db) == ["id|name", "1|Ada", "Total|2"]


def test_footers_are_found_wherever_a_read_ends(db, load):
    for rows in range(8189, 8194):
        body = "id,name\n" + "10,Anna\n" * rows + "Total,2\nNote: x\n"
        assert "skip_footer=2" in load(body, PEOPLE)["error"]["hint"]
        load(body, PEOPLE, skip_footer=2).ok()
        assert db.count("t") == rows


@pytest.mark.parametrize("text, flags", [
    ("id,name\n1,Ada\nx,Bob\nTotal,2\nthe end\n", "--skip-footer 2"),
    ('made "by,us\n\nid,name\n1,Ada\nx,Bob\nend\n', "--header-line 3 --skip-footer 1"),
    ("People\nid,name\n1,Ada,\nx,Bob,\n", ""),
    ("sep=:\nid:name\n1:Ada\nx:Bob\n", ""),
    ("sep=:\nPeople\na:b\n1:Ada\nx:Bob\n", "--header-line 3 --columns id,name"),
    ("1\tAda\nx\tBob\n\\.\n", "--format text --columns id,name"),
])
def test_rejects_read_again_under_the_same_flags(db, penstock, tmp_path, text, flags):
    db.execute("create table t (id int, name text)")
    (tmp_path / "in.csv").write_text(text)
    assert penstock("put", db.url, "t", "in.csv", "--max-errors=1", "--rejects=bad.csv",
                    *flags.split()).status == 3
    rejects = tmp_path / "bad.csv"
    rejects.write_text(rejects.read_text().replace("x", "2"))
    assert penstock("put", db.url, "t", "bad.csv", *flags.split()).status == 0
    assert contents(db) == TWO
