"""Reads the manual's examples, and runs its commands."""

import os
import re
import subprocess
from pathlib import Path

from .program import PENSTOCK, ROOT


def examples(page: str, title: str) -> list[tuple[str, str]]:
    """The language and the text of each block of code in one section of a page under docs."""
    text = (ROOT / "docs" / page).read_text()
    section = re.search(rf"^## {title}\n(.*?)(?=^## |\Z)", text, re.MULTILINE | re.DOTALL)
    assert section, f"{page} has no section {title!r}"
    return re.findall(r"^```(\w*)\n(.*?)^```", section[1], re.MULTILINE | re.DOTALL)


def run_commands(script: str, folder: Path, socket: Path) -> subprocess.CompletedProcess[str]:
    """Stops at the first command that fails."""
    environment = {**os.environ, "PENSTOCK_SOCKET": str(socket),
                   "PATH": f"{PENSTOCK.parent}:{os.environ['PATH']}"}
    return subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=folder, env=environment,
                          capture_output=True, text=True, timeout=90, check=False)
