// Loaded modules, and the handles of their kernels and variables.
#include <stdio.h>
#include <string.h>

#include "driver.h"

namespace kernelwright::driver {

struct Module : Object {
    OpenImage opened;
    Function *functions;  // one for each kernel

    ~Module() override;
};

namespace {

Registry modules;

u64 variable_bytes_of(const Image &image) {
    u64 total = 0;
    for (u32 i = 0; i < image.variable_count; i++) total += image.variables[i].size;
    return total;
}

CUresult load_variables(Context *context, const Image &image) {
    TRY(reserve_memory(context, variable_bytes_of(image)));
    if (load(image)) return CUDA_SUCCESS;
    return_memory(variable_bytes_of(image));
    return refuse(CUDA_ERROR_OUT_OF_MEMORY, "The host has no room for the module's variables.");
}

// Takes over `opened`.
CUresult add_module(Context *context, const OpenImage &opened, CUmodule *handle) {
    const Image &image = *opened.image;
    if (CUresult failure = load_variables(context, image)) {
        close_image(opened);
        return failure;
    }
    Module *module = new Module;
    module->opened = opened;
    module->functions = new Function[image.kernel_count];
    for (u32 i = 0; i < image.kernel_count; i++) {
        Function &function = module->functions[i];
        const u32 static_bytes = image.kernels[i].shared_bytes;
        function.context = context;
        function.module = module;
        function.image = &image;
        function.kernel = &image.kernels[i];
        function.max_dynamic_shared_bytes = static_bytes < USUAL_SHARED_BYTES ? USUAL_SHARED_BYTES - static_bytes : 0;
    }
    modules.add(module, context);
    *handle = handle_of(module);
    return CUDA_SUCCESS;
}

CUresult find_module(CUmodule handle, Module *&module) {
    module = static_cast<Module *>(modules.find(handle));
    REQUIRE(module, INVALID_HANDLE, "This is no module, or one that was unloaded.");
    return health_of(module->context);
}

// The options are the caller's buffer and its size, which becomes the number of bytes filled.
void give_log(const char *text, CUjit_option buffer_option, CUjit_option size_option, unsigned count,
              const CUjit_option *options, void **values) {
    char *buffer = nullptr;
    void **size = nullptr;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == buffer_option) buffer = static_cast<char *>(values[i]);
        if (options[i] == size_option) size = &values[i];
    }
    if (!buffer || !size) return;
    const unsigned room = reinterpret_cast<u64>(*size);
    snprintf(buffer, room, "%s", text);
    *size = reinterpret_cast<void *>(strnlen(buffer, room));
}

}  // namespace

Module::~Module() {
    unload(*opened.image);
    return_memory(variable_bytes_of(*opened.image));
    delete[] functions;
    close_image(opened);
}

CUmodule handle_of(const Module *module) { return module->handle<CUmodule>(); }

// A module's functions took the ids that follow its own.
CUresult find_function(CUfunction handle, Function *&function) {
    for (Object *object = modules.newest; object; object = object->older) {
        const Module *module = static_cast<Module *>(object);
        const u64 index = reinterpret_cast<u64>(handle) - module->id - 1;
        if (index >= module->opened.image->kernel_count) continue;
        function = &module->functions[index];
        return health_of(function->context);
    }
    return refuse(CUDA_ERROR_INVALID_HANDLE, "This is no function, or its module was unloaded.");
}

void destroy_modules(const Context *context) { modules.destroy_all_of(context); }

}  // namespace kernelwright::driver

using namespace kernelwright;
using namespace kernelwright::driver;

CUresult cuModuleLoad(CUmodule *handle, const char *path) {
    ENTER_CONTEXT();
    REQUIRE_GIVEN(handle);
    REQUIRE_GIVEN(path);
    OpenImage opened;
    TRY(open_image_file(path, opened));
    return add_module(context, opened, handle);
}

CUresult cuModuleLoadDataEx(CUmodule *handle, const void *image, unsigned count, CUjit_option *options, void **values) {
    ENTER();
    REQUIRE(!count || (options && values), INVALID_VALUE, "The options or their values are null.");
    const auto load_module = [&] {
        Context *context;
        TRY(find_current(context));
        REQUIRE_GIVEN(handle);
        REQUIRE_GIVEN(image);
        OpenImage opened;
        TRY(open_image(static_cast<const char *>(image), UNKNOWN_SIZE, opened));
        return add_module(context, opened, handle);
    };
    const CUresult result = load_module();
    give_log("", CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, count, options, values);
    give_log(last_message(), CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, count, options, values);
    return result;
}

CUresult cuModuleLoadData(CUmodule *handle, const void *image) {
    return cuModuleLoadDataEx(handle, image, 0, nullptr, nullptr);
}

CUresult cuModuleLoadFatBinary(CUmodule *handle, const void *image) { return cuModuleLoadData(handle, image); }

CUresult cuModuleUnload(CUmodule handle) {
    ENTER();
    Module *module;
    TRY(find_module(handle, module));
    TRY(wait_for(module->context));
    modules.destroy(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode) {
    ENTER();
    REQUIRE_GIVEN(mode);
    *mode = CU_MODULE_EAGER_LOADING;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
    ENTER();
    Module *module;
    TRY(find_module(handle, module));
    REQUIRE_GIVEN(function);
    REQUIRE_GIVEN(name);
    const Image &image = *module->opened.image;
    for (u32 i = 0; i < image.kernel_count; i++) {
        if (strcmp(image.kernels[i].name, name) != 0) continue;
        *function = module->functions[i].handle<CUfunction>();
        return CUDA_SUCCESS;
    }
    return refuse(CUDA_ERROR_NOT_FOUND, "The module has no kernel '%s'.", name);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule handle) {
    ENTER();
    Module *module;
    TRY(find_module(handle, module));
    REQUIRE_GIVEN(count);
    *count = module->opened.image->kernel_count;
    return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule handle) {
    ENTER();
    Module *module;
    TRY(find_module(handle, module));
    REQUIRE_GIVEN(functions);
    for (u32 i = 0; i < count && i < module->opened.image->kernel_count; i++)
        functions[i] = module->functions[i].handle<CUfunction>();
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule handle, const char *name) {
    ENTER();
    Module *module;
    TRY(find_module(handle, module));
    REQUIRE_GIVEN(name);
    const Image &image = *module->opened.image;
    for (u32 i = 0; i < image.variable_count; i++) {
        if (strcmp(image.variables[i].name, name) != 0) continue;
        if (address) *address = image.addresses[i];
        if (size) *size = image.variables[i].size;
        return CUDA_SUCCESS;
    }
    return refuse(CUDA_ERROR_NOT_FOUND, "The module has no variable '%s'.", name);
}
