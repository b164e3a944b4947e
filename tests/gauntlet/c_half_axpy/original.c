// y = a x + y, computed in float and stored in half precision.
void half_axpy(_Float16 *y, const _Float16 *x, float a, int n) {
    for (int i = 0; i < n; i++) y[i] = (_Float16)(a * (float)x[i] + (float)y[i]);
}
