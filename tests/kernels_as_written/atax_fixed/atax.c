#ifndef M
#define M 116
#endif
#ifndef N
#define N 124
#endif
typedef double real_t;
typedef real_t row_t[N];

void atax(row_t A[M], real_t x[static N], real_t y[N]) {
    for (int j = 0; j < N; j++) y[j] = 0;
    for (int i = 0; i < M; i++) {
        real_t sum = 0;
        for (int j = 0; j < N; j++) sum += A[i][j] * x[j];
        for (int j = 0; j < N; j++) y[j] += A[i][j] * sum;
    }
}
