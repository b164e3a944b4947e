// Notes where a worker is executing, ten thousand times a second.
#define _GNU_SOURCE
#include <errno.h>
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <ucontext.h>

enum { MAX_SAMPLES = 1 << 16, MAX_RANGES = 64, MAX_FRAMES = 12, OWN_FRAMES = 2, MICROSECONDS = 100, PHASE_STEP = 37 };

uintptr_t sampler_samples[MAX_SAMPLES];
int sampler_count;
// Pairs of addresses: the system's libraries, whose time belongs to whoever called them.
uintptr_t sampler_neutral[2 * MAX_RANGES];
volatile int sampler_is_on;

static struct sigaction earlier_handler;
static struct itimerval earlier_timer;

static int is_neutral(uintptr_t at) {
    for (int i = 0; i < 2 * MAX_RANGES && sampler_neutral[i]; i += 2)
        if (sampler_neutral[i] <= at && at < sampler_neutral[i + 1]) return 1;
    return 0;
}

static void sample(int number, siginfo_t *information, void *context) {
    if (!sampler_is_on) return;
#ifdef __x86_64__
    uintptr_t at = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#else
    uintptr_t at = ((ucontext_t *)context)->uc_mcontext.pc;
#endif
    if (is_neutral(at)) {
        void *frames[MAX_FRAMES];
        int saved = errno, count = backtrace(frames, MAX_FRAMES);
        for (int i = OWN_FRAMES; i < count && is_neutral(at); i++) at = (uintptr_t)frames[i];
        errno = saved;
    }
    int place = __atomic_fetch_add(&sampler_count, 1, __ATOMIC_RELAXED);
    sampler_samples[place % MAX_SAMPLES] = at;
}

void sampler_start(void) {
    void *frame;
    backtrace(&frame, 1);  // its first use loads a library, which no handler may
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO | SA_RESTART}, &earlier_handler);
    // The first sample falls at another time in each call, or a call shorter than the interval would never get one.
    static int phase;
    phase = (phase + PHASE_STEP) % MICROSECONDS;
    setitimer(ITIMER_REAL, &(struct itimerval){{0, MICROSECONDS}, {0, phase + 1}}, &earlier_timer);
}

void sampler_stop(void) {
    setitimer(ITIMER_REAL, &earlier_timer, 0);
    sigaction(SIGALRM, &earlier_handler, 0);
}
