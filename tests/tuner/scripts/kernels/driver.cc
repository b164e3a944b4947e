#include "kernels/dot.cc"

float driver(double *result, const double *a, const double *b, int n) {
    *result = dot(a, b, n);
    return 8.0f / lanes_used();
}
