/*
Scales each token's D channels to a root mean square of 1, then by a learnt gain.

nvcc -O3 rms_scale.cu -lcublas -lcublasLt -o rms_scale

./rms_scale 1    a thread a token
./rms_scale 2    a warp a token
./rms_scale 3    the gains in shared memory
*/

#include <assert.h>
#include <math.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#define USE_BF16
#include "../common.h"

// ============================================================================
// on the CPU

#define RMS_EPS 1e-5f

void rms_scale_cpu(float* out, const float* x, const float* gain, int rows, int D) {
    for (int row = 0; row < rows; row++, x += D, out += D) {
        double squares = 0.0;
        for (int d = 0; d < D; d++) { squares += x[d] * x[d]; }
        for (int d = 0; d < D; d++) { out[d] = x[d] / sqrt(squares / D + RMS_EPS) * gain[d]; }
    }
}

// ============================================================================
// kernels

__global__ void rms_scale_kernel1(realX* out, float* inv_rms, const realX* x, const realX* gain, int rows, int D) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) { return; }
    float squares = 0.0f;
    for (int d = 0; d < D; d++) { squares += (float)x[row * D + d] * (float)x[row * D + d]; }
    float factor = rsqrtf(squares / D + RMS_EPS);
    inv_rms[row] = factor; // for the backward pass
    for (int d = 0; d < D; d++) { out[row * D + d] = (realX)((float)x[row * D + d] * factor * (float)gain[d]); }
}

__global__ void rms_scale_kernel2(realX* __restrict__ out, float* __restrict__ inv_rms, const realX* __restrict__ x,
                                  const realX* __restrict__ gain, int rows, int D) {
    namespace cg = cooperative_groups;
    auto block = cg::this_thread_block();
    auto warp = cg::tiled_partition<LANES>(block);

    int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
    if (row >= rows) { return; }

    float squares = 0.0f;
    for (int d = warp.thread_rank(); d < D; d += warp.size()) {
        float v = x[row * D + d];
        squares += v * v;
    }
    float factor = rsqrtf(cg::reduce(warp, squares, cg::plus<float>{}) / D + RMS_EPS);
    if (warp.thread_rank() == 0) { __stcs(inv_rms + row, factor); }
    for (int d = warp.thread_rank(); d < D; d += warp.size()) {
        out[row * D + d] = (realX)((float)x[row * D + d] * factor * (float)gain[d]);
    }
}

__global__ void rms_scale_kernel3(realX* __restrict__ out, float* __restrict__ inv_rms, const realX* __restrict__ x,
                                  const realX* __restrict__ gain, int rows, int D) {
    namespace cg = cooperative_groups;
    auto block = cg::this_thread_block();
    auto warp = cg::tiled_partition<LANES>(block);

    extern __shared__ char room[];
    realX* near_gain = reinterpret_cast<realX*>(room);
    for (int d = threadIdx.x; d < D; d += blockDim.x) { near_gain[d] = gain[d]; }
    warp.sync();

    int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
    if (row >= rows) { return; }

    float squares = 0.0f;
    for (int d = warp.thread_rank(); d < D; d += warp.size()) {
        float v = x[row * D + d];
        squares += v * v;
    }
    float factor = rsqrtf(cg::reduce(warp, squares, cg::plus<float>{}) / D + RMS_EPS);
    if (warp.thread_rank() == 0) { __stcs(inv_rms + row, factor); }
    for (int d = warp.thread_rank(); d < D; d += warp.size()) {
        out[row * D + d] = (realX)((float)x[row * D + d] * factor * (float)near_gain[d]);
    }
}

// ============================================================================
// launchers

void rms_scale1(realX* out, float* inv_rms, const realX* x, const realX* gain, int B, int T, int D, int threads, cudaStream_t stream) {
    rms_scale_kernel1<<<div_up(B * T, threads), threads, 0, stream>>>(out, inv_rms, x, gain, B * T, D);
    gpuOk(cudaGetLastError());
}

void rms_scale2(realX* out, float* inv_rms, const realX* x, const realX* gain, int B, int T, int D, int threads, cudaStream_t stream) {
    assert(threads % LANES == 0);
    const int blocks = div_up(B * T, threads / (int)LANES);
    rms_scale_kernel2<<<blocks, threads, 0, stream>>>(out, inv_rms, x, gain, B * T, D);
    gpuOk(cudaGetLastError());
}

void rms_scale3(realX* out, float* inv_rms, const realX* x, const realX* gain, int B, int T, int D, int threads, cudaStream_t stream) {
    assert(threads % LANES == 0);
    const int blocks = div_up(B * T, threads / (int)LANES);
    const size_t room = D * sizeof(realX);
    // above 48 KiB, shared memory must be asked for
    gpuOk(cudaFuncSetAttribute(rms_scale_kernel3, cudaFuncAttributeMaxDynamicSharedMemorySize, room));
    rms_scale_kernel3<<<blocks, threads, room, stream>>>(out, inv_rms, x, gain, B * T, D);
    gpuOk(cudaGetLastError());
}

void rms_scale(int version, realX* out, float* inv_rms, const realX* x, const realX* gain, int B, int T, int D, int threads, cudaStream_t stream) {
    switch (version) {
        case 1:
            rms_scale1(out, inv_rms, x, gain, B, T, D, threads, stream);
            break;
        case 2:
            rms_scale2(out, inv_rms, x, gain, B, T, D, threads, stream);
            break;
        case 3:
            rms_scale3(out, inv_rms, x, gain, B, T, D, threads, stream);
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

    int B = 4, T = 1024, D = 1024;
    float* x = random_floats(B * T * D);
    float* gain = random_floats(D);
    float* out = random_floats(B * T * D);
    realX* d_out = upload<realX>(out, B * T * D);
    float* d_inv_rms = upload<float>(out, B * T);
    realX* d_x = upload<realX>(x, B * T * D);
    realX* d_gain = upload<realX>(gain, D);
    rms_scale_cpu(out, x, gain, B * T, D);

    cudaStream_t stream;
    gpuOk(cudaStreamCreate(&stream));

    for (int threads : {64, 128, 256, 512}) {
        rms_scale(version, d_out, d_inv_rms, d_x, d_gain, B, T, D, threads, stream);
        expect_close("out", d_out, out, B * T * D, 2e-2f);
        float ms = mean_ms(200, rms_scale, version, d_out, d_inv_rms, d_x, d_gain, B, T, D, threads, stream);
        printf("version %d, %4d threads: %.4f ms\n", version, threads, ms);
    }
    return 0;
}
