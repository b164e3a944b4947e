// Takes the variance as E[x^2] - E[x]^2 in float, which cancels when the mean is large.
// Found as: wrong_output
#include <math.h>

void layer_norm(float *y, float *means, float *inverse_stds, const float *x, const float *gain,
                const float *bias, int rows, int cols, float epsilon) {
    for (int r = 0; r < rows; r++) {
        const float *in = x + (long)r * cols;
        float *out = y + (long)r * cols;
        float sum = 0, squares = 0;
        for (int j = 0; j < cols; j++) {
            sum += in[j];
            squares += in[j] * in[j];
        }
        float mean = sum / cols;
        float inverse_std = 1 / sqrtf(fmaxf(squares / cols - mean * mean, 0) + epsilon);
        for (int j = 0; j < cols; j++) out[j] = (in[j] - mean) * inverse_std * gain[j] + bias[j];
        means[r] = mean;
        inverse_stds[r] = inverse_std;
    }
}
