import pytest
from support import SCALE

from kernelwright.kernel.parser import parse_signature
from kernelwright.kernel.source import Source

HELPER = "static inline __attribute__((always_inline)) int helper(const int *x) { return x[0]; }\n"


@pytest.mark.parametrize(
    "before",
    [
        "static const int masks[16] __attribute__((aligned(64))) = {-1, -1, -1, -1};",
        "static const int ranges[16] = {[0 ... 7] = -1}, *__attribute__((unused)) none;",
        "static int jump(int n) { static void *to[] = {&&a, &&b}; goto *to[n]; a: return '}'; b: return ({ 1; }); }",
        "static int pick(int n) { switch (n) { case 1 ... 5: return n ?: 2; } return 0; }",
        'static void pin(float x) { register float v __asm__("xmm0") = x; __asm__ volatile("" : "+x"(v)); }',
    ],
)
def test_an_extension_elsewhere_in_the_file_does_not_hide_the_kernel(before):
    source = Source(f"{before}\n{HELPER * 3}{SCALE}", "c", "kernel.c")
    assert str(parse_signature(source, "scale")) == "void scale(float *out, const float *x, int n)"
