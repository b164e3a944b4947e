// Keeps the products in the matrix.
// Found as: input_changed, a[0][0]
void matvec(double *y, double **a, const double *x, const double *bias, int rows, int cols) {
    for (int i = 0; i < rows; i++) {
        double sum = 0;
        for (int j = 0; j < cols; j++) sum += a[i][j] *= x[j];
        y[i] = sum + (bias ? bias[i] : 0);
    }
}
