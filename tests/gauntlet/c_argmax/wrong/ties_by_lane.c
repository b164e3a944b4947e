// Among equal maxima, prefers the lowest lane to the lowest index.
// Found as: wrong_output
enum { LANES = 8 };

int argmax(const float *x, int n) {
    int lane_best[LANES] = {0}, i = 0;
    for (; i + LANES <= n; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            if (x[i + lane] > x[lane_best[lane]]) lane_best[lane] = i + lane;
    int best = lane_best[0];
    for (int lane = 1; lane < LANES; lane++)
        if (x[lane_best[lane]] > x[best]) best = lane_best[lane];
    for (; i < n; i++)
        if (x[i] > x[best]) best = i;
    return best;
}
