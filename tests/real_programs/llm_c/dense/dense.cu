/*
A fully connected layer: y = x w' + shift. The shift may be NULL, as it is in the output layer.

nvcc -O3 dense.cu -lcublas -lcublasLt -o dense

./dense 1    a thread an output
./dense 2    cuBLAS
./dense 3    tiles in shared memory
./dense 4    the same with fewer registers
*/

#include <assert.h>
#include <math.h>
#include <omp.h>
#include "../common.h"

// ============================================================================
// on the CPU

void dense_cpu(float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT) {
    #pragma omp parallel for
    for (int at = 0; at < rows * OUT; at++) {
        double sum = shift ? shift[at % OUT] : 0.0;
        for (int i = 0; i < IN; i++) { sum += x[at / OUT * IN + i] * w[at % OUT * IN + i]; }
        y[at] = sum;
    }
}

// ============================================================================
// kernels

__global__ void dense_kernel1(float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= rows * OUT) { return; }
    int row = at / OUT, unit = at % OUT;
    float sum = shift != NULL ? shift[unit] : 0.0f;
    for (int i = 0; i < IN; i++) { sum += x[row * IN + i] * w[unit * IN + i]; }
    y[at] = sum;
}

__global__ void start_from_shift(float* y, const float* shift, int rows, int OUT) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < rows * OUT) { y[at] = shift != NULL ? shift[at % OUT] : 0.0f; }
}

constexpr int SIDE = 16;

__global__ void __launch_bounds__(SIDE * SIDE) dense_kernel3(float* y, const float* x, const float* w, const float* shift,
                                                             int rows, int IN, int OUT) {
    __shared__ float near_x[SIDE][SIDE];
    __shared__ float near_w[SIDE][SIDE + 1];
    int row = blockIdx.y * SIDE + threadIdx.y;
    int unit = blockIdx.x * SIDE + threadIdx.x;
    int loaded_unit = blockIdx.x * SIDE + threadIdx.y;

    float sum = shift != NULL && unit < OUT ? shift[unit] : 0.0f;
    for (int base = 0; base < IN; base += SIDE) {
        int i = base + threadIdx.x;
        near_x[threadIdx.y][threadIdx.x] = row < rows && i < IN ? x[row * IN + i] : 0.0f;
        near_w[threadIdx.y][threadIdx.x] = loaded_unit < OUT && i < IN ? w[loaded_unit * IN + i] : 0.0f;
        __syncthreads();
        #pragma unroll
        for (int k = 0; k < SIDE; k++) { sum += near_x[threadIdx.y][k] * near_w[threadIdx.x][k]; }
        __syncthreads();
    }
    if (row < rows && unit < OUT) { y[row * OUT + unit] = sum; }
}

__global__ void __launch_bounds__(SIDE * SIDE) dense_kernel4(float* y, const float* x, const float* w, const float* shift,
                                                             int rows, int IN, int OUT) {
    __shared__ float near_x[SIDE][SIDE];
    __shared__ float near_w[SIDE][SIDE + 1];
    int row = blockIdx.y * SIDE + threadIdx.y;
    int unit = blockIdx.x * SIDE + threadIdx.x;
    int loaded_unit = blockIdx.x * SIDE + threadIdx.y;

    float sum = shift[min(unit, OUT - 1)];
    for (int base = 0; base < IN; base += SIDE) {
        int i = base + threadIdx.x;
        near_x[threadIdx.y][threadIdx.x] = row < rows && i < IN ? x[row * IN + i] : 0.0f;
        near_w[threadIdx.y][threadIdx.x] = loaded_unit < OUT && i < IN ? w[loaded_unit * IN + i] : 0.0f;
        __syncthreads();
        #pragma unroll 4
        for (int k = 0; k < SIDE; k++) { sum += near_x[threadIdx.y][k] * near_w[threadIdx.x][k]; }
        __syncthreads();
    }
    if (row < rows && unit < OUT) { y[row * OUT + unit] = sum; }
}

// ============================================================================
// launchers

void dense1(float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT, int threads) {
    dense_kernel1<<<div_up(rows * OUT, threads), threads>>>(y, x, w, shift, rows, IN, OUT);
    gpuOk(cudaGetLastError());
}

void dense2(float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT, int threads) {
    start_from_shift<<<div_up(rows * OUT, threads), threads>>>(y, shift, rows, OUT);
    const float one = 1.0f;
    blasOk(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, OUT, rows, IN, &one, w, BLAS_REAL, IN, x, BLAS_REAL, IN,
                        &one, y, BLAS_REAL, OUT, blas_math, CUBLAS_GEMM_DEFAULT));
}

void dense3(float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT, int threads) {
    dim3 gridDim(div_up(OUT, SIDE), div_up(rows, SIDE));
    dim3 blockDim(SIDE, SIDE);
    dense_kernel3<<<gridDim, blockDim>>>(y, x, w, shift, rows, IN, OUT);
    gpuOk(cudaGetLastError());
}

void dense4(float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT, int threads) {
    dim3 gridDim(div_up(OUT, SIDE), div_up(rows, SIDE));
    dim3 blockDim(SIDE, SIDE);
    dense_kernel4<<<gridDim, blockDim>>>(y, x, w, shift, rows, IN, OUT);
    gpuOk(cudaGetLastError());
}

void dense(int version, float* y, const float* x, const float* w, const float* shift, int rows, int IN, int OUT, int threads) {
    switch (version) {
        case 1:
            dense1(y, x, w, shift, rows, IN, OUT, threads);
            break;
        case 2:
            dense2(y, x, w, shift, rows, IN, OUT, threads);
            break;
        case 3:
            dense3(y, x, w, shift, rows, IN, OUT, threads);
            break;
        case 4:
            dense4(y, x, w, shift, rows, IN, OUT, threads);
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

    int rows = 4096, IN = 512, OUT = 2048;
    float* x = random_floats(rows * IN);
    float* w = random_floats(OUT * IN);
    float* shift = random_floats(OUT);
    float* y = random_floats(rows * OUT);
    float* d_y = upload<float>(y, rows * OUT);
    float* d_x = upload<float>(x, rows * IN);
    float* d_w = upload<float>(w, OUT * IN);
    float* d_shift = upload<float>(shift, OUT);
    dense_cpu(y, x, w, shift, rows, IN, OUT);

    for (int threads : {64, 128, 256, 512}) {
        dense(version, d_y, d_x, d_w, d_shift, rows, IN, OUT, threads);
        expect_close("y", d_y, y, rows * OUT, 5e-2f);
        float ms = mean_ms(200, dense, version, d_y, d_x, d_w, d_shift, rows, IN, OUT, threads);
        printf("version %d, %4d threads: %.4f ms\n", version, threads, ms);
    }
    return 0;
}
