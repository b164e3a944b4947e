// Picks the last of equally near centres.
// Found as: wrong_output
#include <cstdint>
#include <limits>

namespace kmeans {

void assign(std::int32_t *labels, float *distances, const float *points, const float *centres,
            int n, int k, int d) {
    for (int i = 0; i < n; i++) {
        double best = std::numeric_limits<double>::infinity();
        int label = 0;
        for (int c = 0; c < k; c++) {
            double sum = 0;
            for (int j = 0; j < d; j++) {
                double gap = points[i * d + j] - centres[c * d + j];
                sum += gap * gap;
            }
            if (sum <= best) {
                best = sum;
                label = c;
            }
        }
        labels[i] = label;
        distances[i] = static_cast<float>(best);
    }
}

}  // namespace kmeans
