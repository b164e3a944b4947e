// Stacks, and switching between them.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__x86_64__) && !defined(KERNELWRIGHT_PORTABLE_FIBERS)

// swapcontext makes a system call per switch; this only swaps the registers that a callee must keep.
// Every file that includes this has a local copy.
extern "C" __attribute__((visibility("hidden"))) void kernelwright_switch(void **from, void *to);
asm(R"(
    .pushsection .text
    .type kernelwright_switch, @function
kernelwright_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .popsection
)");

namespace kernelwright {

struct Context {
    void *stack_pointer;

    void prepare(char *, char *top, void (*start)()) {
        void **frame = reinterpret_cast<void **>(top);
        *--frame = nullptr;  // where a call would have put its return address
        *--frame = reinterpret_cast<void *>(start);
        stack_pointer = frame - 6;
    }
    void switch_to(Context &next) { kernelwright_switch(&stack_pointer, next.stack_pointer); }
};

}  // namespace kernelwright

#else

#include <setjmp.h>
#include <ucontext.h>

namespace kernelwright {

// ucontext only enters a new stack. Later switches use _longjmp, which makes no system call.
struct Context {
    jmp_buf registers;
    ucontext_t entry;
    bool is_new;

    void prepare(char *bottom, char *top, void (*start)()) {
        getcontext(&entry);
        entry.uc_stack = {};
        entry.uc_stack.ss_sp = bottom;
        entry.uc_stack.ss_size = top - bottom;
        makecontext(&entry, start, 0);
        is_new = true;
    }
    __attribute__((noinline)) void switch_to(Context &next) {
        if (_setjmp(registers)) return;
        if (!next.is_new) _longjmp(next.registers, 1);
        next.is_new = false;
        setcontext(&next.entry);
    }
};

}  // namespace kernelwright

#endif

namespace kernelwright {

constexpr int MAX_THREADS = 1024;
constexpr size_t LOCAL_BYTES = 512 << 10;  // the most that a CUDA thread may have

struct Fiber : Context {
    char *stack_limit, *local_memory;
};

// Fibers that are made when first needed, and then reused.
class FiberPool {
public:
    explicit FiberPool(void (*start)()) : start(start) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        memory = static_cast<char *>(mmap(nullptr, MAX_THREADS * STRIDE, PROT_NONE, flags, -1, 0));
        if (memory == MAP_FAILED) give_up();
    }

    Fiber *take() { return idle_count ? idle[--idle_count] : make(); }
    void give_back(Fiber *fiber) { idle[idle_count++] = fiber; }

    // After a fault, which leaves them in the middle of their threads.
    void abandon_all() { made = idle_count = 0; }

    // A process may have only so many mappings, and each stack takes two.
    void release() {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
        if (mmap(memory, MAX_THREADS * STRIDE, PROT_NONE, flags, -1, 0) == MAP_FAILED) give_up();
        abandon_all();
    }

private:
    static constexpr size_t GUARD = 64 << 10, STACK = 512 << 10, STRIDE = GUARD + STACK + LOCAL_BYTES;

    void (*start)();
    char *memory;
    Fiber fibers[MAX_THREADS], *idle[MAX_THREADS];
    size_t made = 0, idle_count = 0;

    __attribute__((noinline)) Fiber *make() {
        char *bottom = memory + made * STRIDE + GUARD;
        if (mprotect(bottom, STRIDE - GUARD, PROT_READ | PROT_WRITE)) give_up();
        // Staggered, or every stack's top would compete for the same cache sets.
        char *top = bottom + STACK - made * 320 % (32 << 10);
        Fiber &fiber = fibers[made++];
        fiber.prepare(bottom, top, start);
        fiber.stack_limit = bottom + STACK / 4, fiber.local_memory = top;
        return &fiber;
    }

    [[noreturn]] static void give_up() {
        perror("The virtual GPU has no memory for its threads' stacks");
        abort();
    }
};

}  // namespace kernelwright
