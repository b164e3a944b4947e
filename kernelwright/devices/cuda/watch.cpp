// Stands between a launcher and its libraries, by the linker's --wrap, and reports what one call of it did.
// It spells out the runtime's few types, so that one build serves every version of CUDA.
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <thread>

struct dim3 {
    unsigned x, y, z;
};
using Stream = void *;

// As in launcher.py.
struct Report {
    size_t held_bytes;
    int threads_left, has_exited, exit_status;
    char exception[400], failed_launch[400], last_launch[200];
};

// Weak, because a runtime has only some of them.
#define RUNTIME extern "C" __attribute__((weak))
RUNTIME const char *cudaGetErrorString(int);
RUNTIME int cudaGetLastError();
RUNTIME int cudaMalloc(void **, size_t);
RUNTIME int cudaMallocManaged(void **, size_t, unsigned);
RUNTIME int cudaMallocPitch(void **, size_t *, size_t, size_t);
RUNTIME int cudaFree(void *);
RUNTIME int cudaStreamCreateWithFlags(Stream *, unsigned);
RUNTIME int cudaStreamSynchronize(Stream);

namespace {

constexpr unsigned NON_BLOCKING = 1;

std::mutex turn;
Report report;
std::map<void *, size_t> held;
std::atomic<int> unjoined_threads;
int junk_byte;
jmp_buf caller;
thread_local bool is_caller;

void note_allocation(void *address, size_t size) {
    std::lock_guard<std::mutex> mine(turn);
    held[address] = size;
}

int note_release(void *address, int status) {
    std::lock_guard<std::mutex> mine(turn);
    if (!status) held.erase(address);
    return status;
}

int note_launch(dim3 grid, dim3 block, size_t shared_bytes, int status) {
    std::lock_guard<std::mutex> mine(turn);
    snprintf(report.last_launch, sizeof report.last_launch,
             "grid (%u, %u, %u), block (%u, %u, %u) and %zu bytes of dynamic shared memory", grid.x, grid.y, grid.z,
             block.x, block.y, block.z, shared_bytes);
    // An empty problem makes an empty grid, and nothing is lost when that is refused.
    if (status && grid.x && grid.y && grid.z && !*report.failed_launch)
        snprintf(report.failed_launch, sizeof report.failed_launch, "A launch with %s failed: %s.", report.last_launch,
                 cudaGetErrorString(status));
    return status;
}

}  // namespace

// With --default-stream per-thread, the runtime's calls have a suffix.
#define WRAP_STREAM_CALLS(SUFFIX)                                                                                      \
    RUNTIME int cudaMemsetAsync##SUFFIX(void *, int, size_t, Stream);                                                  \
    RUNTIME int cudaMallocAsync##SUFFIX(void **, size_t, Stream);                                                      \
    RUNTIME int cudaFreeAsync##SUFFIX(void *, Stream);                                                                 \
    extern "C" int __wrap_cudaMallocAsync##SUFFIX(void **address, size_t size, Stream stream) {                        \
        if (int status = cudaMallocAsync##SUFFIX(address, size, stream)) return status;                                \
        note_allocation(*address, size);                                                                               \
        return junk_byte && size ? cudaMemsetAsync##SUFFIX(*address, junk_byte, size, stream) : 0;                     \
    }                                                                                                                  \
    extern "C" int __wrap_cudaFreeAsync##SUFFIX(void *address, Stream stream) {                                        \
        return note_release(address, cudaFreeAsync##SUFFIX(address, stream));                                          \
    }                                                                                                                  \
    WRAP_LAUNCH(cudaLaunchKernel##SUFFIX)                                                                              \
    WRAP_LAUNCH(__cudaLaunchKernel##SUFFIX)

#define WRAP_LAUNCH(NAME)                                                                                              \
    RUNTIME int NAME(const void *, dim3, dim3, void **, size_t, Stream);                                               \
    extern "C" int __wrap_##NAME(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,     \
                                 Stream stream) {                                                                      \
        return note_launch(grid, block, shared_bytes, NAME(kernel, grid, block, arguments, shared_bytes, stream));     \
    }

WRAP_STREAM_CALLS()
WRAP_STREAM_CALLS(_ptsz)

// The junk goes by a stream of its own, so that it orders nothing that the launcher has failed to.
static int allocated(void *address, size_t size) {
    note_allocation(address, size);
    if (!junk_byte || !size) return 0;
    static thread_local Stream stream;
    if (int status = stream ? 0 : cudaStreamCreateWithFlags(&stream, NON_BLOCKING)) return status;
    if (int status = cudaMemsetAsync(address, junk_byte, size, stream)) return status;
    return cudaStreamSynchronize(stream);
}

extern "C" {

int __wrap_cudaMalloc(void **address, size_t size) {
    int status = cudaMalloc(address, size);
    return status ? status : allocated(*address, size);
}

int __wrap_cudaMallocManaged(void **address, size_t size, unsigned flags) {
    int status = cudaMallocManaged(address, size, flags);
    return status ? status : allocated(*address, size);
}

int __wrap_cudaMallocPitch(void **address, size_t *pitch, size_t width, size_t height) {
    int status = cudaMallocPitch(address, pitch, width, height);
    return status ? status : allocated(*address, *pitch * height);
}

int __wrap_cudaFree(void *address) { return note_release(address, cudaFree(address)); }

// Its arguments lie on the device that the user chose, and no other is waited for.
int __wrap_cudaSetDevice(int) { return 0; }

void __wrap_exit(int status) {
    if (!is_caller) exit(status);
    report.has_exited = 1, report.exit_status = status;
    longjmp(caller, 1);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*function)(void *), void *argument) {
    unjoined_threads++;
    int status = pthread_create(thread, options, function, argument);
    if (status) unjoined_threads--;
    return status;
}

int __wrap_pthread_join(pthread_t thread, void **result) {
    int status = pthread_join(thread, result);
    if (!status) unjoined_threads--;
    return status;
}

// Every std::thread and std::async begins here.
#define START_THREAD _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE
#define WRAPPED(NAME) PASTED(__wrap_, NAME)
#define PASTED(ONE, OTHER) ONE##OTHER
void START_THREAD(std::thread *, void *state, void (*)());

void WRAPPED(START_THREAD)(std::thread *thread, void *state, void (*dependency)()) {
    unjoined_threads++;
    START_THREAD(thread, state, dependency);
}

void __wrap__ZNSt6thread4joinEv(std::thread *thread) {
    thread->join();
    unjoined_threads--;
}

// Fresh memory is filled with `junk`, unless that is 0.
void kernelwright_begin(int junk) {
    cudaGetLastError();
    std::lock_guard<std::mutex> mine(turn);
    report = {}, junk_byte = junk, is_caller = true;
}

void kernelwright_call(void (*entry)(void **), void **arguments) {
    try {
        if (!setjmp(caller)) entry(arguments);
    } catch (const std::exception &error) {
        snprintf(report.exception, sizeof report.exception, "an exception: %s", error.what());
    } catch (...) {
        snprintf(report.exception, sizeof report.exception, "an exception");
    }
    report.threads_left = unjoined_threads;
}

void kernelwright_end(Report *result) {
    fflush(nullptr);
    std::lock_guard<std::mutex> mine(turn);
    for (const auto &allocation : held) report.held_bytes += allocation.second;
    *result = report, is_caller = false;
}
}
