// The last vector ends past the array.
// Found as: crash|out_of_bounds|wrong_output
#define grid_div_x (4 * block_size_x)

__kernel void saxpy(__global float *y, __global const float *x, float a, int n) {
    int v = get_global_id(0);
    if (4 * v < n) ((__global float4 *)y)[v] += a * ((__global const float4 *)x)[v];
}
