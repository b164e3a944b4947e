from contextlib import closing

import pytest
from support import SCALE, SCALE_INPUTS

import kernelwright
from kernelwright.errors import CandidateError, SourceError
from kernelwright.kernel.source import Source
from kernelwright.languages.reach import only_reached
from kernelwright.workbench.loading import load_candidate, load_original
from kernelwright.workbench.problem import Problem

HOST = """\
#include <absent_mpi.h>
#include "absent/harness.h"
static Communicator world;
static Timer i;
typedef struct { Status status; } Report;
static void report(Report *r) { absent_send(world, r); }
"""
MAIN = "int main(void) { Report r; HARNESS_START; scale(0, 0, 0); report(&r); return 0; }\n"
CPP = """\
#include <absent/extension.h>
using namespace absent;
namespace mine {
static float load(Half h) { return h; }
static float load(float f) { return f; }
}
Tensor forward(absent::Tensor t) { return t; }
ABSENT_MODULE(name, m) { m.def("forward", &forward); }
"""
KERNEL = "__global__ void scale(float *y, int n) { if (threadIdx.x < n) y[threadIdx.x] *= 2; }\n"


def build(path, **options):
    kernel, toolchain = load_original(Problem(path, "scale", **options))
    with closing(toolchain):
        toolchain.build(kernel, kernel.code)
        assert kernel.code == path.read_text()
        return toolchain.device.caveats[-1]


def test_only_what_the_entry_point_reaches_stays():
    lines = [
        "#define CALL(x) helper(x)",
        "static int helper(int x) { return x; }",
        "static int unused(void) { return 0; }",
        "__attribute__((constructor)) static void fill(void) { table[0] = 1; }",
        "API(void) entry(int x) { CALL(x); }",
        "int main(void) {\n#ifdef A\n    entry(unused());\n#endif\n}",
    ]
    kept = [line.strip() for line in only_reached("\n".join(lines), "entry").split("\n")]
    assert kept == [*lines[:2], "", *lines[3:5], "", "#ifdef A", "", "#endif", ""]


def test_a_c_program_is_checked_without_its_harness(write):
    text, inputs = HOST + SCALE + MAIN, write("inputs.py", SCALE_INPUTS)
    verdict = kernelwright.check(write("k.c", text), write("new.c", text.replace("2 *", "3 *")), inputs, kernel="scale")
    assert verdict.reason == "wrong_output"
    assert any("absent/harness.h, absent_mpi.h" in warning for warning in verdict.warnings)


def test_cpp_does_without_a_namespace_and_an_overload(write):
    assert "absent/extension.h" in build(write("k.cpp", CPP + SCALE.replace("x[i]", "mine::load(x[i])")))


def test_an_overload_that_needs_a_header_is_not_replaced_by_another(write):
    overloads = "float twice(float x) { return absent::twice(x); }\ndouble twice(double x) { return x; }\n"
    with pytest.raises(CandidateError, match=r"extension\.h, which cannot be found"):
        build(write("k.cpp", CPP + overloads + SCALE.replace("2 * x[i]", "twice(x[i])")))


@pytest.mark.parametrize("host", [HOST + MAIN.replace("scale(0, 0, 0)", ""), CPP])
def test_a_cuda_kernel_does_without_its_host_code(write, host):
    assert "absent" in build(write("k.cu", host + KERNEL), device="virtual")


def test_a_header_of_the_project_may_include_a_missing_one(write, tmp_path):
    write("include/common.h", f"#pragma once\n{HOST}typedef float real;\n")
    text = "#include <common.h>\n#include <common.h>\n" + SCALE.replace("float", "real") + MAIN
    assert "absent_mpi.h" in build(write("k.c", text), flags=(f"-I{tmp_path}/include",))


@pytest.mark.parametrize("use", ["ABSENT_FACTOR * x[i]", "absent_twice(x[i])", "world.size * x[i]"])
def test_a_header_that_the_entry_point_needs_is_named(write, use):
    sources = (write("twice.c", "float absent_twice(float x) { return 2 * x; }"),)
    with pytest.raises(CandidateError, match=r"absent_mpi\.h, which cannot be found"):
        build(write("k.c", HOST + SCALE.replace("2 * x[i]", use)), sources=sources)


@pytest.mark.parametrize(("name", "text"), [("k.c", SCALE), ("k.cu", KERNEL)])
def test_a_header_that_the_signature_needs_is_named(write, name, text):
    with pytest.raises(SourceError, match=r"types\.h, which cannot be found"):
        build(write(name, '#include "types.h"\n' + text.replace("float", "real")))


def test_a_rewrite_may_not_invent_a_header(write):
    original, toolchain = load_original(Problem(write("k.c", SCALE)))
    with closing(toolchain), pytest.raises(CandidateError, match=r"invented\.h"):  # noqa: PT012
        kernel = load_candidate(toolchain, original, Source(f"#include <invented.h>\n{SCALE}", "c", "r.c"), {}, ())
        toolchain.build(kernel, kernel.code)


def test_a_constructor_that_fills_the_entry_points_table_is_needed(write):
    table = "static float two;\n__attribute__((constructor)) static void fill(void) { two = ABSENT_TWO; }\n"
    with pytest.raises(CandidateError, match="ABSENT_TWO"):
        build(write("k.c", HOST + table + SCALE.replace("2 *", "two *")))


def test_a_large_library_does_not_hide_the_projects_types(write, tmp_path):
    write("include/library.h", "".join(f"extern int library_variable_{n};\n" for n in range(20_000)))
    write("include/types.h", "#define REAL float")
    text = "#include <library.h>\n#include <types.h>\n" + KERNEL.replace("float", "REAL")
    kernel, toolchain = load_original(Problem(write("k.cu", text), flags=(f"-I{tmp_path}/include",), device="virtual"))
    toolchain.close()
    assert kernel.signature.parameters[0].type_name == "float"
