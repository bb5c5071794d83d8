"""Each engine's types, at their extremes, into every engine: equal or refused, never altered."""

import json
import re
import struct
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import product
from typing import NamedTuple
from uuid import UUID

import pytest

ENGINES = ("sqlite", "postgres", "mariadb")
ALL = "sqlite postgres mariadb"
AN_ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
AWKWARD = " Müller\t\"'😀\u2028,\r\n\\N \\x41 "
LAID_OUT = ' {"b": 1.10,\n "a": 12345678901234567890123}\n'
LAST = datetime(9999, 12, 31, 23, 59, 59, 999999)


class Json(str):
    """A document's text."""


class Real(float):
    """A number that is equal to another if they are the same in 32 bits."""


class Case(NamedTuple):
    type: str
    literal: str
    value: object
    refused_by: str = ""


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def plain(column_type, *values, refused_by=""):
    return [Case(column_type, quoted(str(value)), value, refused_by) for value in values]


def signed(column_type, bits):
    return plain(column_type, -2 ** (bits - 1), 2 ** (bits - 1) - 1)


DOUBLES = (1.7976931348623157e308, 5e-324, 0.30000000000000004, -1e22, 2.0 ** 63)
REALS = tuple(map(Real, (3.4028234e38, 1.1754944e-38, 0.1, 16777216)))
DOCUMENTS = tuple(map(Json, ("null", "true", "1.10", '"text"', '"null"', '"[1]"', '""', "{}",
                             '[null, {"é": "\\n"}]')))
DATES = (date(1, 1, 1), date(9999, 12, 31))
TIMES = (time(0), time(23, 59, 59, 999999))

CASES = {
    "postgres": [
        *plain("boolean", True, False),
        *signed("smallint", 16), *signed("integer", 32), *signed("bigint", 64),
        *plain("oid", 2 ** 32 - 1),
        *plain("numeric(15, 2)", Decimal("-9999999999999.99")),
        *plain("numeric(65, 30)", Decimal("9" * 35 + "." + "9" * 30)),
        *plain("numeric(2, -3)", Decimal(99000)), *plain("numeric(3, 5)", Decimal("0.00999")),
        *plain("numeric", Decimal("1e-30")),
        *plain("numeric", Decimal("1e-31"), Decimal("1e100"), Decimal("NaN"), Decimal("-Infinity"),
               refused_by="mariadb"),
        *plain("real", *REALS), *plain("real", Real(1e-45)), *plain("float8", *DOUBLES),
        *plain("float8", float("inf"), refused_by="mariadb"),
        *plain("float8", float("nan"), refused_by="mariadb sqlite"),
        *plain("text", "", AWKWARD, "007", "null", "x" * 70_000), *plain("varchar(2)", "😀😀"),
        Case("char(3)", "'a'", "a  "), *plain('"char"', "a"), *plain("name", "n" * 63),
        Case("bytea", "''", b""), Case("bytea", r"'\x00ff5c783431'", b"\0\xff\\x41"),
        *plain("date", *DATES), *plain("time", *TIMES), *plain("timestamp", datetime.min, LAST),
        *plain("date", "infinity", refused_by="sqlite mariadb"),
        *plain("timestamptz", "-infinity", refused_by="sqlite mariadb"),
        *plain("date", "0044-03-15 BC", "10000-01-01", refused_by=ALL),
        *plain("timestamp", "0044-03-15 12:00:00 BC", "10000-01-01 00:00:00", refused_by=ALL),
        *plain("timestamptz", "0044-03-15 12:00:00+00 BC", refused_by=ALL),
        Case("time", "'24:00:00'", timedelta(hours=24)),
        Case("timestamptz", "'0001-01-01 09:00+09'", datetime.min),
        Case("timestamptz", f"'{LAST}Z'", LAST),
        *plain("timetz", "23:59:59.999999-15:59"),
        Case("interval", "'-1 year 2 days -3.000001 s'", "-1 years +2 days -00:00:03.000001"),
        *plain("uuid", UUID(AN_ID)),
        *plain("json", *DOCUMENTS, Json(LAID_OUT)), *plain("jsonb", *DOCUMENTS),
        *plain("json", Json('"\\u0000"')),
        *plain("bit(4)", "0010"), *plain("varbit", "", "0" + "1" * 70),
        Case("money", "-92233720368547758.08", "-$92,233,720,368,547,758.08"),
        *plain("inet", "::1/64"), *plain("cidr", "10.0.0.0/8"),
        *plain("macaddr", "08:00:2b:01:02:03"), *plain("macaddr8", "08:00:2b:01:02:03:04:05"),
        *plain("xml", "<a> b </a>"), *plain("point", "(0.1,2)"), *plain("box", "(1,1),(0,0)"),
        *plain("int4range", "[1,5)", "empty"), *plain("tsvector", "'a':1"),
        *plain("pg_lsn", "16/B374D848"), *plain("mood", " so so"), *plain("pair", '(1,"a b")'),
        *plain("positive", 7),
        Case("int[]", "'{{1,NULL},{3,4}}'", [[1, None], [3, 4]]), Case("int[]", "'{}'", []),
        Case("text[]", r"""'{"NULL",NULL,"","a\"\\ ,}"}'""", ["NULL", None, "", 'a"\\ ,}']),
        Case("boolean[]", "'{t,f}'", [True, False]),
        Case("mood[]", """'{" so so",NULL}'""", [" so so", None]), Case("mood[]", "'{}'", []),
        Case("int[]", "'[0:1]={1,2}'", "[0:1]={1,2}", "sqlite mariadb"),
    ],
    "mariadb": [
        Case("boolean", "true", True), Case("boolean", "false", False),
        Case("boolean", "5", 5, ALL),
        Case("bit(1)", "1", True), Case("bit(1)", "0", False),
        Case("bit(4)", "b'1010'", 10), Case("bit(64)", "~0", 2 ** 64 - 1),
        *(case for name, bits in (("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32),
                                  ("bigint", 64))
          for case in signed(name, bits) + plain(f"{name} unsigned", 2 ** bits - 1)),
        *plain("int(5) zerofill", 0, 10), *plain("year", 1901, 2155),
        *plain("decimal(65, 30)", Decimal("-" + "9" * 35 + "." + "9" * 30)),
        *plain("decimal(5, 2) zerofill", Decimal("0.50")),
        *plain("decimal(38, 38)", Decimal("1e-38"), refused_by="mariadb"),
        *plain("float", *REALS), *plain("double", *DOUBLES),
        *plain("float(7, 2)", Decimal("1234.56")), *plain("double(15, 5)", Decimal("0.00001")),
        *plain("char(3)", "", " a"), *plain("varchar(2)", "😀😀"),
        *plain("varchar(9) character set latin1", "Müller€"),
        *plain("tinytext", "t" * 255), *plain("mediumtext", "x" * 70_000), *plain("text", "007"),
        Case("longtext", f"x'{AWKWARD.encode().hex()}'", AWKWARD),
        Case("text", "x'610062'", "a\0b", "postgres"),
        Case("binary(3)", "'a'", b"a\0\0"), Case("varbinary(3)", "''", b""),
        *(Case(name, "x'00ff5c783431'", b"\0\xff\\x41")
          for name in ("tinyblob", "blob", "mediumblob", "longblob")),
        *plain("date", *DATES), *plain("time(6)", *TIMES),
        *plain("datetime(6)", datetime.min, LAST),
        *plain("time", "838:59:59", "-00:00:01", refused_by=ALL),
        *plain("date", "0000-00-00", "2026-00-15", "0000-01-01", refused_by=ALL),
        *plain("timestamp(6) null", datetime(1970, 1, 1, 0, 0, 1),
               datetime(2038, 1, 19, 3, 14, 7, 999999)),
        *plain("enum('2', '1', '')", "1", ""), *plain("set('2', '1', 'a')", "", "1", "2,a"),
        *(Case("json", f"convert(x'{text.encode().hex()}' using utf8mb4)", Json(text))
          for text in (*DOCUMENTS, LAID_OUT)),
        *plain("uuid", UUID(AN_ID)), *plain("inet6", "::1"), *plain("inet4", "10.0.0.1"),
        Case("point", "point(1, 2)", struct.pack("<IBIdd", 0, 1, 1, 1, 2)),
    ],
    "sqlite": [
        Case("boolean", "1", True), Case("boolean", "0", False), Case("boolean", "2", 2, ALL),
        *signed("integer", 64), *signed("smallint", 16),
        *plain("integer", 1.5, "many", 1e19, refused_by=ALL),
        *plain("real", 0.30000000000000004, -1e22, 2.0 ** 63, 3.0),
        Case("real", "1e999", float("inf"), "mariadb"),
        *plain("decimal(15, 2)", Decimal("-9999999999999.99")),
        *plain("decimal(5, 2)", Decimal("0.125"), Decimal(1000), refused_by=ALL),
        *plain("numeric", Decimal(2 ** 63 - 1), Decimal("1e-20")),
        *plain("decimal_text", Decimal("1" * 30 + ".5")),
        *plain("text", "", AWKWARD, "007", "x" * 70_000),
        *plain("varchar(2)", "😀😀"), *plain("varchar(2)", "long", refused_by=ALL),
        Case("text", "'a' || char(0) || 'b'", "a\0b", "postgres"),
        Case("text", "cast(x'ff' as text)", None, ALL), Case("text", "x'41'", None, ALL),
        Case("blob", "x''", b""), Case("blob", "x'00ff5c783431'", b"\0\xff\\x41"),
        Case("blob", "1", None, ALL),
        *plain("date", *DATES), *plain("time", *TIMES), *plain("datetime", datetime.min, LAST),
        *plain("timestamptz", LAST), *plain("date", "2026-02-30", "soon", refused_by=ALL),
        *plain("datetime", "2026-01-01 00:00:00.1234567", refused_by=ALL),
        Case("datetime", "2461041.5", None, ALL),
        *plain("uuid", UUID(AN_ID)),
        *plain("json_text", *DOCUMENTS, Json(LAID_OUT)), *plain("json", Json("12")),
        *plain("json_text", "not JSON", refused_by=ALL),
        Case("", "'007'", "007"), Case("", "9223372036854775807", 2 ** 63 - 1),
        Case("", "0.30000000000000004", 0.30000000000000004), Case("", "1.0", 1.0),
        Case("", "x'41'", None, ALL),
    ],
}

PRELUDES = {
    "postgres": "create type mood as enum (' so so'); create type pair as (n int, t text);"
                " create domain positive as int check (value > 0);",
    "mariadb": "set sql_mode = '', time_zone = '+00:00';",
    "sqlite": "",
}


def create(table, cases):
    columns = ", ".join(f"c{i} {case.type}" for i, case in enumerate(cases))
    return f"create table {table} (id int primary key, {columns});"


def fill(table, cases):
    return (f"insert into {table} values (1, {', '.join(case.literal for case in cases)}),"
            f" (2{', null' * len(cases)});")


def read_text(db, cases):
    """Both rows, each value as the engine itself spells it in full."""
    def spelling(i, case):
        if db.engine == "postgres":
            return f"to_json(c{i})::text" if isinstance(case.value, list) else f"c{i}::text"
        if db.engine == "mariadb" and isinstance(case.value, Real):
            return f"cast(c{i} as double)"
        return f"c{i}"

    columns = ", ".join(spelling(i, case) for i, case in enumerate(cases))
    return db.rows(f"select {columns} from t order by id")


def exactly(document):
    return json.loads(document, parse_float=Decimal)


def is_equal(expected, found, engine):
    match expected:
        case bool():
            return found == (str(expected).lower() if engine == "postgres" else int(expected))
        case Real():
            return struct.pack("f", expected) == struct.pack("f", float(found))
        case float():
            return repr(float(found)) == repr(expected)
        case int() | Decimal():
            return Decimal(str(found)) == expected or str(found) == str(expected) == "NaN"
        case bytes():
            return found == (f"\\x{expected.hex()}" if engine == "postgres" else expected)
        case datetime():
            moment = datetime.fromisoformat(re.sub(r"([+-]\d\d)$", r"\1:00", str(found)))
            if moment.tzinfo:
                moment = moment.astimezone(timezone.utc).replace(tzinfo=None)
            return moment == expected
        case time():
            if isinstance(found, timedelta):
                return (datetime.min + found).time() == expected
            return time.fromisoformat(found) == expected
        case timedelta():
            return found in (expected, "24:00:00")
        case Json():
            return exactly(found) == exactly(expected)
        case list():
            return json.loads(found) == expected
        case _:
            return str(found) == str(expected)


@pytest.fixture
def new_utc_db(new_db):
    def make(engine):
        db = new_db(engine)
        if engine == "postgres":
            db.execute(f"alter database {db.name} set timezone = 'UTC'")
        return db

    return make


@pytest.mark.parametrize("source_engine, target_engine", product(ENGINES, ENGINES))
def test_values_arrive_equal_and_come_back(new_utc_db, penstock, source_engine, target_engine):
    source, target, twin = map(new_utc_db, (source_engine, target_engine, source_engine))
    cases = [case for case in CASES[source_engine] if target_engine not in case.refused_by]
    schema = PRELUDES[source_engine] + create("t", cases)
    source.execute(schema + fill("t", cases))
    twin.execute(schema)

    result = penstock("copy", source.url, target.url)
    assert result.status == 0, result
    values, nulls = read_text(target, cases)
    assert [(case, found) for case, found in zip(cases, values)
            if not is_equal(case.value, found, target_engine)] == []
    assert set(nulls) == {None}

    result = penstock("copy", target.url, twin.url)
    assert result.status == 0, result
    before, after = read_text(source, cases)[0], read_text(twin, cases)[0]
    # A decimal without a scale may have gained zeros, and what has no type has become text.
    assert [(case, old, new) for case, old, new in zip(cases, before, after) if old != new
            and not ((isinstance(case.value, Decimal) or not case.type)
                     and is_equal(case.value, new, source_engine))] == []


@pytest.mark.parametrize("source_engine, target_engine", product(ENGINES, ENGINES))
def test_the_rest_is_refused_by_name(new_db, penstock, source_engine, target_engine):
    source, target = new_db(source_engine), new_db(target_engine)
    cases = [case for case in CASES[source_engine] if target_engine in case.refused_by]
    source.execute(PRELUDES[source_engine] + "".join(
        create(f"t{i}", [case]) + fill(f"t{i}", [case]) for i, case in enumerate(cases)))

    results = [penstock("copy", source.url, target.url, f"t{i}") for i in range(len(cases))]
    assert [(case, result.stderr) for case, result in zip(cases, results)
            if result.status != 1 or 'column "c0"' not in result.stderr] == []


REFUSED = None
EXISTING = {
    ("mariadb", "postgres"): [
        ("bit(4)", "b'1010'", "varbit", "1010"), ("bit(4)", "b'0010'", "bit(4)", "0010"),
        ("bit(1)", "1", "bit(1)", "1"), ("bit(64)", "1", "varbit", "0" * 63 + "1"),
        ("bit(4)", "b'1010'", "integer", "10"), ("boolean", "true", "integer", "1"),
        ("bit(4)", "b'1010'", "bit(3)", REFUSED),
        ("longtext", "'123'", "jsonb", "123"), ("json", "'\"a\"'", "text", '"a"'),
        ("time", "'-838:59:59'", "interval", "-838:59:59"),
        ("bigint", "9007199254740992", "float8", "9.007199254740992e+15"),
        ("bigint", "9007199254740993", "float8", REFUSED),
        ("decimal(30, 25)", "0.1", "real", "0.1"),
        ("decimal(30, 9)", "0.123456789", "real", REFUSED),
        ("double", "0.1", "real", "0.1"), ("double", "0.1000000001", "real", REFUSED),
        ("datetime", "'2026-01-01 12:00'", "date", REFUSED),
        ("datetime", "'2026-01-01 12:00'", "time", REFUSED),
    ],
    ("postgres", "mariadb"): [
        ("varbit", "'10'", "bit(8)", b"\x02"), ("bit(4)", "'0101'", "int", 5),
        ("bit(1)", "'1'", "bit(1)", b"\x01"), ("varbit", "'100'", "bit(2)", REFUSED),
        ("integer", "1", "enum('2', '1')", "1"), ("integer", "1", "set('2', '1')", "1"),
        ("integer", "0", "int auto_increment unique", 0),
        ("text", "'😀'", "varchar(9) character set latin1", REFUSED),
        ("timestamp", "'2026-01-01 00:00:00.5'", "datetime", REFUSED),
        ("timestamptz", "'2040-01-01Z'", "timestamp null", REFUSED),
        ("integer", "69", "year", REFUSED),
        ("bytea", "'abc'", "binary(3)", b"abc"), ("bytea", "'a'", "binary(3)", REFUSED),
    ],
    ("postgres", "postgres"): [
        ("float8[]", "'{0.1000000001}'", "real[]", REFUSED),
        ("bytea[]", "'{a}'", "text[]", REFUSED),
        ("jsonb[]", """'{"{}"}'""", "jsonb[]", '{"{}"}'),
    ],
}


@pytest.mark.parametrize("engines", EXISTING, ids="-".join)
def test_into_columns_of_other_types(new_db, penstock, engines):
    source, target = map(new_db, engines)
    pairs = list(enumerate(EXISTING[engines]))
    source.execute(*(f"create table t{i} (v {kind}); insert into t{i} values ({literal})"
                     for i, (kind, literal, _, _) in pairs))
    target.execute(*(f"create table t{i} (v {kind})" for i, (_, _, kind, _) in pairs))
    column = "v::text" if target.engine == "postgres" else "v"

    kept = [(i, pair) for i, pair in pairs if pair[3] is not REFUSED]
    result = penstock("copy", source.url, target.url, *(f"t{i}" for i, _ in kept))
    assert result.status == 0, result
    assert ([(*pair[:3], target.value(f"select {column} from t{i}")) for i, pair in kept]
            == [pair for _, pair in kept])

    for i, pair in pairs:
        if pair[3] is REFUSED:
            result = penstock("copy", source.url, target.url, f"t{i}")
            assert result.status == 1 and f'table "t{i}"' in result.stderr, (pair, result)


def test_a_float_is_rounded_when_asked(new_db, penstock):
    source, target = new_db("sqlite"), new_db("postgres")
    source.execute("create table t (v real); insert into t values (0.1000000001)")
    target.execute("create table t (v real)")
    assert "--excess-digits round" in penstock("copy", source.url, target.url).stderr
    assert penstock("copy", source.url, target.url, "--excess-digits", "round").status == 0
    assert target.value("select v::text from t") == "0.1"


def test_the_bits_of_a_query(new_db, penstock):
    source, target = new_db("mariadb"), new_db("postgres")
    source.execute("create table t (v bit(4)); insert into t values (b'0010')")
    target.execute("create table t (v varbit)")
    assert penstock("copy", source.url, target.url, "t", "--query", "select v from t").status == 0
    assert target.value("select v from t") == "0010"


def test_arrays_through_odbc(new_db, penstock):
    source, target = new_db("odbc_postgres"), new_db("sqlite")
    source.execute("create table words as select '{a,NULL}'::text[] as v",
                   "create table numbers as select '{}'::int[] as v")
    assert penstock("copy", source.url, target.url, "words").status == 0
    assert target.value("select v from words") == '["a",null]'
    assert 'column "v"' in penstock("copy", source.url, target.url, "numbers").stderr
