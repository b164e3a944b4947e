static int lanes_used() { return LANES; }

static double dot(const double *a, const double *b, int n) {
    double sums[LANES] = {0}, total = 0;
    for (int i = 0; i < n; i++) sums[i % LANES] += a[i] * b[i];
    for (double sum : sums) total += sum;
    return total;
}
