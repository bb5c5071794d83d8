"""Writers whose requests may be queued, and the check that each was written once and in order."""

import http.client
import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from harness import Daemon, Database
from harness.queue import entry

from .checker import could_have_committed
from .stage import Stage
from .writer import Answer, Request, make_request

SERIALS = {"postgres": "serial", "mariadb": "int auto_increment primary key",
           "sqlite": "integer primary key"}

# Each position goes back to 0, so the ledger cannot tell what a lost commit has written.
FORGETFUL_LEDGER = """
    create function forget() returns trigger language plpgsql as $$
    begin new.position = 0; return new; end $$;
    create trigger forget before update on penstock_ledger
    for each row when (new.kind = 'queue') execute function forget()"""


def create_queued_tables(stage: Stage) -> None:
    for engine, database in stage.databases.items():
        database.execute(f"""create table queued (place {SERIALS[engine]}, request varchar(40),
                                                  n int, amount int check (amount >= 0))""")


def spoil_positions(stage: Stage) -> None:
    stage.daemons[0].sql("postgres", "select 1", headers={"Idempotency-Key": "ledger"}).ok()
    stage.databases["postgres"].execute(FORGETFUL_LEDGER)


class QueuedWriter(threading.Thread):
    """Keeps to one daemon and one database, since that is where order is promised."""

    def __init__(self, name: str, seed: int, server: Daemon, engine: str,
                 finishing: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self.dice = random.Random(f"{seed} {name}")
        self.server = server
        self.engine = engine
        self.finishing = finishing
        self.requests: list[Request] = []

    def run(self) -> None:
        while not self.finishing.is_set():
            request = make_request(f"{self.name}-{len(self.requests)}", self.dice)
            request.engine = self.engine
            request.keyed = self.dice.random() < 0.3
            if self.dice.random() < 0.7:
                request.bad = 0
            self.requests.append(request)
            delivery = self.dice.choice(("queued", "queued", "auto"))
            while True:
                request.answers.append(self.send(request, delivery))
                time.sleep(0.03)
                if not request.keyed or is_acknowledged(request):
                    break

    def send(self, request: Request, delivery: str) -> Answer:
        records = [{"request": request.name, "n": n, "amount": -1 if n == request.bad else n}
                   for n in range(1, request.size + 1)]
        try:
            return dict(self.server.write(
                self.engine, "queued", records, delivery=delivery, max_errors=request.max_errors,
                commit=request.commit_every or None,
                headers={"Idempotency-Key": request.name} if request.keyed else {}).json)
        except (OSError, http.client.HTTPException):
            return None


def is_acknowledged(request: Request) -> bool:
    last = request.answers[-1]
    return last is not None and last["outcome"] in ("queued", "success", "failure")


@dataclass
class Written:
    """A request's rows, in the order in which the table got them."""

    numbers: list[int]
    places: list[int]


def check_rows(request: Request, rows: list[int]) -> Iterator[str]:
    *earlier, whole = could_have_committed(request)
    answer = request.answers[-1]
    if len(rows) > len(set(rows)):
        yield f"twice: {len(rows) - len(set(rows))} of its {request.size} records"
    elif is_acknowledged(request) and rows != whole:
        yield f"lost: {answer} and {len(rows)} of {len(whole)} rows"
    elif answer and answer["outcome"] == "retry" and rows:
        yield f"undeclared: {answer} and {len(rows)} rows"
    elif rows not in (*earlier, whole):
        yield f"torn: rows {rows} are not those of whole transactions"


def check_kept(request: Request, shown: Any) -> Iterator[str]:
    """`shown` is what the queue says of a request that it acknowledged."""
    fails = bool(request.bad and not request.max_errors)
    rejects = [reject["record"] for reject in shown.get("rejects", [])]
    if shown["state"] != ("failed" if fails else "done"):
        yield f"wrong state: {shown}"
    elif fails and shown["reply"]["error"].get("record") != request.bad:
        yield f"wrong failure: {shown}"
    elif not fails and rejects != [request.bad] * bool(request.bad):
        yield f"rejects not kept: {shown}"


def check_writer(writer: QueuedWriter, written: dict[str, Written]) -> Iterator[str]:
    last_place = 0
    for request in writer.requests:
        rows = written.get(request.name, Written([], []))
        violations = list(check_rows(request, rows.numbers))
        answer = request.answers[-1]
        if answer and answer["outcome"] == "queued" and request.bad:
            violations += check_kept(request, entry(writer.server, answer["id"]))
        if is_acknowledged(request) and rows.places:
            if rows.places[0] < last_place:
                violations.append("out of order: it overtook an earlier request")
            last_place = rows.places[-1]
        yield from (f"{request.name} on {writer.engine}: {violation}" for violation in violations)


def read_table(database: Database) -> dict[str, Written]:
    written: dict[str, Written] = defaultdict(lambda: Written([], []))
    for place, name, n, amount in database.rows("select * from queued order by place"):
        written[name].numbers.append(n if amount == n else 0)
        written[name].places.append(place)
    return written


def check_queued(writers: list[QueuedWriter], databases: dict[str, Database]) -> list[str]:
    """Returns one line per violation."""
    tables = {engine: read_table(database) for engine, database in databases.items()}
    return [line for writer in writers for line in check_writer(writer, tables[writer.engine])]
