"""Every record of a merged commit is written, however far the group's batch has had to grow."""

import pytest

from test_merging import crowd, table  # noqa: F401

pytestmark = pytest.mark.threads


def test_members_of_growing_length_are_all_written(db, daemon, crowd):  # noqa: F811
    before = daemon.metric("merged_requests_total")
    sizes = (1, 20, 120, 900)
    bodies = [[{"id": size * 1000 + number} for number in range(size)] for size in sizes]

    assert tuple(request.reply().ok()["written"] for request in crowd(bodies)) == sizes
    assert db.count("t") == sum(sizes)
    assert daemon.metric("merged_requests_total") == before + len(sizes)
