// Both moments in one pass, in double and relative to the first element of the row.
#include <math.h>

void layer_norm(float *y, float *means, float *inverse_stds, const float *x, const float *gain,
                const float *bias, int rows, int cols, float epsilon) {
#pragma omp parallel for schedule(dynamic, 16)
    for (int r = 0; r < rows; r++) {
        const float *in = x + (long)r * cols;
        float *out = y + (long)r * cols;
        double origin = in[0], sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (int j = 0; j < cols; j++) {
            double offset = in[j] - origin;
            sum += offset;
            squares += offset * offset;
        }
        double shift = sum / cols, mean = origin + shift;
        double inverse_std = 1 / sqrt(squares / cols - shift * shift + epsilon);
        for (int j = 0; j < cols; j++) out[j] = (in[j] - mean) * inverse_std * gain[j] + bias[j];
        means[r] = mean;
        inverse_stds[r] = inverse_std;
    }
}
