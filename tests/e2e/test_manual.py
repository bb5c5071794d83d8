"""The manual says what the program does."""

import os
import re
import signal
import sqlite3
import subprocess
from contextlib import closing

from harness import PENSTOCK, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPTION_ROW = re.compile(r'\{ "([\w.-]+)", OPTION_\w+,(?:\s+\w+\([^()]*\),\s+"([^"]*)")?')


def plain(name):
    return re.sub(r"[.-]", "_", name.removeprefix("--"))


def declared_options():
    """Each name in an option table, with the defaults that it has anywhere."""
    options = {}
    for source in [*ROOT.glob("src/**/*.c"), *ROOT.glob("pool/*.c")]:
        for name, default in OPTION_ROW.findall(source.read_text()):
            options.setdefault(plain(name), set()).add(default)
    return options


def reference_rows():
    """The names in each row of the manual's tables of options, and the row's default, if any."""
    for page in PAGES:
        for table in re.findall(r"^\| (?:Option|Setting|Flag) \|.*\n(?:\|.*\n)+", page.read_text(),
                                re.MULTILINE):
            head, _, *rows = (re.split(r"(?<!\\)\|", line)[1:] for line in table.splitlines())
            if any("Meaning" in cell for cell in head):
                for row in rows:
                    names = [plain(name) for name in re.findall(r"`((?:--)?\w[\w.-]+)", row[0])]
                    yield names, row[1] if "Default" in head[1] else None


def test_every_option_is_in_the_manual():
    text = "\n".join(page.read_text() for page in PAGES)
    mentioned = {plain(name) for name in re.findall(r"(?:`|--)(\w[\w.-]*)", text)}
    options = declared_options()
    assert {"max_errors", "max_total", "flush_interval"} < options.keys()
    assert sorted(options.keys() - mentioned) == []


def test_the_manual_has_only_real_options_and_their_real_defaults():
    options = declared_options() | {"sql_args_N_value": {""}}  # numbered, so in no table
    rows = list(reference_rows())
    assert len(rows) > 50
    assert [name for names, _ in rows for name in names if name not in options] == []

    def agrees(defaults, shown):
        return any(default.replace(" ", "") in shown.replace(" ", "") for default in defaults)

    assert [(name, shown, options[name]) for names, shown in rows for name in names
            if shown is not None and not agrees(options[name], shown)] == []


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w/]+\.md)", PAGES[0].read_text()))
    assert listed == {str(page.relative_to(ROOT)) for page in PAGES[1:]}


def test_the_readmes_commands_work(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "./dev" not in block)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/penstock").symlink_to(PENSTOCK)

    with subprocess.Popen(["bash", "-ec", script + "wait"], cwd=tmp_path, text=True,
                          stdout=subprocess.PIPE, start_new_session=True) as shell:
        try:
            output, _ = shell.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    assert shell.returncode == 0
    assert '{"id":2,"item":"nut","qty":80}' in output
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        assert shop.execute("select * from items").fetchall() == [(1, "bolt", 40), (2, "nut", 80)]
