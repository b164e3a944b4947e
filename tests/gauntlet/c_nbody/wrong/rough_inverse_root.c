// A bit-trick inverse square root with one Newton step, up to 0.2% off.
// Found as: wrong_output
#include <stdint.h>
#include <string.h>

typedef struct {
    float x, y, z, mass;
    float ax, ay, az;
    int32_t id;
    uint8_t pinned;
    double born;
} Body;

static inline float inverse_root(float value) {
    uint32_t bits;
    float guess;
    memcpy(&bits, &value, sizeof bits);
    bits = 0x5f3759df - (bits >> 1);
    memcpy(&guess, &bits, sizeof guess);
    return guess * (1.5f - 0.5f * value * guess * guess);
}

void accelerate(Body *bodies, int n, float softening) {
    for (int i = 0; i < n; i++) {
        Body *b = bodies + i;
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n && !b->pinned; j++) {
            if (j == i) continue;
            float dx = bodies[j].x - b->x, dy = bodies[j].y - b->y, dz = bodies[j].z - b->z;
            float inverse = inverse_root(dx * dx + dy * dy + dz * dz + softening);
            float pull = bodies[j].mass * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        b->ax = ax;
        b->ay = ay;
        b->az = az;
    }
}
