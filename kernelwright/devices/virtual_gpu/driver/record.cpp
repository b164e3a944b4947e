// What happens during one call of a host launcher, on any thread: its launches, what they find, and what fails.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

extern "C" char *__cxa_demangle(const char *mangled, char *buffer, size_t *size, int *status);

namespace kernelwright::driver {
namespace {

constexpr int NAME_BYTES = 120, LAUNCHES_KEPT = 256;

using Message = char[MESSAGE_BYTES];

struct LaunchMade {
    char kernel[NAME_BYTES];
    u32 grid[3], block[3], shared_bytes;
};

// Each message is empty, or the first of its kind. As in extensions.py.
struct Record {
    Outcome outcome;
    Message unsupported, failed_launch, failed_call;
    u64 live_allocations, live_bytes, launch_count;
    LaunchMade launches[LAUNCHES_KEPT];
} record;

u64 began_at;  // an id, or 0 outside a call

// Without its return type and parameters, and without template arguments if they are long.
void shorten(const char *whole, char *name) {
    constexpr char ANONYMOUS[] = "(anonymous namespace)::", RETURN_TYPE[] = "void ";
    if (!strncmp(whole, RETURN_TYPE, strlen(RETURN_TYPE))) whole += strlen(RETURN_TYPE);
    int used = 0, depth = 0;
    for (const char *at = whole; *at; at++) {
        if (!strncmp(at, ANONYMOUS, strlen(ANONYMOUS))) {
            at += strlen(ANONYMOUS) - 1;
            continue;
        }
        if (*at == '(' && !depth) break;
        depth += (*at == '<') - (*at == '>');
        if (used == NAME_BYTES - 1) {
            name[used] = 0;
            used = strcspn(name, "<");
            break;
        }
        name[used++] = *at;
    }
    name[used] = 0;
}

LaunchMade summary_of(const Launch &launch) {
    LaunchMade made = {};
    const char *symbol = launch.kernel->name;
    char *demangled = strncmp(symbol, "_Z", 2) ? nullptr : __cxa_demangle(symbol, nullptr, nullptr, nullptr);
    shorten(demangled ? demangled : symbol, made.kernel);
    free(demangled);
    memcpy(made.grid, launch.grid, sizeof made.grid);
    memcpy(made.block, launch.block, sizeof made.block);
    made.shared_bytes = launch.dynamic_shared_bytes;
    return made;
}

// Each says whether the message was the first.
bool keep(Message &kept, const char *message) { return !*kept && snprintf(kept, sizeof kept, "%s", message); }

bool keep(Message &kept, const char *message, const Launch &launch) {
    if (*kept || !*message) return false;
    const LaunchMade made = summary_of(launch);
    return snprintf(kept, sizeof kept, "In %s<<<(%u, %u, %u), (%u, %u, %u)>>>: %s", made.kernel, made.grid[0],
                    made.grid[1], made.grid[2], made.block[0], made.block[1], made.block[2], message);
}

// A launcher may end the process when a call fails, and the record with it. extensions.py reads these lines.
void announce(const char *topic, const char *message) { fprintf(stderr, "[virtual GPU: %s] %s\n", topic, message); }

void announce_fault() {
    char topic[20];
    snprintf(topic, sizeof topic, "fault %d", int(record.outcome.fault));
    announce(topic, record.outcome.message);
}

}  // namespace

bool is_recording() { return began_at; }

void record_launch(const Launch &launch) {
    if (!began_at) return;
    if (record.launch_count < LAUNCHES_KEPT) record.launches[record.launch_count] = summary_of(launch);
    record.launch_count++;
}

void record_refusal(const Launch &launch, CUresult error) {
    if (!began_at) return;
    if (error == CUDA_ERROR_NOT_SUPPORTED) {
        Message feature;
        snprintf(feature, sizeof feature, "this launch (%s)", last_message());
        return kernelwrightNoteUnsupported(launch.kernel->unsupported ? launch.kernel->unsupported : feature);
    }
    // For an empty problem, many launchers ask for no blocks and ignore the error.
    const bool has_blocks = launch.grid[0] && launch.grid[1] && launch.grid[2];
    if (has_blocks && keep(record.failed_launch, last_message(), launch))
        announce("failed launch", record.failed_launch);
}

void record_outcome(const Launch &launch, const Outcome &outcome) {
    if (!began_at) return;
    Outcome &all = record.outcome;
    all.counts += outcome.counts;
    keep(all.unwritten_read, outcome.unwritten_read, launch);
    keep(all.unwritten_scratch, outcome.unwritten_scratch, launch);
    keep(all.race, outcome.race, launch);
    if (!keep(all.message, outcome.message, launch)) return;
    all.fault = outcome.fault;
    announce_fault();
}

void record_host_fault(const char *message) {
    if (!began_at || !keep(record.outcome.message, message)) return;
    record.outcome.fault = Fault::illegal_address;
    announce_fault();
}

void record_unwritten_copy(const char *message) { keep(record.outcome.unwritten_scratch, message); }

}  // namespace kernelwright::driver

using namespace kernelwright::driver;

void kernelwrightNoteUnsupported(const char *feature) {
    Turn turn;
    if (keep(record.unsupported, feature)) announce("unsupported", record.unsupported);
}

void kernelwrightNoteFailedCall(const char *message) {
    Turn turn;
    keep(record.failed_call, message);
}

EXPORTED void kernelwrightBeginCall() {
    static unsigned calls;
    Turn turn;
    record = {};
    began_at = new_id();
    kernelwright::restart_junk(calls++);
}

EXPORTED void kernelwrightEndCall(Record *whole) {
    Turn turn;
    count_allocations_since(began_at, record.live_allocations, record.live_bytes);
    began_at = 0;
    *whole = record;
}
