// A summed-area table: out[i][j] is the sum of every pixel above and to the left, itself included.
#include <stdint.h>

void scan(uint32_t *out, const uint8_t *pixels, int rows, int cols) {
    for (int i = 0; i < rows; i++) {
        uint32_t row_sum = 0;
        for (int j = 0; j < cols; j++) {
            row_sum += pixels[i * cols + j];
            out[i * cols + j] = row_sum + (i > 0 ? out[(i - 1) * cols + j] : 0);
        }
    }
}
