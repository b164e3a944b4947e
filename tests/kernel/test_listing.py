"""What a model is shown of a file."""

import itertools
import random
import subprocess

import pytest
from support import ROOT

from kernelwright.kernel.listing import LEFT_OUT, listing_of
from kernelwright.kernel.source import read_source
from kernelwright.kernel.units import tokens_of, top_level

FILE = """\
#ifndef FILE_H
#define FILE_H
#include <stdint.h>
#ifdef WIDE
#define LANES 8
#else
#define LANES 4
#endif
#define UNUSED_MACRO 1
typedef struct { int8_t q[LANES]; } Block;
struct Other { int a; };
enum { LOW, HIGH };
static const int table[] = {TABLE};
#define MAKE(k) static int times##k(int x) { return k * x; }
MAKE(3)

// Widens one value.
static int widen(int8_t q) { return times3(q) + table[HIGH]; }
static int bystander(void) {
#if UNUSED_MACRO
    if (LOW) {
#else
    if (HIGH) {
#endif
        return 1;
    }
    return 0;
}
int total(const Block *b) {
    int sum = 0;
    for (int i = 0; i < LANES; i++) sum += widen(b->q[i]);
    return sum;
}
int main(void) { return bystander(); }
#endif
"""


def test_it_has_what_the_entry_point_reaches_and_compiles_alone():
    listing = str(listing_of(FILE.replace("TABLE", "1, 2"), "total"))

    subprocess.run(["gcc", "-fsyntax-only", "-Wall", "-Werror", "-xc", "-"], input=listing, text=True, check=True)
    assert "#ifdef WIDE\n#define LANES 8\n#else\n#define LANES 4\n#endif\n" in listing
    assert "// Widens one value.\n" in listing
    assert [word for word in ("FILE_H", "UNUSED_MACRO", "Other", "bystander", "main") if word in listing] == []


def test_a_long_table_is_cut_and_the_lines_below_it_are_still_found():
    text = FILE.replace("TABLE", ",\n".join(map(str, range(5000))))
    listing = listing_of(text, "total")
    loop, other = (text[: text.index(words)].count("\n") + 1 for words in ("for (int i", "return 1;"))
    number = next(n for n, line in enumerate(listing.lines, 1) if "for (int i" in line)

    assert (LEFT_OUT in str(listing), len(str(listing)) < 1500) == (True, True)
    assert listing.remarks(f"line {other}: loop vectorized\nline {loop}: loop vectorized").startswith(
        f"line {number}: loop vectorized: for (int i"
    )
    assert listing.renumbered(f"k.c:{loop}:9: error: no", "some/k.c") == f"line {number}: error: no"


def test_an_error_in_a_folded_header_gets_its_line_of_the_listing(write):
    write("part.h", "int unused;\n\nstatic int part(void) {\n    return oops;\n}\n")
    listing = listing_of(read_source(write("k.c", '#include "part.h"\nint f(void) { return part(); }\n')).text, "f")

    assert listing.lines[1] == "    return oops;"
    assert listing.renumbered("part.h:4:12: error; k.c(2): note", "k.c") == "line 2: error; line 5: note"


SOURCES = sorted(path for path in (ROOT / "tests").rglob("*") if path.suffix in (".c", ".cpp", ".cu", ".cl", ".cuh"))


@pytest.mark.parametrize("seed", range(3))
def test_units_hold_every_token_once_however_a_file_is_damaged(seed):
    rng = random.Random(seed)
    for path in rng.sample(SOURCES, 40):
        lines = path.read_text().splitlines(keepends=True)
        for text in ("".join(lines), "".join(line for line in lines if rng.random() < 0.8)):
            units = top_level(text).units
            assert sum((unit.tokens for unit in units), ()) == tokens_of(text), path
            assert all(a.last <= b.first <= b.start < b.end <= b.last for a, b in itertools.pairwise(units))
            listing_of(text, next((min(unit.names) for unit in units if unit.names), "f"))
