// What the parts of the driver share. They use none of the STL, since each user waits for them to compile.
#pragma once

#define CUDA_ENABLE_DEPRECATED
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "extensions.h"

#define TRY(call) \
    do { \
        if (CUresult failure = (call)) return failure; \
    } while (false)
#define REQUIRE(condition, error, ...) \
    do { \
        if (!(condition)) return kernelwright::driver::refuse(CUDA_ERROR_##error, __VA_ARGS__); \
    } while (false)
#define REQUIRE_GIVEN(pointer) REQUIRE(pointer, INVALID_VALUE, "'%s' is null.", #pointer)

// Each entry point starts with one of these.
#define ENTER() \
    kernelwright::driver::Turn turn; \
    TRY(turn.admit())
#define ENTER_CONTEXT() \
    ENTER(); \
    kernelwright::driver::Context *context; \
    TRY(kernelwright::driver::find_current(context))

namespace kernelwright::driver {

// calls.cpp

// Holds the driver's one lock, unless this thread does already or the process was forked.
class Turn {
public:
    Turn();
    ~Turn();
    CUresult admit_before_init() const;
    CUresult admit() const;

private:
    bool holds_lock;
};

// Keeps the reason for kernelwrightLastMessage.
CUresult refuse(CUresult error, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *last_message();
void forget_message();
// Handles are never used twice, so a stale one is always noticed.
u64 new_id();

struct Context;

struct Object {
    u64 id = new_id();
    Context *context = nullptr;
    Object *older = nullptr;

    virtual ~Object() = default;
    template <class Handle> Handle handle() const { return reinterpret_cast<Handle>(id); }
};

// The living objects of one kind, which it owns.
struct Registry {
    Object *newest = nullptr;

    void add(Object *object, Context *context);
    Object *find(const void *handle) const;
    void destroy(Object *object);
    void destroy_all_of(const Context *context);
};

// device.cpp

constexpr u32 WARP_SIZE = 32, MAX_THREADS = 1024, MULTIPROCESSORS = 8, REGISTERS = 65536;
constexpr u32 MAX_BLOCK[3] = {1024, 1024, 64}, MAX_GRID[3] = {0x7fffffff, 65535, 65535};
constexpr u32 USUAL_SHARED_BYTES = 48 * 1024, MAX_PITCH = 0x7fffffff;

struct Device {
    u32 architecture;
    bool loads_any_architecture;
    u32 shared_bytes_per_multiprocessor, reserved_shared_bytes, max_shared_bytes;
    u32 threads_per_multiprocessor, blocks_per_multiprocessor;
    u64 memory_bytes, host_memory_bytes;
};

extern Device device;
CUresult configure_device();
CUresult check_device(CUdevice number);

// contexts.cpp

struct Context : Object {
    bool is_active = true;
    unsigned flags = 0, users = 0;
    size_t limits[CU_LIMIT_PERSISTING_L2_CACHE_SIZE + 1];
    CUfunc_cache cache_config;
    CUresult fault = CUDA_SUCCESS;
    char fault_message[MESSAGE_BYTES];
};

// Both fail for a context that has faulted. A null handle means the current context.
CUresult find_current(Context *&context);
CUresult find_context(CUcontext handle, Context *&context);
CUresult health_of(const Context *context);
void poison(Context *context, CUresult fault, const char *message);

// streams.cpp

enum class Ordering { legacy, blocking, non_blocking };

// A stream as its work knows it, since work outlives the stream's handle.
struct Lane {
    Context *context;
    u64 id;
    Ordering ordering;
    int priority;
};

struct Work {
    u64 id = new_id();
    u64 awaited = 0;  // work of another stream
    Lane lane;
    Work *earlier = nullptr, *later = nullptr;

    virtual ~Work() = default;
    virtual void run() {}
    virtual void skip() {}  // in its place, after a fault
};

extern u64 instructions_run;

// `stream` is not null: stream_calls.cpp says which stream a null means.
CUresult find_lane(CUstream stream, Lane &lane);
// Takes over `work`, which runs when something waits for it.
CUresult submit(const Lane &lane, Work *work);
CUresult submit_and_wait(const Lane &lane, Work *work);
CUresult wait_for(const Lane &lane);
CUresult wait_for(Context *context);
CUresult poll(const Lane &lane);
CUresult record_event(CUevent event, const Lane &lane);
CUresult await_event(CUevent event, const Lane &lane);
void destroy_streams_and_events(const Context *context);

// memory.cpp

enum class Kind { device, view, managed, pinned, registered };

struct Allocation : Object {
    Kind kind;
    Address start;
    u64 size;
    unsigned flags = 0;
    const Allocation *shown = nullptr;  // by a view
    bool is_being_freed = false;

    ~Allocation() override;
};

// No host gives a program an address this high unless it asks for one.
inline bool is_on_device(Address address) { return address >> 48; }
Allocation *allocation_holding(Address start, u64 size = 1);
// Both count against the device's size.
CUresult reserve_memory(Context *context, u64 size);
void return_memory(u64 size);
CUresult allocate_on_device(Context *context, CUdeviceptr *address, u64 size);
CUresult free_in_order(const Lane &lane, CUdeviceptr address);
CUresult check_managed(Address start, u64 size);
// Of those that were made after the id `since`, and that nothing has freed.
void count_allocations_since(u64 since, u64 &count, u64 &bytes);
void destroy_allocations(const Context *context);

// copies.cpp

// Whether a call is of the plain kind or the Async kind. Neither always waits, or never does.
enum class Manner { plain, async };

CUresult copy_bytes(CUstream stream, Manner manner, Address to, CUmemorytype to_type, Address from,
                    CUmemorytype from_type, u64 size);
CUresult copy_2d(CUstream stream, Manner manner, const CUDA_MEMCPY2D *request);
CUresult copy_3d(CUstream stream, Manner manner, const CUDA_MEMCPY3D *request);
CUresult fill(CUstream stream, Manner manner, Address start, u32 value, u32 value_bytes, u64 width, u64 height = 1,
              u64 pitch = 0);

// modules.cpp

struct Module;

struct Function : Object {
    const Module *module;
    const Image *image;
    const Kernel *kernel;
    u32 max_dynamic_shared_bytes;
    int carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;
};

CUresult find_function(CUfunction handle, Function *&function);
CUmodule handle_of(const Module *module);
void destroy_modules(const Context *context);

// images.cpp

struct OpenImage {
    void *library;
    const Image *image;
};

constexpr u64 UNKNOWN_SIZE = ~0ull;

// `bytes` is a translated module, or PTX that ends in a zero.
CUresult open_image(const char *bytes, u64 size, OpenImage &opened);
CUresult open_image_file(const char *path, OpenImage &opened);
void close_image(const OpenImage &opened);

// functions.cpp

u32 max_threads_of(const Kernel &kernel);
// On one multiprocessor.
int resident_blocks(const Function &function, u32 threads, u64 dynamic_bytes);

// launches.cpp

CUresult launch(const CUlaunchConfig &config, CUfunction function, void **arguments, void **extra);

// record.cpp

// Whether a host launcher is being called.
bool is_recording();
void record_launch(const Launch &launch);
// The reason is the last message.
void record_refusal(const Launch &launch, CUresult error);
void record_outcome(const Launch &launch, const Outcome &outcome);
void record_host_fault(const char *message);
void record_unwritten_copy(const char *message);

}  // namespace kernelwright::driver
