"""Enough of TDS 7.4, SQL Server's protocol, to read what FreeTDS sends and to answer it."""

import struct
import uuid
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

BATCH, RPC, REPLY, ATTENTION, LOGIN, PRELOGIN = 1, 3, 4, 6, 16, 18
COLLATION = bytes.fromhex("0904d00034")  # Latin-1
PROCEDURES = {10: "sp_executesql", 11: "sp_prepare", 12: "sp_execute", 13: "sp_prepexec",
              15: "sp_unprepare"}
STRINGS = {0xA5: ("varbinary", None), 0xA7: ("varchar", "cp1252"), 0xE7: ("nvarchar", "utf-16le"),
           0x22: ("image", None), 0x23: ("text", "cp1252"), 0x63: ("ntext", "utf-16le")}


class Parameter(NamedTuple):
    type: str
    value: Any


class Raw(NamedTuple):
    """A cell of a type other than text: the type's description, and the value's bytes."""

    type_info: bytes
    value: bytes


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size:self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def text(self, characters: int) -> str:
        return self.take(2 * characters).decode("utf-16le")

    def sized(self, size: int) -> bytes | None:
        """Bytes after their length, in which all ones stand for NULL."""
        length = self.number(size)
        return None if length == 256 ** size - 1 else self.take(length)

    def chunks(self) -> bytes | None:
        if self.number(8) == 2 ** 64 - 1:
            return None
        return b"".join(iter(lambda: self.take(self.number(4)), b""))


def read_string(cursor: Cursor, code: int) -> Parameter:
    name, encoding = STRINGS[code]
    width = 4 if code < 0x80 else 2
    unlimited = cursor.number(width) == 0xFFFF and width == 2
    cursor.take(len(COLLATION) if encoding else 0)
    data = cursor.chunks() if unlimited else cursor.sized(width)
    return Parameter(name + "(max)" * unlimited,
                     data.decode(encoding) if encoding and data is not None else data)


def read_datetime2(data: bytes, scale: int) -> datetime | str:
    """As text if it has a seventh decimal, which Python's own type lacks."""
    micros, rest = divmod(int.from_bytes(data[:-3], "little") * 10 ** (7 - scale), 10)
    moment = datetime.min + timedelta(int.from_bytes(data[-3:], "little"), microseconds=micros)
    return f"{moment.isoformat(timespec='microseconds')}{rest}" if rest else moment


def read_parameter(cursor: Cursor) -> Parameter:
    cursor.text(cursor.number(1))
    cursor.take(1)
    code = cursor.number(1)
    if code in STRINGS:
        return read_string(cursor, code)

    details = cursor.take({0x28: 0, 0x6A: 3, 0x6C: 3}.get(code, 1))
    data = cursor.take(cursor.number(1))
    value: Any = None
    if code == 0x26:
        name = {1: "tinyint", 2: "smallint", 4: "int", 8: "bigint"}[details[0]]
        value = int.from_bytes(data, "little", signed=True)
    elif code == 0x68:
        name, value = "bit", data == b"\1"
    elif code == 0x6D:
        name, value = "float", data and struct.unpack("<d" if len(data) == 8 else "<f", data)[0]
    elif code == 0x24:
        name, value = "uniqueidentifier", data and str(uuid.UUID(bytes_le=data))
    elif code == 0x28:
        name, value = "date", date.fromordinal(int.from_bytes(data, "little") + 1)
    elif code == 0x2A:
        name, value = "datetime2", read_datetime2(data, details[0])
    elif code in (0x6A, 0x6C):
        sign = "-" if data[:1] == b"\0" else ""
        name = f"decimal({details[1]},{details[2]})"
        value = Decimal(f"{sign}{int.from_bytes(data[1:], 'little')}e-{details[2]}")
    else:
        raise ValueError(f"a parameter of type {code:#x}")
    return Parameter(name, value if data else None)


def read_calls(message: bytes) -> list[tuple[str, list[Parameter]]]:
    cursor = Cursor(message)
    cursor.take(cursor.number(4) - 4)
    calls = []
    while cursor.at < len(message):
        length = cursor.number(2)
        name = PROCEDURES[cursor.number(2)] if length == 0xFFFF else cursor.text(length)
        cursor.take(2)
        parameters = []
        while cursor.at < len(message) and message[cursor.at] != 0xFF:
            parameters.append(read_parameter(cursor))
        cursor.take(1)
        calls.append((name, parameters))
    return calls


def read_batch(message: bytes) -> str:
    return message[Cursor(message).number(4):].decode("utf-16le")


def read_login(message: bytes) -> dict[str, str]:
    fields = {}
    for name, place in (("user", 40), ("password", 44), ("application", 48), ("database", 68)):
        start, length = struct.unpack_from("<HH", message, place)
        data = message[start:start + 2 * length]
        if name == "password":
            data = bytes(((byte ^ 0xA5) << 4 | (byte ^ 0xA5) >> 4) & 0xFF for byte in data)
        fields[name] = data.decode("utf-16le")
    return fields


def short_text(text: str) -> bytes:
    return bytes([len(text)]) + text.encode("utf-16le")


def token(code: int, body: bytes) -> bytes:
    return struct.pack("<BH", code, len(body)) + body


def prelogin(encrypts: bool) -> bytes:
    options = struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF)
    return options + bytes([15, 0, 0, 0, 0, 0, 1 if encrypts else 2])


def welcome(database: str) -> bytes:
    return (token(0xE3, b"\1" + short_text(database) + short_text("master"))
            + token(0xE3, bytes([7, len(COLLATION)]) + COLLATION + b"\0")
            + token(0xAD, bytes.fromhex("0174000004") + short_text("Microsoft SQL Server")
                    + bytes([15, 0, 7, 208])))


def error(number: int, message: str, severity: int = 16) -> bytes:
    return token(0xAA, struct.pack("<IBBH", number, 1, severity, len(message))
                 + message.encode("utf-16le") + short_text("peer") + short_text("") + bytes(4))


def notice(message: str) -> bytes:
    """It differs from an error only in its token."""
    return b"\xAB" + error(0, message, severity=0)[1:]


def done(code: int = 0xFD, count: int | None = None, status: int = 0) -> bytes:
    """The status has 1 for more to come, 2 for an error and 0x20 for a cancellation."""
    return struct.pack("<BHHQ", code, status | (0 if count is None else 0x10), 0xC3, count or 0)


def statement_handle(number: int) -> bytes:
    return b"\xAC\0\0\0\1" + bytes(6) + b"\x26\4\4" + struct.pack("<i", number)


def encode_cell(cell: object) -> bytes:
    if isinstance(cell, Raw):
        return cell.value
    data = str(cell).encode("utf-16le")
    return b"\xFF\xFF" if cell is None else struct.pack("<H", len(data)) + data


def result(names: Sequence[str], rows: Sequence[Sequence[object]]) -> bytes:
    """A column is of text, unless its first cell is Raw."""
    data = struct.pack("<BH", 0x81, len(names))
    for name, cell in zip(names, rows[0] if rows else names):
        type_info = cell.type_info if isinstance(cell, Raw) else b"\xE7\x40\x1F" + COLLATION
        data += bytes(4) + b"\1\0" + type_info + short_text(name)
    return data + b"".join(b"\xD1" + b"".join(map(encode_cell, row)) for row in rows)
