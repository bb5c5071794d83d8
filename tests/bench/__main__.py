"""Runs Penstock and its peers in turn on the same records, and prints the median ratios."""

import argparse
import importlib
import signal
import sys

from . import report
from .rows import ROWS, Row
from .stage import Stage

# Benchmarks with options of their own: modules of this package that have main(arguments).
SEPARATE = ("tenants", "copy")
FEWEST_PAIRS_TO_PUBLISH = 5
MOST_DISTURBED_TO_PUBLISH = 0.05


def parse(arguments: list[str]) -> tuple[argparse.Namespace, list[Row]]:
    parser = argparse.ArgumentParser(
        prog="./dev bench", description=__doc__,
        epilog=f"Rows: {', '.join(row.name for row in ROWS)}. "
               f"Other benchmarks: {', '.join(f'./dev bench {name}' for name in SEPARATE)}.")
    parser.add_argument("names", nargs="*", metavar="ROW",
                        help="a row, or a part of several rows' names (default: all)")
    parser.add_argument("--pairs", type=int, default=FEWEST_PAIRS_TO_PUBLISH,
                        help="runs of each contender (default: %(default)s)")
    parser.add_argument("--scale", type=float, default=1,
                        help="multiplies records and seconds, from 0.01 to 5 (default: 1)")
    parser.add_argument("--goals", action="store_true",
                        help="where a row has peers that set a goal, leave out the others")
    parser.add_argument("--publish", action="store_true",
                        help="write the results and a chart into docs/performance.md")
    options = parser.parse_args(arguments)

    if options.pairs < 1 or not 0.01 <= options.scale <= 5:
        parser.error("--pairs must be at least 1, and --scale from 0.01 to 5")
    if options.publish and (options.names or options.scale != 1
                            or options.pairs < FEWEST_PAIRS_TO_PUBLISH):
        parser.error(f"--publish needs a full run of {FEWEST_PAIRS_TO_PUBLISH} or more pairs")
    for name in options.names:
        if not any(name in row.name for row in ROWS):
            parser.error(f"there is no row {name}: see --help")
    return options, [row for row in ROWS if any(name in row.name for name in options.names or [""])]


def measure(stage: Stage, row: Row, pairs: int) -> None:
    contenders = [row.ours, *row.peers]
    for _ in range(pairs if row.peers else 1):
        for contender in contenders:
            contender.samples.append(contender.run(stage))
        print(f"{row.name}:", ", ".join(f"{who.name} {who.samples[-1].rate:,.0f}/s"
                                        for who in [row.ours, *row.peers]), file=sys.stderr)
        contenders.reverse()  # so that going first or last favours nobody


def main(arguments: list[str]) -> int | None:
    if arguments and arguments[0] in SEPARATE:
        module = importlib.import_module(f"bench.{arguments[0]}")
        status: int | None = module.main(arguments[1:])
        return status

    options, rows = parse(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the stage is cleared
    with Stage(options.scale) as stage:
        for row in rows:
            if options.goals:
                row.peers = [peer for peer in row.peers if peer.goal] or row.peers
            measure(stage, row, options.pairs)
    print(report.tables(rows))
    if stage.disturbed_runs:
        print(f"{stage.disturbed_runs} of {stage.runs} runs began on a busy machine.")
    if options.publish and stage.disturbed_runs > stage.runs * MOST_DISTURBED_TO_PUBLISH:
        print("That is too many to publish: stop other programs, and run it again.")
        return 1
    if options.publish:
        report.publish(rows, options.pairs)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
