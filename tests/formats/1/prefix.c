void prefix(long *out, const int *x, int n) {
    for (int i = 0; i < n; i++) {
        long sum = 0;
        for (int j = 0; j <= i; j++) sum += x[j];
        out[i] = sum;
    }
}
