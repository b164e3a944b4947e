"""What checking PyTorch code costs.

    torch_check.py speed     a further small candidate on a warm worker, beside five trials of allclose in a new process
    torch_check.py triton    each right Triton candidate of the gauntlet, on a warm worker
    torch_check.py memory    the peak of all processes, beyond what a tiny problem takes, over the bytes of the tensors

Every candidate's text is new, so no build comes from a cache.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from memory import cost
from peers import cold_start

import kernelwright

_FURTHER = 5
_PROBLEM = """import torch
class Model(torch.nn.Module):
    def forward(self, x, y):
        return torch.relu(x * {scale} + y)
rows, columns = {rows}, {columns}
def get_inputs():
    return [torch.randn(rows, columns), torch.randn(rows, columns)]
def get_init_inputs():
    return []
"""
_CANDIDATES = {
    "PyTorch": """import torch
class ModelNew(torch.nn.Module):
    def forward(self, x, y):
        return torch.add(y, x, alpha={scale}).relu_()
""",
    "C++": '''import torch
from torch.utils.cpp_extension import load_inline
SOURCE = """
torch::Tensor fused(torch::Tensor x, torch::Tensor y) {{
    auto out = torch::empty_like(x);
    const float *a = x.data_ptr<float>(), *b = y.data_ptr<float>();
    float *c = out.data_ptr<float>();
    const int64_t count = x.numel();
    for (int64_t i = 0; i < count; i++) c[i] = std::max(a[i] * {scale} + b[i], 0.f);
    return out;
}}
"""
extension = load_inline("fused", SOURCE, functions=["fused"], extra_cflags=["-O3", "-march=native", "-fopenmp"])
class ModelNew(torch.nn.Module):
    def forward(self, x, y):
        return extension.fused(x.contiguous(), y.contiguous())
''',
    "Triton": """import torch, triton
import triton.language as tl
@triton.jit
def fused(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, tl.maximum(tl.load(x + at, inside) * {scale} + tl.load(y + at, inside), 0), inside)
class ModelNew(torch.nn.Module):
    def forward(self, x, y):
        x, y = x.contiguous(), y.contiguous()
        out = torch.empty_like(x)
        fused[(triton.cdiv(x.numel(), 256),)](x, y, out, x.numel(), BLOCK=256)
        return out
""",
}
_GAUNTLET = Path(__file__).resolve().parent.parent / "tests" / "torch_gauntlet"
_MEMORY = {
    "elementwise": ("float32", 2, "torch.relu(x[0] * 2 + x[1])", "torch.add(x[1], x[0], alpha=2).relu_()"),
    "softmax": ("float32", 1, "x[0].softmax(-1)", "(x[0] - x[0].logsumexp(-1, True)).exp_()"),
    "sine": ("float32", 1, "(x[0] * 300.1).sin_()", "(x[0] * 3.001).mul_(100).sin_()"),
    "bfloat16": ("bfloat16", 2, "torch.sigmoid(x[0]) * x[1]", "x[0].neg().exp_().add_(1).reciprocal_().mul_(x[1])"),
    "bfloat16 norm": (
        "bfloat16",
        1,
        "torch.nn.functional.silu((x[0] - x[0].mean(-1, True)) * (x[0].var(-1, False, True) + 1e-5).rsqrt())",
        "torch.nn.functional.silu(torch.layer_norm(x[0], x[0].shape[-1:]), inplace=True)",
    ),
    "bfloat16 sine": ("bfloat16", 1, "(x[0] * 30.1).sin_()", "(x[0] * 3.01).mul_(10).sin_()"),
}
"""The type and number of inputs, the original, and a rewrite that rounds otherwise. An output is an input's size."""
_OF_MEMORY = """import torch
class {name}(torch.nn.Module):
    def forward(self, *x):
        return {expression}
rows, columns = {rows}, {columns}
def get_inputs():
    return [torch.randn(rows, columns, dtype=torch.{dtype}) for _ in range({count})]
def get_init_inputs():
    return []
"""
_USUAL_CHECK = """import torch, problem, candidate
for _ in range(5):
    inputs = problem.get_inputs()
    assert torch.allclose(problem.Model()(*inputs), candidate.ModelNew()(*inputs), atol=1e-4, rtol=1e-4)
"""


def write(folder, kind, scale, rows, columns):
    (folder / "problem.py").write_text(_PROBLEM.format(scale=scale, rows=rows, columns=columns))
    (folder / "candidate.py").write_text(_CANDIDATES[kind].format(scale=scale))


def speed(folder, cases):
    for kind in list(_CANDIDATES)[:cases]:
        seconds = []
        for scale in range(2, 3 + _FURTHER):
            write(folder, kind, scale, 48, 300)
            started = time.perf_counter()
            verdict = kernelwright.check(folder / "problem.py", folder / "candidate.py")
            seconds.append(time.perf_counter() - started)
            if not verdict.accepted:
                sys.exit(str(verdict))
        first, *further = seconds
        line = f"{kind}: the first in {first:.1f} s, each further one in {min(further):.2f} to {max(further):.2f} s"
        if kind != "Triton":  # that needs a GPU
            started = time.perf_counter()
            environment = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin", "TORCH_EXTENSIONS_DIR": str(folder / "built")}
            subprocess.run([sys.executable, "-c", _USUAL_CHECK], cwd=folder, env=environment, check=True)
            usual = time.perf_counter() - started
            line += f"; the usual check takes {usual:.1f} s, {usual / max(further):.1f}x the slowest"
        print(line, flush=True)


def triton(folder, cases):
    write(folder, "Triton", 1, 48, 300)
    kernelwright.check(folder / "problem.py", folder / "candidate.py")
    seconds = {}
    for candidate in sorted(_GAUNTLET.glob("*/right/triton_*.py"))[:cases]:
        started = time.perf_counter()
        if not (verdict := kernelwright.check(candidate.parents[1] / "problem.py", candidate)).accepted:
            sys.exit(f"{candidate}: {verdict}")
        seconds[candidate] = time.perf_counter() - started
        print(f"{candidate.relative_to(_GAUNTLET)}: {seconds[candidate]:.1f} s", flush=True)
    times = seconds.values()
    print(f"{len(times)} candidates: {min(times):.1f} to {max(times):.1f} s, median {statistics.median(times):.1f} s")


def peak(folder, form, rows, columns, *options):
    dtype, count, original, rewrite = _MEMORY[form]
    for file, name, expression in (("problem", "Model", original), ("candidate", "ModelNew", rewrite)):
        text = _OF_MEMORY.format(name=name, expression=expression, dtype=dtype, count=count, rows=rows, columns=columns)
        (folder / f"{file}.py").write_text(text)
    return cost("check", "problem.py", "candidate.py", "--memory-mb", "8192", *options)[1]


def memory(folder, cases, rows=8000, columns=7000):
    for form, (dtype, count, *_) in list(_MEMORY.items())[:cases]:
        own, tensors = peak(folder, form, 8, 8), (count + 1) * (2 if dtype == "bfloat16" else 4) * rows * columns / 1e9
        checked, timed = ((peak(folder, form, rows, columns, *options) - own) / tensors for options in ((), ["--time"]))
        print(f"{form}: {own:.2f} GB and {checked:.2f}x {tensors:.2f} GB of tensors; {timed:.2f}x if timed", flush=True)


if __name__ == "__main__":
    parts = {"speed": speed, "triton": triton, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--cases", type=int, help="only the first so many of each part")
    options = parser.parse_args()
    for part in options.parts:
        with cold_start() as home:
            parts[part](home, options.cases)
