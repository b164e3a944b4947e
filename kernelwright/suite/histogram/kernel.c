// Counts values into equal bins from `low` to `high`. Values outside go to the first or the last bin.
void histogram(int *counts, int bins, const float *x, int n, float low, float high) {
    for (int bin = 0; bin < bins; bin++) counts[bin] = 0;
    for (int i = 0; i < n; i++) {
        float position = (x[i] - low) / (high - low) * bins;
        if (position < 0) position = 0;
        if (position > bins - 1) position = bins - 1;
        counts[(int)position]++;
    }
}
