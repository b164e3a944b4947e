"""How C and C++ are built as Variant.SANITIZED."""

from __future__ import annotations

from kernelwright.devices.cpu.facts import NATIVE
from kernelwright.devices.cpu.sanitized import wrapped_names

# Only what can go wrong on our targets. These are left out on purpose:
#   shift-base                       both compilers define `1 << 31` and `-1 << 1`
#   pointer-overflow                 null + 0, and addresses that are only prefetched
#   vla-bound, nonnull-attribute     empty arrays, and copies of no bytes
#   float-divide-by-zero             IEEE 754 defines it
#   bool, enum                       the junk that we put in outputs would count
#   null, object-size, vptr          a fault or AddressSanitizer shows these
_CHECKS = (
    *("address", "signed-integer-overflow", "integer-divide-by-zero", "shift-exponent", "float-cast-overflow"),
    *("bounds", "alignment", "builtin", "unreachable", "return"),
)


def sanitizing_flags() -> tuple[str, ...]:
    # A fortified memcpy would pass AddressSanitizer by.
    compiling = ("-O1", "-gdwarf-4", "-g1", NATIVE, "-fopenmp", "-U_FORTIFY_SOURCE", f"-fsanitize={','.join(_CHECKS)}")
    return (*compiling, "-Wl,--as-needed," + ",".join(f"--wrap={name}" for name in wrapped_names()))
