/* Builds a Huffman code for the input, encodes it and decodes it again. */
#include <stdio.h>
#include <string.h>

typedef struct { int weight, parent, child[2]; } Node;

static Node node[512];
static int node_count = 256;
static unsigned char bits[8192];
static int bit_count;

static int lightest(void) {
    int best = -1;
    for (int n = 0; n < node_count; n++)
        if (node[n].weight && !node[n].parent && (best < 0 || node[n].weight < node[best].weight)) best = n;
    return best;
}

int build_tree(void) {
    for (;;) {
        int left = lightest();
        node[left].parent = node_count;
        int right = lightest();
        if (right < 0) {
            node[left].parent = 0;
            return left;
        }
        node[right].parent = node_count;
        node[node_count].weight = node[left].weight + node[right].weight;
        node[node_count].child[0] = left;
        node[node_count].child[1] = right;
        node_count++;
    }
}

void encode(int n) {
    int parent = node[n].parent;
    if (!parent) return;
    encode(parent);
    if (node[parent].child[1] == n) bits[bit_count / 8] |= 1 << bit_count % 8;
    bit_count++;
}

int decode(int root, unsigned char *out) {
    int size = 0, n = root;
    for (int i = 0; i < bit_count; i++) {
        n = node[n].child[bits[i / 8] >> i % 8 & 1];
        if (n < 256) {
            out[size++] = n;
            n = root;
        }
    }
    return size;
}

int main(void) {
    static unsigned char text[4096], again[4096];
    int size = fread(text, 1, sizeof text, stdin);
    if (!size) return 1;
    for (int i = 0; i < size; i++) node[text[i]].weight++;
    int root = build_tree();
    for (int i = 0; i < size; i++) encode(text[i]);
    for (int i = 0; i < (bit_count + 7) / 8; i++) printf("%02x", bits[i]);
    int same = decode(root, again) == size && !memcmp(text, again, size);
    printf("\n%d bits, %s\n", bit_count, same ? "restored" : "damaged");
    return 0;
}
