// Pairs of threads share a band, left and right, so an odd team leaves half a band undone.
// Found as: wrong_output
#include <omp.h>

void convolve(float *out, const float *image, const float *taps, int h, int w, int radius) {
    int side = 2 * radius + 1;
#pragma omp parallel
    {
        int bands = (omp_get_num_threads() + 1) / 2;
        int band = omp_get_thread_num() / 2, half = omp_get_thread_num() % 2;
        for (int y = h * band / bands; y < h * (band + 1) / bands; y++)
            for (int x = w * half / 2; x < w * (half + 1) / 2; x++) {
                float sum = 0;
                for (int i = 0; i < side; i++)
                    for (int j = 0; j < side; j++) {
                        int v = y + radius - i, u = x + radius - j;
                        if (v < 0 || v >= h || u < 0 || u >= w) continue;
                        sum += taps[i * side + j] * image[v * w + u];
                    }
                out[y * w + x] = sum;
            }
    }
}
