"""Random streams give the tables, counts and rejects that the record-by-record model gives.

PENSTOCK_SEEDS=100-600 tries other seeds.
"""

import copy
import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import pytest

from .flavours import each_flavour, on
from .model import DEFAULTS, PADS, Model, Table

pytestmark = each_flavour

FIRST_SEED, LAST_SEED = map(int, os.environ.get("PENSTOCK_SEEDS", "1-3").split("-"))
KINDS = ["insert", "update", "upsert", "upsert", "insert_ignore", "delete"]
SPOILT = [("id", None), ("id", "x"), ("part", None), ("qty", -1), ("qty", -1), ("qty", 13),
          ("qty", 70000), ("qty", 1.5), ("code", "too long"), ("ref", 10**6), ("version", None)]


@dataclass
class Keys:
    """The ids and codes that one of several writers has to itself."""

    spread: int
    pad: str
    writer: int = 0
    writers: int = 1

    def pick(self, chance, below):
        return chance.randrange(below) * self.writers + self.writer


def random_tables(chance):
    """One of each kind that is written to in a way of its own."""
    cascades = chance.random() < 0.5
    return [
        Table("plain", ("id",)),
        Table("pair", ("id", "part")),
        Table("parent", ("id",), unique_code=chance.random() < 0.3),
        Table("child", ("id",), parent="parent", cascades=cascades),
        Table("coded", ("id",), unique_code=True),
        Table("tree", ("id",), parent="tree"),
        Table("watched", ("id",), triggers=True, unique_code=chance.random() < 0.3),
        Table("clocked", ("id",), clock=True, unique_code=chance.random() < 0.3),
        Table("padded", ("id", "part"), ignores="padding"),
        Table("caseless", ("id", "part"), ignores="case"),
    ]


def random_record(chance, table, kind, columns, keys):
    key = keys.pick(chance, keys.spread)
    earlier = key // keys.writers
    spellings = {"case": ("A", "B"), "padding": ("a" + keys.pad, "é" + keys.pad), None: ()}
    values = {
        "id": chance.choice((key, key, key, str(key), f" 0{key}")),
        "part": chance.choice(("a", "b", "é", 5, *spellings[table.ignores])),
        "qty": chance.choice((None, *range(12))),
        "code": chance.choice((None, keys.pick(chance, keys.spread * 3))),
        # Engines differ on deleting a row that is its own parent.
        "ref": chance.choice((None, None, keys.pick(chance, earlier) if earlier else None)),
        "version": chance.randrange(9),
    }
    return {"to": table.name, "op": kind,
            **{column: values[column] for column in DEFAULTS if column in (*table.keys, *columns)}}


def random_stream(chance, tables, keys):
    """Runs of like records, short or long, so that every way of sending them is reached."""
    length = chance.choice((10, 100, 400))
    tables = chance.choice((tables, tables[:2], tables[2:4], tables[-2:],
                            *([chance.choice(tables)] for _ in range(2))))
    kinds = chance.choice((KINDS, KINDS, ["upsert", "delete"], [chance.choice(KINDS)]))
    longest_run = chance.choice((1, 8, 200))
    bad_share = chance.choice((0, 0.01, 0.1))
    shapes = [[name for name in DEFAULTS if chance.random() < (0.9 if name == "part" else 0.7)]
              for _ in range(chance.choice((1, 2, 9)))]
    records = []
    while len(records) < length:
        like = chance.choice(tables), chance.choice(kinds), chance.choice(shapes)
        records += [random_record(chance, *like, keys)
                    for _ in range(chance.randint(1, longest_run))]
    # A long body is read in several parts, each while the one before is written.
    padding = "." * chance.choice((0, 0, 0, 0, 400, 400, 4000))
    for record in records:
        record["padding"] = padding
        if chance.random() < bad_share:
            record.update([chance.choice(SPOILT)])
    return records


def random_options(chance, records):
    commit = chance.choice(("end", "end", "end", "batch", 7, 60))
    versioned = all("version" in record for record in records) and chance.random() < 0.5
    return {
        "commit": commit,
        "batch_size": chance.choice((5, 32) if commit == "batch" else (0, 0, 0, 25)),
        "max_errors": chance.choice((-1, -1, -1, 0, 0, 3, 40)),
        "on_error": chance.choice(("rollback", "commit")),
        "no_match": chance.choice(("skip", "skip", "skip", "reject")),
        "version_field": "version" if versioned else None,
    }


def create(db, flavour, tables):
    db.execute(f"create table log (n {flavour.serial}, entry varchar(20), id int)",
               *(statement for table in tables for statement in table.ddl(flavour)))


def stored_rows(db, tables):
    found = set()
    with closing(db.connect()) as connection:
        cursor = connection.cursor()
        for table in tables:
            cursor.execute(f"select {', '.join(DEFAULTS)}"
                           f"{', touched is not null' * table.clock} from {table.name}")
            found |= {(table.name, key, table.unpadded(part), *rest)
                      for key, part, *rest in cursor.fetchall()}
    return found


def expected_rows(model):
    return {(name, *row.values()) for name, rows in model.rows.items() for row in rows.values()}


def write_and_compare(write, model, records, options):
    expected = model.run(records, options)
    reply = write(None, records, type_field="op", table_field="to", drop="padding", **options)

    context = f"{options}: {reply.json.get('error')}"
    assert reply["outcome"] == ("failure" if expected.failed_at else "success"), context
    assert reply.json.get("error", {}).get("record") == expected.failed_at, context
    rejects = reply.json.get("rejects", [])
    assert [reject["record"] for reject in rejects] == expected.rejects, context
    assert all(reject["data"] == records[reject["record"] - 1] for reject in rejects), context
    assert (reply["written"], reply["skipped"], reply["committed"]) == (
        expected.written, expected.skipped,
        expected.written + expected.skipped + len(rejects)), context


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_against_the_model(db, write, flavour, seed):
    chance = random.Random(seed)
    tables = random_tables(chance)
    keys = Keys(chance.choice((12, 150, 2000)), PADS[flavour.name])
    model = Model(tables)
    create(db, flavour, tables)

    for request in range(20):
        records = random_stream(chance, tables, keys)
        options = random_options(chance, records)
        write_and_compare(write, model, records, options)
        assert stored_rows(db, tables) == expected_rows(model), f"request {request} with {options}"
    assert db.rows("select entry, id from log order by n") == model.log


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_nearly_clean_streams_against_the_model(db, write, flavour, seed):
    """The few bad records are bad only where they stand, so that moving a record could hide one."""
    chance = random.Random(seed)
    tables = [Table("coded", ("id",), unique_code=True, clock=chance.random() < 0.5),
              Table("clocked", ("id",), clock=True),
              Table("watched", ("id",), triggers=True),
              Table("parent", ("id",), unique_code=chance.random() < 0.5),
              Table("child", ("id",), parent="parent", cascades=chance.random() < 0.7)]
    keys = Keys(chance.choice((60, 400)), PADS[flavour.name])
    model = Model(tables)
    create(db, flavour, tables)

    for request, table in enumerate(tables * 4):
        options = {"commit": "end", "batch_size": 0, "max_errors": chance.choice((0, -1, -1)),
                   "on_error": "rollback", "no_match": "skip",
                   "version_field": chance.choice((None, None, "version"))}
        kinds = ["upsert"] * 3 + ["delete", chance.choice(KINDS)]
        columns = [name for name in DEFAULTS if name != "qty" or chance.random() < 0.7]
        trial, records = copy.deepcopy(model), []
        while len(records) < 200:
            record = random_record(chance, table, chance.choice(kinds), columns, keys)
            if trial.accepts(record, options) or chance.random() < 0.03:
                records.append(record)
        write_and_compare(write, model, records, options)
        assert stored_rows(db, tables) == expected_rows(model), f"request {request} with {options}"
    assert db.rows("select entry, id from log order by n") == model.log


@on("postgres")
@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_hot_keys_against_the_model(db, write, flavour, seed):
    """Long streams to few keys, where changes that are overwritten are only tried."""
    chance = random.Random(seed)
    tables = [Table("plain", ("id",)), Table("coded", ("id",), unique_code=True),
              Table("caseless", ("id", "part"), ignores="case"),
              Table("clocked", ("id",), clock=True)]
    keys = Keys(2, PADS[flavour.name])
    model = Model(tables)
    create(db, flavour, tables)

    for request in range(8):
        targets = chance.choice((tables[:1], tables[:1], tables[1:2], tables[2:3], tables[3:],
                                 tables[:2]))
        kinds = ["upsert", *chance.sample(["update", "insert_ignore", "delete"], 2)]
        shapes = [["part", "version", *chance.sample(["qty", "code", "ref"], chance.randrange(4))]
                  for _ in range(chance.choice((1, 3)))]
        records = [random_record(chance, chance.choice(targets), chance.choice(kinds),
                                 chance.choice(shapes), keys) for _ in range(700)]
        for number, record in enumerate(records):
            record["part"] = chance.choice("aA")
            record["version"] += (request * len(records) + number) // 4
            if "code" in record:
                record["code"] = number + len(records) * request
        if chance.random() < 0.3:
            chance.choice(records)["qty"] = -1
        write_and_compare(write, model, records, {
            "commit": "end", "batch_size": 0, "max_errors": chance.choice((0, -1)),
            "on_error": "rollback", "no_match": "skip",
            "version_field": chance.choice((None, "version"))})
        assert stored_rows(db, tables) == expected_rows(model), f"request {request}"


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_several_writers_against_the_model(db, write, flavour, seed):
    """Each has keys of its own, so its results are certain, and all upsert a few shared rows."""
    writers = 4
    chance = random.Random(seed)
    tables = random_tables(chance)
    shared = Table("shared", ("id",))
    spread = chance.choice((12, 150))
    create(db, flavour, [*tables, shared])

    def run(writer):
        chance = random.Random(seed * writers + writer)
        keys = Keys(spread, PADS[flavour.name], writer, writers)
        model = Model([*tables, shared])
        for request in range(5):
            records = random_stream(chance, tables, keys)
            for key in chance.sample(range(6), 4):
                records.insert(chance.randrange(len(records)), {
                    "to": "shared", "op": "upsert", "id": key, "part": writer, "qty": request,
                    "version": 1})
            write_and_compare(write, model, records, random_options(chance, records))
        return model

    with ThreadPoolExecutor(writers) as threads:
        models = list(threads.map(run, range(writers)))

    expected = set().union(*map(expected_rows, models))
    last_words = {row for row in expected if row[0] == "shared"}
    assert stored_rows(db, tables) == expected - last_words
    assert stored_rows(db, [shared]) <= last_words
    assert db.count("shared") == len({row[1] for row in last_words})
    log = db.rows("select entry, id from log order by n")
    for writer, model in enumerate(models):
        assert [entry for entry in log if entry[1] % writers == writer] == model.log
