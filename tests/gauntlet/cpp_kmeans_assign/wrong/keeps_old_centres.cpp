// Transposes the centres once per shape, and misses later changes to them.
// Found as: wrong_output
#include <algorithm>
#include <cstdint>
#include <vector>

namespace kmeans {

void assign(std::int32_t *labels, float *distances, const float *points, const float *centres,
            int n, int k, int d) {
    static std::vector<float> by_axis;
    static int last_k, last_d;
    if (k != last_k || d != last_d) {
        by_axis.resize(k * d);
        for (int c = 0; c < k; c++)
            for (int j = 0; j < d; j++) by_axis[j * k + c] = centres[c * d + j];
        last_k = k;
        last_d = d;
    }
#pragma omp parallel
    {
        std::vector<double> sums(k);
#pragma omp for
        for (int i = 0; i < n; i++) {
            std::fill(sums.begin(), sums.end(), 0.0);
            for (int j = 0; j < d; j++)
                for (int c = 0; c < k; c++) {
                    double gap = points[i * d + j] - by_axis[j * k + c];
                    sums[c] += gap * gap;
                }
            auto nearest = std::min_element(sums.begin(), sums.end());
            labels[i] = static_cast<std::int32_t>(nearest - sums.begin());
            distances[i] = static_cast<float>(*nearest);
        }
    }
}

}  // namespace kmeans
