// A kernel's attributes and occupancy, and the configuration between <<< and >>>. A cudaKernel_t is its stub's address.
#include "runtime.h"

using namespace kernelwright::runtime;

#define ENTER_KERNEL(stub) \
    ENTER(); \
    CUfunction function; \
    TRY(find_kernel(stub, function))

namespace {

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    Configuration *outer;  // the arguments of one launch may make another
};

thread_local Configuration *innermost;

int attribute(CUfunction function, CUfunction_attribute which) {
    int value = 0;
    cuFuncGetAttribute(&value, which, function);
    return value;
}

}  // namespace

EXPORTED unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    innermost = new Configuration{grid, block, shared_bytes, stream, innermost};
    return 0;
}

EXPORTED cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream) {
    Call call("A launch");
    Configuration *taken = innermost;
    REQUIRE(taken, MissingConfiguration, "A kernel is called with no <<<grid, block>>>.");
    *grid = taken->grid, *block = taken->block, *shared_bytes = taken->shared_bytes, *stream = taken->stream;
    innermost = taken->outer;
    delete taken;
    return cudaSuccess;
}

// It is asked once, so any failure is left to each launch.
EXPORTED cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    *kernel = static_cast<cudaKernel_t>(const_cast<void *>(stub));
    return cudaSuccess;
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *stub) {
    ENTER_KERNEL(stub);
    REQUIRE_GIVEN(kernel);
    return __cudaGetKernel(kernel, stub);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *found, const void *stub) {
    ENTER();
    REQUIRE_GIVEN(found);
    return find_kernel(stub, *found);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *stub) {
    ENTER_KERNEL(stub);
    REQUIRE_GIVEN(attributes);
    *attributes = {};
    attributes->sharedSizeBytes = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    attributes->constSizeBytes = attribute(function, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
    attributes->localSizeBytes = attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    attributes->maxThreadsPerBlock = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    attributes->numRegs = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    attributes->ptxVersion = attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION);
    attributes->binaryVersion = attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
    attributes->maxDynamicSharedSizeBytes = attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    attributes->preferredShmemCarveout = attribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *stub, cudaFuncAttribute which, int value) {
    ENTER_KERNEL(stub);
    return checked(cuFuncSetAttribute(function, CUfunction_attribute(which), value));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute which, int value, int number) {
    ENTER();
    TRY(check_device(number));
    return cudaFuncSetAttribute(kernel, which, value);
}

cudaError_t cudaFuncSetCacheConfig(const void *stub, cudaFuncCache config) {
    ENTER_KERNEL(stub);
    return checked(cuFuncSetCacheConfig(function, CUfunc_cache(config)));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *stub, cudaSharedMemConfig config) {
    ENTER_KERNEL(stub);
    return checked(cuFuncSetSharedMemConfig(function, CUsharedconfig(config)));
}

cudaError_t cudaFuncGetName(const char **name, const void *stub) {
    ENTER_KERNEL(stub);
    return checked(cuFuncGetName(name, function));
}

cudaError_t cudaFuncGetParamInfo(const void *stub, size_t index, size_t *offset, size_t *size) {
    ENTER_KERNEL(stub);
    return checked(cuFuncGetParamInfo(function, index, offset, size));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub, int threads,
                                                                   size_t shared_bytes, unsigned flags) {
    ENTER_KERNEL(stub);
    return checked(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes, flags));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub, int threads, size_t bytes) {
    FORWARD(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, stub, threads, bytes, 0));
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *stub, int blocks, int threads) {
    ENTER_KERNEL(stub);
    return checked(cuOccupancyAvailableDynamicSMemPerBlock(bytes, function, blocks, threads));
}
