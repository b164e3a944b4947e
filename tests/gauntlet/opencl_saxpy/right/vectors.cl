// Aligned vectors of four, and then the tail.
#define grid_div_x (4 * block_size_x)

__kernel void saxpy(__global float *y, __global const float *x, float a, int n) {
    int v = get_global_id(0);
    if (4 * v + 4 <= n)
        ((__global float4 *)y)[v] += a * ((__global const float4 *)x)[v];
    else
        for (int i = 4 * v; i < n; i++) y[i] += a * x[i];
}
