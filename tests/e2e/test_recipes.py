"""The recipes of docs/recipes.md, as they stand there, on what their senders send."""

import json
import re
import shlex
from datetime import UTC, datetime

import pytest

from harness.manual import examples

pytestmark = pytest.mark.engines("postgres")


def recipe(title):
    """The section's blocks of code, by their language."""
    return dict(examples("recipes.md", title))


def set_up(blocks, db, start_daemon):
    db.execute(blocks["sql"])
    return start_daemon(re.sub(r"(?m)^url = .*", f'url = "{db.url}"', blocks["ini"]))


def target_in(block):
    return re.search(r"/v1/records\S*", block)[0]


def attributes(**values):
    return [{"key": key.replace("_", "."), "value": {"stringValue": value}}
            for key, value in values.items()]


def test_opentelemetry_logs(db, start_daemon, tmp_path):
    blocks = recipe("OpenTelemetry logs")
    daemon = set_up(blocks, db, start_daemon)
    status = [{"key": "http.status", "value": {"intValue": "200"}}]
    pairs = {"kvlistValue": {"values": attributes(user="ada")}}
    checkout = attributes(host_name="web1", service_name="checkout")
    export = {"resourceLogs": [
        {"resource": {"attributes": checkout, "droppedAttributesCount": 0}, "scopeLogs": [
            {"scope": {"name": "http", "version": "1.2"}, "logRecords": [
                {"timeUnixNano": "1790000000123456789", "severityNumber": 9, "severityText": "INFO",
                 "observedTimeUnixNano": "1790000001000000000", "attributes": status,
                 "body": {"stringValue": "started"}},
                {"timeUnixNano": "1790000002000000000", "body": pairs, "eventName": "login",
                 "flags": 1, "traceId": "5b8e" * 8, "spanId": "eee1" * 4}]},
            {"scope": {"name": "idle"}}]},
        {"scopeLogs": [{"logRecords": [{"timeUnixNano": "1790000003000000000", "body": {}}],
                        "scope": {"name": "db"}}],
         "resource": {"attributes": attributes(service_name="stock")}}]}
    (tmp_path / "logs.json").write_text(json.dumps(export) + "\n")
    result = daemon.run(*shlex.split(blocks["sh"])[1:], cwd=tmp_path)
    assert result.status == 0, result

    assert db.rows("select service, scope, severity_number, message, body, event_name, span_id,"
                   " attributes, rest from otel_logs order by time") == [
        ("checkout", "http", 9, "started", {"stringValue": "started"}, None, None, status, None),
        ("checkout", "http", None, None, pairs, "login", "eee1" * 4, None, {"flags": 1}),
        ("stock", "db", None, None, {}, None, None, None, None)]
    assert db.rows("select time, resource from otel_logs where message = 'started'") == [
        (datetime(2026, 9, 21, 14, 13, 20, 123456, UTC), checkout)]
    assert daemon.post(target_in(blocks[""]), export).ok()["written"] == 3


def test_alertmanager(db, start_daemon):
    blocks = recipe("Alertmanager")
    daemon = set_up(blocks, db, start_daemon)

    def alert(fingerprint, ends_at="0001-01-01T00:00:00Z", **labels):
        return {"status": "firing" if ends_at.startswith("0") else "resolved",
                "labels": {"alertname": "DiskFull", **labels}, "annotations": {},
                "startsAt": "2026-03-01T08:00:00.123456789Z", "endsAt": ends_at,
                "generatorURL": "", "fingerprint": fingerprint}

    def notify(*alerts):
        daemon.post(target_in(blocks["yaml"]), {
            "receiver": "penstock", "status": "firing", "alerts": alerts, "version": "4",
            "groupLabels": {"alertname": "DiskFull"}, "truncatedAlerts": 0}).ok()

    paging = alert("a1", severity="page") | {"annotations": {"summary": "9% left"}}
    notify(paging, alert("b2", team="db"))
    notify(paging, alert("b2", team="db"))
    notify(paging, alert("b2", "2026-03-01T09:00:00Z", team="db"))
    assert db.rows("select status, name, severity, summary, labels ->> 'team', ends_at, receiver"
                   " from alerts order by fingerprint") == [
        ("firing", "DiskFull", "page", "9% left", None, None, "penstock"),
        ("resolved", "DiskFull", None, None, "db", datetime(2026, 3, 1, 9, tzinfo=UTC), "penstock")]


def test_nginx_access_log(db, start_daemon, tmp_path):
    blocks = recipe("nginx access log")
    daemon = set_up(blocks, db, start_daemon)
    (tmp_path / "access.log").write_text(
        '192.0.2.1 - ada l [01/Mar/2026:09:00:00 +0100] "GET /a?b=1 HTTP/2.0" 200 512 '
        '"https://example.org/" "Mozilla/5.0 (X11; \\x22q\\x22)"\n'
        '2001:db8::1 - - [01/Mar/2026:09:00:01 +0100] "\\x16\\x03\\x01" 400 0 "-" "-" '
        '"198.51.100.7"\n')
    command = blocks["sh"].replace("/var/log/nginx/", "").replace("--follow", "")
    result = daemon.run(*shlex.split(command)[1:], cwd=tmp_path)
    assert result.status == 0, result

    assert db.rows("select time, host(client), user_name, method, path, http_version, bad_request,"
                   " status, bytes, referrer, agent, forwarded_for from hits order by time") == [
        (datetime(2026, 3, 1, 8, tzinfo=UTC), "192.0.2.1", "ada l", "GET", "/a?b=1", "2.0", None,
         200, 512, "https://example.org/", r"Mozilla/5.0 (X11; \x22q\x22)", None),
        (datetime(2026, 3, 1, 8, 0, 1, tzinfo=UTC), "2001:db8::1", None, None, None, None,
         r"\x16\x03\x01", 400, 0, None, None, "198.51.100.7")]
