// Loads each scale once.
#include <stdint.h>
typedef struct { const int8_t *codes; const float *scales; int group; } Quantised;
typedef struct { float *data; int n; } Vector;

// Gives the end of what it wrote.
float *dequantise(Vector *out, const Quantised *q) {
    for (long first = 0; first < out->n; first += q->group) {
        float scale = q->scales[first / q->group];
        for (long i = first; i < first + q->group && i < out->n; i++) out->data[i] = q->codes[i] * scale;
    }
    return out->data + out->n;
}
