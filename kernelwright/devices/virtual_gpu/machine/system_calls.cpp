// What a kernel may ask of the system: printf, assert, malloc and the clock.
#include "access.h"
#include "allocations.h"

namespace kernelwright {
namespace {

constexpr u64 HEAP_BYTES = 8 << 20, TICKS_PER_READING = 1000;

u64 heap_in_use;

// It keeps its storage, as a fault may end the thread at any byte.
const char *read_string(Thread &thread, u64 address, List<char> &text, u32 site) {
    for (text.size = 0; text.add(*reach(thread, GENERIC, LOAD, address++, 1, 1, site));) {}
    return text.items;
}

__thread List<char> *texts;  // no other thread of the block runs while one of these is in use

List<char> &text(int number) { return (texts ? texts : texts = new List<char>[3])[number]; }

template <class T> T next_argument(Thread &thread, u64 &address, u32 site) {
    address += -address % sizeof(T) + sizeof(T);
    return *reinterpret_cast<T *>(reach(thread, GENERIC, LOAD, address - sizeof(T), sizeof(T), sizeof(T), site));
}

template <class T> void append(List<char> &line, const char *specification, T value) {
    char piece[4096];
    snprintf(piece, sizeof piece, specification, value);
    for (char *at = piece; *at; at++) line.add(*at);
}

}  // namespace

s32 print(Thread &thread, u64 format_address, u64 arguments, u32 site) {
    if (!format_address) return -1;
    List<char> &line = text(2);
    line.size = 0;
    s32 count = 0;
    for (const char *format = read_string(thread, format_address, text(0), site); *format;) {
        if (*format != '%' || format[1] == '%') {
            line.add(*format);
            format += *format == '%' ? 2 : 1;
            continue;
        }
        char specification[64] = "%";
        u32 used = 1;
        for (format++; *format && strchr("#0- +.*123456789h", *format) && used < 40; format++) {
            if (*format == '*') used += sprintf(specification + used, "%d", next_argument<s32>(thread, arguments, site));
            else specification[used++] = *format;
        }
        bool is_long = false;
        for (; *format && strchr("lzjt", *format); format++) is_long = true;
        if (!*format) break;
        char kind = *format++;
        bool is_integer = strchr("diouxX", kind);
        snprintf(specification + used, 4, "%s%c", is_long && is_integer ? "ll" : "", kind);
        count++;
        if (kind == 'p' || (is_integer && is_long)) append(line, specification, next_argument<u64>(thread, arguments, site));
        else if (is_integer || kind == 'c') append(line, specification, next_argument<s32>(thread, arguments, site));
        else if (strchr("eEfFgGaA", kind)) append(line, specification, next_argument<f64>(thread, arguments, site));
        else if (kind != 's') append(line, "%s", specification);
        else if (u64 string = next_argument<u64>(thread, arguments, site))
            append(line, specification, read_string(thread, string, text(1), site));
        else append(line, specification, "(null)");
    }
    fwrite(line.items, 1, line.size, stdout);
    return count;
}

u64 allocate_on_heap(Thread &thread, u64 size) {
    pthread_mutex_t &lock = block_of(thread).launch_grid->lock;
    pthread_mutex_lock(&lock);
    Address address = size <= HEAP_BYTES - heap_in_use ? allocate(size, "memory from malloc") : 0;
    if (address) heap_in_use += size;
    pthread_mutex_unlock(&lock);
    return address;
}

void free_on_heap(Thread &thread, u64 address, u32 site) {
    Block &block = block_of(thread);
    pthread_mutex_lock(&block.launch_grid->lock);
    const Allocation &allocation = range_of(address);
    bool is_valid = allocation.name && allocation.start == address && !strcmp(allocation.name, "memory from malloc");
    if (is_valid) heap_in_use -= allocation.size, release(address);
    pthread_mutex_unlock(&block.launch_grid->lock);
    if (address && !is_valid)
        block.fault(Fault::illegal_address, &thread, "frees what malloc did not give, at %s.", block.place(site));
}

// It only ever advances, and says nothing of how long anything takes.
u64 clock_ticks(Thread &thread) { return ++block_of(thread).ticks * TICKS_PER_READING; }

void fail_assertion(Thread &thread, u64 message, u64 file, u32 line, u32 site) {
    const char *condition = read_string(thread, message, text(0), site), *path = read_string(thread, file, text(1), site);
    block_of(thread).fault(Fault::failed_assertion, &thread, "fails the assertion `%s`, at %s:%u.", condition, path, line);
}

void trap(Thread &thread, u32 site) {
    block_of(thread).fault(Fault::trap, &thread, "traps, at %s.", block_of(thread).place(site));
}

void jump_astray(Thread &thread, u32 site) {
    block_of(thread).fault(Fault::illegal_instruction, &thread, "calls or branches to no valid target, at %s.",
                           block_of(thread).place(site));
}

}  // namespace kernelwright
