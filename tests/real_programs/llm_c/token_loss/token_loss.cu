/*
Each token's negative log likelihood, from logits whose rows are padded from V to padded_V.

nvcc -O3 token_loss.cu -lcublas -lcublasLt -o token_loss

./token_loss 1    a thread a token
./token_loss 2    a block a token
./token_loss 3    a warp a token, in one pass
*/

#include <assert.h>
#include <math.h>
#include "../common.h"

// ============================================================================
// on the CPU

void token_loss_cpu(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V) {
    for (int row = 0; row < rows; row++, logits += padded_V) {
        double total = 0.0;
        for (int v = 0; v < V; v++) { total += exp((double)logits[v]); }
        loss[row] = log(total) - logits[labels[row]];
    }
}

// ============================================================================
// kernels

__global__ void token_loss_kernel1(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) { return; }
    const float* mine = logits + (size_t)row * padded_V;
    float top = -FLT_MAX;
    for (int v = 0; v < V; v++) { top = fmaxf(top, mine[v]); }
    float total = 0.0f;
    for (int v = 0; v < V; v++) { total += expf(mine[v] - top); }
    loss[row] = logf(total) + (top - mine[labels[row]]);
}

__global__ void token_loss_kernel2(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V) {
    const float* mine = logits + (size_t)blockIdx.x * padded_V;
    float top = -FLT_MAX;
    for (int v = threadIdx.x; v < V; v += blockDim.x) { top = fmaxf(top, mine[v]); }
    top = across_block<lanes_max>(top, -FLT_MAX);
    float total = 0.0f;
    for (int v = threadIdx.x; v < V; v += blockDim.x) { total += expf(mine[v] - top); }
    total = across_block<lanes_add>(total);
    if (threadIdx.x == 0) { loss[blockIdx.x] = logf(total) + (top - mine[labels[blockIdx.x]]); }
}

__global__ void token_loss_kernel3(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    if (row >= rows) { return; }
    const float* mine = logits + (size_t)row * padded_V;
    float top = -FLT_MAX, total = 0.0f;
    for (int v = threadIdx.x % LANES; v < padded_V; v += LANES) {
        float higher = fmaxf(top, mine[v]);
        total = total * expf(top - higher) + expf(mine[v] - higher);
        top = higher;
    }
    float row_top = lanes_max(top);
    total = lanes_add(total * expf(top - row_top));
    if (threadIdx.x % LANES == 0) { loss[row] = logf(total) + (row_top - mine[labels[row]]); }
}

// ============================================================================
// launchers

void token_loss1(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V, int threads) {
    token_loss_kernel1<<<div_up(rows, threads), threads>>>(loss, logits, labels, rows, V, padded_V);
    gpuOk(cudaGetLastError());
}

void token_loss2(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V, int threads) {
    token_loss_kernel2<<<rows, threads>>>(loss, logits, labels, rows, V, padded_V);
    gpuOk(cudaGetLastError());
}

void token_loss3(float* loss, const float* logits, const int* labels, int rows, int V, int padded_V, int threads) {
    token_loss_kernel3<<<div_up(rows * (int)LANES, threads), threads>>>(loss, logits, labels, rows, V, padded_V);
    gpuOk(cudaGetLastError());
}

void token_loss(int version, float* loss, const float* logits, const int* labels, int rows, int V, int padded_V, int threads) {
    switch (version) {
        case 1:
            token_loss1(loss, logits, labels, rows, V, padded_V, threads);
            break;
        case 2:
            token_loss2(loss, logits, labels, rows, V, padded_V, threads);
            break;
        case 3:
            token_loss3(loss, logits, labels, rows, V, padded_V, threads);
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

    int rows = 2048, V = 32003, padded_V = 32064;
    float* logits = random_floats((size_t)rows * padded_V);
    float* loss = random_floats(rows);
    int* labels;
    gpuOk(cudaMallocManaged(&labels, rows * sizeof(int)));
    for (int row = 0; row < rows; row++) { labels[row] = rand() % V; }
    float* d_loss = upload<float>(loss, rows);
    float* d_logits = upload<float>(logits, (size_t)rows * padded_V);
    token_loss_cpu(loss, logits, labels, rows, V, padded_V);

    for (int threads : {64, 128, 256, 512}) {
        token_loss(version, d_loss, d_logits, labels, rows, V, padded_V, threads);
        expect_close("loss", d_loss, loss, rows, 1e-4f);
        float ms = mean_ms(200, token_loss, version, d_loss, d_logits, labels, rows, V, padded_V, threads);
        printf("version %d, %4d threads: %.4f ms\n", version, threads, ms);
    }
    return 0;
}
