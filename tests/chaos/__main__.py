"""Writes through faults, then checks every reply against the tables."""

import argparse
import sys
import time
from collections import Counter
from contextlib import closing

from harness import Servers

from .run import Findings, run


def show(title: str, counts: Counter[str]) -> None:
    print(f"{counts.total():8} {title}")
    for name, count in sorted(counts.items()):
        print(f"{count:16} {name}")


def report(findings: Findings) -> None:
    requests = findings.requests
    show("faults", findings.faults)
    show(f"requests, of {sum(request.size for request in requests)} records",
         Counter(f"{request.engine}, {'with' if request.keyed else 'no'} key"
                 for request in requests))
    print(f"{findings.streams:8} change streams")
    show("replies", Counter(
        "none" if answer is None else "replayed" if answer.get("replayed") else answer["outcome"]
        for request in requests for answer in request.answers))
    show(f"requests that may be queued, of {sum(one.size for one in findings.queued)} records",
         Counter(answer["outcome"] if (answer := one.answers[-1]) else "no reply"
                 for one in findings.queued))
    show("violations", Counter(line.split(": ")[1] for line in findings.violations))
    for line in findings.violations[:10]:
        print(line)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="chooses the faults and the requests")
    parser.add_argument("--faults", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=1800,
                        help="fail if the faults take longer")
    parser.add_argument("--without-keys", action="store_true",
                        help="send again without Idempotency-Key, which the checker must catch")
    parser.add_argument("--without-positions", action="store_true",
                        help="have a ledger forget the queue's positions, which it must catch too")
    arguments = parser.parse_args()

    start = time.monotonic()
    with closing(Servers()) as servers:
        findings = run(servers, arguments.seed, arguments.faults, arguments.seconds,
                       not arguments.without_keys, not arguments.without_positions)
    report(findings)
    complete = findings.faults.total() >= arguments.faults
    verdict = "FAILED" if findings.violations else "passed" if complete else "OUT OF TIME"
    print(f"{verdict}: seed {arguments.seed}, {time.monotonic() - start:.0f} s")
    return verdict != "passed"


sys.exit(main())
