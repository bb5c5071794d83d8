"""SQL Server's types of time, against the scripted peer: a value is sent exactly, or refused."""

from datetime import date, datetime

import pytest

from harness.tds import Column, Table, TdsPeer

COLUMNS = [
    Column("day", 91, "date", 10), Column("hour0", -154, "time", 8, 0),
    Column("hour7", -154, "time", 16, 7), Column("at0", 93, "datetime2", 19, 0),
    Column("at7", 93, "datetime2", 27, 7), Column("sent3", -155, "datetimeoffset", 30, 3),
    Column("old", 93, "datetime", 23, 3), Column("small", 93, "smalldatetime", 16, 0),
    Column("name", -9, "nvarchar", 20)]


@pytest.fixture
def peer(cleanup):
    return cleanup.enter_context(TdsPeer(Table(COLUMNS)))


@pytest.fixture
def write(peer, start_daemon):
    daemon = start_daemon(pools={"shop": peer.url})
    return lambda records, **options: daemon.write("shop", "t", records, **options)


def test_a_date_is_never_left_to_the_server_to_read(peer, write):
    assert write({"day": "01/02/2026"}).code == "bad_value"
    write({"day": "01.02.2026"}).ok()
    assert [insert.parameters for insert in peer.seen("^INSERT")] == [[("date", date(2026, 2, 1))]]


def test_all_that_a_column_keeps_is_sent(peer, write):
    write({"hour7": "12:00:00.1234567", "at7": "2026-01-02T03:04:05.1234567",
           "old": "2026-01-02T03:04:05.997", "small": "2026-01-02T03:04:00"}).ok()
    [insert] = peer.seen("^INSERT")
    assert set(insert.values) == {"12:00:00.1234567", "2026-01-02T03:04:05.1234567",
                                  datetime(2026, 1, 2, 3, 4, 5, 997000), datetime(2026, 1, 2, 3, 4)}


def test_a_finer_time_is_refused_or_rounded_on_request(peer, write):
    for column, given, rounded in [
            ("hour0", "12:00:00.7", "12:00:01"),
            ("at0", "2026-01-02T03:04:05.7", datetime(2026, 1, 2, 3, 4, 6)),
            ("sent3", "2026-01-02T03:04:05.0006Z", datetime(2026, 1, 2, 3, 4, 5, 1000)),
            ("old", "2026-01-02T03:04:05.002", datetime(2026, 1, 2, 3, 4, 5, 3000)),
            ("old", "2026-01-02T23:59:59.999", datetime(2026, 1, 3)),
            ("small", "1960-01-02T03:04:29", datetime(1960, 1, 2, 3, 4)),
            ("small", "2026-01-02T03:04:30", datetime(2026, 1, 2, 3, 5))]:
        reply = write({column: given})
        assert reply.code == "bad_value" and "excess_digits=round" in reply["error"]["hint"]
        write({column: given}, excess_digits="round").ok()
        assert peer.seen("^INSERT")[-1].values == [rounded]


@pytest.mark.parametrize("statement_type, comparison", [
    ("update", r"^UPDATE .* WHERE \[old\] = CAST\(@P2 AS datetime\)"),
    ("delete", r"^DELETE .* WHERE \[old\] = CAST\(@P1 AS datetime\)"),
    ("upsert", r"^MERGE .*\(VALUES \(CAST\(@P1 AS datetime\), @P2\)")])
def test_a_datetime_key_is_compared_as_a_datetime(peer, write, statement_type, comparison):
    peer.tables["t"].key = ["old"]
    records = [{"old": f"2026-01-02T03:04:0{n}.003", "name": "a"} for n in range(4)]
    write(records, statement_type=statement_type).ok()
    assert peer.seen(comparison)


def test_oracle_takes_no_fraction_for_a_date_and_no_empty_string(cleanup, start_daemon):
    table = Table([Column("at", 93, "DATE", 19), Column("name", 12, "VARCHAR2", 9)])
    peer = cleanup.enter_context(TdsPeer(table))
    daemon = start_daemon(f'[pool shop]\nurl = "{peer.url}"\ndialect = oracle')
    for record in ({"at": "2026-01-02T03:04:05.7"}, {"name": ""}):
        assert daemon.write("shop", "t", record).code == "bad_value"
    daemon.write("shop", "t", {"at": "2026-01-02T03:04:05", "name": None}).ok()
