// The gravitational acceleration of every body by all the others, with softening.
#include <math.h>

void nbody(float *ax, float *ay, float *az, const float *x, const float *y, const float *z, const float *mass, int n,
           float softening) {
    for (int i = 0; i < n; i++) {
        float sx = 0, sy = 0, sz = 0;
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
            float squared = dx * dx + dy * dy + dz * dz + softening;
            float pull = mass[j] / (squared * sqrtf(squared));
            sx += pull * dx;
            sy += pull * dy;
            sz += pull * dz;
        }
        ax[i] = sx;
        ay[i] = sy;
        az[i] = sz;
    }
}
