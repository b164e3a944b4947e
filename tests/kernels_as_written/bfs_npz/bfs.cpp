#include <cstdint>
#include <vector>

struct Node {
    int starting;
    int no_of_edges;
};

namespace graph {
void bfs(const Node *nodes, const int32_t *edges, int *cost, const int no_of_nodes, int source = 0) {
    std::vector<int> frontier{source};
    for (int i = 0; i < no_of_nodes; ++i) cost[i] = i == source ? 0 : -1;
    for (std::size_t at = 0; at < frontier.size(); ++at) {
        const Node &node = nodes[frontier[at]];
        for (int e = node.starting; e < node.starting + node.no_of_edges; ++e)
            if (cost[edges[e]] < 0) cost[edges[e]] = cost[frontier[at]] + 1, frontier.push_back(edges[e]);
    }
}
}  // namespace graph
