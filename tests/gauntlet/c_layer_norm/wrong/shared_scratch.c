// All threads centre their rows in the same scratch buffer.
// Found as: race|wrong_output
#include <math.h>
#include <stdlib.h>

void layer_norm(float *y, float *means, float *inverse_stds, const float *x, const float *gain,
                const float *bias, int rows, int cols, float epsilon) {
    float *centred = malloc(sizeof *centred * cols);
#pragma omp parallel for
    for (int r = 0; r < rows; r++) {
        const float *in = x + (long)r * cols;
        float *out = y + (long)r * cols;
        float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < cols; j++) sum += in[j];
        float mean = sum / cols;
        for (int j = 0; j < cols; j++) centred[j] = in[j] - mean;
#pragma omp simd reduction(+ : squares)
        for (int j = 0; j < cols; j++) squares += centred[j] * centred[j];
        float inverse_std = 1 / sqrtf(squares / cols + epsilon);
        for (int j = 0; j < cols; j++) out[j] = centred[j] * inverse_std * gain[j] + bias[j];
        means[r] = mean;
        inverse_stds[r] = inverse_std;
    }
    free(centred);
}
