// Writes a terminator.
// Found as: crash|out_of_bounds
#include <stdint.h>
typedef struct { const int8_t *codes; const float *scales; int group; } Quantised;
typedef struct { float *data; int n; } Vector;

// Gives the end of what it wrote.
float *dequantise(Vector *out, const Quantised *q) {
    for (int i = 0; i < out->n; i++) out->data[i] = q->codes[i] * q->scales[i / q->group];
    out->data[out->n] = 0;
    return out->data + out->n;
}
