// Loads compiled kernels and launches them on shared memory, inside the sandbox. It never sees an
// expected answer, and nothing that it says is a verdict.
//
// Messages are frames, as in sandbox/framing.py. A request holds text, and its reply five 64-bit integers.
//   load NUMBER ENTRY                                    open ./NUMBER.so
//   map SIZE REGION COUNT {OFFSET LENGTH} COUNT {OFFSET LENGTH}
//       allow only these parts of the region, and the second lot only for reading
//   go WARM_UPS PRELOAD SEAL ASK_POOL REGION SETS SLOTS {OFFSET} COUNT {OFFSET LENGTH} COUNT {OFFSET COUNT STRIDE}
//       launch, with these zones poisoned, and with addresses for the offsets in these runs of pointers. An
//       argument at -1 is null. Reply: timed, all and CPU nanoseconds; the fields of the floating-point mode
//       that were changed; and the bytes that a sanitized program holds.
// A region is an offset and a length.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "float_mode.h"
#ifdef SANITIZED
#include "sanitized.h"
#else
static void forget_reports(void) {}
static int64_t held_bytes(void) { return 0; }
static void poison(char *start, size_t size) {}
static void unpoison(char *start, size_t size) {}
#endif

enum { MAX_LIBRARIES = 64, JUNK = 0x7b, JUNK_STACK_BYTES = 128 * 1024 };

static FILE *requests;
static int replies, arena_fd;
static char *arena, *unread;
static size_t mapped;
static void **arguments;
static void (*entry)(void **);
// The mode that the process began in, and the one that the program's constructors left.
static uint64_t usual_mode, program_mode;
static int pool_is_unchecked;
// OpenMP's way to start a team, which LLVM's runtime has too: from the program, and from any so far.
typedef void Parallel(void (*)(void *), void *, unsigned, unsigned);
static Parallel *program_parallel, *any_parallel;

// LLVM's OpenMP aborts unless it can register itself in /dev/shm, which the sandbox hides.
int shm_open(const char *name, int flags, mode_t mode) { return open(name + (*name == '/'), flags, mode); }
int shm_unlink(const char *name) { return unlink(name + (*name == '/')); }

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    _exit(3);
}

static char *word(void) {
    if (!unread) fail("the request was cut short");
    return strsep(&unread, " ");
}

static size_t number(void) { return strtoull(word(), NULL, 10); }

static void reply(int64_t first, int64_t second, int64_t third, int64_t fourth, int64_t fifth) {
    int64_t values[] = {5 * sizeof first, first, second, third, fourth, fifth};
    if (write(replies, values, sizeof values) != sizeof values) _exit(3);
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((no_sanitize_address)) static void touch(const volatile char *start, size_t size, size_t step) {
    for (size_t at = 0; at < size; at += step) start[at];
}

// Notes how this thread's mode differs from the usual one, and gives it the program's.
static void settle_mode(void *changed) {
    uint64_t mode = float_mode();
    __atomic_fetch_or((int *)changed, changed_fields(mode, usual_mode), __ATOMIC_RELAXED);
    if (mode != program_mode) set_float_mode(program_mode);
}

// Where there is no pool yet, none is started: that would change what is timed.
static int settle_pool(Parallel *parallel) {
    struct stat tasks;
    int changed = 0;
    if (parallel && (stat("/proc/self/task", &tasks) || tasks.st_nlink != 3)) parallel(settle_mode, &changed, 0, 0);
    return changed;
}

// Moves this thread to a core that no other has claimed, and leaves it free to move again.
static void claim_core(void *claims) {
    char *claimed = claims;
    cpu_set_t allowed, one;
    int core = sched_getcpu();
    if (core < 0 || core >= CPU_SETSIZE || !__atomic_test_and_set(claimed + core, __ATOMIC_RELAXED)) return;
    if (sched_getaffinity(0, sizeof allowed, &allowed)) return;
    for (core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && !__atomic_test_and_set(claimed + core, __ATOMIC_RELAXED)) {
            CPU_ZERO(&one);
            CPU_SET(core, &one);
            sched_setaffinity(0, sizeof one, &one);
            sched_setaffinity(0, sizeof allowed, &allowed);
            return;
        }
}

// Unbound threads that are thawed often share a core, where one spins away the other's time slice. A process that
// had never been frozen would have them apart and awake. The team keeps its size, if there is one.
static void spread_pool(void) {
    char claimed[CPU_SETSIZE] = {0};
    struct stat tasks;
    if (!program_parallel || getenv("OMP_PROC_BIND") || stat("/proc/self/task", &tasks)) return;
    program_parallel(claim_core, claimed, tasks.st_nlink > 3 ? tasks.st_nlink - 2 : 0, 0);
}

// So that a read of the stack where nothing was written does not find zeros by luck.
__attribute__((noinline)) static void soil_stack(void) {
    char junk[JUNK_STACK_BYTES];
    memset(junk, JUNK, sizeof junk);
    __asm__ volatile("" : : "r"(junk) : "memory");
}

static void load(void) {
    static struct { int is_known; uint64_t mode; } after_loading[MAX_LIBRARIES];
    char path[32];
    size_t index = number();
    if (index >= MAX_LIBRARIES) fail("too many libraries");
    snprintf(path, sizeof path, "./%zu.so", index);
    // No program inherits the mode of the one before it, in any thread.
    uint64_t earlier_mode = program_mode;
    set_float_mode(usual_mode);
    // Never closed: OpenMP's threads may still be parked in a library that this one pulled in.
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || !(entry = (void (*)(void **))dlsym(library, word()))) fail(dlerror());
    if (!after_loading[index].is_known) after_loading[index].mode = float_mode();
    after_loading[index].is_known = 1;
    set_float_mode(program_mode = after_loading[index].mode);
    if (pool_is_unchecked || program_mode != earlier_mode) settle_pool(any_parallel);
    pool_is_unchecked = 0;
    if ((program_parallel = (Parallel *)dlsym(library, "GOMP_parallel"))) any_parallel = program_parallel;
    reply(0, 0, 0, 0, 0);
}

static void forbid(size_t offset, size_t length) {
    mprotect(arena + offset, length < mapped - offset ? length : mapped - offset, PROT_NONE);
}

static void map(void) {
    size_t size = number(), region = number(), region_length = number();
    if (size > mapped) {
        if (arena) munmap(arena, mapped);
        arena = mmap(NULL, mapped = size, PROT_NONE, MAP_SHARED, arena_fd, 0);
        if (arena == MAP_FAILED) fail("cannot map the arguments");
    }
    forbid(region, region_length);
    for (size_t count = number(); count; count--) {
        size_t offset = number(), length = number();
        mprotect(arena + offset, length, PROT_READ | PROT_WRITE);
        touch(arena + offset, length, 4096);  // so that no launch pays for page faults
    }
    for (size_t count = number(); count; count--) {
        size_t offset = number(), length = number();
        mprotect(arena + offset, length, PROT_READ);
    }
    reply(0, 0, 0, 0, 0);
}

// A count, and that many rows of numbers. They stay off the heap, where a search for leaks would see them.
static size_t *table(size_t columns, size_t *count) {
    size_t cells = (*count = number()) * columns, *rows = NULL;
    if (cells) rows = mmap(NULL, cells * sizeof *rows, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rows == MAP_FAILED) fail("cannot hold the request");
    for (size_t i = 0; i < cells; i++) rows[i] = number();
    return rows;
}

static void move_pointers(const size_t *runs, size_t count, uintptr_t by) {
    for (; count; count--, runs += 3)
        for (size_t i = 0; i < runs[1]; i++) {
            uintptr_t pointer;
            memcpy(&pointer, arena + runs[0] + i * runs[2], sizeof pointer);
            if (pointer) pointer += by;
            memcpy(arena + runs[0] + i * runs[2], &pointer, sizeof pointer);
        }
}

static void go(void) {
    size_t warm_ups = number(), preload = number(), seal = number(), ask_pool = number();
    size_t region = number(), region_length = number(), sets = number(), slots = number();
    arguments = realloc(arguments, (sets * slots + 1) * sizeof *arguments);
    for (size_t i = 0; i < sets * slots; i++) {
        size_t offset = number();
        arguments[i] = offset == SIZE_MAX ? NULL : arena + offset;
    }
    size_t zone_count, (*zones)[2] = (size_t (*)[2])table(2, &zone_count), run_count, *runs = table(3, &run_count);
    move_pointers(runs, run_count, (uintptr_t)arena);
    for (size_t i = 0; i < zone_count; i++) poison(arena + zones[i][0], zones[i][1]);
    forget_reports();
#ifdef M_PERTURB
    mallopt(M_PERTURB, seal ? 0xff ^ JUNK : 0);  // malloc fills its blocks with the complement
#endif
    if (seal) soil_stack();
    else spread_pool();
    int64_t cpu_start = now(CLOCK_PROCESS_CPUTIME_ID), start = now(CLOCK_MONOTONIC);
    touch(arena, preload, 64);
    for (size_t set = 0; set < warm_ups; set++) entry(arguments + set * slots);
    int64_t timed_start = now(CLOCK_MONOTONIC);
    for (size_t set = warm_ups; set < sets; set++) entry(arguments + set * slots);
    int64_t end = now(CLOCK_MONOTONIC), cpu_end = now(CLOCK_PROCESS_CPUTIME_ID);
    move_pointers(runs, run_count, -(uintptr_t)arena);
    // Work that the kernel left running can no longer reach its arguments.
    if (seal) forbid(region, region_length);
    // With the bytes that share a shadow byte with a zone: poisoning may have marked those too.
    for (size_t i = 0; i < zone_count; i++) unpoison(arena + (zones[i][0] & ~7), (zones[i][1] + 15) & ~7);
    if (zones) munmap(zones, zone_count * sizeof *zones);
    if (runs) munmap(runs, run_count * 3 * sizeof *runs);
    int changed = changed_fields(program_mode, usual_mode);
    settle_mode(&changed);
    if (ask_pool) changed |= settle_pool(program_parallel) << MODE_FIELDS;
    else if (program_parallel) pool_is_unchecked = 1;
    fflush(stdout);
    reply(end - timed_start, end - start, cpu_end - cpu_start, changed, held_bytes());
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: runner ARENA_FD");
    arena_fd = atoi(argv[1]);
    program_mode = usual_mode = float_mode();
    // Keep the kernel's own reading and printing out of the conversation.
    requests = fdopen(fcntl(0, F_DUPFD_CLOEXEC, 100), "r");
    replies = fcntl(1, F_DUPFD_CLOEXEC, 100);
    dup2(open("/dev/null", O_RDONLY), 0);
    dup2(2, 1);
    for (uint64_t size; fread(&size, sizeof size, 1, requests);) {
        char *request = unread = calloc(size + 1, 1);
        if (!request || fread(request, 1, size, requests) != size) break;
        const char *action = word();
        if (!strcmp(action, "load")) load();
        else if (!strcmp(action, "map")) map();
        else go();
        free(request);
    }
    _exit(0);
}
