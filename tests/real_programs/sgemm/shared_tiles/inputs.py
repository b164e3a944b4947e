M, N, K = dim(40), dim(48), dim(36)
A = rng.standard_normal((M, K), dtype=np.float32)
B = rng.standard_normal((K, N), dtype=np.float32)
input = [M, N, K, 0.5, A, B, 3.0, rng.standard_normal((M, N), dtype=np.float32)]
problem_size = (M, N)
