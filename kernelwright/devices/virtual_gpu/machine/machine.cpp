// Shares a launch's blocks among host threads.
#include "machine.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/random.h>

#include "residents.h"

namespace kernelwright {
namespace {

Grid *grid;
sem_t work_ready, work_done;

void await(sem_t &semaphore) {
    while (sem_wait(&semaphore)) {}  // being frozen and resumed may interrupt the wait
}

void *help(void *) {
    for (Residents *residents = new Residents;;) {
        await(work_ready);
        residents->run_share_of(*grid);
        sem_post(&work_done);
    }
}

// Two at least, so that blocks overlap even on one core.
u64 start_host_threads() {
    sem_init(&work_ready, 0, 0), sem_init(&work_done, 0, 0);
    cpu_set_t cores;
    const char *given = getenv("KERNELWRIGHT_THREADS");
    int wanted = given ? atoi(given) : sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores), started = 0;
    for (pthread_t helper; (started < wanted || started < 2) && !pthread_create(&helper, nullptr, help, nullptr);)
        started++;
    if (!started) perror("The virtual GPU cannot start a thread"), abort();
    return started;
}

}  // namespace

Outcome run(const Launch &launch) {
    static const u64 host_threads = start_host_threads();
    u64 seed = 0;
    while (getrandom(&seed, sizeof seed, 0) < 0) {}
    u32 parameter_bytes = launch.kernel->parameter_bytes;
    Address parameters = allocate(parameter_bytes, "the kernel's parameters");
    if (!parameters) return {Fault::stack_overflow, "There is no memory left for the kernel's parameters."};
    if (parameter_bytes) initialise(parameters, launch.parameters, parameter_bytes);
    constexpr u32 EMPTY_WORKSPACE[2] = {};
    Address workspace = launch.is_cooperative ? allocate(sizeof EMPTY_WORKSPACE, "the grid's barrier") : 0;
    if (workspace) initialise(workspace, EMPTY_WORKSPACE, sizeof EMPTY_WORKSPACE);
    Grid current(launch, parameters, workspace, seed);
    grid = &current;
    u64 asked = host_threads < current.size ? host_threads : current.size;
    for (u64 helper = 0; helper < asked; helper++) sem_post(&work_ready);
    for (u64 helper = 0; helper < asked; helper++) await(work_done);
    release(parameters);
    if (workspace) release(workspace);
    return current.outcome;
}

}  // namespace kernelwright
