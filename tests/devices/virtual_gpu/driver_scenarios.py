"""Each scenario uses the driver through NVIDIA's bindings, in a process of its own:  python THIS NAME IMAGE LIBRARY

IMAGE is the file that the assembler made of PTX. This imports little, since test_driver.py starts it many times.
"""

import ctypes
import mmap
import os
import re
import sys
import threading
from pathlib import Path

from cuda.bindings import driver as cuda

HEAD = ".version 8.0\n.target sm_86\n.address_size 64\n"
PTX = (
    HEAD
    + """
.visible .global .align 4 .u32 total = 7;
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.global .align 1 .b8 greeting[7] = {104, 101, 108, 108, 111, 10, 0};

.visible .entry add(.param .u32 amount, .param .u64 target) {
    .reg .b32 %r<3>; .reg .b64 %rd<2>;
    ld.param.u32 %r1, [amount];
    ld.param.u64 %rd1, [target];
    atom.global.add.u32 %r2, [%rd1], %r1;
    ret;
}
.visible .entry idle() { ret; }
.visible .entry at_most_64() .maxntid 64, 1, 1 { ret; }
.visible .entry exactly_32_by_2() .reqntid 32, 2, 1 { ret; }
.visible .entry trapping() { trap; }
.visible .entry with_1024_shared() {
    .reg .b32 %r<2>;
    .shared .align 4 .b8 tile[1024];
    mov.u32 %r1, 0;
    st.shared.u32 [tile], %r1;
    ret;
}
.visible .entry greet() {
    .reg .b64 %rd<3>;
    mov.u64 %rd1, greeting;
    cvta.global.u64 %rd2, %rd1;
    {
        .param .b64 format; .param .b64 values; .param .b32 result;
        st.param.b64 [format], %rd2;
        st.param.b64 [values], 0;
        call.uni (result), vprintf, (format, values);
    }
    ret;
}
"""
)
KIB = 1024
LEGACY, NON_BLOCKING = 0, 1
ONE = (1, 1, 1)
DYNAMIC_SHARED = cuda.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES


def scenario(function):
    """Marks one that test_driver.py only has to run."""
    return function


def raw():
    library = ctypes.CDLL("libcuda.so.1")
    library.kernelwrightLastMessage.restype = ctypes.c_char_p
    return library


def message():
    return raw().kernelwrightLastMessage().decode()


def ok(answer):
    status, *values = answer
    assert status == cuda.CUresult.CUDA_SUCCESS, f"{status.name}: {message()}"
    return values[0] if len(values) == 1 else values


def refused(answer, error, words=""):
    assert answer[0].name == f"CUDA_ERROR_{error}", f"{answer[0].name}: {message()}"
    assert words in message(), message()


def image():
    return Path(sys.argv[2]).read_bytes()


def start():
    ok(cuda.cuInit(0))
    context = ok(cuda.cuDevicePrimaryCtxRetain(0))
    ok(cuda.cuCtxSetCurrent(context))
    return context


def load(name, module=None):
    return ok(cuda.cuModuleGetFunction(module or ok(cuda.cuModuleLoadData(image())), name.encode()))


def launch(kernel, grid=ONE, block=ONE, shared=0, stream=LEGACY):
    return cuda.cuLaunchKernel(kernel, *grid, *block, shared, stream, 0, 0)


def add(kernel, amount, target, stream=LEGACY):
    arguments = (amount, int(target)), (ctypes.c_uint32, ctypes.c_void_p)
    return cuda.cuLaunchKernel(kernel, *ONE, *ONE, 0, stream, arguments, 0)


def zeros(size=4):
    address = int(ok(cuda.cuMemAlloc(size)))
    ok(cuda.cuMemcpyHtoD(address, bytes(size), size))
    return address


def download(address, size):
    data = bytearray(size)
    ok(cuda.cuMemcpyDtoH(data, address, size))
    return bytes(data)


def word_at(address):
    return int.from_bytes(download(address, 4), "little")


def pinned_word():
    """The host sees it change without a call, and so without a wait."""
    word = ctypes.c_uint32.from_address(ok(cuda.cuMemAllocHost(4)))
    word.value = 0
    return word, ctypes.addressof(word)


def attribute(name):
    return ok(cuda.cuDeviceGetAttribute(getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), 0))


def in_thread(function):
    answers = []
    thread = threading.Thread(target=lambda: answers.append(function()))
    thread.start()
    thread.join()
    return answers[0]


@scenario
def calls_need_init_and_a_context():
    assert ok(cuda.cuDriverGetVersion()) == 13000
    assert ok(cuda.cuGetErrorName(cuda.CUresult(700))) == b"CUDA_ERROR_ILLEGAL_ADDRESS"
    assert ok(cuda.cuGetErrorString(cuda.CUresult(2))) == b"out of memory"
    refused(cuda.cuDeviceGetCount(), "NOT_INITIALIZED", "cuInit")
    refused(cuda.cuInit(1), "INVALID_VALUE")
    refused(cuda.cuMemAlloc(4), "NOT_INITIALIZED")
    ok(cuda.cuInit(0))
    assert message() == ""
    assert ok(cuda.cuDeviceGetName(64, 0)).startswith(b"Virtual GPU\0")
    refused(cuda.cuDeviceGet(1), "INVALID_DEVICE")
    for answer in (cuda.cuMemAlloc(4), cuda.cuCtxSynchronize(), cuda.cuStreamQuery(0), cuda.cuModuleLoadData(image())):
        refused(answer, "INVALID_CONTEXT")
    start()
    if (child := os.fork()) == 0:
        os._exit(cuda.cuMemAlloc(4)[0].value)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == cuda.CUresult.CUDA_ERROR_NOT_INITIALIZED


@scenario
def each_thread_has_a_stack_of_contexts():
    primary = start()
    refused(in_thread(lambda: cuda.cuMemAlloc(4)), "INVALID_CONTEXT")
    kernel, free = load("idle"), ok(cuda.cuMemGetInfo())[0]
    created = ok(cuda.cuCtxCreate(None, 0, 0))
    assert int(ok(cuda.cuCtxGetCurrent())) == int(created)
    refused(launch(kernel), "INVALID_HANDLE", "another context")
    zeros(KIB)
    ok(in_thread(lambda: cuda.cuCtxDestroy(created)))
    refused(cuda.cuMemAlloc(4), "CONTEXT_IS_DESTROYED")
    assert int(ok(cuda.cuCtxPopCurrent())) == int(created)
    assert ok(cuda.cuMemGetInfo())[0] == free
    refused(cuda.cuCtxPushCurrent(created), "INVALID_CONTEXT")
    refused(cuda.cuCtxDestroy(primary), "INVALID_CONTEXT")
    ok(cuda.cuDevicePrimaryCtxRelease(0))
    refused(cuda.cuMemAlloc(4), "CONTEXT_IS_DESTROYED")
    refused(cuda.cuDevicePrimaryCtxRelease(0), "INVALID_CONTEXT")
    ok(cuda.cuCtxPopCurrent())
    refused(cuda.cuCtxPopCurrent(), "INVALID_CONTEXT")


@scenario
def stale_handles_are_refused():
    start()
    module, stream, event = ok(cuda.cuModuleLoadData(image())), ok(cuda.cuStreamCreate(0)), ok(cuda.cuEventCreate(0))
    kernel, address = load("idle", module), zeros()
    for answer in (cuda.cuModuleUnload(module), cuda.cuStreamDestroy(stream), cuda.cuEventDestroy(event)):
        ok(answer)
    ok(cuda.cuMemFree(address))
    living, *_ = load("idle"), ok(cuda.cuStreamCreate(0)), ok(cuda.cuEventCreate(0)), zeros()
    refused(launch(kernel), "INVALID_HANDLE", "function")
    refused(launch(living, stream=stream), "INVALID_HANDLE", "stream")
    refused(cuda.cuModuleGetFunction(module, b"idle"), "INVALID_HANDLE", "module")
    refused(cuda.cuEventRecord(event, LEGACY), "INVALID_HANDLE", "event")
    refused(cuda.cuMemFree(address), "INVALID_VALUE", "freed")
    refused(cuda.cuMemcpyDtoH(bytearray(4), address, 4), "INVALID_VALUE", "no allocation")


@scenario
def ranges_are_checked():
    start()
    small, large, host = zeros(16), zeros(64), bytearray(64)
    refused(cuda.cuMemcpyHtoD(small + 1, host, 16), "INVALID_VALUE", "16 bytes at offset 1 of an allocation of 16")
    refused(cuda.cuMemcpyDtoH(host, small, 17), "INVALID_VALUE", "source")
    refused(cuda.cuMemcpyDtoD(small, large, 17), "INVALID_VALUE", "destination")
    refused(cuda.cuMemcpyDtoDAsync(large, small, 2**64 - 1, LEGACY), "INVALID_VALUE")
    refused(cuda.cuMemcpyHtoD(large, small, 4), "INVALID_VALUE", "should be on the host")
    refused(cuda.cuMemcpyDtoH(pinned_word()[1], small, 5), "INVALID_VALUE", "destination")
    refused(cuda.cuMemsetD32(small, 0, 5), "INVALID_VALUE")
    refused(cuda.cuMemsetD32(small, 0, 2**62 + 1), "INVALID_VALUE")
    refused(cuda.cuMemsetD16(small + 1, 0, 1), "INVALID_VALUE", "aligned")
    refused(cuda.cuMemsetD2D8(small, 8, 0, 1, 3), "INVALID_VALUE")
    refused(cuda.cuMemFree(small + 4), "INVALID_VALUE")
    refused(cuda.cuMemAlloc(0), "INVALID_VALUE")
    assert [*map(int, ok(cuda.cuMemGetAddressRange(large + 63)))] == [large, 64]
    refused(cuda.cuMemGetAddressRange(large + 64), "NOT_FOUND")


@scenario
def copies_and_memsets_move_the_right_bytes():
    start()
    address, other = zeros(16), zeros(16)
    ok(cuda.cuMemsetD16(address + 2, 0x6261, 3))
    ok(cuda.cuMemsetD2D8Async(address + 9, 4, ord("z"), 2, 2, LEGACY))
    ok(cuda.cuMemcpy(other, address, 16))
    assert download(other, 16) == b"\0\0ababab\0zz\0\0zz\0"

    rows, pitch = ok(cuda.cuMemAllocPitch(5, 3, 4))
    assert pitch == 512
    ok(cuda.cuMemsetD8(rows, ord("."), 3 * pitch))
    text, copy = ctypes.create_string_buffer(b"abcdefghi"), cuda.CUDA_MEMCPY2D()
    copy.srcMemoryType, copy.dstMemoryType = cuda.CUmemorytype(1), cuda.CUmemorytype(2)
    copy.srcHost, copy.srcPitch, copy.srcXInBytes = ctypes.addressof(text), 3, 1
    copy.dstDevice, copy.dstPitch, copy.dstXInBytes, copy.dstY = rows, pitch, 2, 1
    copy.WidthInBytes, copy.Height = 2, 2
    ok(cuda.cuMemcpy2DAsync(copy, LEGACY))
    text.value = b"too late!"  # pageable memory is read before the call returns
    assert [download(int(rows) + y * pitch, 5) for y in range(3)] == [b".....", b"..bc.", b"..ef."]
    copy.Height = 3
    refused(cuda.cuMemcpy2D(copy), "INVALID_VALUE", "destination")
    copy.Height, copy.WidthInBytes = 2, 3
    refused(cuda.cuMemcpy2D(copy), "INVALID_VALUE", "pitch")


@scenario
def kernels_reach_only_the_host_memory_that_was_mapped():
    start()
    kernel, page = load("add"), mmap.mmap(-1, mmap.PAGESIZE)
    registered = ctypes.addressof(ctypes.c_char.from_buffer(page))
    managed = int(ok(cuda.cuMemAllocManaged(4, 1)))
    assert ctypes.string_at(managed, 4) != bytes(4)
    ctypes.memset(managed, 0, 4)
    kind, on_device = cuda.CUpointer_attribute(2), cuda.CUpointer_attribute(3)
    refused(cuda.cuPointerGetAttribute(on_device, registered), "INVALID_VALUE")
    ok(cuda.cuMemHostRegister(registered, mmap.PAGESIZE, 0))
    refused(cuda.cuMemHostRegister(registered + 8, 8, 0), "HOST_MEMORY_ALREADY_REGISTERED")
    assert [ok(cuda.cuPointerGetAttribute(kind, address)) for address in (registered, zeros())] == [1, 2]
    for address in (managed, registered):
        ok(add(kernel, 5, ok(cuda.cuPointerGetAttribute(on_device, address))))
        ok(cuda.cuCtxSynchronize())
        assert ctypes.c_uint32.from_address(address).value == 5
    ok(cuda.cuMemHostUnregister(registered))
    refused(cuda.cuMemHostUnregister(registered), "HOST_MEMORY_NOT_REGISTERED")
    ok(add(kernel, 5, registered))
    refused(cuda.cuCtxSynchronize(), "ILLEGAL_ADDRESS")


@scenario
def memory_runs_out():
    os.environ["KERNELWRIGHT_VIRTUAL_MEMORY"] = "plenty"
    refused(cuda.cuInit(0), "INVALID_VALUE", "KERNELWRIGHT_VIRTUAL_MEMORY is 'plenty'")
    os.environ["KERNELWRIGHT_VIRTUAL_MEMORY"] = "4096"
    start()
    first = zeros(3000)
    assert ok(cuda.cuMemGetInfo()) == [1096, 4096]
    refused(cuda.cuMemAlloc(1097), "OUT_OF_MEMORY", "KERNELWRIGHT_VIRTUAL_MEMORY")
    refused(cuda.cuMemAllocManaged(1097, 1), "OUT_OF_MEMORY")
    ok(cuda.cuMemFreeAsync(first, LEGACY))
    refused(cuda.cuMemFree(first), "INVALID_VALUE", "freed")
    ok(cuda.cuMemAllocAsync(4096, LEGACY))
    refused(cuda.cuModuleLoadData(image()), "OUT_OF_MEMORY")


@scenario
def grids_and_blocks_have_limits():
    start()
    idle, at_most_64, exactly = load("idle"), load("at_most_64"), load("exactly_32_by_2")
    for grid in ((0, 1, 1), (2**31, 1, 1), (1, 65536, 1), (1, 1, 65536)):
        refused(launch(idle, grid=grid), "INVALID_VALUE", "grid")
    for block in ((1, 0, 1), (1025, 1, 1), (1, 1, 65), (32, 32, 2)):
        refused(launch(idle, block=block), "INVALID_VALUE", "block")
    refused(launch(at_most_64, block=(13, 5, 1)), "INVALID_VALUE", "allows 64")
    refused(launch(exactly, block=(64, 1, 1)), "INVALID_VALUE", "requires (32, 2, 1)")
    for kernel, block in ((idle, (4, 4, 64)), (at_most_64, (8, 8, 1)), (exactly, (32, 2, 1))):
        ok(launch(kernel, block=block))
    ok(cuda.cuCtxSynchronize())
    assert ok(cuda.cuFuncGetAttribute(cuda.CUfunction_attribute(0), at_most_64)) == 64


@scenario
def much_shared_memory_must_be_asked_for():
    start()
    kernel = load("with_1024_shared")
    assert (attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")) == (8, 0)
    ok(launch(kernel, shared=47 * KIB))
    refused(launch(kernel, shared=47 * KIB + 1), "INVALID_VALUE", "MAX_DYNAMIC_SHARED_SIZE_BYTES")
    refused(cuda.cuFuncSetAttribute(kernel, DYNAMIC_SHARED, 226 * KIB + 1), "INVALID_VALUE")
    ok(cuda.cuFuncSetAttribute(kernel, DYNAMIC_SHARED, 226 * KIB))
    ok(launch(kernel, shared=226 * KIB))
    ok(cuda.cuCtxSynchronize())
    occupancy = cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor
    assert [ok(occupancy(kernel, *wish)) for wish in ((32, 0), (256, 0), (256, 100 * KIB))] == [32, 8, 2]
    assert ok(cuda.cuOccupancyMaxPotentialBlockSize(load("at_most_64"), 0, 0, 0))[1] == 64


@scenario
def arguments_come_singly_or_in_one_buffer():
    start()
    kernel, target = load("add"), zeros()
    packed = (ctypes.c_uint64 * 3)(5, target)

    def launch_packed(size, arguments=0):
        size = ctypes.c_size_t(size)
        extra = (ctypes.c_uint64 * 5)(1, ctypes.addressof(packed), 2, ctypes.addressof(size), 0)
        return cuda.cuLaunchKernel(kernel, *ONE, *ONE, 0, LEGACY, arguments, ctypes.addressof(extra))

    refused(launch(kernel), "INVALID_VALUE", "missing")
    refused(launch_packed(12), "INVALID_VALUE", "takes 16")
    refused(launch_packed(24), "LAUNCH_OUT_OF_RESOURCES")
    refused(launch_packed(16, ctypes.addressof(packed)), "INVALID_VALUE", "both")
    ok(launch_packed(16))
    packed[0] = 1000  # too late
    config, arguments = cuda.CUlaunchConfig(), ((10, target), (ctypes.c_uint32, ctypes.c_void_p))
    config.gridDimX, config.gridDimY, config.gridDimZ = 2, 1, 1
    config.blockDimX, config.blockDimY, config.blockDimZ = 1, 3, 1
    ok(cuda.cuLaunchKernelEx(config, kernel, arguments, 0))
    assert word_at(target) == 65
    cooperative = cuda.CUlaunchAttribute()
    cooperative.id, cooperative.value.cooperative = cuda.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1
    config.attrs, config.numAttrs = [cooperative], 1
    config.gridDimX = 1000
    refused(cuda.cuLaunchKernelEx(config, kernel, arguments, 0), "COOPERATIVE_LAUNCH_TOO_LARGE", "1000 blocks")


@scenario
def a_fault_comes_late_and_sticks():
    for offset, error in ((64, "ILLEGAL_ADDRESS"), (1, "MISALIGNED_ADDRESS"), (None, "LAUNCH_FAILED")):
        start()
        kernel, target, (word, address) = load("add"), zeros(8), pinned_word()
        ok(launch(load("trapping")) if offset is None else add(kernel, 1, target + offset))
        ok(add(kernel, 1, address))
        refused(cuda.cuMemcpyDtoH(bytearray(4), target, 4), error)
        assert word.value == 0
        assert message()
        for answer in (cuda.cuCtxSynchronize(), cuda.cuMemAlloc(4), add(kernel, 1, target), cuda.cuMemFree(target)):
            refused(answer, error)
        other = ok(cuda.cuCtxCreate(None, 0, 0))
        assert word_at(zeros()) == 0
        ok(cuda.cuCtxDestroy(other))
        refused(cuda.cuCtxSynchronize(), error)
        ok(cuda.cuDevicePrimaryCtxReset(0))
    start()
    ok(cuda.cuCtxSynchronize())
    refused(add(kernel, 1, target), "INVALID_HANDLE")


@scenario
def work_runs_only_when_something_waits_for_it():
    start()
    kernel, (word, address) = load("add"), pinned_word()
    one, other, apart = (ok(cuda.cuStreamCreate(flags)) for flags in (0, 0, NON_BLOCKING))
    for amount, stream in ((1, one), (10, other), (100, apart)):
        ok(add(kernel, amount, address, stream))
    assert word.value == 0
    ok(cuda.cuStreamSynchronize(one))
    assert word.value == 1
    zeros()  # a copy in the legacy stream waits for the blocking streams alone
    assert word.value == 11
    ok(add(kernel, 1000, address))
    ok(cuda.cuStreamSynchronize(apart))
    assert word.value == 111
    ok(add(kernel, 10000, address, one))
    ok(cuda.cuStreamSynchronize(one))
    assert word.value == 11111
    ok(cuda.cuMemcpyDtoHAsync(address, zeros(), 4, apart))
    ok(cuda.cuStreamDestroy(apart))
    assert word.value == 11111
    ok(cuda.cuCtxSynchronize())
    assert word.value == 0


@scenario
def a_missing_wait_between_streams_shows():
    start()
    kernel, event = load("add"), ok(cuda.cuEventCreate(0))
    producer, consumer = ok(cuda.cuStreamCreate(0)), ok(cuda.cuStreamCreate(0))
    for does_wait in (False, True):
        product, copy = zeros(), zeros()
        ok(add(kernel, 1, product, producer))
        ok(cuda.cuEventRecord(event, producer))
        if does_wait:
            ok(cuda.cuStreamWaitEvent(consumer, event, 0))
        ok(cuda.cuMemcpyDtoDAsync(copy, product, 4, consumer))
        ok(cuda.cuCtxSynchronize())
        assert word_at(copy) == does_wait
    ok(cuda.cuMemsetD8Async(product, 0, 4, producer))
    ok(cuda.cuMemFreeAsync(product, consumer))
    refused(cuda.cuCtxSynchronize(), "ILLEGAL_ADDRESS", "freed")


@scenario
def queries_make_progress():
    start()
    kernel, (word, address) = load("add"), pinned_word()
    stream, event = ok(cuda.cuStreamCreate(0)), ok(cuda.cuEventCreate(0))
    for query in (lambda: cuda.cuStreamQuery(stream), lambda: cuda.cuEventQuery(event), lambda: cuda.cuStreamQuery(0)):
        word.value = 0
        for _ in range(3):
            ok(add(kernel, 1, address, stream))
        ok(cuda.cuEventRecord(event, stream))
        refused(query(), "NOT_READY")
        assert word.value < 3
        ok([query() for _ in range(4)][-1])
        assert word.value == 3
    for _ in range(1100):
        ok(add(kernel, 1, address, stream))
    assert 3 < word.value < 1103  # a full queue drains


@scenario
def host_functions_run_in_order_and_may_not_call_the_driver():
    start()
    kernel, (word, address), seen = load("add"), pinned_word(), []
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: seen.extend([word.value, cuda.cuMemAlloc(4)[0].name]))
    ok(add(kernel, 1, address))
    assert raw().cuLaunchHostFunc(None, function, None) == 0
    ok(add(kernel, 1, address))
    assert not seen
    ok(cuda.cuCtxSynchronize())
    assert seen == [1, "CUDA_ERROR_NOT_PERMITTED"]


@scenario
def each_thread_may_have_its_own_default_stream():
    os.environ["CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM"] = "1"
    context = start()
    kernel, (word, address) = load("add"), pinned_word()
    ok(in_thread(lambda: cuda.cuCtxSetCurrent(context) and add(kernel, 10, address)))
    ok(add(kernel, 1, address))
    zeros()
    assert word.value == 1
    ok(cuda.cuStreamSynchronize(cuda.CU_STREAM_LEGACY))
    assert word.value == 11


@scenario
def threads_may_call_at_once():
    context = start()
    kernel, target = load("add"), zeros()

    def work():
        ok(cuda.cuCtxSetCurrent(context))
        stream = ok(cuda.cuStreamCreate(0))
        for _ in range(100):
            ok(add(kernel, 1, target, stream))
            ok(cuda.cuMemFree(zeros()))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert word_at(target) == 400


@scenario
def events_give_no_time():
    start()
    event = ok(cuda.cuEventCreate(0))
    ok(cuda.cuEventRecord(event, LEGACY))
    ok(cuda.cuEventSynchronize(event))
    refused(cuda.cuEventElapsedTime(event, event), "NOT_SUPPORTED", "never a time")


@scenario
def each_load_has_its_own_variables():
    start()
    modules = ok(cuda.cuModuleLoadData(image())), ok(cuda.cuModuleLoad(sys.argv[2].encode()))
    (first, size), (second, _) = (ok(cuda.cuModuleGetGlobal(module, b"total")) for module in modules)
    ok(add(load("add", modules[0]), 1, first))
    assert (size, word_at(first), word_at(second)) == (4, 8, 7)
    refused(cuda.cuModuleGetGlobal(modules[0], b"add"), "NOT_FOUND", "'add'")
    refused(cuda.cuModuleGetFunction(modules[0], b"total"), "NOT_FOUND", "'total'")
    assert not os.listdir(os.environ["TMPDIR"])


@scenario
def other_images_are_refused():
    start()
    cubin, short = bytearray(image()), Path(os.environ["TMPDIR"], "short")
    cubin[18:20] = (190).to_bytes(2, "little")
    short.write_bytes(image()[:-100])
    refused(cuda.cuModuleLoadData(bytes(cubin)), "NO_BINARY_FOR_GPU", "give it PTX")
    refused(cuda.cuModuleLoadData(b"\x50\xed\x55\xba\x01\0"), "NO_BINARY_FOR_GPU", "give it PTX")
    refused(cuda.cuModuleLoadData(b"__global__ void kernel() {}\0"), "INVALID_IMAGE", "neither PTX")
    refused(cuda.cuModuleLoad(bytes(short)), "INVALID_IMAGE", "cut short")
    refused(cuda.cuModuleLoad(os.fsencode(mmap.__file__)), "INVALID_IMAGE", "no module")
    refused(cuda.cuModuleLoad(bytes(short) + b"er"), "FILE_NOT_FOUND")


@scenario
def ptx_is_assembled_or_explained():
    start()
    ok(launch(load("idle", ok(cuda.cuModuleLoadData(f"{HEAD}.visible .entry idle() {{ ret; }}\0".encode())))))
    ok(cuda.cuCtxSynchronize())
    log = ctypes.create_string_buffer(12)
    options, values = (ctypes.c_int * 2)(5, 6), (ctypes.c_uint64 * 2)(ctypes.addressof(log), len(log))
    unfinished, module = f"{HEAD}.visible .entry idle( {{".encode(), ctypes.c_void_p()
    refused(
        [cuda.CUresult(raw().cuModuleLoadDataEx(ctypes.byref(module), unfinished, 2, options, values))], "INVALID_PTX"
    )
    assert (log.value.decode(), values[1]) == (message()[:11], 11)
    texture = ".entry k() { .reg .b32 %r<5>; .reg .b64 %d; tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [%d, {%r4}]; }"
    refused(cuda.cuModuleLoadData(f"{HEAD}{texture}\0".encode()), "NOT_SUPPORTED", "tex")
    assert not os.listdir(os.environ["TMPDIR"])


@scenario
def a_view_bounds_a_kernel_and_the_outcome_says_how():
    from kernelwright.devices.virtual_gpu.extensions import Extensions

    start()
    kernel, whole, extensions = load("add"), zeros(64), Extensions()
    view = ctypes.c_uint64()
    assert raw().kernelwrightNarrow(ctypes.byref(view), ctypes.c_uint64(whole + 60), ctypes.c_size_t(8), b"x") == 1
    for counts_traffic in (True, False):
        extensions.count_traffic(counts_traffic)
        extensions.narrow(whole + 64, 0, "empty")
        ok(add(kernel, 1, extensions.narrow(whole + 8, 4, "part")))
        refused(cuda.cuMemFree(whole), "INVALID_VALUE", "kernelwrightNarrow")
        ok(cuda.cuCtxSynchronize())
        counts = extensions.outcome()["counts"]
        assert counts.pop("instructions")
        assert any(counts.values()) == counts_traffic
    assert word_at(whole + 8) == 2
    ok(cuda.cuMemFree(whole))
    ok(add(kernel, 1, extensions.narrow(zeros(64), 4, "part") + 4))
    ok(launch(load("idle")))
    refused(cuda.cuCtxSynchronize(), "ILLEGAL_ADDRESS", "'part'")
    assert extensions.outcome()["fault"] == ["out_of_bounds", message()]


@scenario
def calls_are_found_by_name_and_version():
    library = raw()

    def address(name):
        return ctypes.cast(getattr(library, name), ctypes.c_void_p).value

    def found(name, version, flags=0):
        function = ctypes.c_void_p()
        assert library.cuGetProcAddress_v2(name, ctypes.byref(function), version, ctypes.c_uint64(flags), None) == 0
        return function.value

    assert found(b"cuCtxSynchronize", 12000) == address("cuCtxSynchronize")
    assert found(b"cuCtxSynchronize", 13000) == address("cuCtxSynchronize_v2")
    assert found(b"cuMemcpyHtoD", 13000, 2) == address("cuMemcpyHtoD_v2_ptds")
    assert found(b"cuInvented", 13000) is found(b"cuserid", 13000) is None
    twins = set(re.findall(r"(cu\w+)(_ptds|_ptsz)\0", Path(sys.argv[3]).read_text("latin-1")))
    assert len(twins) > 50
    for name, suffix in twins:
        assert (address(name) == address("cuGraphCreate")) == (address(name + suffix) == address("cuGraphCreate")), name
    assert [name for name in dir(cuda) if re.match("cu[A-Z]", name) and not hasattr(library, name)] == []
    start()
    refused(cuda.cuGraphCreate(0), "NOT_SUPPORTED", "does not offer")
    refused(cuda.cuIpcGetMemHandle(zeros()), "NOT_SUPPORTED")


# The rest need more of their test than a run.


def assemble():
    from kernelwright.devices.virtual_gpu.assembler import main

    source = Path(sys.argv[2]).with_suffix(".ptx")
    source.write_text(PTX)
    assert main(source, Path(sys.argv[2]), Path(sys.argv[3])) == 0


def describe_device():
    start()
    limits = ("COMPUTE_CAPABILITY_MAJOR", "COMPUTE_CAPABILITY_MINOR", "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
    print(*map(attribute, limits), cuda.cuModuleLoadData(image())[0].name)


def greet_and_trap():
    start()
    ok(launch(load("greet")))
    ok(launch(load("trapping")))
    refused(cuda.cuCtxSynchronize(), "LAUNCH_FAILED")
    os._exit(0)  # which flushes nothing


def time_by_instructions():
    from kernelwright.devices.virtual_gpu.extensions import Extensions

    start()
    kernel, target = load("add"), zeros()
    before, after, untimed = (ok(cuda.cuEventCreate(flags)) for flags in (0, 0, 2))
    ok(add(kernel, 1, target))
    for event in (before, untimed):
        ok(cuda.cuEventRecord(event, LEGACY))
    refused(cuda.cuEventElapsedTime(before, after), "INVALID_HANDLE", "never recorded")
    refused(cuda.cuEventElapsedTime(before, untimed), "INVALID_HANDLE", "disabled")
    ok(cuda.cuMemsetD8(target, 0, 4))
    ok(cuda.cuLaunchKernel(kernel, 9, 1, 1, 32, 1, 1, 0, LEGACY, ((1, target), (ctypes.c_uint32, ctypes.c_void_p)), 0))
    ok(cuda.cuEventRecord(after, LEGACY))
    refused(cuda.cuEventElapsedTime(before, after), "NOT_READY")
    ok(cuda.cuEventSynchronize(after))
    print(ok(cuda.cuEventElapsedTime(before, after)), Extensions().outcome()["counts"]["instructions"])


def use_pycuda():
    import numpy as np
    from pycuda import driver

    driver.init()
    context = driver.Device(0).make_context()
    kernel, stream = driver.module_from_buffer(image()).get_function("add"), driver.Stream()
    total, pinned = np.ones(1, np.uint32), driver.pagelocked_zeros(1, np.uint32)
    kernel(np.uint32(2), driver.InOut(total), grid=(3, 1), block=(32, 1, 1))
    target = driver.to_device(total)
    kernel(np.uint32(7), target, block=ONE, stream=stream)
    driver.memcpy_dtoh_async(pinned, target, stream)
    print(total[0], pinned[0], end=" ")
    stream.synchronize()
    print(pinned[0])
    try:
        driver.TextureReference()
    except driver.Error as error:
        print(error)
    context.pop()
    context.detach()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
