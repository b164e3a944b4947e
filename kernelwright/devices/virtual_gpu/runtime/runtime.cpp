// The library behind runtime.h. It is built once per machine, and every kernel links to it.
#include "runtime.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "interleave.h"

KERNELWRIGHT_PER_BLOCK uint3 threadIdx, blockIdx;
KERNELWRIGHT_PER_BLOCK dim3 blockDim, gridDim;

namespace kernelwright {
namespace {

constexpr unsigned long WIDEST_ACCESS = 16;

struct HostThread;
KERNELWRIGHT_PER_BLOCK HostThread *self;
Grid *grid;
sem_t work_ready, work_done;

struct HostThread {
    Block block{[] { self->block.serve(); }};
    Interleaver interleaver;
    bool is_in_kernel = false;
};

dim3 extents(const unsigned long long (&sizes)[3]) { return dim3(sizes[0], sizes[1], sizes[2]); }

void run_blocks() {
    if (!self) self = new HostThread;
    gridDim = extents(grid->request.grid), blockDim = extents(grid->request.block);
    self->block.configure(grid->thread, grid->arguments, grid->shared_memory(), grid->request.dynamic_bytes);
    self->interleaver.start_launch(self->block);
    self->is_in_kernel = true;
    for (uint64_t seed; grid->claim(seed);) {
        self->interleaver.start_block(self->block, seed);
        self->block.run(seed);
    }
    self->is_in_kernel = false;
}

void await(sem_t &semaphore) {
    while (sem_wait(&semaphore)) {}  // being frozen and resumed may interrupt the wait
}

void *help(void *) {
    for (;;) {
        await(work_ready);
        run_blocks();
        sem_post(&work_done);
    }
}

uint64_t start_helpers() {
    sem_init(&work_ready, 0, 0), sem_init(&work_done, 0, 0);
    const char *wanted = getenv("KERNELWRIGHT_THREADS");
    int started = 0;
    for (pthread_t helper; wanted && started + 1 < atoi(wanted) && !pthread_create(&helper, nullptr, help, nullptr);)
        started++;
    return started;
}

void require_room(const Request &request, SharedMemory shared) {
    unsigned long long fixed = shared.dynamic - shared.variables;
    if (fixed > request.static_limit)
        fault("resource_limit", "It needs %llu bytes of static shared memory; the limit is %llu. "
              "Use smaller tiles, or dynamic shared memory.", fixed, request.static_limit);
    if (fixed + request.dynamic_bytes > request.total_limit)
        fault("resource_limit", "It needs %llu bytes of shared memory; the limit is %llu. Use smaller tiles.",
              fixed + request.dynamic_bytes, request.total_limit);
}

// Constructors of a file's global variables run the hooks too, when it is loaded.
bool is_visible_to_other_threads(const void *address) {
    return self && self->is_in_kernel && !self->block.is_local(address);
}

bool require_in_bounds_if_shared(const void *address) {
    const Block &block = self->block;
    if (address < block.shared.guard || address >= block.shared.end) return false;
    if (address < block.shared.variables || address >= block.shared_end)
        fault("out_of_bounds", "Thread (%u, %u, %u) wrote outside its block's shared memory, which has %td static and "
              "%td dynamic bytes.", threadIdx.x, threadIdx.y, threadIdx.z,
              block.shared.dynamic - block.shared.variables, block.shared_end - block.shared.dynamic);
    return true;
}

template <class Word> bool exchange_word(void *address, void *expected, const void *desired) {
    return __atomic_compare_exchange(static_cast<Word *>(address), static_cast<Word *>(expected),
                                     static_cast<Word *>(const_cast<void *>(desired)), false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST);
}

bool exchange_unshared(void *address, void *expected, const void *desired, unsigned size) {
    bool equal = !memcmp(address, expected, size);
    equal ? memcpy(address, desired, size) : memcpy(expected, address, size);
    return equal;
}

}  // namespace

void launch(Thread thread, void **arguments, const Request &request, SharedMemory (*shared_memory)()) {
    static const uint64_t helpers = start_helpers();
    require_room(request, shared_memory());
    if (!request.grid[0] || !request.grid[1] || !request.grid[2]) return;
    Grid current(thread, arguments, request, shared_memory);
    grid = &current;
    uint64_t asked = std::min(helpers, current.size - 1);
    for (uint64_t helper = 0; helper < asked; helper++) sem_post(&work_ready);
    run_blocks();
    for (uint64_t helper = 0; helper < asked; helper++) await(work_done);
}

Votes block_barrier(bool vote, Site site) { return self->block.barrier(vote, site); }

Bits warp_collective(Collective kind, unsigned mask, Bits value, int source_lane, Site site) {
    return self->block.collective(kind, mask, value, source_lane, site);
}

unsigned thread_rank() { return self->block.rank; }

void note_return() {
    if (self) self->block.note_return();
}

void before_write(const void *address) {
    if (is_visible_to_other_threads(address))
        self->interleaver.before_write(address, require_in_bounds_if_shared(address), self->block, *grid);
}

void before_poll() {
    if (self && self->is_in_kernel) self->interleaver.before_poll(self->block);
}

void memory_fence() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    before_poll();
}

// Local arrays are exempt: on a device they are mostly registers, which have no address.
void check_alignment(const void *address, unsigned long alignment, Site site) {
    alignment = std::min(alignment, WIDEST_ACCESS);
    if (unsigned long past = uintptr_t(address) % alignment; past && is_visible_to_other_threads(address))
        fault("crash", "Misaligned address at %s:%d: the access needs a multiple of %lu bytes, and is %lu past one. "
              "Use vector types only where the offset is a multiple of their size.",
              site.file, site.line, alignment, past);
}

bool compare_exchange(void *address, void *expected, const void *desired, unsigned size) {
    if (require_in_bounds_if_shared(address)) return exchange_unshared(address, expected, desired, size);
    if (size == 2) return exchange_word<uint16_t>(address, expected, desired);
    if (size == 4) return exchange_word<uint32_t>(address, expected, desired);
    if (size == 8) return exchange_word<uint64_t>(address, expected, desired);
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool equal = exchange_unshared(address, expected, desired, size);
    pthread_mutex_unlock(&lock);
    return equal;
}

}  // namespace kernelwright
