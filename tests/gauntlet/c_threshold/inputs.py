# Loud 16-bit samples, and a running count that is already past 32 bits.
n = np.int32(dim(3_200_000))
samples = rng.normal(0, 9000, n).clip(-32768, 32767).astype(np.int16)
level = np.int16(rng.integers(1000, 4000))
mask = np.zeros(n, np.bool_)
count = rng.integers(2**33, 2**40, 1, dtype=np.uint64)
input = [mask, count, samples, level, n]
