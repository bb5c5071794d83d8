"""A saved reject of Avro or Parquet, sent again, gives what the original record would have."""

import pytest

from harness.parquet import BYTES, INT32, INT64, chunk, column, counted, integers, parquet_file
from test_formats import avro_file

pytestmark = pytest.mark.engines("sqlite", "postgres")

INNER = {"type": "record", "name": "n",
         "fields": [{"name": "id", "type": "int"}, {"name": "b", "type": "bytes"}]}


def with_bytes(format, value):
    if format == "avro":
        return avro_file({"id": "int", "b": "bytes"}, [{"id": 2, "b": value}])
    return parquet_file([column("id", INT32), column("b", BYTES)], 1,
                        [chunk(1, integers([2])), chunk(1, counted(value))])


def binary(db):
    return "blob" if "sqlite" in db.url else "bytea"


@pytest.fixture
def resend(db, write):
    """The rows or the refusals that the body gives, once its saved reject has given the same."""
    def outcome(body, **options):
        db.execute("delete from t")
        reply = write("t", body, max_errors=1, **options).ok()
        refusals = [reject["message"] for reject in reply.json.get("rejects", [])]
        return refusals or db.rows("select * from t")

    def run(columns, body, **options):
        db.execute(f"create table t (id int primary key, {columns})",
                   "insert into t (id) values (2)")
        [reject] = write("t", body, max_errors=1, reject_source=True, **options).ok()["rejects"]
        original = outcome(body, **options)
        assert outcome(reject["source"], **{**options, "format": "json"}) == original
        return original
    return run


@pytest.mark.parametrize("format", ["avro", "parquet"])
@pytest.mark.parametrize("value", [b"ab", b"", b"\\x61"])
def test_bytes_for_a_text_column(resend, format, value):
    assert resend("b text", with_bytes(format, value), format=format) == [(2, value.decode())]


@pytest.mark.parametrize("format", ["avro", "parquet"])
@pytest.mark.parametrize("type", ["text", "json", "int"])
def test_bytes_that_the_column_cannot_hold_are_refused_again(resend, format, type):
    [refusal] = resend(f"b {type}", with_bytes(format, b"\xff"), format=format)
    assert isinstance(refusal, str)


def test_text_that_looks_like_bytes_stays_text(resend):
    body = avro_file({"id": "int", "b": "bytes", "s": "string"},
                     [{"id": 2, "b": b"a", "s": "\\x61"}])
    assert resend("b text, s text", body, format="avro") == [(2, "a", "\\x61")]


def test_the_mark_is_no_part_of_the_record(resend):
    [(_, whole)] = resend("whole text", with_bytes("avro", b"ab"), format="avro",
                          record_column="whole")
    assert "$penstock" not in whole


@pytest.mark.parametrize("options", [{"map": "n.id:id,n.b:b"}, {"data_path": "/n"}])
@pytest.mark.parametrize("binary_format", ["utf8", "hex", "base64"])
def test_nested_bytes_of_avro_need_base64_again(db, resend, options, binary_format):
    value = b"i\xb7\x1d"  # Its base64 is abcd, which is hexadecimal too.
    body = avro_file({"n": INNER}, [{"n": {"id": 2, "b": value}}])
    [got] = resend(f"b {binary(db)}", body, format="avro", binary_format=binary_format, **options)
    assert bytes(got[1]) == value if binary_format == "base64" else "base64" in got


@pytest.mark.parametrize("format", ["avro", "parquet"])
def test_a_value_that_stands_for_nothing_is_refused_again(db, write, format):
    db.execute("create table t (b text)")
    if format == "avro":
        instant = {"type": "long", "connect.name": "io.debezium.time.Timestamp"}
        body = avro_file({"b": instant}, [{"b": 2**62}])
    else:
        body = parquet_file([column("b", INT64, converted=9)], 1, [chunk(1, integers([2**62], 8))])
    [reject] = write("t", body, format=format, max_errors=1, reject_source=True).ok()["rejects"]
    assert write("t", reject["source"], format="json").code == "bad_input"
    assert db.rows("select * from t") == []
