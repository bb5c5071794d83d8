"""A column has one day order, decimal mark and currency, and any of its rows may settle them."""

import gzip
from decimal import Decimal

import pytest

from .checks import failure, rejects, table
from .flavours import each_flavour, on

pytestmark = each_flavour


def sheet(*cells, delimiter="\t"):
    return f"id{delimiter}v\n" + "".join(f"{n}{delimiter}{cell}\n" for n, cell in enumerate(cells))


@pytest.fixture
def load(db, write):
    """load(column, *cells) returns the reply and what the column then holds, as text."""
    def run(column, *cells, delimiter="\t", **options):
        db.execute("drop table if exists t", f"create table t (id int primary key, v {column})")
        reply = write("t", sheet(*cells, delimiter=delimiter), format="csv", **options)
        spell = str if column == "date" else lambda cell: f"{Decimal(str(cell)).normalize():f}"
        return reply, [spell(cell) for _, cell in table(db)]
    return run


NUMBER = "decimal(14, 4)"


def test_any_row_settles_the_order_of_day_and_month(load):
    assert load("date", "1/2/2026", "1/25/2026")[1] == ["2026-01-02", "2026-01-25"]
    assert load("date", "25/1/2026", "1/2/2026")[1] == ["2026-01-25", "2026-02-01"]

    reply, stored = load("date", "1/2/2026", "3/3/2026", "2026-01-25", "13/13/2026")
    assert (failure(reply), stored) == ("bad_value", [])
    assert reply["error"]["hint"] == "set date_format=dd/MM/yyyy or date_format=MM/dd/yyyy"


def test_dates_that_contradict_one_another_are_refused(load):
    reply, stored = load("date", "13/02/2026", "02/13/2026")
    assert (failure(reply), stored) == ("bad_value", [])
    assert "has the month first, but line 2 has the day first" in reply["error"]["message"]

    reply, stored = load("date", "13/02/2026", "1/2/2026", "02/13/2026", max_errors=-1)
    assert (list(rejects(reply)), stored) == ([2, 3], ["2026-02-13"])


@pytest.mark.parametrize("cells, numbers", [
    (("1.234", "1.234,50", "12,5"), ["1234", "1234.5", "12.5"]),
    (("1.234", "1.234.567"), ["1234", "1234567"]),
    (("1.234", "0.5"), ["1.234", "0.5"]),
    (("1.234", "5"), ["1.234", "5"]),
    (("1,234", "12.5"), ["1234", "12.5"]),
    (("1,234", "1,234,567"), ["1234", "1234567"]),
    (("1,234", "0,5"), ["1.234", "0.5"]),
    (("1,234", "12 345"), ["1.234", "12345"]),
    (("$1,234.50", "($5.00)", "-$2", "$-3", "7", "$1,000"),
     ["1234.5", "-5", "-2", "-3", "7", "1000"]),
    (("12,50 €", "1.234 €", "-5€"), ["12.5", "1234", "-5"]),
    (("CHF 1'234.50", "5 CHF"), ["1234.5", "5"]),
    (("R$ 1.234,56",), ["1234.56"]),
])
@on("sqlite")
def test_any_row_settles_the_decimal_mark(load, cells, numbers):
    reply, stored = load(NUMBER, *cells)
    assert stored == numbers, reply


@pytest.mark.parametrize("cells, said", [
    (("1,234", "2,500"), "is ambiguous"),
    (("1.234", "2,500"), "is ambiguous"),
    (("1.234 €",), "is ambiguous"),
    (("12.5", "12,5"), "has a comma for decimals, but line 2 has a point"),
    (("12,5", "12.5"), "has a point for decimals, but line 2 has a comma"),
    (("1.234", "12,5", "12.5"), "line 3 has a comma for decimals, and line 4 has a point"),
    (("$5", "6 €"), "line 2 has $, and line 3 has €"),
])
@on("sqlite")
def test_numbers_that_nothing_settles_or_that_disagree_are_refused(load, cells, said):
    reply, stored = load(NUMBER, *cells)
    assert (failure(reply), stored) == ("bad_value", [])
    assert said in reply["error"]["message"]


@on("sqlite")
def test_a_point_is_in_doubt_beside_semicolons_or_a_column_of_decimal_commas(db, write, load):
    assert "decimal=comma" in load(NUMBER, "1.234", delimiter=";")[0]["error"]["hint"]
    assert load(NUMBER, "1.234", "2.5", delimiter=";")[1] == ["1.234", "2.5"]

    db.execute(f"create table u (a {NUMBER}, b {NUMBER})")
    body = "a\tb\n1.234\t0,5\n"
    assert "decimal=comma" in write("u", body, format="csv")["error"]["hint"]
    write("u", body, format="csv", decimal="comma").ok()
    assert table(db, "u") == [(1234, 0.5)]


@on("sqlite")
@pytest.mark.parametrize("stream", (False, True))
def test_a_point_is_in_doubt_in_an_integer_column(load, stream):
    reply, stored = load("int", "5", "1.000", stream=stream)
    assert ("decimal=comma" in reply["error"]["hint"], stored) == (True, [])
    assert load("int", "1.000", decimal="comma", stream=stream)[1] == ["1000"]
    assert load("int", "1.000", decimal="point", stream=stream)[1] == ["1"]
    assert load("int", "1.000", "2.0")[1] == ["1", "2"]


def test_the_row_that_settles_may_be_the_last_of_a_large_body(db, write):
    db.execute(f"create table t (id int primary key, d date, n {NUMBER})")
    rows = "".join(f"{n}\t1/2/2026\t1.234\n" for n in range(60_000))
    body = gzip.compress(f"id\td\tn\n{rows}-1\t1/25/2026\t0,5\n".encode())
    write("t", body, format="csv", commit=20_000, headers={"Content-Encoding": "gzip"}).ok()
    assert db.rows("select count(*) from t where d = '2026-01-02' and n = 1234") == [(60_000,)]


@on("sqlite")
def test_rows_that_are_skipped_still_count(load):
    assert load("date", "1/25/2026", "1/2/2026", skip=1)[1] == ["2026-01-02"]
    assert failure(load(NUMBER, "12,5", "12.5", skip=1)[0]) == "bad_value"


@on("sqlite")
def test_each_column_and_table_has_its_own_convention(db, write):
    db.execute("create table a (d date, e date)", "create table b (d date, e date)")
    write(None, [{"t": "a", "d": "1/2/2026", "e": "1/2/2026"}, {"t": "b", "d": "1/2/2026"},
                 {"t": "a", "d": "1/25/2026", "e": "25/1/2026"}, {"t": "b", "d": "25/1/2026"}],
          table_field="t").ok()
    assert table(db, "a")[0] == ("2026-01-02", "2026-02-01")
    assert table(db, "b", "d") == [("2026-01-25",), ("2026-02-01",)]


@on("sqlite")
def test_in_a_stream_each_value_is_read_by_itself(load):
    reply, stored = load("date", "1/2/2026", "1/25/2026", "25/1/2026", stream=True, max_errors=-1)
    assert (list(rejects(reply)), stored) == ([1], ["2026-01-25"] * 2)
    assert failure(load(NUMBER, "$5", stream=True)[0]) == "bad_value"


@on("sqlite")
def test_a_sender_of_rejects_is_told_the_mark_that_they_may_not_show(load):
    reply, _ = load(NUMBER, "1.234", "0,5", "x", max_errors=1)
    assert "decimal=comma" in reply["warnings"][0]


def test_digits_that_mean_nothing_are_dropped(db, write):
    db.execute("create table t (id int primary key, n decimal(10, 2))")
    write("t", '{"id": 1, "n": 0.30000000000000004}').ok()
    assert [Decimal(str(n)) for _, n in table(db)] == [Decimal("0.3")]
    assert failure(write("t", '{"id": 2, "n": 0.30000000000000004}',
                         excess_digits="fail")) == "bad_value"
    assert failure(write("t", '{"id": 2, "n": 0.304}')) == "bad_value"
