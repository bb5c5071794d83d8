"""A value is stored exactly, or refused. tests/unit/test_value.c has every spelling."""

import gzip
import json
from datetime import datetime, timezone
from decimal import Decimal

from .checks import failure, rejects, table
from .flavours import each_flavour, on, portable

pytestmark = each_flavour

REFUSED = object()


def check_column(db, write, column, cases, read=lambda cell: cell, select="v", **options):
    """Sends each case's JSON text in bulk and alone, and compares what `read` makes of it."""
    db.execute("drop table if exists t", f"create table t (id int primary key, v {column})")
    cases = list(cases.items())
    for first, batch_size in ((0, 0), (1000, 1)):
        sent = cases * (1 if batch_size else 4)
        body = "".join(f'{{"id":{first + n},"v":{text}}}\n' for n, (text, _) in enumerate(sent))
        reply = write("t", body, max_errors=-1, batch_size=batch_size, stream=True, **options).ok()
        stored = dict(db.rows(f"select id, {select} from t"))
        assert [(text, read(stored[first + n]) if first + n in stored else REFUSED)
                for n, (text, _) in enumerate(sent)] == sent, reply
        assert set(rejects(reply).values()) <= {"bad_value"}


def test_numbers(db, write):
    check_column(db, write, "bigint", {
        "9007199254740993": 9007199254740993, "-9223372036854775808": -2**63, '" 12 "': 12,
        "1e3": 1000, "9223372036854775808": REFUSED, "3.9": REFUSED, '"ten"': REFUSED,
        '""': REFUSED, "[1]": REFUSED, "null": None})
    check_column(db, write, "smallint", {"32767": 32767, "65537": REFUSED})
    check_column(db, write, "decimal(7, 2)", {
        "12345.67": Decimal("12345.67"), "-0.1": Decimal("-0.1"), "123456": REFUSED,
        "1.005": REFUSED}, lambda cell: Decimal(str(cell)))
    check_column(db, write, "decimal(7, 2)", {"1.005": "1.01"}, str, excess_digits="round")
    check_column(db, write, "double precision", {
        "0.1": 0.1, "1.7976931348623157e308": 1.7976931348623157e308, "1e309": REFUSED,
        "0.30000000000000004": 0.30000000000000004})
    check_column(db, write, "boolean", {
        "true": 1, '"F"': 0, '"Yes"': 1, "0": 0, '"maybe"': REFUSED})


def test_a_long_decimal_never_goes_through_a_double(db, write, flavour):
    long = "12345678901234567.89"
    check_column(db, write, "decimal(19, 2)",
                 {long: REFUSED if flavour.name == "sqlite" else long}, str)


def test_text_and_bytes(db, write, flavour):
    awkward = ["", " a ", "\\N", "NULL", "\\.", "\t\r\n\\", "'\"", "😀é日本"]
    check_column(db, write, "varchar(4)", {
        **{json.dumps(text): text for text in awkward}, "1.50": "1.50", '"abcd "': REFUSED,
        r'"x\u0000y"': REFUSED if flavour.name == "postgres" else "x\0y"})
    check_column(db, write, flavour.binary,
                 {'"é"': "é".encode(), '""': b"", r'"\\x00ff"': b"\0\xff"})
    check_column(db, write, flavour.binary, {'"005c0a09"': b"\0\\\n\t", '"0g"': REFUSED},
                 binary_format="hex")
    check_column(db, write, flavour.binary, {'"AP8="': b"\0\xff", '"*"': REFUSED},
                 binary_format="base64")
    check_column(db, write, flavour.json, {
        '{"a": [1, "\\n"]}': {"a": [1, "\n"]}, '"[1]"': [1], '"word"': "word", '"{"': REFUSED},
        lambda cell: cell if flavour.name == "postgres" else json.loads(cell))


def as_datetime(cell):
    moment = datetime.fromisoformat(str(cell))
    return moment.astimezone(timezone.utc).replace(tzinfo=None) if moment.tzinfo else moment


def test_dates_and_times(db, write, flavour):
    check_column(db, write, "date", {
        '"0001-01-01"': "0001-01-01", '"31.12.9999"': "9999-12-31",
        "1767225600000": "2026-01-01", "86400000": REFUSED,
        '"2026-02-30"': REFUSED, '"2026-01-01 10:00"': REFUSED}, str)
    check_column(db, write, "time(6)", {'"23:59:59.999999"': "23:59:59.999999", '"23:60"': REFUSED},
                 str)
    for column in (flavour.timestamp, flavour.instant):
        check_column(db, write, column, {
            '"2024-03-01T09:00:00.000001+09:00"': datetime(2024, 3, 1, 0, 0, 0, 1),
            '"2024-07-01 12:00"': datetime(2024, 7, 1, 10), "86401": datetime(1970, 1, 2, 0, 0, 1),
            '"2024-03-31 02:30"': REFUSED,
            '"2024-03-01 09:00:00.123456789Z"': datetime(2024, 3, 1, 9, 0, 0, 123456)},
            as_datetime, time_zone="Europe/Berlin", epoch_unit="s")


@on("postgres", "mariadb")
def test_the_servers_zone_has_no_say(db, write, flavour, cleanup, start_daemon):
    db.execute(f"create table t (id int, local_time {flavour.timestamp}, at {flavour.instant})")
    if flavour.name == "postgres":
        db.execute(f"alter database \"{db.name}\" set timezone = 'Asia/Shanghai'")
        epoch = "extract(epoch from at)"
    else:
        db.execute("set global time_zone = '+08:00'")
        cleanup.callback(db.execute, "set global time_zone = default")
        epoch = "unix_timestamp(at)"
    moment = "2024-03-01T09:00:00+09:00"
    write("t", {"id": 1, "local_time": moment, "at": moment}).ok()
    eastern = start_daemon(f'[pool acme]\nurl = "{db.url}"\ndatabase_time_zone = Asia/Tokyo')
    eastern.write("acme", "t", {"id": 2, "local_time": moment, "at": "2024-03-01 09:00"}).ok()
    assert table(db, columns=f"id, local_time, {epoch}") == [
        (1, datetime(2024, 3, 1, 0), 1709251200), (2, datetime(2024, 3, 1, 9), 1709251200)]


@on("postgres")
def test_postgres_types(db, write):
    db.execute("create type mood as enum ('sad', 'ok')",
               "create domain code as varchar(2) check (value <> 'no')")
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    check_column(db, write, "uuid", {f'"{uuid.upper()}"': uuid, '"a0"': REFUSED}, str)
    check_column(db, write, "mood", {'"ok"': "ok", '"glad"': REFUSED})
    check_column(db, write, "code", {'"ab"': "ab", '"abc"': REFUSED})
    assert failure(write("t", {"id": -1, "v": "no"})) == "constraint"
    check_column(db, write, "text[]", {
        r'["a,b",null,"NULL","","\"\\{"]': ["a,b", None, "NULL", "", '"\\{'], "[]": [],
        '"{x,y}"': ["x", "y"], '"x"': REFUSED})
    check_column(db, write, "smallint[]", {
        "[[1,2],[3,null]]": [[1, 2], [3, None]], "[70000]": REFUSED, "[[1],2]": REFUSED})
    check_column(db, write, "bytea[]", {r'["a\u0000"]': [b"a\0"]},
                 lambda cell: [bytes(element) for element in cell])
    check_column(db, write, "interval day", {"5": 5, '"2 days"': 2}, lambda cell: cell.days)
    check_column(db, write, "inet", {'"10.0.0.1"': "10.0.0.1", '"10.0.0.256"': REFUSED})


@on("mariadb")
def test_mariadb_types(db, write):
    check_column(db, write, "enum('2', '1')", {"1": "1", '"3"': REFUSED})
    check_column(db, write, "bigint unsigned", {"18446744073709551615": 2**64 - 1, "-1": REFUSED})
    check_column(db, write, "varchar(9) character set latin1", {'"é"': "é", '"日"': REFUSED})
    check_column(db, write, "tinytext", {f'"{"é" * 127}"': "é" * 127, f'"{"é" * 128}"': REFUSED})
    check_column(db, write, "datetime", {'"2026-01-01 00:00:00.5"': REFUSED})
    db.execute("create table u (id int primary key, at timestamp not null)")
    assert failure(write("u", {"id": 1, "at": None}, statement_type="upsert")) == "constraint"


CLEAN = "id,unit_price,day,name\n1,1234.5,2026-12-31,Müller\n2,-0.25,2026-02-01,\n"
AS_SAVED = [
    ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    ("Prices 2026\n\nID;Unit Price;Day;Name\n1;1.234,50;31.12.2026;Müller\n\n;;;\n"
     "2; -0,25 ;1.2.2026;\n", {}),
    ("Id\tUNIT_PRICE\tday\tname\n 1 \t1 234.5\t2026/12/31\tMüller\n2\t-.25\t2026/02/01\t", {}),
    ('id,unit_price,day,name\n1,"1,234.50",12/31/2026,Müller\n2,-0.25,02/01/2026,\n',
     {"date_format": "MM/dd/yyyy"}),
    (CLEAN.encode("cp1252"), {"encoding": "windows-1252"}),
    (gzip.compress(CLEAN.encode()), {"headers": {"Content-Encoding": "gzip"}}),
]


@portable
def test_files_as_people_save_them(db, write):
    db.execute("create table t (id int, unit_price decimal(9, 2), day date, name varchar(9))")
    write("t", CLEAN, format="csv").ok()
    clean = table(db)
    assert [(Decimal(str(row[1])), str(row[2]), row[3]) for row in clean] == [
        (Decimal("1234.5"), "2026-12-31", "Müller"), (Decimal("-0.25"), "2026-02-01", None)]
    for body, options in AS_SAVED:
        db.execute("delete from t")
        write("t", body, format="csv", **options).ok()
        assert table(db) == clean, body

    for body, option in (('id,unit_price\n1,"1,234"\n', "decimal"),
                         ("id;unit_price\n1;1.230\n", "decimal"),
                         ("id,day\n1,03/04/2026\n", "date_format")):
        error = write("t", body, format="csv")["error"]
        assert (error["code"], error["line"]) == ("bad_value", 2) and option in error["hint"]
    assert table(db) == clean
