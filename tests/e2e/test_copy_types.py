"""Each engine's types, at their extremes, into every engine: equal or refused, never altered."""

import json
import re
import struct
from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import product

import pytest

from harness.engines import IS_MYSQL
from type_cases import ENGINES, Json, Real, add_types, cases_of, create, fill


def read_text(db, cases):
    """Both rows, each value as the engine itself spells it in full."""
    def spelling(i, case):
        if db.engine == "postgres" and case.type.startswith("char("):
            return f"textin(bpcharout(c{i}))"  # a cast would drop its padding
        if db.engine == "postgres":
            return f"to_json(c{i})::text" if isinstance(case.value, list) else f"c{i}::text"
        if db.engine == "mariadb" and isinstance(case.value, Real):
            return f"cast(c{i} as double)"
        return f"c{i}"

    columns = ", ".join(spelling(i, case) for i, case in enumerate(cases))
    return db.rows(f"select {columns} from t order by id")


def exactly(document):
    return json.loads(str(document), parse_float=Decimal)


def is_equal(expected, found, engine):
    match expected:
        case bool() if not isinstance(found, bytes):
            return found == (str(expected).lower() if engine == "postgres" else int(expected))
        case Real():
            return struct.pack("f", expected) == struct.pack("f", float(found))
        case float():
            return repr(float(found)) == repr(expected)
        case int() if isinstance(found, bytes):  # MariaDB's bit
            return int.from_bytes(found) == expected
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
    cases = [case for case in cases_of(source) if target_engine not in case.refused_by]
    source.execute(create("t", cases) + fill(source, "t", cases))
    add_types(twin)
    twin.execute(create("t", cases))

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
    # MySQL spells a document its own way.
    respelt = (Decimal, Json) if IS_MYSQL else Decimal
    assert [(case, old, new) for case, old, new in zip(cases, before, after) if old != new
            and not ((isinstance(case.value, respelt) or not case.type)
                     and is_equal(case.value, new, source_engine))] == []


@pytest.mark.parametrize("source_engine, target_engine", product(ENGINES, ENGINES))
def test_the_rest_is_refused_by_name(new_db, penstock, source_engine, target_engine):
    source, target = new_db(source_engine), new_db(target_engine)
    cases = [case for case in cases_of(source) if target_engine in case.refused_by]
    source.execute(*(create(f"t{i}", [case]) + fill(source, f"t{i}", [case])
                     for i, case in enumerate(cases)))

    # Within SQLite, only a flag such as this has values read by their types.
    flags = ("--decimal", "point") if source_engine == target_engine == "sqlite" else ()
    results = [penstock("copy", source.url, target.url, f"t{i}", *flags)
               for i in range(len(cases))]
    assert [(case, result.stderr) for case, result in zip(cases, results)
            if result.status != 1 or 'column "c0"' not in result.stderr] == []


@pytest.mark.parametrize("form", ("json", "csv"))
def test_what_query_prints_is_put_back_unchanged(db, daemon, write, form):
    # A value that its own engine refuses does not fit its column's type.
    cases = [case for case in cases_of(db) if db.engine not in case.refused_by]
    if db.engine == "postgres":
        db.execute(f"alter database {db.name} set timezone = 'America/New_York'")
    # CSV does not say what a value in a column without a type is.
    cases = [case for case in cases if case.type or form == "json"]
    db.execute(create("t", cases) + fill(db, "t", cases))
    before = read_text(db, cases)
    printed = daemon.post("/v1/query", "select * from t", database=db, format=form).text

    for batch_size in (0, 1):
        db.execute("delete from t")
        write("t", printed, format=form, batch_size=batch_size).ok()
        after = read_text(db, cases)
        assert [(case, old, new) for case, old, new in zip(cases, before[0], after[0])
                if old != new and not is_laid_out_anew(case, form, new)] == []
        assert after[1] == before[1]


def is_laid_out_anew(case, form, found):
    """In a row of JSON, a document loses its line breaks and the spaces around it."""
    return form == "json" and isinstance(case.value, Json) and is_equal(case.value, found, None)


def test_postgres_keeps_its_own_types(new_db, penstock):
    source, target = new_db("postgres"), new_db("postgres")
    names = ["money", "bit varying", "time with time zone", "xml", "point", "box", "tstzrange",
             "int4multirange", "tsvector", "macaddr8", "circle[]"]
    source.execute(f"create table t ({', '.join(f'c{i} {name}' for i, name in enumerate(names))})")
    assert penstock("copy", source.url, target.url).status == 0
    assert [name for name, in target.rows(
        "select format_type(atttypid, atttypmod) from pg_attribute"
        " where attrelid = 't'::regclass and attnum > 0 order by attnum")] == names


@pytest.mark.skipif(IS_MYSQL, reason="its default sql_mode forbids zero dates")
def test_the_hints_for_what_only_mariadb_holds(new_db, penstock):
    source, target = new_db("mariadb"), new_db("postgres")
    source.execute("create table t (day date); insert into t values ('0000-00-00')")
    assert "zeroDateTimeBehavior=convertToNull" in penstock("copy", source.url, target.url).stderr
    url = source.url + "?zeroDateTimeBehavior=convertToNull"
    assert penstock("copy", url, target.url).status == 0
    assert target.rows("select * from t") == [(None,)]


@pytest.mark.skipif(not IS_MYSQL, reason="MariaDB has vectors only from 11.7")
@pytest.mark.engines("mariadb")
def test_vectors(db, new_db, daemon, write, penstock):
    twin = new_db("mariadb")
    for each in (db, twin):
        each.execute("create table t (v vector(2))")
    write("t", [{"v": [1, -0.5]}] * 5).ok()
    assert write("t", {"v": [1, "a"]}).code == write("t", {"v": [1, 2, 3]}).code == "bad_value"
    assert "AS BINARY" in daemon.post("/v1/query", "select v from t", database=db).text
    write("t", daemon.post("/v1/query", "select cast(v as binary) v from t", database=db).text).ok()
    assert penstock("copy", db.url, twin.url).status == 0
    assert twin.rows("select hex(v) from t") == [(struct.pack("<ff", 1, -0.5).hex().upper(),)] * 10


def test_within_sqlite_values_keep_their_spelling(new_db, start_daemon):
    source, target = new_db("sqlite"), new_db("sqlite")
    source.execute("""
        create table t (at datetime primary key, ok boolean, n int, price decimal(5, 2),
                        code varchar(2), doc json, id uuid, size real, photo blob);
        insert into t values
            ('2026-01-02T03:04:05.000Z', 't', '', 0.1 + 0.2, 'long', '{\n "a": 1}', 'AB', 9e999,
             x'00ff'),
            ('2026-01-02 03:04:05', 2, 1.5, 1.234, '07', 'null', null, 0.5, null),
            ('0000-00-00 00:00:00', 0, 9223372036854775807, 1e20, '', 1, null, null, x''),
            (1700000000, null, 'n/a', '', null, 'no', null, null, null)""")
    daemon = start_daemon(pools={"a": source.url, "b": target.url})
    everything = "select *, typeof(price) from t order by at"
    assert daemon.run("copy", "a", "b").status == 0
    assert target.rows(everything) == source.rows(everything)

    source.execute("update t set ok = 'f' where ok = 't'; delete from t where ok = 0")
    [table] = daemon.run("copy", "a", "b", "--existing", "mirror", "--json").json["tables"]
    assert (table["inserted"], table["updated"], table["deleted"]) == (0, 1, 1)
    assert target.rows(everything) == source.rows(everything)


@pytest.mark.engines("postgres")
def test_verbatim_is_only_for_sqlite(db, penstock, tmp_path):
    db.execute("create table t (id int)")
    (tmp_path / "t.json").write_text('{"id": 1}')
    result = penstock("put", db.url, "t", tmp_path / "t.json", "--verbatim")
    assert "only for SQLite" in result.stderr and db.count("t") == 0, result


@pytest.mark.engines("postgres", "mariadb")
def test_empty_text_in_sqlite_is_null_where_no_text_belongs(new_db, db, penstock):
    source = new_db("sqlite")
    types = "integer real decimal(5,2) boolean date time datetime uuid json text".split()
    source.execute(f"create table t ({', '.join(f'c{i} {name}' for i, name in enumerate(types))});"
                   f"insert into t values ({', '.join([repr('')] * len(types))})")
    assert penstock("copy", source.url, db.url).status == 0
    assert db.rows("select * from t") == [(None,) * 9 + ("",)]


@pytest.mark.parametrize("kind, literal, told, flags, stored", [
    ("datetime", "1717243200123", None, (), "2024-06-01 12:00:00.123"),
    ("datetime", "1717243200", "--epoch-unit s", ("--epoch-unit", "s"), "2024-06-01 12:00:00"),
    ("datetime", "1717243200.5", "--epoch-unit s", ("--epoch-unit", "s"), "2024-06-01 12:00:00.5"),
    ("datetime", "'2024-06-01T14:00+02:00'", None, (), "2024-06-01 12:00:00"),
    ("datetime", "2460463", "Julian day", ("t", "--query", "select datetime(v) as v from t"),
     "2024-06-01 12:00:00"),
    ("date", "20240601", None, (), "2024-06-01"),
    ("date", "'01/06/2024'", "--date-format", ("--date-format", "dd/MM/yyyy"), "2024-06-01"),
    ("integer", "'1,234'", "--decimal", ("--decimal", "point"), "1234"),
    ("boolean", "'yes'", None, (), "true"),
])
def test_what_sqlite_let_in_is_read_as_put_reads_it(new_db, penstock, kind, literal, told, flags,
                                                    stored):
    source, target = new_db("sqlite"), new_db("postgres")
    source.execute(f"create table t (v {kind}); insert into t values ({literal})")
    if told:
        assert told in penstock("copy", source.url, target.url).stderr
    result = penstock("copy", source.url, target.url, *flags)
    assert result.status == 0 and target.value("select v::text from t") == stored, result


def test_a_byte_that_is_not_utf8_is_named_with_its_row(new_db, start_daemon):
    source, target = new_db("sqlite"), new_db("sqlite")
    source.execute("create table t as with recursive n(i) as (select 1 union all select i + 1"
                   " from n where i < 9000)"
                   " select cast(iif(i = 8999, x'4dfc6c6c6572', i) as text) as name from n")
    daemon = start_daemon(pools={"a": source.url, "b": target.url})
    for ends in (("a", "b"), (source.url, target.url)):
        told = daemon.run("copy", *ends).stderr
        assert 'row 8999, column "name"' in told and "its byte 2 is 0xFC" in told


REFUSED = None
EXISTING = {
    ("mariadb", "postgres"): [
        ("bit(4)", "b'1010'", "varbit", "1010"), ("bit(4)", "b'0010'", "bit(4)", "0010"),
        ("bit(1)", "1", "bit(1)", "1"), ("bit(64)", "1", "varbit", "0" * 63 + "1"),
        ("bit(4)", "b'1010'", "integer", "10"), ("boolean", "true", "integer", "1"),
        ("bit(4)", "b'1010'", "bit(3)", REFUSED),
        ("longtext", "'123'", "jsonb", "123"), ("json", "'\"a\"'", "text", '"a"'),
        ("time", "'-838:59:59'", "interval", "-838:59:59"), ("boolean", "5", "smallint", "5"),
        ("point", "point(1, 2)", "point", "(1,2)"),
        ("point", "st_geomfromtext('point(1 2)', 3857)", "point", REFUSED),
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
        ("integer", "69", "year", REFUSED), ("text[]", "'{b,a}'", "set('a', 'b')", "a,b"),
        ("interval", "'-25:30:00'", "time", -timedelta(hours=25.5)),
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
