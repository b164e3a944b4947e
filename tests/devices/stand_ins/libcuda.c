// A stand-in for NVIDIA's driver, for the real cuda-bindings to call. Its device is pretend_gpu.py, in this process.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, NOT_FOUND = 500 };
typedef void *Object;

// Evaluates Python, with `gpu` in scope. An exception becomes an illegal address.
static int python(long *value, const char *expression) {
    int (*lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
    void (*unlock)(int) = dlsym(RTLD_DEFAULT, "PyGILState_Release");
    int (*run)(const char *, void *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
    char code[1024];
    long ignored;
    snprintf(code, sizeof code, "import ctypes, pretend_gpu as gpu\nctypes.c_long.from_address(%lu).value = int(%s or 0)",
             (uintptr_t)(value ? value : &ignored), expression);
    int state = lock(), failed = run(code, NULL);
    unlock(state);
    return failed ? 700 : SUCCESS;
}

#define PYTHON(value, ...) ({ char text[512]; snprintf(text, sizeof text, __VA_ARGS__); python((long *)(value), text); })
#define NUMBER(...) ({ long found = 0; PYTHON(&found, __VA_ARGS__); found; })

int cuInit(unsigned flags) { return getenv("CUDA_VISIBLE_DEVICES") ? 803 : SUCCESS; }
int cuGetErrorString(int status, const char **text) { *text = status == 803 ? "driver mismatch" : "failed"; return 0; }
int cuDriverGetVersion(int *version) { *version = NUMBER("gpu.DRIVER_VERSION"); return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetName(char *name, int size, int device) { snprintf(name, size, "Pretend GPU"); return 0; }
int cuDeviceGetPCIBusId(char *address, int size, int device) { snprintf(address, size, "0000:01:00.0"); return 0; }
int cuDeviceTotalMem(size_t *size, int device) { return PYTHON(size, "gpu.MEMORY"); }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = NUMBER("gpu.ATTRIBUTES[%d]", which); return 0; }
int cuDevicePrimaryCtxRetain(Object *context, int device) { *context = (Object)1; return 0; }
int cuCtxSetCurrent(Object context) { return context ? SUCCESS : INVALID_VALUE; }
int cuCtxSynchronize(void) { return 0; }
int cuMemAlloc(uintptr_t *address, size_t size) { return PYTHON(address, "gpu.allocate(%zu)", size); }
int cuMemFree(uintptr_t address) { return PYTHON(NULL, "gpu.free(%lu)", address); }
int cuMemcpyHtoD(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoH(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemcpyDtoD(void *to, const void *from, size_t size) { memcpy(to, from, size); return 0; }
int cuMemsetD8(void *to, unsigned char value, size_t size) { memset(to, value, size); return 0; }
int cuModuleLoadData(Object *module, const void *image) { return PYTHON(module, "gpu.load_at(%lu)", (uintptr_t)image); }
int cuModuleUnload(Object module) { return PYTHON(NULL, "gpu.handles.pop(%lu) and 0", (uintptr_t)module); }

int cuModuleGetFunction(Object *kernel, Object module, const char *name) {
    return PYTHON(kernel, "gpu.handle(gpu.Kernel(gpu.handles[%lu], '%s'))", (uintptr_t)module, name);
}

int cuModuleGetGlobal(uintptr_t *address, size_t *size, Object module, const char *name) {
    return PYTHON(address, "gpu.handles[%lu].find('%s')", (uintptr_t)module, name);
}

int cuFuncSetAttribute(Object kernel, int which, int value) {
    if (which != 8) return INVALID_VALUE;
    return PYTHON(NULL, "setattr(gpu.handles[%lu], 'allowed_shared_bytes', %d)", (uintptr_t)kernel, value);
}

int cuLaunchKernel(Object kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, Object stream, void **parameters, void **extra) {
    return PYTHON(NULL, "gpu.handles[%lu].run_at((%u, %u, %u), (%u, %u, %u), %lu, %u)", (uintptr_t)kernel, gx, gy, gz, bx,
                  by, bz, (uintptr_t)parameters, shared);
}

int cuEventCreate(double **event, unsigned flags) { *event = calloc(1, sizeof **event); return 0; }
int cuEventElapsedTime(float *milliseconds, double *start, double *end) { *milliseconds = *end - *start; return 0; }

int cuEventRecord(double *event, Object stream) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *event = 1e3 * now.tv_sec + now.tv_nsec / 1e6;
    return 0;
}

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status) {
    *found = version > 12040 ? NULL : dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    return *found ? SUCCESS : NOT_FOUND;
}
