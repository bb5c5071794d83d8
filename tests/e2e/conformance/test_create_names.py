"""Fields whose names the engine does not take for a column."""

import pytest

from .checks import table
from .flavours import each_flavour, on

pytestmark = each_flavour

QUESTION = "On a scale from one to ten, how likely are you to recommend our café to: "


@pytest.mark.parametrize("translates", [True, False])
def test_each_field_finds_its_column_again(db, write, translates):
    names = ["id", QUESTION + "friends", QUESTION + "family", "列" * 70, "a", "A", "xmin", "",
             "ends ", "\U0001F600"]
    options = {"create_table": True, "translate_field_names": translates}
    first = write("t", {name: n for n, name in enumerate(names)}, **options).ok()
    assert any("cannot have a column named" in warning for warning in first["warnings"])

    again = write("t", {name: n + 100 for n, name in reversed(list(enumerate(names)))},
                  add_columns=True, **options).ok()
    assert "ddl" not in again.json
    assert table(db) == [tuple(range(10)), tuple(range(100, 110))]


@on("postgres", "mariadb")
def test_a_long_name_keeps_its_start_and_can_be_a_key(db, write, daemon):
    body = "{}\tanswer\n1\t{}\n"
    name = QUESTION.replace(",", "").strip()
    for answer in ("no", "yes"):
        write("t", body.format(name, answer), format="csv", create_table=True, keys=name,
              statement_type="upsert").ok()
    assert daemon.get("/v1/tables/t", database=db)["primary_key"] == [name[:54] + "_77a334c5"]
    assert table(db) == [(1, "yes")]


@on("postgres")
def test_a_header_matches_the_column_that_the_server_cut_short(db, write):
    names = ["x" * 62 + "é and more", QUESTION + "friends"]
    db.execute(f'create table t ("{names[0]}" int, "{names[1].lower()}" int)')
    write("t", "\t".join(names) + "\n1\t2\n", format="csv", add_columns=True).ok()
    assert table(db) == [(1, 2)]
