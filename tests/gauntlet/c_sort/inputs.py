# Keys drawn from the whole range of int32.
n = np.int32(dim(100_000))
keys = rng.integers(-(2**31), 2**31, n, dtype=np.int32)
input = [keys, n]
