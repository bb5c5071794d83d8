"""Parquet files as pyarrow, polars, DuckDB and pandas write them."""

import gzip
import json
import math
import re
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pytest

from harness.parquet import WRITERS_PYTHON, run_writers

pytestmark = pytest.mark.skipif(not WRITERS_PYTHON, reason="the writers need ./dev and micromamba")
only_sqlite = pytest.mark.engines("sqlite")
only_postgres = pytest.mark.engines("postgres")

OPTIONS_FOR_TEXT = {"decimal": "comma", "date_format": "dd/MM/yy", "encoding": "cp1252",
                    "null": "007"}


@pytest.fixture
def make_files(tmp_path):
    """make_files(code) runs it with pa and pq imported, and gives each file's bytes by its stem."""
    def make(code):
        run_writers(code, tmp_path)
        return {path.stem: path.read_bytes() for path in tmp_path.glob("*.parquet")}
    return make


def sample_row(i):
    """Every value may be null, and so may every part of a nested one."""
    def unless(divisor, value):
        return None if i % divisor == 0 else value

    tags = [unless(7 + n, f"t{(i + n) % 5}") for n in range(i % 4)]
    return {
        "id": i,
        "wide": unless(11, (i * 0x9E3779B97F4A7C15 % 2**64) - 2**63),
        "small": None if 300 < i < 700 else [-2**31, 2**31 - 1, i // 100][i % 3],
        "real": unless(13, (i - 500) / 7),
        "flag": unless(5, i % 3 == 0 or i > 900),
        "word": unless(17, f"Zoë {i // 3:05} \"😀\"" * (i % 3)),
        "price": unless(19, f"{(i % 50 - 25) * 1.25:.2f}"),
        "day": unless(23, str(date(1969, 12, 1) + timedelta(i % 90))),
        "tags": unless(6, tags),
        "grid": unless(9, [unless(4 + n, list(range(n))) for n in range(i % 5)]),
        "who": unless(8, {"name": unless(3, f"n{i}"), "pets": [{"age": unless(2, i)}] * (i % 3)}),
    }


@only_sqlite
def test_every_writer_and_option_gives_the_same_rows(db, write, make_files, tmp_path):
    rows = [sample_row(i) for i in range(1, 1200)]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    files = make_files("""
        import duckdb, json, polars
        table = pa.Table.from_pylist(json.load(open("rows.json")))
        casts = {"small": pa.int32(), "price": pa.decimal128(9, 2), "day": pa.date32()}
        table = table.cast(pa.schema([(f.name, casts.get(f.name, f.type)) for f in table.schema]))

        def encoded(**columns):
            return {"use_dictionary": False, "column_encoding": columns}

        delta, split = "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"
        for number, options in enumerate([
            {}, *({"compression": name} for name in ("none", "gzip", "zstd", "lz4", "brotli")),
            {"version": "1.0"}, {"use_dictionary": False}, {"store_decimal_as_integer": True},
            {"dictionary_pagesize_limit": 300, "data_page_size": 200, "write_batch_size": 30},
            {"row_group_size": 97, "write_page_checksum": True, "write_page_index": True},
            encoded(id=delta, wide=delta, small=delta, word="DELTA_BYTE_ARRAY", flag="RLE",
                    price="DELTA_BYTE_ARRAY"),
            encoded(wide=split, small=split, real=split, price=split,
                    word="DELTA_LENGTH_BYTE_ARRAY"),
        ]):
            for version in "1.0", "2.0":
                pq.write_table(table, f"arrow-{number}-{version}.parquet",
                               data_page_version=version, **options)
        frame = polars.from_arrow(table)
        frame.write_parquet("polars.parquet")
        frame.write_parquet("polars-small.parquet", compression="lz4", row_group_size=500,
                            data_page_size=256)
        duckdb.sql("copy (from 'polars.parquet') to 'duckdb.parquet'")
        duckdb.sql("copy (from 'polars.parquet') to 'duckdb-v2.parquet' (parquet_version v2)")
        """)
    assert len(files) == 30

    texts = "word", "price", "day"
    db.execute(f"create table t ({', '.join(f'{name} text' for name in rows[0])})")
    for name, file in files.items():
        write("t", file, format="parquet").ok()
        found = [{field: text if text is None or field in texts else json.loads(text)
                  for field, text in zip(rows[0], row)}
                 for row in db.rows("select * from t order by rowid")]
        assert found == rows, name
        db.execute("delete from t")


@only_postgres
def test_types_of_pyarrow(db, write, make_files):
    moment = datetime(1969, 7, 20, 20, 17, 40, 123000)
    instant = moment.replace(tzinfo=timezone.utc)
    wide = Decimal("-1234567890123456789012345678901234567890.12345")
    columns = [
        ("smallint", "pa.int8()", -128), ("bigint", "pa.uint32()", 2**32 - 1),
        ("numeric", "pa.uint64()", 2**64 - 1), ("bigint", "pa.int64()", -2**63),
        ("real", "pa.float16()", -0.099975586), ("real", "pa.float16()", math.inf),
        ("real", "pa.float16()", 5.9604645e-08), ("real", "pa.float32()", 1.234),
        ("float8", "pa.float64()", 0.1 + 0.2), ("float8", "pa.float64()", -math.inf),
        ("float8", "pa.float64()", 5e-324), ("numeric", "pa.decimal128(38, 3)", Decimal("1.234")),
        ("numeric", "pa.decimal256(50, 5)", wide), ("text", "pa.string()", "007"),
        ("text", "pa.large_string()", "Zoë"), ("text", "pa.string()", ""),
        ("bytea", "pa.binary()", b"\\x41\0\xff"), ("bytea", "pa.binary(2)", b"\0\1"),
        ("date", "pa.date32()", date(12, 3, 4)), ("time", "pa.time32('ms')", moment.time()),
        ("time", "pa.time64('ns')", time(23, 59, 59, 999999)),
        *(("timestamp", f"pa.timestamp('{unit}')", moment) for unit in ("ms", "us", "ns")),
        *(("timestamptz", f"pa.timestamp('{unit}', '+09:00')", instant) for unit in ("ms", "ns")),
        ("int[]", "pa.list_(pa.int32())", [1, None]), ("int", "pa.null()", None),
        ("jsonb", "pa.map_(pa.string(), pa.float64())", {"a\"": 1.5, "b": None}),
    ]
    arrays = ", ".join(f"'c{i}': pa.array([{value!r}], {kind})"
                       for i, (_, kind, value) in enumerate(columns))
    files = make_files(f"""
        import datetime
        from decimal import Decimal
        from math import inf
        table = pa.table({{{arrays}}})
        pq.write_table(table, "usual.parquet")
        pq.write_table(table, "int96.parquet", use_deprecated_int96_timestamps=True)
        """)
    db.execute(f"create table t ({', '.join(f'c{i} {c[0]}' for i, c in enumerate(columns))})")
    for file in files.values():
        write("t", file, format="parquet", **OPTIONS_FOR_TEXT).ok()
    assert db.rows("select * from t") == [tuple(value for _, _, value in columns)] * 2


@only_postgres
def test_types_of_duckdb(db, write, make_files):
    columns = [
        ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("interval", "1 year 2 days 03:04:05.678"),
        ("json", '{"a": [1, 2]}'), ("json", '"text"'), ("json", "null"), ("json", "1.50"),
        ("float8", "NaN"), ("date", "infinity"), ("timestamp", "-infinity"),
        ("timetz", "10:00:00+00"), ("decimal(4, 1)", "-0.5"),
        ("decimal(18, 2)", "9999999999999999.99"),
    ]
    values = ", ".join(f"'{text}'::{kind} c{i}" for i, (kind, text) in enumerate(columns))
    nested = ("{'m': map([1], ['x'::enum('x', 'y')]), 'j': '[true]'::json, 'b': 'ab'::blob, "
              "'f': 'inf'::float}")
    files = make_files(f"""
        import duckdb
        duckdb.sql({f"copy (select {values}, {nested} n) to 'all.parquet'"!r})
        """)
    declared = ", ".join(f"c{i} {kind}" for i, (kind, _) in enumerate(columns))
    db.execute(f"create table t ({declared}, n text)")
    write("t", files["all"], format="parquet", time_zone="+09:00").ok()
    as_json = r'{"m":{"1":"x"},"j":[true],"b":"\\x6162","f":"Infinity"}'
    as_text = ", ".join(f"c{i}::text" for i in range(len(columns)))
    assert db.rows(f"select {as_text}, n from t") == [(*(text for _, text in columns), as_json)]


@only_sqlite
def test_a_map_inside_a_struct_is_one_new_column(db, write, make_files):
    files = make_files("""
        tags = pa.map_(pa.string(), pa.int8())
        kind = pa.struct({"tags": tags, "home": pa.struct({"city": pa.string(), "tags": tags})})
        for key in "red", "blue":
            who = {"tags": [(key, 1)], "home": {"city": "Oslo", "tags": [(key, None)]}}
            pq.write_table(pa.table({"who": pa.array([who], kind)}), f"{key}.parquet")
        """)
    for key in "red", "blue":
        write("t", files[key], format="parquet", create_table=True).ok()
    assert db.rows("select who_tags, who_home_city, who_home_tags from t order by rowid") == [
        ('{"red":1}', "Oslo", '{"red":null}'), ('{"blue":1}', "Oslo", '{"blue":null}')]


def test_a_new_table_has_the_types_of_the_schema(db, daemon, write, make_files):
    files = make_files("""
        import datetime, decimal
        columns = {
            "small": (1, pa.int16()), "usual": (None, pa.int32()), "huge": (1, pa.uint64()),
            "single": (1.5, pa.float32()), "wide": (2, pa.float64()),
            "odd": (float("nan"), pa.float64()), "price": (decimal.Decimal(5), pa.decimal128(9, 2)),
            "zip": ("10115", pa.string()), "spelt": ("2026-01-02", pa.string()),
            "day": (None, pa.date32()), "far": (3_000_000, pa.date32()),
            "moment": (datetime.datetime(2026, 1, 2), pa.timestamp("ns")),
            "bytes": (None, pa.binary()), "nothing": (None, pa.null()),
            "pairs": ([("k", 1)], pa.map_(pa.string(), pa.int8())),
            "image": ({"data": b"\\0\\xff", "ratio": 1},
                      pa.struct({"data": pa.binary(), "ratio": pa.float64()})),
        }
        table = pa.table({name: pa.array([value], kind) for name, (value, kind) in columns.items()})
        pq.write_table(table, "typed.parquet")
        """)
    write("t", files["typed"], format="parquet", create_table=True).ok()
    described = daemon.get("/v1/tables/t", database=db).ok()
    types = {column["name"]: column["portable_type"] for column in described["columns"]}

    expected = {
        "small": "smallint", "usual": "integer", "huge": "decimal(20,0)", "single": "real",
        "wide": "double", "odd": "double", "price": "decimal(9,2)", "zip": "text", "spelt": "text",
        "day": "date", "far": "text", "moment": "timestamp", "bytes": "binary", "nothing": "text",
        "pairs": "jsonb", "image_data": "binary", "image_ratio": "double"}
    expected |= {
        "sqlite": {"small": "bigint", "usual": "bigint", "single": "double", "odd": "text",
                   "pairs": "json"},
        "mariadb": {"huge": "bigint unsigned", "odd": "text", "pairs": "json"},
    }.get(db.engine, {})
    assert types == expected
    [(odd, data)] = db.rows("select odd, image_data from t")
    assert (str(odd).lower(), bytes(data)) == ("nan", b"\0\xff")


@only_sqlite
def test_indexes_of_pandas(db, write, make_files):
    files = make_files("""
        import pandas
        frame = pandas.DataFrame({"a": ["x", "y", "z"]})
        frame.to_parquet("plain.parquet")
        frame.iloc[[2, 0, 1]].to_parquet("shuffled.parquet")
        frame.set_axis(pandas.Index([5, 1, 7], name="id")).to_parquet("stored.parquet")
        frame.set_axis(pandas.RangeIndex(30, 5, -10, name="id")).to_parquet("range.parquet")
        pq.write_table(pq.read_table("range.parquet").slice(1), "sliced.parquet")
        """)
    db.execute("create table t (id int, a text)")
    assert write("t", files["shuffled"], format="parquet").code == "unmatched_field"
    for name, rows in {
        "plain": [(None, "x"), (None, "y"), (None, "z")],
        "stored": [(5, "x"), (1, "y"), (7, "z")],
        "range": [(30, "x"), (20, "y"), (10, "z")],
        "sliced": [(None, "y"), (None, "z")],
    }.items():
        write("t", files[name], format="parquet").ok()
        assert db.rows("select * from t") == rows, name
        db.execute("delete from t")


@only_sqlite
def test_names_compression_and_rejects(db, write, penstock, make_files, tmp_path):
    files = make_files("""
        table = pa.table({"id": [1, 2, 2], "b": [b"", b"x", b"\\0\\xff"], "n": [[], [1], [2.5]]})
        pq.write_table(table, "rows.parquet")
        pq.write_table(table.slice(0, 0), "empty.parquet")
        """)
    db.execute("create table t (id int primary key, b blob, n json)")
    error = write("t", files["rows"], format="csv")["error"]
    assert "Parquet" in error["message"] and "format=parquet" in error["hint"]
    headers = {"Content-Type": "application/vnd.apache.parquet"}
    assert write("t", files["empty"], headers=headers).ok()["written"] == 0
    assert write("t", files["rows"], headers=headers)["error"]["record"] == 3

    (tmp_path / "rows.parquet.gz").write_bytes(gzip.compress(files["rows"]))
    penstock("put", db.url, "t", "rows.parquet.gz", "--max-errors=1", "--rejects=rejects")
    db.execute("delete from t where id = 2")
    again = penstock("put", db.url, "t", "rejects", "--format=json", "--binary-format=base64")
    assert again.status == 0, again
    assert db.rows("select * from t") == [(1, b"", "[]"), (2, b"\0\xff", "[2.5]")]


@only_sqlite
def test_pages_that_do_not_fit_in_memory_together(db, start_daemon, make_files):
    """Each of the 200 columns has 1 MB of pages and dictionary in each row group."""
    files = make_files("""
        def text(row, column):
            return None if row % 7 == 0 else f"{row}:{column}".ljust(30_000)

        def value(row, column):
            return [text(row, column), None][:row % 3] if column % 2 else text(row, column)

        columns = {f"c{c}": [value(r, c) for r in range(100)] for c in range(200)}
        table = pa.table({**columns, "id": range(100)})
        pq.write_table(table, "wide.parquet", compression="zstd", row_group_size=60)
        """)
    db.execute("create table t (id int, c0 text, c198 text, c199 text)")
    daemon = start_daemon(pools={"acme": db.url})
    daemon.write("acme", "t", files["wide"], format="parquet", unmatched_fields="ignore").ok()

    found = db.rows("select id, rtrim(c0), rtrim(c198), replace(c199, ' ', '') from t")
    assert [(*row[:3], json.loads(row[3])) for row in found] == [
        (r, f"{r}:0", f"{r}:198", [f"{r}:199", None][:r % 3]) if r % 7
        else (r, None, None, [None] * (r % 3)) for r in range(100)]
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    if "san.so" not in Path(f"/proc/{daemon.process.pid}/maps").read_text():
        assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 120_000


@only_sqlite
def test_data_path_finds_records_and_keeps_their_bytes(db, write, make_files):
    files = make_files("""
        items = [{"id": 10, "own": b"\\xff"}, {"id": 11, "own": b"text"}]
        rows = [{"id": 1, "seal": b"\\x00\\xfe", "items": items}, {"id": 2, "items": None}]
        pq.write_table(pa.Table.from_pylist(rows), "orders.parquet")
        """)
    db.execute("create table t (id int, own blob, seal blob)")
    write("t", files["orders"], format="parquet", data_path="items.*", map="../seal:seal").ok()
    assert db.rows("select id, hex(own), hex(seal) from t") == [(10, "FF", "00FE"),
                                                                (11, "74657874", "00FE")]
