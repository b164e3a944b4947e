// The softmax of each row.
#include <math.h>

void softmax(float *out, const float *x, int rows, int cols) {
    for (int i = 0; i < rows; i++) {
        float largest = -INFINITY, sum = 0;
        for (int j = 0; j < cols; j++) largest = fmaxf(largest, x[i * cols + j]);
        for (int j = 0; j < cols; j++) {
            out[i * cols + j] = expf(x[i * cols + j] - largest);
            sum += out[i * cols + j];
        }
        for (int j = 0; j < cols; j++) out[i * cols + j] /= sum;
    }
}
