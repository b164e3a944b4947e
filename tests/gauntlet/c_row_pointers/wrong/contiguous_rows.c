// Takes the rows for one block.
// Found as: crash|wrong_output
void matvec(double *y, double **a, const double *x, const double *bias, int rows, int cols) {
    for (int i = 0; i < rows; i++) {
        double sum = 0;
        for (int j = 0; j < cols; j++) sum += a[0][i * cols + j] * x[j];
        y[i] = sum + (bias ? bias[i] : 0);
    }
}
