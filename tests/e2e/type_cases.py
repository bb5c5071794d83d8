"""Each engine's types, with their extreme and odd values, and the engines that cannot hold them."""

import struct
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from harness.engines import IS_MYSQL

ENGINES = ("sqlite", "postgres", "mariadb")
ALL = "sqlite postgres mariadb"
LONG_NUMBERS_REFUSED_BY = "mariadb" if IS_MYSQL else ""
ZEROS_REFUSED_BY = ALL if IS_MYSQL else "sqlite postgres"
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

# As a case's value: whatever text the source gives for it.
TEXT = object()

SERVER_TYPES = {
    "line": ["{1,-1,0.30000000000000004}"], "lseg": ["[(0,0),(1e308,-0)]"],
    "path": ["[(0,0),(1,1)]", "((0,0),(1,1))"], "polygon": ["((0,0),(1,1),(1,0))"],
    "circle": ["<(1,2),3>"], "point": ["(NaN,Infinity)"], "box[]": ["{(1,1),(0,0);(3,3),(2,2)}"],
    "inet": ["10.0.0.1/8"], "xml": ["text <b/> and &amp; more", ""],
    "int8range": ["(,)"], "numrange": ["(0.1,1e3]"], "int4multirange": ["{[1,2),[5,)}", "{}"],
    "daterange": ['["0044-03-15 BC",10000-01-01)', "[-infinity,infinity]"],
    "tstzrange": ['["0044-03-15 12:00Z BC","2026-01-01 00:00:00.5+09")'],
    "tsmultirange": ['{["2026-01-01 12:00",)}', "{}"], "stay": ["[2026-02-01,2026-03-01)"],
    "tsvector": ["", "'it''s':1A,2"], "tsquery": ["a & !b:*"], "jsonpath": ["$.a ? (@ > 1)"],
    "tid": ["(1,2)"], "xid": ["4294967295"], "xid8": ["18446744073709551615"], "cid": ["1"],
    "pg_snapshot": ["10:20:10,14"], "int2vector": ["1 2"], "oidvector": ["1 2"],
    "regclass": ["pg_class"], "regtype": ["integer"], "regproc": ["now"], "regconfig": ["english"],
    "regprocedure": ["sum(int)"], "regoper": ["||/"], "regoperator": ["+(int,int)"],
    "regcollation": ['"C"'], "regrole": ["pg_monitor"], "regnamespace": ["public"],
    "regdictionary": ["simple"], "txid_snapshot": ["10:20:"], "tsrange": ["(,2026-01-01]"],
    "int8multirange": ["{(,)}"], "nummultirange": ["{[0.10,1)}"], "datemultirange": ["{empty}"],
    "tstzmultirange": ["{[2026-01-01,infinity]}"],
    "aclitem": ["=r/pg_monitor"], "refcursor": ["c"], '"char"': [""],
    "pair": ["(,)", '(,"")', r'(1,"a""\\ ,)")'],
    "visit": [r'(2026-02-01,"0044-03-15 12:00Z BC",t,"\\x00ff","{1,NULL}","(1,a)","""x""",1.5)'],
    "hstore": ["", r'"a b"=>NULL, "{"=>"\"\\"'], "citext": ["Aa"], "ltree": ["a.b", ""],
    "lquery": ["a.*{1}"], "cube": ["(1,2),(3,4)"], "seg": ["1.5 .. 2"],
    "isbn13": ["978-0-393-04002-9"], "query_int": ["1&(2|3)"],
}
ODD_ARRAYS = [
    ("timestamptz[]", '{"0044-03-15 12:00Z BC",infinity,"2026-01-01 00:00+09"}'),
    ("date[]", "[-1:-1][2:3]={{10000-01-01,NULL}}"), ("json[]", '{{"[1]"},{"{}"}}'),
    ("bytea[]", r'[0:0]={"\\x00"}'),
]
NOT_IN_MYSQL = [
    *plain("decimal(38, 38)", Decimal("1e-38")),
    *plain("uuid", UUID(AN_ID)), *plain("inet6", "::1"), *plain("inet4", "10.0.0.1"),
    Case("json", f"convert(x'{LAID_OUT.encode().hex()}' using utf8mb4)", Json(LAID_OUT)),
]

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
        *plain("date", "4714-11-24 BC", "0001-02-29 BC", "10000-01-01", "5874897-12-31",
               refused_by="sqlite mariadb"),
        *plain("timestamp", "4714-11-24 00:00:00 BC", "0044-03-15 12:00:00.5 BC",
               "294276-12-31 23:59:59.999999", refused_by="sqlite mariadb"),
        *plain("timestamptz", "0001-12-31 23:59:59.5+00 BC", "10000-01-01 00:00:00+00",
               refused_by="sqlite mariadb"),
        Case("time", "'24:00:00'", timedelta(hours=24)),
        Case("timestamptz", "'0001-01-01 09:00+09'", datetime.min),
        Case("timestamptz", f"'{LAST}Z'", LAST),
        *plain("timetz", "23:59:59.999999-15:59", "24:00:00+00"),
        Case("interval", "'178956970 years 7 mons 2147483647 days 2562047788:00:54.775807'", TEXT),
        Case("interval", "'-178956970 years -8 mons -2147483648 days -2562047788:00:54.775807'",
             TEXT),
        Case("interval day to hour", "'1 day 2 hours'", TEXT),
        Case("interval", "'-1 year 2 days -3.000001 s'", "-1 years +2 days -00:00:03.000001"),
        *plain("uuid", UUID(AN_ID)),
        *plain("json", *DOCUMENTS), *plain("jsonb", *DOCUMENTS),
        *plain("json", Json(LAID_OUT), refused_by=LONG_NUMBERS_REFUSED_BY),
        *plain("json", Json('"\\u0000"')),
        *plain("bit(4)", "0010"), *plain("varbit", "", "0" + "1" * 70),
        Case("money", "-92233720368547758.08", "-$92,233,720,368,547,758.08"),
        *plain("inet", "::1/64"), *plain("cidr", "10.0.0.0/8"),
        *plain("macaddr", "08:00:2b:01:02:03"), *plain("macaddr8", "08:00:2b:01:02:03:04:05"),
        *plain("xml", "<a> b </a>"), *plain("point", "(0.1,2)"), *plain("box", "(1,1),(0,0)"),
        *plain("int4range", "[1,5)", "empty"), *plain("tsvector", "'a':1"),
        *plain("pg_lsn", "16/B374D848"), *plain("mood", " so so"), *plain("pair", '(1,"a b")'),
        *plain("positive", 7),
        *(Case(name, quoted(text), TEXT) for name, texts in SERVER_TYPES.items() for text in texts),
        Case("int[]", "'{{1,NULL},{3,4}}'", [[1, None], [3, 4]]), Case("int[]", "'{}'", []),
        Case("text[]", r"""'{"NULL",NULL,"","a\"\\ ,}"}'""", ["NULL", None, "", 'a"\\ ,}']),
        Case("boolean[]", "'{t,f}'", [True, False]),
        Case("mood[]", """'{" so so",NULL}'""", [" so so", None]), Case("mood[]", "'{}'", []),
        Case("int[]", "'[0:1]={1,2}'", "[0:1]={1,2}", "sqlite mariadb"),
        *(Case(name, quoted(text), TEXT, "sqlite mariadb") for name, text in ODD_ARRAYS),
        Case("point[]", """'{"(1,2)",NULL}'""", ["(1,2)", None]),
        Case("inet[]", "'{::1}'", ["::1"]), Case("money[]", "'{-1234.5}'", ["-$1,234.50"]),
    ],
    "mariadb": [
        Case("boolean", "true", True), Case("boolean", "false", False),
        *plain("boolean", 5, -128, refused_by="sqlite postgres"),
        Case("bit(1)", "1", True), Case("bit(1)", "0", False),
        Case("bit(4)", "b'1010'", 10), Case("bit(64)", "~0", 2 ** 64 - 1),
        *(case for name, bits in (("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32),
                                  ("bigint", 64))
          for case in signed(name, bits) + plain(f"{name} unsigned", 2 ** bits - 1)),
        *plain("int(5) zerofill", 0, 10), *plain("year", 1901, 2155), Case("year", "0", 0),
        *plain("decimal(65, 30)", Decimal("-" + "9" * 35 + "." + "9" * 30)),
        *plain("decimal(5, 2) zerofill", Decimal("0.50")),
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
        *(Case("time(6)", quoted(text), timedelta(seconds=seconds), "sqlite postgres")
          for text, seconds in (("838:59:59", 3020399), ("-838:59:59", -3020399),
                                ("24:00:00.5", 86400.5), ("-00:00:00.25", -0.25))),
        *plain("date", "0000-00-00", "2026-00-15", refused_by=ZEROS_REFUSED_BY),
        *plain("date", "0000-01-01", refused_by="sqlite postgres"),
        *plain("datetime(6)", "2026-12-00 10:00:00.500000", refused_by=ZEROS_REFUSED_BY),
        *plain("timestamp(6) null", "0000-00-00 00:00:00.000000", refused_by=ZEROS_REFUSED_BY),
        *plain("timestamp(6) null", datetime(1970, 1, 1, 0, 0, 1),
               datetime(2038, 1, 19, 3, 14, 7, 999999)),
        *plain("enum('2', '1', '')", "1", ""), *plain("set('2', '1', 'a')", "", "1", "2,a"),
        *(Case("json", f"convert(x'{text.encode().hex()}' using utf8mb4)", Json(text))
          for text in DOCUMENTS),
        *plain("set('😀', 'it''s', '[1]')", "😀,it's", "[1]"),
        *([] if IS_MYSQL else NOT_IN_MYSQL),
        Case("geometry", "st_geomfromtext('linestring(1 2, 3 4)', 3857)",
             struct.pack("<IBII4d", 3857, 1, 2, 2, 1, 2, 3, 4)),
        Case("geometrycollection", "st_geomfromtext('geometrycollection empty')",
             struct.pack("<IBII", 0, 1, 7, 0)),
        Case("point", "point(1, 2)", struct.pack("<IBIdd", 0, 1, 1, 1, 2)),
    ],
    "sqlite": [
        Case("boolean", "1", True), Case("boolean", "0", False), Case("boolean", "200", 200, ALL),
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
        *plain("json_text", *DOCUMENTS), *plain("json", Json("12")),
        *plain("json_text", Json(LAID_OUT), refused_by=LONG_NUMBERS_REFUSED_BY),
        *plain("json_text", "not JSON", refused_by=ALL),
        Case("", "'007'", "007"), Case("", "9223372036854775807", 2 ** 63 - 1),
        Case("", "0.30000000000000004", 0.30000000000000004), Case("", "1.0", 1.0),
        Case("", "x'41'", None, ALL),
    ],
}

POSTGRES_TYPES = """
    create type mood as enum (' so so');
    create type pair as (n int, t text);
    create domain positive as int check (value > 0);
    create type stay as range (subtype = date);
    create type visit as (day date, at timestamptz, paid boolean, photo bytea, rooms int[],
                          guest pair, notes json, price numeric(3, 2));
    """ + "".join(f"create extension {name};"
                  for name in "hstore citext ltree cube seg isn intarray".split())


def add_types(db):
    if db.engine == "postgres":
        db.execute(POSTGRES_TYPES)


def cases_of(db):
    """The engine's cases, each with its value. The database gets the types that they need."""
    add_types(db)
    texts = [case for case in CASES[db.engine] if case.value is TEXT]
    columns = ", ".join(f"({case.literal}::{case.type})::text" for case in texts)
    values = dict(zip(texts, db.rows(f"select {columns}")[0])) if texts else {}
    return [case._replace(value=values[case]) if case.value is TEXT else case
            for case in CASES[db.engine]]


def create(table, cases):
    columns = ", ".join(f"c{i} {case.type}" for i, case in enumerate(cases))
    return f"create table {table} (id int primary key, {columns});"


def fill(db, table, cases):
    mode = "set sql_mode = '', time_zone = '+00:00';" if db.engine == "mariadb" else ""
    return (f"{mode} insert into {table} values (1, {', '.join(case.literal for case in cases)}),"
            f" (2{', null' * len(cases)});")
