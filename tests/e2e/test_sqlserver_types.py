"""SQL Server's other types, as they are on the wire: what `query` prints is sent back unchanged."""

import json
import struct
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from harness.tds import Column, Table, TdsPeer
from harness.tds_wire import Raw, short_text

POINT = struct.pack("<IBBdd", 4326, 1, 12, 1, 2)


class Case(NamedTuple):
    column: Column
    cell: Raw
    printed: object
    sent: object


def in_chunks(data):
    return struct.pack("<QI", len(data), len(data)) + data + bytes(4)


def clr_type(name, data):
    """A value of a type that the server implements in .NET."""
    names = short_text("shop") + short_text("sys") + short_text(name)
    return Raw(b"\xF0\xFF\xFF" + names + bytes(2), in_chunks(data))


def number(text):
    return Decimal(text), Decimal(text)


CASES = [
    Case(Column("byte", -6, "tinyint", 3, 0), Raw(b"\x26\1", b"\1\xff"), 255, 255),
    Case(Column("big", -5, "bigint", 19, 0), Raw(b"\x26\x08", struct.pack("<Bq", 8, -2 ** 63)),
         -2 ** 63, -2 ** 63),
    Case(Column("cash", 3, "money", 19, 4), Raw(b"\x6E\x08", struct.pack("<BiI", 8, -2 ** 31, 0)),
         *number("-922337203685477.5808")),
    Case(Column("change", 3, "smallmoney", 10, 4),
         Raw(b"\x6E\4", struct.pack("<Bi", 4, 2 ** 31 - 1)), *number("214748.3647")),
    Case(Column("wide", 3, "decimal", 38, 38),
         Raw(b"\x6A\x11\x26\x26", b"\x11\1" + (10 ** 38 - 1).to_bytes(16, "little")),
         *number("0." + "9" * 38)),
    Case(Column("double", 6, "float", 53), Raw(b"\x6D\x08", struct.pack("<Bd", 8, 0.1 + 0.2)),
         Decimal("0.30000000000000004"), 0.1 + 0.2),
    Case(Column("single", 7, "real", 24), Raw(b"\x6D\4", struct.pack("<Bf", 4, 0.25)),
         Decimal("0.25"), 0.25),
    Case(Column("old", 93, "datetime", 23, 3), Raw(b"\x6F\x08", struct.pack("<BiI", 8, -53690, 1)),
         "1753-01-01T00:00:00.003", datetime(1753, 1, 1, 0, 0, 0, 3000)),
    Case(Column("doc", -10, "xml"), Raw(b"\xF1\0", in_chunks("<é/>".encode("utf-16le"))),
         "<é/>", "<é/>"),
    Case(Column("place", -4, "geography"), clr_type("geography", POINT),
         "\\x" + POINT.hex(), POINT),
    Case(Column("node", -3, "hierarchyid", 892), clr_type("hierarchyid", b"\x5a\xc0"),
         "\\x5ac0", b"\x5a\xc0"),
    Case(Column("any", -150, "sql_variant"),
         Raw(b"\x62\x49\x1f\0\0", struct.pack("<IBBi", 6, 0x38, 0, -7)), "-7", "-7"),
]


def test_what_query_prints_is_sent_back(cleanup, start_daemon):
    peer = cleanup.enter_context(TdsPeer(Table([case.column for case in CASES])))
    daemon = start_daemon(pools={"shop": peer.url})
    names = [case.column.name for case in CASES]
    peer.on("^select", names=names, rows=[[case.cell for case in CASES]])

    for form in ("json", "csv"):
        printed = daemon.post("/v1/query", "select * from t", database="shop", format=form).text
        if form == "json":
            assert json.loads(printed, parse_float=Decimal) == {
                case.column.name: case.printed for case in CASES}
        daemon.write("shop", "t", printed, format=form).ok()
        assert peer.seen("^INSERT")[-1].values == [case.sent for case in CASES]
