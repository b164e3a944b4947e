// Rounds each product to half precision, which overflows or vanishes away from unit scale.
// Found as: wrong_output
float dot(const float *a, const float *b, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += (float)(_Float16)(a[i] * b[i]);
    return (float)sum;
}
