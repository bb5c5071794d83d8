"""docs/openapi.yaml, held against the program's tables and its real replies."""

import re

import jsonschema
import pytest
import yaml

from harness import ROOT, ByHand
from harness.queue import drain


def closed(node):
    """The file lets replies gain fields. Here, one that it does not list is a fault."""
    if isinstance(node, list):
        return [closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: closed(value) for key, value in node.items()}
    return {"additionalProperties": False, **node} if "properties" in node else node


@pytest.fixture(scope="module")
def api():
    return closed(yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader))


def resolve(api, node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return api["components"][kind][name]


def operations(api):
    return {(method.upper(), path): operation for path, item in api["paths"].items()
            for method, operation in item.items() if method != "parameters"}


def query_options(api, operation):
    parameters = [resolve(api, parameter) for parameter in operation.get("parameters", [])]
    return {parameter["name"]: parameter["schema"] for parameter in parameters
            if parameter["in"] == "query" and parameter["name"] != "sql.args"}


def found_in(source, pattern):
    return set(re.findall(pattern, (ROOT / source).read_text()))


def test_it_lists_every_route_option_and_code(api):
    assert {(method, re.sub("{.*}", "*", path)) for method, path in operations(api)} == found_in(
        "src/http/route.c", r'"(GET|POST)",\s*"(/[^"]*)"')
    assert set(query_options(api, api["paths"]["/v1/records"]["post"])) == found_in(
        "src/write/options.c", r'\{ "([\w.]+)", OPTION_') | {"database.name", "max_wait",
                                                             "transaction", "ignore_defaults",
                                                             "route"}
    codes = api["components"]["schemas"]["Fault"]["properties"]["code"]["enum"]
    assert set(codes) == found_in("src/core/fault.c", r'"(\w+)", BLAME_')


@pytest.mark.engines("sqlite")
def test_every_option_and_choice_is_taken(api, db, daemon):
    for (method, path), operation in operations(api).items():
        options = query_options(api, operation)
        database = {"database.name": db} if "database.name" in options else {}
        for name, schema in options.items():
            samples = {"boolean": ["true"], "integer": ["1"], "string": ["0"]}[schema["type"]]
            for value in schema.get("enum", samples):
                reply = daemon.request(method, path, **{**database, name: value})
                assert not re.search(rf"unknown option|does not apply|{name} must be (one|a |true)",
                                     reply.text), (path, name, value)
                if "transaction" in reply.json:
                    daemon.post(f"/v1/transactions/{reply['transaction']}/rollback").ok()


@pytest.mark.engines("postgres")
def test_real_replies_fit_it(api, db, start_daemon, start_proxy):
    def check(status, route, body=None, subject="", **options):
        method, path = route.split()
        reply = daemon.request(method, re.sub("{.*}", subject, path), body, **options)
        assert reply.status == status, reply
        responses = unseen.pop((method, path), operations(api)[method, path])["responses"]
        response = resolve(api, responses.get(str(status)) or responses["default"])
        media_type = reply.headers.get_content_type()
        schema = {**response["content"][media_type]["schema"], "components": api["components"]}
        jsonschema.Draft202012Validator(schema).validate(
            reply.json if media_type == "application/json" else reply.text)
        assert all(header in reply.headers for header in response.get("headers", ()))
        return reply

    def write(status, records, **options):
        return check(status, "POST /v1/records", records, **{"table": "t", **options})

    db.execute("create type mood as enum ('ok'); create table t (id int primary key, "
               "v varchar(9) unique, d numeric(9, 2), m mood[], at timestamptz)")
    proxy = start_proxy(db)
    daemon = start_daemon("[server]\nqueue_dir = queue\ndefault_database = acme\n"
                          f"[pool acme]\nurl = {proxy.url(db)}")
    unseen = operations(api)

    write(200, "id,x\n1,\nbad,\n1,\n", format="csv", max_errors=2, returning="id",
          reject_source=True)
    write(200, {"id": 2}, dry_run=True)
    write(200, {"id": 2}, table="new", create_table=True)
    write(200, None, watermark="w", watermark_owner="me")
    for _ in range(2):
        write(200, {"id": 3}, headers={"Idempotency-Key": "k"})
    write(400, None, tabel="t")
    write(422, {"id": 1})
    write(409, [{"id": 4}, {"id": 1}], commit=1, rollback_on_failure=True)
    check(200, "POST /v1/create_table", "id:bigint not null", table="made", keys="id")
    check(200, "POST /v1/sequences", table="made")
    check(200, "POST /v1/sql", "select 1 as one; commit")
    proxy.cut_at(b"commit", "after")
    write(409, {"id": 5})

    for options in {}, {"format": "csv"}, {"describe": True}:
        check(200, "POST /v1/query", "select * from t", **options)
    check(422, "POST /v1/query", "select nothing")
    check(200, "GET /v1/defaults")
    check(200, "GET /v1/ledger")
    check(200, "POST /v1/ledger/entries", "")
    check(200, "GET /v1/tables")
    check(200, "GET /v1/databases/{pattern}", subject="a*")
    for status, table in (200, "t"), (200, "penstock_ledger"), (404, "nothing"):
        check(status, "GET /v1/tables/{name}", subject=table)
    shared = check(200, "POST /v1/transactions", read_only=True, export_snapshot=True)
    daemon.post(f"/v1/transactions/{shared['transaction']}/rollback").ok()
    for ending in "commit", "rollback":
        transaction = check(200, "POST /v1/transactions")["transaction"]
        check(200, "POST /v1/copy_in", "", table="made", format="postgres_text",
              transaction=transaction)
        for status in 200, 404:
            check(status, f"POST /v1/transactions/{{id}}/{ending}", subject=transaction)
    with ByHand(daemon, "/v1/records?table=t", headers="X-Request-Id: slow\r\n"):
        check(200, "GET /healthz")
        check(200, "GET /v1/requests/{id}", subject="slow")
        upload = check(200, "GET /v1/activity")["requests"][0]
        check(200, "POST /v1/activity/{id}/cancel", subject=upload["id"])

    failed = write(202, {"id": 1}, delivery="queued")["id"]
    drain(daemon)
    for route in "", "/list", "/{id}", "/{id}/body":
        check(200, f"GET /v1/queue{route}", subject=failed)
    failed = check(200, "POST /v1/queue/{id}/retry", subject=failed)["id"]
    drain(daemon)
    for route in "{id}/drop", "retry", "drop":
        check(200, f"POST /v1/queue/{route}", subject=failed)

    check(400, "POST /v1/pools/{name}/refresh", subject="acme")
    check(200, "POST /v1/pools/{name}/pause", subject="acme")
    write(503, {"id": 6}, max_wait=0)
    for route in ("POST /v1/pools/{name}/resume", "POST /v1/pools/{name}/reconnect",
                  "GET /v1/pools/{name}", "GET /v1/pools", "POST /v1/reload", "GET /metrics",
                  "GET /readyz"):
        check(200, route, subject="acme")
    assert not unseen
