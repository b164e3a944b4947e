// The one device, and what it says of itself.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"

namespace kernelwright::driver {

Device device;

namespace {

constexpr char NAME[] = "Virtual GPU", PCI_BUS_ID[] = "0000:00:00.0";
constexpr u32 USUAL_ARCHITECTURE = 80, MOST_SHARED_KIB = 228, FIRST_TO_RESERVE_SHARED = 80;

// For each multiprocessor. An architecture that is missing has the limits of the one before it.
constexpr struct Limits {
    u32 architecture, shared_kib, threads, blocks;
} LIMITS[] = {
    {70, 96, 2048, 32},  {75, 64, 1024, 16},  {80, 164, 2048, 32}, {86, 100, 1536, 16},  {87, 164, 1536, 16},
    {88, 100, 1536, 16}, {89, 100, 1536, 24}, {90, 228, 2048, 32}, {110, 228, 1536, 24}, {120, 100, 1536, 24},
};

// Leaves `value` as it is if the variable is unset or empty.
CUresult read_setting(const char *variable, u64 least, u64 most, const char *expected, u64 &value) {
    const char *text = getenv(variable);
    if (!text || !*text) return CUDA_SUCCESS;
    errno = 0;
    value = strtoull(text, nullptr, 10);
    bool is_number = !errno && !text[strspn(text, "0123456789")];
    REQUIRE(is_number && least <= value && value <= most, INVALID_VALUE, "%s is '%s': set it to %s.", variable, text,
            expected);
    return CUDA_SUCCESS;
}

u64 host_memory_bytes() {
    u64 total = u64(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGE_SIZE), quota;
    if (FILE *file = fopen("/sys/fs/cgroup/memory.max", "re")) {
        if (fscanf(file, "%llu", &quota) == 1 && quota < total) total = quota;
        fclose(file);
    }
    return total;
}

int value_of(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return device.architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return device.architecture % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return MULTIPROCESSORS;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return WARP_SIZE;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return MAX_THREADS;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return MAX_BLOCK[0];
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return MAX_BLOCK[1];
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return MAX_BLOCK[2];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return MAX_GRID[0];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y: return MAX_GRID[1];
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return MAX_GRID[2];
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return device.threads_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return device.blocks_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return REGISTERS;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return USUAL_SHARED_BYTES;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return device.max_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return device.shared_bytes_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return device.reserved_shared_bytes;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY: return 64 * 1024;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 1024 * 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return MAX_PITCH;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT: return 512;
    // These mean nothing here, but programs divide by them.
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return 1000000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return 64;
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return 2;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:  // which is how programs ask about cuMemAllocAsync
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
    default: return 0;
    }
}

CUresult give_text(char *buffer, int size, CUdevice number, const char *text) {
    ENTER();
    TRY(check_device(number));
    REQUIRE(buffer && size > 0, INVALID_VALUE, "There is no room for the text.");
    snprintf(buffer, size, "%s", text);
    return CUDA_SUCCESS;
}

}  // namespace

CUresult configure_device() {
    device.host_memory_bytes = host_memory_bytes();
    device.memory_bytes = device.host_memory_bytes / 2;
    TRY(read_setting("KERNELWRIGHT_VIRTUAL_MEMORY", 1, 1ull << 62, "a number of bytes", device.memory_bytes));
    u64 chosen = 0;
    TRY(read_setting("KERNELWRIGHT_VIRTUAL_ARCHITECTURE", LIMITS[0].architecture, 999,
                     "a compute capability of 70 or more, such as 86", chosen));
    device.loads_any_architecture = !chosen;
    device.architecture = chosen ? chosen : USUAL_ARCHITECTURE;
    Limits limits = LIMITS[0];
    for (const Limits &row : LIMITS)
        if (row.architecture <= device.architecture) limits = row;
    device.shared_bytes_per_multiprocessor = (chosen ? limits.shared_kib : MOST_SHARED_KIB) * 1024;
    device.reserved_shared_bytes = device.architecture >= FIRST_TO_RESERVE_SHARED ? 1024 : 0;
    device.max_shared_bytes = device.shared_bytes_per_multiprocessor - device.reserved_shared_bytes;
    device.threads_per_multiprocessor = limits.threads;
    device.blocks_per_multiprocessor = limits.blocks;
    return CUDA_SUCCESS;
}

CUresult check_device(CUdevice number) {
    REQUIRE(number == 0, INVALID_DEVICE, "There is no device %d: the only one is 0.", number);
    return CUDA_SUCCESS;
}

}  // namespace kernelwright::driver

using namespace kernelwright::driver;

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    REQUIRE_GIVEN(count);
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *number, int ordinal) {
    ENTER();
    REQUIRE_GIVEN(number);
    TRY(check_device(ordinal));
    *number = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice number) { return give_text(name, size, number, NAME); }

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice number) { return give_text(id, size, number, PCI_BUS_ID); }

CUresult cuDeviceGetByPCIBusId(CUdevice *number, const char *id) {
    return cuDeviceGet(number, id && *id && !id[strspn(id, "0:.")] ? 0 : -1);
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice number) {
    return give_text(uuid ? uuid->bytes : nullptr, sizeof uuid->bytes, number, "kernelwright-vg");
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice number) {
    ENTER();
    REQUIRE_GIVEN(bytes);
    TRY(check_device(number));
    *bytes = device.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice number) {
    ENTER();
    REQUIRE_GIVEN(value);
    TRY(check_device(number));
    REQUIRE(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE, "Unknown attribute %d.", attribute);
    *value = value_of(attribute);
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice number) {
    TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, number));
    return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, number);
}

CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice number, CUdevice peer) {
    ENTER();
    REQUIRE_GIVEN(can_access);
    TRY(check_device(number));
    TRY(check_device(peer));
    *can_access = 0;
    return CUDA_SUCCESS;
}
