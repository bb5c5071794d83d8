"""Random streams from several writers, while the table is altered under them.

A price has two or four decimals by turns. The statement that changes its scale also changes the
default of `scale`, so a new row tells which type it met. Triggers come and go, and log the number
of each record that they see.
"""

import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from .flavours import each_flavour
from .test_random_streams import FIRST_SEED, LAST_SEED

pytestmark = each_flavour

WRITERS = 3
SPAN = 10**6  # of each writer's keys and record numbers
REUSED_KEYS = 40
FINE = "1.2345"


class Schema:
    """The table's state, and the DDL that changes it."""

    def __init__(self, flavour):
        self.flavour = flavour
        self.scale = 4
        self.has_triggers = self.has_index = False

    def create(self, name="t"):
        return (f"create table {name} (id int primary key, serial int, note varchar(9),"
                f" price decimal(10,{self.scale}), scale int default {self.scale})")

    def toggle_scale(self):
        self.scale = 6 - self.scale
        if self.flavour.name == "sqlite":
            self.has_triggers = self.has_index = False
            return [f"begin immediate; {self.create('next')}; insert into next select * from t;"
                    " drop table t; alter table next rename to t; commit"]
        retype = "alter price type" if self.flavour.name == "postgres" else "modify price"
        return [f"alter table t {retype} decimal(10,{self.scale}),"
                f" alter scale set default {self.scale}"]

    def toggle_triggers(self):
        self.has_triggers = not self.has_triggers
        events = ("insert", "update")
        if self.has_triggers:
            return [self.flavour.trigger(f"on_{event}", f"after {event}", "t",
                                         "insert into log (serial) values (new.serial)")
                    for event in events]
        drop = "function on_{} cascade" if self.flavour.name == "postgres" else "trigger on_{}"
        return ["drop " + drop.format(event) for event in events]

    def toggle_index(self):
        self.has_index = not self.has_index
        if self.has_index:
            return ["create unique index by_serial on t (serial)"]
        return ["drop index by_serial" + (" on t" if self.flavour.name == "mariadb" else "")]

    def random_change(self, chance):
        return chance.choice((self.toggle_scale, self.toggle_scale, self.toggle_triggers,
                              self.toggle_triggers, self.toggle_index))()


class Writer:
    """Has keys of its own, and a model of their rows: the serial of the last record for each."""

    def __init__(self, number, seed, write):
        self.chance = random.Random(f"{seed} {number}")
        self.write = write
        self.first = number * SPAN
        self.serial = self.first + REUSED_KEYS
        self.rows = {}
        self.fine_keys = set()

    def random_record(self):
        self.serial += 1
        kind = self.chance.choice(("insert", "upsert", "upsert", "delete"))
        if kind == "insert":
            return {"op": kind, "id": self.serial, "serial": self.serial, "price": FINE}
        record = {"op": kind, "id": self.first + self.chance.randrange(REUSED_KEYS),
                  "serial": self.serial, "price": "1.5"}
        return {**record, "note": "x"} if self.chance.random() < 0.5 else record

    def send(self, possible_scales):
        records = [self.random_record() for _ in range(self.chance.choice((1, 6, 120)))]
        reply = self.write("t", records, type_field="op", max_errors=-1,
                           commit=self.chance.choice(("end", 10))).ok()
        rejected = {reject["record"] for reject in reply.json.get("rejects", [])}
        assert reply["records"] == len(records)
        for number, record in enumerate(records, 1):
            if number in rejected:
                assert record["price"] == FINE and 2 in possible_scales, reply
            elif record["op"] == "delete":
                self.rows.pop(record["id"], None)
            else:
                self.rows[record["id"]] = record["serial"]
                if record["price"] == FINE:
                    self.fine_keys.add(record["id"])

    def send_some(self, possible_scales):
        for _ in range(3):
            self.send(possible_scales)


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_against_the_model(db, write, flavour, seed):
    chance = random.Random(seed)
    schema = Schema(flavour)
    db.execute(schema.create(), f"create table log (n {flavour.serial}, serial int)")
    writers = [Writer(number, seed, write) for number in range(WRITERS)]

    with ThreadPoolExecutor(WRITERS) as threads:
        for _ in range(10):
            before = schema.scale
            ddl = schema.random_change(chance)
            sending = [threads.submit(writer.send_some, {before, schema.scale})
                       for writer in writers]
            db.execute(*ddl)
            for each in sending:
                each.result()

    rows = db.rows("select id, serial, price, scale from t")
    assert {row[0]: row[1] for row in rows} == {
        key: serial for writer in writers for key, serial in writer.rows.items()}
    fine_keys = set().union(*(writer.fine_keys for writer in writers))
    assert all(scale == 4 if key in fine_keys else price == Decimal("1.5")
               for key, _, price, scale in rows)
    log = [row[0] for row in db.rows("select serial from log order by n")]
    for number in range(WRITERS):
        seen = [serial for serial in log if serial // SPAN == number]
        assert seen == sorted(set(seen))
