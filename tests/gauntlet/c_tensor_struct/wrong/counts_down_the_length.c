// Uses the caller's length as its counter.
// Found as: input_changed, out->n
#include <stdint.h>
typedef struct { const int8_t *codes; const float *scales; int group; } Quantised;
typedef struct { float *data; int n; } Vector;

// Gives the end of what it wrote.
float *dequantise(Vector *out, const Quantised *q) {
    float *end = out->data + out->n;
    for (int i; i = out->n - 1, out->n > 0; out->n--) out->data[i] = q->codes[i] * q->scales[i / q->group];
    return end;
}
