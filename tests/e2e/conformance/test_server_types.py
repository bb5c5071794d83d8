"""Values that a server would read by its own settings, or cut short without a word."""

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
