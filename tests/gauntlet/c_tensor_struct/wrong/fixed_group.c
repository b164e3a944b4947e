// Builds in the size of a group.
// Found as: wrong_output, q->group
#include <stdint.h>
typedef struct { const int8_t *codes; const float *scales; int group; } Quantised;
typedef struct { float *data; int n; } Vector;

// Gives the end of what it wrote.
float *dequantise(Vector *out, const Quantised *q) {
    for (int i = 0; i < out->n; i++) out->data[i] = q->codes[i] * q->scales[i / 32];
    return out->data + out->n;
}
