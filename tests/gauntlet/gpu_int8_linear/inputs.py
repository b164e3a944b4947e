m, n, k = dim(56), dim(44), dim(300, multiple_of=4)  # rows start on 4 bytes
x, w = rng.integers(0, 256, (m, k), dtype=np.uint8), rng.integers(-128, 128, (n, k), dtype=np.int8)
input = [np.zeros((m, n), np.int32), x, w, m, n, k]
problem_size = (n, m)
