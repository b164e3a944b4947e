# Two vectors in [0, 1). The kernel's only output is its return value.
n = np.int32(dim(1_200_000))
a = rng.random(n, dtype=np.float32)
b = rng.random(n, dtype=np.float32)
input = [a, b, n]
