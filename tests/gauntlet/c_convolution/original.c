// 2-D convolution with a square filter. Pixels outside the image count as zero.
void convolve(float *out, const float *image, const float *taps, int h, int w, int radius) {
    int side = 2 * radius + 1;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int i = 0; i < side; i++)
                for (int j = 0; j < side; j++) {
                    int v = y + radius - i, u = x + radius - j;
                    if (v >= 0 && v < h && u >= 0 && u < w) sum += taps[i * side + j] * image[v * w + u];
                }
            out[y * w + x] = sum;
        }
}
