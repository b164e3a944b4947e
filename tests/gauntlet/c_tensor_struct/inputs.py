n, group = dim(3000), 32
q = {"codes": rng.integers(-127, 128, n, dtype=np.int8), "scales": rng.random(n, dtype=np.float32), "group": group}
input = [{"data": np.zeros(n, np.float32), "n": n}, q]
