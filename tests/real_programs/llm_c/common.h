#include <stdio.h>
#include <stdlib.h>
#include <float.h>
#include <cuda_runtime.h>
#include <cuda_bf16.h>
#include <cublas_v2.h>
#include <cublasLt.h>

#define LANES 32U
#define ALL_LANES 0xFFFFFFFFU

template<class T>
__host__ __device__ T div_up(T total, T each) {
    return (total + each - 1) / each;
}

// ============================================================================
// errors

void stop_on_cuda_error(cudaError_t status, const char* file, int line) {
    if (status == cudaSuccess) { return; }
    fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}
#define gpuOk(call) (stop_on_cuda_error(call, __FILE__, __LINE__))

void blasOk(cublasStatus_t status, const char* file, int line) {
    if (status == CUBLAS_STATUS_SUCCESS) { return; }
    fprintf(stderr, "%s:%d: cuBLAS status %d\n", file, line, (int)status);
    exit(EXIT_FAILURE);
}
#define blasOk(call) { blasOk((call), __FILE__, __LINE__); }

// ============================================================================
// set by start_up

cublasHandle_t blas;
cublasLtHandle_t blas_lt;
static cublasComputeType_t blas_math = CUBLAS_COMPUTE_32F;
static void* blas_scratch = NULL;
int gpu_generation = 0;

#if __CUDA_ARCH__ >= 800
#define RESIDENT_BLOCKS 2
#else
#define RESIDENT_BLOCKS 1
#endif

// ============================================================================
// the type of activations and weights

#if defined(USE_BF16)
typedef __nv_bfloat16 realX;
#define BLAS_REAL CUDA_R_16BF
#elif defined(USE_FP16)
typedef half realX;
#define BLAS_REAL CUDA_R_16F
#else
typedef float realX;
#define BLAS_REAL CUDA_R_32F
#endif

// as many values as one 16-byte access moves
template<class T>
struct alignas(16) Bundle {
    static constexpr int count = 16 / sizeof(T);
    T item[count];

    __device__ T& operator[](int at) { return item[at]; }
    __device__ const T& operator[](int at) const { return item[at]; }
};
typedef Bundle<realX> bundleX;

// for data that is read once, and need not stay in the cache
template<class T>
__device__ Bundle<T> fetch_once(const T* from) {
    uint4 raw = __ldcs(reinterpret_cast<const uint4*>(from));
    Bundle<T> bundle;
    memcpy(&bundle, &raw, sizeof(raw));
    return bundle;
}

template<class T>
__device__ void put_bundle(T* to, const Bundle<T>& bundle) {
    uint4 raw;
    memcpy(&raw, &bundle, sizeof(raw));
    *reinterpret_cast<uint4*>(to) = raw;
}

// ============================================================================
// reductions: every thread takes part, and every thread gets the result

__device__ float lanes_add(float x) {
    for (int bit = 1; bit < LANES; bit <<= 1) { x += __shfl_xor_sync(ALL_LANES, x, bit); }
    return x;
}

__device__ float lanes_max(float x) {
    for (int bit = 1; bit < LANES; bit <<= 1) { x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, bit)); }
    return x;
}

template<float (*across_lanes)(float)>
__device__ inline float across_block(float x, float neutral = 0.0f) {
    __shared__ float of_warp[LANES];
    x = across_lanes(x);
    if (threadIdx.x % LANES == 0) { of_warp[threadIdx.x / LANES] = x; }
    __syncthreads();
    unsigned lane = threadIdx.x % LANES;
    return across_lanes(lane * LANES < blockDim.x ? of_warp[lane] : neutral);
}

// ============================================================================
// for main

void start_up() {
    srand(7);
    cudaDeviceProp props;
    gpuOk(cudaGetDeviceProperties(&props, 0));
    gpu_generation = props.major;
    blasOk(cublasCreate(&blas));
    blasOk(cublasLtCreate(&blas_lt));
    gpuOk(cudaMalloc(&blas_scratch, 4 << 20));
    if (gpu_generation >= 8) { blas_math = CUBLAS_COMPUTE_32F_FAST_TF32; }
}

float* random_floats(size_t count) {
    float* values = (float*)malloc(count * sizeof(float));
    for (size_t i = 0; i < count; i++) { values[i] = rand() / (0.5f * RAND_MAX) - 1.0f; }
    return values;
}

template<class T>
[[nodiscard]] T* upload(const float* values, size_t count) {
    T* staged = new T[count];
    for (size_t i = 0; i < count; i++) { staged[i] = (T)values[i]; }
    T* on_gpu;
    gpuOk(cudaMalloc(&on_gpu, count * sizeof(T)));
    gpuOk(cudaMemcpy(on_gpu, staged, count * sizeof(T), cudaMemcpyHostToDevice));
    delete[] staged;
    return on_gpu;
}

template<class T>
void expect_close(const char* what, const T* on_gpu, const float* wanted, size_t count, float slack) {
    T* got = new T[count];
    gpuOk(cudaMemcpy(got, on_gpu, count * sizeof(T), cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < count; i++) {
        if (!(fabsf((float)got[i] - wanted[i]) <= slack * (1.0f + fabsf(wanted[i])))) {
            printf("%s[%zu] is %g, and the CPU has %g\n", what, i, (float)got[i], wanted[i]);
            exit(EXIT_FAILURE);
        }
    }
    delete[] got;
}

template<class Launcher, class... Args>
float mean_ms(int runs, Launcher launcher, Args&&... args) {
    cudaEvent_t before, after;
    gpuOk(cudaEventCreate(&before));
    gpuOk(cudaEventCreate(&after));
    gpuOk(cudaEventRecord(before));
    for (int run = 0; run < runs; run++) { launcher(args...); }
    gpuOk(cudaEventRecord(after));
    gpuOk(cudaEventSynchronize(after));
    float ms;
    gpuOk(cudaEventElapsedTime(&ms, before, after));
    return ms / runs;
}
