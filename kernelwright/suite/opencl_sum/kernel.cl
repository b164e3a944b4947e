// Adds every element to total: a tree in each block, then one atomic. The block size is a power of two.
#ifndef block_size_x
#define block_size_x 256
#endif

__kernel void sum(__global int *total, __global const int *x, int n) {
    __local int part[block_size_x];
    int t = get_local_id(0), i = get_global_id(0);
    part[t] = i < n ? x[i] : 0;
    for (int step = block_size_x / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step) part[t] += part[t + step];
    }
    if (t == 0) atomic_add(total, part[0]);
}
