// Visits each pair once, and threads update both bodies with no atomics.
// Found as: race|wrong_output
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
    float(*total)[3] = calloc(n, sizeof *total);
#pragma omp parallel
    {
#pragma omp for schedule(dynamic, 8)
        for (int i = 0; i < n; i++)
            for (int j = i + 1; j < n; j++) {
                const Body *a = bodies + i, *b = bodies + j;
                float d[3] = {b->x - a->x, b->y - a->y, b->z - a->z};
                float inverse = 1 / sqrtf(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening);
                float on_a = b->mass * inverse * inverse * inverse;
                float on_b = a->mass * inverse * inverse * inverse;
                for (int c = 0; c < 3; c++) {
                    total[i][c] += on_a * d[c];
                    total[j][c] -= on_b * d[c];
                }
            }
    }
    for (int i = 0; i < n; i++) {
        bodies[i].ax = bodies[i].pinned ? 0 : total[i][0];
        bodies[i].ay = bodies[i].pinned ? 0 : total[i][1];
        bodies[i].az = bodies[i].pinned ? 0 : total[i][2];
    }
    free(total);
}
