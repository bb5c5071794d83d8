"""Every compression gives all of its records, or an error."""

import bz2
import gzip
import io
import lzma
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest
import zstandard

pytestmark = pytest.mark.engines("sqlite")

TEXT = b"n,note\n" + b"".join(b"%d,note %d\n" % (n, n * 7919 % 10007) for n in range(20000))
SMALL = b"n,note\n1,a\n2,b\n"


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


STREAMS = {"gzip": gzip.compress, "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
           "xz": lzma.compress, "bzip2": bz2.compress}
PACKERS = STREAMS | {"zip": lambda text: zip_of({"a.csv": text})}
SUFFIXES = {"gzip": "gz", "zstd": "zst", "xz": "xz", "bzip2": "bz2", "zip": "zip"}


@pytest.fixture(autouse=True)
def table(db):
    db.execute("create table t (n int, note text)")


@pytest.fixture
def send(write):
    return lambda body, coding, **options: write(
        "t", body, headers={"Content-Encoding": coding}, **{"format": "csv"} | options)


@pytest.fixture
def put(db, penstock, tmp_path):
    def run(name, content, *flags):
        (tmp_path / name).write_bytes(content)
        return penstock("put", db.url, "t", name, *flags)
    return run


@pytest.mark.parametrize("coding", PACKERS)
def test_files_pipes_and_requests(db, put, penstock, send, coding):
    packed = PACKERS[coding](TEXT)
    assert put(f"a.csv.{SUFFIXES[coding].upper()}", packed).status == 0
    assert penstock("put", db.url, "t", "--format=csv", stdin=packed).status == 0
    send(packed, coding).ok()
    assert db.rows("select count(*), count(distinct n), count(distinct note) from t") == [
        (60000, 20000, 10007)]


@pytest.mark.parametrize("coding", STREAMS)
def test_all_members_are_read(send, coding):
    members = [STREAMS[coding](part) for part in (TEXT[:1001], b"", TEXT[1001:])]
    assert send(b"".join(members), coding).ok()["written"] == 20000


@pytest.mark.parametrize("coding", PACKERS)
def test_no_cut_or_changed_byte_loses_a_record(db, send, coding):
    first = PACKERS[coding](SMALL if coding == "zip" else SMALL[:11])
    packed = first if coding == "zip" else first + PACKERS[coding](SMALL[11:])
    for size in set(range(1, len(packed))) - {len(first)}:
        assert send(packed[:size], coding).code == "bad_input", size
    assert db.count("t") == 0

    # Some bytes, such as a date, mean nothing.
    successes = 0
    for at in range(len(packed)):
        changed = packed[:at] + bytes([packed[at] ^ 0x10]) + packed[at + 1:]
        successes += send(changed, coding).code is None
    assert db.rows("select n, note from t order by n") == (
        [(1, "a")] * successes + [(2, "b")] * successes)
    assert successes < len(packed) - 20


@pytest.mark.parametrize("coding", PACKERS)
def test_max_body_counts_unpacked_bytes(db, start_daemon, coding):
    daemon = start_daemon(f"[server]\nmax_body = 1MiB\n[pool a]\nurl = {db.url}")
    packed = PACKERS[coding](SMALL + b"\n" * 2**21)
    reply = daemon.write("a", "t", packed, format="csv", headers={"Content-Encoding": coding})
    assert reply.code == "too_large"


def xz_with_dictionary(code):
    packed = bytearray(lzma.compress(SMALL))
    packed[16] = code
    packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
    return bytes(packed)


def zstd_with_window(log):
    block = struct.pack("<I", len(SMALL) << 3 | 1)[:3] + SMALL
    return b"\x28\xb5\x2f\xfd\0" + bytes([log - 10 << 3]) + block


def test_a_vast_window_is_refused_in_any_member(send):
    for coding, largest, vast in [("xz", xz_with_dictionary(30), xz_with_dictionary(38)),
                                  ("zstd", zstd_with_window(27), zstd_with_window(30))]:
        assert send(largest, coding).ok()["written"] == 2
        for body in (vast, largest + vast):
            reply = send(body, coding)
            assert reply.code == "too_large" and "128 MiB" in reply["error"]["message"]


def test_a_zip_goes_by_its_one_file(db, put, write):
    packed = zip_of({"März/": b"", "März/übersicht.csv": SMALL, "März/.DS_Store": b"x",
                     "__MACOSX/März/._übersicht.csv": b"x"})
    assert put("export.zip", packed).status == 0
    write("t", packed, headers={"Content-Encoding": "zip", "Content-Type": ""}).ok()
    assert put("export.json.zip", zip_of({"data": b'{"n": 3}'}, zipfile.ZIP_STORED)).status == 0
    assert db.count("t") == 5


def test_what_cannot_be_unpacked_is_named(db, put, tmp_path):
    (tmp_path / "a.csv").write_bytes(SMALL)
    subprocess.run(["zip", "-qP", "word", "locked.zip", "a.csv"], cwd=tmp_path, check=True)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "a.csv", "a.csv")
    one = zip_of({"a.csv": SMALL})
    for name, content, complaint in [
            ("two.zip", zip_of({"a.csv": SMALL, "b.csv": SMALL}), 'not one: "a.csv", "b.csv"'),
            ("none.zip", zip_of({}), "holds no file"),
            ("joined.zip", one + one, "several were joined"),
            ("lzma.zip", zip_of({"a.csv": SMALL}, zipfile.ZIP_LZMA), "another method"),
            ("many.zip", zip_of({f"{n:0200}": b"" for n in range(10000)}), "list of files"),
            ("locked.zip", (tmp_path / "locked.zip").read_bytes(), "has a password"),
            ("a.tgz", (tmp_path / "a.tgz").read_bytes(), "a tar archive"),
            ("twice.csv.gz", gzip.compress(lzma.compress(SMALL)), "compressed twice"),
            ("short.csv.bz2", b"BZh9", "cut short")]:
        result = put(name, content)
        assert result.status == 1 and complaint in result.stderr, result
    assert db.count("t") == 0


def test_a_missing_content_encoding_is_hinted_at(write):
    for coding, pack in PACKERS.items():
        reply = write("t", pack(SMALL), format="csv")
        assert f"Content-Encoding: {coding}" in reply["error"]["hint"]
