"""A struct by value, an array of structs, complex numbers and halves."""

import struct

import numpy as np
from kernel_tuner import run_kernel

code = """
typedef struct { int shift; float gain; } Settings;
typedef struct { float mass; int charge; } Particle;

__kernel void weigh(__global float2 *out, __global const Particle *p, __global const half *h, Settings settings) {
    int i = get_global_id(0);
    out[i] = (float2)(p[i].mass * settings.gain + vload_half(i, h), p[i].charge + settings.shift);
}
"""
particles = np.array([(i / 2, -i) for i in range(8)], dtype=[("mass", "f4"), ("charge", "i4")])
settings = np.frombuffer(struct.pack("if", 3, 4.0), np.dtype((np.void, 8)))[0]
args = [np.zeros(8, np.complex64), particles, np.ones(8, np.float16), settings]

out = run_kernel("weigh", code, 8, args, {"block_size_x": 4})[0]
assert out[5] == 11 - 2j
