"""Prints the PTX of a Triton kernel, as JSON: triton_kernels.py NAME ARCHITECTURE SIGNATURE CONSTANTS"""

import json
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(c, a, b, m, n, k, TILE: tl.constexpr):
    rows, columns = tl.program_id(1) * TILE + tl.arange(0, TILE), tl.program_id(0) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), c.dtype.element_ty)
    for first in range(0, k, 32):
        inner = first + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] * k + inner[None, :], (rows[:, None] < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns[None, :], (inner[:, None] < k) & (columns[None, :] < n), 0.0)
        total = tl.dot(left, right, total, out_dtype=c.dtype.element_ty)
    tl.store(c + rows[:, None] * n + columns[None, :], total, (rows[:, None] < m) & (columns[None, :] < n))


@triton.jit
def softmax(out, sums, x, n, TILE: tl.constexpr):
    at = tl.program_id(0) * n + tl.arange(0, TILE)
    inside = tl.arange(0, TILE) < n
    row = tl.load(x + at, inside, -float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 0))
    weights /= tl.sum(weights, 0)
    tl.store(out + at, tl.cumsum(weights, 0), inside)
    tl.atomic_add(sums + tl.arange(0, TILE), weights, inside)


if __name__ == "__main__":
    name, architecture, signature, constants = sys.argv[1], *map(json.loads, sys.argv[2:])
    aligned = {(at,): [["tt.divisibility", 16]] for at in range(len(signature))} if name == "matmul" else {}
    source = ASTSource(globals()[name], signature | dict.fromkeys(constants, "constexpr"), constants, aligned)
    kernel = triton.compile(source, target=GPUTarget("cuda", architecture, 32))
    print(json.dumps({"ptx": kernel.asm["ptx"], "shared": kernel.metadata.shared, "warps": kernel.metadata.num_warps}))
