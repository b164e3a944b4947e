# Positive values. The kernel's only output is its return value.
n = np.int32(dim(2_400_000))
x = rng.exponential(1.0, n).astype(np.float32)
input = [x, n]
