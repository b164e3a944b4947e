// A kernel's attributes, and its occupancy.
#include "driver.h"

namespace kernelwright::driver {
namespace {

// PTX has no real registers. This many never limit occupancy.
constexpr int REGISTERS_PER_THREAD = 32;
constexpr u64 SHARED_GRANULE = 128;

u64 least(u64 one, u64 other) { return one < other ? one : other; }
u64 round_up(u64 size, u64 unit) { return (size + unit - 1) / unit * unit; }

u64 constant_bytes_of(const Image &image) {
    u64 total = 0;
    for (u32 i = 0; i < image.variable_count; i++)
        if (image.variables[i].is_constant) total += image.variables[i].size;
    return total;
}

int value_of(CUfunction_attribute attribute, const Function &function) {
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_threads_of(*function.kernel);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return function.kernel->shared_bytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return constant_bytes_of(*function.image);
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return function.kernel->local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return REGISTERS_PER_THREAD;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function.image->architecture;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return device.architecture;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return function.max_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return function.carveout;
    default: return 0;
    }
}

}  // namespace

int resident_blocks(const Function &function, u32 threads, u64 dynamic_bytes) {
    if (threads > max_threads_of(*function.kernel) || dynamic_bytes > function.max_dynamic_shared_bytes) return 0;
    const u64 shared_bytes = function.kernel->shared_bytes + dynamic_bytes + device.reserved_shared_bytes;
    u64 blocks = device.threads_per_multiprocessor / round_up(threads, WARP_SIZE);
    if (shared_bytes)
        blocks = least(blocks, device.shared_bytes_per_multiprocessor / round_up(shared_bytes, SHARED_GRANULE));
    return least(blocks, device.blocks_per_multiprocessor);
}

u32 max_threads_of(const Kernel &kernel) {
    const u32 required = kernel.required_block[0] * kernel.required_block[1] * kernel.required_block[2];
    return least(required ? required : kernel.max_threads ? kernel.max_threads : MAX_THREADS, MAX_THREADS);
}

}  // namespace kernelwright::driver

using namespace kernelwright;
using namespace kernelwright::driver;

#define ENTER_FUNCTION(handle) \
    ENTER(); \
    Function *function; \
    TRY(find_function(handle, function))

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
    ENTER_FUNCTION(handle);
    REQUIRE_GIVEN(value);
    REQUIRE(unsigned(attribute) < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE, "Unknown attribute %d.", attribute);
    *value = value_of(attribute, *function);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
    ENTER_FUNCTION(handle);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        const u32 static_bytes = function->kernel->shared_bytes;
        REQUIRE(value >= 0 && u64(value) + static_bytes <= device.max_shared_bytes, INVALID_VALUE,
                "%d bytes of dynamic and %u of static shared memory do not fit the device's %u.", value, static_bytes,
                device.max_shared_bytes);
        function->max_dynamic_shared_bytes = value;
        return CUDA_SUCCESS;
    }
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
        REQUIRE(value >= -1 && value <= 100, INVALID_VALUE, "The carveout is a percentage, or -1.");
        function->carveout = value;
        return CUDA_SUCCESS;
    }
    REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH && attribute < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE,
            "Attribute %d cannot be set.", attribute);
    return refuse(CUDA_ERROR_NOT_SUPPORTED, "The virtual GPU has no clusters.");
}

CUresult cuFuncSetCacheConfig(CUfunction handle, CUfunc_cache config) {
    ENTER_FUNCTION(handle);
    REQUIRE(unsigned(config) <= CU_FUNC_CACHE_PREFER_EQUAL, INVALID_VALUE, "Unknown cache configuration.");
    return CUDA_SUCCESS;
}

CUresult cuFuncSetSharedMemConfig(CUfunction handle, CUsharedconfig config) {
    ENTER_FUNCTION(handle);
    REQUIRE(unsigned(config) <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE, INVALID_VALUE, "Unknown bank size.");
    return CUDA_SUCCESS;
}

// pycuda calls this before each cuLaunchKernel, which overrides it.
CUresult cuFuncSetBlockShape(CUfunction handle, int x, int y, int z) {
    ENTER_FUNCTION(handle);
    REQUIRE(x > 0 && y > 0 && z > 0, INVALID_VALUE, "The block (%d, %d, %d) is empty.", x, y, z);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction handle) {
    ENTER_FUNCTION(handle);
    REQUIRE_GIVEN(module);
    *module = handle_of(function->module);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction handle) {
    ENTER_FUNCTION(handle);
    REQUIRE_GIVEN(name);
    *name = function->kernel->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction handle, size_t index, size_t *offset, size_t *size) {
    ENTER_FUNCTION(handle);
    const Kernel &kernel = *function->kernel;
    REQUIRE_GIVEN(offset);
    REQUIRE(index < kernel.parameter_count, INVALID_VALUE, "The kernel has %u parameters.", kernel.parameter_count);
    *offset = kernel.parameters[index].offset;
    if (size) *size = kernel.parameters[index].size;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle, int threads,
                                                              size_t dynamic_bytes, unsigned flags) {
    ENTER_FUNCTION(handle);
    REQUIRE_GIVEN(blocks);
    REQUIRE(threads > 0, INVALID_VALUE, "The block is empty.");
    REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE, "Unknown flags.");
    *blocks = resident_blocks(*function, threads, dynamic_bytes);
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads, size_t bytes) {
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, bytes, 0);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                   CUoccupancyB2DSize bytes_for, size_t dynamic_bytes, int limit,
                                                   unsigned flags) {
    ENTER_FUNCTION(handle);
    REQUIRE_GIVEN(grid);
    REQUIRE_GIVEN(block);
    REQUIRE(limit >= 0, INVALID_VALUE, "The limit is negative.");
    REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE, "Unknown flags.");
    int best_blocks = 0, best_threads = 0;
    const int most = least(limit ? limit : MAX_THREADS, max_threads_of(*function->kernel));
    for (int threads = most; threads > 0; threads = round_up(threads, WARP_SIZE) - WARP_SIZE) {
        const int blocks = resident_blocks(*function, threads, bytes_for ? bytes_for(threads) : dynamic_bytes);
        if (blocks * threads > best_blocks * best_threads) best_blocks = blocks, best_threads = threads;
    }
    *grid = best_blocks * MULTIPROCESSORS;
    *block = best_threads;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle, CUoccupancyB2DSize bytes_for,
                                          size_t dynamic_bytes, int limit) {
    return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, bytes_for, dynamic_bytes, limit, 0);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction handle, int blocks, int threads) {
    ENTER_FUNCTION(handle);
    REQUIRE_GIVEN(bytes);
    REQUIRE(threads > 0 && blocks > 0 && blocks <= resident_blocks(*function, threads, 0), INVALID_VALUE,
            "%d blocks of %d threads do not fit a multiprocessor.", blocks, threads);
    const u64 share = device.shared_bytes_per_multiprocessor / blocks / SHARED_GRANULE * SHARED_GRANULE;
    *bytes = least(share - device.reserved_shared_bytes - function->kernel->shared_bytes,
                   function->max_dynamic_shared_bytes);
    return CUDA_SUCCESS;
}
