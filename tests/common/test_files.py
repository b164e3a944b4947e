import gzip
import random
import sys
from pathlib import Path

import pytest

from kernelwright.common.files import read_text
from kernelwright.errors import InputError

LINES = ("#define N 4 // {}\n", "n = 4  # {}", "// {}\nint a;\n", "int a;\n" * 3000 + "// {}\n")
LATIN = ("", "é", "Größe", "\xd7", "Ü", "µs ±1°", "\xa0", "\x1b[0m\x1a")
WINDOWS = (*LATIN, "€5", "“so” — …")
UNICODE = (*WINDOWS, "矩阵乘法", "Привет", "😀", "│ ├──", "\u200b")
WIDE = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


@pytest.mark.parametrize(
    ("encoding", "mark", "words"),
    [
        *(pytest.param(name, "", UNICODE, id=name) for name in WIDE),
        *(pytest.param(name, "\ufeff", UNICODE, id=f"{name} with BOM") for name in WIDE),
        pytest.param("cp1252", "", WINDOWS, id="cp1252"),
        pytest.param("latin-1", "", (*LATIN, "é\x81"), id="latin-1"),
    ],
)
def test_a_file_gives_the_text_that_was_saved(encoding, mark, words, tmp_path):
    path, rng = tmp_path / "file", random.Random(0)
    made_up = (rng.choice(LINES).format(" ".join(rng.choices(words, k=rng.choice((1, 2, 40))))) for _ in range(150))
    for text in ("", "a", "\n", "N=4", *made_up):
        path.write_bytes((mark + text.replace("\n", rng.choice(("\n", "\r\n", "\r")))).encode(encoding))
        assert read_text(path, "kernel") == text


def test_an_empty_file_is_read_in_silence(write, caplog):
    assert (read_text(write("empty.h", ""), "header"), caplog.messages) == ("", [])


def test_a_binary_is_said_not_to_be_text(tmp_path):
    with Path(sys.executable).open("rb") as program:
        binaries = (program.read(4096), gzip.compress(b"int a;"), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(64))
    for data in binaries:
        (tmp_path / "k.c").write_bytes(data)
        with pytest.raises(InputError, match=r"The kernel .*k\.c is not text"):
            read_text(tmp_path / "k.c", "kernel")
