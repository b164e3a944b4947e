#include <cstddef>

template <typename T, int UNROLL>
void axpy(std::size_t n, T a, const T *x, T *y) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < n; ++i) y[i] += a * x[i];
}
