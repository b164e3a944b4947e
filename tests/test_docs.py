"""The examples of the user's manual run, unless they say what they need."""

import re
import shlex
import shutil

import pytest
from support import ROOT

from kernelwright.limits import DEFAULTS

pytestmark = pytest.mark.xdist_group("flows")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (?P<file>\S+) -->\n)?```(?P<tag>\w+)\n(?P<code>(?s:.*?\n))```\n")


def blocks(name, tag):
    return [block for block in BLOCK.finditer((ROOT / "docs" / name).read_text()) if block["tag"] == tag]


@pytest.mark.parametrize("name", ["tuning.md", "models.md"])
def test_commands_run(name, cli, tmp_path):
    shutil.copytree(ROOT / "examples" / "blur", tmp_path / "examples" / "blur")
    lines = [line for block in blocks(name, "sh") for line in block["code"].splitlines() if "# needs" not in line]
    assert lines
    for line in lines:
        done = cli(*shlex.split(line)[1:])
        assert done.exit_code == 0, done.stderr


@pytest.mark.parametrize("name", ["models.md", "strategies.md"])
def test_python_examples_run_or_show_a_tested_file(name):
    assert blocks(name, "python")
    for block in blocks(name, "python"):
        if block["file"]:
            assert block["code"] == (ROOT / block["file"]).read_text()
        else:
            exec(block["code"], {})


def test_the_input_script_is_the_one_that_the_commands_use():
    assert blocks("inputs.md", "python")[0]["code"].endswith((ROOT / "examples/blur/inputs.py").read_text())


def test_the_cuda_example_is_accepted(cli, write):
    source, inputs = (write(n, blocks("backends.md", t)[0]["code"]) for n, t in (("k.cu", "cuda"), ("i.py", "python")))
    assert cli("check", source, source, "--inputs", inputs).exit_code == 0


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
