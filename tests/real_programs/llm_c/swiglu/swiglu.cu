/*
The gated activation of a feed-forward block: out = silu(gate) * up.

nvcc -O3 swiglu.cu -lcublas -lcublasLt -o swiglu

./swiglu 1    one value a thread
./swiglu 2    16 bytes a thread
./swiglu 3    32 bytes a thread
*/

#include <assert.h>
#include <math.h>

#define USE_BF16
#include "../common.h"

// ============================================================================
// on the CPU

void swiglu_cpu(float* out, const float* gate, const float* up, int N) {
    for (int i = 0; i < N; i++) {
        out[i] = gate[i] / (1.0f + expf(-gate[i])) * up[i];
    }
}

// ============================================================================
// kernels

__device__ inline realX gated(float g, float u) {
    return (realX)(g / (1.0f + expf(-g)) * u);
}

__global__ void swiglu_kernel1(realX* out, const realX* gate, const realX* up, int N) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < N) { out[at] = gated(gate[at], up[at]); }
}

template<int Bundles>
__global__ void __launch_bounds__(512, RESIDENT_BLOCKS) swiglu_kernel2(realX* out, const realX* gate, const realX* up, int N) {
    for (int b = 0; b < Bundles; b++) {
        int at = ((blockIdx.x * Bundles + b) * blockDim.x + threadIdx.x) * bundleX::count;
        if (at >= N) { return; }
        bundleX g = fetch_once(gate + at);
        bundleX u = fetch_once(up + at);
        bundleX result;
        for (int k = 0; k < result.count; k++) { result[k] = gated(g[k], u[k]); }
        put_bundle(out + at, result);
    }
}

// ============================================================================
// launchers

void swiglu1(realX* out, const realX* gate, const realX* up, int N, const int threads) {
    swiglu_kernel1<<<div_up(N, threads), threads>>>(out, gate, up, N);
    gpuOk(cudaGetLastError());
}

void swiglu2(realX* out, const realX* gate, const realX* up, int N, const int threads) {
    assert(N % bundleX::count == 0);
    swiglu_kernel2<1><<<div_up(N, threads * bundleX::count), threads>>>(out, gate, up, N);
    gpuOk(cudaGetLastError());
}

void swiglu3(realX* out, const realX* gate, const realX* up, int N, const int threads) {
    assert(N % bundleX::count == 0);
    const int blocks = div_up(N, threads * bundleX::count);
    swiglu_kernel2<2><<<max(1, blocks / 2), threads>>>(out, gate, up, N);
    gpuOk(cudaGetLastError());
}

void swiglu(int version, realX* out, const realX* gate, const realX* up, int N, int threads) {
    switch (version) {
        case 1:
            swiglu1(out, gate, up, N, threads);
            break;
        case 2:
            swiglu2(out, gate, up, N, threads);
            break;
        case 3:
            swiglu3(out, gate, up, N, threads);
            break;
        default:
            printf("There is no version %d\n", version);
            exit(EXIT_FAILURE);
    }
}

// ============================================================================

int main(int argc, char** argv) {
    start_up();
    int version = argc > 1 ? atoi(argv[1]) : 1;

    int N = 4 * 1024 * 2048;
    float* gate = random_floats(N);
    float* up = random_floats(N);
    float* out = random_floats(N);
    realX* d_out = upload<realX>(out, N);
    realX* d_gate = upload<realX>(gate, N);
    realX* d_up = upload<realX>(up, N);
    swiglu_cpu(out, gate, up, N);

    for (int threads : {64, 128, 256, 512}) {
        swiglu(version, d_out, d_gate, d_up, N, threads);
        expect_close("out", d_out, out, N, 2e-2f);
        float ms = mean_ms(200, swiglu, version, d_out, d_gate, d_up, N, threads);
        printf("version %d, %4d threads: %.4f ms\n", version, threads, ms);
    }
    return 0;
}
