"""What a stream of changes should come to: the rules of writing, a record at a time.

It shares nothing with Penstock or with any database. Constraints and triggers are spelt out here
once as Python, and once as SQL for the real tables.
"""

from dataclasses import dataclass, field


class Refused(Exception):
    pass


# The type of `part` where a key ignores case or padding, and what a padded one is padded with.
LOOSE_TYPES = {
    "case": {"sqlite": "varchar(4) collate nocase", "postgres": "citext",
             "mariadb": "varchar(4) collate utf8mb4_general_ci"},
    "padding": {"sqlite": "varchar(4) collate rtrim", "postgres": "char(4)",
                "mariadb": "binary(4)"},
}
PADS = {"sqlite": " ", "postgres": " ", "mariadb": "\0"}


@dataclass
class Table:
    """Every table has the columns below; the rest is what decides how it may be written to."""

    name: str
    keys: tuple
    unique_code: bool = False
    parent: str | None = None  # the table that `ref` points at, which may be this one
    cascades: bool = False
    triggers: bool = False  # log each change, and refuse a new row whose qty is 13
    clock: bool = False  # has one more column, `touched`, which a trigger sets on each update
    ignores: str | None = None  # one of LOOSE_TYPES

    def key_of(self, values):
        part = values.get("part")
        if part is not None and self.ignores == "case":
            part = part.lower()
        return tuple({**values, "part": part}[column] for column in self.keys)

    def unpadded(self, part):
        if isinstance(part, (bytes, memoryview)):
            part = bytes(part).decode()
        return part.rstrip(" \0") if self.ignores == "padding" else part

    def ddl(self, flavour):
        part = LOOSE_TYPES[self.ignores][flavour.name] if self.ignores else "varchar(4)"
        if part == "citext":
            yield "create extension if not exists citext"
        action = " on delete cascade" if self.cascades else ""
        yield (f"create table {self.name} (id int not null, part {part} not null,"
               " qty smallint default 7 check (qty >= 0), code varchar(4), ref int, version int,"
               f"{f' touched {flavour.timestamp},' if self.clock else ''}"
               f" primary key ({', '.join(self.keys)})"
               + (", unique (code)" if self.unique_code else "")
               + (f", foreign key (ref) references {self.parent} (id){action}" if self.parent
                  else "") + ")")
        if self.clock:
            yield flavour.clock_trigger(f"{self.name}_clock", "before update", self.name, "touched")
        if self.triggers:
            yield flavour.refusing_trigger(f"{self.name}_picky", "before insert", self.name,
                                           "new.qty = 13")
            for event, row in (("insert", "new"), ("update", "new"), ("delete", "old")):
                yield flavour.trigger(
                    f"{self.name}_{event}", f"after {event}", self.name,
                    f"insert into log (entry, id) values ('{self.name} {event}', {row}.id)")


DEFAULTS = {"id": None, "part": None, "qty": 7, "code": None, "ref": None, "version": None}


def convert(column, value):
    if value is None:
        return None
    if column in ("part", "code"):
        if len(str(value)) > 4:
            raise Refused
        return str(value)
    try:
        number = int(str(value))
    except ValueError:
        raise Refused from None
    if number >= (2**15 if column == "qty" else 2**31):
        raise Refused
    return number


@dataclass
class Result:
    written: int = 0
    skipped: int = 0
    rejects: list = field(default_factory=list)
    failed_at: int | None = None


class Model:
    def __init__(self, tables):
        self.tables = {table.name: table for table in tables}
        self.rows = {name: {} for name in self.tables}  # by key; a row is replaced, never changed
        self.log = []

    def run(self, records, options):
        """Applies a request, and keeps as much of it as would be committed."""
        now = Result()
        kept = self._snapshot(now)
        for number, record in enumerate(records, 1):
            try:
                changed = self._apply(record, options)
            except Refused:
                if len(now.rejects) == options["max_errors"]:
                    if options["on_error"] == "rollback":
                        now, self.rows, self.log = kept
                    now.failed_at = number
                    break
                now.rejects.append(number)
            else:
                now.written += changed
                now.skipped += not changed
            if self._commit_is_due(now, kept[0], options):
                kept = self._snapshot(now)
        return now

    def accepts(self, record, options):
        """Applies one record, unless it is refused."""
        try:
            self._apply(record, options)
        except Refused:
            return False
        return True

    def _snapshot(self, result):
        return (Result(result.written, result.skipped, list(result.rejects)),
                {name: dict(rows) for name, rows in self.rows.items()}, list(self.log))

    @staticmethod
    def _commit_is_due(now, kept, options):
        accepted = now.written + now.skipped - kept.written - kept.skipped
        batch = options["batch_size"] or 1
        if options["commit"] == "batch":
            return accepted + len(now.rejects) - len(kept.rejects) == batch
        return options["commit"] != "end" and accepted >= options["commit"] and not accepted % batch

    def _apply(self, record, options):
        table, kind = self.tables[record["to"]], record["op"]
        versioned = options["version_field"] and kind in ("update", "upsert", "delete")
        needed = (*table.keys, *(["version"] if versioned else []))
        values = {column: convert(column, record[column]) for column in DEFAULTS
                  if column in record and (kind != "delete" or column in needed)}
        if any(values.get(column) is None for column in needed):
            raise Refused

        if "part" in table.keys:
            values["part"] = table.unpadded(values["part"])
        key = table.key_of(values)
        old = self.rows[table.name].get(key)
        if old is None and kind in ("update", "delete"):
            if options["no_match"] == "reject":
                raise Refused
            return False
        if old is None:
            return self._store(table, key, {**DEFAULTS, **values}, "insert")
        if kind == "insert":
            raise Refused
        if kind == "insert_ignore" or versioned and (old["version"] or 0) > values["version"]:
            return False
        if kind == "delete":
            return self._delete(table, key)
        # A row keeps the spelling that its key had first.
        spelling = {column: old[column] for column in table.keys}
        return self._store(table, key, {**old, **values, **spelling}, "update")

    def _store(self, table, key, row, event):
        rows = self.rows[table.name]
        if (row["part"] is None or (row["qty"] or 0) < 0
                or table.triggers and event == "insert" and row["qty"] == 13
                or table.unique_code and row["code"] is not None
                and any(other["code"] == row["code"] for at, other in rows.items() if at != key)
                or table.parent and row["ref"] is not None
                and (row["ref"],) not in self.rows[table.parent]):
            raise Refused
        rows[key] = {**row, "touched": event == "update"} if table.clock else row
        return self._note(table, event, key)

    def _delete(self, table, key):
        children = [(child, at) for child in self.tables.values() if child.parent == table.name
                    for at, row in self.rows[child.name].items() if row["ref"] == key[0]]
        if not all(child.cascades for child, _ in children):
            raise Refused
        for child, at in children:
            del self.rows[child.name][at]
        del self.rows[table.name][key]
        return self._note(table, "delete", key)

    def _note(self, table, event, key):
        if table.triggers:
            self.log.append((f"{table.name} {event}", key[0]))
        return True
