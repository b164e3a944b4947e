// An OpenMP reduction in double.
float dot(const float *a, const float *b, int n) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += (double)a[i] * b[i];
    return (float)sum;
}
