"""Runs every check. Start it at the top of the tree, after building in build/."""

import sys
from pathlib import Path

from lint import call_cycles, folder_sizes, includes, type_names

sources = sorted(path for top in ("src", "pool", "lookup") for path in Path(top).rglob("*.[ch]"))
problems = [
    *includes.problems(sources),
    *call_cycles.problems(sources, Path("build")),
    *type_names.problems(sources),
    *folder_sizes.problems(sources),
]
sys.exit("\n".join(problems) or None)
