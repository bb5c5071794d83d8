"""Keeps a daemon at mixed work, and checks that its memory and descriptors stay flat."""

import argparse
import gzip
import os
import random
import re
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from harness import Daemon, Reply, Servers, ndjson

from .stage import ENGINES, Stage

TABLE = "create table t (id int primary key, s varchar(40), n int check (n >= 0))"
SETTINGS = """max_lifetime = 20s
              abandoned_timeout = 50ms
              ledger_keep = 20s"""
PERIODS = 5
ALLOWED_GROWTH_KB = 1024
ALLOWED_EXTRA_DESCRIPTORS = 4


class Load:
    """Each method is one kind of work, and asserts that it was answered as it should be."""

    def __init__(self, stage: Stage, seed: int) -> None:
        self.stage = stage
        self.daemon = stage.daemons[0]
        self.dice = random.Random(seed)
        self.engine = ENGINES[0]
        self.counts: Counter[str] = Counter()

    def step(self) -> None:
        weights = {self.small: 40, self.keyed: 20, self.batch: 4, self.rejects: 4, self.csv: 4,
                   self.template: 4, self.query: 4, self.transaction: 4, self.refused: 8,
                   self.hang_up: 4, self.metrics: 2, self.abandon: 0.2, self.lost_commit: 0.5,
                   self.reload: 0.2}
        self.engine = self.dice.choice(ENGINES)
        [work] = self.dice.choices(list(weights), list(weights.values()))
        work()
        self.counts[work.__name__] += 1

    def records(self, count: int) -> list[dict[str, object]]:
        return [{"id": self.dice.randrange(5000), "s": f"{self.dice.random()}", "n": 1}
                for _ in range(count)]

    def upsert(self, body: bytes | str | list[dict[str, object]], **options: object) -> Reply:
        return self.daemon.write(self.engine, "t", body, statement_type="upsert", **options)

    def begin(self) -> str:
        return str(self.daemon.post("/v1/transactions", database=self.engine).ok()["transaction"])

    def small(self) -> None:
        self.upsert(self.records(1)).ok()

    def keyed(self) -> None:
        records, headers = self.records(3), {"Idempotency-Key": f"{self.dice.random()}"}
        self.upsert(records, headers=headers).ok()
        assert self.upsert(records, headers=headers).ok()["replayed"]

    def batch(self) -> None:
        self.upsert(gzip.compress(ndjson(self.records(300))), commit=100,
                    headers={"Content-Encoding": "gzip"}).ok()

    def rejects(self) -> None:
        records = self.records(20) + [{"id": 1, "n": -1}, {"id": "one"}]
        assert self.upsert(records, max_errors=2).ok()["rejected"] == 2

    def csv(self) -> None:
        self.upsert("id;s;colour\r\n1;x;red\r\n", format="csv", unmatched_fields="ignore").ok()

    def template(self) -> None:
        self.daemon.sql(self.engine, self.records(5), sql="update t set s = $s where id = $id").ok()

    def query(self) -> None:
        self.daemon.post("/v1/query", "select * from t where id < 50", database=self.engine).ok()

    def transaction(self) -> None:
        transaction = self.begin()
        self.upsert(self.records(2), transaction=transaction)
        self.daemon.post(f"/v1/transactions/{transaction}/commit")

    def abandon(self) -> None:
        self.upsert(self.records(1), transaction=self.begin())

    def refused(self) -> None:
        name = f"no_{self.dice.randrange(10 ** 9)}"
        for reply in (self.daemon.write(name, "t", "{}"),
                      self.daemon.write(self.engine, name, "{}"),
                      self.upsert('{"id": '), self.upsert("{}", **{name: 1})):
            assert reply["outcome"] == "failure", reply

    def hang_up(self) -> None:
        with closing(self.daemon.connect()) as connection:
            connection.request("POST", f"/v1/records?database.name={self.engine}&table=t",
                               b"{" * 1000, {"Content-Length": "5000"})

    def lost_commit(self) -> None:
        if self.engine in self.stage.proxies:
            self.stage.proxies[self.engine].cut_at(b"commit", "after")
        self.keyed()

    def metrics(self) -> None:
        self.daemon.get("/metrics").ok()
        self.daemon.get("/v1/pools").ok()

    def reload(self) -> None:
        self.daemon.post("/v1/reload").ok()


def measure(daemon: Daemon) -> tuple[int, int]:
    """Resident memory in kB, and open descriptors."""
    [resident] = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())
    return int(resident), len(os.listdir(f"/proc/{daemon.pid}/fd"))


def run_period(load: Load, seconds: float, rate: float) -> tuple[float, float]:
    """Returns the medians of what is measured after each step."""
    samples = []
    end = time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        load.step()
        samples.append(measure(load.daemon))
        time.sleep(max(0, start + 1 / rate - time.monotonic()))
    return median(kb for kb, _ in samples), median(descriptors for _, descriptors in samples)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--rate", type=float, default=60, help="the most steps a second")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    periods = []
    print("minute     steps   memory kB   descriptors")
    with closing(Servers()) as servers, ExitStack() as stack:
        load = Load(Stage(stack, servers, TABLE, SETTINGS, daemons=1), arguments.seed)
        for period in range(1, PERIODS + 1):
            periods.append(run_period(load, arguments.minutes * 60 / PERIODS, arguments.rate))
            print(f"{arguments.minutes * period / PERIODS:6.1f} {load.counts.total():9}"
                  f" {periods[-1][0]:11.0f} {periods[-1][1]:13.0f}", flush=True)

    # The first period fills the caches.
    memory, descriptors = (last - second for second, last in zip(periods[1], periods[-1]))
    flat = memory <= ALLOWED_GROWTH_KB and descriptors <= ALLOWED_EXTRA_DESCRIPTORS
    print(f"{'passed' if flat else 'FAILED'}: {memory:+.0f} kB and {descriptors:+.0f} descriptors"
          " from the second period to the last")
    return not flat


if __name__ == "__main__":
    sys.exit(main())
