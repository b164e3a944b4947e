// A block to a row: CUB's BlockLoad, BlockRadixSort and BlockScan, which share their temporary storage.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#define block_size_x 128
#define grid_div_x 1

using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_TRANSPOSE>;
using Sort = cub::BlockRadixSort<int, 128, 4>;
using Scan = cub::BlockScan<long long, 128>;

__global__ void sort_and_scan(int *sorted, long long *totals, const int *x, int rows, int cols) {
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
        Scan::TempStorage scan;
    } storage;
    int first = blockIdx.x * cols, keys[4];
    Load(storage.load).Load(x + first, keys, cols, 0x7fffffff);
    __syncthreads();
    Sort(storage.sort).Sort(keys);
    __syncthreads();
    long long sums[4] = {keys[0], keys[1], keys[2], keys[3]};
    Scan(storage.scan).InclusiveSum(sums, sums);
    for (int j = 0; j < 4; j++) {
        int i = 4 * threadIdx.x + j;
        if (i < cols) sorted[first + i] = keys[j], totals[first + i] = sums[j];
    }
}
