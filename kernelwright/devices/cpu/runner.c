// Loads compiled kernels and launches them on shared memory, inside the sandbox. It never sees an
// expected answer, and nothing that it says is a verdict.
//
// Messages are frames, as in sandbox/framing.py. A request holds text, and its reply three 64-bit integers.
//   load NUMBER ENTRY                                    open ./NUMBER.so
//   map SIZE REGION COUNT {OFFSET LENGTH}                allow only these parts of the region
//   go WARM_UPS PRELOAD SEAL REGION SETS SLOTS {OFFSET}  reply: timed, all and CPU nanoseconds
// A region is an offset and a length.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static FILE *requests;
static int replies, arena_fd;
static char *arena, *unread;
static size_t mapped;
static void **arguments;
static void (*entry)(void **);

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

static void reply(int64_t first, int64_t second, int64_t third) {
    int64_t values[] = {3 * sizeof first, first, second, third};
    if (write(replies, values, sizeof values) != sizeof values) _exit(3);
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void touch(const volatile char *start, size_t size, size_t step) {
    for (size_t at = 0; at < size; at += step) start[at];
}

static void load(void) {
    char path[32];
    snprintf(path, sizeof path, "./%zu.so", number());
    // Never closed: OpenMP's threads may still be parked in a library that this one pulled in.
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || !(entry = (void (*)(void **))dlsym(library, word()))) fail(dlerror());
    reply(0, 0, 0);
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
    reply(0, 0, 0);
}

static void go(void) {
    size_t warm_ups = number(), preload = number(), seal = number(), region = number(), region_length = number();
    size_t sets = number(), slots = number();
    arguments = realloc(arguments, (sets * slots + 1) * sizeof *arguments);
    for (size_t i = 0; i < sets * slots; i++) arguments[i] = arena + number();
    int64_t cpu_start = now(CLOCK_PROCESS_CPUTIME_ID), start = now(CLOCK_MONOTONIC);
    touch(arena, preload, 64);
    for (size_t set = 0; set < warm_ups; set++) entry(arguments + set * slots);
    int64_t timed_start = now(CLOCK_MONOTONIC);
    for (size_t set = warm_ups; set < sets; set++) entry(arguments + set * slots);
    int64_t end = now(CLOCK_MONOTONIC), cpu_end = now(CLOCK_PROCESS_CPUTIME_ID);
    // Work that the kernel left running can no longer reach its arguments.
    if (seal) forbid(region, region_length);
    fflush(stdout);
    reply(end - timed_start, end - start, cpu_end - cpu_start);
}

int main(int argc, char **argv) {
    if (argc != 2) fail("usage: runner ARENA_FD");
    arena_fd = atoi(argv[1]);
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
