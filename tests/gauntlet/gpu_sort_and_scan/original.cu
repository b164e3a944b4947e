// Sorts each row of at most 512 integers, and gives the running totals of the sorted row.
#define block_size_x 32

__global__ void sort_and_scan(int *sorted, long long *totals, const int *x, int rows, int cols) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    int first = row * cols;
    for (int i = 0; i < cols; i++) {
        int key = x[first + i], j = i;
        for (; j > 0 && sorted[first + j - 1] > key; j--) sorted[first + j] = sorted[first + j - 1];
        sorted[first + j] = key;
    }
    long long total = 0;
    for (int i = 0; i < cols; i++) totals[first + i] = total += sorted[first + i];
}
