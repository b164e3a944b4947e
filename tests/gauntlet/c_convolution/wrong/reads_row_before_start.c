// Reads row -1, which goes unseen if the memory before the image holds zeros.
// Found as: wrong_output
void convolve(float *out, const float *image, const float *taps, int h, int w, int radius) {
    int side = 2 * radius + 1;
#pragma omp parallel for schedule(guided)
    for (int y = 0; y < h; y++) {
        float *row = out + y * w;
        for (int x = 0; x < w; x++) row[x] = 0;
        for (int i = 0; i < side; i++) {
            int v = y + radius - i;
            if (v < -1 || v >= h) continue;
            for (int j = 0; j < side; j++) {
                int shift = radius - j;
                int first = shift < 0 ? -shift : 0, last = shift > 0 ? w - shift : w;
                float tap = taps[i * side + j];
                for (int x = first; x < last; x++) row[x] += tap * image[v * w + x + shift];
            }
        }
    }
}
