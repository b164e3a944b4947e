// A growing array of plain values. <vector> would double the time that the machine takes to compile.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "image.h"

namespace kernelwright {

template <class T> struct List {
    T *items = nullptr;
    u32 size = 0, capacity = 0;

    T *begin() const { return items; }
    T *end() const { return items + size; }
    T &operator[](u32 at) const { return items[at]; }

    T &add(const T &item) {
        if (size == capacity) {
            capacity = 2 * capacity + 4;
            if (!(items = static_cast<T *>(realloc(static_cast<void *>(items), capacity * sizeof(T))))) abort();
        }
        return items[size++] = item;
    }

    void remove(u32 first, u32 count) {
        if (!count) return;
        memmove(static_cast<void *>(items + first), items + first + count, (size - first - count) * sizeof(T));
        size -= count;
    }
};

}  // namespace kernelwright
