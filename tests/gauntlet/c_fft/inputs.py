# Complex noise, with its length rounded down to a power of two.
n = np.int32(1 << (int(dim(131_072)).bit_length() - 1))
x = (rng.standard_normal(n) + 1j * rng.standard_normal(n)).astype(np.complex64)
input = [x, n]
