"""What the tests of the queue share: a daemon with one pool, acme, and a table t."""

from contextlib import contextmanager

from harness.queue import drain, queued

TABLE = "create table t (id int primary key, v varchar(40))"
LOG = "create table t (id int, v varchar(40))"  # where a record written twice stays twice
KEY = {"Idempotency-Key": "k"}


def config(url, pool="", server=""):
    return f'[server]\nqueue_dir = queue\n{server}\n[pool acme]\nurl = "{url}"\n{pool}\n'


@contextmanager
def held_back(daemon):
    """What is queued inside is delivered together afterwards."""
    daemon.post("/v1/pools/acme/pause").ok()
    yield
    daemon.post("/v1/pools/acme/resume").ok()
    drain(daemon)


def send(daemon, records, table="t", **options):
    return queued(daemon.write("acme", table, records, **{"delivery": "queued", **options}))


def ids(db):
    return [row[0] for row in db.rows("select id from t order by id")]


def reconfigure(daemon, text):
    daemon.configure(text)
    daemon.post("/v1/reload").ok()


def lose_commit(proxy, moment):
    """The connection dies at the next commit, and no other can be had."""
    def cut(link):
        proxy.refusing = True
        link.cut()
        proxy.cut()
    return proxy.trap(b"commit", moment, cut)
