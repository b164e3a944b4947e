// lop3, prmt, bfe and add.cc/addc for the bits; redux.sync over the live lanes and red.global for the counts.
#define block_size_x 128

__global__ void mix(unsigned long long *out, unsigned *counts, const unsigned *a, const unsigned *b, const unsigned *c,
                    int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned live = __ballot_sync(0xffffffff, i < n);
    if (i >= n) return;
    unsigned choice, reversed, field, ones;
    asm("lop3.b32 %0, %1, %2, %3, 0xca;" : "=r"(choice) : "r"(a[i]), "r"(b[i]), "r"(c[i]));
    asm("prmt.b32 %0, %1, 0, 0x0123;" : "=r"(reversed) : "r"(b[i]));
    asm("{ .reg .u32 low, high; add.cc.u32 low, %1, %2; addc.u32 high, %3, %4; mov.b64 %0, {low, high}; }"
        : "=l"(out[i]) : "r"(choice), "r"(reversed), "r"(a[i]), "r"(c[i]));
    asm("bfe.u32 %0, %1, 11, 4;" : "=r"(field) : "r"(choice));
    asm volatile("red.global.add.u32 [%0], 1;" :: "l"(__cvta_generic_to_global(counts + field)) : "memory");
    asm volatile("redux.sync.add.u32 %0, %1, %2;" : "=r"(ones) : "r"(__popc(choice)), "r"(live));
    if (threadIdx.x % 32 == 0)
        asm volatile("red.relaxed.gpu.global.add.u32 [%0], %1;"
                     :: "l"(__cvta_generic_to_global(counts + 16)), "r"(ones) : "memory");
}
