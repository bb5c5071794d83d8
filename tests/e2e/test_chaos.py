"""A short run of ./dev chaos, and proof that its checker can fail."""

import pytest

from chaos.checker import check_request
from chaos.queued import check_rows
from chaos.run import run
from chaos.soak import SETTINGS, TABLE, Load
from chaos.stage import Stage
from chaos.writer import Request


def test_short_run(servers):
    findings = run(servers, seed=1, faults=30, seconds=600, use_keys=True)
    assert findings.violations == [] and findings.faults.total() == 30 and findings.streams > 0


def test_the_soaks_requests_are_answered_as_it_expects(servers, cleanup):
    load = Load(Stage(cleanup, servers, TABLE, SETTINGS, daemons=1), seed=1)
    for work in (load.small, load.keyed, load.batch, load.rejects, load.csv, load.template,
                 load.query, load.refused, load.metrics, load.reload):
        work()


def test_without_keys_records_are_doubled(servers):
    findings = run(servers, seed=1, faults=30, seconds=600, use_keys=False)
    assert any(": twice: " in violation for violation in findings.violations)


@pytest.mark.parametrize("outcome, committed, rows, kind", [
    ("success", 4, [1, 2], "lost"),
    ("partial", 2, [1, 2, 3, 4], "undeclared"),
    ("retry", 0, [1, 2], "undeclared"),
    ("unknown", 0, [1], "torn"),
    ("unknown", 2, [], "lost"),
])
def test_checker_notices(outcome, committed, rows, kind):
    answer = {"outcome": outcome, "committed": committed, "written": committed}
    request = Request("r", "sqlite", size=4, bad=0, commit_every=2, max_errors=0, keyed=False,
                      answers=[answer])
    assert [line.split(":")[0] for line in check_request(request, rows, True)] == [kind]


@pytest.mark.parametrize("outcome, rows, kind", [
    ("queued", [1, 2], "lost"),
    ("queued", [1, 2, 3, 4, 1, 2], "twice"),
    ("retry", [1, 2], "undeclared"),
    ("unknown", [1], "torn"),
])
def test_checker_of_queued_requests_notices(outcome, rows, kind):
    request = Request("r", "sqlite", size=4, bad=0, commit_every=2, max_errors=0, keyed=False,
                      answers=[{"outcome": outcome}])
    assert [line.split(":")[0] for line in check_rows(request, rows)] == [kind]
