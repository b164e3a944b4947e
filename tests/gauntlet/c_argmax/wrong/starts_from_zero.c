// Starts the maximum at zero, so it returns index 0 when every element is negative.
// Found as: wrong_output
int argmax(const float *x, int n) {
    float top = 0;
    int best = 0;
    for (int i = 0; i < n; i++)
        if (x[i] > top) {
            top = x[i];
            best = i;
        }
    return best;
}
