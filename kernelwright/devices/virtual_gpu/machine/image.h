// What a translated module says of itself. It exports one `Image`, as `kernelwright_image`.
#pragma once

namespace kernelwright {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long long;
using s128 = __int128;
using f32 = float;
using f64 = double;

struct Thread;

struct Parameter {
    u32 offset, size;
};

struct SharedVariable {
    const char *name;
    u32 window, offset, size;
};

struct Kernel {
    const char *name;
    void (*run_thread)(Thread &);
    const Parameter *parameters;
    u32 parameter_count, parameter_bytes;
    const SharedVariable *shared;
    u32 shared_count, shared_bytes, local_bytes;
    u32 max_threads;        // from .maxntid, or 0
    u32 required_block[3];  // from .reqntid, or zeros
    const char *unsupported;  // why it has no code, or null
};

struct Variable {
    const char *name;
    u64 size;
    bool is_constant;
};

struct Image {
    u32 architecture;  // such as 80, from .target
    const Kernel *kernels;
    u32 kernel_count;
    const Variable *variables;
    u32 variable_count;
    u64 *addresses;  // of the variables, set by the loader
    void (*initialise_variables)();
    const char *const *places;  // by the number of an instruction that can fail, such as "kernel.cu:7"
    u32 place_count;
    bool marks_returns;  // each `return;` of the source tells the machine so
};

}  // namespace kernelwright
