"""Matrix instructions against numpy, with each shape's fragments as NVIDIA's PTX ISA manual gives them."""

import itertools
import re

import numpy as np
import pytest
from gpu_bench import one_block
from ptx_forms import FORMATS, ROUNDINGS, exact_fma

LANES = np.arange(32)[:, None]
# The row and the column of element i, from the manual's groupID and threadID_in_group.
A_AND_B = {
    ("m8n8k4", 64): (lambda g, t, i: (g, t), lambda g, t, i: (t, g)),
    ("m8n8k16", 8): (lambda g, t, i: (g, t * 4 + i), lambda g, t, i: (t * 4 + i, g)),
    ("m8n8k32", 4): (lambda g, t, i: (g, t * 8 + i), lambda g, t, i: (t * 8 + i, g)),
    ("m8n8k128", 1): (lambda g, t, i: (g, t * 32 + i), lambda g, t, i: (t * 32 + i, g)),
    **dict.fromkeys(
        [("m16n8k4", 32), ("m16n8k4", 64)], (lambda g, t, i: (g + 8 * (i == 1), t), lambda g, t, i: (t, g))
    ),
    ("m16n8k8", 16): (lambda g, t, i: (g + 8 * (i >= 2), t * 2 + (i & 1)), lambda g, t, i: (t * 2 + i, g)),
    **dict.fromkeys(
        [("m16n8k8", 32), ("m16n8k8", 64)],
        (lambda g, t, i: (g + 8 * (i in (1, 3)), t + 4 * (i in (2, 3))), lambda g, t, i: (t + 4 * (i == 1), g)),
    ),
    ("m16n8k16", 16): (
        lambda g, t, i: (g if i < 2 or 4 <= i < 6 else g + 8, t * 2 + (i & 1) + 8 * (i >= 4)),
        lambda g, t, i: (t * 2 + (i & 1) + 8 * (i >= 2), g),
    ),
    ("m16n8k16", 64): (
        lambda g, t, i: (g, i * 2 + t) if i % 2 == 0 else (g + 8, i * 2 - 2 + t),
        lambda g, t, i: (t + i * 4, g),
    ),
    ("m16n8k16", 8): (lambda g, t, i: (g + 8 * (i >= 4), t * 4 + (i & 3)), lambda g, t, i: (t * 4 + i, g)),
    ("m16n8k32", 4): (lambda g, t, i: (g + 8 * (i >= 8), t * 8 + (i & 7)), lambda g, t, i: (t * 8 + (i & 7), g)),
    ("m16n8k32", 8): (
        lambda g, t, i: (g if i < 4 or 8 <= i < 12 else g + 8, t * 4 + (i & 3) + 16 * (i >= 8)),
        lambda g, t, i: (t * 4 + (i & 3) + 16 * (i >= 4), g),
    ),
    ("m16n8k64", 4): (
        lambda g, t, i: (g if i < 8 or 16 <= i < 24 else g + 8, t * 8 + (i & 7) + 32 * (i >= 16)),
        lambda g, t, i: (t * 8 + (i & 7) + 32 * (i >= 8), g),
    ),
    ("m16n8k128", 1): (lambda g, t, i: (g + 8 * (i >= 32), t * 32 + (i & 31)), lambda g, t, i: (t * 32 + i, g)),
    # For i below 64 the manual leaves out the mask. Without it, two elements would share a place.
    ("m16n8k256", 1): (
        lambda g, t, i: (g if i < 32 or 64 <= i < 96 else g + 8, t * 32 + (i & 31) + 128 * (i >= 64)),
        lambda g, t, i: (t * 32 + (i & 31) + 128 * (i >= 32), g),
    ),
}
KINDS = {
    64: [("f64", "f64", "f64")],
    32: [("tf32", "tf32", "f32")],
    16: [("f16", "f16", "f16"), ("f16", "f16", "f32"), ("bf16", "bf16", "f32")],
    8: [(a, b, "s32") for a in ("s8", "u8") for b in ("s8", "u8")],
    4: [(a, b, "s32") for a in ("s4", "u4") for b in ("s4", "u4")],
    1: [("b1", "b1", "s32")],
}
FP8_KINDS = [(a, b, c) for a in ("e4m3", "e5m2") for b in ("e4m3", "e5m2") for c in ("f16", "f32")]


def accumulator(g, t, i):
    return g + 8 * (i >= 2), t * 2 + (i & 1)


def bits_of(kind):
    return FORMATS[kind].bits if kind in FORMATS else int(kind[1:])


def sizes(shape):
    return map(int, re.findall(r"\d+", shape))


def drawn(rng, kind, *shape):
    """Sums of their products are exact in any order. Some integer sums overflow."""
    if kind in FORMATS:
        return rng.integers(-7, 8, shape) / 2
    if kind == "s32":
        return rng.choice([-(2**31) + 50, 0, 2**31 - 51], shape) + rng.integers(-50, 51, shape)
    return rng.integers(0, 1 << bits_of(kind), shape) - (kind[0] == "s") * (1 << bits_of(kind) - 1)


def as_bytes(values, kind):
    """Row by row, with the first element in the lowest bits."""
    patterns = FORMATS[kind].encoded(values) if kind in FORMATS else np.asarray(values, np.int64).astype(np.uint64)
    bits = patterns[..., None] >> np.arange(bits_of(kind), dtype=np.uint64) & 1
    return np.packbits(bits.reshape(len(values), -1).astype(np.uint8), axis=1, bitorder="little")


def spread(matrix, formula):
    return np.array([[matrix[formula(lane >> 2, lane % 4, i)] for i in range(matrix.size // 32)] for lane in range(32)])


def product(a, b, c, option=""):
    sums = c + ((a[:, :, None] ^ b).sum(axis=1) if "xor" in option else a @ b)
    return np.clip(sums, -(2**31), 2**31 - 1) if "satfinite" in option else sums


def multiplied(gpu, cases):
    """The bytes of each lane's d. A case is an opcode, and the bytes of each lane's a, b and c, and of a d."""
    room, steps = 64, []
    for n, (opcode, *fragments) in enumerate(cases):
        size = 8 if "f64" in opcode else 4
        places = {name: range(0, one.shape[1], size) for name, one in zip("abcd", fragments, strict=True)}
        a, b, c, d = (", ".join(f"{name}{at}" for at in own) for name, own in places.items())
        loads = "".join(
            f"ld.b{8 * size} {x}{at}, [%0 + {room * k + at}]; " for k, x in enumerate("abc") for at in places[x]
        )
        stores = "".join(f"st.b{8 * size} [%0 + {room * 3 + at}], d{at}; " for at in places["d"])
        text = f".reg .b{8 * size} a<64>, b<64>, c<64>, d<64>; {loads}"
        text += f"{opcode} {{{d}}}, {{{a}}}, {{{b}}}, {{{c}}}; {stores}"
        steps.append(f'asm volatile("{{ {text} }}" ::"l"(bytes + ({n} * 32 + t) * {4 * room}));\n')
    data = np.zeros((len(cases), 32, 4, room), np.uint8)
    for own, (_, *fragments) in zip(data, cases, strict=True):
        for k, fragment in enumerate(fragments[:3]):
            own[:, k, : fragment.shape[1]] = fragment
    out = gpu.run(one_block(32, "".join(steps), "unsigned char *bytes"), data)[0].reshape(data.shape)
    return [own[:, 3, : case[4].shape[1]] for own, case in zip(out, cases, strict=True)]


def wrong_products(gpu, cases):
    return [case[0] for case, got in zip(cases, multiplied(gpu, cases), strict=True) if (got != case[4]).any()]


def mma_case(shape, kinds, option, a, b, c, d):
    formulas = (*A_AND_B[shape, bits_of(kinds[0])], accumulator, accumulator)
    fragments = map(as_bytes, map(spread, (a, b, c, d), formulas), (*kinds, kinds[2]))
    return f"mma.sync.aligned.{shape}.row.col.{kinds[2]}.{'.'.join(kinds)}{option}", *fragments


def test_mma_multiplies_in_every_shape_and_type(hopper):
    rng, cases = np.random.default_rng(8), []
    for shape, bits in A_AND_B:
        m, n, k = sizes(shape)
        for kinds in KINDS[bits] + FP8_KINDS * (bits == 8 and m == 16):
            for option in (".xor.popc", ".and.popc") if bits == 1 else ("", ".satfinite")[: 1 + (kinds[2] == "s32")]:
                a, b, c = drawn(rng, kinds[0], m, k), drawn(rng, kinds[1], k, n), drawn(rng, kinds[2], m, n)
                cases.append(mma_case(shape, kinds, option, a, b, c, product(a, b, c, option)))
    assert wrong_products(hopper, cases) == []


def test_mma_on_doubles_rounds_as_a_chain_of_fused_multiply_adds(hopper):
    rng, cases = np.random.default_rng(9), []
    a, b, c = rng.normal(size=(8, 4)), rng.normal(size=(4, 8)), rng.normal(size=(8, 8))
    for rounding in ROUNDINGS:
        d = c.copy()
        for row, column, step in itertools.product(range(8), range(8), range(4)):
            d[row, column] = FORMATS["f64"].rounded(exact_fma(a[row, step], b[step, column], d[row, column]), rounding)
        cases.append(mma_case("m8n8k4", KINDS[64][0], f".{rounding}", a, b, c, d))
    assert wrong_products(hopper, cases) == []


def test_mma_on_halves_of_the_oldest_shape_makes_four_products(hopper):
    rng, cases = np.random.default_rng(10), []
    low, high, i, wide = LANES % 4, 4 * (LANES >= 16), np.arange(4), np.arange(8)
    of_a = {"row": (low + high, i), "col": (i + high, low)}
    of_b = {"row": (low, i + high), "col": (i, low + high)}
    of_c = {"f16": (low + high, wide), "f32": ((LANES & 1) + (wide & 2) + high, (wide & 4) + (LANES & 2) + (wide & 1))}
    for x, y, (to, held) in itertools.product(of_a, of_b, (("f16", "f16"), ("f32", "f16"), ("f32", "f32"))):
        a, b, c = (drawn(rng, "f16", 4, *shape) for shape in ((8, 4), (4, 8), (8, 8)))
        parts = ((a, of_a[x], "f16"), (b, of_b[y], "f16"), (c, of_c[held], held), (a @ b + c, of_c[to], to))
        fragments = [as_bytes(matrices[LANES % 16 // 4, *places], kind) for matrices, places, kind in parts]
        cases.append((f"mma.sync.aligned.m8n8k4.{x}.{y}.{to}.f16.f16.{held}", *fragments))
    assert wrong_products(hopper, cases) == []


def test_whole_matrices_move_between_rows_in_memory_and_lanes(hopper):
    rng, steps = np.random.default_rng(11), []
    forms = list(itertools.product((1, 2, 4), ("", ".trans"), ("", ".shared")))
    for n, (count, transposed, space) in enumerate(forms):
        modifiers, registers = (
            f"sync.aligned.m8n8.x{count}{transposed}{space}.b16",
            ", ".join(f"%{k}" for k in range(count)),
        )
        address = f'"l"({"__cvta_generic_to_shared" * bool(space)}(tile + 8 * rows[t])) : "memory"'
        outputs, inputs = (", ".join(f'"{mode}"(r[{k}])' for k in range(count)) for mode in ("=r", "r"))
        steps.append(f"""
    for (int i = t; i < 320; i += 32) tile[i] = start[i];
    __syncwarp();
    asm volatile("ldmatrix.{modifiers} {{{registers}}}, [%{count}];" : {outputs} : {address});
    for (int k = 0; k < {count}; k++) loaded[({n} * 4 + k) * 32 + t] = r[k], r[k] = given[k * 32 + t];
    __syncwarp();
    asm volatile("stmatrix.{modifiers} [%{count}], {{{registers}}};" :: {inputs}, {address});
    __syncwarp();
    for (int i = t; i < 320; i += 32) stored[{n} * 320 + i] = tile[i];""")
    source = one_block(
        32,
        f"""__shared__ alignas(16) unsigned short tile[320];
    unsigned r[4]; {"".join(steps)}
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(moved[t]) : "r"(given[t]));""",
        "unsigned *loaded, unsigned short *stored, unsigned *moved, unsigned short *start, unsigned *given, int *rows",
    )
    start, given = (rng.integers(0, 2**16, shape, np.uint16) for shape in ((40, 8), (4, 8, 8)))
    rows = rng.permutation(40)[:32].astype(np.int32)
    outputs = np.zeros((len(forms), 128), np.uint32), np.zeros((len(forms), 320), np.uint16), np.zeros(32, np.uint32)
    loaded, stored, moved, *_ = hopper.run(source, *outputs, start, given.view(np.uint32), rows)
    # Four neighbouring lanes hold a row, so a matrix's registers are its elements in their order.
    loaded, stored = loaded.view(np.uint16).reshape(-1, 4, 8, 8), stored.reshape(-1, 40, 8)
    for n, (count, transposed, _) in enumerate(forms):
        axes, after = (0, 2, 1) if transposed else (0, 1, 2), start.copy()
        after[rows[: 8 * count]] = given[:count].transpose(axes).reshape(-1, 8)
        assert (loaded[n, :count] == start[rows].reshape(4, 8, 8)[:count].transpose(axes)).all(), forms[n]
        assert (stored[n] == after).all(), forms[n]
    assert (moved.view(np.uint16).reshape(8, 8) == given[0].T).all()


WMMA = """\
#include <cuda_bf16.h>
#include <mma.h>
using namespace nvcuda::wmma;
#define block_size_x 32
constexpr int ROOM = 2048;
template <int M, int N, int K, class T, class InMemory, class Sum, class OfA, class OfB, int OPTION, bool IS_STAGED>
__device__ void multiply(unsigned char *bytes, unsigned char *staged, const int *strides, layout_t order) {
    unsigned char *own = IS_STAGED ? staged : bytes;
    for (int i = threadIdx.x; IS_STAGED && i < 4 * ROOM; i += 32) own[i] = bytes[i];
    __syncwarp();
    fragment<matrix_a, M, N, K, T, OfA> a;
    fragment<matrix_b, M, N, K, T, OfB> b;
    fragment<accumulator, M, N, K, Sum> c;
    load_matrix_sync(a, (InMemory *)own, strides[0]);
    load_matrix_sync(b, (InMemory *)(own + ROOM), strides[1]);
    load_matrix_sync(c, (Sum *)(own + 2 * ROOM), strides[2], order);
    if constexpr (OPTION == 4) {
        for (float &x : a.x) x = __float_to_tf32(x);
        for (float &x : b.x) x = __float_to_tf32(x);
    }
    if constexpr (OPTION == 1) mma_sync(c, a, b, c, true);
    else if constexpr (OPTION == 2) bmma_sync(c, a, b, c, experimental::bmmaBitOpXOR);
    else if constexpr (OPTION == 3) bmma_sync(c, a, b, c, experimental::bmmaBitOpAND);
    else mma_sync(c, a, b, c);
    store_matrix_sync((Sum *)(own + 3 * ROOM), c, strides[2], order);
    __syncwarp();
    for (int i = threadIdx.x; IS_STAGED && i < 4 * ROOM; i += 32) bytes[i] = own[i];
}
__global__ void kernel(unsigned char *bytes, const int *strides) {
    __shared__ alignas(32) unsigned char staged[4 * ROOM];
    STEPS
}"""
ROOM = 2048
OPTIONS = ("", "satfinite", "xor", "and", "rounded")
CPP = {"f16": "half", "bf16": "__nv_bfloat16", "f32": "float", "f64": "double", "s8": "signed char"}
CPP |= {"u8": "unsigned char", "s32": "int", "tf32": "precision::tf32"}
CPP |= {kind: f"experimental::precision::{kind}" for kind in ("s4", "u4", "b1")}
LAYOUTS = list(itertools.product(("row", "col"), repeat=2))
WMMA_FORMS = [
    *itertools.product(
        ("m16n16k16", "m32n8k16", "m8n32k16"),
        [("f16", "f16", ""), ("f16", "f32", ""), ("bf16", "f32", ""), ("s8", "s32", "satfinite"), ("u8", "s32", "")],
        LAYOUTS,
    ),
    *itertools.product(["m16n16k8"], [("tf32", "f32", ""), ("tf32", "f32", "rounded")], LAYOUTS),
    *itertools.product(["m8n8k4"], [("f64", "f64", "")], LAYOUTS),
    *itertools.product(["m8n8k32"], [("s4", "s32", ""), ("u4", "s32", "satfinite")], [("row", "col")]),
    *itertools.product(["m8n8k128"], [("b1", "s32", "xor"), ("b1", "s32", "and")], [("row", "col")]),
]


def in_memory(matrix, kind, layout, padding):
    """Its bytes, and its stride in elements. That must make a multiple of 16 bytes."""
    lines = as_bytes(matrix if layout == "row" else matrix.T, kind)
    lines = np.pad(lines, ((0, 0), (0, -lines.shape[1] % 16 + padding)), constant_values=0x55)
    return np.pad(lines.ravel(), (0, ROOM - lines.size), constant_values=0x55), lines.shape[1] * 8 // bits_of(kind)


def test_wmma_multiplies_in_every_shape_type_and_layout(gpu):
    rng, steps, data, strides, wanted = np.random.default_rng(12), [], [], [], []
    for number, (shape, (kind, sums, option), (x, y)) in enumerate(WMMA_FORMS):
        (m, n, k), order = sizes(shape), ("row", "col")[(number + number // 4) % 2]
        a, b, c = drawn(rng, kind, m, k), drawn(rng, kind, k, n), drawn(rng, sums, m, n)
        d = product(a, b, c, option)
        if kind == "tf32":
            # The unit ignores the last 13 bits, unless the kernel has rounded them away.
            a = rng.uniform(1, 2, (m, k)).astype(np.float32).astype(float)
            d = product(np.floor(a * 2**10 + 0.5 * bool(option)) / 2**10, b, c)
        padding = 16 * rng.integers(0, 2)
        placed = [in_memory(*one, padding) for one in ((a, kind, x), (b, kind, y), (c, sums, order), (d, sums, order))]
        data.append([*(own for own, _ in placed[:3]), np.full(ROOM, 0x55, np.uint8)])
        strides.append([stride for _, stride in placed[:3]])
        wanted.append(placed[3][0])
        held = "float" if kind == "tf32" else "void" if bits_of(kind) < 8 else CPP[kind]
        arguments = f"{m}, {n}, {k}, {CPP[kind]}, {held}, {CPP[sums]}, {x}_major, {y}_major, {OPTIONS.index(option)}"
        steps.append(
            f"multiply<{arguments}, {int(number % 3 == 0)}>(bytes + {number} * 4 * ROOM, staged, "
            f"strides + {3 * number}, mem_{order}_major);\n"
        )
    out = gpu.run(WMMA.replace("STEPS", "".join(steps)), np.array(data), np.array(strides, np.int32))[0]
    results = zip(WMMA_FORMS, out.reshape(-1, 4, ROOM)[:, 3], wanted, strict=True)
    assert [form for form, got, right in results if (got != right).any()] == []


@pytest.mark.parametrize(("x", "y"), [("row", "col"), ("col", "row")])
def test_wmma_without_a_stride_takes_the_matrix_to_be_dense(gpu, x, y):
    a, b, c = (", ".join(f"{name}{n}" for n in range(8)) for name in "abc")
    text = (
        ".reg .b32 a<8>, b<8>, c<8>;"
        f"wmma.load.a.sync.aligned.{x}.m32n8k16.f16 {{{a}}}, [%0];"
        f"wmma.load.b.sync.aligned.{y}.m32n8k16.f16 {{{b}}}, [%1];"
        f"wmma.load.c.sync.aligned.{x}.m32n8k16.f16 {{c0, c1, c2, c3}}, [%2];"
        f"wmma.mma.sync.aligned.{x}.{y}.m32n8k16.f32.f16 {{{c}}}, {{{a}}}, {{{b}}}, {{c0, c1, c2, c3}};"
        f"wmma.store.d.sync.aligned.{y}.m32n8k16.f32 [%3], {{{c}}};"
    )
    body = f'asm volatile("{{ {text} }}" ::"l"(a), "l"(b), "l"(c), "l"(d));'
    rng = np.random.default_rng(13)
    a, b, c = (drawn(rng, "f16", *shape) for shape in ((32, 16), (16, 8), (32, 8)))

    def laid(matrix, layout, dtype=np.float16):
        return matrix.astype(dtype).ravel("C" if layout == "row" else "F")

    arrays = [one.view(np.int16) for one in (laid(a, x), laid(b, y), laid(c, x))]
    d = gpu.run(one_block(32, body, "short *a, short *b, short *c, float *d"), *arrays, np.zeros(256, np.float32))[3]
    assert (d == laid(a @ b + c, y, np.float32)).all()
