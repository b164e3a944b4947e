# Half-precision vectors and a float factor.
n = np.int32(dim(2_400_000))
a = np.float32(rng.uniform(0.5, 2.0))
x = rng.standard_normal(n).astype(np.float16)
y = rng.standard_normal(n).astype(np.float16)
input = [y, x, a, n]
