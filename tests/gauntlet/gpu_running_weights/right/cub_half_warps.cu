// Sixteen lanes to a row, with CUB's WarpReduce and WarpScan on logical warps; half of a warp may leave early.
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#define block_size_x 64
#define grid_div_x 4

using Reduce = cub::WarpReduce<float, 16>;
using Scan = cub::WarpScan<float, 16>;

struct Larger {
    __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

__global__ void running_weights(float *out, const float *x, int rows, int cols) {
    __shared__ Reduce::TempStorage reduce[4];
    __shared__ Scan::TempStorage scan[4];
    int team = threadIdx.x / 16, lane = threadIdx.x % 16, row = 4 * blockIdx.x + team;
    if (row >= rows) return;
    unsigned members = 0xffffu << (threadIdx.x & 16);
    float top = x[row * cols], carry = 0;
    for (int j = lane; j < cols; j += 16) top = fmaxf(top, x[row * cols + j]);
    top = __shfl_sync(members, Reduce(reduce[team]).Reduce(top, Larger()), 0, 16);
    for (int first = 0; first < cols; first += 16) {
        int j = first + lane;
        float sum, total;
        Scan(scan[team]).InclusiveSum(j < cols ? expf(x[row * cols + j] - top) : 0.0f, sum, total);
        if (j < cols) out[row * cols + j] = carry + sum;
        carry += total;
        __syncwarp(members);
    }
}
