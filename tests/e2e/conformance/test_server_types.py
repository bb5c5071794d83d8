"""Values that a server would read by its own settings, or cut short without a word."""

import pytest

from .checks import failure, table
from .flavours import each_flavour, on
from .test_values import REFUSED, check_column

pytestmark = each_flavour


def check_as_text(db, write, column, cases, **options):
    """Each stored value is compared as the server prints it under its default settings."""
    check_column(db, write, column, cases, select="v::text", **options)


@on("postgres")
def test_money(db, write):
    check_as_text(db, write, "money", {'"12,50"': "$12.50", '"1.250"': "$1,250.00", "1.5": "$1.50",
                                       '"12.50"': REFUSED}, decimal="comma")
    check_as_text(db, write, "money", {
        '"12,50"': "$12.50", '"1,250"': REFUSED, '"-$1,250.00"': "-$1,250.00", "1e2": "$100.00",
        '"($5)"': "-$5.00", '"$12,50"': REFUSED, '"1$2"': REFUSED, "0.005": REFUSED,
        '"-92233720368547758.08"': "-$92,233,720,368,547,758.08", '""': REFUSED})
    check_as_text(db, write, "money[]", {'["12,50"]': "{$12.50}"}, decimal="comma")


@on("postgres")
def test_intervals(db, write):
    check_as_text(db, write, "interval", {
        '"1 year 2 mons -3 days +04:05:06.7"': "1 year 2 mons -3 days +04:05:06.7",
        '"P1Y2M3DT4H5M6.7S"': "1 year 2 mons 3 days 04:05:06.7", '"1.5 days"': "1 day 12:00:00",
        '"@ 90 mins ago"': "-01:30:00", '"1-2 3 4:05"': "1 year 2 mons 3 days 04:05:00",
        '"-1 day 2 hours"': "-1 days +02:00:00", '"-1 2:03:04"': REFUSED, '"1h30m"': "01:30:00",
        '"2562047788:00:54.775807"': "2562047788:00:54.775807", '"-0:00:00.5"': "-00:00:00.5",
        '"1:30.001"': "00:01:30.001", '"1:30.000"': "00:01:30", '"1:30.0:05"': REFUSED,
        "0": "00:00:00", "90": REFUSED, '"90"': REFUSED, '"0.0000019 s"': "00:00:00.000001"})
    check_as_text(db, write, "interval", {"90": "00:01:30", "-0.5": "-00:00:00.5"}, epoch_unit="s")
    check_as_text(db, write, "interval day", {"5": "5 days", '"36 hours"': REFUSED, "1.5": REFUSED})
    check_as_text(db, write, "interval year", {'"24 mons"': "2 years", '"18 mons"': REFUSED})
    check_as_text(db, write, "interval minute to second", {'"4:05"': "00:04:05"})
    check_as_text(db, write, "interval(0)", {'"1.5 s"': REFUSED})
    check_as_text(db, write, "interval(0)", {'"-1.5 s"': "-00:00:02", '"1.4 s"': "00:00:01"},
                  excess_digits="round")


@on("postgres")
def test_debezium_counts_an_interval_in_microseconds(db, write):
    db.execute("create table t (id int primary key, v interval)")
    write("t", {"op": "c", "after": {"id": 1, "v": 90000000}}, format="debezium").ok()
    assert table(db, columns="v::text") == [("00:01:30",)]


@on("postgres")
def test_ranges_and_times_with_a_zone(db, write):
    db.execute(f"alter database \"{db.name}\" set timezone = 'Asia/Shanghai'")
    check_as_text(db, write, "timetz", {'"10:00"': "10:00:00+00", '"10:00-03:30"': "10:00:00-03:30",
                                        '"10:00 CST"': REFUSED, "1000": REFUSED})
    check_as_text(db, write, "timetz", {'"10:00"': REFUSED}, time_zone="Europe/Berlin")
    check_as_text(db, write, "daterange", {
        '"[03/04/2026,)"': REFUSED, '"[3.4.2026, 4.4.2026]"': "[2026-04-03,2026-04-05)",
        '"empty"': "empty", '"[2026-01-01 10:00,)"': REFUSED, '"2026-01-01"': REFUSED})
    check_column(db, write, "tstzrange", {r'"[\"2026-01-01 12:00\",infinity)"': "11:00:00"},
                 select="(lower(v) at time zone 'UTC')::time::text", time_zone="Europe/Berlin")
    check_as_text(db, write, "datemultirange", {
        '"{[03/04/2026,04/04/2026), (,01/01/2000)}"': "{(,2000-01-01),[2026-04-03,2026-04-04)}"},
        date_format="dmy")


@on("postgres", "mariadb")
def test_bit_strings(db, write, flavour):
    if flavour.name == "postgres":
        check_as_text(db, write, "varbit", {'"1010"': "1010", "10": REFUSED, "true": "1", "0": "0"})
    else:
        check_column(db, write, "bit(4)", {'"0010"': 2, '"1010"': 10, "10": 10, '"10"': 10,
                                           '"010"': REFUSED}, select="v + 0")


def test_an_address_is_not_a_number(db, write):
    db.execute("create table t (id bigint)")
    assert failure(write("t", {"id": "192.168.100.200"})) == "bad_value"


@on("postgres")
def test_far_years(db, write):
    check_as_text(db, write, "date", {
        '"+10000-01-01"': "10000-01-01", '"-0043-03-15"': "0044-03-15 BC",
        '"0005-02-29 bc"': "0005-02-29 BC", '"0004-02-29 BC"': REFUSED, '"10100-02-29"': REFUSED,
        '"0000-01-01"': REFUSED, '"0000-01-01 BC"': REFUSED, '"4714-11-23 BC"': REFUSED,
        '"5874898-01-01"': REFUSED, '"-0043-03-15 BC"': REFUSED})
    check_column(db, write, "timestamptz", {
        '"0001-01-01 00:00+01:00"': "0001-12-31 23:00:00 BC",
        '"9999-12-31T23:00:00-02:00"': "10000-01-01 01:00:00",
        '"20000-07-01 12:00"': "20000-07-01 10:00:00", '"294277-01-01 12:00Z"': REFUSED,
        "253402300800000": REFUSED},
        select="(v at time zone 'UTC')::text", time_zone="Europe/Berlin")


@on("postgres")
def test_far_years_by_copy(db, write):
    db.execute("create table t (day date, at timestamp)")
    write("t", [{"day": "0044-03-15 BC", "at": "10000-01-01 00:00:00.5"},
                {"day": "10000-01-01", "at": "0044-03-15 12:00:00.25 BC"}] * 60).ok()
    assert db.rows("select distinct day::text, at::text from t order by 1") == [
        ("0044-03-15 BC", "10000-01-01 00:00:00.5"), ("10000-01-01", "0044-03-15 12:00:00.25 BC")]


@on("mariadb")
def test_what_mariadb_holds_beyond_the_usual(db, write):
    def check(column, cases, **options):
        check_column(db, write, column, cases, select="concat(v)", **options)

    check("tinyint(1)", {"5": "5", '"-128"': "-128", '"yes"': "1", "128": REFUSED, "0.5": REFUSED})
    check("year", {'"0000"': "0000", "0": "0000", '"00"': REFUSED, "26": REFUSED})
    check("time", {'"25:30:00"': "25:30:00", '"-01:00:00"': "-01:00:00", '"100:30"': "100:30:00",
                   '"-0:00"': "00:00:00", '"839:00:00"': REFUSED, '"25:60:00"': REFUSED,
                   '"25:00:00.5"': REFUSED, '"25:00:00Z"': REFUSED, '"-1:00 PM"': REFUSED})
    check("time", {'"-24:59:59.5"': "-25:00:00", "-90000.4": "-25:00:00", "86400": "24:00:00"},
          excess_digits="round", epoch_unit="s")
    check("set('a', 'b c', 'd')", {
        '"d, a"': "a,d", '["b c", "a", "a"]': "a,b c", "[]": "", '""': "", '"A"': REFUSED,
        "3": REFUSED, '"a,"': REFUSED, '["a,d"]': REFUSED, "[null]": REFUSED})
    check_column(db, write, "bit(4)", {'"b101"': 5}, select="v + 0")


@on("mariadb")
def test_a_number_in_a_document_is_not_rounded(db, write):
    rounds = "MariaDB" not in db.value("select version()")
    kept = ["[18446744073709551615]", "[-9223372036854775808]", "[0.30000000000000004]",
            r'["\"123456789012345678901"]']
    long = ["[18446744073709551616123]", "[-9223372036854775809]", "[0.1234567890123456789]",
            "[1e-400]"]
    check_column(db, write, "json", {**{text: text for text in kept},
                                     **{text: REFUSED if rounds else text for text in long}})


@on("mariadb")
def test_zero_dates_where_the_server_allows_them(db, write):
    is_allowed = "NO_ZERO" not in db.value("select @@global.sql_mode")
    texts = ("0000-00-00 00:00:00", "2026-00-15 10:00:00")
    check_column(db, write, "datetime", {
        **{f'"{text}"': text if is_allowed else REFUSED for text in texts},
        '"2026-00-15 10:00+01:00"': REFUSED, '"2026-13-00"': REFUSED, '"2026-02-30"': REFUSED},
        select="concat(v)")


@on("postgres")
def test_hstore(db, write):
    db.execute("create extension hstore")
    check_as_text(db, write, "hstore", {
        r'{"a": 1.50, "b": null, "c": {"d": "\\"}}':
            r'"a"=>"1.50", "b"=>NULL, "c"=>"{\"d\": \"\\\\\"}"',
        r'"{\"a\": \"NULL\"}"': '"a"=>"NULL"', "{}": "", '"a=>b"': '"a"=>"b"',
        '{"a": 1, "a": 2}': REFUSED, r'{"a": "\u0000"}': REFUSED, "[1]": REFUSED})
    check_as_text(db, write, "hstore[]", {'[{"a": "b"}]': r'{"\"a\"=>\"b\""}'})


@pytest.mark.engines("postgres")
def test_composites_and_ranges_of_users(db, write):
    db.execute("create type stay as range (subtype = date); create type guest as (name text);"
               "create type visit as (day date, total_price numeric(5, 2), who guest, nights stay)")
    check_as_text(db, write, "visit", {
        '{"day": "3.4.2026", "totalPrice": "1,5", "who": {"name": "a b"}}':
            '(2026-04-03,1.50,"(""a b"")",)',
        '"(3.4.2026,,,)"': "(2026-04-03,,,)", '"(03/04/2026,,,)"': REFUSED, "{}": "(,,,)",
        '{"nights": "[3.4.2026,)"}': '(,,,"[2026-04-03,)")', '{"nights": "[03/04/2026,)"}': REFUSED,
        '{"total_price": 1.005}': REFUSED, '{"dya": 1}': REFUSED, '"(,,)"': REFUSED,
        '"(,,,,)"': REFUSED, '{"day": "2026-01-01", "Day": "2026-01-02"}': REFUSED})
    check_as_text(db, write, "guest[]", {'[{"name": "a"}, null]': "{(a),NULL}"})

    db.execute("alter type guest add attribute born date")
    write("t", {"id": -1, "v": [{"name": "a", "born": "3.4.2026"}]}).ok()
    assert db.value("select v::text from t where id = -1") == '{"(a,2026-04-03)"}'


@on("postgres")
def test_a_key_of_citext_off_the_search_path(db, write):
    db.execute("create schema ext; create extension citext schema ext;"
               "create table t (id ext.citext primary key); insert into t values ('Ada')")
    write("t", {"id": "ADA"}, statement_type="delete").ok()
    assert db.count("t") == 0


@pytest.mark.engines("postgres", "mariadb")
def test_unusual_values_find_their_rows(db, write):
    if db.engine == "postgres":
        db.execute("create type pair as (n int, t text); create domain list as int[]")
    keys = {"postgres": {"pair": {"n": 1, "t": "a"}, "timestamptz": "0044-03-15 12:00Z BC",
                         "list[]": [[1], [2, 3]]},
            "mariadb": {"time(3)": "-100:00:00.5", "year": 0, "tinyint(1)": 5}}[db.engine]
    for column, key in keys.items():
        db.execute("drop table if exists t", f"create table t (k {column} primary key, n int)")
        for n, change in enumerate(("insert", "upsert", "update")):
            write("t", {"k": key, "n": n}, statement_type=change).ok()
        assert db.rows("select n from t") == [(2,)]
        assert write("t", {"k": key}, statement_type="delete").ok()["written"] == 1
