/* Solves A x = b by LU decomposition with pivoting. Reads n, A and b. */
#include <math.h>
#include <stdio.h>

#define MOST 12

typedef struct { int n, sign, order[MOST]; double a[MOST][MOST]; } Factors;

static void swap_rows(Factors *f, int i, int j) {
    for (int k = 0; k < f->n; k++) {
        double kept = f->a[i][k];
        f->a[i][k] = f->a[j][k];
        f->a[j][k] = kept;
    }
    int place = f->order[i];
    f->order[i] = f->order[j];
    f->order[j] = place;
    f->sign = -f->sign;
}

int factorise(Factors *f) {
    f->sign = 1;
    for (int i = 0; i < f->n; i++) f->order[i] = i;
    for (int k = 0; k < f->n; k++) {
        int pivot = k;
        for (int i = k + 1; i < f->n; i++)
            if (fabs(f->a[i][k]) > fabs(f->a[pivot][k])) pivot = i;
        if (fabs(f->a[pivot][k]) < 1e-12) return 0;
        if (pivot != k) swap_rows(f, pivot, k);
        for (int i = k + 1; i < f->n; i++) {
            f->a[i][k] /= f->a[k][k];
            for (int j = k + 1; j < f->n; j++) f->a[i][j] -= f->a[i][k] * f->a[k][j];
        }
    }
    return 1;
}

void solve(const Factors *f, const double *b, double *x) {
    for (int i = 0; i < f->n; i++) {
        x[i] = b[f->order[i]];
        for (int j = 0; j < i; j++) x[i] -= f->a[i][j] * x[j];
    }
    for (int i = f->n - 1; i >= 0; i--) {
        for (int j = i + 1; j < f->n; j++) x[i] -= f->a[i][j] * x[j];
        x[i] /= f->a[i][i];
    }
}

int main(void) {
    Factors f;
    double b[MOST], x[MOST];
    if (scanf("%d", &f.n) != 1 || f.n < 1 || f.n > MOST) return 1;
    for (int i = 0; i < f.n; i++)
        for (int j = 0; j < f.n; j++)
            if (scanf("%lf", &f.a[i][j]) != 1) return 1;
    for (int i = 0; i < f.n; i++)
        if (scanf("%lf", &b[i]) != 1) return 1;
    if (!factorise(&f)) {
        puts("singular");
        return 0;
    }
    solve(&f, b, x);
    double determinant = f.sign;
    for (int i = 0; i < f.n; i++) {
        determinant *= f.a[i][i];
        printf("x%d = %.6f\n", i, x[i]);
    }
    printf("determinant %.6f\n", determinant);
    return 0;
}
