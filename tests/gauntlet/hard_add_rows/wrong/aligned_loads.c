// Assumes 32-byte alignment, which malloc does not give.
// Found as: crash
#include <immintrin.h>
void add_rows(float *out, const float *in, const float *bias, int rows, int cols) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j += 8)
            _mm256_stream_ps(out + i * cols + j,
                             _mm256_add_ps(_mm256_load_ps(in + i * cols + j), _mm256_load_ps(bias + j)));
    _mm_sfence();
}
