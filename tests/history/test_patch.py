"""A patch holds for files as people save them, and `apply` changes only what was checked."""

import codecs
import subprocess

import pytest
from support import invoke

from kernelwright.errors import InputError
from kernelwright.history.patch import UserFiles
from kernelwright.kernel.knobs import with_values
from kernelwright.kernel.source import read_source

MAIN = '// café\n#include "sizes.h" // tiles\n#include "sizes.h"\nint f(void) {\n    return TILE * LATE;\n}\n'
HEADER = "/* Sizes. */\n#pragma once\n#define TILE 8\n"
SAVED = {
    "plain": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "no last newline": lambda text: text.removesuffix("\n").encode(),
}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERNELWRIGHT_HOME", str(tmp_path / "home"))


def patch_of(main, run="run-1", kernel="f"):
    source, folder = read_source(main), main.cwd() / "home" / "runs" / run / kernel
    folder.mkdir(parents=True)
    code = with_values(source, {"TILE": 32, "LATE": 2}).replace("LATE;\n}", "LATE + 0;\n} // new")
    return UserFiles(source).write_patch(code, folder / "best.patch", for_apply=True)


@pytest.mark.parametrize("how", ["patch", "apply"])
@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_only_the_changed_lines_of_each_file_change(save, how, tmp_path):
    (tmp_path / 'my "src"').mkdir()
    main, header = tmp_path / 'my "src"' / "k.c", tmp_path / 'my "src"' / "sizes.h"
    main.write_bytes(save(MAIN))
    header.write_bytes(save(HEADER))
    main.chmod(0o640)

    patch = patch_of(main)
    if how == "patch":
        subprocess.run(["patch", "-p1", "-i", patch], check=True, stdin=subprocess.DEVNULL)
    else:
        assert invoke("apply", "last", "--json").json == {"patched": [str(main), str(header)]}

    wanted = "#ifndef LATE\n#define LATE 2\n#endif\n" + MAIN.replace("LATE;\n}", "LATE + 0;\n} // new")
    assert (main.read_bytes(), header.read_bytes()) == (save(wanted), save(HEADER.replace("8", "32")))
    assert main.stat().st_mode & 0o777 == 0o640


@pytest.fixture
def main(write):
    write("sizes.h", HEADER)
    return write("k.c", MAIN)


@pytest.mark.parametrize("edited", ["k.c", "sizes.h"])
def test_apply_refuses_once_a_file_has_changed_and_touches_none(edited, main, tmp_path):
    patch_of(main)
    (tmp_path / edited).write_text((tmp_path / edited).read_text() + "// mine\n")
    before = [path.read_bytes() for path in (main, tmp_path / "sizes.h")]

    done = invoke("apply", "run-1")

    assert (done.exit_code, f"{edited} has changed since the run" in done.stderr) == (2, True)
    assert [path.read_bytes() for path in (main, tmp_path / "sizes.h")] == before


def test_applying_twice_changes_nothing(main):
    patch_of(main)
    assert [invoke("apply", "run-1").stdout.split()[0] for _ in range(2)] == ["Patched", "It"]


def test_two_kernels_in_one_file_are_not_merged_unchecked(main):
    patch_of(main)
    patch_of(main, kernel="g")

    assert "--kernel NAME" in invoke("apply", "run-1").stderr
    assert invoke("apply", "run-1", "--kernel", "g").exit_code == 0


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run-2"], "run-1"),
        (["../runs"], "no run"),
        (["run-1", "--kernel", "ff"], "no kernel"),
        (["empty"], "no patch"),
    ],
)
def test_a_run_that_cannot_be_applied_says_why(words, said, main, tmp_path):
    patch_of(main)
    (tmp_path / "home" / "runs" / "empty" / "f").mkdir(parents=True)
    done = invoke("apply", *words)

    assert (done.exit_code, said in done.stderr, main.read_text()) == (2, True, MAIN)


def test_a_file_that_patch_cannot_read_is_named(main):
    main.write_text(MAIN, encoding="utf-16")
    with pytest.raises(InputError, match=r"k\.c is UTF-16"):
        patch_of(main)


def test_a_dispatchers_files_replace_only_those_of_an_earlier_dispatcher(tmp_path):
    (main := tmp_path / "k.cl").write_text("kernel void k(global int *a) { a[0] = 1; }\n")
    (tmp_path / "k_v1.cl").write_text("// mine\n")
    added = {"k_v1.cl": "// new\n", "k.dispatch.json": '{"format": "kernelwright-dispatch", "source": "k_v1.cl"}\n'}
    files = UserFiles(read_source(main))
    with pytest.raises(InputError, match=r"would replace .*k_v1\.cl"):
        files.write_patch(None, tmp_path / "best.patch", added=added)

    (tmp_path / "k.dispatch.json").write_text(added["k.dispatch.json"])
    files.write_patch(None, tmp_path / "best.patch", added=added)
    assert "-// mine\n+// new\n" in (tmp_path / "best.patch").read_text()
