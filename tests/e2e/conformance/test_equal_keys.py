"""A key finds its row again, however its column pads, folds, rounds or collates it."""

import pytest

from .checks import counts
from .flavours import each_flavour, flavour_of, on

pytestmark = each_flavour

# The column's type, then spellings of one key.
KEYS = {
    "sqlite": [
        ("text collate nocase", "a", "A"),
        ("text collate rtrim", "a", "a  "),
        ("char(3)", "a "),
        ("binary(3)", "a"),
        ("decimal(6,2)", "1.5", "1.50", "01.500"),
        ("decimal_text(30,2)", "1.5", "1.50", "01.500"),
        ("decimal_text(30,2)", "0", "-0.0", "0.00"),
        ("real", "0.1", "1e-1"),
        ("real", "0", "-0.0"),
        ("timestamp", "2026-01-02 03:04:05.5", "2026-01-02T03:04:05.500"),
        ("time", "03:04:05", "03:04:05.000"),
    ],
    "postgres": [
        ("char(3)", "a", "a ", "a  "),
        ("varchar(3)", "a "),
        ("citext", "é", "É"),
        ("text collate blind", "e", "É"),
        ("numeric(6,2)", "1.5", "1.50", "01.500"),
        ("numeric", "1", "1.0", "1.00"),
        ("numeric(6)", "0", "-0", "0.0"),
        ("real", "0.1", "1e-1", "0.10000000149"),
        ("float8", "0", "-0.0"),
        ("float8", "NaN"),
        ("timestamp(3)", "2026-01-02 03:04:05.5", "2026-01-02T03:04:05.500"),
        ("time", "03:04:05", "03:04:05.000"),
        ("interval", "1 day", "24 hours"),
        ("interval second(0)", "1.4 seconds"),
        ("interval hour", "90 minutes"),
        ("timetz(0)", "03:04:05.4+01"),
        ("inet", "::1", "0:0:0:0:0:0:0:1"),
        ("jsonb", '{"a":1}', '{ "a": 1.0 }'),
        ("char(3)[]", "{a}", '{"a "}'),
        ("real[]", "{0.1}"),
    ],
    "mariadb": [
        ("binary(3)", "a", "a\0", "a\0\0"),
        ("binary(3)", ""),
        ("varbinary(3)", "a\0"),
        ("char(3)", "a ", "A"),
        ("char(3) collate utf8mb4_bin", "a ", "a"),
        ("char(3) collate utf8mb4_nopad_bin", "a ", "a"),
        ("char(3) character set latin1 collate latin1_nopad_bin", "a ", "a"),
        ("varchar(3) collate utf8mb4_general_ci", "e", "É "),
        ("varchar(3) collate utf8mb4_unicode_ci", "ss", "ß"),
        ("varchar(3) collate utf8mb4_nopad_bin", "a "),
        ("varchar(3) character set latin1", "é", "E"),
        ("decimal(6,2)", "1.5", "1.50", "01.500"),
        ("float", "0.1", "1e-1"),
        ("float(7,2)", "0.1", "0.10"),
        ("float(7,5)", "0.00001"),
        ("double", "0", "-0.0"),
        ("double(7,2)", "1234.1"),
        ("datetime(3)", "2026-01-02 03:04:05.5", "2026-01-02T03:04:05.500"),
        ("time", "03:04:05", "03:04:05.000"),
        ("set('a', 'b')", "b,a", "a,b", "a,b,a"),
        ("inet6", "::1", "0:0:0:0:0:0:0:1"),
    ],
}

EXTRAS = """
    create extension citext;
    create collation blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"""


def lacks(db, type_name):
    return db.url.startswith("mysql:") and ("nopad" in type_name or type_name in ("inet6", "uuid"))


def trouble_with(db, write, table, spellings):
    """What goes wrong with this key, if anything does."""
    def send(*changes):
        return write(table, [{"op": op, "k": key, "a": 1} for op, key in changes], type_field="op")

    first = send(("upsert", spellings[0]))
    if first.code == "bad_value":
        return None if db.count(table) == 0 else "kept though refused"
    for key in spellings:
        for op in ("upsert", "update", "insert_ignore"):
            reply = send((op, key))
            if reply.code or reply["written"] != (op != "insert_ignore"):
                return f"{op} of {key!r}: {reply.text}"
    if counts(send(*[("update", key) for key in spellings * 4]))[1]:
        return "skipped by updates in a row"
    changes = [(op, key) for key in spellings for op in ("upsert", "update", "delete", "insert")]
    reply = send(*changes * 4, ("delete", spellings[0]))
    if reply.code or counts(reply) != (len(changes) * 4 + 1, 0, 0) or db.count(table):
        return f"in one request: {reply.text}"
    return None


@on("mariadb")
@pytest.mark.parametrize("type_name, spell", [
    ("binary(3)", str), ("char(3) collate utf8mb4_nopad_bin", "{} ".format),
    ("float", "0.{}".format), ("float(7,2)", "0.{}".format)])
def test_such_keys_are_found_in_bulk(db, write, type_name, spell):
    if lacks(db, type_name):
        pytest.skip("MySQL has no such collation")
    db.execute(f"create table t (k {type_name} primary key, a int)")
    records = [{"k": spell(n), "a": n} for n in range(1, 10)]
    for statement_type in ("insert", "upsert", "update", "delete"):
        assert counts(write("t", records, statement_type=statement_type)) == (9, 0, 0)
    assert db.count("t") == 0


def test_a_key_finds_its_row_or_is_refused(db, write, engine):
    name = flavour_of(engine).name
    if name == "postgres":
        db.execute(EXTRAS)
    keys = [key for key in KEYS[name] if not lacks(db, key[0])]
    db.execute(*(f"create table t{n} (k {type_name} primary key, a int)"
                 for n, (type_name, *_) in enumerate(keys)))
    troubles = [(type_name, trouble) for n, (type_name, *spellings) in enumerate(keys)
                if (trouble := trouble_with(db, write, f"t{n}", spellings))]
    assert not troubles, "\n".join(map(str, troubles))


@pytest.mark.engines("postgres")
@pytest.mark.parametrize("count", [1, 5])
def test_citext_is_compared_as_such_off_the_search_path(db, write, count):
    db.execute("""
        create schema "Extensions"; create extension citext schema "Extensions";
        create table t (k "Extensions".citext primary key, a int, b "Extensions".citext)""")
    lower = [{"k": f"k{n}", "a": 1, "b": "x" if n else None} for n in range(count)]
    upper = [{"k": f"K{n}", "a": 1, "b": "X" if n else None} for n in range(count)]
    for options in ({}, {"keys": "*"}):
        write("t", lower).ok()
        assert counts(write("t", upper, statement_type="upsert")) == (count, 0, 0)
        assert counts(write("t", upper, statement_type="update")) == (count, 0, 0)
        assert counts(write("t", lower if options else upper, statement_type="delete",
                            **options)) == (count, 0, 0)


def test_a_dry_run_has_keys_of_no_server_type(write):
    reply = write("new", {"id": "a"}, statement_type="upsert", keys="id", create_table=True,
                  dry_run=True)
    assert reply.ok()["records"] == 1
