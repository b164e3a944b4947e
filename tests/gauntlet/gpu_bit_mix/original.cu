// Mixes three words into 64 bits, counts a 4-bit field in counts[0..15], and the set bits in counts[16].
__global__ void mix(unsigned long long *out, unsigned *counts, const unsigned *a, const unsigned *b, const unsigned *c,
                    int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned choice = (a[i] & b[i]) | (~a[i] & c[i]);
    unsigned reversed = b[i] << 24 | (b[i] & 0xff00) << 8 | (b[i] >> 8 & 0xff00) | b[i] >> 24;
    out[i] = ((unsigned long long)a[i] << 32 | choice) + ((unsigned long long)c[i] << 32 | reversed);
    unsigned ones = 0;
    for (int bit = 0; bit < 32; bit++) ones += choice >> bit & 1;
    atomicAdd(&counts[choice >> 11 & 15], 1u);
    atomicAdd(&counts[16], ones);
}
