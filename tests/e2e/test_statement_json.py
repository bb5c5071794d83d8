"""Arguments too large for a URL, from the commands and through the queue."""

import pytest

from harness.queue import drain, queued

pytestmark = pytest.mark.engines("sqlite")

AS_JSON = {"Content-Type": "application/vnd.penstock.statement+json"}
LONG = 'é"\\\n' * 15_000


@pytest.fixture
def acme(db, start_daemon):
    db.execute("create table t (s text, n int)")
    return start_daemon(f"""
        [server]
        queue_dir = queue
        [pool acme]
        url = "{db.url}"
        sql = insert into t values ($s, 0)
        """)


@pytest.mark.parametrize("name", ["acme", "acm*", "URL"])
def test_the_commands_send_arguments_of_any_size(db, acme, name):
    name = db.url if name == "URL" else name
    result = acme.run("sql", name, "insert into t values ($2, $1)", "--arg", 7, "--arg", LONG)
    assert result.status == 0, result.stderr
    assert db.rows("select * from t") == [(LONG, 7)]

    flags = [word for number in range(5000) for word in ("--arg", number)]
    sql = f"select n from t where n in ({','.join('?' * 5000)})"
    assert acme.run("query", name, sql, *flags, "--format", "json").json["n"] == 7


def test_an_argument_that_is_not_text_is_refused(db, acme):
    result = acme.run("sql", "acme", "insert into t values (?, 1)", "--arg", "\udcff")
    assert result.status != 0 and "UTF-8" in result.stderr and db.count("t") == 0


def test_a_queued_statement_keeps_its_arguments(db, acme):
    def send(*args, key):
        return acme.sql("acme", {"sql": "insert into t values ($1, $2)", "args": args},
                        delivery="queued", headers={**AS_JSON, "Idempotency-Key": key})

    acme.post("/v1/pools/acme/pause").ok()
    first = queued(send(LONG, 2**53 + 1, key="a"))
    assert queued(send(LONG, 2**53 + 1, key="a")) == first
    assert send(LONG, 2**53, key="a").code == "key_reused"
    queued(send("null", None, key="b"))
    assert acme.sql("acme", '{"sql": ', delivery="queued", headers=AS_JSON).status == 400

    acme.stop()
    acme.start()
    drain(acme)
    assert db.rows("select * from t") == [(LONG, 2**53 + 1), ("null", None)]
