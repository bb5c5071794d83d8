"""What a stream's reader keeps beside its position, and how it starts again."""

from functools import partial

from .checks import failure
from .flavours import each_flavour

pytestmark = each_flavour


def test_a_note_lasts_until_the_watermark_moves(db, write):
    db.execute("create table t (id int)")
    send = partial(write, "t", "", watermark="w", watermark_owner="me")
    assert "watermark_note" not in send().ok().json
    send(watermark_from=0, watermark_to=5, watermark_note="a=b&é").ok()
    assert [send().ok()["watermark_note"] for _ in range(2)] == ["a=b&é"] * 2
    send(watermark_from=5, watermark_to=6).ok()
    assert "watermark_note" not in send().ok().json
    assert failure(send(watermark_note="without a position")) == "bad_request"


def test_a_watermark_goes_back_only_to_the_start(db, write):
    db.execute("create table t (id int)")
    send = partial(write, "t", "", watermark="w", watermark_owner="me")
    send().ok()
    send(watermark_from=0, watermark_to=5).ok()
    assert failure(send(watermark_from=5, watermark_to=4)) == "bad_request"
    assert failure(send(watermark_from=4, watermark_to=0)) == "fenced"
    send(watermark_from=5, watermark_to=0).ok()
    assert send().ok()["watermark"] == 0
