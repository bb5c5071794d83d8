"""Checks that includes point one way, and that a library's header stays in its own folder."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

# Each layer, and those directly under it. A layer may include whatever it can reach.
LAYERS: dict[str, list[str]] = {
    "src/cli": ["src/http", "src/pipeline"],
    "src/pipeline": ["src/service"],
    "src/http": ["src/service"],
    "src/service": ["src/tenant", "src/net"],
    "src/tenant": ["src/config"],
    "src/net": ["src/core"],
    "src/config": ["lookup", "src/write"],
    "src/write": ["src/value"],
    "src/value": ["src/record", "pool/driver"],
    "src/record": ["src/core"],
    "lookup": ["pool"],
    "pool": ["pool/driver"],
    "pool/driver": ["src/core"],
    "src/core": [],
}

HOMES = {
    r"sqlite3\.h": "pool/driver/sqlite",
    r"libpq.*|postgres_ext\.h": "pool/driver/postgres",
    r"(mariadb|mysql|errmsg).*": "pool/driver/mariadb",
    r"sql(|ext|types|ucode)\.h|odbc.*": "pool/driver/odbc",
    r"microhttpd\.h": "src/http",
    r"curl/.*": "src/cli",
    r"iniparser.*": "src/config",
}


def layer_of(path: PurePath) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in LAYERS), None)


def reach(layer: str | None) -> set[str]:
    return {layer}.union(*map(reach, LAYERS[layer])) if layer else set()


def objection(path: PurePath, header: PurePath, own: bool) -> str | None:
    if not own:
        home = next((home for name, home in HOMES.items() if re.fullmatch(name, str(header))), None)
        return f"belongs in {home}" if home and not path.is_relative_to(home) else None
    if layer_of(header) not in reach(layer_of(path)):
        return f"is not in a layer under {layer_of(path)}"
    if len(header.parts) > 3 and layer_of(header) == "pool/driver" != layer_of(path):
        return "is private to its engine"
    return None


def problems(path: Path) -> Iterator[str]:
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if include := re.match(r'#\s*include ([<"])(.+?)[>"]', line):
            if reason := objection(path, PurePath(include[2]), include[1] == '"'):
                yield f"{path}:{number}: {include[2]} {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in problems(Path(name))) or None)
