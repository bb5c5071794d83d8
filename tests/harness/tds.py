"""A stand-in for SQL Server that runs no SQL. It records what arrives, and answers by script."""

import re
import socketserver
import ssl
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from . import tds_wire as wire
from .process import LOOPBACK

PACKET_BODY = 4088
# sp_columns is for clients older than these types, and calls them strings.
NEWER_TIMES = ("date", "time", "datetime2", "datetimeoffset")
WVARCHAR = -9
CHANGE = re.compile("(^|; )(INSERT|MERGE|UPDATE|DELETE) ")
IF_IN_TRANSACTION = "IF @@TRANCOUNT > 0 "


class Column(NamedTuple):
    name: str
    code: int  # ODBC's
    type: str
    size: int = 0
    scale: int | None = None
    identity: bool = False
    code_page: int | None = None


class Statement(NamedTuple):
    sql: str
    parameters: list[wire.Parameter]

    @property
    def values(self) -> list[Any]:
        return [parameter.value for parameter in self.parameters]


@dataclass
class Rule:
    """For a statement that matches `pattern` and, if `value` is given, has it as a parameter.

    With both `error` and `counts`, it is a trigger that complains and lets the statement finish.
    """

    pattern: str
    value: object = None
    times: int = 1_000_000
    error: int = 0
    then: Literal["hang", "ignore", "drop"] | None = None  # a hang ends if it is cancelled
    counts: Sequence[int] = ()
    names: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    notices: int = 0  # as from PRINT
    rolls_back: bool = False


@dataclass
class Table:
    columns: Sequence[Column]
    key: Sequence[str] = ()
    has_triggers: bool = False
    name: str = "t"


class TdsPeer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, *tables: Table, tls: ssl.SSLContext | None = None) -> None:
        super().__init__((LOOPBACK, 0), Session)
        self.tables = {table.name: table for table in tables}
        self.tls = tls
        self.port = self.server_address[1]
        self.url = f"sqlserver://app:pw@{LOOPBACK}:{self.port}/shop"
        self.rules: list[Rule] = []
        self.logins: list[dict[str, str]] = []
        self.statements: list[Statement] = []
        self.autocommitted: list[Statement] = []
        self.prepared = 0
        self.cancellations = 0
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def on(self, pattern: str, **how: Any) -> None:
        self.rules.append(Rule(pattern, **how))

    def seen(self, pattern: str) -> list[Statement]:
        return [statement for statement in self.statements if re.search(pattern, statement.sql)]

    def rule_for(self, statement: Statement) -> Rule:
        self.statements.append(statement)
        for rule in reversed(self.rules):
            if (rule.times and re.search(rule.pattern, statement.sql)
                    and (rule.value is None or rule.value in statement.values)):
                rule.times -= 1
                return rule
        if self.updates_identity(statement.sql):
            return Rule("", error=8102)
        if (rows := self.catalog(statement)) is not None:
            return Rule("", names=[f"c{n}" for n in range(len(rows[0]) if rows else 1)], rows=rows)
        if CHANGE.search(statement.sql):
            return Rule("", counts=[len(re.findall(r"\), ?\((@|CAST)", statement.sql)) + 1])
        return Rule("")

    def updates_identity(self, sql: str) -> bool:
        assignments = re.search(r"UPDATE (?:\S+ )?SET (.*?) (?:WHERE|WHEN|OUTPUT) ", sql)
        return any(column.identity and assignments and f"[{column.name}] =" in assignments[1]
                   for table in self.tables.values() for column in table.columns)

    def catalog(self, statement: Statement) -> list[Sequence[object]] | None:
        sql = statement.sql
        names = [str(value).replace("[_]", "_").replace("\\", "") for value in statement.values]
        tables = [table for table in self.tables.values() if table.name in names]
        if re.search("(?i)SCHEMA_NAME|CURRENT.SCHEMA|current_database|SQLUser", sql):
            return [["dbo"]]
        if "@@SPID" in sql:
            return [["peer", 50 + len(self.logins)]]
        if "sp_tables" in sql:
            listed = self.tables.values() if "%" in names else tables
            return [["shop", "dbo", table.name, "TABLE"] for table in listed]
        if re.search("sp_columns|sp_pkeys|sp_statistics|sp_fkeys|sp_datatype_info|^SELECT.*"
                     r"(sys\.|ALL_|SYSCAT)", sql):
            return [row for table in tables for row in describe(table, sql)]
        return None


def describe(table: Table, sql: str) -> Iterator[Sequence[object]]:
    if re.search("(?i)triggers", sql):
        yield [int(table.has_triggers), 0, 0, 0]
        return
    for column in table.columns:
        place = ["shop", "dbo", table.name, column.name]
        if "sp_columns" in sql:
            code, scale = ((WVARCHAR, None) if column.type in NEWER_TIMES
                           else (column.code, column.scale))
            yield [*place, code, column.type, column.size, 0, scale, 10,
                   int(column.name not in table.key), None, None]
        elif "sp_pkeys" in sql and column.name in table.key:
            yield [*place, table.key.index(column.name) + 1]
        elif sql.startswith("SELECT"):
            shows_scale = re.search(r"CAST\(c.scale|DECODE\(DATA_TYPE", sql) \
                and f"'{column.type}'" in sql
            name = f"{column.type}({column.scale or 0})" if shows_scale else column.type
            yield [column.name, 2 * column.identity, 0, name, column.code_page]


class Session(socketserver.BaseRequestHandler):
    server: TdsPeer

    def setup(self) -> None:
        self.handles: list[str] = []
        self.in_transaction = False
        self.tls: ssl.SSLObject | None = None
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()

    def handle(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self.answer(*self.receive())

    def read_socket(self, size: int) -> bytes:
        if data := self.request.recv(size):
            return bytes(data)
        raise EOFError

    def read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            try:
                missing = size - len(data)
                more = self.tls.read(missing) if self.tls else self.read_socket(missing)
            except ssl.SSLWantReadError:
                self.incoming.write(self.read_socket(65536))
                continue
            if not more:
                raise EOFError
            data += more
        return data

    def receive(self) -> tuple[int, bytes]:
        message, is_last = b"", False
        while not is_last:
            kind, status, size = struct.unpack(">BBH4x", self.read(8))
            message += self.read(size - 8)
            is_last = status & 1
        return kind, message

    def send(self, message: bytes, kind: int = wire.REPLY) -> None:
        for start in range(0, len(message), PACKET_BODY):
            body = message[start:start + PACKET_BODY]
            packet = struct.pack(">BBH4x", kind, start + PACKET_BODY >= len(message),
                                 len(body) + 8) + body
            if self.tls:
                self.tls.write(packet)
            self.request.sendall(self.outgoing.read() if self.tls else packet)

    def shake_hands(self, context: ssl.SSLContext) -> None:
        """The handshake travels inside TDS packets; after it, TDS travels inside TLS."""
        tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)
        while not self.tls:
            self.incoming.write(self.receive()[1])
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                self.send(self.outgoing.read(), wire.PRELOGIN)
                self.tls = tls
            self.send(self.outgoing.read(), wire.PRELOGIN)

    def answer(self, kind: int, message: bytes) -> None:
        if kind == wire.PRELOGIN:
            self.send(wire.prelogin(self.server.tls is not None))
            if self.server.tls:
                self.shake_hands(self.server.tls)
        elif kind == wire.LOGIN:
            self.server.logins.append(login := wire.read_login(message))
            refusal = self.server.rule_for(Statement("LOGIN", [])).error
            self.send(wire.error(refusal, f"Login failed with {refusal}.") + wire.done(status=2)
                      if refusal else wire.welcome(login["database"]) + wire.done())
        elif kind == wire.ATTENTION:
            self.server.cancellations += 1
            self.send(wire.done(status=0x20))
        elif kind == wire.BATCH:
            self.reply([self.run(Statement(wire.read_batch(message), []), 0xFD)])
        else:
            calls = wire.read_calls(message)
            self.reply([self.call(*call, more=call is not calls[-1]) for call in calls])

    def reply(self, parts: list[bytes | None]) -> None:
        if None not in parts:
            self.send(b"".join(part for part in parts if part))

    def call(self, name: str, parameters: list[wire.Parameter], more: bool) -> bytes | None:
        statement, handle = Statement(name, parameters), b""
        if name in ("sp_prepare", "sp_prepexec"):
            self.server.prepared += 1
            self.handles.append(parameters[2].value)
            handle = wire.statement_handle(len(self.handles))
            statement = Statement(parameters[2].value, parameters[3:])
        elif name == "sp_execute":
            statement = Statement(self.handles[parameters[0].value - 1], parameters[1:])
        elif name == "sp_executesql":
            statement = Statement(parameters[0].value, parameters[2:])
        results = b"" if name in ("sp_prepare", "sp_unprepare") else self.run(statement, 0xFF)
        if results is None:
            return None
        return results + b"\x79" + bytes(4) + handle + wire.done(0xFE, status=more)

    def follow_transaction(self, statement: Statement, rule: Rule) -> None:
        if CHANGE.search(statement.sql) and not self.in_transaction and not rule.error:
            self.server.autocommitted.append(statement)
        if statement.sql.endswith("BEGIN TRANSACTION"):
            self.in_transaction = True
        elif rule.rolls_back or re.search("(COMMIT|ROLLBACK) TRANSACTION$", statement.sql):
            self.in_transaction = False

    def run(self, statement: Statement, done: int) -> bytes | None:
        more = done != 0xFD
        if statement.sql.startswith(IF_IN_TRANSACTION):
            if not self.in_transaction:
                return wire.done(done, status=more)
            statement = statement._replace(sql=statement.sql.removeprefix(IF_IN_TRANSACTION))
        rule = self.server.rule_for(statement)
        if statement.sql.startswith("ROLLBACK TRANSACTION ") and not self.in_transaction:
            rule = Rule("", error=3903)
        self.follow_transaction(statement, rule)
        while rule.then == "ignore":
            self.receive()
        if rule.then == "drop":
            raise EOFError
        return None if rule.then == "hang" else tokens_for(rule, done, more)


def tokens_for(rule: Rule, done: int, more: bool) -> bytes:
    tokens = wire.notice("Noted.") * rule.notices
    if rule.names:
        is_last = not (rule.error or rule.counts)
        tokens += wire.result(rule.names, rule.rows)
        tokens += wire.done(done, len(rule.rows), more or not is_last)
        if is_last:
            return tokens
    if rule.error:
        tokens += wire.error(rule.error, f"Error {rule.error}.")
        tokens += wire.done(done, status=2 | (more or bool(rule.counts)))
        if not rule.counts:
            return tokens
    return (tokens + b"".join(wire.done(done, count, 1) for count in rule.counts[:-1])
            + wire.done(done, rule.counts[-1] if rule.counts else None, more))
