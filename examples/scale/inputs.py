n = dim(1_000_000)
input = [np.zeros(n, np.float32), rng.random(n, dtype=np.float32), n]
problem_size = n  # or (x, y) or (x, y, z); by default, the length of the longest array that is not const
constants = {"gain": 2.5}  # each __constant__ that the kernel reads and that has no initialiser
