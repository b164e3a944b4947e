n = dim(500_000)
x, y = rng.standard_normal((2, n), dtype=np.float32)
input = [y, x, 1.5, n]
