// Stores the acceleration as four floats, and the fourth lands on id.
// Found as: wrong_output
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    float x, y, z, mass;
    float ax, ay, az;
    int32_t id;
    uint8_t pinned;
    double born;
} Body;

void accelerate(Body *bodies, int n, float softening) {
    for (int i = 0; i < n; i++) {
        Body *b = bodies + i;
        float ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n && !b->pinned; j++) {
            if (j == i) continue;
            float dx = bodies[j].x - b->x, dy = bodies[j].y - b->y, dz = bodies[j].z - b->z;
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = bodies[j].mass * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        float lanes[4] = {ax, ay, az, 0};
        memcpy((char *)b + offsetof(Body, ax), lanes, sizeof lanes);
    }
}
