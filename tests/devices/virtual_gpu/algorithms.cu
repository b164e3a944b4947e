// CUB's device-wide algorithms and Thrust's, for test_runtime.py. Each scenario checks itself against the host's.
#include <thrust/device_vector.h>
#include <thrust/inner_product.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <algorithm>
#include <cstdio>
#include <cub/cub.cuh>
#include <numeric>
#include <vector>

#define SCENARIO(name) extern "C" void name(float *x)
#define EXPECT(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)

using Numbers = std::vector<int>;

constexpr int N = 100003;

static Numbers made_up() {
    Numbers numbers(N);
    for (int i = 0; i < N; i++) numbers[i] = (i * 2654435761u >> 12) % 1000;
    return numbers;
}

// `algorithm` is first asked for the size of its storage. Gives the first `count` results.
template <class Algorithm> static Numbers through(size_t count, Algorithm algorithm) {
    int *in, *out;
    void *storage = nullptr;
    size_t bytes = 0;
    Numbers results(count);
    cudaMalloc(&in, N * sizeof(int)), cudaMalloc(&out, (N + 1) * sizeof(int));
    cudaMemcpy(in, made_up().data(), N * sizeof(int), cudaMemcpyHostToDevice);
    EXPECT(algorithm(storage, bytes, in, out) == cudaSuccess);
    cudaMalloc(&storage, bytes);
    EXPECT(algorithm(storage, bytes, in, out) == cudaSuccess);
    EXPECT(cudaMemcpy(results.data(), out, count * sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess);
    cudaFree(storage), cudaFree(out), cudaFree(in);
    return results;
}

#define CUB(call, ...) [](void *storage, size_t &bytes, int *in, int *out) { return cub::call(storage, bytes, __VA_ARGS__); }

struct IsSmall {
    __host__ __device__ bool operator()(int number) const { return number < 100; }
};

SCENARIO(cub_reduces) {
    const Numbers numbers = made_up();
    EXPECT(through(1, CUB(DeviceReduce::Sum, in, out, N))[0] == std::accumulate(numbers.begin(), numbers.end(), 0));
}

SCENARIO(cub_scans) {
    Numbers sums = made_up();
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    EXPECT(through(N, CUB(DeviceScan::InclusiveSum, in, out, N)) == sums);
}

SCENARIO(cub_selects) {
    Numbers small;
    for (int number : made_up())
        if (IsSmall()(number)) small.push_back(number);
    EXPECT(through(small.size(), CUB(DeviceSelect::If, in, out, out + N, N, IsSmall())) == small);
}

SCENARIO(cub_counts) {
    Numbers bins(10);
    for (int number : made_up()) bins[number / 100]++;
    EXPECT(through(10, CUB(DeviceHistogram::HistogramEven, in, out, 11, 0, 1000, N)) == bins);
}

SCENARIO(thrust_sorts_a_vector) {
    Numbers numbers = made_up(), sorted(N);
    thrust::device_vector<int> on_device(numbers.begin(), numbers.end());
    thrust::sort(on_device.begin(), on_device.end());
    thrust::copy(on_device.begin(), on_device.end(), sorted.begin());
    std::sort(numbers.begin(), numbers.end());
    EXPECT(sorted == numbers);
}

SCENARIO(thrust_works_on_device_pointers) {
    thrust::sequence(thrust::device, x, x + 64);
    thrust::transform(thrust::device, x, x + 64, x, thrust::negate<float>());
    EXPECT(thrust::reduce(thrust::device, x, x + 64) == -2016);
    EXPECT(thrust::inner_product(thrust::device, x, x + 4, x, 0.f) == 14);
}
