// One atomic for all the lanes that share a bin.
#ifndef block_size_x
#define block_size_x 256
#endif

__global__ void histogram(unsigned *bins, const unsigned char *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned active = __ballot_sync(0xffffffff, i < n);
    if (i >= n) return;
    int bin = x[i] / 4;
    unsigned peers = __match_any_sync(active, bin);
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&bins[bin], __popc(peers));
}
