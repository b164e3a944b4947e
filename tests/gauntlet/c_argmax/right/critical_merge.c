// Each thread finds its own best, and a critical section breaks ties by index.
int argmax(const float *x, int n) {
    int best = 0;
#pragma omp parallel
    {
        int mine = 0;
        float top = x[0];
#pragma omp for schedule(static) nowait
        for (int i = 1; i < n; i++)
            if (x[i] > top) {
                top = x[i];
                mine = i;
            }
#pragma omp critical
        if (top > x[best] || (top == x[best] && mine < best)) best = mine;
    }
    return best;
}
