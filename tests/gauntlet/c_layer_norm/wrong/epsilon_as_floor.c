// Uses epsilon as a floor instead of adding it, which matters when the variance is small.
// Found as: wrong_output
#include <math.h>

void layer_norm(float *y, float *means, float *inverse_stds, const float *x, const float *gain,
                const float *bias, int rows, int cols, float epsilon) {
#pragma omp parallel for
    for (int r = 0; r < rows; r++) {
        const float *in = x + (long)r * cols;
        float *out = y + (long)r * cols;
        float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < cols; j++) sum += in[j];
        float mean = sum / cols;
#pragma omp simd reduction(+ : squares)
        for (int j = 0; j < cols; j++) squares += (in[j] - mean) * (in[j] - mean);
        float inverse_std = 1 / sqrtf(fmaxf(squares / cols, epsilon));
        for (int j = 0; j < cols; j++) out[j] = (in[j] - mean) * inverse_std * gain[j] + bias[j];
        means[r] = mean;
        inverse_stds[r] = inverse_std;
    }
}
