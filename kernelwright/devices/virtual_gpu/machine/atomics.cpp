#include "access.h"

namespace kernelwright {
namespace {

u128 combined(Atomic how, bool is_shared, u128 old, u128 operand, u128 replacement) {
    if (how.is_float) {
        // A device flushes subnormal sums of floats, except in shared memory.
        u32 mode = how.format == F32 ? (is_shared ? 0 : FTZ) : how.format != F64 && how.bytes == 4 ? PAIR : 0;
        Operation operation = how.operation == SUM ? ADD : how.operation == LEAST ? MIN : MAX;
        return calculate(operation, how.format, mode, old, operand);
    }
    u128 sign = how.is_signed ? u128(1) << (8 * how.bytes - 1) : 0;
    switch (how.operation) {
    case SUM: return old + operand;
    case LEAST: return (operand ^ sign) < (old ^ sign) ? operand : old;
    case GREATEST: return (operand ^ sign) > (old ^ sign) ? operand : old;
    case AND: return old & operand;
    case OR: return old | operand;
    case XOR: return old ^ operand;
    case EXCHANGE: return operand;
    case COMPARE_AND_SWAP: return old == operand ? replacement : old;
    case INCREMENT: return old >= operand ? 0 : old + 1;
    default: return old == 0 || old > operand ? operand : old - 1;
    }
}

template <class Word> Word update(char *bytes, Atomic how, bool is_shared, Word operand, Word replacement) {
    Word *word = reinterpret_cast<Word *>(bytes), old = *word;
    if (is_shared) return *word = combined(how, true, old, operand, replacement), old;
    if constexpr (sizeof(Word) > 8) {
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        pthread_mutex_lock(&lock);
        old = *word, *word = combined(how, false, old, operand, replacement);
        pthread_mutex_unlock(&lock);
    } else {
        while (!__atomic_compare_exchange_n(word, &old, Word(combined(how, false, old, operand, replacement)), false,
                                            __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {}
    }
    return old;
}

// As when a lock is found taken, or a flag is read.
bool only_looks(Atomic how, u128 old, u128 operand, u128 replacement) {
    if (how.operation == COMPARE_AND_SWAP) return old != operand || old == replacement;
    if (how.operation == EXCHANGE) return old == operand;
    return !operand && !how.is_float;
}

}  // namespace

u128 atomic(Thread &thread, Space space, u64 address, Atomic how, u128 operand, u128 replacement, u32 site) {
    before_poll(thread);
    bool is_shared = space == SHARED || is_generic_shared(address);
    if (how.operation == EXCHANGE && !is_shared) to_write(address, how.bytes);  // often a mere store, so no unwritten read
    char *bytes = reach(thread, space, UPDATE, address, how.bytes, how.bytes, site);
    u128 old = how.bytes == 2   ? update<u16>(bytes, how, is_shared, operand, replacement)
               : how.bytes == 4 ? update<u32>(bytes, how, is_shared, operand, replacement)
               : how.bytes == 8 ? update<u64>(bytes, how, is_shared, operand, replacement)
                                : update<u128>(bytes, how, is_shared, operand, replacement);
    if (!is_shared && only_looks(how, old, operand, replacement)) block_of(thread).look_at(thread, address);
    else thread.last_polled = 0;
    return old;
}

void before_poll(Thread &thread) { block_of(thread).before_poll(thread); }

void before_poll(Thread &thread, u64 address) {
    if (!is_generic_shared(address)) block_of(thread).look_at(thread, address);
    before_poll(thread);
}

void fence(Thread &thread) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    Block &block = block_of(thread);
    block.order_memory();
    block.interleaver.has_ordered_blocks = true;
    block.before_poll(thread);
}

}  // namespace kernelwright
