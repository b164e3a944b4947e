// Keeps two partial sums, and adds the odd element last.
void matvec(double *y, double **a, const double *x, const double *bias, int rows, int cols) {
    for (int i = 0; i < rows; i++) {
        const double *row = a[i];
        double even = 0, odd = 0;
        int j = 0;
        for (; j + 1 < cols; j += 2) even += row[j] * x[j], odd += row[j + 1] * x[j + 1];
        if (j < cols) even += row[j] * x[j];
        y[i] = even + odd + (bias ? bias[i] : 0);
    }
}
