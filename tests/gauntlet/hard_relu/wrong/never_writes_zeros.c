// Never writes its zeros, which shows only with negative data and a used output.
// Found as: wrong_output
void relu(float *out, const float *x, int n) {
    for (int i = 0; i < n; i++)
        if (x[i] > 0) out[i] = x[i];
}
