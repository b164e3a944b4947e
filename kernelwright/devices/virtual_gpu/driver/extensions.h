// The calls that our driver has for our runtime, and what both need to define calls.
#pragma once

#include "../machine/machine.h"

// For entry points that NVIDIA's headers do not declare.
#define EXPORTED extern "C" __attribute__((visibility("default")))

// Defines the call with this name as `report(name)`. It is weak, so the linker prefers a definition in any other file.
#define STAND_IN(name, report) NUMBERED_STAND_IN(name, report, __COUNTER__)
#define NUMBERED_STAND_IN(name, report, number) DEFINE_STAND_IN(name, report, number)
#define DEFINE_STAND_IN(name, report, number) \
    EXPORTED __attribute__((weak)) int stand_in_##number() asm(name); \
    int stand_in_##number() { return report(name); }

// Why this thread's last call failed.
EXPORTED const char *kernelwrightLastMessage();
// The host's own bytes behind a range of device memory.
EXPORTED CUresult kernelwrightBytesBehind(void **bytes, CUdeviceptr start, size_t size);
EXPORTED void kernelwrightNoteUnsupported(const char *feature);
EXPORTED void kernelwrightNoteFailedCall(const char *message);
