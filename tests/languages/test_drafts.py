"""Many configurations in one compiler call."""

from contextlib import closing

import pytest
from support import SCALE_INPUTS, opencl_toolchain

from kernelwright.kernel.test import Test
from kernelwright.sweep.space import space_of
from kernelwright.workbench.loading import load_original
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem
from kernelwright.workbench.tournament import Tournament

SOURCE = """\
#include <math.h>
#include <stdlib.h>
#ifndef MODE
#define MODE 0
#endif
#define INLINE static inline __attribute__((always_inline))
#if MODE % 2
#define FACTOR 3
#endif
#ifndef FACTOR
#define FACTOR 2
#endif
typedef struct pair { float left, right; } pair;
enum { FIRST = MODE };
static const float table[1] __attribute__((aligned(64))) = {FACTOR};
INLINE float times(pair p) { return copysignf(p.left * p.right, p.right); }
void scale(float *out, const float *x, int n) {
    if (FIRST == 4) abort();
#pragma omp simd
    for (int i = 0; i < n; i++) out[i] = times((pair){table[0], x[i]});
}
"""
MODES = tuple(range(12))


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("kernelwright.devices.base.usable_cores", lambda: 2)


@pytest.mark.parametrize(
    ("more", "joined"), [("", True), ("#pragma pack(4)\n", False), ("int _reserved = 1;\n", False)]
)
def test_a_source_that_cannot_be_joined_is_built_alone(write, more, joined):
    kernel, toolchain = load_original(Problem(write("scale.c", SOURCE + more)))
    builds = toolchain.build_all(kernel, [kernel.code_with({"MODE": mode}) for mode in MODES], drafts=True)
    toolchain.close()
    assert {build.is_draft for build in builds} == {joined}


@pytest.mark.parametrize("more", ["", "#if MODE == 2\n#error\n#endif\n"])
def test_each_draft_behaves_as_its_own_configuration(write, tmp_path, more):
    with LocalWorkbench(Problem(write("scale.c", SOURCE + more), knobs={"MODE": MODES}), tmp_path) as workbench:
        workbench.run_test(Test("user", SCALE_INPUTS, "user"))
        rows = workbench.sweep(Tournament(workbench).original(listed=True)).measurements

    failed = dict.fromkeys(MODES[1::2], "wrong_output") | {4: "crash"} | ({2: "compile_error"} if more else {})
    assert {row.values["MODE"]: row.status for row in rows if row.failed} == failed


OPENCL = """\
#define block_size_x 32
#define GAIN 2
float times(float x) { return GAIN * x; }
__kernel void scale(__global float *out, __global const float *x, int n) {
    if (get_global_id(0) < n) out[get_global_id(0)] = times(x[get_global_id(0)]);
}
"""


@pytest.mark.soak
def test_opencl_drafts_have_the_machine_code_of_programs_built_alone_and_each_runs_as_its_own(write, tmp_path):
    with closing(opencl_toolchain()) as toolchain:
        if "PoCL" not in toolchain.environment()["compiler"]:
            pytest.skip("only PoCL's builds are joined")
    knobs = {"block_size_x": (8, 16, 32, 64), "GAIN": (2, 3)}
    with LocalWorkbench(Problem(write("scale.cl", OPENCL), knobs=knobs), tmp_path) as workbench:
        workbench.run_test(Test("user", SCALE_INPUTS, "user"))
        kernel, toolchain = workbench.kernel, workbench.toolchain
        codes = [kernel.code_with(values) for values in space_of(kernel).configurations()]
        drafts = toolchain.build_all(kernel, codes, drafts=True)
        assert [(d.is_draft, d.digest) for d in drafts[:2]] == [
            (True, toolchain.build(kernel, c).digest) for c in codes[:2]
        ]
        rows = workbench.sweep(Tournament(workbench).original(listed=True)).measurements

    assert {(row.values["GAIN"], row.status if row.failed else "") for row in rows} == {(2, ""), (3, "wrong_output")}
