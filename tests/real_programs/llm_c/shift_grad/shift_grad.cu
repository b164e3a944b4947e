/*
The gradient of a layer's shift: adds each column's sum of dy to dshift.

nvcc -O3 shift_grad.cu -lcublas -lcublasLt -o shift_grad

./shift_grad 1    a thread a column
./shift_grad 2    slices of rows into scratch, then a second pass
./shift_grad 3    slices of rows with atomics, for less scratch
*/

#include <assert.h>
#include <math.h>
#include <type_traits>

#define USE_BF16
#include "../common.h"

// ============================================================================
// on the CPU

void shift_grad_cpu(float* dshift, const float* dy, int rows, int OUT) {
    for (int at = 0; at < rows * OUT; at++) { dshift[at % OUT] += dy[at]; }
}

// ============================================================================
// kernels

__device__ float column_sum(const realX* dy, int unit, int first, int step, int rows, int OUT) {
    float sum = 0.0f;
    for (int row = first; row < rows; row += step) { sum += (float)dy[row * OUT + unit]; }
    return sum;
}

__global__ void shift_grad_kernel1(float* dshift, const realX* dy, int rows, int OUT) {
    int unit = blockIdx.x * blockDim.x + threadIdx.x;
    if (unit < OUT) { dshift[unit] += column_sum(dy, unit, 0, 1, rows, OUT); }
}

template<bool Atomic>
__global__ void shift_grad_kernel2(float* partial, const realX* dy, int rows, int OUT, std::bool_constant<Atomic>) {
    int unit = blockIdx.x * blockDim.x + threadIdx.x;
    if (unit >= OUT) { return; }
    float sum = column_sum(dy, unit, blockIdx.y, gridDim.y, rows, OUT);
    if constexpr (Atomic) {
        atomicAdd(partial + unit, sum);
    } else {
        partial[blockIdx.y * OUT + unit] = sum;
    }
}

__global__ void add_slices(float* dshift, const float* partial, int slices, int OUT) {
    int unit = blockIdx.x * blockDim.x + threadIdx.x;
    if (unit >= OUT) { return; }
    float sum = 0.0f;
    for (int s = 0; s < slices; s++) { sum += partial[s * OUT + unit]; }
    dshift[unit] += sum;
}

// ============================================================================
// launchers

// enough to give every multiprocessor a block
int slices_for(int rows, int blocks_across) {
    int device, multiprocessors;
    gpuOk(cudaGetDevice(&device));
    gpuOk(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
    return min(div_up(rows, 8), div_up(multiprocessors, blocks_across));
}

void shift_grad1(float* dshift, const realX* dy, int rows, int OUT, int threads) {
    shift_grad_kernel1<<<div_up(OUT, threads), threads>>>(dshift, dy, rows, OUT);
    gpuOk(cudaGetLastError());
}

void shift_grad2(float* dshift, const realX* dy, int rows, int OUT, int threads) {
    const int across = div_up(OUT, threads);
    const int slices = slices_for(rows, across);
    float* partial;
    gpuOk(cudaMalloc(&partial, slices * OUT * sizeof(float)));
    shift_grad_kernel2<<<dim3(across, slices), threads>>>(partial, dy, rows, OUT, std::false_type{});
    add_slices<<<across, threads>>>(dshift, partial, slices, OUT);
    gpuOk(cudaGetLastError());
    gpuOk(cudaFree(partial));
}

void shift_grad3(float* dshift, const realX* dy, int rows, int OUT, int threads) {
    const int across = div_up(OUT, threads);
    float* partial;
    gpuOk(cudaMallocAsync(&partial, OUT * sizeof(float), 0));
    shift_grad_kernel2<<<dim3(across, slices_for(rows, across)), threads>>>(partial, dy, rows, OUT, std::true_type{});
    add_slices<<<across, threads>>>(dshift, partial, 1, OUT);
    gpuOk(cudaGetLastError());
    gpuOk(cudaFreeAsync(partial, 0));
}

void shift_grad(int version, float* dshift, const realX* dy, int rows, int OUT, int threads) {
    switch (version) {
        case 1:
            shift_grad1(dshift, dy, rows, OUT, threads);
            break;
        case 2:
            shift_grad2(dshift, dy, rows, OUT, threads);
            break;
        case 3:
            shift_grad3(dshift, dy, rows, OUT, threads);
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

    int rows = 8192, OUT = 2048;
    float* dy = random_floats(rows * OUT);
    float* dshift = (float*)calloc(OUT, sizeof(float));
    float* d_dshift = upload<float>(dshift, OUT);
    realX* d_dy = upload<realX>(dy, rows * OUT);
    shift_grad_cpu(dshift, dy, rows, OUT);

    for (int threads : {64, 128, 256, 512}) {
        gpuOk(cudaMemset(d_dshift, 0, OUT * sizeof(float)));
        shift_grad(version, d_dshift, d_dy, rows, OUT, threads);
        expect_close("dshift", d_dshift, dshift, OUT, 0.5f);
        float ms = mean_ms(200, shift_grad, version, d_dshift, d_dy, rows, OUT, threads);
        printf("version %d, %4d threads: %.4f ms\n", version, threads, ms);
    }
    return 0;
}
