import pytest

from harness.program import assert_no_report

from .support import Site


@pytest.fixture
def site(new_db, start_daemon, cleanup, tmp_path):
    site = Site(new_db("postgres"), start_daemon, cleanup, tmp_path)
    yield site
    assert_no_report(site.daemon.log)
