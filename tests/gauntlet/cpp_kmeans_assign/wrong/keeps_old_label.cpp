// Stores a label only when it beats centre 0, and so relies on labels starting at zero.
// Found as: wrong_output
#include <cstdint>
#include <limits>

namespace kmeans {

void assign(std::int32_t *labels, float *distances, const float *points, const float *centres,
            int n, int k, int d) {
    for (int i = 0; i < n; i++) {
        double best = std::numeric_limits<double>::infinity();
        for (int c = 0; c < k; c++) {
            double sum = 0;
            for (int j = 0; j < d; j++) {
                double gap = points[i * d + j] - centres[c * d + j];
                sum += gap * gap;
            }
            if (sum < best) {
                best = sum;
                if (c > 0) labels[i] = c;
            }
        }
        distances[i] = static_cast<float>(best);
    }
}

}  // namespace kmeans
