// The calls that use a default stream. They are compiled twice: see per_thread_stream_calls.cpp.
#include <limits.h>

#include "runtime.h"

using namespace kernelwright::runtime;

namespace {

static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));

// Where the driver has one error for all, the runtime tells a shape that no kernel could have.
bool is_possible_shape(dim3 grid, dim3 block) {
    cudaDeviceProp device;
    cudaGetDeviceProperties(&device, 0);
    const auto fits = [](dim3 size, const int *most) {
        return size.x - 1 < unsigned(most[0]) && size.y - 1 < unsigned(most[1]) && size.z - 1 < unsigned(most[2]);
    };
    return fits(grid, device.maxGridSize) && fits(block, device.maxThreadsDim) &&
           block.x * block.y * block.z <= unsigned(device.maxThreadsPerBlock);
}

cudaError_t launch(const cudaLaunchConfig_t &wish, const void *stub, void **arguments) {
    CUfunction function;
    TRY(find_kernel(stub, function));
    const dim3 grid = wish.gridDim, block = wish.blockDim;
    const unsigned shared_bytes = wish.dynamicSmemBytes < UINT_MAX ? wish.dynamicSmemBytes : UINT_MAX;
    const CUlaunchConfig config = {grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, wish.stream,
                                   reinterpret_cast<CUlaunchAttribute *>(wish.attrs), wish.numAttrs};
    const bool is_possible = is_possible_shape(grid, block);  // first, as it clears the driver's message
    const CUresult result = cuLaunchKernelEx(&config, function, arguments, nullptr);
    REQUIRE(result != CUDA_ERROR_INVALID_VALUE || is_possible, InvalidConfiguration, "%s", kernelwrightLastMessage());
    return checked(result);
}

// Whether a call is of the plain kind, or of the Async kind with its stream.
struct Manner {
    bool is_plain;
    cudaStream_t stream;
};

constexpr Manner PLAIN = {true, nullptr};

Manner in(cudaStream_t stream) { return {false, stream}; }

cudaError_t copy_box(const cudaMemcpy3DParms &box, Manner manner) {
    const cudaMemcpyKind kind = box.kind;
    REQUIRE(unsigned(kind) <= cudaMemcpyDefault, InvalidMemcpyDirection, "Unknown kind of copy.");
    REQUIRE(!box.srcArray && !box.dstArray, NotSupported, "The virtual GPU has no arrays.");
    const auto type = [&](bool is_on_device) {
        return kind == cudaMemcpyDefault ? CU_MEMORYTYPE_UNIFIED : is_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    };
    CUDA_MEMCPY3D request = {};
    request.srcMemoryType = type(kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
    request.dstMemoryType = type(kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
    request.srcDevice = address_of(request.srcHost = box.srcPtr.ptr);
    request.dstDevice = address_of(request.dstHost = box.dstPtr.ptr);
    request.srcPitch = box.srcPtr.pitch, request.srcHeight = box.srcPtr.ysize;
    request.dstPitch = box.dstPtr.pitch, request.dstHeight = box.dstPtr.ysize;
    request.srcXInBytes = box.srcPos.x, request.srcY = box.srcPos.y, request.srcZ = box.srcPos.z;
    request.dstXInBytes = box.dstPos.x, request.dstY = box.dstPos.y, request.dstZ = box.dstPos.z;
    request.WidthInBytes = box.extent.width, request.Height = box.extent.height, request.Depth = box.extent.depth;
    return checked(manner.is_plain ? cuMemcpy3D(&request) : cuMemcpy3DAsync(&request, manner.stream));
}

cudaError_t copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                      cudaMemcpyKind kind, Manner manner) {
    REQUIRE(width <= to_pitch && width <= from_pitch, InvalidPitchValue, "Rows of %zu bytes exceed a pitch.", width);
    cudaMemcpy3DParms box = {};
    box.dstPtr = {to, to_pitch, width, height};
    box.srcPtr = {const_cast<void *>(from), from_pitch, width, height};
    box.extent = {width, height, 1};
    box.kind = kind;
    return copy_box(box, manner);
}

cudaError_t copy(void *to, const void *from, size_t size, cudaMemcpyKind kind, Manner manner) {
    return copy_rows(to, size, from, size, size, 1, kind, manner);
}

// `usual` is the kind whose other side is the host.
cudaError_t locate(const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind, cudaMemcpyKind usual, void *&part) {
    REQUIRE(kind == usual || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault, InvalidMemcpyDirection,
            "The kind of copy puts the variable on the host.");
    CUdeviceptr start;
    size_t whole;
    TRY(find_variable(symbol, start, whole));
    REQUIRE(offset <= whole && size <= whole - offset, InvalidValue,
            "The copy is %zu bytes at offset %zu of a variable of %zu bytes.", size, offset, whole);
    part = reinterpret_cast<void *>(start + offset);
    return cudaSuccess;
}

cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset, cudaMemcpyKind kind,
                           Manner manner) {
    void *to;
    TRY(locate(symbol, size, offset, kind, cudaMemcpyHostToDevice, to));
    return copy(to, from, size, kind, manner);
}

cudaError_t copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                             Manner manner) {
    void *from;
    TRY(locate(symbol, size, offset, kind, cudaMemcpyDeviceToHost, from));
    return copy(to, from, size, kind, manner);
}

cudaError_t fill_box(cudaPitchedPtr box, int value, cudaExtent extent, Manner manner) {
    REQUIRE(extent.depth <= 1 || extent.height <= box.ysize, InvalidValue, "Slices of %zu rows are too low.", box.ysize);
    for (size_t z = 0; extent.width && extent.height && z < extent.depth; z++) {
        const CUdeviceptr slice = address_of(box.ptr) + z * box.ysize * box.pitch;
        TRY(manner.is_plain ? cuMemsetD2D8(slice, box.pitch, value, extent.width, extent.height)
                            : cuMemsetD2D8Async(slice, box.pitch, value, extent.width, extent.height, manner.stream));
    }
    return cudaSuccess;
}

struct Callback {
    cudaStreamCallback_t function;
    void *data;

    static void run(CUstream stream, CUresult status, void *own) {
        const Callback callback = *static_cast<Callback *>(own);
        delete static_cast<Callback *>(own);
        callback.function(stream, cudaError_t(status), callback.data);
    }
};

}  // namespace

EXPORTED cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
    Call call("A launch");
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                             cudaStream_t stream) {
    FORWARD(launch({grid, block, shared_bytes, stream}, stub, arguments));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub, void **arguments) {
    ENTER();
    REQUIRE_GIVEN(config);
    return launch(*config, stub, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
    cooperative.val.cooperative = 1;
    FORWARD(launch({grid, block, shared_bytes, stream, &cooperative, 1}, stub, arguments));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    FORWARD(cuLaunchHostFunc(stream, function, data));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *data, unsigned flags) {
    ENTER();
    REQUIRE_GIVEN(function);
    REQUIRE(flags == 0, InvalidValue, "The flags must be 0.");
    return checked(cuStreamAddCallback(stream, Callback::run, new Callback{function, data}, 0));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { FORWARD(cuStreamSynchronize(stream)); }
cudaError_t cudaStreamQuery(cudaStream_t stream) { FORWARD(cuStreamQuery(stream)); }
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) { FORWARD(cuStreamGetFlags(stream, flags)); }
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) { FORWARD(cuStreamGetPriority(stream, priority)); }
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) { FORWARD(cuStreamGetId(stream, id)); }
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *number) { FORWARD(cuStreamGetDevice(stream, number)); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { FORWARD(cuEventRecord(event, stream)); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    FORWARD(cuEventRecordWithFlags(event, stream, flags));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    FORWARD(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    FORWARD(cuStreamIsCapturing(stream, reinterpret_cast<CUstreamCaptureStatus *>(status)));
}

// A stream's attributes only bear on speed.
cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaLaunchAttributeID, const cudaLaunchAttributeValue *value) {
    ENTER();
    REQUIRE_GIVEN(value);
    unsigned flags;
    return checked(cuStreamGetFlags(stream, &flags));
}

cudaError_t cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream) {
    FORWARD(cuMemAllocAsync(as_address(pointer), size, stream));
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
    ENTER();
    TRY(check_pool(pool));
    return cudaMallocAsync(pointer, size, stream);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) { FORWARD(cuMemFreeAsync(address_of(pointer), stream)); }

cudaError_t cudaMemPrefetchAsync(const void *start, size_t size, cudaMemLocation place, unsigned flags,
                                 cudaStream_t stream) {
    FORWARD(cuMemPrefetchAsync(address_of(start), size, {CUmemLocationType(place.type), place.id}, flags, stream));
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *start, size_t size, unsigned flags) {
    FORWARD(cuStreamAttachMemAsync(stream, address_of(start), size, flags));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind) {
    FORWARD(copy(to, from, size, kind, PLAIN));
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
    FORWARD(copy(to, from, size, kind, in(stream)));
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
    FORWARD(copy_rows(to, to_pitch, from, from_pitch, width, height, kind, PLAIN));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
    FORWARD(copy_rows(to, to_pitch, from, from_pitch, width, height, kind, in(stream)));
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *box) {
    ENTER();
    REQUIRE_GIVEN(box);
    return copy_box(*box, PLAIN);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *box, cudaStream_t stream) {
    ENTER();
    REQUIRE_GIVEN(box);
    return copy_box(*box, in(stream));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, cudaMemcpyKind kind) {
    FORWARD(copy_to_symbol(symbol, from, size, offset, kind, PLAIN));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
    FORWARD(copy_to_symbol(symbol, from, size, offset, kind, in(stream)));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
    FORWARD(copy_from_symbol(to, symbol, size, offset, kind, PLAIN));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
    FORWARD(copy_from_symbol(to, symbol, size, offset, kind, in(stream)));
}

cudaError_t cudaMemset(void *start, int value, size_t size) { FORWARD(cuMemsetD8(address_of(start), value, size)); }

cudaError_t cudaMemsetAsync(void *start, int value, size_t size, cudaStream_t stream) {
    FORWARD(cuMemsetD8Async(address_of(start), value, size, stream));
}

cudaError_t cudaMemset2D(void *start, size_t pitch, int value, size_t width, size_t height) {
    FORWARD(cuMemsetD2D8(address_of(start), pitch, value, width, height));
}

cudaError_t cudaMemset2DAsync(void *start, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
    FORWARD(cuMemsetD2D8Async(address_of(start), pitch, value, width, height, stream));
}

cudaError_t cudaMemset3D(cudaPitchedPtr box, int value, cudaExtent extent) {
    FORWARD(fill_box(box, value, extent, PLAIN));
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr box, int value, cudaExtent extent, cudaStream_t stream) {
    FORWARD(fill_box(box, value, extent, in(stream)));
}
