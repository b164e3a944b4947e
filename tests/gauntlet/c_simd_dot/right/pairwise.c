// Pairwise summation over blocks, with 32 partial sums in each.
enum { LANES = 32, BLOCK = 4096 };

static float pairwise(const float *a, const float *b, int n) {
    if (n > BLOCK) {
        int half = n / 2 / LANES * LANES;
        return pairwise(a, b, half) + pairwise(a + half, b + half, n - half);
    }
    float sums[LANES] = {0};
    int i = 0;
    for (; i + LANES <= n; i += LANES)
        for (int lane = 0; lane < LANES; lane++) sums[lane] += a[i + lane] * b[i + lane];
    for (int lane = 0; i + lane < n; lane++) sums[lane] += a[i + lane] * b[i + lane];
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int lane = 0; lane < width; lane++) sums[lane] += sums[lane + width];
    return sums[0];
}

float dot(const float *a, const float *b, int n) {
    return pairwise(a, b, n);
}
