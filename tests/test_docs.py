"""Every block of the manual is run, or is a file that other tests run, or says what it needs."""

import importlib.util
import itertools
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import ROOT, SCALE

from kernelwright.common.limits import DEFAULTS
from kernelwright.config.loading import load_project

pytestmark = pytest.mark.xdist_group("flows")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = (
    *("inputs.md", "launchers.md", "leaderboards.md", "metrics.md", "models.md", "patches.md", "service.md"),
    *("pytorch.md", "sets.md", "shapes.md", "virtual-gpu.md"),
)
TORCH_PAGES = ("pytorch.md", "sets.md")
NEEDS = re.compile(r"# needs a (key|GPU|container engine)$")
# Commands that serve until they are stopped, or that take minutes, and the tests that run them.
RUN_ELSEWHERE = {
    r"make (run|test)$": "test_install.py::test_make_run_and_make_test_set_themselves_up",
    r"kernelwright up$": "service/test_up.py::test_a_run_goes_from_the_form_to_a_comparison_in_mlflow",
    r"export |kernelwright (up --host|worker)": "service/test_workers.py::test_a_pipeline_spreads_over_two_workers",
    r"python tests/gpu/run.py": "test_install.py::test_the_gpu_command_needs_only_the_engines_dependencies",
    r"python benchmarks/": "test_benchmarks.py::test_it_runs",
}
USERS_PROGRAM = """
#include <stdio.h>
int main(int count, char **words) {
    int number, total = 0;
    for (FILE *file = fopen(words[1], "r"); fscanf(file, "%d", &number) == 1;) total += number;
    printf("%d\\n", total);
}
"""


def blocks(page):
    """Each block's tag and text, with the comment that stands before it."""
    tokens = MarkdownIt().parse(page.read_text())
    assert "code_block" not in [token.type for token in tokens], "use a fenced block"
    for before, token in itertools.pairwise(tokens):
        if token.type == "fence":
            comment = re.fullmatch(r"<!-- (.*) -->\s*", before.content)
            yield token.info, token.content, comment[1] if comment else ""


def run(line, cli):
    words = shlex.split(line, comments=True)
    if not words or NEEDS.search(line):
        return
    if test := next((test for start, test in RUN_ELSEWHERE.items() if re.match(start, shlex.join(words))), None):
        file, name = test.split("::")
        assert f"def {name}" in (ROOT / "tests" / file).read_text()
    elif words[0] == "cd":
        os.chdir(words[1])
    elif words[0] == "kernelwright":
        done = cli(*words[1:])
        assert done.exit_code == 0, done.stderr + done.stdout
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        subprocess.run(line, shell=True, check=True, env={**os.environ, "PATH": path})


@pytest.mark.parametrize(
    "page", [pytest.param(p, id=p.name, marks=[pytest.mark.soak] * (p.name in SLOW_PAGES)) for p in PAGES]
)
def test_a_page_works_from_top_to_bottom(page, cli, write, tmp_path):
    if page.name in TORCH_PAGES and not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    if page.name == "leaderboards.md":
        if not (shutil.which("llvm-link") and shutil.which("clang")):
            pytest.skip("needs llvm and clang")
        write("program.c", USERS_PROGRAM)
        write("cbench/data/numbers.txt", "3 1 2\n")
    for folder in ("examples", "leaderboard"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for tag, code, comment in blocks(page):
        if comment.startswith("save as "):
            write(comment.removeprefix("save as "), code)
        elif comment:
            assert code == (ROOT / comment).read_text()
        elif tag == "python":
            exec(code, {})
        elif tag == "sh":
            for line in code.splitlines():
                run(line, cli)
        else:
            assert tag == "text"
    if page.name == "pipelines.md":
        assert load_project().pipeline("nightly").schedule.timezone == "Europe/Amsterdam"


def test_the_readmes_table_of_commands(cli, write):
    # The default wastes so much that any other value wins on any machine, and there is a patch to apply.
    write(
        "kernel.c",
        "#define TILE 8\n"
        + SCALE.replace("out[i] =", "for (volatile int k = TILE > 8 ? 99 : 0; k < 100; k++) out[i] ="),
    )
    write("original.c", SCALE)
    write("rewrite.c", SCALE.replace("2 * x[i]", "x[i] + x[i]"))
    commands = re.findall(r"(?m)^\| `(kernelwright .*?)`", PAGES[0].read_text())
    assert commands
    for line in commands:
        run(line, cli)


def test_the_readmes_racy_kernel_is_rejected_in_the_words_that_it_shows(cli):
    command, _, cause = next(code for _, code, _ in blocks(PAGES[0]) if "racy.cu" in code).splitlines()
    os.chdir(shutil.copytree(ROOT / "examples" / "sum", "sum"))

    done = cli(*shlex.split(command)[2:], "--device=virtual")

    assert done.exit_code == 1
    assert cause.partition(" reads ")[2] in done.stdout


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "tuning.md").read_text()
    assert [name for name in DEFAULTS if f"`KERNELWRIGHT_MAX_{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings], anchor


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
