"""Dispatchers through the real gate, and then as a user's program would use them."""

import json
import re
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import opencl_toolchain

from kernelwright import check, suite
from kernelwright.devices.virtual_gpu.device import VirtualGpu
from kernelwright.history.patch import UserFiles, changes_due, read_patch, write_changes
from kernelwright.kernel.results import ORIGINAL, Candidate, Choice, Dispatch
from kernelwright.kernel.splice import made_to_fit
from kernelwright.kernel.test import Test
from kernelwright.kernel.workloads import Limit, Rule, Workload
from kernelwright.languages.cuda import nvcc
from kernelwright.models.parsing import parse_rewrite
from kernelwright.workbench.local import LocalWorkbench
from kernelwright.workbench.problem import Problem

soak = pytest.mark.soak
needs_nvcc = pytest.mark.skipif(not nvcc.find_nvcc([13]), reason="nvcc 13 is not installed")

INPUTS = 'n = dim((100, 3000))\ninput = [np.zeros(n, "f"), rng.random(n, "f"), n]'
SCALE = "void scale(float *out, const float *x, int n) {\n    for (int i = 0; i < n; i++) out[i] = 2 * x[i];\n}\n"
KERNEL = """\
#ifndef ITEMS
#define ITEMS 1
#endif
#define grid_div_x (block_size_x * ITEMS)
__global__ void scale(float *out, const float *x, int n) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
    for (int i = first; i < first + ITEMS && i < n; i++) out[i] = 2 * x[i];
}
"""
HOST = """
void run(float *out, const float *x, int n, cudaStream_t side) {
    int blocks = (n + 255) / 256;
    scale<<<blocks, 256, 0, side>>>(out, x, n);
}
"""
STAGED = """\
#define block_size_x 64
#define grid_size_x min((count + 63) / 64, 8)
#define shared_memory_bytes (64 * sizeof(TYPE))
__global__ void scale(float *out, const float *x, int count) {
    extern __shared__ TYPE stage[];
    for (int i = blockIdx.x * 64 + threadIdx.x; i < count; i += gridDim.x * 64) {
        stage[threadIdx.x] = x[i];
        out[i] = 2 * stage[threadIdx.x];
    }
}
"""
LAUNCHER = KERNEL.replace("scale", "work").replace("#define grid_div_x (block_size_x * ITEMS)\n", "") + (
    "void scale(float *out, const float *x, int n) { work<<<n / (32 * ITEMS) + 1, 32>>>(out, x, n); }\n"
)
OPENCL = """\
__kernel void scale(__global float *out, __global const float *x, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = 2 * x[i];
}
"""
OPENCL_STAGED = """\
#define block_size_x 16
#define grid_size_x min((count + 15) / 16, 8)
__kernel void scale(__global float *out, __local float *stage, __global const float *x, int count) {
    for (int i = get_global_id(0); i < count; i += get_global_size(0)) {
        stage[get_local_id(0)] = x[i];
        out[i] = 2 * stage[get_local_id(0)];
    }
}
"""


@contextmanager
def opened(path, inputs=INPUTS, **options):
    device = "virtual" if path.suffix == ".cu" else None
    if path.suffix == ".cl":
        opencl_toolchain().close()
    with LocalWorkbench(Problem(path, device=device, **options), path.parent / "run") as workbench:
        assert not workbench.run_test(Test("user", inputs, "user")).error
        yield workbench


def dispatch_of(workbench, *variants, factor="n", step=500):
    """A variant is a rewrite, or values for the original's knobs. Each serves `step` more sizes."""

    def choice(number, variant):
        if isinstance(variant, dict):
            return Choice(Candidate(ORIGINAL, workbench.kernel.code, {k: (v,) for k, v in variant.items()}), variant)
        return variant if isinstance(variant, Choice) else Choice(Candidate(f"rewrite-{number}", variant))

    bounds = [step * number for number in range(1, len(variants))]
    rules = [Rule((Limit((factor,), bound),), number) for number, bound in enumerate(bounds)]
    edges = [Workload(str(n), (n,), {factor: n}) for bound in bounds for n in (bound - 1, bound)]
    return Dispatch(tuple(map(choice, range(99), variants)), (*rules, Rule((), len(bounds))), tuple(edges))


def test_a_c_dispatcher_passes_the_gate_and_a_fault_beside_a_boundary_rejects_it(write):
    unrolled = "#ifndef U\n#define U 2\n#endif\n" + SCALE.replace("    for", "#pragma GCC unroll U\n    for")
    choices = [Choice(Candidate("unrolled", unrolled, {"U": (4, 8)}), {"U": count}) for count in (4, 8)]
    with opened(write("scale.c", SCALE)) as workbench:
        right = workbench.dispatcher(dispatch_of(workbench, {}, *choices))
        wrong = workbench.dispatcher(dispatch_of(workbench, SCALE.replace("2 *", "(n == 776 ? 3 : 2) *"), {}, step=777))
    assert (right.verdict.accepted, right.entry, right.requirements.warnings) == (True, "scale", ())
    assert re.findall(r"unroll (\d) /\* from (\w+)", right.code) == [("4", "U_V2"), ("8", "U_V3")]
    assert "n=499; n=500" in " ".join(right.code.split())
    assert (wrong.verdict.reason, "n=776" in wrong.verdict.shape) == ("wrong_output", True)


def test_a_size_in_a_struct_chooses_and_a_null_struct_is_not_followed(write):
    source = "struct shape { int rows; };\n" + SCALE.replace(
        "int n) {", "const struct shape *s) {\n    if (!s) return;"
    )
    source = source.replace("< n", "< s->rows")
    with opened(write("scale.c", source), INPUTS.replace(", n]", ', {"rows": n}]')) as workbench:
        found = workbench.dispatcher(dispatch_of(workbench, {}, source.replace("2 *", "x[i] +"), factor="s->rows"))
    assert found.verdict.accepted, found.verdict
    assert "if (s && s->rows < 500) {" in found.code


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (
            "#ifndef TILE\n#define TILE 4\n#endif\nstatic float bias[TILE];\nvoid set(float b) { bias[0] = b; }\n"
            + SCALE.replace("x[i];", "x[i] + bias[0];"),
            "need their own 'bias'",
        ),
        (
            "#ifndef TILE\n#define TILE 4\n#endif\n#define MAKE(name) void name(float *out, const float *x, int n) "
            "{ for (int i = 0; i < n; i++) out[i] = x[i]; }\nMAKE(scale)\n",
            "defined by a macro",
        ),
    ],
)
def test_what_cannot_be_combined_is_a_verdict_that_says_why(write, source, why):
    with opened(write("scale.c", source), kernel="scale") as workbench:
        verdict = workbench.dispatcher(dispatch_of(workbench, {"TILE": 2}, {"TILE": 8})).verdict
    assert (verdict.reason, why in verdict.detail) == ("unsupported", True)


@needs_nvcc
@soak
def test_a_cuda_launcher_chooses_kernel_and_geometry_and_takes_over_the_files_launch(write):
    staged = [STAGED.replace("TYPE", name) for name in ("float", "double")]
    with opened(write("scale.cu", KERNEL + HOST), kernel="scale") as workbench:
        found = workbench.dispatcher(dispatch_of(workbench, {"block_size_x": 32}, {"ITEMS": 4}, *staged))
    assert found.verdict.accepted, found.verdict
    assert (found.entry, found.requirements.warnings) == ("scale_launch", ())
    assert KERNEL in found.code
    assert "(void)&blocks, scale_launch_on(side, out, x, n);" in found.code


@needs_nvcc
def test_a_cuda_launcher_passes_the_gate_with_two_geometries_of_one_kernel(write):
    with opened(write("scale.cu", KERNEL), INPUTS.replace("3000", "600")) as workbench:
        found = workbench.dispatcher(dispatch_of(workbench, {"block_size_x": 32}, {"ITEMS": 4}))
    assert found.verdict.accepted, found.verdict
    assert re.findall(r"(\w+)<<<.* / (\d+), (\d+),", found.code) == [("scale", "32", "32"), ("scale_v2", "1024", "256")]


@needs_nvcc
@soak
@pytest.mark.parametrize(
    ("source", "name", "variants", "entry"),
    [
        (LAUNCHER, "scale", [{}, {"ITEMS": 4}], "scale"),
        (KERNEL + HOST.replace(", 0, side", ""), "scale", [{"ITEMS": 2}, LAUNCHER], "scale_launch"),
        (KERNEL.replace("__global__", 'extern "C" __global__'), None, [{"ITEMS": 2}, {"ITEMS": 4}], "scale_launch"),
        (
            "__global__ void scale(float *out, const float *x, int n);\n" + HOST + KERNEL,
            "scale",
            [{"ITEMS": 2}, {}],
            "scale_launch",
        ),
        (
            "namespace ops {\n"
            + KERNEL.replace("__global__", "template <typename T>\nstatic __global__").replace("float", "T")
            + "}\n"
            + HOST.replace("scale", "ops::scale<float>"),
            "ops::scale<float>",
            [{"ITEMS": 2}, {}],
            "ops::scale_launch",
        ),
        (
            STAGED.replace("TYPE", "float")
            .replace("count", "n")
            .replace("64 * sizeof(float)", "BYTES")
            .replace("#define block", "#ifndef BYTES\n#define BYTES 256\n#endif\n#define block"),
            None,
            [{}, {"BYTES": 60000}],
            "scale_launch",
        ),
    ],
    ids=["launcher", "kernel and launcher", "C linkage", "launched above", "template", "much shared memory"],
)
def test_forms_of_cuda_dispatchers_pass_a_users_own_check(write, source, name, variants, entry):
    path, inputs = write("scale.cu", source), write("inputs.py", INPUTS)
    with opened(path, kernel=name) as workbench:
        found = workbench.dispatcher(dispatch_of(workbench, *variants))
    assert (found.verdict.reason, found.entry) == (None, entry), found.verdict
    assert not [warning for warning in found.requirements.warnings if "fails" in warning or "also in" in warning]
    best = write("best.cu", found.code)
    assert check(path, best, inputs=inputs, kernel=name, candidate_kernel=entry, device="virtual").accepted


@soak
def test_a_grid_that_no_argument_gives_is_a_verdict(write):
    source = "__global__ void twice(float *x, int unused) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }\n"
    with opened(write("k.cu", source), 'input = [rng.random(dim((256, 2048), multiple_of=256), "f"), 7]') as workbench:
        verdict = workbench.dispatcher(dispatch_of(workbench, {}, {"block_size_x": 32}, factor="unused")).verdict
    assert (verdict.reason, "gives problem_size_x" in verdict.detail) == ("unsupported", True)


def evaluated(formula, values):
    if not isinstance(formula, list):
        return values.get(formula, formula)
    operator, a, b = formula[0], *(evaluated(operand, values) for operand in formula[1:])
    return a // b if operator == "/" else {"+": a + b, "-": a - b, "*": a * b, "min": min(a, b)}[operator]


@pytest.mark.soak
def test_a_host_uses_the_opencl_table_with_plain_pyopencl(write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with opened(write("scale.cl", OPENCL)) as workbench:
        found = workbench.dispatcher(dispatch_of(workbench, {"block_size_x": 8}, OPENCL_STAGED))
        assert found.verdict.accepted, found.verdict
        UserFiles(workbench.kernel.source).write_patch(found.code, tmp_path / "run/best.patch", True, found.files)
    write_changes(changes_due(tmp_path / "run", read_patch(tmp_path / "run")))
    assert (tmp_path / "scale.cl").read_text() == OPENCL
    subprocess.run(["patch", "-R", "-p1", "-i", "run/best.patch"], check=True)
    assert not list(tmp_path.glob("*.json"))
    subprocess.run(["patch", "-p1", "-i", "run/best.patch"], check=True)
    assert changes_due(tmp_path / "run", read_patch(tmp_path / "run")) == {}

    import pyopencl as cl
    from pyopencl.array import to_device

    table, used = json.loads((tmp_path / "scale.dispatch.json").read_text()), []
    assert (table["format"], table["version"]) == ("kernelwright-dispatch", 1)
    queue = cl.CommandQueue(context := cl.create_some_context(interactive=False))
    for n in (499, 500):
        x = np.arange(n, dtype=np.float32)
        out, on_device, sizes = to_device(queue, 0 * x), to_device(queue, x), {"n": n}
        rule = next(
            r for r in table["rules"] if all(np.prod([sizes[f] for f in w["product"]]) < w["below"] for w in r["when"])
        )
        variant = table["variants"][rule["variant"]]
        program = cl.Program(context, (tmp_path / variant["source"]).read_text()).build(table["build_options"])
        given = {"out": out.data, "x": on_device.data, "n": np.int32(n)}
        arguments = [
            given[a] if isinstance(a, str) else cl.LocalMemory(evaluated(a["local_bytes"], sizes))
            for a in variant["arguments"]
        ]
        items = [evaluated(formula, sizes) for formula in variant["global_size"]]
        cl.Kernel(program, table["kernel"])(queue, items, variant["local_size"], *arguments)
        assert np.array_equal(out.get(), 2 * x)
        used.append((items, variant["local_size"]))
    assert used == [([504], [8]), ([128], [16])]


def recorded_choices(workbench, name):
    """Each right rewrite with its defaults, and with its first knob's first value if its restrictions allow that."""
    for path in sorted((suite.RECORDINGS / name).glob("one_prompt-*.yaml")):
        rewrite = parse_rewrite(yaml.safe_load(path.read_text())["reply"]["text"], workbench.kernel.name)
        candidate = Candidate(path.stem, rewrite.code, rewrite.knobs, rewrite.restrictions)
        candidate = made_to_fit(candidate, None, workbench.kernel)
        if workbench.check(candidate).accepted:
            yield Choice(candidate)
            for knob, values in list(candidate.knobs.items())[:1]:
                if workbench.check(narrow := replace(candidate, knobs={knob: values[:1]})).accepted:
                    yield Choice(narrow, {knob: values[0]})


@soak
@pytest.mark.parametrize("name", suite.sources())
def test_every_bundled_kernels_rewrites_combine(write, name):
    source, inputs = suite.locate(name)
    if source.suffix == ".cu" and not nvcc.find_nvcc([13]):
        pytest.skip("nvcc 13 is not installed")
    script = re.sub(r"\bdim\((?:\d|\*|_)+", "dim(160", inputs.read_text())
    with opened(write(source.name, source.read_text()), script) as workbench:
        choices = list(recorded_choices(workbench, name))
        sizes, signature = workbench.gate.judges[0].reference.nominal.sizes, workbench.kernel.signature
        factor = next(p.name for p in signature.parameters if not p.is_array and p.dtype.kind in "iu")
        dispatch = dispatch_of(workbench, {}, *choices, factor=factor, step=16)
        edges = [replace(edge, sizes=edge.sizes * len(sizes)) for edge in dispatch.edges]
        found = workbench.dispatcher(replace(dispatch, edges=tuple(edges)))
    assert choices
    assert found.verdict.accepted, found.verdict
    assert not [warning for warning in found.requirements.warnings if "build line" in warning or "-Wall" in warning]


# MODE 1 is the quickest below n = 2,000, and MODE 2 above.
MODES = """\
#ifndef MODE
#define MODE 0
#endif
HEAD {
    int i = INDEX, steps = MODE == 0 ? 200 : (MODE == 1) == (n < 2000) ? 1 : 100;
    for (int step = 0; step < steps * WEIGHT && i < n; step++) ((volatile SPACE float *)out)[i] = 2 * x[i];
}
"""
WORDS = {
    ".cu": ("__global__ void scale(float *out, const float *x, int n)", "blockIdx.x * blockDim.x + threadIdx.x", 1, ""),
    ".cl": (OPENCL.partition(" {")[0], "get_global_id(0)", 20, "__global"),
}


@soak
@pytest.mark.parametrize("suffix", [pytest.param(".cu", marks=needs_nvcc), ".cl"])
def test_a_whole_run_ships_a_dispatcher_that_apply_puts_in_place(cli, write, monkeypatch, tmp_path, suffix):
    if suffix == ".cl":
        opencl_toolchain().close()
    monkeypatch.setattr(VirtualGpu, "can_time", True)
    words = dict(zip(("HEAD", "INDEX", "WEIGHT", "SPACE"), map(str, WORDS[suffix]), strict=True))
    source = re.sub("|".join(words), lambda word: words[word[0]], MODES) + (HOST if suffix == ".cu" else "")
    path, inputs = write(f"scale{suffix}", source), write("inputs.py", INPUTS.replace("100, 3000", "500, 6000"))
    options = ["--device", "virtual"] if suffix == ".cu" else []
    options += ["--kernel", "scale", "--inputs", inputs, "--param", "MODE=0,1,2", "--param", "block_size_x=64"]
    (result,) = cli("tune", path.name, *options, "--json").json["results"]
    assert [branch["params"]["MODE"] for branch in result["dispatch"]] == [1, 2], result["warnings"]
    assert cli("apply", "last").exit_code == 0
    if suffix == ".cl":
        assert (path.read_text(), result["entry_point"]) == (source, None)
        assert [(tmp_path / Path(file).name).read_text() for file in result["files"]] == [
            Path(file).read_text() for file in result["files"]
        ]
        assert len(result["files"]) == 3
    else:
        assert "scale_launch_on(side, out, x, n);" in path.read_text()
        old, entry = write("old.cu", source), result["entry_point"]
        assert check(old, path, inputs=inputs, kernel="scale", candidate_kernel=entry, device="virtual").accepted
