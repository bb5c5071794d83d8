"""A foreign key that the catalog does not show still sees the records in their order."""

import pytest

pytestmark = pytest.mark.engines("mariadb")

# Enough rows to be regrouped.
FILL = [{"op": "u", "id": key} for key in range(100, 400)]


@pytest.fixture(params=["another database", "no privilege"])
def hidden(request, db, new_db, cleanup, start_daemon):
    """Creates t and its hidden child. Gives the child's database, and a way to write to t."""
    def create(columns, child_columns):
        home = new_db("mariadb") if request.param == "another database" else db
        db.execute(f"create table t ({columns})")
        cleanup.callback(home.execute, "drop table if exists c")
        home.execute("set @unused = 0 /*!80400 , restrict_fk_on_non_standard_key = 0 */;"
                     f"create table c ({child_columns.format(t=f'{db.name}.t')})")
        login = ""
        if home is db:
            db.execute("create user blind identified by 'pw'; grant all on t to blind")
            cleanup.callback(db.execute, "drop user blind")
            login = "user = blind\npassword = pw"
        daemon = start_daemon(f"[pool a]\nurl = {db.url}\n{login}")
        return home, lambda records, **options: daemon.write("a", "t", records, type_field="op",
                                                             **options)

    return create


def test_a_delete_is_refused_before_the_cascade_that_would_allow_it(db, hidden):
    home, write = hidden("id int primary key",
                         "owner int, other int, foreign key (other) references {t} (id),"
                         " foreign key (owner) references {t} (id) on delete cascade")
    db.execute("insert into t values (1), (2), (3), (4), (5)")
    home.execute("insert into c values (1, 2)")
    reply = write([*({"op": "d", "id": key} for key in (2, 1, 3, 4, 5)), *FILL], max_errors=-1).ok()
    assert [reject["record"] for reject in reply.json.get("rejects", [])] == [1]
    assert db.rows("select id from t where id < 100") == [(2,)]


def test_updates_of_an_index_that_is_not_unique_cascade_in_order(db, hidden):
    home, write = hidden("id int primary key, team int, key (team)",
                         "team int, foreign key (team) references {t} (team) on update cascade")
    db.execute("insert into t values (1, 7), (2, 7)")
    home.execute("insert into c values (7)")
    write([{"op": "u", "id": 2, "team": 8}, {"op": "u", "id": 1, "team": 9},
           *({**record, "team": 0} for record in FILL)]).ok()
    assert home.rows("select team from c") == [(8,)]


def test_a_delete_does_not_wait_for_an_update_that_would_save_its_child(db, hidden):
    home, write = hidden("id int primary key, team int, key (team)",
                         "team int, foreign key (team) references {t} (team)"
                         " on update cascade on delete cascade")
    db.execute("insert into t values (1, 7), (2, 7)")
    home.execute("insert into c values (7)")
    write([{"op": "u", "id": 3, "team": 0}, {"op": "d", "id": 1}, {"op": "u", "id": 2, "team": 8},
           *({**record, "team": 0} for record in FILL)]).ok()
    assert home.count("c") == 0


def executions(db):
    return int(db.rows("show global status like 'Com_stmt_execute'")[0][1])


@pytest.mark.parametrize("index", ["key", "unique key"])
def test_upserts_still_go_in_bulk(db, hidden, index):
    _, write = hidden(f"id int primary key, team int, {index} (team)",
                      "team int, foreign key (team) references {t} (team)")
    before = executions(db)
    write([{**record, "team": record["id"]} for record in FILL]).ok()
    assert db.count("t") == len(FILL) and executions(db) - before < 10


def test_a_database_whose_directory_has_another_name(db, cleanup, start_daemon):
    if db.server.scheme == "mysql":
        pytest.skip("rows for MySQL are never regrouped")
    name = "Läden-1"
    db.execute(f'create database "{name}"')
    cleanup.callback(db.execute, f'drop table if exists c; drop database "{name}"')
    db.execute(f'create table "{name}".t (id int primary key, team int, key (team));'
               f'create table "{name}".seen (id int, foreign key (id) references t (id));'
               f'create table "{name}".u (id int primary key, team int, key (team))')
    daemon = start_daemon(pools={"a": db.url})
    records = [{"op": op, "id": key, "team": key} for key in range(200) for op in "ud"]

    def statements():
        before = executions(db)
        daemon.write("a", "u", records, schema=name, type_field="op").ok()
        return executions(db) - before

    assert statements() < len(records) / 10
    db.execute(f'create table c (team int, foreign key (team) references "{name}".u (team))')
    assert statements() >= len(records)
