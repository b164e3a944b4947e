// Host launchers for test_runtime.py. Each gets 64 zeros on the device. A SCENARIO checks itself.
#include <cooperative_groups.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#define LAUNCHER(name) extern "C" void name(float *x)
#define SCENARIO(name) LAUNCHER(name)
#define EXPECT(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)
#define OK(call) EXPECT((call) == cudaSuccess)
#define FAILS(call, error) EXPECT((call) == cudaError##error && cudaGetLastError() == cudaError##error)

constexpr int N = 64, BYTES = N * sizeof(float);

__device__ int counter = 5;
__constant__ float table[4];
__managed__ int shared_with_host = 7;

__global__ void fill(float *x, float value) { x[blockIdx.x * blockDim.x + threadIdx.x] = value; }
template <int FACTOR> __global__ void add(float *x, const float *y) { x[threadIdx.x] += FACTOR * y[threadIdx.x]; }
__global__ void look_up(float *x) { x[0] = table[2] + counter++; }
__global__ void add_to(int *place) { *place += shared_with_host; }
__global__ void fetch(float *x, cudaTextureObject_t texture) { x[0] = tex1Dfetch<float>(texture, 0); }
__global__ void lose_updates(float *x) { x[0] += 1; }
__global__ void publish(float *x, bool adds) { adds ? atomicAdd(x, 1) : atomicExch(x, 1); }
static __global__ void of_its_unit(float *x) { x[0] = 1; }

__global__ void __launch_bounds__(128) stage(float *x, int floats) {
    extern __shared__ float room[];
    room[floats - 1] = 3;
    x[0] = room[floats - 1];
}

// In each round, every block takes the number of the next.
__global__ void rotate(float *x, int rounds) {
    const auto grid = cooperative_groups::this_grid();
    float value = blockIdx.x;
    for (int round = 0; round < rounds; round++) {
        if (threadIdx.x == 0) x[blockIdx.x] = value;
        grid.sync();
        value = x[(blockIdx.x + 1) % gridDim.x];
        grid.sync();
    }
}

__global__ void wait_for_the_block_before(volatile int *totals) {
    while (blockIdx.x && !totals[blockIdx.x - 1]) {}
    __syncthreads();
    if (threadIdx.x == 0) totals[blockIdx.x] = blockIdx.x ? totals[blockIdx.x - 1] + 1 : 1;
}

__global__ void meet_by_hand(int *arrivals, bool by_swap) {
    if (threadIdx.x) return;
    atomicAdd(arrivals, 1);
    while ((by_swap ? atomicCAS(arrivals, -1, 0) : atomicAdd(arrivals, 0)) < gridDim.x) {}
}

void launch_in_other_unit(float *x);

static float first(const float *x) {
    float value;
    OK(cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static float *scratch() {
    float *memory;
    OK(cudaMalloc(&memory, BYTES));
    return memory;
}

static cudaStream_t side_stream() {
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

SCENARIO(each_form_of_launch_runs) {
    float value = 2;
    void *arguments[] = {&x, &value};
    OK(cudaLaunchKernel((void *)fill, 1, N, arguments, 0, 0));
    EXPECT(first(x) == 2);
    cudaLaunchConfig_t config = {2, N / 2};
    OK(cudaLaunchKernelEx(&config, fill, x, 3.f));
    EXPECT(first(x + N - 1) == 3);
    cudaKernel_t kernel;
    OK(cudaGetKernel(&kernel, fill));
    OK(cudaLaunchKernel((void *)kernel, 1, N, arguments, 0, 0));
    add<2><<<1, N>>>(x, (fill<<<1, 1>>>(x, 5), x));
    EXPECT(first(x) == 15 && first(x + 1) == 6);
    FAILS(cudaLaunchKernel((void *)first, 1, 1, arguments, 0, 0), InvalidDeviceFunction);
}

SCENARIO(each_unit_has_its_own_static_kernels_and_default_stream) {
    of_its_unit<<<1, 1>>>(x);
    launch_in_other_unit(x + 1);
    EXPECT(first(x) == 1 && first(x + 1) == 2);
}

SCENARIO(the_last_error_is_kept_for_each_thread_until_it_is_taken) {
    fill<<<0, N>>>(x, 1);
    OK(cudaDeviceSynchronize());
    std::thread([] { OK(cudaGetLastError()); }).join();
    FAILS(cudaPeekAtLastError(), InvalidConfiguration);
    OK(cudaGetLastError());
    stage<<<1, 256, 4>>>(x, 1);
    FAILS(cudaPeekAtLastError(), InvalidValue);
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorMemoryAllocation), "cudaErrorMemoryAllocation"));
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorInvalidSymbol), "invalid device symbol"));
    EXPECT(!strcmp(cudaGetErrorString(cudaError_t(12345)), "unrecognized error code"));
}

SCENARIO(a_fault_sticks_until_a_reset_which_restores_variables) {
    look_up<<<1, 1>>>(x);
    fill<<<1, 1>>>(nullptr, 1);
    OK(cudaGetLastError());
    FAILS(cudaDeviceSynchronize(), IllegalAddress);
    FAILS(cudaGetLastError(), IllegalAddress);
    FAILS(cudaMalloc(&x, 4), IllegalAddress);
    OK(cudaDeviceReset());
    look_up<<<1, 1>>>(x = scratch());
    EXPECT(first(x) == 5);
}

SCENARIO(allocations_are_checked) {
    float *memory = x, on_host;
    OK(cudaMalloc(&memory, 0));
    EXPECT(!memory);
    OK(cudaFree(nullptr));
    FAILS(cudaMalloc(&memory, size_t(1) << 60), MemoryAllocation);
    FAILS(cudaFree(&on_host), InvalidValue);
    FAILS(cudaFree((memory = scratch()) + 1), InvalidValue);
    OK(cudaFree(memory));
    FAILS(cudaFree(memory), InvalidValue);
    cudaMemPool_t pool;
    unsigned long long threshold = ~0ull;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    OK(cudaMallocFromPoolAsync(&memory, BYTES, pool, 0));
    fill<<<1, N>>>(memory, 4);
    add<1><<<1, N>>>(x, memory);
    OK(cudaFreeAsync(memory, 0));
    EXPECT(first(x) == 4);
}

SCENARIO(pointers_tell_their_kind_and_kernels_reach_each) {
    float *pinned, *managed, pageable;
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaMallocManaged(&managed, BYTES));
    const auto kind = [](void *pointer) {
        cudaPointerAttributes attributes;
        OK(cudaPointerGetAttributes(&attributes, pointer));
        return attributes.type;
    };
    EXPECT(kind(x) == cudaMemoryTypeDevice && kind(pinned) == cudaMemoryTypeHost);
    EXPECT(kind(managed) == cudaMemoryTypeManaged && kind(&pageable) == cudaMemoryTypeUnregistered);
    pinned[0] = 1, managed[0] = 2;
    add<2><<<1, 1>>>(managed, pinned);
    EXPECT(managed[0] == 2);
    OK(cudaDeviceSynchronize());
    EXPECT(managed[0] == 4);
}

SCENARIO(a_copy_must_fit_and_be_of_its_kind) {
    float values[N + 1] = {1};
    FAILS(cudaMemcpy(x, values, BYTES + 1, cudaMemcpyHostToDevice), InvalidValue);
    FAILS(cudaMemcpy(x, values, BYTES, cudaMemcpyDeviceToHost), InvalidValue);
    FAILS(cudaMemcpy(x, values, BYTES, cudaMemcpyKind(9)), InvalidMemcpyDirection);
    FAILS(cudaMemset(x, 0, BYTES + 1), InvalidValue);
    OK(cudaMemcpy(x, values, BYTES, cudaMemcpyDefault));
    OK(cudaMemcpyAsync(x + 1, x, 4, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpyPeer(x + 2, 0, x + 1, 0, 4));
    OK(cudaMemsetAsync(x, 0, 4));
    EXPECT(first(x) == 0 && first(x + 2) == 1);
}

SCENARIO(rows_and_boxes_are_copied_and_set) {
    char *rows, text[13] = {};
    size_t pitch;
    OK(cudaMallocPitch(&rows, &pitch, 3, 2));
    OK(cudaMemcpy2D(rows, pitch, "abcdef", 3, 3, 2, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(rows + 1, pitch, '-', 1, 2));
    OK(cudaMemcpy2DAsync(text, 3, rows, pitch, 3, 2, cudaMemcpyDeviceToHost));
    EXPECT(pitch > 3 && !strcmp(text, "a-cd-f"));
    FAILS(cudaMemcpy2D(text, 2, rows, pitch, 3, 2, cudaMemcpyDeviceToHost), InvalidPitchValue);
    cudaPitchedPtr box;
    OK(cudaMalloc3D(&box, {3, 2, 2}));
    OK(cudaMemset3D(box, '.', {3, 2, 2}));
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = {text, 3, 3, 2}, in.dstPtr = box, in.dstPos = {1, 1, 1}, in.extent = {2, 1, 1};
    out.srcPtr = box, out.dstPtr = in.srcPtr, out.extent = {3, 2, 2};
    in.kind = cudaMemcpyHostToDevice, out.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3DAsync(&in));
    OK(cudaMemcpy3D(&out));
    EXPECT(!strcmp(text, "..........a-"));
}

SCENARIO(variables_are_reached_by_their_symbols) {
    float value = 10, *address;
    int count;
    size_t size;
    OK(cudaMemcpyToSymbol(table, &value, 4, 8));
    look_up<<<1, 1>>>(x);
    OK(cudaMemcpyFromSymbol(&count, counter, 4));
    EXPECT(first(x) == 15 && count == 6);
    OK(cudaMemcpyToSymbolAsync(table, x, 4, 0, cudaMemcpyDeviceToDevice));
    OK(cudaGetSymbolAddress((void **)&address, table));
    OK(cudaGetSymbolSize(&size, table));
    EXPECT(first(address) == 15 && size == 16);
    FAILS(cudaMemcpyToSymbol(table, &value, 4, 13), InvalidValue);
    FAILS(cudaMemcpyToSymbol("table", &value, 4), InvalidSymbol);
    FAILS(cudaMemcpyToSymbol(table, &value, 4, 0, cudaMemcpyDeviceToHost), InvalidMemcpyDirection);
}

SCENARIO(host_and_device_share_a_managed_variable) {
    shared_with_host += 1;
    add_to<<<1, 1>>>(&shared_with_host);
    OK(cudaDeviceSynchronize());
    EXPECT(shared_with_host == 16);
}

SCENARIO(the_device_describes_itself) {
    cudaDeviceProp device;
    int count, number, multiprocessors, version;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDevice(&number));
    OK(cudaGetDeviceProperties(&device, number));
    OK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, number));
    OK(cudaRuntimeGetVersion(&version));
    EXPECT(count == 1 && version == 13000 && !strcmp(device.name, "Virtual GPU") && device.major == 8);
    EXPECT(multiprocessors == device.multiProcessorCount && device.maxThreadsDim[2] == 64 && device.maxGridSize[1] == 65535);
    FAILS(cudaSetDevice(1), InvalidDevice);
}

SCENARIO(much_shared_memory_must_be_asked_for) {
    constexpr int MUCH = 100 << 10;
    stage<<<1, 1, MUCH>>>(x, MUCH / 4);
    FAILS(cudaPeekAtLastError(), InvalidValue);
    OK(cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, MUCH));
    stage<<<1, 1, MUCH>>>(x, MUCH / 4);
    cudaFuncAttributes attributes;
    int blocks, grid, block;
    OK(cudaFuncGetAttributes(&attributes, stage));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, stage, 128, MUCH));
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, stage));
    EXPECT(first(x) == 3 && attributes.maxDynamicSharedSizeBytes == MUCH && blocks == 2 && block == 128 && grid == 128);
}

SCENARIO(events_and_host_functions_order_work) {
    cudaStream_t one = side_stream(), other = side_stream();
    cudaEvent_t start, filled;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&filled));
    float *memory = scratch(), milliseconds = -1;
    static int steps;
    OK(cudaEventRecord(start, one));
    fill<<<1, N, 0, one>>>(memory, 2);
    OK(cudaEventRecord(filled, one));
    OK(cudaStreamWaitEvent(other, filled));
    add<1><<<1, N, 0, other>>>(x, memory);
    OK(cudaLaunchHostFunc(other, [](void *) { steps = cudaFree(nullptr) == cudaErrorNotPermitted; }, nullptr));
    OK(cudaStreamAddCallback(other, [](cudaStream_t, cudaError_t status, void *) { steps *= 2 + status; }, nullptr, 0));
    EXPECT(cudaEventElapsedTime(&milliseconds, start, filled) == cudaErrorNotReady);
    EXPECT(cudaStreamQuery(other) == cudaErrorNotReady && cudaGetLastError() == cudaSuccess);
    OK(cudaStreamSynchronize(other));
    OK(cudaEventElapsedTime(&milliseconds, start, filled));
    EXPECT(first(x) == 2 && steps == 2 && milliseconds == 0);
    OK(cudaStreamDestroy(one));
    FAILS(cudaStreamSynchronize(one), InvalidResourceHandle);
}

SCENARIO(a_cooperative_grid_synchronises_if_it_fits) {
    int rounds = 6;
    void *arguments[] = {&x, &rounds};
    OK(cudaLaunchCooperativeKernel((void *)rotate, N, 256, arguments));
    EXPECT(first(x) == 5 && first(x + N - 1) == 4);
    FAILS(cudaLaunchCooperativeKernel((void *)rotate, N + 1, 256, arguments), CooperativeLaunchTooLarge);
    rotate<<<2, 32>>>(x, 1);
    FAILS(cudaDeviceSynchronize(), LaunchFailure);
}

SCENARIO(blocks_that_fit_the_device_may_wait_for_each_other) {
    int *counters = reinterpret_cast<int *>(x), arrivals[2];
    meet_by_hand<<<200, 32>>>(counters, false);
    meet_by_hand<<<200, 32>>>(counters + 1, true);
    OK(cudaMemcpy(arrivals, counters, sizeof arrivals, cudaMemcpyDeviceToHost));
    EXPECT(arrivals[0] == 200 && arrivals[1] == 200);
}

SCENARIO(a_block_may_wait_for_those_before_it) {
    constexpr int BLOCKS = 1000;
    int *totals, last;
    OK(cudaMalloc(&totals, BLOCKS * sizeof last));
    for (int order = 0; order < 8; order++) {
        OK(cudaMemset(totals, 0, BLOCKS * sizeof last));
        wait_for_the_block_before<<<BLOCKS, 4>>>(totals);
        OK(cudaMemcpy(&last, totals + BLOCKS - 1, sizeof last, cudaMemcpyDeviceToHost));
        EXPECT(last == BLOCKS);
    }
}

LAUNCHER(launch_from_two_threads) {
    float *memory = scratch();
    std::thread([=] { fill<<<2, N / 2>>>(memory, 2); }).join();
    add<3><<<1, N, 16>>>(x, memory);
    cudaFree(scratch());
}

LAUNCHER(launch_once) { fill<<<2, N / 2>>>(x, 2); }
LAUNCHER(count_calls) { look_up<<<1, 1>>>(x); }
LAUNCHER(overrun_scratch) { fill<<<1, N + 1>>>(scratch(), 1), fill<<<1, 1>>>(nullptr, 1); }
LAUNCHER(overrun_and_exit) { fill<<<1, N + 1>>>(x, 1); OK(cudaDeviceSynchronize()); }
LAUNCHER(free_the_argument) { cudaFree(x); }
LAUNCHER(reset_the_device) { cudaDeviceReset(); }
LAUNCHER(follow_a_device_pointer) { x[0] = 1; }
LAUNCHER(race_and_read_junk) { lose_updates<<<1, N>>>(x), add<1><<<1, N>>>(x, scratch()), fill<<<1, 1>>>(x, 1); }
LAUNCHER(copy_junk_to_the_argument) { cudaMemcpy(x, scratch(), BYTES, cudaMemcpyDeviceToDevice); }
LAUNCHER(copy_junk_to_the_host) { first(scratch()); }
LAUNCHER(copy_junk_to_scratch) { cudaMemcpy(scratch(), scratch(), BYTES, cudaMemcpyDeviceToDevice); }
LAUNCHER(add_to_junk) { publish<<<1, 1>>>(scratch(), true); }
LAUNCHER(exchange_junk) { publish<<<1, 1>>>(scratch(), false); }
LAUNCHER(ignore_a_refused_launch) { fill<<<1, 2048>>>(x, 1), cudaGetLastError(); }
LAUNCHER(exit_after_a_refused_launch) { stage<<<1, 1, 1 << 20>>>(x, 1); OK(cudaGetLastError()); }
LAUNCHER(launch_no_blocks) { fill<<<0, N>>>(x, 1); }
LAUNCHER(use_a_texture) { fetch<<<1, 1>>>(x, 0); }

LAUNCHER(make_an_array) {
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    OK(cudaMallocArray(&array, &format, 4));
}

LAUNCHER(forget_a_dependency) {
    cudaStream_t one = side_stream(), other = side_stream();
    float *memory = scratch();
    fill<<<1, N, 0, one>>>(memory, 2);
    add<1><<<1, N, 0, other>>>(x, memory);
    cudaStreamSynchronize(one);
    cudaStreamSynchronize(other);
}
