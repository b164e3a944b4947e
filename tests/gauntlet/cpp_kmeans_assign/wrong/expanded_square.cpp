// Uses |p|^2 - 2 p.c + |c|^2 in float, which cancels for points far from the origin.
// Found as: wrong_output
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace kmeans {

void assign(std::int32_t *labels, float *distances, const float *points, const float *centres,
            int n, int k, int d) {
    auto dot = [d](const float *a, const float *b) { return std::inner_product(a, a + d, b, 0.0f); };
    std::vector<float> norms(k), scores(k);
    for (int c = 0; c < k; c++) norms[c] = dot(centres + c * d, centres + c * d);
    for (int i = 0; i < n; i++) {
        const float *point = points + i * d;
        for (int c = 0; c < k; c++) scores[c] = norms[c] - 2 * dot(point, centres + c * d);
        auto nearest = std::min_element(scores.begin(), scores.end());
        labels[i] = static_cast<std::int32_t>(nearest - scores.begin());
        distances[i] = std::max(*nearest + dot(point, point), 0.0f);
    }
}

}  // namespace kmeans
