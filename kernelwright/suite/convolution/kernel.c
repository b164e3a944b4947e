// Slides a square filter of `size` over an image that is `size - 1` larger than the output each way.
void convolution(float *out, const float *image, const float *filter, int rows, int cols, int size) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) {
            float sum = 0;
            for (int u = 0; u < size; u++)
                for (int v = 0; v < size; v++) sum += image[(i + u) * (cols + size - 1) + j + v] * filter[u * size + v];
            out[i * cols + j] = sum;
        }
}
