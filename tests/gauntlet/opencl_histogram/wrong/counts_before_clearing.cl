// No barrier after clearing, which works while work-item 0 runs first.
// Found as: race|wrong_output
#ifndef block_size_x
#define block_size_x 64
#endif
#define grid_size_x min(32, (n + 63) / 64)
#define local_bytes_own (256 * sizeof(uint))

__kernel void histogram(__global uint *bins, __global const uchar *data, int n, __local uint *own) {
    int t = get_local_id(0);
    if (t == 0)
        for (int bin = 0; bin < 256; bin++) own[bin] = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) atomic_inc(&own[data[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = t; bin < 256; bin += block_size_x) atomic_add(&bins[bin], own[bin]);
}
