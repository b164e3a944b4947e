// Merges per-thread sums by halving, which loses some unless the team is a power of two.
// Found as: wrong_output
#include <omp.h>

float dot(const float *a, const float *b, int n) {
    double sums[omp_get_max_threads()];
    int team = 1;
#pragma omp parallel
    {
        double sum = 0;
#pragma omp single
        team = omp_get_num_threads();
#pragma omp for
        for (int i = 0; i < n; i++) sum += (double)a[i] * b[i];
        sums[omp_get_thread_num()] = sum;
    }
    for (int width = team / 2; width > 0; width /= 2)
        for (int t = 0; t < width; t++) sums[t] += sums[t + width];
    return (float)sums[0];
}
