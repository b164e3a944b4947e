// What the parts of our libcudart share. It is a client of the driver, whose checks it relies on.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include "../driver/extensions.h"

#define TRY(call) \
    do { \
        if (cudaError_t failure = kernelwright::runtime::checked(call)) return failure; \
    } while (false)
#define REQUIRE(condition, error, ...) \
    do { \
        if (!(condition)) return kernelwright::runtime::refuse(cudaError##error, __VA_ARGS__); \
    } while (false)
#define REQUIRE_GIVEN(pointer) REQUIRE(pointer, InvalidValue, "'%s' is null.", #pointer)

// Each entry point starts with one of these. The second is all of a call that the driver has too.
#define ENTER() \
    kernelwright::runtime::Call call(__func__); \
    TRY(kernelwright::runtime::use_context())
#define FORWARD(driver_call) \
    ENTER(); \
    return kernelwright::runtime::checked(driver_call)

namespace kernelwright::runtime {

// errors.cpp

// Names the outermost entry point of this thread, for messages.
class Call {
public:
    explicit Call(const char *name);
    ~Call();

private:
    const char *outer;
};

// Each makes a failure this thread's last error, and puts it on the driver's record.
cudaError_t refuse(cudaError_t error, const char *format, ...) __attribute__((format(printf, 2, 3)));
cudaError_t unsupported(const char *feature);
cudaError_t checked(CUresult result);
inline cudaError_t checked(cudaError_t noted_already) { return noted_already; }

// device.cpp

// A thread with no context gets the primary one.
CUresult use_context();
cudaError_t check_device(int number);

// memory.cpp

cudaError_t check_pool(cudaMemPool_t pool);

// units.cpp

// Both take the address that stands for it in host code.
cudaError_t find_kernel(const void *stub, CUfunction &function);
cudaError_t find_variable(const void *shadow, CUdeviceptr &start, size_t &size);
// After a reset, which has unloaded them.
void forget_modules();

inline CUdeviceptr address_of(const void *pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline CUdeviceptr *as_address(void **pointer) { return reinterpret_cast<CUdeviceptr *>(pointer); }

}  // namespace kernelwright::runtime
