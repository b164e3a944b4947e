// Searches the winning block but omits its offset, so it is right only in the first block.
// Found as: wrong_output
enum { BLOCK = 1024 };

int argmax(const float *x, int n) {
    float top = x[0];
    int best = 0;
    for (int start = 0; start < n; start += BLOCK) {
        int end = start + BLOCK < n ? start + BLOCK : n;
        float block_top = top;
#pragma omp simd reduction(max : block_top)
        for (int i = start; i < end; i++) block_top = x[i] > block_top ? x[i] : block_top;
        if (block_top > top) {
            top = block_top;
            best = start;
        }
    }
    int i = 0;
    while (x[best + i] < top) i++;
    return i;
}
