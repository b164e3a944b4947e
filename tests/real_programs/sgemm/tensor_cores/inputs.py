M, N, K = dim(48, multiple_of=16), dim(32, multiple_of=16), dim(48, multiple_of=16)
A = rng.standard_normal((M, K)).astype(np.float16)
B = rng.standard_normal((K, N)).astype(np.float16)
input = [M, N, K, 0.5, A, B, 3.0, rng.standard_normal((M, N), dtype=np.float32)]
