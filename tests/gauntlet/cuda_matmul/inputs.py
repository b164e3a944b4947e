m, n, k = np.int32(dim(160)), np.int32(dim(160)), np.int32(dim(160))
a = rng.standard_normal((m, k)).astype(np.float32)
b = rng.standard_normal((k, n)).astype(np.float32)
input = [np.zeros((m, n), np.float32), a, b, m, n, k]
problem_size = (n, m)
