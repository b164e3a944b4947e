"""A kernel, its header and its input script give the same verdict however they were saved."""

import pytest

from kernelwright import check

HEADER = "// Größe\n#ifndef GAIN\n#define GAIN \\\n    2\n#endif\n"
KERNEL = """// café
#include "gain.h"
void scale(float *out, const float *x, int n) {
    for (int i = 0; i < n; i++) out[i] = GAIN * x[i];
}
"""
INPUTS = "# naïve\ninput = [np.zeros(9, 'f'), np.arange(9, dtype='f'), \\\n    9]\n"
WAYS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_verdict_is_that_of_clean_files(way, tmp_path):
    files = {"gain.h": HEADER, "A.C": KERNEL, "B.C": KERNEL.replace("i < n", "i < n - 1"), "INPUTS.PY": INPUTS}
    for name, text in files.items():
        (tmp_path / name).write_bytes(WAYS[way](text))

    mismatch = check(tmp_path / "A.C", tmp_path / "B.C", tmp_path / "INPUTS.PY").mismatch

    assert (mismatch.argument, mismatch.index, float(mismatch.wanted)) == ("out", (8,), 16)
