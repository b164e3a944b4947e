// What the runner adds for programs that are built with sanitizers. Their linker sends each call of NAME to
// __wrap_NAME here, for the names that sanitized.py reads from this file.
#include <malloc.h>

void __asan_poison_memory_region(const volatile void *, size_t);
void __asan_unpoison_memory_region(const volatile void *, size_t);
size_t __sanitizer_get_current_allocated_bytes(void);

// UndefinedBehaviorSanitizer's own handlers speak once per process. These speak once per launch.
struct place { const char *file; uint32_t line, column; };
enum { MAX_PLACES = 64 };
static const struct place *reported[MAX_PLACES];

static void report(const char *kind, const struct place *place) {
    for (int i = 0; i < MAX_PLACES; i++) {
        const struct place *known = __atomic_load_n(&reported[i], __ATOMIC_RELAXED);
        if (!known && __atomic_compare_exchange_n(&reported[i], &known, place, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            dprintf(2, "\nkernelwright found %s at %s:%u\n", kind, place->file ? place->file : "?", place->line);
            return;
        }
        if (known == place) return;
    }
}

void __wrap___ubsan_handle_add_overflow(struct place *place) { report("overflow", place); }
void __wrap___ubsan_handle_sub_overflow(struct place *place) { report("overflow", place); }
void __wrap___ubsan_handle_mul_overflow(struct place *place) { report("overflow", place); }
void __wrap___ubsan_handle_negate_overflow(struct place *place) { report("overflow", place); }
void __wrap___ubsan_handle_divrem_overflow(struct place *place) { report("division", place); }
void __wrap___ubsan_handle_shift_out_of_bounds(struct place *place) { report("shift", place); }
void __wrap___ubsan_handle_float_cast_overflow(struct place *place) { report("conversion", place); }
void __wrap___ubsan_handle_out_of_bounds(struct place *place) { report("index", place); }
void __wrap___ubsan_handle_invalid_builtin(struct place *place) { report("builtin", place); }
void __wrap___ubsan_handle_alignment_assumption(struct place *place) { report("alignment", place); }
void __wrap___ubsan_handle_builtin_unreachable(struct place *place) { report("unreachable", place), _exit(4); }
void __wrap___ubsan_handle_missing_return(struct place *place) { report("return", place), _exit(4); }

// Both targets load a scalar from any address. Only a vector's move may fault.
struct access { struct place place; const void *type; unsigned char log_alignment; };
void __wrap___ubsan_handle_type_mismatch_v1(struct access *access) {
    if (access->log_alignment >= 4) report("alignment", &access->place);
}

// AddressSanitizer wants the size to be a multiple of the alignment. The C library and C17 do not.
void *__wrap_aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

static int64_t mapped_by_program;

static void count_pages(size_t added, size_t removed) {
    int64_t page = getpagesize(), pages = (added + page - 1) / page - (removed + page - 1) / page;
    __atomic_fetch_add(&mapped_by_program, pages * page, __ATOMIC_RELAXED);
}

void *__wrap_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset) {
    void *start = mmap(at, size, protection, flags, fd, offset);
    if (start != MAP_FAILED && !(flags & MAP_FIXED)) count_pages(size, 0);
    return start;
}

void *__wrap_mmap64(void *at, size_t size, int protection, int flags, int fd, off_t offset) {
    return __wrap_mmap(at, size, protection, flags, fd, offset);
}

void *__wrap_mremap(void *old, size_t old_size, size_t size, int flags, void *at) {
    void *start = mremap(old, old_size, size, flags, at);
    if (start != MAP_FAILED) count_pages(size, old_size);
    return start;
}

int __wrap_munmap(void *start, size_t size) {
    int failed = munmap(start, size);
    if (!failed) count_pages(0, size);
    return failed;
}

static void forget_reports(void) { memset(reported, 0, sizeof reported); }
static int64_t held_bytes(void) { return __sanitizer_get_current_allocated_bytes() + mapped_by_program; }
static void poison(char *start, size_t size) { __asan_poison_memory_region(start, size); }
static void unpoison(char *start, size_t size) { __asan_unpoison_memory_region(start, size); }
