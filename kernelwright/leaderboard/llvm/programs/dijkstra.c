/* Shortest paths from node 0, with a binary heap. Reads edges: from, to, weight. */
#include <limits.h>
#include <stdio.h>

#define NODES 64
#define EDGES 512

struct edge { int to, weight, next; };
struct item { int node, distance; };

static struct edge edges[EDGES];
static struct item heap[EDGES + 1];
static int first[NODES], distance[NODES], previous[NODES], edge_count, heap_size;

static void push(int node, int length) {
    int i = heap_size++;
    while (i > 0 && heap[(i - 1) / 2].distance > length) {
        heap[i] = heap[(i - 1) / 2];
        i = (i - 1) / 2;
    }
    heap[i].node = node;
    heap[i].distance = length;
}

static struct item pop(void) {
    struct item top = heap[0], last = heap[--heap_size];
    int i = 0;
    while (2 * i + 1 < heap_size) {
        int child = 2 * i + 1;
        if (child + 1 < heap_size && heap[child + 1].distance < heap[child].distance) child++;
        if (last.distance <= heap[child].distance) break;
        heap[i] = heap[child];
        i = child;
    }
    heap[i] = last;
    return top;
}

void search(int source) {
    for (int n = 0; n < NODES; n++) {
        distance[n] = INT_MAX;
        previous[n] = -1;
    }
    distance[source] = 0;
    push(source, 0);
    while (heap_size) {
        struct item near = pop();
        if (near.distance > distance[near.node]) continue;
        for (int e = first[near.node]; e; e = edges[e].next) {
            int length = near.distance + edges[e].weight;
            if (length < distance[edges[e].to]) {
                distance[edges[e].to] = length;
                previous[edges[e].to] = near.node;
                push(edges[e].to, length);
            }
        }
    }
}

void show_path(int node) {
    if (previous[node] >= 0) show_path(previous[node]);
    printf(" %d", node);
}

int main(void) {
    int from, to, weight;
    while (edge_count < EDGES - 1 && scanf("%d %d %d", &from, &to, &weight) == 3) {
        if (from < 0 || from >= NODES || to < 0 || to >= NODES || weight < 0) return 1;
        edges[++edge_count] = (struct edge){to, weight, first[from]};
        first[from] = edge_count;
    }
    search(0);
    for (int n = 0; n < NODES; n++) {
        if (distance[n] == INT_MAX) continue;
        printf("%d:", distance[n]);
        show_path(n);
        printf("\n");
    }
    return 0;
}
