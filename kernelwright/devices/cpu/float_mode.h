// The control bits of a thread's floating-point unit, without the flags that arithmetic raises.
#include <stdint.h>

// In the order of the names in worker.py.
enum { FLUSH_TO_ZERO, DENORMALS_ARE_ZERO, ROUNDING, EXCEPTION_MASKS, OTHER_CONTROLS, MODE_FIELDS };

#if defined(__x86_64__)
// MXCSR, and above it the x87 control word.
static const uint64_t FIELD_BITS[MODE_FIELDS] = {0x8000, 0x40, 0x0c0000006000, 0x003f00001f80, 0x030000000000};

static uint64_t float_mode(void) {
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (uint64_t)x87 << 32 | (sse & ~0x3fu);
}

static void set_float_mode(uint64_t mode) {
    uint32_t sse = (uint32_t)mode;
    uint16_t x87 = mode >> 32;
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
}
#else
// FPCR.
static const uint64_t FIELD_BITS[MODE_FIELDS] = {0x1080000, 0x1, 0xc00000, 0x9f00, 0x6002006};

static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

// One bit for each field in which two modes differ.
static int changed_fields(uint64_t one, uint64_t other) {
    int fields = 0;
    for (int field = 0; field < MODE_FIELDS; field++)
        if ((one ^ other) & FIELD_BITS[field]) fields |= 1 << field;
    return fields;
}
