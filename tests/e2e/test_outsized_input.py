"""Input that is small when packed, and would take many times its size to read."""

import gzip

import pytest

pytestmark = pytest.mark.engines("sqlite")

MILLION = 1_000_000


@pytest.fixture
def send(db, write):
    db.execute("create table t (id int, m text)")
    return lambda body, name, **options: write("t", gzip.compress(body, 1), format=name,
                                               headers={"Content-Encoding": "gzip"}, **options)


@pytest.mark.parametrize("name, make, cause", [
    ("xml", lambda: b"<r><x>" + b"<m/>" * MILLION + b"</x></r>", "too many elements"),
    ("xml", lambda: b"<r><x " + b" ".join(b'a%x=""' % n for n in range(MILLION)) + b"/></r>",
     "too many attributes"),
    ("xml", lambda: b"<r>" + b"".join(b'<a%x/>' % n for n in range(MILLION)) + b"</r>",
     "distinct names"),
    ("csv", lambda: b"," * 2 * MILLION + b"\nid\n1\n", "the header is over"),
], ids=["elements", "attributes", "names", "header"])
def test_it_is_refused(send, name, make, cause):
    reply = send(make(), name, record_element="x")
    assert reply.code == "too_large" and cause in reply["error"]["message"]


def test_large_xml_within_the_limits_is_read(db, send):
    send(b'<r><x id="1" m="' + b"y" * 40 * MILLION + b'"/><x id="2">' + b"<m>1</m>" * 700_000
         + b"</x></r>", "xml").ok()
    send(b"<r>" + b"".join(b'<a%x/>' % n for n in range(100_000)) + b'<x id="3" m=""/></r>', "xml",
         record_element="x").ok()
    assert db.rows("select id, length(m) from t") == [(1, 40 * MILLION), (2, 2_800_001), (3, None)]


def test_a_large_row_is_read_ahead_for_the_footer(db, send):
    send(b"id,m\n1," + b"x" * 40 * MILLION + b"\n2,y\nend\n", "csv", skip_footer=1).ok()
    assert db.rows("select id, length(m) from t") == [(1, 40 * MILLION), (2, 1)]


def test_skip_footer_cannot_hold_the_whole_input(db, send):
    reply = send(b"id,m\n" + (b"1," + b"x" * MILLION + b"\n") * 140, "csv", skip_footer=1000)
    assert reply.code == "too_large" and "skip_footer" in reply["error"]["message"]
    assert db.rows("select id from t") == []


def test_an_endless_name_makes_a_bad_record(send):
    reply = send(b'{"id":1}\n{"id":2,"' + b"n" * 2 * MILLION + b'":null}', "json", max_errors=1)
    assert reply.ok()["written"] == 1 and "names" in reply["rejects"][0]["message"]


def test_a_pattern_that_needs_a_deep_stack(db, send):
    lines = [b'"' + b"x\\y" * count + b'"\n' for count in (500, 100_000)]
    send(b"".join(lines), "regex", pattern=r'"(?<m>(?:[^"\\]|\\.)*)"').ok()
    assert db.rows("select length(m) from t") == [(1500,), (300_000,)]


def test_a_line_that_backtracks_without_end_is_one_reject(db, send):
    reply = send(b"aa\n" + b"a" * 60 + b"!\naaa\n", "regex", pattern="^(?<m>(?:a|aa)+)+$",
                 max_errors=1).ok()
    assert [reject["line"] for reject in reply["rejects"]] == [2]
    assert db.rows("select m from t") == [("aa",), ("aaa",)]


def test_a_pattern_cannot_split_a_character(send):
    assert send("é\n".encode(), "regex", pattern=r"^(?<m>\C)").code == "bad_request"
