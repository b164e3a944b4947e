import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelwright.errors import KnobError
from kernelwright.kernel.knobs import Knob, defaults, nearby_values, parse_value, resolve_knobs, with_values
from kernelwright.kernel.source import Source, read_source

TEXT = """\
#ifndef TILE
#define TILE 16 // elements
#endif
#if !defined(KIND)
#define KIND float
#endif
#define FIXED 3
#ifndef GUARD_H
#define GUARD_H
#endif
/* #define HIDDEN 1 */
int size = TILE * FIXED * UNDEFINED;
"""
SOURCE = Source(TEXT, "c", "kernel.c")


def test_only_guarded_macros_with_values_are_knobs():
    assert defaults(TEXT) == {"TILE": 16, "KIND": "float"}


def test_a_requested_macro_keeps_the_default_that_the_source_gives():
    knobs = resolve_knobs(SOURCE, {"FIXED": [1, 2, 2], "UNDEFINED": [7, 8]})
    assert knobs[2:] == (Knob("FIXED", 3, (1, 2)), Knob("UNDEFINED", 7, (7, 8)))


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.sampled_from(["TILE", "KIND", "UNDEFINED"]), st.integers(-9, 9999) | st.just("a + b")))
def test_values_written_into_a_source_are_its_defaults(values):
    text = with_values(SOURCE, values)
    assert defaults(text) == defaults(TEXT) | values
    assert with_values(Source(text, "c", "kernel.c"), values) == text


@pytest.mark.parametrize("text", ["7", "-3", "0.5", "010", "1.50", "1e3", "2.0f", "0x10"])
def test_a_value_reaches_the_compiler_as_it_was_typed(text):
    assert str(parse_value(text)) == text


@pytest.mark.parametrize(
    ("requested", "message"),
    [
        ({"TILES": [1]}, "Did you mean 'TILE'"),
        ({"HIDDEN": [1]}, "Unknown knob"),
        ({"block_size_x": [1]}, "Unknown knob"),
        ({"TILE": []}, "no values"),
        ({"TILE": ["1\n#include <x>"]}, "cannot take"),
    ],
)
def test_bad_knobs_are_explained(requested, message):
    with pytest.raises(KnobError, match=message):
        resolve_knobs(SOURCE, requested)


def test_launch_macros_are_knobs_of_any_device_kernel():
    silent = Source("__global__ void k(int *a) {}", "cuda", "k.cu")
    assert resolve_knobs(silent, {"block_size_x": [32, 64]}) == (Knob("block_size_x", 256, (32, 64)),)
    using = Source("__kernel void k() { __local int a[block_size_x]; }", "opencl", "k.cl")
    assert resolve_knobs(using, {}) == (Knob("block_size_x", 256, (256,)),)


def test_nearby_values_surround_a_number_only():
    assert [nearby_values(v) for v in (16, 1, 0, "float")] == [(4, 8, 16, 32, 64), (1, 2, 4), (0, 1), ("float",)]


def test_a_local_header_is_part_of_the_source(write):
    kernel = write("k.cu", '#include "sizes.cuh"\n#include <cuda_fp16.h>\n')
    for size in (4, 8):
        write("sizes.cuh", f"#pragma once\n#ifndef TILE\n#define TILE {size}\n#endif\n")
        assert defaults(read_source(kernel).text) == {"TILE": size}
