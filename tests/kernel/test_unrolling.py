from dataclasses import replace

import pytest

from kernelwright.kernel.knobs import resolve_knobs, with_values
from kernelwright.kernel.source import Source

KNOB = "#ifndef U\n#define U 2\n#endif\n#define TWICE (2 * U)\n"


@pytest.mark.parametrize(
    ("language", "pragma", "value", "line"),
    [
        ("cuda", "  #pragma unroll U // why", 4, "  #pragma unroll 4 /* from U */ // why"),
        ("cuda", "#pragma unroll (TWICE)", 4, "#pragma unroll 8 /* from (TWICE) */"),
        ("cuda", "#pragma unroll(U * kConstant)", 4, "#pragma unroll ((4 * kConstant)) /* from (U * kConstant) */"),
        ("cuda", "#pragma unroll U", 0, "/* no #pragma unroll, as U is 0 */"),
        ("cuda", "#pragma unroll kConstant", 0, "#pragma unroll kConstant"),
        ("cuda", "// #pragma unroll U", 0, "// #pragma unroll U"),
        ("c", "#pragma GCC unroll U", 4, "#pragma GCC unroll 4 /* from U */"),
        ("opencl", "#pragma unroll U", 4, "#pragma unroll U"),
        ("opencl", "#pragma unroll U", 0, "/* no #pragma unroll, as U is 0 */"),
    ],
)
def test_a_count_is_written_in(language, pragma, value, line):
    assert with_values(Source(f"{KNOB}{pragma}\n", language, "k"), {"U": value}).splitlines()[4:] == [line]


def test_a_tuned_file_can_be_tuned_again():
    source = Source(f"{KNOB}#pragma unroll U\n", "cuda", "k.cu")
    tuned = source
    for value in (0, 8, 0, 3):
        tuned = replace(source, text=with_values(tuned, {"U": value}))
        assert tuned.text == with_values(source, {"U": value})
        assert resolve_knobs(tuned, {"U": [1]})[0].default == value


def test_a_template_parameter_keeps_its_pragma_and_is_defined_after_it():
    text = "template <int U> __global__ void k() {\n#pragma unroll U\n}"
    assert with_values(Source(text, "cuda", "k.cu"), {"U": 2}) == f"{text}\n#ifndef U\n#define U 2\n#endif\n"
