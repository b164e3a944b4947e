// Drops every pair with a pinned body, though pinned bodies still attract the others.
// Found as: wrong_output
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
        float(*sums)[3] = calloc(n, sizeof *sums);
#pragma omp for schedule(dynamic, 8) nowait
        for (int i = 0; i < n; i++)
            for (int j = i + 1; j < n; j++) {
                const Body *a = bodies + i, *b = bodies + j;
                if (a->pinned || b->pinned) continue;
                float d[3] = {b->x - a->x, b->y - a->y, b->z - a->z};
                float inverse = 1 / sqrtf(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening);
                float on_a = b->mass * inverse * inverse * inverse;
                float on_b = a->mass * inverse * inverse * inverse;
                for (int c = 0; c < 3; c++) {
                    sums[i][c] += on_a * d[c];
                    sums[j][c] -= on_b * d[c];
                }
            }
#pragma omp critical
        for (int i = 0; i < n; i++)
            for (int c = 0; c < 3; c++) total[i][c] += sums[i][c];
        free(sums);
    }
    for (int i = 0; i < n; i++) {
        bodies[i].ax = bodies[i].pinned ? 0 : total[i][0];
        bodies[i].ay = bodies[i].pinned ? 0 : total[i][1];
        bodies[i].az = bodies[i].pinned ? 0 : total[i][2];
    }
    free(total);
}
