// So is Thrust. The sum comes to the host and goes back.
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

__global__ void add(int *total, int part) { *total += part; }

void sum(int *total, const int *x, int n) { add<<<1, 1>>>(total, thrust::reduce(thrust::device, x, x + n)); }
