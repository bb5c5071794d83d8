"""node-pg and the JDBC driver. The programs beside this file check what the driver returns."""

from pathlib import Path

import pytest

from harness import ROOT
from harness.hive import QUICK_START

HERE = Path(__file__).parent
NODE_MODULES = ROOT / "build/node/node_modules"

# Each of six clients makes 20 transactions, and commits every other one.
COMMITTED = [(100 * n + i, str(n)) for n in range(6) for i in range(0, 20, 2)]


@pytest.fixture
def node(pooled, items):
    assert NODE_MODULES.is_dir(), "node-pg is missing: ./dev test installs it"
    return lambda scenario: pooled.run("node", HERE / "node_pg.cjs", scenario,
                                       env={"NODE_PATH": str(NODE_MODULES)})


@pytest.mark.parametrize("scenario", ["wrong_password", "either_connection", "copy_and_cursor",
                                      "cancel"])
def test_node_pg(node, scenario):
    assert node(scenario) == "done\n"


def test_node_pg_transactions(pg, node):
    assert node("transactions") == "done\n"
    assert pg.rows("select * from item order by id") == COMMITTED


def test_jdbc(pg, pooled, items):
    assert pooled.run("java", *QUICK_START, "-cp", "/usr/share/java/postgresql.jar",
                      HERE / "Jdbc.java") == "done\n"
    assert pg.rows("select * from item order by id") == COMMITTED
    assert pg.count("line") == 2000
