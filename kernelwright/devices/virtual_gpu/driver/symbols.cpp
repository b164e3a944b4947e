// Finds a call by its name and a version of CUDA.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "driver.h"

using namespace kernelwright::driver;

namespace {

constexpr int NEWEST_REVISION = 4, FIRST_VERSION_WITH_REVISIONS = 3020;

// Revisions whose predecessors take other arguments, and are still asked for.
constexpr struct {
    const char *name;
    int since;
} LATE_REVISIONS[] = {
    {"cuCtxCreate_v3", 11040},        {"cuCtxCreate_v4", 12050},      {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000},   {"cuGetProcAddress_v2", 12000}, {"cuMemAdvise_v2", 12020},
    {"cuMemPrefetchAsync_v2", 12020}, {"cuStreamGetCtx_v2", 12050},
};

int first_version_of(const char *revision) {
    for (const auto &late : LATE_REVISIONS)
        if (strcmp(late.name, revision) == 0) return late.since;
    return FIRST_VERSION_WITH_REVISIONS;
}

void *open_self() {
    Dl_info self;
    dladdr(reinterpret_cast<void *>(open_self), &self);
    return dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

void *own_symbol(const char *name, const char *suffix) {
    static void *const self = open_self();
    char whole[160];
    snprintf(whole, sizeof whole, "%s%s", name, suffix);
    return dlsym(self, whole);
}

void *revision_named(const char *name, bool is_per_thread) {
    if (is_per_thread) {
        if (void *found = own_symbol(name, "_ptsz")) return found;
        if (void *found = own_symbol(name, "_ptds")) return found;
    }
    return own_symbol(name, "");
}

void *entry_point(const char *name, int version, bool is_per_thread) {
    // dlsym would also find the C library's names.
    if (strncmp(name, "cu", 2) != 0 || name[2] < 'A' || name[2] > 'Z') return nullptr;
    for (int number = NEWEST_REVISION; number > 1; number--) {
        char revision[128];
        snprintf(revision, sizeof revision, "%s_v%d", name, number);
        if (version < first_version_of(revision)) continue;
        if (void *found = revision_named(revision, is_per_thread)) return found;
    }
    return revision_named(name, is_per_thread);
}

}  // namespace

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
    REQUIRE_GIVEN(name);
    REQUIRE_GIVEN(function);
    REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, INVALID_VALUE, "Unknown flags.");
    *function = entry_point(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (status) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

// Older revisions, for programs that were built with older headers or that name calls through ctypes.
#undef cuCtxDestroy
#undef cuCtxPopCurrent
#undef cuCtxPushCurrent
#undef cuDeviceGetUuid
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset
#undef cuEventDestroy
#undef cuEventElapsedTime
#undef cuGetProcAddress
#undef cuStreamDestroy

EXPORTED CUresult cuCtxDestroy(CUcontext context) { return cuCtxDestroy_v2(context); }
EXPORTED CUresult cuCtxPopCurrent(CUcontext *context) { return cuCtxPopCurrent_v2(context); }
EXPORTED CUresult cuCtxPushCurrent(CUcontext context) { return cuCtxPushCurrent_v2(context); }
EXPORTED CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) { return cuDeviceGetUuid_v2(uuid, device); }
EXPORTED CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return cuDevicePrimaryCtxRelease_v2(device); }
EXPORTED CUresult cuDevicePrimaryCtxReset(CUdevice device) { return cuDevicePrimaryCtxReset_v2(device); }
EXPORTED CUresult cuEventDestroy(CUevent event) { return cuEventDestroy_v2(event); }
EXPORTED CUresult cuStreamDestroy(CUstream stream) { return cuStreamDestroy_v2(stream); }

EXPORTED CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    return cuCtxCreate_v4(context, nullptr, flags, device);
}

EXPORTED CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    return cuEventElapsedTime_v2(milliseconds, start, end);
}

EXPORTED CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    TRY(cuGetProcAddress_v2(name, function, version, flags, nullptr));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
