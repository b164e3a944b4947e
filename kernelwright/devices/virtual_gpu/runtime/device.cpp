// The one device: choosing it, its properties and its limits.
#include "runtime.h"

namespace kernelwright::runtime {
namespace {

constexpr int VERSION = 13000;

int attribute(cudaDeviceAttr which) {
    int value = 0;
    cuDeviceGetAttribute(&value, CUdevice_attribute(which), 0);
    return value;
}

// Those that are left out are 0 on this device.
void fill(cudaDeviceProp &device) {
    device.major = attribute(cudaDevAttrComputeCapabilityMajor);
    device.minor = attribute(cudaDevAttrComputeCapabilityMinor);
    device.multiProcessorCount = attribute(cudaDevAttrMultiProcessorCount);
    device.warpSize = attribute(cudaDevAttrWarpSize);
    device.maxThreadsPerBlock = attribute(cudaDevAttrMaxThreadsPerBlock);
    for (int axis = 0; axis < 3; axis++) {
        device.maxThreadsDim[axis] = attribute(cudaDeviceAttr(cudaDevAttrMaxBlockDimX + axis));
        device.maxGridSize[axis] = attribute(cudaDeviceAttr(cudaDevAttrMaxGridDimX + axis));
    }
    device.maxThreadsPerMultiProcessor = attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    device.maxBlocksPerMultiProcessor = attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
    device.regsPerBlock = attribute(cudaDevAttrMaxRegistersPerBlock);
    device.regsPerMultiprocessor = attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
    device.sharedMemPerBlock = attribute(cudaDevAttrMaxSharedMemoryPerBlock);
    device.sharedMemPerBlockOptin = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    device.sharedMemPerMultiprocessor = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    device.reservedSharedMemPerBlock = attribute(cudaDevAttrReservedSharedMemoryPerBlock);
    device.totalConstMem = attribute(cudaDevAttrTotalConstantMemory);
    device.l2CacheSize = attribute(cudaDevAttrL2CacheSize);
    device.memPitch = attribute(cudaDevAttrMaxPitch);
    device.textureAlignment = attribute(cudaDevAttrTextureAlignment);
    device.memoryBusWidth = attribute(cudaDevAttrGlobalMemoryBusWidth);
    device.asyncEngineCount = attribute(cudaDevAttrAsyncEngineCount);
    device.canMapHostMemory = attribute(cudaDevAttrCanMapHostMemory);
    device.canUseHostPointerForRegisteredMem = attribute(cudaDevAttrCanUseHostPointerForRegisteredMem);
    device.concurrentKernels = attribute(cudaDevAttrConcurrentKernels);
    device.cooperativeLaunch = attribute(cudaDevAttrCooperativeLaunch);
    device.globalL1CacheSupported = attribute(cudaDevAttrGlobalL1CacheSupported);
    device.localL1CacheSupported = attribute(cudaDevAttrLocalL1CacheSupported);
    device.hostRegisterSupported = attribute(cudaDevAttrHostRegisterSupported);
    device.managedMemory = attribute(cudaDevAttrManagedMemory);
    device.memoryPoolsSupported = attribute(cudaDevAttrMemoryPoolsSupported);
    device.streamPrioritiesSupported = attribute(cudaDevAttrStreamPrioritiesSupported);
    device.unifiedAddressing = attribute(cudaDevAttrUnifiedAddressing);
}

}  // namespace

CUresult use_context() {
    CUcontext context;
    if (CUresult failure = cuInit(0)) return failure;
    if (CUresult failure = cuCtxGetCurrent(&context)) return failure;
    if (context) return CUDA_SUCCESS;
    if (CUresult failure = cuDevicePrimaryCtxRetain(&context, 0)) return failure;
    return cuCtxSetCurrent(context);
}

cudaError_t check_device(int number) {
    CUdevice device;
    return checked(cuDeviceGet(&device, number));
}

}  // namespace kernelwright::runtime

using namespace kernelwright::runtime;

cudaError_t cudaRuntimeGetVersion(int *version) {
    Call call(__func__);
    REQUIRE_GIVEN(version);
    *version = VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) { FORWARD(cuDriverGetVersion(version)); }
cudaError_t cudaGetDeviceCount(int *count) { FORWARD(cuDeviceGetCount(count)); }
cudaError_t cudaGetDevice(int *number) { FORWARD(cuCtxGetDevice(number)); }
cudaError_t cudaSetDevice(int number) { FORWARD(check_device(number)); }
cudaError_t cudaSetDeviceFlags(unsigned flags) { FORWARD(cuCtxSetFlags(flags)); }
cudaError_t cudaDeviceSynchronize() { FORWARD(cuCtxSynchronize()); }

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
    ENTER();
    TRY(cuCtxGetFlags(flags));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

cudaError_t cudaInitDevice(int number, unsigned device_flags, unsigned flags) {
    ENTER();
    TRY(check_device(number));
    return flags & cudaInitDeviceFlagsAreValid ? cudaSetDeviceFlags(device_flags) : cudaSuccess;
}

cudaError_t cudaChooseDevice(int *number, const cudaDeviceProp *wishes) {
    ENTER();
    REQUIRE_GIVEN(wishes);
    return checked(cuDeviceGet(number, 0));
}

// It is the way out of a fault, so it needs no healthy context.
cudaError_t cudaDeviceReset() {
    Call call(__func__);
    CUcontext primary;
    TRY(cuInit(0));
    TRY(cuDevicePrimaryCtxReset(0));
    forget_modules();
    return checked(cuDevicePrimaryCtxRetain(&primary, 0));
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr which, int number) {
    FORWARD(cuDeviceGetAttribute(value, CUdevice_attribute(which), number));
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int number) {
    ENTER();
    REQUIRE_GIVEN(properties);
    *properties = {};
    TRY(cuDeviceGetName(properties->name, sizeof properties->name, number));
    TRY(cuDeviceGetUuid(&properties->uuid, number));
    TRY(cuDeviceTotalMem(&properties->totalGlobalMem, number));
    fill(*properties);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int size, int number) { FORWARD(cuDeviceGetPCIBusId(id, size, number)); }
cudaError_t cudaDeviceGetByPCIBusId(int *number, const char *id) { FORWARD(cuDeviceGetByPCIBusId(number, id)); }
cudaError_t cudaDeviceCanAccessPeer(int *can, int number, int peer) { FORWARD(cuDeviceCanAccessPeer(can, number, peer)); }
cudaError_t cudaDeviceGetLimit(size_t *value, cudaLimit limit) { FORWARD(cuCtxGetLimit(value, CUlimit(limit))); }
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) { FORWARD(cuCtxSetLimit(CUlimit(limit), value)); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) { FORWARD(cuCtxSetCacheConfig(CUfunc_cache(config))); }

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache *config) {
    FORWARD(cuCtxGetCacheConfig(reinterpret_cast<CUfunc_cache *>(config)));
}

cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
    FORWARD(cuCtxSetSharedMemConfig(CUsharedconfig(config)));
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig *config) {
    FORWARD(cuCtxGetSharedMemConfig(reinterpret_cast<CUsharedconfig *>(config)));
}

// These speak to a cache or a profiler.
cudaError_t cudaCtxResetPersistingL2Cache() { FORWARD(cudaSuccess); }
EXPORTED cudaError_t cudaProfilerStart() { FORWARD(cudaSuccess); }
EXPORTED cudaError_t cudaProfilerStop() { FORWARD(cudaSuccess); }

// It cannot return an error, so the call that takes its result is the one to be refused.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}
