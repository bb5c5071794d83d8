"""Parquet as today's programs do not write it: older forms, damage, and files that lie."""

import gzip
import json

import pytest
import zstandard

from harness.parquet import (
    BIT_PACKED, BOOLEAN, BYTES, DATE, DECIMAL, ENUM, FIXED, GZIP, INT32, INT64, INT96, LIST, LZ4,
    LZO, MAP, MAP_KEY_VALUE, OPTIONAL, REPEATED, RLE_DICTIONARY, UTF8, ZSTD, Chunk, Long, chunk,
    column, count_fields, counted, dictionary_page, group, integers, levels, page, parquet_file,
    run)

pytestmark = pytest.mark.engines("sqlite")

MOST = 2**31 - 1
NUMBER = [column("a", INT32)]
NULLABLE = [column("a", INT32, OPTIONAL)]
TEXT = [column("a", BYTES, converted=UTF8)]
THREE = integers([1, 2, 3])


@pytest.fixture
def send(db, write):
    db.execute("create table t (a text, b text)")
    return lambda file, **options: write("t", file, format="parquet", **options)


@pytest.fixture
def read(db, send):
    """read(file) gives the text of each record's field `a`."""
    def read(file):
        send(file).ok()
        rows = db.rows("select a from t order by rowid")
        db.execute("delete from t")
        return [row[0] for row in rows]
    return read


def one_chunk(schema, rows, *arguments, **options):
    return parquet_file(schema, rows, [Chunk(*arguments, **options)])


def test_older_lists_and_maps(read):
    def two_rows(*schema, definition=2):
        """The first row has the items 1 and 2, and the second none."""
        body = levels(0, 1, 0) + levels(definition, definition, definition - 1) + integers([1, 2])
        file = parquet_file(schema, 2, [chunk(3, body)] * sum(1 in part for part in schema))
        assert count_fields(schema) == 1
        return [json.loads(text) for text in read(file)]

    a_list, a_map = group("a", 1, OPTIONAL, LIST), group("a", 1, OPTIONAL, MAP)
    x, y = column("x", INT32), column("y", INT32)
    assert two_rows(column("a", INT32, REPEATED), definition=1) == [[1, 2], []]
    assert two_rows(group("a", 1, REPEATED), x, definition=1) == [[{"x": 1}, {"x": 2}], []]
    assert two_rows(a_list, column("x", INT32, REPEATED)) == [[1, 2], []]
    assert two_rows(a_list, group("bag", 1, REPEATED), x) == [[1, 2], []]
    assert two_rows(a_list, group("bag", 2, REPEATED), x, y) == [
        [{"x": 1, "y": 1}, {"x": 2, "y": 2}], []]
    for name in "array", "a_tuple":
        assert two_rows(a_list, group(name, 1, REPEATED), x) == [[{"x": 1}, {"x": 2}], []]
    assert two_rows(a_list, group("array", 1, REPEATED, LIST), column("x", INT32, REPEATED),
                    definition=3) == [[[1], [2]], [[]]]
    pairs = [{"1": 1, "2": 2}, {}]
    assert two_rows(a_map, group("map", 2, REPEATED, MAP_KEY_VALUE), x, y) == pairs
    assert two_rows(group("a", 1, OPTIONAL, MAP_KEY_VALUE), group("m", 2, REPEATED), x, y) == pairs
    assert two_rows(a_map, group("key_value", 1, REPEATED), x) == [[1, 2], []]


def test_converted_types(read):
    def scaled(scale):
        return {7: scale, 8: 60}

    cases = [
        (column("a", INT32, converted=13), integers([-1]), "4294967295"),
        (column("a", INT64, converted=14), integers([-1], 8), "18446744073709551615"),
        (column("a", INT32, converted=15), integers([-1]), "-1"),
        (column("a", INT32, converted=DATE), integers([-719162]), "0001-01-01"),
        (column("a", INT32, converted=7), integers([3_723_004]), "01:02:03.004"),
        (column("a", INT64, converted=8), integers([10], 8), "00:00:00.00001"),
        (column("a", INT64, converted=9), integers([-1], 8), "1969-12-31T23:59:59.999Z"),
        (column("a", INT64, converted=10), integers([1], 8), "1970-01-01T00:00:00.000001Z"),
        (column("a", BYTES, converted=ENUM), counted(b"red"), "red"),
        (column("a", INT32, 0, DECIMAL, scaled(3)), integers([-5]), "-0.005"),
        (column("a", INT64, 0, DECIMAL, scaled(30)), integers([-12], 8), "-0." + "0" * 28 + "12"),
        (column("a", BYTES, 0, DECIMAL, scaled(2)), counted(b"\xff\x7f"), "-1.29"),
        (column("a", BYTES, 0, DECIMAL, scaled(0)), counted(b"\0\x80" + bytes(7)), str(2**63)),
        (column("a", FIXED, 0, 21, {2: 12}), integers([14, 3, 4005]), "P14M3DT4.005S"),
        (column("a", INT32, more={10: {99: {}}}), integers([7]), "7"),
    ]
    for element, value, text in cases:
        assert read(parquet_file([element], 1, [chunk(1, value)])) == [text]


def test_int96_is_in_utc_if_java_wrote_it(read):
    last = chunk(1, integers([86_400 * 10**9 - 1], 8) + integers([5_373_484]))
    for writer, zone in ("parquet-mr version 1.13.1", "Z"), ("impala version 4.0.0", ""):
        file = parquet_file([column("a", INT96)], 1, [last], {6: writer})
        assert read(file) == ["9999-12-31T23:59:59.999999999" + zone]

    # The calendar repeats after 400 years of 146,097 days, and Spark's microseconds wrap around.
    per_day = 86_400 * 10**6
    day, micros = divmod((2_440_588 + 720 * 146_097) * per_day - 2**64, per_day)
    wrapped = chunk(1, integers([micros * 1000], 8) + integers([day]))
    assert read(parquet_file([column("a", INT96)], 1, [wrapped])) == ["+289970-01-01T00:00:00"]


def test_older_pages_and_codecs(read):
    def packed(codec, body):
        return one_chunk(NUMBER, 3, 3, page(3, body, more={2: len(THREE)}), codec)

    def lz4(data):
        return bytes([len(data) << 4]) + data

    def hadoop(*blocks):
        return sum(map(len, blocks)).to_bytes(4, "big") + b"".join(
            len(lz4(block)).to_bytes(4, "big") + lz4(block) for block in blocks)

    without_values = page(0, b"") + page(0, b"an index page", more={1: 1})
    for file in [
        packed(GZIP, gzip.compress(THREE[:5]) + gzip.compress(THREE[5:])),
        packed(LZ4, lz4(THREE)),
        packed(LZ4, hadoop(THREE[:2], THREE[2:7]) + hadoop(THREE[7:])),
        one_chunk(NUMBER, 3, 3, page(1, THREE[:4]) + without_values + page(2, THREE[4:])),
        one_chunk(NUMBER, 3, 3, page(3, THREE), more={11: Long(0)}),
    ]:
        assert read(file) == ["1", "2", "3"]

    high_bits_first = page(5, bytes([0b10011000]) + THREE, level_encoding=BIT_PACKED)
    assert read(one_chunk(NULLABLE, 5, 5, high_bits_first)) == ["1", None, None, "2", "3"]
    assert read(one_chunk(NULLABLE, 1, 1, page(1, levels(0), RLE_DICTIONARY))) == [None]
    assert read(parquet_file(NUMBER, 0, [], {4: []})) == read(b"") == []


def test_what_cannot_be_read_is_named(db, send):
    whole = parquet_file(NUMBER, 3, [chunk(3, THREE)])
    variant = [{**group("a", 2), 10: {16: {}}}, column("metadata", BYTES), column("value", BYTES)]
    for file, cause in [
        (b"PARE" + whole[4:-4] + b"PARE", "encrypted"),
        (parquet_file(NUMBER, 3, [chunk(3, THREE)], {8: {1: {}}}), "encrypted"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE), LZO), "LZO"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE, encoding=10)), "ALP"),
        (one_chunk(NUMBER, 3, 3, b"", path="part-0.parquet"), "other files"),
        (parquet_file(variant, 0, []), 'in the field "a", Parquet\'s VARIANT'),
        (whole[:-1], "cut short"),
        (whole[:4], "cut short"),
        (b'{"a": 1}', "not a Parquet file"),
    ]:
        error = send(file)["error"]
        assert error["code"] == "bad_input" and cause in error["message"] and error["hint"], error
    assert db.rows("select * from t") == []


def test_damage_is_found(db, send):
    lists = [column("a", INT32, REPEATED)]
    pair = [group("a", 2, OPTIONAL), column("x", INT32), column("y", INT32)]
    both = [*NUMBER, column("b", INT32)]
    entries = dictionary_page(3, THREE)
    for file, cause in [
        (one_chunk(NUMBER, 3, 3, page(3, THREE, more={4: 12345})), "checksum"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE), ZSTD), "decompressed"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE[:-1])), "too few values"),
        (one_chunk(NUMBER, 2, 2, page(3, THREE)), "more values"),
        (one_chunk(NUMBER, 4, 4, page(3, THREE)), "outside"),
        (one_chunk(NUMBER, 2, 3, page(3, THREE)), "does not fit"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE, more={3: 1000})), "outside"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE, more={2: -1})), "impossible"),
        (one_chunk(NUMBER, 1, 1, entries + page(1, b"\2" + run(1, 3), RLE_DICTIONARY)), "decoded"),
        (one_chunk(NUMBER, 1, 1, dictionary_page(MOST, THREE)), "fewer values"),
        (one_chunk(TEXT, 1, 1, dictionary_page(MOST, THREE)), "fewer values"),
        (one_chunk(TEXT, 1, 1, page(1, integers([MOST]))), "too few values"),
        (one_chunk(NULLABLE, 2, 2, page(2, levels(1) + THREE)), "too few levels"),
        (one_chunk(lists, 1, 1, page(1, levels(1) + levels(1) + THREE)), "do not agree"),
        (one_chunk(lists, 1, 2, page(2, levels(0, 0) + levels(1, 1) + THREE)), "more values"),
        (parquet_file(pair, 1, [chunk(1, levels(0)), chunk(1, levels(1) + THREE)]), "do not agree"),
        (parquet_file(both, 3, [chunk(3, THREE), Chunk(3, b"", more={9: Long(4)})]), "overlap"),
        (parquet_file(NUMBER, 0, [], {2: [group("root", MOST), *NUMBER]}), "not a tree"),
        (parquet_file([column("a", BOOLEAN, converted=DATE)], 0, []), "does not allow"),
        (parquet_file(NUMBER * 2, 3, [chunk(3, THREE)] * 2), "given twice"),
    ]:
        error = send(file, max_errors=-1)["error"]
        assert error["code"] == "bad_input" and cause in error["message"], (cause, error)
    assert db.rows("select * from t") == []


def test_a_small_file_that_claims_to_be_vast_is_refused(send):
    nulls_in_a_list = [group("a", 1, REPEATED), column("x" * 100, INT32, OPTIONAL)]
    one_long_list = counted(run(1, 0) + run(MOST - 1, 1)) + counted(run(MOST, 1))
    repeats = dictionary_page(1, counted(b"x" * 10_000)) + page(
        10**7, b"\1" + run(10**7, 0), RLE_DICTIONARY)
    long_text = counted(bytes(65 * 2**20))
    for file, setting in [
        (parquet_file(NULLABLE, MOST, [chunk(MOST, counted(run(MOST, 0)))]), "max_body"),
        (parquet_file([], 2**62, []), "max_body"),
        (one_chunk(TEXT, 10**7, 10**7, repeats), "max_body"),
        (one_chunk(TEXT, 1, 1, b"", more={16: {1: Long(2**40)}}), "max_body"),
        (parquet_file(nulls_in_a_list, 1, [chunk(MOST, one_long_list)]), "max_record"),
        (one_chunk(NUMBER, 3, 3, page(3, THREE, more={2: MOST}), ZSTD), "max_record"),
        (one_chunk(TEXT, 1, 1, page(1, zstandard.compress(long_text), more={2: len(long_text)}),
                   ZSTD), "max_record"),
        (parquet_file([group("a", 1)] * 10_000 + NUMBER, 0, []), "max_depth"),
        (parquet_file([column(f"c{i}", INT32) for i in range(5000)], 0, []), "max_fields"),
    ]:
        error = send(file)["error"]
        assert error["code"] == "too_large" and setting in error["hint"], error


def test_a_value_that_stands_for_nothing_is_one_reject(db, send):
    texts = chunk(3, counted(b"ok") + counted(b"\xff") + counted(b"far"))
    times = chunk(3, integers([0, 1, 2**62], 8))
    reply = send(parquet_file([*TEXT, column("b", INT64, converted=9)], 3, [texts, times]),
                 max_errors=2).ok()
    assert [(reject["record"], reject["message"][:17]) for reject in reply["rejects"]] == [
        (2, 'in the field "a",'), (3, 'in the field "b",')]
    assert db.rows("select * from t") == [("ok", "1970-01-01T00:00:00Z")]
