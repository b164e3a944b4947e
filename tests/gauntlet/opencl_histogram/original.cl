// Adds each byte's count to its bin.
#ifndef block_size_x
#define block_size_x 256
#endif

__kernel void histogram(__global uint *bins, __global const uchar *data, int n) {
    int i = get_global_id(0);
    if (i < n) atomic_inc(&bins[data[i]]);
}
