"""Checks that calls between files point one way, by the symbols of their objects.

A file depends on those whose functions it names. Data does not count, so a call through a table of
function pointers, such as a Driver, ties the caller to nothing.
"""

import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# The files directly in these folders are one state machine, and call each other freely.
UNITS = {"pool"}

# By caller and callee: the functions that are called.
Calls = dict[str, dict[str, list[str]]]


def unit_of(source: Path) -> str:
    return str(source.parent if str(source.parent) in UNITS else source)


def read_symbols(sources: Iterable[Path], build: Path) -> Iterator[tuple[str, str, str]]:
    """Gives the unit, the name and nm's letter of each. A driver left out has no objects."""
    units = {str(build / path.with_suffix(".o")): unit_of(path)
             for path in sources if path.suffix == ".c"}
    objects = [name for name in units if Path(name).exists()]
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *objects]
    for line in subprocess.check_output(command, text=True).splitlines():
        name, symbol, letter = line.split()[:3]
        yield units[name.removesuffix(":")], symbol, letter


def read_calls(sources: Iterable[Path], build: Path) -> Calls:
    symbols = list(read_symbols(sources, build))
    homes = {symbol: unit for unit, symbol, letter in symbols if letter == "T"}
    calls: Calls = defaultdict(lambda: defaultdict(list))
    for unit, symbol, letter in symbols:
        if letter == "U" and homes.get(symbol, unit) != unit:
            calls[unit][homes[symbol]].append(symbol)
    return calls


def find_cycle(calls: Calls) -> list[tuple[str, str]]:
    """Gives each caller in it with its callee; nothing if there is no cycle."""
    try:
        TopologicalSorter(calls).prepare()
    except CycleError as error:
        units = error.args[1][::-1]
        return list(zip(units, units[1:]))
    return []


def problems(sources: Iterable[Path], build: Path) -> Iterator[str]:
    calls = read_calls(sources, build)
    while cycle := find_cycle(calls):
        yield "calls go in a circle:" + "".join(
            f"\n  {caller} calls {callee}: {', '.join(calls[caller][callee])}"
            for caller, callee in cycle)
        # Without its weakest link, the next search finds another.
        caller, callee = min(cycle, key=lambda edge: len(calls[edge[0]][edge[1]]))
        del calls[caller][callee]
