"""Exact bounds, unwritten memory, asynchronous copies, and what is counted."""

import numpy as np
import pytest
from gpu_bench import ints, one_block

STRAYS = """\
#define block_size_x 1
#define shared_memory_bytes 12
__device__ int variable[3];
__constant__ int constants[3] = {1, 2, 3};
__global__ void kernel(int *out, const unsigned char *bytes, int space, long long at) {
    __shared__ volatile int first[3], second[3];
    extern __shared__ volatile int dynamic[];
    volatile int own[3] = {1, 2, 3};
    for (int i = 0; i < 3; i++) first[i] = second[i] = dynamic[i] = i;
    if (space == 0) *out = bytes[at];
    if (space == 1) *out = first[at];
    if (space == 2) *out = second[at];
    if (space == 3) *out = dynamic[at];
    if (space == 4) *out = variable[at];
    if (space == 5) *out = constants[at];
    if (space == 6) *out = own[at];
    if (space == 7) atomicAdd((int *)&first[at], 1);
}"""
NAMES = ["'bytes'", "the shared 'first'", "the shared 'second'", "the dynamic shared memory", "variable", "constants"]


@pytest.mark.parametrize(("space", "name"), list(enumerate([*NAMES, "its local memory", NAMES[1]])))
def test_one_element_beside_any_array_is_out_of_bounds(gpu, space, name):
    for inside in (0, 2):
        gpu.run(STRAYS, ints(1), np.ones(3, np.uint8), space, inside)
    for outside, side in ((-1, "before the start"), (3, "past the end")):
        error = gpu.failure(STRAYS, ints(1), np.ones(3, np.uint8), space, outside)
        assert error.reason == "out_of_bounds"
        assert f"{side} of {name}, at kernel.cu:{10 + space}" in error.message


def test_no_index_reaches_another_argument(gpu):
    for at in (-8192, -4096, 4096, 8192, 2**31):
        assert gpu.failure(STRAYS, ints(1), np.ones(3, np.uint8), 0, at).reason == "out_of_bounds"
    assert "where nothing is allocated" in gpu.failure(STRAYS, ints(1), np.ones(3, np.uint8), 0, 2**45).message


UNWRITTEN = """\
#define block_size_x 32
__global__ void kernel(int *out, int kind) {
    __shared__ volatile char cells[36];
    int t = threadIdx.x; out += 32 * blockIdx.x;  // Only a launch's first race is named, so blocks must not have one.
    cells[t] = 1;
    if (t == 0) cells[32] = 1;
    if (kind != 3) __syncthreads();
    if (kind == 0) out[t] = cells[t + 1];
    if (kind == 1) out[t] = cells[t + 2];
    if (kind == 2) { int *fresh = (int *)malloc(4); out[t] = *(volatile int *)fresh; free(fresh); }
    if (kind == 3) out[t] = cells[t ^ 4];
    if (kind == 4 && t < 8) out[t] = __shfl_down_sync(0xff, t, 1);
}"""


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (1, "reads byte 33 of the shared 'cells', at kernel.cu:9, which no thread had"),
        (2, "at kernel.cu:10, which was never written"),
        (3, "at kernel.cu:11, with no barrier between that and another thread's write there, at kernel.cu:5"),
        (4, "shuffles from lane 8, at kernel.cu:12, which takes no part"),
    ],
)
def test_a_read_of_what_may_be_junk_is_named_with_its_line(gpu, kind, words):
    gpu.run(UNWRITTEN, ints(32), 0)
    assert gpu.timing.findings == ()
    gpu.run(UNWRITTEN, ints(32 * 8), kind, size=32 * 8)
    assert words in " ".join(gpu.timing.findings)


ONE_READ_ONE_WRITE = """\
#define block_size_x 64
__global__ void kernel(int *out, int writer, int byte, int barrier) {
    __shared__ __align__(4) volatile char cells[4];
    int t = threadIdx.x;
    if (t < 4) cells[t] = 1;
    __syncthreads();
    if (t == 0) out[0] = cells[0];
    if (barrier == 1) __syncwarp();
    if (barrier == 2) __syncthreads();
    if (t == writer) cells[byte] += 1;
}"""


@pytest.mark.parametrize(("writer", "barrier"), [(1, 0), (32, 0), (32, 1)])
def test_a_race_in_shared_memory_is_named_whether_the_read_or_the_write_runs_first(gpu, writer, barrier):
    reads = set()
    for _ in range(100):
        reads.add(gpu.run(ONE_READ_ONE_WRITE, ints(1), writer, 0, barrier)[0][0])
        assert gpu.timing.findings == (
            "Thread (0, 0, 0) of block (0, 0, 0) reads the shared 'cells', at kernel.cu:7, "
            "with no barrier between that and another thread's write there, at kernel.cu:10.",
        )
    assert reads == {1, 2}


@pytest.mark.parametrize(("writer", "byte", "barrier"), [(0, 0, 0), (1, 1, 0), (1, 0, 1), (32, 0, 2)])
def test_a_write_by_the_reader_or_beside_the_read_or_after_a_barrier_is_no_race(gpu, writer, byte, barrier):
    for _ in range(20):
        assert gpu.run(ONE_READ_ONE_WRITE, ints(1), writer, byte, barrier)[0][0] == 1
        assert gpu.timing.findings == ()


def test_unwritten_shared_memory_holds_every_kind_of_junk(gpu):
    assert {gpu.run(UNWRITTEN, ints(32), 1)[0][31] & 0xFF for _ in range(80)} == {0x00, 0x7B, 0xFB, 0xFF}


COPIES = """\
#include <cuda_pipeline.h>
#define block_size_x 1
__global__ void kernel(int *out, const int *x) {
    __shared__ int staged[3];
    volatile int *seen = staged;
    for (int i = 0; i < 3; i++) {
        seen[i] = 5;
        __pipeline_memcpy_async(staged + i, x + i, 4);
        if (i < 2) __pipeline_commit();
    }
    for (int i = 0; i < 3; i++) out[i] = seen[i];
    __pipeline_wait_prior(1);
    for (int i = 0; i < 3; i++) out[3 + i] = seen[i];
    __pipeline_wait_prior(0);
    for (int i = 0; i < 3; i++) out[6 + i] = seen[i];
    asm volatile("cp.async.wait_all;" ::: "memory");
    for (int i = 0; i < 3; i++) out[9 + i] = seen[i];
}"""


def test_a_copy_spoils_its_place_at_once_and_arrives_only_when_its_group_is_waited_for(gpu):
    x = np.int32([11, 12, 13])
    out = gpu.run(COPIES, ints(4, 3), x)[0]
    np.testing.assert_array_equal(out == x, np.tri(4, 3, -1))
    assert 5 not in out
    assert "while the asynchronous copy at kernel.cu:8 is still under way" in gpu.timing.findings[0]


NAMED_BARRIERS = """\
#define block_size_x 96
__global__ void kernel(int *out, int threads) {
    __shared__ int cell;
    int warp = threadIdx.x / 32;
    if (warp == 0) {
        if (threadIdx.x == 0) cell = 42;
        asm volatile("bar.arrive 3, %0;" :: "r"(threads) : "memory");
    } else if (warp == 1) {
        asm volatile("bar.sync 3, %0;" :: "r"(threads) : "memory");
        out[threadIdx.x - 32] = cell;
    }
}"""


def test_a_named_barrier_waits_for_its_own_count_of_threads(gpu):
    for _ in range(10):
        assert set(gpu.run(NAMED_BARRIERS, ints(32), 64)[0]) == {42}
    error = gpu.failure(NAMED_BARRIERS, ints(32), 96)
    assert (error.reason, "waits for ever at the barrier at kernel.cu:9" in error.message) == (
        "divergent_barrier",
        True,
    )


def strided(stride, element="float"):
    body = f"""__shared__ {element} tile[32 * 33];
    for (int turn = 0; turn < 3; turn++) {{
        tile[t * {stride}] = x[t * {stride} + 4096 * turn];
        __syncthreads();
        out[t + 32 * turn] = tile[(31 - t) * {stride}];
        __syncthreads();
    }}"""
    return one_block(32, body, f"{element} *out, const {element} *x")


@pytest.mark.parametrize(
    ("stride", "element", "sectors", "conflicts"),
    [
        (1, "float", 4, 0),
        (2, "float", 8, 1),
        (32, "float", 32, 31),
        (33, "float", 32, 0),
        (0, "float", 1, 0),
        (1, "double", 8, 0),
        (16, "double", 32, 30),
        (1, "float4", 16, 0),
        (8, "float4", 32, 28),
    ],
)
def test_sectors_and_bank_conflicts_are_those_of_a_warps_requests(gpu, stride, element, sectors, conflicts):
    dtype, lanes = (np.float64 if element == "double" else np.float32), (4 if element == "float4" else 1)
    gpu.run(strided(stride, element), np.zeros(96 * lanes, dtype), np.ones(12288 * lanes, dtype), counts=True)
    moved = 3 * 32 * lanes * np.dtype(dtype).itemsize
    wanted = {
        "bytes_loaded": moved,
        "bytes_stored": moved,
        "sectors_loaded": 3 * sectors,
        "sectors_stored": moved // 32,
    }
    assert wanted.items() <= gpu.timing.counts.items()
    assert (gpu.timing.counts["shared_requests"], gpu.timing.counts["bank_conflicts"]) == (6, 6 * conflicts)


def test_long_loops_and_partial_warps_are_counted_exactly(gpu):
    body = "int sum = 0; for (int i = t; i < 800000; i += 40) sum += x[i]; out[t] = sum;"
    gpu.run(one_block(40, body, "int *out, const int *x"), ints(40), ints(800_000), counts=True)
    assert (gpu.timing.counts["bytes_loaded"], gpu.timing.counts["sectors_loaded"]) == (3_200_000, 100_000)


def test_tensor_core_work_is_counted(gpu):
    body = """fragment<matrix_a, 16, 16, 16, half, row_major> a; fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0), load_matrix_sync(a, x, 16), load_matrix_sync(b, x, 16);
    mma_sync(c, a, b, c), mma_sync(c, a, b, c), store_matrix_sync(out, c, 16, mem_row_major);"""
    text = one_block(32, body, "float *out, const half *x", "#include <mma.h>\nusing namespace nvcuda::wmma;")
    out, _ = gpu.run(text, np.zeros(256, np.float32), np.ones(256, np.float16), counts=True)
    wanted = {"tensor_instructions": 2, "tensor_multiply_adds": 2 * 16**3, "bytes_loaded": 1024, "sectors_stored": 32}
    assert (set(out), wanted.items() <= gpu.timing.counts.items()) == ({32}, True)


def test_a_return_that_a_macro_spells_is_not_taken_for_a_branch_around_a_barrier(gpu):
    text = one_block(64, "if (t >= 9) LEAVE; __syncthreads(); out[t] = 1;", before="#define LEAVE return")
    assert gpu.run(text, ints(9))[0].all()
