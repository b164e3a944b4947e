"""Knobs are the arguments of a C++ template, behind a function with C linkage."""

import numpy as np
from kernel_tuner import tune_kernel

code = """
template <typename Total, int Stride> Total count_odd(const unsigned char *bytes, int n) {
    Total total = 0;
    for (int first = 0; first < Stride; first++)
        for (int i = first; i < n; i += Stride) total += bytes[i] & 1;
    return total;
}

extern "C" float count(int *odd, const unsigned char *bytes, int n) {
    *odd = count_odd<TOTAL, STRIDE>(bytes, n);
    return sizeof(TOTAL) + STRIDE;
}
"""
data = np.arange(200, dtype=np.uint8)
arguments = [np.zeros(1, np.int32), data, np.int32(data.size)]
knobs = {"TOTAL": ["unsigned short", "long long"], "STRIDE": [3, 1]}

tune_kernel("count", code, data.size, arguments, knobs, answer=[np.int32([100]), None, None])
