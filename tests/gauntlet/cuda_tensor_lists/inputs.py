count = dim(12)
sizes = rng.integers(1, 200, count).astype(np.int32)
weights, gradients = ([rng.standard_normal(size).astype(np.float32) for size in sizes] for _ in range(2))
input = [{"weights": weights, "gradients": gradients, "sizes": sizes, "decay": None}, 0.1, count]
problem_size = 64 * count
