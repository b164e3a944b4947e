"""Runs many PTX instructions in one kernel, and rounds numbers as IEEE 754 says, with fractions."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

import ml_dtypes
import numpy as np

THREADS = 128
ROUNDINGS = ("rn", "rz", "rm", "rp")


def executed(gpu, forms, rows):
    """Each form's results, for each row of three operands.

    A form reads a16, b32, c64 and so on, which are the operands' lower bits, and p, which is the lowest bit of c.
    It writes d16, d32 or d64. It may use x and y of each width, and the predicates q and r, as it likes.
    """
    lines = [f".reg .b{bits} a{bits}, b{bits}, c{bits}, d{bits}, x{bits}, y{bits};" for bits in (8, 16, 32, 64)]
    lines.append(".reg .pred p, q, r;")
    for n, name in enumerate("abc", 1):
        lines += [f"cvt.u{bits}.u64 {name}{bits}, %{n};" for bits in (8, 16, 32, 64)]
    lines.append("and.b32 x32, c32, 1; setp.ne.b32 p, x32, 0;")
    for n, form in enumerate(forms):
        bits = re.search(r"\bd(16|32|64)\b", form)[1]
        lines.append(f"{form}; st.b{bits} [%0 + {8 * n}], d{bits};")
    text = "\n".join(f'"{line}\\n"' for line in lines)
    source = f"""#define block_size_x {THREADS}
__global__ void kernel(unsigned long long *out, const unsigned long long *in, int count) {{
    long long i = blockIdx.x * {THREADS} + threadIdx.x;
    if (i < count)
        asm volatile("{{" {text} "}}"
                     ::"l"(out + i * {len(forms)}), "l"(in[3 * i]), "l"(in[3 * i + 1]), "l"(in[3 * i + 2]));
}}"""
    rows = np.ascontiguousarray(rows, np.uint64)
    out = gpu.run(source, np.zeros((len(rows), len(forms)), np.uint64), rows, len(rows), size=len(rows))[0]
    return dict(zip(forms, out.reshape(len(rows), -1).T, strict=True))


def differences(form, rows, got, wanted):
    """One line on the first, or nothing."""
    wrong = np.flatnonzero(got != wanted)
    return [
        f"{form} is wrong {len(wrong)} times: {[hex(x) for x in rows[at]]} gives {got[at]:#x}, not {wanted[at]:#x}"
        for at in wrong[:1]
    ]


class Format(NamedTuple):
    dtype: type
    bits: int
    precision: int
    least_exponent: int
    largest: float

    @property
    def unsigned(self):
        return np.dtype(f"u{self.bits // 8}")

    def values(self, bits):
        """Of the lower bits, as doubles."""
        with np.errstate(invalid="ignore"):
            return np.asarray(bits).astype(self.unsigned).view(self.dtype).astype(np.float64)

    def encoded(self, values):
        """With one pattern for every NaN: the manual does not say which a result is."""
        values = np.asarray(values, np.float64)
        with np.errstate(all="ignore"):
            return np.where(np.isnan(values), np.nan, values).astype(self.dtype).view(self.unsigned).astype(np.uint64)

    def flushed(self, x):
        return math.copysign(0, x) if abs(x) < 2.0**self.least_exponent else x

    def rounded(self, exact, rounding="rn"):
        """A float that this format holds, or infinity."""
        if isinstance(exact, float) and (exact == 0 or not math.isfinite(exact)):
            return exact
        top, bottom = exact.as_integer_ratio()
        sign, top = -1.0 if top < 0 else 1.0, abs(top)
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        step = max(exponent, self.least_exponent) - self.precision + 1
        top, bottom = top << max(-step, 0), bottom << max(step, 0)
        steps, rest = divmod(top, bottom)
        outwards = rounding == ("rm" if sign < 0 else "rp")
        if rounding in ("rn", "rna"):
            steps += 2 * rest > bottom or (2 * rest == bottom and (rounding == "rna" or steps % 2 == 1))
        elif outwards:
            steps += rest > 0
        if steps.bit_length() + step > 1024 or math.ldexp(steps, step) > self.largest:
            return sign * (math.inf if outwards or rounding in ("rn", "rna") else self.largest)
        return sign * math.ldexp(steps, step)

    def edges(self):
        one, fraction = int(self.encoded(1.0)), 1 << self.precision - 1
        top = int(self.encoded(self.largest))
        sizes = [0, 1, fraction - 1, fraction, one - 1, one, one + 1, one + 3 * fraction // 2, top, top + 1]
        sizes += [top + 2, (1 << self.bits - 1) - 1]
        return np.array([size | sign << self.bits - 1 for size in sizes for sign in (0, 1)], np.uint64)


def _format(dtype):
    facts = ml_dtypes.finfo(dtype)
    return Format(dtype, facts.bits, facts.nmant + 1, facts.minexp, float(facts.max))


FORMATS = {
    "f64": _format(np.float64),
    "f32": _format(np.float32),
    "f16": _format(np.float16),
    "bf16": _format(ml_dtypes.bfloat16),
    "e4m3": _format(ml_dtypes.float8_e4m3fn),
    "e5m2": _format(ml_dtypes.float8_e5m2),
    "tf32": Format(np.float32, 32, 11, -126, (2 - 2.0**-10) * 2.0**127),
}


def exact_fma(a, b, c, rounding="rn"):
    """A fraction, or a float for zero, infinity and NaN. Sums and products are special cases."""
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    if exact := Fraction(a) * Fraction(b) + Fraction(c):
        return exact
    signs = math.copysign(1, a) * math.copysign(1, b), math.copysign(1, c)
    return 0.0 * (min(signs) if rounding == "rm" else max(signs))
