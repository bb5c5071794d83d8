"""max_rate and max_body hold for each tenant by itself."""

import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until

pytestmark = pytest.mark.engines("sqlite")

# At a record a second, more than any test lasts.
MANY = [{"n": n} for n in range(1000)]


@pytest.fixture
def serve(db, start_daemon):
    db.execute("create table t (n int)")
    return lambda settings: start_daemon(f'[pool t_*]\nurl = "{db.url}"\n{settings}')


def test_a_tenant_past_its_rate_waits_and_others_do_not(db, serve):
    daemon = serve("max_rate = 1")
    daemon.write("t_a", "t", MANY).ok()

    refused = daemon.write("t_a", "t", {"n": 1})
    assert (refused.status, refused["outcome"], refused.code) == (503, "retry", "rate_limited")
    assert 900 < int(refused.headers["Retry-After"]) <= 1000
    assert daemon.sql("t_a", "delete from t").code == "rate_limited"
    assert daemon.post("/v1/transactions", database="t_a").code == "rate_limited"
    assert daemon.run("put", "t_a", "t", "--retry-for", "0", stdin='{"n":1}').status == 75
    assert daemon.post("/v1/query", "select count(*) as n from t", database="t_a")["n"] == 1000
    daemon.write("t_b", "t", {"n": 1}).ok()


def test_a_reload_keeps_the_debt_and_applies_the_new_rate(db, serve):
    daemon = serve("max_rate = 1")
    daemon.write("t_a", "t", MANY).ok()
    for rate in 2, 100000:
        assert daemon.write("t_a", "t", {"n": 1}).code == "rate_limited"
        daemon.configure(f'[pool t_*]\nurl = "{db.url}"\nmax_rate = {rate}')
        daemon.post("/v1/reload").ok()
    wait_until(lambda: daemon.write("t_a", "t", {"n": 1}).status == 200, "the debt to be paid")


def test_requests_side_by_side_do_not_slip_through(db, serve):
    daemon = serve("max_rate = 1")
    with ThreadPoolExecutor(8) as threads:
        statuses = list(threads.map(lambda _: daemon.write("t_a", "t", MANY).status, range(8)))
    assert sorted(statuses) == [200] + [503] * 7 and db.count("t") == 1000


def test_a_steady_sender_gets_no_more_than_the_rate(db, serve):
    daemon = serve("max_rate = 200")
    start, written = time.monotonic(), 0
    while written < 400:
        written += daemon.write("t_a", "t", MANY[:20])["written"]
        assert written <= 200 * (1 + time.monotonic() - start) + 20


def test_a_transaction_counts_but_is_not_cut_off(db, serve):
    daemon = serve("max_rate = 1")
    transaction = daemon.begin("t_a")
    for _ in range(2):
        daemon.write(None, "t", MANY, transaction=transaction).ok()
    daemon.post(f"/v1/transactions/{transaction}/commit").ok()
    assert int(daemon.write("t_a", "t", {"n": 1}).headers["Retry-After"]) > 1900


def test_a_copy_waits_for_the_rate(db, new_db, serve):
    source = new_db("sqlite")
    for table in "a", "b":
        source.execute(f"create table {table} (n int); insert into {table} values "
                       + ",".join(f"({n})" for n in range(150)))
    assert serve("max_rate = 100").run("copy", source.url, "t_a").status == 0
    assert db.count("a") == db.count("b") == 150


def test_a_followed_pipe_waits_for_the_rate(db, serve):
    daemon = serve("max_rate = 500")
    daemon.write("t_a", "t", MANY).ok()
    assert daemon.run("put", "t_a", "t", "--follow", stdin='{"n":1}\n').status == 0
    assert db.count("t") == 1001


def test_max_body(db, serve):
    daemon = serve(f'max_body = 1KiB\n[pool big]\nurl = "{db.url}"\nmax_body = 1GiB\n'
                   "[server]\nmax_body = 64KiB")
    body = b'{"n":1}\n' * 200
    for reply in (daemon.write("t_a", "t", body), daemon.write("t_a", "t", iter([body])),
                  daemon.write("t_a", "t", gzip.compress(body),
                               headers={"Content-Encoding": "gzip"}),
                  daemon.write("big", "t", body * 50)):
        assert (reply.status, reply.code) == (413, "too_large")
    daemon.write("t_a", "t", body[:1024]).ok()
    daemon.write("big", "t", body).ok()
    assert db.count("t") == 128 + 200


def test_each_tenant_of_a_routed_body_has_its_own_quotas(db, serve):
    daemon = serve("max_body = 4KiB\nmax_rate = 1")

    def send(**counts):
        records = [{"to": name, "n": 1} for name, count in counts.items() for _ in range(count)]
        parts = daemon.write("t_*", "t", records, database_field="to")["databases"]
        return {name: part.get("error", {}).get("code") for name, part in parts.items()}

    assert send(a=150, b=150, c=150) == {"t_a": None, "t_b": None, "t_c": None}
    assert send(a=1, d=1, e=1000) == {"t_a": "rate_limited", "t_d": None, "t_e": "too_large"}


def test_queued_writes_keep_to_the_rate_and_the_tenants_column(db, serve):
    db.execute("alter table t add column tenant text")
    daemon = serve("max_rate = 2000\ntenant_column = tenant=${match}\nallow_any_name = true\n"
                   "[pool t_b]\n"
                   f'url = "{db.url}"\nmax_rate = 1\ntenant_column = tenant=b\n'
                   "[server]\nqueue_dir = queue")
    assert daemon.write("t_b", "t", MANY, delivery="queued").status == 202
    for _ in range(5):
        wait_until(lambda: daemon.write("t_a", "t", MANY, delivery="queued").status == 202,
                   "the rate to allow it")
    wait_until(lambda: db.count("t") == 6000, "the queue to deliver them")
    assert db.rows("select tenant, count(*) from t group by 1") == [("a", 5000), ("b", 1000)]
    refused = daemon.write("t_b", "t", MANY, delivery="queued")
    assert refused.code == "rate_limited" and int(refused.headers["Retry-After"]) > 900


def test_a_routed_stream_is_not_held_up_by_its_own_claim(db, serve):
    daemon = serve("max_rate = 1")
    daemon.write("t_*", "t", {"to": "a", "n": 1}, database_field="to", watermark="w",
                 watermark_to=1).ok()
    assert db.count("t") == 1
