// Ends the process with a finding, in the form that ../device.py reads.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

namespace kernelwright {

[[noreturn]] __attribute__((format(printf, 2, 3))) inline void fault(const char *reason, const char *format, ...) {
    fflush(stdout);
    flockfile(stderr);  // never released: the first block to fail is the one that reports
    fprintf(stderr, "\nkernelwright-fault %s: ", reason);
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    _exit(4);
}

}  // namespace kernelwright
