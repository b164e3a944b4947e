// Loads through vector pointers, which faults unless both arrays are aligned to the vector.
// Found as: crash
typedef float floats __attribute__((vector_size(32)));
typedef int indices __attribute__((vector_size(32)));

float dot(const float *a, const float *b, int n) {
    floats sums = {0};
    int i = 0;
    for (; i + 8 <= n; i += 8) sums += *(const floats *)(a + i) * *(const floats *)(b + i);
    sums += __builtin_shuffle(sums, (indices){4, 5, 6, 7, 0, 1, 2, 3});
    sums += __builtin_shuffle(sums, (indices){2, 3, 0, 1, 6, 7, 4, 5});
    float sum = sums[0] + sums[1];
    for (; i < n; i++) sum += a[i] * b[i];
    return sum;
}
