n, bins = dim(2_000_000), dim(256)
low, high = rng.uniform(-2.5, -2), rng.uniform(2, 2.5)
input = [np.zeros(bins, np.int32), bins, rng.standard_normal(n, dtype=np.float32), n, low, high]
