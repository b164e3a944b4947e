// Works on one array per field, and stores whole structs, which may change their padding.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    float x, y, z, mass;
    float ax, ay, az;
    int32_t id;
    uint8_t pinned;
    double born;
} Body;

void accelerate(Body *bodies, int n, float softening) {
    float *x = malloc(sizeof *x * 4 * n), *y = x + n, *z = y + n, *mass = z + n;
    for (int i = 0; i < n; i++) {
        x[i] = bodies[i].x;
        y[i] = bodies[i].y;
        z[i] = bodies[i].z;
        mass[i] = bodies[i].mass;
    }
#pragma omp parallel for schedule(dynamic, 16)
    for (int i = 0; i < n; i++) {
        Body old = bodies[i];
        int others = old.pinned ? 0 : n;
        float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
        for (int j = 0; j < others; j++) {
            float dx = x[j] - old.x, dy = y[j] - old.y, dz = z[j] - old.z;
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = j == i ? 0 : mass[j] * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        bodies[i] = (Body){old.x, old.y, old.z, old.mass, ax, ay, az, old.id, old.pinned, old.born};
    }
    free(x);
}
