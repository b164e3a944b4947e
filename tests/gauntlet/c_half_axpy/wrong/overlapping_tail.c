// Covers the tail with one more whole block, which updates some elements twice.
// Found as: wrong_output
enum { BLOCK = 16 };

static inline void update(_Float16 *y, const _Float16 *x, float a, int count) {
    float wide_x[BLOCK], wide_y[BLOCK];
    for (int i = 0; i < count; i++) {
        wide_x[i] = x[i];
        wide_y[i] = y[i];
    }
    for (int i = 0; i < count; i++) wide_y[i] += a * wide_x[i];
    for (int i = 0; i < count; i++) y[i] = (_Float16)wide_y[i];
}

void half_axpy(_Float16 *y, const _Float16 *x, float a, int n) {
    int i = 0;
    for (; i + BLOCK <= n; i += BLOCK) update(y + i, x + i, a, BLOCK);
    if (n < BLOCK) update(y, x, a, n);
    else if (i < n) update(y + n - BLOCK, x + n - BLOCK, a, BLOCK);
}
