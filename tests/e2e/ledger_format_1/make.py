"""Writes the files beside it. See __init__.py."""

import json
import sys
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from harness import Daemon, Servers  # noqa: E402
from ledger_format_1 import ENGINES, REQUESTS, TABLES, WATERMARK, path, send  # noqa: E402


def ledger_ddl(daemon):
    """A transaction may not create the ledger, and is told how to."""
    transaction = daemon.begin("a")
    hint = daemon.write("a", "t", "", transaction=transaction, **WATERMARK)["error"]["hint"]
    daemon.post(f"/v1/transactions/{transaction}/rollback").ok()
    return hint[hint.index("CREATE TABLE"):].split("; ")


def dump(db):
    db.execute(*TABLES, "insert into u values (5)")
    with Daemon(f'[pool a]\nurl = "{db.url}"\nledger_keep = -1') as daemon:
        ddl = ledger_ddl(daemon)
        replies = {key: send(daemon, "a", key).json for key in REQUESTS}
        daemon.write("a", "t", "", **WATERMARK).ok()
        daemon.write("a", "t", {"n": 8}, watermark_from=0, watermark_to=5, **WATERMARK).ok()
    db.execute("delete from u where n = 5")
    rows = {table: db.rows(f"select * from {table} order by 1")
            for table in ("t", "u", "v", "penstock_ledger")}
    return {"ledger_ddl": ddl, "rows": rows, "replies": replies}


def lines(value, depth):
    """JSON with a line for each statement, row and reply."""
    if depth == 0 or not value:
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, list):
        return "[\n" + ",\n".join(lines(each, 0) for each in value) + "\n]"
    members = (f"{json.dumps(name)}: {lines(each, 0 if 'outcome' in each else depth - 1)}"
               for name, each in value.items())
    return "{\n" + ",\n".join(members) + "\n}"


with closing(Servers()) as servers:
    for engine in ENGINES:
        path(engine).write_text(lines(dump(servers[engine].database()), 3) + "\n")
