#include <math.h>
#include <stddef.h>

int cholesky(size_t n, double (*a)[n]) {
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            for (size_t k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
            if (i > j) a[i][j] /= a[j][j];
        }
        if (a[i][i] <= 0) return -1;
        a[i][i] = sqrt(a[i][i]);
    }
    return 0;
}
