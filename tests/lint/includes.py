"""Checks that includes point one way, and that a library's header stays in its own folder."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

# Each layer, and those directly under it. A layer may include whatever it can reach.
LAYERS: dict[str, list[str]] = {
    "src/cli": ["src/http", "src/pipeline"],
    "src/pipeline": ["src/service"],
    "src/http": ["src/queue", "src/pgwire"],
    "src/pgwire": ["src/pgwire/session", "src/service"],
    "src/pgwire/session": ["src/pgwire/protocol", "src/write/sql"],
    "src/pgwire/protocol": ["src/net", "pool/driver"],
    "src/queue": ["src/queue/store", "src/service"],
    "src/queue/store": ["src/record"],
    "src/service": ["src/tenant", "src/net"],
    "src/tenant": ["src/config"],
    "src/net": ["src/core"],
    "src/config": ["lookup", "src/write/exec"],
    "src/write/exec": ["src/write/ledger"],
    "src/write/ledger": ["src/write/ddl"],
    "src/write/ddl": ["src/write/plan"],
    "src/write/plan": ["src/write/sql"],
    "src/write/sql": ["src/write"],
    "src/write": ["src/value"],
    "src/value": ["src/record", "pool/driver"],
    "src/record": ["src/core"],
    "lookup": ["pool"],
    "pool": ["pool/driver"],
    "pool/driver": ["src/core"],
    "src/core": [],
}

# The headers of a library, and the folders that may include them.
HOMES: dict[str, list[str]] = {
    r"sqlite3\.h": ["pool/driver/sqlite", "src/queue/store"],
    r"libpq.*|postgres_ext\.h|krb5\.h": ["pool/driver/postgres"],
    r"gssapi/.*": ["pool/driver/postgres", "pool/driver/hive"],
    r"(mariadb|mysql|errmsg).*": ["pool/driver/mariadb"],
    r"sql(|ext|types|ucode)\.h|odbc.*": ["pool/driver/odbc"],
    r"http_parser\.h|systemd/.*": ["src/http"],
    r"openssl/.*": ["pool/driver/hive", "src/net", "src/pgwire/protocol", "src/write/ledger"],
    r"curl/.*": ["src/cli/client", "src/pipeline"],
    r"librdkafka/.*": ["src/pipeline/kafka"],
    r"event2/.*": ["src/core", "src/net", "src/tenant", "src/service", "src/http", "src/pgwire",
                   "src/pipeline"],
    r"expat.*": ["src/record/xml", "src/record/xlsx"],
    r"l(ua|auxlib|ualib)\.h": ["src/record/script"],
    r"pcre2\.h": ["src/record/lines"],
    r"snappy.*|zstd.*|lz4.*|brotli/.*": ["src/record"],
    r"archive.*": ["src/record", "src/service/operation"],
    r"bzlib\.h|lzma\.h": ["src/record/compression"],
    r"zlib\.h": ["src/record", "src/queue/store", "src/cli/output"],
}


def layer_of(path: PurePath) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in LAYERS), None)


def reach(layer: str | None) -> set[str]:
    return {layer}.union(*map(reach, LAYERS[layer])) if layer else set()


def objection_to_library(path: PurePath, header: PurePath) -> str | None:
    for pattern, homes in HOMES.items():
        if re.fullmatch(pattern, str(header)) and not any(map(path.is_relative_to, homes)):
            return f"belongs in {' or '.join(homes)}"
    return None


def objection_to_own(path: PurePath, header: PurePath) -> str | None:
    if layer_of(header) not in reach(layer_of(path)):
        return f"is not in a layer under {layer_of(path)}"
    is_engines = layer_of(header) == "pool/driver" and len(header.parts) > 3
    if is_engines and path.parts[:3] != header.parts[:3]:
        return "is private to its engine"
    return None


def problems(sources: Iterable[Path]) -> Iterator[str]:
    for path in sources:
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if include := re.match(r'#\s*include ([<"])(.+?)[>"]', line):
                objection = objection_to_own if include[1] == '"' else objection_to_library
                if reason := objection(path, PurePath(include[2])):
                    yield f"{path}:{number}: {include[2]} {reason}"
