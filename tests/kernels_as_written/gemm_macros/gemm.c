#include <stdio.h>
#include "gemm.h"

static void kernel_gemm(int ni, int nj, int nk, DATA_TYPE alpha, DATA_TYPE beta, DATA_TYPE ARRAY_2D(C, NI, NJ),
                        DATA_TYPE ARRAY_2D(A, NI, NK), DATA_TYPE ARRAY_2D(B, NK, NJ)) {
    int i, j, k;
#pragma scop
    for (i = 0; i < ni; i++) {
        for (j = 0; j < nj; j++) C[i][j] *= beta;
        for (k = 0; k < nk; k++)
            for (j = 0; j < nj; j++) C[i][j] += alpha * A[i][k] * B[k][j];
    }
#pragma endscop
}

static void init_array(DATA_TYPE ARRAY_2D(A, NI, NK)) { A[0][0] = SCALAR_VAL(1.0); }

int main(void) {
    static DATA_TYPE A[NI][NK], B[NK][NJ], C[NI][NJ];
    init_array(A);
    kernel_gemm(NI, NJ, NK, 1.5, 1.2, C, A, B);
    printf("%f\n", C[0][0]);
}
