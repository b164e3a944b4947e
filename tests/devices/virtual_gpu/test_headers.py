"""Whatever NVIDIA's headers let a kernel call is translated, and the translation compiles."""

import importlib.util
import re
from pathlib import Path

import pytest

from kernelwright.devices.base import UnsupportedError
from kernelwright.errors import CandidateError

pytestmark = pytest.mark.soak

BUILDS = [
    ("-arch=sm_80",),
    ("-arch=sm_89", "--use_fast_math"),
    ("-arch=sm_90",),
    ("-arch=sm_80", "-G"),
    ("-arch=sm_90", "--use_fast_math", "-G"),
]
INTRINSICS = (
    *("crt/device_functions.h", "crt/device_double_functions.h", "crt/sm_[789]0_rt.h", "sm_*_intrinsics.h"),
    *("sm_*_atomic_functions.h", "device_atomic_functions.h"),
)
# Each with the headers that declare its functions, and how many of them every architecture has at least.
FAMILIES = {
    "intrinsics": (INTRINSICS, 700),
    "math": (("crt/math_functions.h",), 230),
    "halves": (("cuda_fp16.h",), 220),
    "bfloat16": (("cuda_bf16.h",), 220),
    "narrower": (("cuda_fp[468].h",), 20),
}
DECLARATION = re.compile(r"_DECL__\b([^;{}()#]*?)\b(\w+)\s*\(([^(){};]*)\)")
LEFT_OUT = re.compile(r"operator|.*[cC]luster.*|.*_multicast")
CALLS_PER_KERNEL = 150
PREAMBLE = """\
#include <cuda_fp16.h>
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <cuda_fp6.h>
#include <cuda_fp4.h>
#define block_size_x 32
template <class T> __device__ T &at(char *bytes, int place) { return *(T *)(bytes + 32 * place); }
template <class F> __device__ auto keep(char *bytes, F call) -> decltype(void(sizeof(call()))) {
    *(decltype(call()) *)bytes = call();
}
template <class F, class... None> __device__ void keep(char *, F call, None...) { call(); }
__global__ void kernel(char *bytes) {
"""


@pytest.fixture(params=BUILDS, ids=" ".join)
def builder(request, open_gpu):
    return open_gpu(*request.param)


def declared_calls(patterns):
    folders = importlib.util.find_spec("nvidia").submodule_search_locations
    calls = {}
    for header in sorted(p for f in folders for pattern in patterns for p in Path(f).glob(f"cu13/include/{pattern}")):
        text = re.sub(r"/\*.*?\*/|//[^\n]*|^\s*#(?:[^\n]*\\\n)*[^\n]*", "", header.read_text(), flags=re.S | re.M)
        for _, name, parameters in DECLARATION.findall(text):
            if not LEFT_OUT.fullmatch(name):
                types = [type_of(one) for one in parameters.split(",") if one.strip() not in ("", "void")]
                calls[name, *types] = None
    return list(calls)


def type_of(parameter):
    words = re.findall(r"\w+|\*", parameter.partition("=")[0])
    is_named = len(words) > 1 and words[-1] not in ("*", "int", "long", "short", "char", "double", "float")
    return " ".join(words[:-1] if is_named else words)


def built(gpu, calls):
    """How many were. Headers also declare functions for other systems and architectures, which NVRTC refuses."""
    while True:
        lines = []
        for n, (name, *types) in enumerate(calls):
            arguments = ", ".join(f"at<{kind}>(bytes, {8 * n + k})" for k, kind in enumerate(types, 1))
            lines.append(f"keep(bytes + {256 * n}, [&] {{ return {name}({arguments}); }});\n")
        try:
            gpu.build(PREAMBLE + "".join(lines) + "}")
        except CandidateError as error:
            first = PREAMBLE.count("\n") + 1
            refused = {int(line) - first for line in re.findall(r"kernel\.cu\((\d+)\): error", error.message)}
            missing = re.findall(r"Unresolved extern function '(\w+)'", error.message)
            kept = [call for n, call in enumerate(calls) if n not in refused and call[0] not in missing]
            if error.reason != "compile_error" or kept == calls:
                raise
            calls = kept
        else:
            return len(calls)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_declared_function_is_translated(builder, family):
    patterns, least = FAMILIES[family]
    calls = declared_calls(patterns)
    chunks = [calls[at : at + CALLS_PER_KERNEL] for at in range(0, len(calls), CALLS_PER_KERNEL)]
    assert sum(built(builder, chunk) for chunk in chunks) >= least


GROUPS = """\
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>
#include <cuda_awbarrier_primitives.h>
namespace cg = cooperative_groups;
#define block_size_x 128
template <class Group, class T> __device__ T collect(Group group, T x) {
    group.sync();
    x += group.shfl(x, 1) + group.any(x > 1) + group.all(x > 2) + group.meta_group_rank();
    x += cg::reduce(group, x, cg::plus<T>()) + cg::reduce(group, x, cg::less<T>());
    x += cg::inclusive_scan(group, x) + cg::exclusive_scan(group, x, cg::greater<T>());
    return x + cg::invoke_one_broadcast(group, [&] { return x; });
}
template <class Group> __device__ int in_warp(Group group, int x) {
    x += group.shfl_up(x, 1) + group.shfl_down(x, 2) + group.ballot(x) + group.match_any(x);
    int same;
    return group.match_all(x, same) + same + collect(group, x) + collect(group, 0.5 * x);
}
__global__ void kernel(int *data, int count) {
    __shared__ alignas(16) int staged[512];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ __mbarrier_t plain;
    auto block = cg::this_thread_block();
    auto warp = cg::tiled_partition<32>(block);
    int x = data[block.thread_rank()];
    x += in_warp(warp, x) + in_warp(cg::tiled_partition<8>(warp), x) + in_warp(cg::coalesced_threads(), x);
    x += in_warp(cg::labeled_partition(warp, x % 3), x) + in_warp(cg::binary_partition(warp, x > 3), x);
    x += collect(cg::tiled_partition<64>(block), x) + collect(cg::tiled_partition<128>(block), 0.5f * x);
#if __CUDA_ARCH__ < 900  // from then on, a group of unknown kind may be a cluster
    cg::tiled_partition(block, count).sync();
#endif
    cg::reduce_update_async(warp, cuda::atomic_ref<int, cuda::thread_scope_device>(*data), x, cg::plus<int>());
    block.barrier_wait(block.barrier_arrive());
    cg::memcpy_async(block, staged, data, count);
    cg::wait(block);
    cg::invoke_one(block, [&] { init(&barrier, 128), __mbarrier_init(&plain, 128); });
    cuda::memcpy_async(block, staged, data, cuda::aligned_size_t<8>(count), barrier);
    barrier.arrive_and_wait();
    barrier.wait_parity(x & 1);
    barrier.arrive_and_drop();
    auto pipeline = cuda::make_pipeline(block, &state);
    pipeline.producer_acquire();
    cuda::memcpy_async(block, staged, data, cuda::aligned_size_t<16>(count), pipeline);
    pipeline.producer_commit();
    pipeline.consumer_wait();
    pipeline.consumer_release();
    __pipeline_memcpy_async(staged, data, 16, 4);
    __pipeline_commit();
    __pipeline_arrive_on(&plain);
    __pipeline_wait_prior(1);
    x += __mbarrier_test_wait(&plain, __mbarrier_arrive(&plain)) + __mbarrier_try_wait_parity(&plain, 1, 10);
    __mbarrier_inval(&plain);
    data[threadIdx.x] = x + staged[x];
}"""
ATOMICS = """\
#include <cuda/annotated_ptr>
#include <cuda/atomic>
#include <cuda/latch>
#include <cuda/semaphore>
#include <cuda/std/bit>
#include <cuda/std/complex>
using namespace cuda::std;
#define block_size_x 32
template <class T, cuda::thread_scope scope> __device__ __noinline__ void use(char *bytes, memory_order order) {
    cuda::atomic_ref<T, scope> place(*(T *)bytes);
    T x = place.load(order);
    place.store(place.exchange(x, order) + place.fetch_add(x, order) + place.fetch_sub(x), order);
    place.compare_exchange_strong(x, 3, order);
    place.wait(place.fetch_min(x) + place.fetch_max(x));
    if constexpr (is_integral_v<T>) place.fetch_and(place.fetch_or(place.fetch_xor(x)));
    cuda::atomic_thread_fence(order, scope);
}
template <class... T> __device__ void use_all(char *bytes, memory_order order) {
    (use<T, cuda::thread_scope_block>(bytes, order), ...);
    (use<T, cuda::thread_scope_device>(bytes, order), ...);
    use<int, cuda::thread_scope_system>(bytes, order);
}
__global__ void kernel(char *bytes, int order) {
    use_all<char, unsigned short, int, unsigned long long, float, double>(bytes, memory_order(order));
    ((cuda::latch<cuda::thread_scope_device> *)bytes)->arrive_and_wait();
    auto semaphore = (cuda::counting_semaphore<cuda::thread_scope_device> *)bytes;
    if (!semaphore->try_acquire_for(chrono::microseconds(order))) semaphore->acquire();
    semaphore->release();
    cuda::annotated_ptr<char, cuda::access_property::persisting> kept(bytes);
    kept[1] = kept[order];
    cuda::apply_access_property(bytes, 128, cuda::access_property::normal());
    __int128 *wide = (__int128 *)bytes;
    wide[0] = wide[1] * wide[2] / wide[3] % wide[4] + __int128(double(wide[5]) * 3) + rotl(unsigned(order), order);
    complex<float> *numbers = (complex<float> *)bytes;
    numbers[20] = exp(numbers[21]) / sqrt(numbers[22]);
    char *heap = (char *)malloc(order), *stack = (char *)alloca(order);
    memcpy(heap, bytes, order), memset(stack, 1, order);
    printf("%d %d", heap[order / 2], stack[order / 3]);
    free(heap);
    assert(order);
}"""
CUB = """\
#include <cub/cub.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cuda_fp16.h>
using namespace cub;
#define block_size_x 64
extern __shared__ char room[];
#define WITH(name, ...) __VA_ARGS__ name(*(typename __VA_ARGS__::TempStorage *)room)
struct Less { template <class T> __device__ bool operator()(T a, T b) const { return a < b; } };
template <class T> __device__ __noinline__ void use(T *data, int count) {
    T items[2], other[2];
    int flags[2];
    WITH(load, BlockLoad<T, 64, 2, BLOCK_LOAD_WARP_TRANSPOSE>); load.Load(data, items, count, T());
    WITH(vectors, BlockLoad<T, 64, 2, BLOCK_LOAD_VECTORIZE>); vectors.Load(data, other);
    WITH(reduce, BlockReduce<T, 64>); items[0] += reduce.Sum(other) + reduce.Reduce(items, cuda::maximum<>());
    WITH(raking, BlockReduce<T, 64, BLOCK_REDUCE_RAKING>); items[1] += raking.Sum(items[0], count);
    WITH(scan, BlockScan<T, 64>); scan.ExclusiveSum(items, items);
    WITH(by_warps, BlockScan<T, 64, BLOCK_SCAN_WARP_SCANS>); by_warps.InclusiveSum(items, items);
    WITH(radix, BlockRadixSort<T, 64, 2, T>); radix.Sort(items, other);
    WITH(merge, BlockMergeSort<T, 64, 2>); merge.Sort(items, Less());
    WITH(exchange, BlockExchange<T, 64, 2>); exchange.BlockedToStriped(items, items);
    WITH(heads, BlockDiscontinuity<T, 64>); heads.FlagHeads(flags, items, Less());
    WITH(steps, BlockAdjacentDifference<T, 64>); steps.SubtractLeft(other, other, cuda::std::minus<>());
    WITH(shuffle, BlockShuffle<T, 64>); shuffle.Rotate(other[0], other[1]);
    WITH(histogram, BlockHistogram<int, 64, 2, 16>); histogram.Histogram(flags, (unsigned *)data);
    WITH(counting, BlockHistogram<int, 64, 2, 16, BLOCK_HISTO_ATOMIC>); counting.Histogram(flags, (unsigned *)data);
    WITH(warp, WarpReduce<T>); items[0] += warp.Sum(other[1]) + warp.HeadSegmentedSum(items[1], flags[0]);
    WITH(odd, WarpReduce<T, 7>); items[0] += odd.Sum(items[1]);
    WITH(prefix, WarpScan<T, 16>); prefix.InclusiveSum(items[0], items[1]);
    WITH(sort, WarpMergeSort<T, 2>); sort.Sort(items, Less());
    WITH(swap, WarpExchange<T, 2>); swap.BlockedToStriped(items, items);
    WITH(store, BlockStore<T, 64, 2, BLOCK_STORE_TRANSPOSE>); store.Store(data, items, count);
    ThreadStore<STORE_CG>(data, ThreadLoad<LOAD_LDG>(data + count));
}
__global__ void kernel(int *data, int count) {
    use(data, count), use((double *)data, count);
    int ranks[2];
    unsigned keys[2] = {unsigned(data[0]), unsigned(data[1])};
    WITH(rank, BlockRadixRankMatch<64, 4, false>); rank.RankKeys(keys, ranks, BFEDigitExtractor<unsigned>(count, 4));
    data[ranks[0]] = ranks[1];
}"""


@pytest.mark.parametrize("source", [GROUPS, ATOMICS, CUB], ids=["groups", "atomics", "cub"])
def test_what_the_cpp_libraries_emit_is_translated(builder, source, request):
    if source == GROUPS and {"-arch=sm_90", "-G"} <= set(request.node.callspec.params["builder"]):
        # Without optimisation, cuda::memcpy_async keeps a bulk copy that it never takes.
        with pytest.raises(UnsupportedError, match="bulk copies"):
            builder.build(source)
        source = re.sub(r".*cuda::memcpy_async.*\n", "", source)
    assert builder.build(source)
