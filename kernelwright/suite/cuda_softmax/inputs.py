rows, cols = dim(16000), dim(4000)
x = 3 * rng.standard_normal((rows, cols), dtype=np.float32)
input = [np.zeros((rows, cols), np.float32), x, rows, cols]
problem_size = rows
weights = np.exp(x - x.max(1, keepdims=True).astype(np.float64))
expected = [weights / weights.sum(1, keepdims=True), None, None, None]
