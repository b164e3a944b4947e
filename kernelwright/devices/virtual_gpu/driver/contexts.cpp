// Contexts, each thread's stack of them, and the faults that stick to them.
#include <stdio.h>
#include <string.h>

#include "driver.h"

namespace kernelwright::driver {
namespace {

constexpr int MAX_DEPTH = 256;
constexpr size_t USUAL_LIMITS[] = {1024, 1 << 20, 8 << 20, 2, 2048, 64, 0};  // in the order of CUlimit
static_assert(sizeof USUAL_LIMITS == sizeof Context::limits);

Registry contexts;
thread_local CUcontext stack[MAX_DEPTH];
thread_local int depth;

CUcontext current_handle() { return depth ? stack[depth - 1] : nullptr; }

void start_afresh(Context *context) {
    memcpy(context->limits, USUAL_LIMITS, sizeof USUAL_LIMITS);
    context->cache_config = CU_FUNC_CACHE_PREFER_NONE;
    context->fault = CUDA_SUCCESS;
}

Context *new_context(bool is_active) {
    Context *context = new Context;
    context->is_active = is_active;
    start_afresh(context);
    contexts.add(context, nullptr);
    return context;
}

// Its handle stays the same through releases and resets.
Context *primary() {
    static Context *const context = new_context(false);
    return context;
}

void deactivate(Context *context) {
    wait_for(context);
    forget_message();  // a fault ends with its context
    destroy_streams_and_events(context);
    destroy_modules(context);
    destroy_allocations(context);
    start_afresh(context);
    context->is_active = false;
}

CUresult find_even_if_faulted(CUcontext handle, Context *&context) {
    context = static_cast<Context *>(contexts.find(handle));
    REQUIRE(context, INVALID_CONTEXT, "This is no context, or one that was destroyed.");
    return CUDA_SUCCESS;
}

CUresult find_current_even_if_faulted(Context *&context) {
    REQUIRE(depth, INVALID_CONTEXT, "No context is current on this thread.");
    context = static_cast<Context *>(contexts.find(current_handle()));
    REQUIRE(context && context->is_active, CONTEXT_IS_DESTROYED,
            "The current context was destroyed, or was reset or released and not retained again.");
    return CUDA_SUCCESS;
}

CUresult find_for_query(CUcontext handle, Context *&context) {
    return handle ? find_even_if_faulted(handle, context) : find_current_even_if_faulted(context);
}

CUresult push(CUcontext handle) {
    REQUIRE(depth < MAX_DEPTH, OUT_OF_MEMORY, "This thread has pushed %d contexts.", MAX_DEPTH);
    stack[depth++] = handle;
    return CUDA_SUCCESS;
}

CUresult destroy(Context *context) {
    REQUIRE(context != primary(), INVALID_CONTEXT, "The primary context is released or reset, not destroyed.");
    if (current_handle() == context->handle<CUcontext>()) depth--;
    deactivate(context);
    contexts.destroy(context);
    return CUDA_SUCCESS;
}

CUresult check_flags(unsigned flags) {
    unsigned scheduling = flags & CU_CTX_SCHED_MASK;
    REQUIRE(!(flags & ~CU_CTX_FLAGS_MASK) && !(scheduling & (scheduling - 1)), INVALID_VALUE, "Invalid flags.");
    return CUDA_SUCCESS;
}

CUresult check_limit(CUlimit limit) {
    REQUIRE(unsigned(limit) < CU_LIMIT_MAX, INVALID_VALUE, "Unknown limit %d.", limit);
    REQUIRE(limit <= CU_LIMIT_PERSISTING_L2_CACHE_SIZE, UNSUPPORTED_LIMIT, "The virtual GPU has no such limit.");
    return CUDA_SUCCESS;
}

}  // namespace

CUresult health_of(const Context *context) {
    return context->fault ? refuse(context->fault, "%s", context->fault_message) : CUDA_SUCCESS;
}

void poison(Context *context, CUresult fault, const char *message) {
    context->fault = fault;
    snprintf(context->fault_message, sizeof context->fault_message, "%s", message);
    fprintf(stderr, "%s\n", context->fault_message);
}

CUresult find_current(Context *&context) { return find_context(nullptr, context); }

CUresult find_context(CUcontext handle, Context *&context) {
    TRY(find_for_query(handle, context));
    REQUIRE(context->is_active, CONTEXT_IS_DESTROYED, "The primary context is not retained.");
    return health_of(context);
}

}  // namespace kernelwright::driver

using namespace kernelwright::driver;

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice number) {
    ENTER();
    REQUIRE_GIVEN(handle);
    TRY(check_device(number));
    TRY(health_of(primary()));
    primary()->is_active = true;
    primary()->users++;
    *handle = primary()->handle<CUcontext>();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice number) {
    ENTER();
    TRY(check_device(number));
    REQUIRE(primary()->users, INVALID_CONTEXT, "The primary context is not retained.");
    if (--primary()->users == 0) deactivate(primary());
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice number) {
    ENTER();
    TRY(check_device(number));
    record_host_fault("It resets the device, which frees its arguments.");
    deactivate(primary());
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice number, unsigned flags) {
    ENTER();
    TRY(check_device(number));
    TRY(check_flags(flags));
    primary()->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice number, unsigned *flags, int *is_active) {
    ENTER();
    TRY(check_device(number));
    REQUIRE_GIVEN(flags);
    REQUIRE_GIVEN(is_active);
    *flags = primary()->flags;
    *is_active = primary()->is_active;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *handle, CUctxCreateParams *wishes, unsigned flags, CUdevice number) {
    ENTER();
    REQUIRE_GIVEN(handle);
    TRY(check_device(number));
    TRY(check_flags(flags));
    REQUIRE(!wishes || (!wishes->numExecAffinityParams && !wishes->cigParams), NOT_SUPPORTED,
            "The virtual GPU has no execution affinity and no graphics.");
    TRY(push(nullptr));
    Context *context = new_context(true);
    context->flags = flags;
    context->users = 1;
    *handle = stack[depth - 1] = context->handle<CUcontext>();
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext handle) {
    ENTER();
    REQUIRE_GIVEN(handle);
    Context *context;
    TRY(find_even_if_faulted(handle, context));
    return destroy(context);
}

CUresult cuCtxAttach(CUcontext *handle, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE_GIVEN(handle);
    REQUIRE(flags == 0, INVALID_VALUE, "The flags must be 0.");
    context->users++;
    *handle = current_handle();
    return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext handle) {
    ENTER();
    Context *context;
    TRY(find_current_even_if_faulted(context));
    REQUIRE(handle == current_handle(), INVALID_CONTEXT, "Only the current context can be detached.");
    if (context->users <= 1) return destroy(context);
    context->users--;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext handle) {
    ENTER();
    REQUIRE_GIVEN(handle);
    Context *context;
    TRY(find_even_if_faulted(handle, context));
    return push(handle);
}

CUresult cuCtxPopCurrent(CUcontext *handle) {
    ENTER();
    if (handle) *handle = current_handle();
    REQUIRE(depth, INVALID_CONTEXT, "No context is current on this thread.");
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle) {
    ENTER();
    Context *context;
    if (handle) TRY(find_even_if_faulted(handle, context));
    if (depth) depth--;
    return handle ? push(handle) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *handle) {
    ENTER();
    REQUIRE_GIVEN(handle);
    *handle = current_handle();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice *number, CUcontext handle) {
    ENTER();
    Context *context;
    TRY(find_for_query(handle, context));
    REQUIRE_GIVEN(number);
    *number = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *number) { return cuCtxGetDevice_v2(number, nullptr); }

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id) {
    ENTER();
    Context *context;
    TRY(find_for_query(handle, context));
    REQUIRE_GIVEN(id);
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned *version) {
    ENTER();
    Context *context;
    TRY(find_for_query(handle, context));
    REQUIRE_GIVEN(version);
    *version = 3020;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
    ENTER();
    Context *context;
    TRY(find_context(handle, context));
    return wait_for(context);
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }

CUresult cuCtxGetFlags(unsigned *flags) {
    ENTER_CONTEXT();
    REQUIRE_GIVEN(flags);
    *flags = context->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags) {
    ENTER_CONTEXT();
    TRY(check_flags(flags));
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    ENTER_CONTEXT();
    REQUIRE_GIVEN(value);
    TRY(check_limit(limit));
    *value = context->limits[limit];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    ENTER_CONTEXT();
    TRY(check_limit(limit));
    context->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *config) {
    ENTER_CONTEXT();
    REQUIRE_GIVEN(config);
    *config = context->cache_config;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
    ENTER_CONTEXT();
    REQUIRE(unsigned(config) <= CU_FUNC_CACHE_PREFER_EQUAL, INVALID_VALUE, "Unknown cache configuration.");
    context->cache_config = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig *config) {
    ENTER_CONTEXT();
    REQUIRE_GIVEN(config);
    *config = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) {
    ENTER_CONTEXT();
    REQUIRE(unsigned(config) <= CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE, INVALID_VALUE, "Unknown bank size.");
    return CUDA_SUCCESS;
}
