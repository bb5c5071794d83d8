"""Checks that each folder's C files fit on a screen."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

MAX_C_FILES = 20


def problems(sources: Iterable[Path]) -> Iterator[str]:
    for folder, count in Counter(path.parent for path in sources if path.suffix == ".c").items():
        if count > MAX_C_FILES:
            yield f"{folder}: {count} C files, where {MAX_C_FILES} is the limit"
