// The calls that use a default stream. They are compiled twice: see per_thread_stream_calls.cpp.
#include "driver.h"

using namespace kernelwright;
using namespace kernelwright::driver;

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define DEFAULT_STREAM CU_STREAM_PER_THREAD
#else
#define DEFAULT_STREAM CU_STREAM_LEGACY
#endif

#define ENTER_STREAM(stream) \
    ENTER(); \
    Lane lane; \
    TRY(find_lane(or_default(stream), lane))

namespace {

constexpr CUmemorytype HOST = CU_MEMORYTYPE_HOST, DEVICE = CU_MEMORYTYPE_DEVICE, ANY = CU_MEMORYTYPE_UNIFIED;

CUstream or_default(CUstream stream) { return stream ? stream : DEFAULT_STREAM; }

struct HostFunction : Work {
    CUhostFn function;
    void *data;

    void run() override { function(data); }
};

struct Callback : Work {
    CUstreamCallback function;
    CUstream stream;
    void *data;

    void run() override { function(stream, lane.context->fault, data); }
    void skip() override { run(); }
};

}  // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void **arguments,
                        void **extra) {
    const CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream};
    return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                   CUstream stream, void **arguments) {
    CUlaunchAttribute together = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
    together.value.cooperative = 1;
    const CUlaunchConfig config = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &together, 1};
    return cuLaunchKernelEx(&config, function, arguments, nullptr);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra) {
    ENTER();
    REQUIRE_GIVEN(config);
    CUlaunchConfig with_stream = *config;
    with_stream.hStream = or_default(config->hStream);
    return launch(with_stream, function, arguments, extra);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(function);
    HostFunction *work = new HostFunction;
    work->function = function;
    work->data = data;
    return submit(lane, work);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void *data, unsigned flags) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(function);
    REQUIRE(flags == 0, INVALID_VALUE, "The flags must be 0.");
    Callback *work = new Callback;
    work->function = function;
    work->stream = stream;
    work->data = data;
    return submit(lane, work);
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER_STREAM(stream);
    return wait_for(lane);
}

CUresult cuStreamQuery(CUstream stream) {
    ENTER_STREAM(stream);
    return poll(lane);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER_STREAM(stream);
    REQUIRE(flags == CU_EVENT_WAIT_DEFAULT, INVALID_VALUE, "The flags must be 0 outside a capture.");
    return await_event(event, lane);
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    ENTER_STREAM(stream);
    REQUIRE(flags == CU_EVENT_RECORD_DEFAULT, INVALID_VALUE, "The flags must be 0 outside a capture.");
    return record_event(event, lane);
}

CUresult cuEventRecord(CUevent event, CUstream stream) { return cuEventRecordWithFlags(event, stream, 0); }

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(flags);
    *flags = lane.ordering == Ordering::non_blocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(priority);
    *priority = lane.priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(id);
    *id = lane.id;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *number) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(number);
    *number = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green_context) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(context);
    *context = lane.context->handle<CUcontext>();
    if (green_context) *green_context = nullptr;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) { return cuStreamGetCtx_v2(stream, context, nullptr); }

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(status);
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    ENTER_STREAM(stream);
    REQUIRE_GIVEN(address);
    *address = 0;
    return size ? allocate_on_device(lane.context, address, size) : CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    ENTER_STREAM(stream);
    return free_in_order(lane, address);
}

CUresult cuMemPrefetchAsync(CUdeviceptr start, size_t size, CUmemLocation, unsigned, CUstream stream) {
    ENTER_STREAM(stream);
    return check_managed(start, size);
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr start, size_t size, unsigned) {
    ENTER_STREAM(stream);
    return check_managed(start, size ? size : 1);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return copy_bytes(DEFAULT_STREAM, Manner::plain, to, ANY, from, ANY, size);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_bytes(or_default(stream), Manner::async, to, ANY, from, ANY, size);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size) {
    return copy_bytes(DEFAULT_STREAM, Manner::plain, to, DEVICE, Address(from), HOST, size);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream) {
    return copy_bytes(or_default(stream), Manner::async, to, DEVICE, Address(from), HOST, size);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size) {
    return copy_bytes(DEFAULT_STREAM, Manner::plain, Address(to), HOST, from, DEVICE, size);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_bytes(or_default(stream), Manner::async, Address(to), HOST, from, DEVICE, size);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
    return copy_bytes(DEFAULT_STREAM, Manner::plain, to, DEVICE, from, DEVICE, size);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
    return copy_bytes(or_default(stream), Manner::async, to, DEVICE, from, DEVICE, size);
}

// All contexts share the one device's addresses.
CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size) {
    return cuMemcpyDtoD(to, from, size);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t size, CUstream stream) {
    return cuMemcpyDtoDAsync(to, from, size, stream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *request) { return copy_2d(DEFAULT_STREAM, Manner::plain, request); }

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *request) { return cuMemcpy2D(request); }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *request, CUstream stream) {
    return copy_2d(or_default(stream), Manner::async, request);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *request) { return copy_3d(DEFAULT_STREAM, Manner::plain, request); }

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *request, CUstream stream) {
    return copy_3d(or_default(stream), Manner::async, request);
}

#define DEFINE_MEMSETS(bits) \
    CUresult cuMemsetD##bits(CUdeviceptr to, u##bits value, size_t count) { \
        return fill(DEFAULT_STREAM, Manner::plain, to, value, sizeof value, count); \
    } \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, u##bits value, size_t count, CUstream stream) { \
        return fill(or_default(stream), Manner::async, to, value, sizeof value, count); \
    } \
    CUresult cuMemsetD2D##bits(CUdeviceptr to, size_t pitch, u##bits value, size_t width, size_t height) { \
        return fill(DEFAULT_STREAM, Manner::plain, to, value, sizeof value, width, height, pitch); \
    } \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, u##bits value, size_t width, size_t height, \
                                      CUstream stream) { \
        return fill(or_default(stream), Manner::async, to, value, sizeof value, width, height, pitch); \
    }

DEFINE_MEMSETS(8)
DEFINE_MEMSETS(16)
DEFINE_MEMSETS(32)
