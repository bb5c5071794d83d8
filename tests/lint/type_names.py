"""Checks that a type's name means one thing in the whole program, even if the type is private."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

# These rely on clang-format's layout. `typedef struct Name Name;` only declares, so it is left out.
DEFINITIONS = [
    r"^\} (\w+);",
    r"^(?:typedef )?(?:struct|union|enum) (\w+) \{",
    r"^typedef (?!struct (?:\w+) \w+;)[^{(;]*?(\w+)(?:\[\w*\])?;",
    r"^typedef [^{(;]*?(?:\(\*)?(\w+)\)?\((?!\*)",
]


def defined_in(text: str) -> set[str]:
    return {name for pattern in DEFINITIONS for name in re.findall(pattern, text, re.MULTILINE)}


def problems(sources: Iterable[Path]) -> Iterator[str]:
    homes: dict[str, list[str]] = defaultdict(list)
    for path in sources:
        for name in defined_in(path.read_text()):
            homes[name].append(str(path))
    for name, paths in sorted(homes.items()):
        if len(paths) > 1:
            yield f"type {name} is defined in {' and '.join(paths)}"
