// Stacks, and switching between them.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fault.h"

#if defined(__x86_64__) && !defined(KERNELWRIGHT_PORTABLE_FIBERS)

// swapcontext makes a system call per switch; this only swaps the registers that a callee must keep.
extern "C" void kernelwright_switch(void **from, void *to);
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

constexpr int MOST_THREADS = 1024;

// Fibers that are made when first needed, and then reused.
class FiberPool {
public:
    explicit FiberPool(void (*start)()) : start(start) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        stacks = static_cast<char *>(mmap(nullptr, TOTAL, PROT_NONE, flags, -1, 0));
        if (stacks == MAP_FAILED) fault("memory_limit", "There is no address space for its threads' stacks.");
    }

    Context *take() {
        if (idle_count) return idle[--idle_count];
        char *bottom = stacks + made * STRIDE + GUARD, *top = bottom + STRIDE - GUARD;
        if (mprotect(bottom, top - bottom, PROT_READ | PROT_WRITE))
            fault("memory_limit", "There is no memory for its threads' stacks.");
        // Staggered, or every stack's top would compete for the same cache sets.
        contexts[made].prepare(bottom, top - made * 320 % (32 << 10), start);
        return &contexts[made++];
    }

    void give_back(Context *fiber) { idle[idle_count++] = fiber; }

    bool holds(const void *address) const { return uintptr_t(address) - uintptr_t(stacks) < TOTAL; }

private:
    // A CUDA thread may have 512 KiB of local memory.
    static constexpr size_t GUARD = 64 << 10, STRIDE = GUARD + (576 << 10), TOTAL = MOST_THREADS * STRIDE;

    void (*start)();
    char *stacks;
    Context contexts[MOST_THREADS], *idle[MOST_THREADS];
    size_t made = 0, idle_count = 0;
};

}  // namespace kernelwright
