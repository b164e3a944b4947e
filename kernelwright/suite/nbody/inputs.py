n = dim(2000)
x, y, z = rng.standard_normal((3, n), dtype=np.float32)
mass = rng.uniform(0.5, 2, n).astype(np.float32)
input = [*np.zeros((3, n), np.float32), x, y, z, mass, n, 0.01]
