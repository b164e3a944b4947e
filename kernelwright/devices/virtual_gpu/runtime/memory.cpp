// Allocations of each kind, the one pool, and questions about pointers and variables.
#include "runtime.h"

using namespace kernelwright::runtime;

namespace {

constexpr unsigned WIDEST_ELEMENT = 16;

// It keeps nothing back, so its threshold changes nothing.
struct {
    cuuint64_t release_threshold;
} default_pool;

cudaMemPool_t handle_of_pool() { return reinterpret_cast<cudaMemPool_t>(&default_pool); }

cudaError_t check_pool_attribute(cudaMemPool_t pool, cudaMemPoolAttr which, const void *value) {
    TRY(check_pool(pool));
    REQUIRE_GIVEN(value);
    REQUIRE(which == cudaMemPoolAttrReleaseThreshold, NotSupported, "A pool has only its release threshold.");
    return cudaSuccess;
}

}  // namespace

cudaError_t kernelwright::runtime::check_pool(cudaMemPool_t pool) {
    REQUIRE(pool == handle_of_pool(), InvalidValue, "This is no memory pool.");
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **pointer, size_t size) {
    ENTER();
    REQUIRE_GIVEN(pointer);
    *pointer = nullptr;
    return size ? checked(cuMemAlloc(as_address(pointer), size)) : cudaSuccess;
}

cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
    ENTER();
    REQUIRE_GIVEN(pointer);
    *pointer = nullptr;
    return size ? checked(cuMemAllocManaged(as_address(pointer), size, flags)) : cudaSuccess;
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
    ENTER();
    REQUIRE_GIVEN(pointer);
    REQUIRE_GIVEN(pitch);
    *pointer = nullptr, *pitch = 0;
    if (!width || !height) return cudaSuccess;
    return checked(cuMemAllocPitch(as_address(pointer), pitch, width, height, WIDEST_ELEMENT));
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *box, cudaExtent extent) {
    ENTER();
    REQUIRE_GIVEN(box);
    size_t rows;
    REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), MemoryAllocation, "The extent is too large.");
    box->xsize = extent.width, box->ysize = extent.height;
    return cudaMallocPitch(&box->ptr, &box->pitch, extent.width, rows);
}

cudaError_t cudaFree(void *pointer) { FORWARD(cuMemFree(address_of(pointer))); }
cudaError_t cudaMemGetInfo(size_t *free, size_t *total) { FORWARD(cuMemGetInfo(free, total)); }
cudaError_t cudaMallocHost(void **pointer, size_t size) { FORWARD(cuMemAllocHost(pointer, size)); }
cudaError_t cudaHostAlloc(void **pointer, size_t size, unsigned flags) { FORWARD(cuMemHostAlloc(pointer, size, flags)); }
cudaError_t cudaFreeHost(void *pointer) { FORWARD(cuMemFreeHost(pointer)); }
cudaError_t cudaHostRegister(void *start, size_t size, unsigned flags) { FORWARD(cuMemHostRegister(start, size, flags)); }
cudaError_t cudaHostUnregister(void *start) { FORWARD(cuMemHostUnregister(start)); }
cudaError_t cudaHostGetFlags(unsigned *flags, void *pointer) { FORWARD(cuMemHostGetFlags(flags, pointer)); }

cudaError_t cudaHostGetDevicePointer(void **on_device, void *on_host, unsigned flags) {
    FORWARD(cuMemHostGetDevicePointer(as_address(on_device), on_host, flags));
}

// Neither has a form for the per-thread stream.
cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size,
                                cudaStream_t stream) {
    ENTER();
    TRY(check_device(to_device));
    TRY(check_device(from_device));
    return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size) {
    FORWARD(cudaMemcpyPeerAsync(to, to_device, from, from_device, size, cudaStreamLegacy));
}

cudaError_t cudaMemAdvise(const void *start, size_t size, cudaMemoryAdvise advice, cudaMemLocation place) {
    FORWARD(cuMemAdvise(address_of(start), size, CUmem_advise(advice), {CUmemLocationType(place.type), place.id}));
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *pointer) {
    ENTER();
    REQUIRE_GIVEN(attributes);
    *attributes = {};
    int is_managed;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&attributes->type, &attributes->device, &attributes->devicePointer, &attributes->hostPointer,
                       &is_managed};
    TRY(cuPointerGetAttributes(sizeof asked / sizeof *asked, asked, answers, address_of(pointer)));
    if (is_managed) attributes->type = cudaMemoryTypeManaged;
    return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
    ENTER();
    REQUIRE_GIVEN(pointer);
    size_t size;
    return find_variable(symbol, *as_address(pointer), size);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
    ENTER();
    REQUIRE_GIVEN(size);
    CUdeviceptr start;
    return find_variable(symbol, start, *size);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int number) {
    ENTER();
    REQUIRE_GIVEN(pool);
    TRY(check_device(number));
    *pool = handle_of_pool();
    return cudaSuccess;
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int number) { FORWARD(cudaDeviceGetDefaultMemPool(pool, number)); }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t) { FORWARD(check_pool(pool)); }

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void *value) {
    ENTER();
    TRY(check_pool_attribute(pool, which, value));
    default_pool.release_threshold = *static_cast<cuuint64_t *>(value);
    return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr which, void *value) {
    ENTER();
    TRY(check_pool_attribute(pool, which, value));
    *static_cast<cuuint64_t *>(value) = default_pool.release_threshold;
    return cudaSuccess;
}
