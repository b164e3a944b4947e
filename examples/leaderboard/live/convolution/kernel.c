// The suite's convolution. A tile of the output stays in registers while the filter passes.
static inline void tile(float *restrict out, const float *image, const float *filter, int cols, int size, int height,
                        int width) {
    float sum[ROWS][COLS] = {{0}};
    for (int outer = 0; outer < size; outer++)
        for (int inner = 0; inner < size; inner++) {
            int u = ROW_FIRST ? outer : inner, v = ROW_FIRST ? inner : outer;
            for (int r = 0; r < height; r++)
#pragma omp simd simdlen(WIDTH)
                for (int s = 0; s < width; s++)
                    sum[r][s] += image[(r + u) * (cols + size - 1) + s + v] * filter[u * size + v];
        }
    for (int r = 0; r < height; r++)
        for (int s = 0; s < width; s++) out[r * cols + s] = sum[r][s];
}

void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
    for (int i = 0; i < rows; i += ROWS)
        for (int j = 0; j < cols; j += COLS) {
            const float *corner = image + i * (cols + size - 1) + j;
            if (i + ROWS <= rows && j + COLS <= cols)
                tile(out + i * cols + j, corner, filter, cols, size, ROWS, COLS);
            else
                for (int r = 0; r < ROWS && i + r < rows; r++)
                    tile(out + (i + r) * cols + j, corner + r * (cols + size - 1), filter, cols, size, 1,
                         cols - j < COLS ? cols - j : COLS);
        }
}
