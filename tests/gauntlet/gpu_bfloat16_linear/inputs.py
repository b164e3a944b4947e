import ml_dtypes

m, n, k = dim(56), dim(72), dim(424, multiple_of=8)  # rows start on 16 bytes
x = rng.standard_normal((m, k), dtype=np.float32).astype(ml_dtypes.bfloat16)
w = rng.standard_normal((n, k), dtype=np.float32).astype(ml_dtypes.bfloat16)
input = [np.zeros((m, n), np.float32), x, w, m, n, k]
problem_size = (n, m)
