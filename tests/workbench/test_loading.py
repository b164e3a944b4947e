import shlex
import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest
from support import SCALE, SCALE_INPUTS, invoke, opencl_toolchain

import kernelwright
from kernelwright.devices.program import Variant
from kernelwright.errors import CandidateError, InputError, KnobError
from kernelwright.kernel.source import Source, read_source
from kernelwright.languages.c import objects
from kernelwright.workbench.loading import load_candidate, load_given, load_original
from kernelwright.workbench.problem import Problem

NEG = """\
__global__ void neg(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = -x[i];
}
"""
FOUR_EACH = """\
template <class T, int EACH> __global__ void neg4(T *y, const T *x, int n) {
    for (int k = 0, i = (blockIdx.x * 32 + threadIdx.x) * EACH; k < EACH && i < n; k++, i++) y[i] = -x[i];
}
"""
UNROLLED = NEG.replace("    if (i < n) y[i] = -x[i];", "#pragma unroll TIMES\n    for (; i < n; i += 9) y[i] = -x[i];")


@pytest.fixture
def load(write):
    """Gives the original, its toolchain and its problem."""
    with ExitStack() as stack:

        def loaded(name, text, kernel=None, **options):
            problem = Problem(write(name, text), kernel, device="virtual" if name.endswith("cu") else None, **options)
            original, toolchain = load_original(problem)
            return original, stack.enter_context(closing(toolchain)), problem

        yield loaded


def test_a_candidate_has_its_own_name_and_launch_in_the_same_file(write):
    path, inputs = (
        write("steps.cuh", "#pragma once\n" + NEG + FOUR_EACH),
        write("in.py", SCALE_INPUTS.replace("5000", "300")),
    )
    words = ["check", path, path, "--inputs", inputs, "--device", "virtual", "--kernel", "neg", "--json"]
    words += ["--param", "block_size_x=32", "--candidate-kernel", "neg4", "--candidate-param", "EACH=4"]
    assert invoke(*words, "--candidate-param", "grid_size_x=(n + 32 * EACH - 1) / (32 * EACH)").exit_code == 0
    wrong = invoke(*words, "--candidate-param", "grid_div_x=256")
    assert (wrong.exit_code, wrong.json["reason"]) == (1, "wrong_output")
    assert invoke(*shlex.split(wrong.json["reproduce"])[1:], "--json").json["reason"] == "wrong_output"


def test_a_candidate_that_states_its_launch_keeps_it(load, write):
    original, toolchain, problem = load("k.cu", NEG, params=("block_size_x=LANES", "LANES=32"))

    def block(text):
        kernel = load_given(toolchain, original, read_source(write("new.cu", text)), problem)
        return toolchain.compiler_for(kernel.source).expand(kernel.source, kernel.code + "\nblock_size_x").split()[-1]

    assert block(NEG.replace("neg", "other")) == "32"
    assert block("#define block_size_x 64\n" + NEG) == "64"


def test_a_candidate_that_keeps_the_original_beside_a_new_version_is_told_which_was_checked(write):
    candidate = write("new.c", '#include "k.c"\n' + SCALE.replace("scale", "scale_v2").replace("2 *", "3 *"))
    verdict = kernelwright.check(write("k.c", SCALE), candidate, write("inputs.py", SCALE_INPUTS))
    assert "scale was checked. --candidate-kernel" in verdict.warnings[-1]


def test_a_param_sets_the_macros_of_both_files(write):
    sized = "#define N 100\n" + SCALE.replace("i < n", "i < n && i < N")
    original, inputs = write("k.c", sized), write("inputs.py", SCALE_INPUTS)
    candidate = write("new.c", sized.replace("100", "7").replace("scale", "other"))
    verdict = kernelwright.check(original, candidate, inputs, params={"N": 50})
    assert verdict.accepted, verdict
    assert verdict.warnings[-1].startswith(f"{candidate}: other was checked.")
    assert not kernelwright.check(original, candidate, inputs, params={"N": 50}, candidate_params={"N": 49}).accepted


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--param", "N"], "a macro and one value"),
        (["--candidate-param", "N=1,2"], "a macro and one value"),
        (["--candidate-param", "TYPO=1"], "Unknown knob 'TYPO'"),
        (["--candidate-kernel", "scael"], "Did you mean 'scale'"),
        (["--language", "fortran"], "no language 'fortran'"),
        (["--source", "absent.c"], "is not a file"),
        (["--source", __file__], "is no source file"),
        (["--allow-library", "cublas,cudnn"], "not a library's name"),
        (["--source", "built.o"], "compiled already"),
    ],
)
def test_a_bad_option_is_bad_input(write, words, message):
    done = invoke("check", write("k.c", SCALE), write("k.c", SCALE), "--inputs", write("in.py", SCALE_INPUTS), *words)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_a_rewrite_keeps_the_name_and_gets_the_knobs_of_its_template(load):
    original, toolchain, _ = load("k.cu", FOUR_EACH, "neg4<float, EACH>", knobs={"EACH": (2, 4)})
    rewrite = load_candidate(toolchain, original, Source(FOUR_EACH, "cuda", "r.cu"), {}, ())
    assert (rewrite.name, rewrite.knobs) == (original.name, original.knobs)
    with pytest.raises(CandidateError, match="defines no function 'neg4'"):
        load_candidate(toolchain, original, Source(NEG, "cuda", "r.cu"), {}, ())


@pytest.mark.parametrize(("name", "kernel"), [("k.cu", "neg4<float, EACH>"), ("k.cpp", "neg4<float>")])
def test_a_knob_may_be_a_template_argument(load, name, kernel):
    text = (
        FOUR_EACH
        if name == "k.cu"
        else FOUR_EACH.replace("__global__", "").replace("blockIdx.x * 32 + threadIdx.x", "1")
    )
    original, toolchain, _ = load(name, text, kernel, knobs={"EACH": (1, 2)})
    assert len({toolchain.build(original, original.code_with({"EACH": value})).digest for value in (1, 2)}) == 2


def test_a_knob_that_changes_a_templates_type_is_not_launched(load):
    original, toolchain, _ = load("k.cu", FOUR_EACH, "neg4<T, 4>", knobs={"T": ("float", "double")})
    assert toolchain.signatures.objection(original, {"T": "double"}).reason == "signature_mismatch"


def test_a_knob_that_could_change_nothing_is_refused(load):
    with pytest.raises(KnobError, match="no argument of neg4<float, 4>"):
        load("k.cu", FOUR_EACH, "neg4<float, 4>", knobs={"EACH": (1, 2)})
    launcher = "void run(float *y, const float *x, int n) { neg<<<n, 1>>>(y, x, n); }"
    with pytest.raises(KnobError, match="a launcher sets its own"):
        load("k.cu", NEG + launcher, "run", knobs={"block_size_x": (32,)})


@pytest.mark.parametrize(
    ("knobs", "rules", "block"),
    [
        ({"block_size_x": (32, 64)}, (), 32),
        ({"block_size_x": (128, 256)}, (), 256),
        ({"block_size_x": (16, 256), "block_size_y": (4, 8)}, (), 16),
        ({"block_size_x": (32, 64), "LANES": (32, 64)}, ("block_size_x == LANES",), 64),
        ({"block_size_x": ("LANES",), "LANES": (32, 64)}, (), "LANES"),
    ],
)
def test_the_baseline_has_a_listed_launch(load, knobs, rules, block):
    original, _, _ = load("k.cu", "#define LANES 64\n" + NEG, knobs=knobs, restrictions=rules)
    assert original.defaults["block_size_x"] == block


@pytest.mark.parametrize(("params", "threads"), [((), 256), (("block_size_x=64",), 64)])
def test_host_code_may_have_a_variable_with_a_launch_macros_name(load, params, threads):
    original, toolchain, _ = load("k.cu", NEG + "int main() { const int block_size_x = 32; }", params=params)
    assert "const int block_size_x = 32" in toolchain.compiler_for(original.source).expand(
        original.source, original.code
    )
    assert toolchain.build(original, original.code).geometry.threads == threads


def test_an_unroll_knob_builds_with_nvrtc_and_with_plain_nvcc(load, write):
    original, toolchain, _ = load("k.cu", UNROLLED, knobs={"TIMES": (0, 1, 8)})
    codes = [original.code, *(original.code_with({"TIMES": value}) for value in (0, 1, 8))]
    first, dropped, once, eight = (toolchain.build(original, code).digest for code in codes)
    assert (first, len({once, eight})) == (dropped, 2)
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    subprocess.run(
        ["nvcc", "-cubin", "-Werror=all-warnings", "-o", "/dev/null", write("best.cu", codes[-1])], check=True
    )


def test_an_unroll_knob_builds_with_gcc(load):
    original, toolchain, _ = load("k.c", SCALE.replace("    for", "#pragma GCC unroll U\n    for"), knobs={"U": (0, 8)})
    assert (
        toolchain.build(original, original.code).digest
        != toolchain.build(original, original.code_with({"U": 8})).digest
    )


def test_an_opencl_kernel_has_an_unroll_knob_and_another_source(load, write):
    opencl_toolchain().close()
    text = "float twice(float x);\n__kernel void k(__global float *y) {\n"
    text += "#pragma unroll U\nfor (int i = 0; i < 4; i++) y[i] = twice(y[i]); }"
    sources = (write("twice.cl", "float twice(float x) { return 2 * x; }"),)
    original, toolchain, _ = load("k.cl", text, knobs={"U": (0, 2)}, sources=sources)
    assert toolchain.build(original, original.code).entry == "k"


def test_overloads_are_built(write):
    both = SCALE.replace("float", "double").replace("2 *", "3 *") + SCALE
    verdict = kernelwright.check(write("k.h", SCALE), write("new.cpp", both), write("inputs.py", SCALE_INPUTS))
    assert verdict.accepted, verdict


def test_an_overloaded_kernel_is_built(load):
    original, toolchain, _ = load("k.cu", NEG.replace("float", "double") + NEG, "neg(float *, float *, int)")
    assert toolchain.build(original, original.code).entry == "_Z3negPfPKfi"


def test_a_language_may_be_named(write):
    original, inputs = write("k.txt", SCALE), write("inputs.py", SCALE_INPUTS)
    with pytest.raises(InputError, match="--language"):
        kernelwright.check(original, original, inputs)
    candidate = write("new.cpp", f"namespace fast {{ {SCALE} }}")
    assert kernelwright.check(original, candidate, inputs, language="C").accepted


CALLS = "float twice(float);\n" + SCALE.replace("2 * x[i]", "twice(x[i])")
TWICE = (
    '#include <vector>\nextern "C" float twice(float x) { return std::vector<float>(1, 2).at(0) * x; }\nint main() {}'
)


def test_other_sources_are_built_once_and_left_out_of_the_wider_build(load, write, monkeypatch):
    calls, run = [], objects.run_compiler
    monkeypatch.setattr(objects, "run_compiler", lambda *given: calls.append(given) or run(*given))
    text = CALLS.replace("twice(x[i])", "K * twice(x[i])") + "int main(void) {}"
    original, toolchain, _ = load("k.c", text, knobs={"K": (1,)}, sources=(write("twice.cpp", TWICE),))
    codes = [original.code_with({"K": value}) for value in range(4 * toolchain.device.cores)]
    assert all(program.is_draft for program in toolchain.build_all(original, codes, drafts=True))
    toolchain.build(original, original.code)
    assert len(calls) == 1
    with pytest.raises(CandidateError, match="twice"):
        toolchain.build(original, original.code.replace("float", "double"), Variant.WIDER)


def test_a_function_that_is_not_linked_is_named_with_the_remedy(load):
    original, toolchain, _ = load("k.c", "float twice(float); void k(float *y) { *y = twice(*y); }")
    with pytest.raises(CandidateError, match=r"undefined reference to twice\. .*--source FILE"):
        toolchain.build(original, original.code)


def test_the_sanitizers_see_into_another_source(write):
    sources = [write("twice.c", "float twice(float x) { return 2 * x; }\nint next(int i) { return i + 1; }")]
    overflows = "int next(int);\n" + SCALE.replace("2 * x[i]", "2 * x[i] + 0 * next(2147483647)")
    files = write("k.c", CALLS), write("new.c", overflows), write("inputs.py", SCALE_INPUTS)
    assert "twice.c" in str(kernelwright.check(*files, sources=sources))


def test_a_kernel_gets_the_device_code_of_another_source(write):
    other = "__device__ float sign = -1;\n__device__ float turn(float x) { return sign * x; }\nint main() {}"
    calling = "__device__ float turn(float);\n" + NEG.replace("-x[i]", "turn(x[i])") + "int main() {}"
    files = write("k.cu", NEG), write("new.cu", calling), write("in.py", SCALE_INPUTS.replace("5000", "300"))
    verdict = kernelwright.check(*files, sources=[write("turn.cu", other)], device="virtual")
    assert verdict.accepted, verdict


def test_a_candidate_gets_the_headers_beside_the_originals(write):
    (
        write("common/real.h", "typedef float real;"),
        write("common/two.h", "#define TWO 2"),
        write("private/two.h", "#define TWO 2"),
    )
    text = '#include "../common/real.h"\n' + SCALE.replace("float", "real")
    original, inputs = write("src/k.c", text), write("inputs.py", SCALE_INPUTS)

    def check(folder):
        candidate = write("src/new.c", f'#include "../{folder}/two.h"\n' + text.replace("2 *", "TWO *"))
        return kernelwright.check(original, candidate, inputs)

    assert check("common").accepted
    verdict = check("private")
    assert (verdict.reason, "../private/two.h was not read" in verdict.warnings[-1]) == ("compile_error", True)


def test_a_launch_that_does_not_suit_the_candidate_leads_to_its_option(write):
    files = write("old.cu", NEG), write("new.cu", NEG.replace("void", "void __launch_bounds__(64)"))
    verdict = kernelwright.check(*files, device="virtual")
    assert verdict.reason == "resource_limit"
    assert any("--candidate-param" in warning for warning in verdict.warnings)
    with pytest.raises(KnobError, match="block_size_x is 0"):
        kernelwright.check(*files, device="virtual", candidate_params={"block_size_x": 0})
