"""Each check passes a good example, and names what is wrong with a bad one."""

import subprocess
from pathlib import Path

import pytest

from lint import call_cycles, folder_sizes, includes, type_names


@pytest.fixture(autouse=True)
def in_empty_tree(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def write(files: dict[str, str]) -> list[Path]:
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text + "\n")
    return [Path(name) for name in files]


def cycles_in(files: dict[str, str]) -> list[str]:
    sources = write(files)
    for path in sources:
        subprocess.run(["cc", "-c", path, "-o", path.with_suffix(".o")], check=True)
    return list(call_cycles.problems(sources, Path()))


def calling(caller: str, callee: str) -> str:
    return f"void {callee}(void); void {caller}(void) {{ {callee}(); }}"


def test_a_circle_of_calls_is_shown_link_by_link() -> None:
    files = {"a.c": calling("a", "b"), "b.c": calling("b", "c"), "c.c": calling("c", "a")}
    [problem] = cycles_in(files)
    assert sorted(problem.split("\n  ")[1:]) == [
        "a.c calls b.c: b", "b.c calls c.c: c", "c.c calls a.c: a"]


def test_a_call_through_a_table_closes_no_circle() -> None:
    assert not cycles_in({
        "a.c": "extern void (*table[])(void); void a(void) { table[0](); }",
        "b.c": calling("b", "a") + "void (*table[])(void) = { b };",
    })


def test_the_pool_is_one_unit_but_its_drivers_are_outside_it() -> None:
    assert not cycles_in({"pool/a.c": calling("a", "b"), "pool/b.c": calling("b", "a")})
    assert cycles_in({"pool/a.c": calling("a", "b"), "pool/driver/b.c": calling("b", "a")})


@pytest.mark.parametrize("definition", [
    "typedef struct {\n    int a;\n} Job;",
    "typedef enum {\n    A,\n} Job;",
    "struct Job {\n    int a;\n};",
    "typedef const char *Job;",
    "typedef bool Job(int a,\n    int b);",
    "typedef void (*Job)(void *data);",
])
def test_a_type_is_defined_once(definition: str) -> None:
    assert type_names.defined_in(definition) == {"Job"}
    sources = write({"a.c": definition, "b.h": "typedef int Job;"})
    assert list(type_names.problems(sources)) == ["type Job is defined in a.c and b.h"]


def test_an_opaque_type_may_be_declared_elsewhere() -> None:
    sources = write({"a.h": "typedef struct Job Job;", "a.c": "struct Job {\n    int a;\n};"})
    assert not list(type_names.problems(sources))


def test_a_folder_has_at_most_twenty_c_files() -> None:
    full = [Path(f"src/{number}.{suffix}") for number in range(20) for suffix in "ch"]
    assert not list(folder_sizes.problems([*full, Path("src/inner/a.c")]))
    [problem] = folder_sizes.problems([*full, Path("src/a.c")])
    assert problem.startswith("src: 21 C files")


@pytest.mark.parametrize("header, allowed_in, refused_in, reason", [
    ('"src/record/record.h"', "src/cli", "src/core", "is not in a layer under src/core"),
    ('"pool/driver/odbc/api.h"', "pool/driver/odbc/login", "src/value", "is private"),
    ('"pool/driver/odbc/api.h"', "pool/driver/odbc", "pool/driver/sqlite", "is private"),
    ("<expat.h>", "src/record/xml", "src/record/csv", "belongs in src/record/xml"),
])
def test_a_header_is_included_only_where_it_may_be(
        header: str, allowed_in: str, refused_in: str, reason: str) -> None:
    text = f"#include {header}"
    [problem] = includes.problems(write({f"{allowed_in}/a.c": text, f"{refused_in}/a.c": text}))
    assert problem.startswith(f"{refused_in}/a.c:1: ")
    assert reason in problem
