"""Makes Parquet files: by the usual programs, and byte by byte for what they do not write."""

import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# A Python that has pyarrow, polars, DuckDB and pandas. ./dev installs it.
WRITERS_PYTHON = os.environ.get("PENSTOCK_PARQUET_PYTHON")


def run_writers(code: str, directory: Path) -> None:
    """Runs Python code in the directory, where it is to leave its files."""
    assert WRITERS_PYTHON, "run this through ./dev, with micromamba installed"
    imports = "import pyarrow as pa, pyarrow.parquet as pq\nif True:\n"
    subprocess.run([WRITERS_PYTHON, "-I", "-"], input=imports + code, cwd=directory, text=True,
                   check=True)


# The format's numbers.
BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTES, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, ENUM, DECIMAL, DATE = range(7)
PLAIN, RLE, BIT_PACKED, RLE_DICTIONARY = 0, 3, 4, 8
UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD = range(7)

Struct = dict[int, Any]


class Long(int):
    """Thrift's i64. Any other integer is an i32."""


def varint(number: int) -> bytes:
    low, high = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(high) if high else bytes([low])


def typed(value: Any) -> tuple[int, bytes]:
    """A value's type and bytes in Thrift's compact protocol."""
    if isinstance(value, bool):
        return 2 - value, b""
    if isinstance(value, int):
        return 5 + isinstance(value, Long), varint(value << 1 ^ value >> 63)
    if isinstance(value, str):
        return 8, varint(len(value.encode())) + value.encode()
    if isinstance(value, dict):
        return 12, thrift(value)
    items = [typed(item) for item in value]
    header = bytes([0xF0 | (items[0][0] if items else 12)]) + varint(len(items))
    return 9, header + b"".join(item for _, item in items)


def thrift(struct: Struct) -> bytes:
    """Fields that are None are left out."""
    fields = [(number, *typed(value)) for number, value in struct.items() if value is not None]
    return b"".join(bytes([kind]) + varint(2 * number) + data
                    for number, kind, data in fields) + b"\0"


def column(name: str, physical: int, repetition: int = REQUIRED, converted: int | None = None,
           more: Struct | None = None) -> Struct:
    return {1: physical, 3: repetition, 4: name, 6: converted, **(more or {})}


def group(name: str, children: int, repetition: int = REQUIRED,
          converted: int | None = None) -> Struct:
    return {3: repetition, 4: name, 5: children, 6: converted}


def counted(data: bytes) -> bytes:
    return len(data).to_bytes(4, "little") + data


def integers(numbers: Iterable[int], size: int = 4) -> bytes:
    return b"".join(number.to_bytes(size, "little", signed=True) for number in numbers)


def run(count: int, number: int) -> bytes:
    """A repeated run of a number that is 1 to 8 bits wide."""
    return varint(count << 1) + bytes([number])


def levels(*numbers: int) -> bytes:
    return counted(b"".join(run(1, number) for number in numbers))


def page(count: int, body: bytes, encoding: int = PLAIN, level_encoding: int = RLE,
         more: Struct | None = None) -> bytes:
    """`more` replaces fields of the header, such as 2, the plain size."""
    data = {1: count, 2: encoding, 3: level_encoding, 4: level_encoding}
    return thrift({1: 0, 2: len(body), 3: len(body), 5: data, **(more or {})}) + body


def dictionary_page(count: int, body: bytes) -> bytes:
    return thrift({1: 2, 2: len(body), 3: len(body), 7: {1: count, 2: PLAIN}}) + body


@dataclass
class Chunk:
    count: int
    pages: bytes
    codec: int = UNCOMPRESSED
    path: str | None = None
    more: Struct = field(default_factory=dict)


def chunk(count: int, body: bytes) -> Chunk:
    """Of one plain page."""
    return Chunk(count, page(count, body))


def count_fields(schema: Sequence[Struct]) -> int:
    return len(schema) - sum(int(element.get(5, 0)) for element in schema)


def parquet_file(schema: Sequence[Struct], row_count: int, chunks: Sequence[Chunk],
                 more: Struct | None = None) -> bytes:
    """Of one row group. `schema` lacks its root, and `more` replaces fields of the footer."""
    file = b"PAR1"
    listed = []
    for element, part in zip([element for element in schema if 1 in element], chunks):
        size = Long(len(part.pages))
        stated = {1: element[1], 2: [PLAIN], 3: [element[4]], 4: part.codec, 5: Long(part.count),
                  6: size, 7: size, 9: Long(len(file)), **part.more}
        listed.append({1: part.path, 2: Long(0), 3: stated})
        file += part.pages
    footer = thrift({1: 1, 2: [group("root", count_fields(schema)), *schema], 3: Long(row_count),
                     4: [{1: listed, 2: Long(len(file)), 3: Long(row_count)}], **(more or {})})
    return file + footer + len(footer).to_bytes(4, "little") + b"PAR1"
