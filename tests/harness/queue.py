"""What tests ask of a daemon's queue."""

from typing import Any

from .client import Client, Reply
from .process import wait_until


def queued(reply: Reply) -> str:
    """The id of a request that must have been queued."""
    assert (reply.status, reply["outcome"]) == (202, "queued"), reply
    return str(reply["id"])


def backlogs(daemon: Client) -> dict[str, Any]:
    return {one["name"]: one for one in daemon.get("/v1/queue").ok()["databases"]}


def drain(daemon: Client, timeout: float = 30) -> None:
    """Waits until nothing is pending."""
    try:
        wait_until(lambda: not any(one["pending"] for one in backlogs(daemon).values()),
                   "the queue to drain", timeout)
    except TimeoutError as error:
        raise TimeoutError(f"{error}: {backlogs(daemon)}") from None


def entry(daemon: Client, queue_id: str) -> Any:
    return daemon.get(f"/v1/queue/{queue_id}").ok().json
