// Linked into every kernel, after it: the ends of its shared memory, and the calls that the
// compiler's instrumentation makes. No sanitizer library is involved.
#include "runtime.h"

using namespace kernelwright;

// __shared__ variables are the kernel's only thread-local ones. The linker puts initialised
// storage before them, and this file's zeroed storage after them.
alignas(64) static __thread char guard[16 << 10] = {1};
alignas(64) __thread char kernelwright_dynamic_shared[512 << 10];

SharedMemory kernelwright_shared_memory() {
    char *dynamic = kernelwright_dynamic_shared;
    return {guard, guard + sizeof guard, dynamic, dynamic + sizeof kernelwright_dynamic_shared};
}

struct AlignmentCheck {
    const char *file;
    unsigned line, column;
    const void *type;
    unsigned char log_alignment;
};

#define ACCESS_HOOKS(prefix, size)                                                     \
    void prefix##read##size(void *) {}                                                 \
    void prefix##write##size(void *address) { before_write(address); }                 \
    void prefix##volatile_read##size(void *) { before_poll(); }                        \
    void prefix##volatile_write##size(void *address) { before_write(address); }
#define HOOKS_OF_EVERY_SIZE(prefix) \
    ACCESS_HOOKS(prefix, 1) ACCESS_HOOKS(prefix, 2) ACCESS_HOOKS(prefix, 4) \
    ACCESS_HOOKS(prefix, 8) ACCESS_HOOKS(prefix, 16)

extern "C" {
HOOKS_OF_EVERY_SIZE(__tsan_)
HOOKS_OF_EVERY_SIZE(__tsan_unaligned_)
void __tsan_read_range(void *, unsigned long) {}
void __tsan_write_range(void *address, unsigned long) { before_write(address); }
void __tsan_vptr_read(void *) {}
void __tsan_vptr_update(void *, void *) {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit(void *) {}
void __tsan_init() {}
void *__tsan_memcpy(void *to, const void *from, unsigned long size) { return __builtin_memcpy(to, from, size); }
void *__tsan_memmove(void *to, const void *from, unsigned long size) { return __builtin_memmove(to, from, size); }
void *__tsan_memset(void *to, int byte, unsigned long size) { return __builtin_memset(to, byte, size); }

void __ubsan_handle_type_mismatch_v1(const AlignmentCheck *check, const void *address) {
    check_alignment(address, 1ul << check->log_alignment, {check->file, int(check->line)});
}
}
