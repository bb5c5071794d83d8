"""A Django project with no setting for a pooler: it has only another address."""

import sys
from pathlib import Path

from .conftest import directly
from .test_programs import dump

PROJECT = Path(__file__).parent / "django_project"


def python(address, *arguments):
    return address.run(sys.executable, *arguments, cwd=PROJECT,
                       env={"DJANGO_SETTINGS_MODULE": "settings"})


def test_a_project_migrates_and_runs(pg, new_db, pooled):
    reference = new_db("postgres")
    python(directly(reference), "-m", "django", "migrate")
    python(pooled, "-m", "django", "migrate")
    assert dump(directly(pg), "--schema-only") == dump(directly(reference), "--schema-only")

    assert python(pooled, "use_library.py") == "done\n"
    assert pg.rows("select loans, count(*) from library_book group by 1 order by 1") == [
        (1, 499), (61, 1)]
    assert pg.rows("select object_repr from django_admin_log") == [("Ada",)]
    pooled.front.await_pool(pinned=0, active=0)
