// The mean and the variance of each row.
void reduction(float *mean, float *variance, const float *x, int rows, int cols) {
    for (int i = 0; i < rows; i++) {
        float sum = 0;
        for (int j = 0; j < cols; j++) sum += x[i * cols + j];
        mean[i] = sum / cols;
        float squares = 0;
        for (int j = 0; j < cols; j++) squares += (x[i * cols + j] - mean[i]) * (x[i * cols + j] - mean[i]);
        variance[i] = squares / cols;
    }
}
