"""A client of PostgreSQL's protocol that sends exactly the messages that it is told to."""

import hashlib
import socket
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Self

Message = tuple[str, bytes]


def message(kind: str, *fields: bytes | str) -> bytes:
    """Text gets its NUL."""
    body = b"".join(each.encode() + b"\0" if isinstance(each, str) else each for each in fields)
    return kind.encode() + struct.pack("!I", len(body) + 4) + body


def query(sql: str) -> bytes:
    return message("Q", sql)


def parse(name: str, sql: str, types: Sequence[int] = ()) -> bytes:
    return message("P", name, sql, struct.pack(f"!H{len(types)}I", len(types), *types))


def bind(name: str, *values: str, portal: str = "") -> bytes:
    encoded = (struct.pack("!I", len(value.encode())) + value.encode() for value in values)
    return message("B", portal, name, struct.pack("!HH", 0, len(values)), *encoded, b"\0\0")


def describe(name: str, kind: bytes = b"S") -> bytes:
    return message("D", kind, name)


def close(name: str, kind: bytes = b"S") -> bytes:
    return message("C", kind, name)


def execute(portal: str = "", rows: int = 0) -> bytes:
    return message("E", portal, struct.pack("!I", rows))


SYNC = message("S")
FLUSH = message("H")
TERMINATE = message("X")


def packet(code: int, body: bytes = b"") -> bytes:
    return struct.pack("!II", len(body) + 8, code) + body


def startup(parameters: dict[str, str], version: int = 3 << 16) -> bytes:
    return packet(version, "".join(f"{k}\0{v}\0" for k, v in parameters.items()).encode() + b"\0")


def error_fields(body: bytes) -> dict[str, str]:
    return {field[0]: field[1:] for field in body.decode().split("\0") if field}


def row_values(body: bytes) -> tuple[str | None, ...]:
    values: list[str | None] = []
    at = 2
    while at < len(body):
        [size] = struct.unpack_from("!i", body, at)
        values.append(None if size < 0 else body[at + 4:at + 4 + size].decode())
        at += 4 + max(size, 0)
    return tuple(values)


def summary(messages: Sequence[Message]) -> list[object]:
    """Rows as tuples, errors as their SQLSTATE, tags as text, and the rest as their letter."""
    def summarise(kind: str, body: bytes) -> object:
        if kind == "D":
            return row_values(body)
        if kind == "E":
            return error_fields(body)["C"]
        if kind == "C":
            return body[:-1].decode()
        return kind + body.decode() if kind == "Z" else kind

    return [summarise(kind, body) for kind, body in messages]


class WireClient:
    def __init__(self, address: Path | tuple[str, int]) -> None:
        self.address = address
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, Path) else socket.AF_INET)
        self.socket.settimeout(60)
        self.socket.connect(str(address) if isinstance(address, Path) else address)
        self._input = self.socket.makefile("rb")
        self.key = b""

    def log_in(self, database: str, user: str = "anyone", password: str = "",
               **parameters: str) -> Self:
        """With no password, or by MD5."""
        self.send(startup({"user": user, "database": database, **parameters}))
        kind, body = self.read()
        if body.startswith(struct.pack("!I", 5)):
            inner = hashlib.md5((password + user).encode()).hexdigest()
            self.send(message("p", "md5" + hashlib.md5(inner.encode() + body[4:]).hexdigest()))
        greeting = dict([(kind, body), *self.read_until("Z")])
        assert "E" not in greeting, error_fields(greeting["E"])
        self.key = greeting["K"]
        return self

    def send(self, *messages: bytes) -> None:
        self.socket.sendall(b"".join(messages))

    def read(self) -> Message:
        """The kind is empty once the other side has closed."""
        header = self._input.read(5)
        if not header:
            return "", b""
        return chr(header[0]), self._input.read(struct.unpack("!I", header[1:])[0] - 4)

    def read_until(self, kinds: str, count: int = 1) -> list[Message]:
        messages = []
        while count > 0 and (each := self.read())[0]:
            messages.append(each)
            count -= each[0] in kinds
        return messages

    def ask(self, *messages: bytes) -> list[object]:
        """The summary of all replies to them. The last must be a Query or a Sync."""
        self.send(*messages)
        return summary(self.read_until("Z", sum(each[:1] in b"QS" for each in messages)))

    def cancel(self, key: bytes | None = None) -> None:
        """Returns once the request has been dealt with."""
        with WireClient(self.address) as other:
            other.send(packet(80877102, key or self.key))
            assert other.read() == ("", b"")

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
